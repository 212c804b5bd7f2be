package main

import (
	"errors"
	"io"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testkit/testrt"
	"github.com/weft/weft/internal/testkit/wefttest"
	"github.com/weft/weft/nn"
	"github.com/weft/weft/tree"
)

var small = config{vocabulary: 100, width: 48, hidden: 72, layers: 2, heads: 6, sharedHeads: 2}

func TestCachedGenerationEqualsTheUncachedModel(t *testing.T) {
	const steps, capacity = 6, 300
	rt := testrt.Open(t)
	m, same := newModel(rt, small, weft.Float64), newModel(rt, small, weft.Float64)
	generate, s, seen := m.generator(rt), m.newState(rt, prompt, capacity), slices.Clone(prompt)
	var keys, values [2]*weft.Array
	for range steps {
		got, err := generate(&s)
		if err != nil {
			t.Fatal(err)
		}
		tree.Free(m)
		// The other model runs eagerly, on all the tokens so far.
		logits := same.logits(weft.FromSlice(rt, seen), nil, func(i int, q, k, v *weft.Array) *weft.Array {
			keys[i], values[i] = k, v
			return nn.ScaledDotProductAttention(q, k, v, nn.AttentionConfig{Causal: true})
		})
		wefttest.Expect(t, logits.ArgMax(0), got)
		seen = append(seen, got)
	}
	for i, want := range slices.Concat(keys[:], values[:]) {
		filled := slices.Concat(s.Keys, s.Values)[i].Slice(weft.All(), weft.Until(want.Dim(1)))
		wefttest.ExpectNear(t, "the cache", wefttest.AsDoubles(t, filled), wefttest.AsDoubles(t, want), 1e-12)
	}
}

func TestTheCacheIsUpdatedInPlace(t *testing.T) {
	const capacity = 1 << 14
	rt := testrt.Open(t)
	m := newModel(rt, small, weft.Float32)
	generate, s := m.generator(rt), m.newState(rt, prompt[:1], capacity)
	storage := func() (first []*float32) {
		for _, x := range slices.Concat(s.Keys, s.Values) {
			if err := weft.View(t.Context(), x, func(data []float32) error { first = append(first, &data[0]); return nil }); err != nil {
				t.Fatal(err)
			}
		}
		return first
	}
	before := storage()
	for range 3 {
		if _, err := generate(&s); err != nil {
			t.Fatal(err)
		}
		if !slices.Equal(storage(), before) {
			t.Fatal("a step moved the cache")
		}
	}
}

func TestAFullCacheIsAnError(t *testing.T) {
	rt := testrt.Open(t)
	m := newModel(rt, small, weft.Float32)
	generate, s := m.generator(rt), m.newState(rt, prompt[:1], 2)
	for i, want := range []error{nil, nil, weft.ErrIndex} {
		if _, err := generate(&s); !errors.Is(err, want) {
			t.Errorf("step %d gave the error %v, want %v", i, err, want)
		}
	}
}

func TestRun(t *testing.T) {
	var out strings.Builder
	if err := run(&out, options{small, "bfloat16", 4, 8}); err != nil || !strings.HasSuffix(out.String(), " for each token\n") {
		t.Errorf("got %q and the error %v", &out, err)
	}
	odd := small
	odd.sharedHeads = 4
	for _, o := range []options{{small, "float32", 5, 8}, {small, "int32", 4, 8}, {odd, "float32", 4, 8}, {config{}, "float32", 4, math.MaxInt}} {
		if run(io.Discard, o) == nil {
			t.Errorf("%+v is accepted", o)
		}
	}
}
