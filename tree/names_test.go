package tree_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"reflect"
	"slices"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/arrayio"
	"github.com/weft/weft/internal/testkit/testrt"
	"github.com/weft/weft/internal/testkit/wefttest"
	"github.com/weft/weft/tree"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func TestNames(t *testing.T) {
	x := number(testrt.Open(t), 1)
	type named struct {
		layer
		RunningMean, QKVProj, W1, Conv2D, lowerCase *array
		Tagged                                      *array `tree:"ln_f.gamma"`
		Keys                                        map[any]*array
	}
	got := slices.Sorted(maps.Keys(must(tree.ToMap(named{layer{Bias: x}, x, x, x, x, x, x, map[any]*array{"A.b": x, 3: x, true: x}}))))
	want := []string{"bias", "conv2d", "keys.3", "keys.A.b", "keys.true", "ln_f.gamma", "lower_case", "qkv_proj", "running_mean", "w1"}
	if !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	if named := must(tree.ToMap(x)); named["arr_0"] != x || must(tree.FromMap(x, named)) != x {
		t.Errorf("a bare array is %v", named)
	}
	for _, colliding := range []any{
		map[string]any{"a.b": x, "a": map[string]*array{"b": x}},
		map[any]*array{1: x, "1": x},
		struct{ Ab, AB *array }{x, x},
	} {
		wefttest.ExpectError(t, wefttest.ErrorOf(tree.ToMap(colliding)), weft.ErrArgument, "two arrays have this name")
		wefttest.ExpectError(t, wefttest.ErrorOf(tree.FromMap(colliding, map[string]*array{"a.b": x, "1": x, "ab": x})), weft.ErrArgument, "two arrays")
	}
}

func TestCheckpointsThatDoNotFit(t *testing.T) {
	rt := testrt.Open(t)
	for _, c := range []struct {
		name string
		x    *array
		kind error
		text string
	}{
		{"layers.0.bias", nil, weft.ErrArgument, "no array named"},
		{"layers.1.bias", number(rt, 0), weft.ErrArgument, "no place"},
		{"head.weight", wefttest.Doubles(rt, 1), weft.ErrShape, "has shape (1,), but the tree's has ()"},
		{"extra.a.0", rt.Scalar(weft.Int8, 1), weft.ErrDType, "is int8, but the tree's is float64"},
		{"extra.b", number(rt, 0).Reshape(2), weft.ErrShape, "reshape"},
	} {
		named := must(tree.ToMap(newModel(rt)))
		if named[c.name] = c.x; c.x == nil {
			delete(named, c.name)
		}
		m, err := tree.FromMap(newModel(rt), named)
		wefttest.ExpectError(t, err, c.kind, `"`+c.name+`"`, c.text)
		expectFailure(t, m, c.kind, c.text)
	}
}

func TestCheckpointsOfSharedPointers(t *testing.T) {
	rt := testrt.Open(t)
	shared := &layer{Weight: number(rt, 1)}
	tied := []*layer{shared, shared}
	named := must(tree.ToMap(tied))
	if restored := must(tree.FromMap(tied, named)); len(named) != 1 || restored[0] != restored[1] {
		t.Errorf("got %v from %v", restored, named)
	}
	named["1.weight"] = number(rt, 2) // as when an optimiser's moments both start as one tree of zeros
	expectLeaves(t, must(tree.FromMap(tied, named)), 1, 2)
}

// grown is a random tree, with the names of its leaves in order. Each leaf's value is its position times a factor.
type grown struct {
	*rand.Rand
	rt     *weft.Runtime
	factor float64
	names  []string
}

func (g *grown) grow(path string, depth int) any {
	below := func(step any) any { return g.grow(fmt.Sprint(path, ".", step), depth+1) }
	switch choice := g.IntN(8); {
	case choice == 0:
		return wefttest.OneOf[any](g.Rand, nil, 3, "text", []float32{1}, (*layer)(nil), (*array)(nil), new(2.5))
	case choice <= 2 || depth == 4:
		g.names = append(g.names, path[1:])
		return number(g.rt, g.factor*float64(len(g.names)))
	case choice == 3:
		return []any{below(0), below(1), below(2)}
	case choice == 4:
		return &[1]any{below(0)}
	case choice == 5:
		return map[int]any{-2: below(-2), 9: below(9), 10: below(10)}
	case choice == 6:
		return map[string]any{"a": below("a"), "b/c": below("b/c")}
	}
	return struct{ First, second any }{below("first"), below("second")}
}

// bare replaces each leaf by one of a list of arrays, so that reflect.DeepEqual compares the rest.
func bare(t any, like any) any { return tree.Unflatten(t, tree.Flatten(like)) }

func TestRandomTrees(t *testing.T) {
	rt := testrt.Open(t)
	compiled := tree.JIT(rt, func(t any) any { return tree.Map(add, t, t) })
	for seed := range uint64(60) {
		build := func(factor float64) (any, []string) {
			g := &grown{Rand: rand.New(rand.NewPCG(seed, 1)), rt: rt, factor: factor}
			return map[string]any{"root": g.grow(".root", 0)}, g.names
		}
		original, names := build(1)
		blank, _ := build(0)
		path := filepath.Join(t.TempDir(), []string{"tree.safetensors", "tree.npz"}[seed%2])
		if err := arrayio.SaveAll(t.Context(), path, must(tree.ToMap(compiled(original)))); err != nil {
			t.Fatal(err)
		}
		saved := must(arrayio.LoadAll(t.Context(), rt, path))
		var want []float64
		for i, name := range names {
			want = append(want, 2*float64(i+1))
			expectLeaves(t, saved[name], want[i])
		}
		restored := must(tree.FromMap(blank, saved))
		expectLeaves(t, restored, want...)
		if !reflect.DeepEqual(bare(restored, original), original) || !reflect.DeepEqual(bare(compiled(blank), original), original) {
			t.Errorf("seed %d: got %v, want the form of %v", seed, restored, original)
		}
	}
}
