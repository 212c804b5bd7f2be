package arrays

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testkit/testrt"
	"github.com/weft/weft/internal/testkit/wefttest"
)

// The elements are small integers, so every order of summation gives the same result.
func TestContractionsOfViewsCopyNothing(t *testing.T) {
	testrt.EachISA(t, func(t *testing.T, rt *weft.Runtime) {
		c, r := newComparison(t), rand.New(rand.NewPCG(3, 4))
		// view returns an array of the given shape whose axes lie in memory in reverse order.
		view := func(name string, shape ...int) *weft.Array {
			x := wefttest.Drawn(rt, r, shape...).Mul(4).Round().AsType(weft.Float32)
			return c.name(name, x.Transpose().Copy().Transpose()).value.(*weft.Array)
		}
		for i, p := range []struct {
			left, right, result string
			x, y                []int
		}{
			{"bthd", "bshd", "bhts", []int{2, 33, 3, 17}, []int{2, 50, 3, 17}},
			{"ikl", "klj", "ij", []int{37, 5, 19}, []int{5, 19, 53}},
			{"kabl", "cldk", "abcd", []int{3, 4, 9, 7}, []int{5, 7, 11, 3}},
			{"akl", "lk", "a", []int{70, 6, 9}, []int{9, 6}},
		} {
			x, y := view(fmt.Sprint("x", i), p.x...), view(fmt.Sprint("y", i), p.y...)
			subscripts := p.left + "," + p.right + "->" + p.result
			product := func(in ...*weft.Array) *weft.Array { return weft.Einsum(subscripts, in...) }
			wefttest.ExpectPlan(t, wefttest.Single(product), []*weft.Array{x, y}, "1 kernel", "intermediates 0 B")
			for _, got := range wefttest.BothWays(product, x, y) {
				c.add(got, "np.einsum(%q, x%d, y%[2]d)", subscripts, i)
			}

			// The gradient of half the sum of squares, for x, is the result contracted with y.
			slope := wefttest.SlopeOf(func(x *weft.Array) *weft.Array { return product(x, y).Square().Mul(0.5) })
			c.add(slope(x), "np.einsum('%s,%s->%s', np.einsum(%q, x%d, y%[5]d), y%[5]d)", p.result, p.right, p.left, subscripts, i)
		}

		x, y := view("x", 19, 37, 5), view("y", 5, 53, 19)
		dot := func(in ...*weft.Array) *weft.Array { return in[0].TensorDot(in[1], []int{2, 0}, []int{0, 2}) }
		wefttest.ExpectPlan(t, wefttest.Single(dot), []*weft.Array{x, y}, "1 kernel", "intermediates 0 B")
		c.add(dot(x, y), "np.tensordot(x, y, ([2, 0], [0, 2]))")
		c.check()
	})
}
