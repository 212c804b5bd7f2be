package main

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/weft/weft"
	"github.com/weft/weft/lang"
	"github.com/weft/weft/onnx"
)

// classes has the outputs of a model that is a classifier, by name.
type classes map[string]onnx.Port

func classesOf(outputs []onnx.Port) classes {
	c := make(classes)
	for _, p := range outputs {
		if p.Labels != nil {
			c[p.Name] = p
		}
	}
	return c
}

// text returns a result as it is printed. Positions become the names of their classes, and scores get those as a heading.
func (c classes) text(r lang.Result) (string, error) {
	names := c[r.Name].Labels
	if names != nil && r.Array.DType().IsFloat() {
		return "# columns " + quotedList(names) + "\n" + r.Array.String(), nil
	} else if !c[r.Name].HoldsPositions {
		return r.Array.String(), nil
	}
	positions, err := weft.ToSlice[int64](r.Array.AsType(weft.Int64))
	if err != nil {
		return "", err
	}
	labels := make([]string, len(positions))
	for i, at := range positions {
		if at < 0 || at >= int64(len(names)) {
			return "", fmt.Errorf("output %s has position %d, but there are %d classes", printable(r.Name), at, len(names))
		}
		labels[i] = names[at]
	}
	return quotedList(labels), nil
}

// quotedList shows only the edges of a long list, as the text of an array does.
func quotedList(names []string) string {
	const most, edge = 1000, 3
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = strconv.Quote(name)
	}
	if len(quoted) > most {
		quoted = slices.Replace(quoted, edge, len(quoted)-edge, "...")
	}
	return "[" + strings.Join(quoted, " ") + "]"
}
