package onnx

import (
	"fmt"
	"go/token"
	"maps"
	"slices"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/sys/fault"
)

// signature is what a model asks of its inputs.
type signature struct {
	inputs []Port
	// free has the lengths that are not fixed, each with the axes that must have it.
	free [][]inputAxis
	// hasIf says that an input might choose between graphs.
	hasIf bool
}

type inputAxis struct{ input, axis int }

func newSignature(summary Summary, c config) signature {
	s, named := signature{inputs: summary.Inputs}, make(map[string]int)
	for op := range summary.Ops {
		s.hasIf = s.hasIf || op.Name == "If"
	}
	for i, p := range s.inputs {
		for axis, d := range p.Shape {
			if d.Length >= 0 {
				continue
			}
			at, ok := named[d.Name]
			if !ok {
				at, s.free = len(s.free), append(s.free, nil)
			}
			// Exporters also write "?", "None" and formulas, which promise nothing.
			if !c.ignoresNames && token.IsIdentifier(d.Name) && d.Name != "None" {
				named[d.Name] = at
			}
			s.free[at] = append(s.free[at], inputAxis{i, axis})
		}
	}
	return s
}

func (s *signature) names() (names []string) {
	for _, p := range s.inputs {
		names = append(names, p.Name)
	}
	return names
}

// order returns the inputs in the graph's order.
func (s *signature) order(in map[string]*weft.Array) ([]*weft.Array, error) {
	args, missing := make([]*weft.Array, len(s.inputs)), -1
	for i, p := range slices.Backward(s.inputs) {
		var ok bool
		if args[i], ok = in[p.Name]; !ok {
			missing = i
		}
	}
	if missing < 0 && len(in) == len(args) {
		return args, nil
	}
	names := s.names()
	for _, name := range slices.Sorted(maps.Keys(in)) {
		if !slices.Contains(names, name) {
			return nil, fault.New(fault.Argument, "the model has no input %q; its inputs are %q", name, names)
		}
	}
	return nil, fault.New(fault.Argument, "input %q is missing; it must be %s", names[missing], s.inputs[missing].Type())
}

// check returns an error unless each array suits its input.
func (s *signature) check(args []*weft.Array) error {
	if len(args) != len(s.inputs) {
		return fault.New(fault.Argument, "the model takes the %d inputs %q, but got %d", len(s.inputs), s.names(), len(args))
	}
	for i, p := range s.inputs {
		x, kind := args[i], error(nil)
		switch {
		case x.DType() == 0:
			return fmt.Errorf("input %q: %w", p.Name, x.Err())
		case p.DType != 0 && x.DType() != p.DType:
			kind = fault.DType
		case p.Shape != nil && x.Rank() != len(p.Shape):
			kind = fault.Shape
		}
		for axis, d := range p.Shape {
			if kind == nil && d.Length >= 0 && d.Length != x.Dim(axis) {
				kind = fault.Shape
			}
		}
		if kind != nil {
			return fault.New(kind, "%s", s.mismatch(i, x))
		}
	}
	for _, axes := range s.free {
		first := axes[0]
		for _, a := range axes[1:] {
			if n := args[first.input].Dim(first.axis); args[a.input].Dim(a.axis) != n {
				return fault.New(fault.Shape, "%s, and input %q makes %v %d",
					s.mismatch(a.input, args[a.input]), s.inputs[first.input].Name, s.inputs[a.input].Shape[a.axis], n)
			}
		}
	}
	return nil
}

func (s *signature) mismatch(i int, x *weft.Array) string {
	return fmt.Sprintf("input %q must be %s, but is %v%v", s.inputs[i].Name, s.inputs[i].Type(), x.DType(), layout.Shape(x.Shape()))
}
