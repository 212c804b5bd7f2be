package weft_test

import (
	"fmt"

	"github.com/weft/weft"
)

// The balance of an account that earns 50% a year, after each year's deposit.
func ExampleScan() {
	rt := open()
	defer rt.Close()

	year := func(carry, x []*weft.Array) (next, y []*weft.Array) {
		balance := carry[0].Mul(1.5).Add(x[0])
		return []*weft.Array{balance}, []*weft.Array{balance}
	}
	opening, deposits := rt.Zeros(weft.Float32), weft.FromSlice(rt, []float32{8, 0, 2})
	final, ys := weft.Scan(year, []*weft.Array{opening}, []*weft.Array{deposits}, weft.ScanConfig{})
	fmt.Println(final[0], ys[0])
	// Output: 20.0 [ 8. 12. 20.]
}

// The gradient of a million steps keeps about two thousand carries, in place of a million.
func ExampleScan_recompute() {
	rt := open()
	defer rt.Close()

	const steps = 1_000_000
	decay := func(in ...*weft.Array) []*weft.Array {
		amount, rate := in[0], in[1]
		final, _ := weft.Scan(func(carry, _ []*weft.Array) (next, y []*weft.Array) {
			return []*weft.Array{carry[0].Sub(carry[0].Mul(rate).Div(steps))}, nil
		}, []*weft.Array{amount}, nil, weft.ScanConfig{Length: steps, Recompute: true})
		return final
	}
	grads := weft.Grad(decay, weft.GradConfig{Args: []int{0, 1}})(rt.Scalar(weft.Float64, 5), rt.Ones(weft.Float64))
	fmt.Printf("%.4f %.4f\n", grads[0], grads[1]) // 1/e and -5/e
	// Output: 0.3679 -1.8394
}

// Euclid's algorithm takes a number of steps that depends on the values.
func ExampleWhile() {
	rt := open()
	defer rt.Close()

	gcd := weft.JIT(rt, func(a, b *weft.Array) *weft.Array {
		return weft.While(
			func(s ...*weft.Array) *weft.Array { return s[1].NotEqual(0) },
			func(s ...*weft.Array) []*weft.Array { return []*weft.Array{s[1], s[0].Mod(s[1])} },
			a, b)[0]
	})
	fmt.Println(gcd(rt.Scalar(weft.Int64, 1071), rt.Scalar(weft.Int64, 462)))
	// Output: 21
}

// Only a vector that is too long is scaled.
func ExampleCond() {
	rt := open()
	defer rt.Close()

	limit := weft.JIT(rt, func(x *weft.Array) *weft.Array {
		length := x.Square().Sum().Sqrt()
		return weft.Cond(length.Greater(1),
			func(in ...*weft.Array) []*weft.Array { return []*weft.Array{in[0].Div(length)} },
			func(in ...*weft.Array) []*weft.Array { return in },
			x)[0]
	})
	fmt.Println(limit(weft.FromSlice(rt, []float32{3, 4})), limit(weft.FromSlice(rt, []float32{0.5, 0})))
	// Output: [0.6 0.8] [0.5 0. ]
}
