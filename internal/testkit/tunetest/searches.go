package tunetest

import (
	"context"
	"errors"
	"slices"
	"sync"
	"testing"

	"github.com/weft/weft"
)

func (s suite) keys(t *testing.T) {
	x, mine, renamed := matrix(s.rt, rows), customSum("mine"), customSum("renamed")
	swapped := customSum("mine")
	swapped.Map = func(in ...*weft.Array) []*weft.Array { return []*weft.Array{in[0].Neg()} }
	integers := weft.FromSlice(s.rt, make([]int32, rows*columns), rows, columns)
	tuner := s.optimize(t, weft.TuneConfig{})
	for _, c := range []struct {
		what     string
		searches int
		r        *weft.Reduction
		x        *weft.Array
		axes     []int
	}{
		{"the first call", 1, mine, x, []int{1}},
		{"a repeat", 0, mine, x, []int{1}},
		{"another array", 0, mine, matrix(s.rt, rows), []int{1}},
		{"a slice with the same layout", 0, mine, matrix(s.rt, rows+1).Slice(weft.From(1)), []int{1}},
		{"the same reduction, written again", 0, customSum("mine"), x, []int{-1}},
		{"another axis", 1, mine, x, []int{0}},
		{"another shape", 1, mine, matrix(s.rt, rows+1), []int{1}},
		{"a flipped view", 1, mine, x.Flip(0), []int{1}},
		{"another name", 1, renamed, x, []int{1}},
		{"another body", 1, swapped, x, []int{1}},
		{"another type", 1, mine, integers, []int{1}},
		{"no axis", 1, mine, x, nil},
		{"another device", 1, mine, matrix(s.other, rows), []int{1}},
		{"the first call again", 0, mine, x, []int{1}},
	} {
		costs(t, tuner, c.searches, c.what, func() *weft.Array { return c.r.Apply(c.axes, c.x)[0] })
	}
}

func (s suite) contexts(t *testing.T) {
	x := matrix(s.rt, rows)
	across, down := func() *weft.Array { return x.Sum(1) }, func() *weft.Array { return x.Sum(0) }
	hasKeys := func(want ...string) {
		t.Helper()
		if got := s.other.TuningKeys(); !slices.Equal(got, want) {
			t.Errorf("the keys are %q, want %q", got, want)
		}
	}
	first := s.optimize(t, weft.TuneConfig{Key: "b"})
	costs(t, first, 1, "a new context", across)
	succeeds(t, first.Close())
	costs(t, first, 0, "a call after Close", down)

	outer := s.optimize(t, weft.TuneConfig{Key: "b"})
	costs(t, outer, 0, "returning to a key", across)
	inner := s.optimize(t, weft.TuneConfig{Key: "a"})
	costs(t, inner, 1, "another key", across)
	costs(t, outer, 0, "a call under an inner tuner", down)
	succeeds(t, inner.Close())
	costs(t, outer, 1, "what only the inner context has", down)
	hasKeys("a", "b")

	if s.rt.ClearTuning("a"); outer.Len() != 2 {
		t.Errorf("clearing another key leaves %d records of 2", outer.Len())
	}
	hasKeys("b")
	s.rt.ClearTuning()
	costs(t, outer, 1, "a call after clearing", across)
	succeeds(t, outer.Close())
	s.rt.ClearTuning()
	hasKeys()
}

// searches tries real candidates for each kind of kernel, eager and compiled.
func (s suite) searches(t *testing.T, trials int) {
	x, y := matrix(s.rt, rows), matrix(s.rt, columns)
	fused := weft.JIT(s.rt, func(x *weft.Array) *weft.Array { return x.Mul(x).Add(1) })
	wait(t, fused(x)) // which has it compiled before there is a tuner
	var reports []weft.TuneProgress
	tuner := s.optimize(t, weft.TuneConfig{MaxTrials: trials, Progress: func(p weft.TuneProgress) { reports = append(reports, p) }})
	expect(t, x.Sum(1), rowSums)
	expect(t, x.MatMul(y), product)
	expect(t, fused(x), table(rows, columns, func(i, j int) float32 { return element(i, j)*element(i, j) + 1 }))
	for _, r := range records(t, tuner) {
		if r.Trials < 2 || r.Trials > trials || r.TunedSeconds <= 0 || r.TunedSeconds > r.DefaultSeconds {
			t.Errorf("with at most %d trials: %+v", trials, r)
		}
	}
	done := slices.DeleteFunc(slices.Clone(reports), func(p weft.TuneProgress) bool { return !p.Done })
	if tuner.Searches() != 3 || len(done) != 3 || len(reports) < 6 || done[0].Kernel != "sum" || done[0].Device != s.rt.DefaultDevice().String() {
		t.Errorf("%d searches, want 3, with the reports %+v", tuner.Searches(), reports)
	}
}

func (s suite) donation(t *testing.T, trials int) {
	tuner := s.optimize(t, weft.TuneConfig{MaxTrials: trials})
	double := weft.JIT(s.rt, func(x *weft.Array) *weft.Array { return x.Mul(2) })
	costs(t, tuner, 1, "doubling", func() *weft.Array {
		y := double(weft.FromSlice(s.rt, []float32{1, 2, 3}).Donate())
		expect(t, y, []float32{2, 4, 6})
		return y
	})
}

func (s suite) sharing(t *testing.T) {
	tuner := s.optimize(t, weft.TuneConfig{})
	x, sums := matrix(s.rt, rows), make([]*weft.Array, 8)
	var callers sync.WaitGroup
	for i := range sums {
		callers.Go(func() { sums[i] = x.Sum(1) })
	}
	callers.Wait()
	for _, sum := range sums {
		expect(t, sum, rowSums)
	}
	if tuner.Searches() != 1 {
		t.Errorf("concurrent callers ran %d searches", tuner.Searches())
	}
}

// cancellation interrupts searches after their first candidate.
func (s suite) cancellation(t *testing.T) {
	x, sum := matrix(s.rt, rows), s.compile(sumOfRows)
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	tuner := s.optimize(t, weft.TuneConfig{MaxTrials: 1000, Progress: func(weft.TuneProgress) { interrupt() }})
	if _, err := sum.Call(ctx, x); !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled call gives %v", err)
	}

	interrupt = func() { succeeds(t, tuner.Close()) }
	results, err := sum.Call(t.Context(), x)
	succeeds(t, err)
	expect(t, results[0], rowSums)
	if tuner.Searches() != 0 || tuner.Len() != 0 {
		t.Errorf("cancelled searches count as %d, and leave %d records", tuner.Searches(), tuner.Len())
	}
}
