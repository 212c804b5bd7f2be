package compile

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testkit/testenv"
	"github.com/weft/weft/internal/testkit/testrt"
	"github.com/weft/weft/internal/testkit/wefttest"
)

// Random programs are too small for a product to be packed, cut along its depth or tiled. These are large
// enough, and have work fused on both sides. Their elements are small whole numbers, so every sum is exact.
func TestLargeProductsWithFusedWork(t *testing.T) {
	for seed := range testenv.Scale(100, 4000) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			rt := testrt.Open(t)
			p := drawProduct(rt, rand.New(rand.NewPCG(uint64(seed), 1)))
			var args []*weft.Array
			for _, o := range p.operands {
				if !o.constant {
					args = append(args, o.stored)
				}
			}
			got := weft.JIT(rt, func(in ...*weft.Array) []*weft.Array { return p.apply((*weft.Array).MatMul, in) })(args...)
			for i, want := range p.apply(func(x, w *weft.Array) *weft.Array { return plainProduct(t, rt, x, w) }, args) {
				wefttest.ExpectSame(t, got[i].Add(0), want.Add(0)) // adding 0 drops the sign of a zero
			}
		})
	}
}

// fusedProduct is a product of two stacks of matrices, with one each of the kinds of work before and after it.
type fusedProduct struct {
	operands                     [4]productOperand // the two factors, an addend, and scales for the second factor
	sums                         weft.DType
	prologue, epilogue, consumer int
}

// productOperand is a view of an array that is an argument, or is closed over.
type productOperand struct {
	stored   *weft.Array
	skipped  int   // elements at the start of each stored row
	axes     []int // the view's order
	constant bool
}

func drawProduct(rt *weft.Runtime, r *rand.Rand) fusedProduct {
	length := func() int {
		return wefttest.OneOf(r, 1+r.IntN(8), 16<<r.IntN(7), 1+r.IntN(100), 1+r.IntN(600), 1+r.IntN(6000))
	}
	batch, rows, depth, columns := wefttest.OneOf(r, 1, 1, 1, 2, 3, 17), length(), length(), length()
	if batch*rows*depth*columns > 12e6 || batch*max(rows*columns, rows*depth, depth*columns) > 6e5 {
		return drawProduct(rt, r)
	}
	draw := func(t weft.DType, shape ...int) productOperand {
		o := productOperand{skipped: wefttest.OneOf(r, 0, 0, 0, 1, 3), axes: wefttest.OneOf(r, []int{0, 1, 2}, r.Perm(3)), constant: r.IntN(3) == 0}
		var stored [3]int
		for i, axis := range o.axes {
			stored[axis] = shape[i]
		}
		stored[2] += o.skipped
		o.stored = wefttest.Whole(rt, r, t, stored[:]...)
		return o
	}
	sums := wefttest.OneOf(r, weft.Float32, weft.Float32, weft.Float32, weft.Float64, weft.Int32)
	factors := wefttest.OneOf(r, sums, sums, wefttest.OneOf(r, weft.Int8, weft.Int16, weft.Float16, weft.BFloat16))
	p := fusedProduct{sums: sums, prologue: r.IntN(5), epilogue: r.IntN(5), consumer: r.IntN(9), operands: [4]productOperand{
		draw(factors, batch, rows, depth), draw(factors, wefttest.OneOf(r, 1, batch), depth, columns),
		draw(sums, wefttest.OneOf(r, 1, batch), wefttest.OneOf(r, 1, rows, rows), wefttest.OneOf(r, 1, columns, columns)), draw(sums, 1, wefttest.OneOf(r, 1, depth), columns),
	}}
	p.operands[0].constant = false
	return p
}

func (p fusedProduct) apply(multiply func(x, w *weft.Array) *weft.Array, args []*weft.Array) []*weft.Array {
	var views [4]*weft.Array
	for i, o := range p.operands {
		if !o.constant {
			o.stored, args = args[0], args[1:]
		}
		views[i] = o.stored.Slice(weft.All(), weft.All(), weft.Range(o.skipped, o.stored.Dim(2))).Transpose(o.axes...).AsType(p.sums)
	}
	x, w, addend, scales := views[0], views[1], views[2], views[3]
	switch p.prologue {
	case 0:
		x = x.Maximum(0)
	case 1:
		w = w.Mul(scales)
	case 2:
		w = w.Sub(1)
	}
	y := multiply(x, w)
	switch p.epilogue {
	case 0:
		y = addend.Add(y)
	case 1:
		y = y.Mul(addend).Maximum(addend)
	case 2:
		y = weft.Where(addend.Greater(0), y, addend)
	}
	results := []*weft.Array{y}
	switch p.consumer {
	case 0:
		results[0] = y.MatrixTranspose().Copy()
	case 1:
		results[0] = y.Max(2)
	case 2:
		results = []*weft.Array{y.ArgMax(1), y.Min(2)}
	case 3:
		results[0] = y.Clip(-2, 2).Sum(1)
	case 4:
		results = append(results, y.Abs().Add(addend))
	case 5:
		results[0] = y.Sign().Sum()
	}
	return results
}

// plainProduct multiplies two stacks of matrices in Go. The second may have only one.
func plainProduct(t *testing.T, rt *weft.Runtime, x, w *weft.Array) *weft.Array {
	left, right := wefttest.Elements[int32](t, x.AsType(weft.Int32)), wefttest.Elements[int32](t, w.AsType(weft.Int32))
	rows, depth, columns := x.Dim(1), x.Dim(2), w.Dim(2)
	sums := make([]int32, x.Dim(0)*rows*columns)
	for i := range x.Dim(0) * rows {
		row, matrix := sums[i*columns:][:columns], right[i/rows%w.Dim(0)*depth*columns:]
		for k, a := range left[i*depth:][:depth] {
			for j, b := range matrix[k*columns:][:columns] {
				row[j] += a * b
			}
		}
	}
	return weft.FromSlice(rt, sums, x.Dim(0), rows, columns).AsType(x.DType())
}
