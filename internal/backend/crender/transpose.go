package crender

import (
	"fmt"
	"slices"

	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/sys/intmath"
)

// maxTransposed bounds the loads that go through local memory.
const maxTransposed = 3

// transposedLoads returns the loads that are strided along the last dimension and contiguous
// along another one, such as that of x in x.T + y. It also returns that other dimension.
func (k *Kernel) transposedLoads() (loads []kernel.Value, dim int) {
	last, fixed := len(k.Dims)-1, k.Fixed()
	for i, in := range k.Body {
		if in.Op != kernel.Load || !fixed[in.Args[0]] || k.Body.IsMasked(&in) || len(loads) == maxTransposed {
			continue
		}
		strides := k.Accesses[in.Imm].Strides
		d := slices.IndexFunc(strides, func(stride int64) bool { return stride == 1 || stride == -1 })
		if d >= 0 && max(strides[last], -strides[last]) > 1 && (loads == nil || d == dim) {
			loads, dim = append(loads, kernel.Value(i+1)), d
		}
	}
	return loads, dim
}

// transpose gives each group a square. The group copies the transposed loads into local memory
// along their contiguous side, and then computes and stores along the other side. So all its
// accesses to global memory are coalesced.
func (s *stage) transpose() (groups int64) {
	loads, down := s.transposedLoads()
	across, side := len(s.Dims)-1, s.Tile
	at, top, left, groups := s.tiles(down, across, side, side)
	x, y := s.index("THREAD %% %d", side), s.index("THREAD / %d", side)

	squares, pitch := make([]string, len(loads)), side+1 // the padding avoids bank conflicts
	for i, v := range loads {
		squares[i] = s.local(s.Body.At(v).Type, side*pitch)
	}
	s.loop(y, side, s.threads/side, func(y string) {
		p := s.point(with(with(at, down, s.clamped(top, x, s.length(down))), across, s.clamped(left, y, s.length(across))), nil)
		for i, v := range loads {
			s.line("%s[%s * %d + %s] = %s;", squares[i], y, pitch, x, p.value(v))
		}
	})
	s.barrier()
	s.loop(y, side, s.threads/side, func(y string) {
		row, column := s.index("%s + %s", top, y), s.index("%s + %s", left, x)
		p := s.point(with(with(at, down, row), across, column), nil)
		for i, v := range loads {
			p.known[v] = fmt.Sprintf("%s[%s * %d + %s]", squares[i], x, pitch, y)
		}
		p.storeAll(s.outer, fmt.Sprintf("%s < %s && %s < %s", row, s.length(down), column, s.length(across)))
	})
	return groups
}

// tiles gives each group a rectangle of two outer dimensions, at one index of the
// others. It returns those indices, the rectangle's corner and the number of groups.
func (s *stage) tiles(down, across, height, width int) (at []string, top, left string, groups int64) {
	rows, columns := intmath.CeilDiv(s.Dims[down], height), intmath.CeilDiv(s.Dims[across], width)
	rowCount, columnCount := s.count("tile_rows", rows), s.count("tile_columns", columns)
	group := s.index("GROUP")
	left, group = s.index("%s %% %s * %d", group, columnCount, width), s.index("%s / %s", group, columnCount)
	top, group = s.index("%s %% %s * %d", group, rowCount, height), s.index("%s / %s", group, rowCount)
	outer := layout.Shape(s.Dims[:s.Outer])
	others := outer.Others([]int{down, across})
	return s.locate(nil, others, group), top, left, int64(rows) * int64(columns) * int64(outer.Pick(others).Size())
}
