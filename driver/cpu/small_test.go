//go:build unix

package cpu

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/weft/weft/driver/cpu/internal/plan"
	"github.com/weft/weft/internal/front/ops"
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/lower/expand"
	"github.com/weft/weft/internal/testkit/testenv"
)

var smallTypes = []dtype.DType{dtype.Bool, dtype.Int8, dtype.Uint8, dtype.Int16, dtype.Uint16}

// smallDraw makes random expressions that have only narrow integers and Bools.
type smallDraw struct {
	*builder
	r     *rand.Rand
	types []dtype.DType
	shape layout.Shape
}

// number returns any value of t, and often one near 0 or an end of its range.
func (d smallDraw) number(t dtype.DType) dtype.Scalar {
	near := []int64{0, 0, 8, 16, 1 << (8*t.Size() - 1), d.r.Int64(), d.r.Int64()}
	return dtype.Int(near[d.r.IntN(len(near))] + d.r.Int64N(3) - 1).To(t)
}

// leaf returns an input that has the given strides, or a constant if there are none.
func (d smallDraw) leaf(t dtype.DType, strides ...int64) node {
	if strides == nil {
		return d.Const(d.number(t))
	}
	return d.filled(layout.New(t, d.shape, strides), func() dtype.Scalar { return d.number(t) })
}

// expression returns a node of type t that varies along both axes.
func (d smallDraw) expression(t dtype.DType, depth int) node {
	if depth == 0 {
		return d.leaf(t, int64(d.shape[1]), 1)
	}
	other := d.types[d.r.IntN(len(d.types))]
	second := func(t dtype.DType) node {
		if i := d.r.IntN(5); i < 3 {
			return d.leaf(t, [][]int64{nil, {1, 0}, {0, 1}}[i]...)
		}
		return d.expression(t, d.r.IntN(depth))
	}
	one := func(of ...kernel.Op) kernel.Op { return of[d.r.IntN(len(of))] }
	switch choice := d.r.IntN(10); {
	case choice == 0:
		return d.Cast(d.expression(other, depth-1), t)
	case choice == 1:
		return d.Map(kernel.Select, d.expression(dtype.Bool, depth-1), second(t), d.expression(t, depth-1))
	case t == dtype.Bool && choice < 7:
		return d.Map(one(kernel.Eq, kernel.Ne, kernel.Lt, kernel.Le), d.expression(other, depth-1), second(other))
	case t == dtype.Bool:
		return d.Map(one(kernel.And, kernel.Or, kernel.Xor), d.Map(kernel.Not, d.expression(t, depth-1)), second(t))
	case choice == 2:
		return d.Map(one(kernel.Neg, kernel.Abs, kernel.Not), d.expression(t, depth-1))
	case choice == 3:
		return d.Map(one(kernel.Shl, kernel.Shr), d.expression(t, depth-1), d.leaf(t, [][]int64{nil, {1, 0}}[d.r.IntN(2)]...))
	}
	return d.Map(one(kernel.Add, kernel.Sub, kernel.Mul, kernel.Min, kernel.Max, kernel.And, kernel.Or, kernel.Xor), d.expression(t, depth-1), second(t))
}

func TestSmallLanes(t *testing.T) {
	f, cases, small := newFence(t), testenv.Scale(150, 600), 0
	for seed := range cases {
		r := rand.New(rand.NewPCG(uint64(seed), 1))
		types := smallTypes[:3+seed%2*2]
		shape := layout.Shape{2 + r.IntN(4), []int{17 + r.IntN(120), 17 + r.IntN(600)}[r.IntN(2)]}
		t.Run(fmt.Sprint(seed, shape), func(t *testing.T) {
			p := newProgram(func(b *builder) node {
				x := smallDraw{b, r, types, shape}.expression(types[r.IntN(len(types))], 1+r.IntN(3))
				switch r.IntN(6) {
				case 0:
					return b.reduce([]ops.Family[ops.ReduceAttrs]{ops.Max, ops.Min, ops.Any, ops.All}[r.IntN(4)], x, r.IntN(2))
				case 1:
					return b.reduce(ops.Sum, b.Cast(x, []dtype.DType{dtype.Bool, dtype.Uint8}[r.IntN(2)]), [][]int{{1}, {0, 1}}[r.IntN(2)]...)
				}
				return b.Copy(x)
			})
			if f.check(t, p, p.expected()).Has(plan.SmallLanes) {
				small++
			}
			k := p.Steps[0].Kernel
			if err := expand.Kernel(k, expand.Target{Lane: expand.LaneSize(k, len(k.Dims)-1)}).Check(); err != nil {
				t.Error(err)
			}
		})
	}
	if backends()[0].Small && small < cases*3/4 {
		t.Errorf("only %d of %d kernels had small lanes", small, cases)
	}
}

// In these, one element decides the result, or the sum would overflow 16 bits.
func TestSmallLanesLongRows(t *testing.T) {
	shrinkCaches(t)
	f := newFence(t)
	for i, op := range []ops.Family[ops.ReduceAttrs]{ops.Sum, ops.Min, ops.All} {
		for _, at := range []int{70000, 0, 40002, 13}[testenv.Scale(i, 0):testenv.Scale(i+1, 4)] {
			p := newProgram(func(b *builder) node {
				next := -1
				return b.reduce(op, b.filled(layout.Dense(dtype.Uint8, layout.Shape{70001}), func() dtype.Scalar {
					next++
					return dtype.Int(255 * min(int64(next^at), 1))
				}), 0)
			})
			if used := f.check(t, p, p.expected()); backends()[0].Small && !used.Has(plan.SmallLanes) {
				t.Errorf("reduction %d uses only %v", i, used)
			}
		}
	}
}
