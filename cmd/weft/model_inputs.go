package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/weft/weft"
	"github.com/weft/weft/arrayio"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/lang"
	"github.com/weft/weft/onnx"
)

// load returns a *modelInput for each input. They start on the CPU, since a device may lack the type that a file has.
func (m *modelJob) load(l *loader, rt *weft.Runtime, given inputs) (lang.Inputs, error) {
	cpu, err := rt.Device("cpu")
	if err != nil {
		return nil, err
	}
	host := rt.On(cpu)
	values, err := l.load(host, m, given)
	if err != nil {
		return nil, err
	}
	for _, port := range m.inputs {
		source, isFile := values[port.Name].(weft.Source)
		x, isLoaded := source.(*weft.Array)
		switch {
		case !isFile:
			source = numberArray(host, values[port.Name], len(port.Shape))
		case isLoaded && l.isTable(given, port.Name):
			source = x.Reshape(tableShape(x.Shape(), port.Shape)...)
		case port.DType != 0 && source.DType() != port.DType && canConvert(source.DType(), port.DType):
			rt.Logger().WarnContext(l.ctx, fmt.Sprintf("input %s is %v, and is converted to %v", printable(port.Name), source.DType(), port.DType))
		}
		in := &modelInput{Source: source, host: host, name: port.Name, dtype: source.DType()}
		if port.DType != 0 && canConvert(in.dtype, port.DType) {
			in.dtype = port.DType
		}
		values[port.Name] = in
	}
	return values, nil
}

// isTable reports whether an input came from CSV or TSV, which have no types and always have two axes.
func (l *loader) isTable(given inputs, name string) bool {
	return slices.ContainsFunc(given, func(in input) bool {
		return in.name == name && slices.Contains([]arrayio.Format{arrayio.CSV, arrayio.TSV}, l.files[in.path].Format())
	})
}

// numberArray returns a number from parseNumber as an array with some axes, all of length 1.
func numberArray(rt *weft.Runtime, number weft.Operand, rank int) *weft.Array {
	t := weft.Float64
	switch number.(type) {
	case bool:
		t = weft.Bool
	case int64:
		t = weft.Int64
	case uint64:
		t = weft.Uint64
	case complex128:
		t = weft.Complex128
	}
	return rt.Full(t, number, slices.Repeat([]int{1}, rank)...)
}

// tableShape returns the shape in which a table suits a port, or else its own. Each row is one item
// of a batch: 64 columns suit (batch, 1, 8, 8), and one suits (batch,). A single row is also a vector.
func tableShape(table []int, port []onnx.Dim) []int {
	rows, columns := table[0], table[1]
	switch {
	case port == nil || len(port) == 2:
		return table
	case len(port) == 0 && rows*columns == 1:
		return []int{}
	case len(port) == 0:
		return table
	case len(port) == 1 && rows == 1:
		return []int{columns}
	}
	shape := layout.Shape{rows}
	for _, d := range port[1:] {
		shape = append(shape, d.Length)
	}
	if shape.Check() != nil || shape[1:].Size() != columns { // as when a length is free
		return table
	}
	return shape
}

// canConvert is false if that would drop imaginary parts. The model then says what it needs.
func canConvert(from, to weft.DType) bool { return to.IsComplex() || !from.IsComplex() }

// modelInput is a source in the type that a model takes.
type modelInput struct {
	weft.Source
	host  *weft.Runtime
	name  string
	dtype weft.DType
}

func (in *modelInput) DType() weft.DType { return in.dtype }

func (in *modelInput) Chunk(ctx context.Context, rt *weft.Runtime, axis, start, n int) (*weft.Array, error) {
	if in.Source.DType() == in.dtype {
		return in.Source.Chunk(ctx, rt, axis, start, n)
	}
	x, err := in.Source.Chunk(ctx, in.host, axis, start, n)
	if err != nil {
		return nil, err
	}
	defer x.Free()
	converted, err := convert(ctx, x, in.dtype)
	if err != nil {
		return nil, fmt.Errorf("input %s: %w", printable(in.name), err)
	}
	defer converted.Free()
	return converted.Chunk(ctx, rt, weft.NoAxis, 0, 0)
}

// free lets go of the array as it was loaded, once that has been read.
func (in *modelInput) free() {
	if x, ok := in.Source.(*weft.Array); ok {
		x.Free()
	}
}

// convert returns x in another type. A float may be rounded, but must not overflow. An integer must be exact.
func convert(ctx context.Context, x *weft.Array, to weft.DType) (*weft.Array, error) {
	out, err := weft.Compile(x.Runtime(), func(in ...*weft.Array) []*weft.Array {
		x := in[0]
		y := x.AsType(to)
		if to.IsFloat() || to.IsComplex() {
			return []*weft.Array{y, y.IsInf().And(x.IsFinite()).Any()}
		}
		// Coming back would not show that -1 had become the greatest unsigned integer.
		return []*weft.Array{y, y.AsType(x.DType()).NotEqual(x).Or(y.Less(0).NotEqual(x.Less(0))).Any()}
	}, weft.WithName("convert")).Call(ctx, x)
	if err != nil {
		return nil, err
	}
	defer out[1].Free()
	if changed, err := weft.Item[bool](out[1]); err != nil || changed {
		out[0].Free()
		return nil, cmp.Or(err, fmt.Errorf("the model takes %v, which cannot hold every value that was given", to))
	}
	return out[0], nil
}
