package cpu

import (
	"fmt"
	"slices"
	"testing"

	"github.com/weft/weft/driver/cpu/internal/vec"
	"github.com/weft/weft/internal/front/ops"
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/sys/pages"
)

// thereAndBack merges the values forwards and then backwards, so that all of
// them are alive at the turn, in whatever order they are computed.
func thereAndBack(from node, values []node, merge func(total, value node) node) node {
	for range 2 {
		for _, v := range values {
			from = merge(from, v)
		}
		slices.Reverse(values)
	}
	return from
}

// crowds are kernels that need far more registers of one class than there are.
var crowds = map[string]func(b *builder, t dtype.DType, rows, columns int) node{
	"vectors": func(b *builder, t dtype.DType, rows, columns int) node {
		x, values := b.input(t, rows, columns), make([]node, 70)
		for i := range values {
			values[i] = b.do(ops.Mul, x, b.number(t, i+2))
		}
		return thereAndBack(x, values, func(total, v node) node { return b.do(ops.Sub, v, total) })
	},
	"masks": func(b *builder, t dtype.DType, rows, columns int) node {
		x, masks := b.input(t, rows, columns), make([]node, 48)
		for i := range masks {
			masks[i] = b.do(ops.Less, x, b.number(t, 2*i-48))
		}
		return thereAndBack(x, masks, func(total, m node) node {
			return b.do(ops.Where, m, b.do(ops.Add, total, b.number(t, 1)), total)
		})
	},
	"pointers": func(b *builder, t dtype.DType, rows, columns int) node {
		total := b.input(t, rows, columns)
		for i := range 30 {
			total = b.do(ops.Sub, b.strided(t, layout.Shape{rows, columns}, int64(columns+i), 1), total)
		}
		return total
	},
}

func TestSpills(t *testing.T) {
	for name, crowd := range crowds {
		for _, elem := range []dtype.DType{dtype.Float32, dtype.Int64, dtype.Int16} {
			for axis, use := range []string{"column sums", "row sums", "stored"} {
				t.Run(fmt.Sprintf("%s/%v/%s", name, elem, use), func(t *testing.T) {
					p := newProgram(func(b *builder) node {
						x := crowd(b, elem, 5, 149)
						if use == "stored" {
							return x
						}
						return b.reduce(ops.Sum, x, axis)
					})
					want := p.expected()
					onEachBackend(t, func(t *testing.T, b *vec.Backend) {
						code := p.compile(b)
						spills := func(r vec.Routine) bool { return r.Spills() > 0 }
						if !slices.ContainsFunc(code, func(e *tunable) bool { return slices.ContainsFunc(e.routines, spills) }) {
							t.Error("nothing is spilled")
						}
						if err := p.check(code, pages.Aligned, want); err != nil {
							t.Error(err)
						}
					})
				})
			}
		}
	}
}
