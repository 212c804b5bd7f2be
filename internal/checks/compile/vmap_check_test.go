package compile

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testkit/gradtest"
	"github.com/weft/weft/internal/testkit/wefttest"
)

// This file holds the checks that the tests of VMap share. Their reference is a Go loop over the batch.

type function = func(in ...*array) arrays

const none = weft.NoAxis

var mapped, looped, curved = gradtest.Mapped, gradtest.Looped, gradtest.Curved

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
