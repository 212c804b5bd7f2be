package weft

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"strings"
	"sync"

	"github.com/weft/weft/internal/front/format"
	"github.com/weft/weft/internal/front/govalue"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/run/exec"
	"github.com/weft/weft/internal/sys/fault"
	"github.com/weft/weft/internal/sys/hostmem"
)

// This file gives arrays to packages fmt, slog and json.

// String waits for x and formats it as NumPy's str does. An array of more than
// 1000 elements shows only those at its edges, and only those are read. An array
// that has no values gives a description in angle brackets.
func (x *Array) String() string { return x.text(nil) }

// Format lets package fmt print x. The verbs %s and %q, and a plain %v, give [Array.String].
// Any other verb applies to each element, with its flags, width and precision, so %.2f
// gives two decimals. The verbs of floats also suit integers, and those of integers suit bools.
func (x *Array) Format(state fmt.State, verb rune) {
	if state == nil {
		return
	}
	_, hasWidth := state.Width()
	_, hasPrecision := state.Precision()
	switch {
	case verb == 'v' && !hasWidth && !hasPrecision:
		fmt.Fprint(state, x.String())
	case verb == 's' || verb == 'q':
		fmt.Fprintf(state, fmt.FormatString(state, verb), x.String())
	default:
		fmt.Fprint(state, x.text(format.Verb(state, verb)))
	}
}

func (x *Array) text(style format.Style) string {
	if x == nil {
		return "<nil>"
	}
	text, err := "", x.Wait(context.Background())
	if err == nil {
		text, err = format.Array(x.layout.Type, x.layout.Shape, x.writeSlice, style)
	}
	if err == nil {
		return text
	}
	if state := x.state(err); state != "" {
		return fmt.Sprintf("<%s %v %v>", state, x.layout.Type, x.layout.Shape)
	}
	return fmt.Sprintf("<%v>", err)
}

func (x *Array) writeSlice(w io.Writer, specs []layout.Spec) error {
	part := x.view("slice", func(s layout.Shape) (*layout.View, error) { return layout.Slice(s, specs) })
	defer part.Free()
	return WriteRaw(context.Background(), w, part)
}

// state returns the word for why err keeps x's values from being read, or "" if x has failed.
func (x *Array) state(err error) string {
	switch {
	case x.flaw() != nil:
	case x.node != nil:
		return "tracer"
	case errors.Is(err, ErrFreed):
		return "freed"
	case errors.Is(err, ErrClosed):
		return "closed"
	}
	return ""
}

// mostLogged is the size of the largest array whose values are logged.
const mostLogged = 8

// LogValue lets package slog log x as a group of its dtype, shape and device. An array of up
// to 8 elements also shows its values. LogValue never waits for work or starts any, so an
// array that has no values yet shows its state instead, such as "pending", or its error.
func (x *Array) LogValue() slog.Value {
	if err := x.flaw(); err != nil {
		return slog.GroupValue(slog.String("error", err.Error()))
	}
	return slog.GroupValue(slog.String("dtype", x.DType().String()), slog.Any("shape", x.Shape()),
		slog.String("device", x.rt.device.String()), x.logContents())
}

// logContents returns the attribute for x's values, or an empty group, which slog leaves out.
func (x *Array) logContents() slog.Attr {
	owner := x.owner()
	switch d := owner.deferred.Load(); {
	case d != nil && d.IsPending():
		return slog.String("state", "pending")
	case owner.shards != nil && !owner.isFreed():
		return slog.String("state", "sharded")
	}
	contents := slog.Group("values")
	err := x.with(context.Background(), "log", func(v exec.Value) error {
		if err := v.Err(); err != nil {
			return err
		}
		if !v.IsReady() {
			contents = slog.String("state", "pending")
		} else if v.Layout.Size <= mostLogged && v.IsReadable() {
			contents = slog.String("values", strings.Join(strings.Fields(x.String()), " "))
		}
		return nil
	})
	if err == nil {
		return contents
	}
	if state := x.state(err); state != "" {
		return slog.String("state", state)
	}
	return slog.String("error", err.Error())
}

// MarshalJSON waits for x, and returns it as an object such as
//
//	{"dtype":"float32","shape":[2,2],"data":[0.5,1.0,"NaN","-Infinity"]}
//
// The data is flat, in row-major order. Integers are exact, and a float has the fewest digits
// that read back as the same value. A complex number is the list of its two parts, such as [1.0,-2.5].
// For nested lists of reals, marshal the result of [ToNested].
func (x *Array) MarshalJSON() ([]byte, error) {
	var text bytes.Buffer
	err := x.with(context.Background(), "marshal_json", func(v exec.Value) error {
		// A byte takes up to four characters. The buffer grows by doubling, and package json copies it.
		if err := hostmem.Check(12 * v.Layout.Bytes()); err != nil {
			return err
		}
		w := bufio.NewWriter(&text)
		text.WriteByte('{')
		err := format.JSON(w, v.Layout.Type, v.Layout.Shape, func(w io.Writer) error {
			return x.rt.shared.engine.Write(context.Background(), v, w)
		})
		return errors.Join(err, w.Flush(), text.WriteByte('}'))
	})
	if err != nil {
		return nil, err
	}
	return text.Bytes(), nil
}

// UnmarshalJSON reads what [Array.MarshalJSON] writes. It also reads nested lists such as
// [[1,2],[3,4]], alone or as the data of an object. With no dtype they are bool, int64 or
// float64, as their values are written. Arrays never change, so x must be a new one, as package json makes for a nil field.
//
// Package json cannot say which runtime to use, so the array belongs to one of weft's own, on the
// CPU. It can be read as it is. To use it with your arrays or functions, pass it to [Runtime.Import].
func (x *Array) UnmarshalJSON(text []byte) error {
	if err := x.decode(text); err != nil {
		return &Error{Op: "unmarshal_json", Err: err} // with no line, as the caller is package json
	}
	return nil
}

func (x *Array) decode(text []byte) error {
	if x == nil || x.layout != nil || x.err != nil {
		return fault.New(fault.Argument, "arrays never change; decode into a nil *Array")
	}
	if string(text) == "null" { // which by convention changes nothing
		return nil
	}
	rt, err := decodingRuntime()
	if err != nil {
		return err
	}
	data, err := govalue.FromJSON(text)
	if err != nil {
		return err
	}
	v, err := exec.Borrow(context.Background(), rt.device, layout.Dense(data.Type, data.Shape), data.Bytes)
	if err == nil {
		x.rt, x.layout = rt, v.Layout
		x.buffer.Store(v.Buffer)
	}
	return err
}

// decodingRuntime returns the runtime that decoded arrays belong to.
var decodingRuntime = sync.OnceValues(func() (*Runtime, error) {
	rt, err := openBare()
	if err != nil {
		return nil, err
	}
	rt.shared.staysOpen = true
	return rt.shared.home(rt.device), nil
})
