package layout

import (
	"slices"

	"github.com/weft/weft/internal/ir/dtype"
)

// Pairs returns the layout of the same complex numbers as reals, with a last axis of length 2 for their parts.
func (l *Layout) Pairs() *Layout {
	strides := append(slices.Clone(l.Strides), 1)
	for a := range l.Strides {
		strides[a] *= 2
	}
	return New(dtype.RealOf(l.Type), slices.Concat(l.Shape, Shape{2}), strides)
}

// Complex undoes Pairs. It returns nil if no layout of complex numbers has those pairs.
func (l *Layout) Complex() *Layout {
	last := len(l.Shape) - 1
	strides := slices.Clone(l.Strides[:last])
	for a := range strides {
		strides[a] /= 2
	}
	if c := New(dtype.ComplexOf(l.Type), slices.Clip(l.Shape[:last]), strides); c.Pairs().Key == l.Key {
		return c
	}
	return nil
}
