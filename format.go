package weft

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/weft/weft/internal/front/format"
	"github.com/weft/weft/internal/ir/layout"
)

// String waits for x and formats it as NumPy's str does. An array of more than
// 1000 elements shows only those at its edges, and only those are read. An array
// that has no values gives a description in angle brackets.
func (x *Array) String() string {
	if x == nil {
		return "<nil>"
	}
	text, err := "", x.Wait(context.Background())
	if err == nil {
		text, err = format.Array(x.layout.Type, x.layout.Shape, x.writeSlice)
	}
	if err != nil {
		return x.describe(err)
	}
	return text
}

func (x *Array) writeSlice(w io.Writer, specs []layout.Spec) error {
	part := x.view("slice", func(s layout.Shape) (*layout.View, error) { return layout.Slice(s, specs) })
	defer part.Free()
	return WriteRaw(context.Background(), w, part)
}

// describe stands in for the values that err keeps from being read.
func (x *Array) describe(err error) string {
	var state string
	switch {
	case x.flaw() != nil:
	case x.node != nil:
		state = "tracer"
	case errors.Is(err, ErrFreed):
		state = "freed"
	case errors.Is(err, ErrClosed):
		state = "closed"
	}
	if state == "" {
		return fmt.Sprintf("<%v>", err)
	}
	return fmt.Sprintf("<%s %v %v>", state, x.layout.Type, x.layout.Shape)
}
