package compile

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testkit/wefttest"
)

// This file holds the checks that the tests of VMap share. Their reference is a Go loop over the batch.

type function = func(in ...*array) arrays

const none = weft.NoAxis

func mapped(f function, axes ...int) function { return weft.VMap(f, weft.VMapConfig{InAxes: axes}) }

// looped is mapped as a Go loop. There is an axis for each argument.
func looped(f function, axes ...int) function {
	return func(in ...*array) (stacked arrays) {
		first := slices.IndexFunc(axes, func(axis int) bool { return axis != none })
		var results []arrays
		for member := range in[first].Dim(axes[first]) {
			own := slices.Clone(in)
			for i, axis := range axes {
				if axis != none {
					own[i] = in[i].MoveAxis(axis, 0).Slice(weft.At(member))
				}
			}
			results = append(results, f(own...))
		}
		for j := range results[0] {
			var parts arrays
			for _, out := range results {
				parts = append(parts, out[j])
			}
			stacked = append(stacked, weft.Stack(0, parts...))
		}
		return stacked
	}
}

func expectAllNear(t *testing.T, what string, got, want arrays) {
	t.Helper()
	if wefttest.Ready(t, want[0]); len(got) != len(want) {
		t.Fatalf("%s: got %d results, want %d", what, len(got), len(want))
	}
	for i := range want {
		wefttest.ExpectShape(t, wefttest.Ready(t, got[i]), want[i].Shape()...)
		wefttest.ExpectNear(t, what, wefttest.AsDoubles(t, got[i]), wefttest.AsDoubles(t, want[i]), 1e-10)
	}
}

// checkMapped compares VMap with the loop, eagerly and compiled.
func checkMapped(t *testing.T, f function, axes []int, args ...*array) {
	t.Helper()
	want := looped(f, axes...)(args...)
	expectAllNear(t, "eager", mapped(f, axes...)(args...), want)
	expectAllNear(t, "compiled", weft.JIT(args[0].Runtime(), mapped(f, axes...))(args...), want)
}

// curved returns the gradients of a loss on f's results that is not linear in them.
func curved(f function, args int) function {
	return weft.Grad(wefttest.Single(func(in ...*array) (loss *array) {
		for i, y := range f(in...) {
			if term := y.Add(0.7).Mul(y).Sum(); i == 0 {
				loss = term
			} else {
				loss = loss.Add(term)
			}
		}
		return loss
	}), firstArgs(args))
}

// checkMappedGradients compares VMap with the loop where Grad is outside it, inside it, and both, to second order.
func checkMappedGradients(t *testing.T, f function, axes []int, args ...*array) {
	t.Helper()
	grad := func(f function) function { return curved(f, len(args)) }
	all := func(over func(function, ...int) function) arrays {
		return weft.JIT(args[0].Runtime(), func(in ...*array) arrays {
			plain, inside := over(f, axes...), over(grad(f), axes...)
			return slices.Concat(plain(in...), grad(plain)(in...), inside(in...), grad(grad(plain))(in...), grad(inside)(in...))
		})(args...)
	}
	expectAllNear(t, "gradients", all(mapped), all(looped))
}

// drawBatch returns arguments for two members, given the shapes that each sees.
func drawBatch(rt *weft.Runtime, r *rand.Rand, axes []int, shapes ...[]int) (args arrays) {
	for i, shape := range shapes {
		if axes[i] != none {
			shape = slices.Insert(slices.Clone(shape), axes[i], 2)
		}
		args = append(args, wefttest.Drawn(rt, r, shape...))
	}
	return args
}
