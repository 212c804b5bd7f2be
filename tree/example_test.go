package tree_test

import (
	"errors"
	"fmt"
	"log"
	"maps"
	"slices"

	"github.com/weft/weft"
	"github.com/weft/weft/tree"
)

type Line struct{ Slope, Offset *weft.Array }

func open() *weft.Runtime {
	rt, err := weft.Open(weft.WithDefaultDevice("cpu"))
	if err != nil {
		log.Fatal(err)
	}
	return rt
}

func newLine(rt *weft.Runtime, slope, offset float32) Line {
	return Line{rt.Scalar(weft.Float32, slope), rt.Scalar(weft.Float32, offset)}
}

// Gradient descent on a struct, compiled as one step.
func Example() {
	rt := open()
	defer rt.Close()

	x, y := weft.FromSlice(rt, []float32{-1, 0, 1}), weft.FromSlice(rt, []float32{-1, 2, 5})
	loss := func(l Line) *weft.Array { return x.Mul(l.Slope).Add(l.Offset).Sub(y).Square().Mean() }
	step := tree.JIT(rt, func(l Line) Line {
		_, grad := tree.ValueAndGrad(loss)(l)
		return tree.Map(func(p ...*weft.Array) *weft.Array { return p[0].Sub(p[1].Mul(0.5)) }, l, grad)
	})
	line := newLine(rt, 0, 0)
	for range 30 {
		line = step(tree.Donate(line))
	}
	fmt.Println(line.Slope.Round(), line.Offset.Round(), tree.Err(line))
	tree.Free(line)
	// Output: 3.0 2.0 <nil>
}

func ExampleMap() {
	rt := open()
	defer rt.Close()

	sum := func(x ...*weft.Array) *weft.Array { return x[0].Add(x[1]) }
	lines := []Line{newLine(rt, 1, 2), newLine(rt, 3, 4)}
	fmt.Println(tree.Map(sum, lines, lines))
	fmt.Println(errors.Unwrap(tree.Err(tree.Map(sum, lines, []Line{lines[0], {}}))))
	// Output:
	// [{2.0 4.0} {6.0 8.0}]
	// at "1.slope": the trees do not match: one has an array and another nil
}

// A field that is not an array is a constant of the trace, and a new value makes a new trace.
func ExampleJIT() {
	rt := open()
	defer rt.Close()

	type Input struct {
		X     *weft.Array
		Power int
	}
	raise := tree.JIT(rt, func(in Input) *weft.Array {
		fmt.Println("tracing for", in.Power)
		return in.X.Pow(in.Power)
	})
	x := rt.Arange(weft.Int32, 4)
	fmt.Println(raise(Input{x, 2}), raise(Input{x.Neg(), 2}), raise(Input{x, 3}))
	// Output:
	// tracing for 2
	// tracing for 3
	// [0 1 4 9] [0 1 4 9] [ 0  1  8 27]
}

func ExampleValueAndGrad() {
	rt := open()
	defer rt.Close()

	value, grad := tree.ValueAndGrad(func(l Line) *weft.Array { return l.Slope.Square().Add(l.Offset) })(newLine(rt, 3, 1))
	fmt.Println(value, grad.Slope, grad.Offset)
	// Output: 10.0 6.0 1.0
}

func ExampleValueAndGradAux() {
	rt := open()
	defer rt.Close()

	loss, prediction, grad := tree.ValueAndGradAux(func(l Line) (loss, prediction *weft.Array) {
		prediction = l.Slope.Mul(2).Add(l.Offset)
		return prediction.Sub(4).Square(), prediction
	})(newLine(rt, 3, 1))
	fmt.Println(loss, prediction, grad.Slope)
	// Output: 9.0 7.0 12.0
}

// A struct as the carry of a loop.
func ExampleFlatten() {
	rt := open()
	defer rt.Close()

	start := newLine(rt, 1, 0)
	final, _ := weft.Scan(func(carry, _ []*weft.Array) (next, _ []*weft.Array) {
		l := tree.Unflatten(start, carry)
		return tree.Flatten(Line{l.Slope.Mul(2), l.Offset.Add(l.Slope)}), nil
	}, tree.Flatten(start), nil, weft.ScanConfig{Length: 5})
	fmt.Println(tree.Unflatten(start, final))
	// Output: {32.0 31.0}
}

// The map is what arrayio.SaveAll writes and arrayio.LoadAll reads.
func ExampleToMap() {
	rt := open()
	defer rt.Close()

	type Model struct{ Lines []Line }
	named, err := tree.ToMap(Model{[]Line{newLine(rt, 1, 2)}})
	fmt.Println(slices.Sorted(maps.Keys(named)), err)
	fmt.Println(tree.FromMap(Model{[]Line{newLine(rt, 0, 0)}}, named))
	// Output:
	// [lines.0.offset lines.0.slope] <nil>
	// {[{1.0 2.0}]} <nil>
}
