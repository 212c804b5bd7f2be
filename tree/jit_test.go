package tree_test

import (
	"errors"
	"math"
	"math/big"
	"runtime"
	"sync"
	"testing"
	"time"
	"weak"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testkit/testrt"
	"github.com/weft/weft/internal/testkit/wefttest"
	"github.com/weft/weft/tree"
)

type settings struct {
	X      *array
	rate   float64
	Words  [2]string
	Deep   **int
	Sizes  []int
	ByName map[string]int
	Any    any
	Act    func(*array) *array
	Big    *big.Int
	When   time.Time
	Frozen *array `tree:"-"`
}

func TestEveryChangeIsTraced(t *testing.T) {
	rt := testrt.Open(t)
	traces := 0
	f := tree.JIT(rt, func(s *settings) *settings { traces++; return s })
	scaled := func(by int) func(*array) *array { return func(x *array) *array { return x.Mul(by) } }
	s := &settings{X: number(rt, 1), Words: [2]string{"ab", ""}, Deep: new(new(0)), Big: big.NewInt(5)}
	for i, change := range []func(){
		func() {},
		func() { s.rate = math.Copysign(0, -1) },
		func() { s.rate = math.NaN() },
		func() { s.Words = [2]string{"a", "b"} },
		func() { **s.Deep++ },
		func() { s.Sizes = []int{} },
		func() { s.Sizes = []int{0} },
		func() { s.Sizes[0]++ },
		func() { s.ByName = map[string]int{"a": 1, "b": 2, "c": 3} },
		func() { s.ByName["b"]++ },
		func() { s.ByName["d"] = s.ByName["c"]; delete(s.ByName, "c") },
		func() { s.Any = int64(1) },
		func() { s.Any = uint64(1) },
		func() { s.Any = number(rt, 1) },
		func() { s.Act = scaled(2) },
		func() { s.Act = scaled(3) },
		func() { s.Big.SetInt64(6) },
		func() { s.When = time.Unix(1, 0) },
		func() { s.Frozen = number(rt, 1) },
		func() { s.Frozen = number(rt, 2) },
		func() { s.X = wefttest.Vector(rt, 1) },
		func() { s.X = nil },
	} {
		change()
		// The result is an equal value in other memory, with other arrays.
		if err := tree.Err(f(f(f(s)))); err != nil || traces != i+1 {
			t.Fatalf("after change %d there are %d traces, and the error %v", i, traces, err)
		}
	}
}

func TestResultsAreTheCallersOwn(t *testing.T) {
	rt := testrt.Open(t)
	type report struct {
		Rows  []*array
		Sizes []int
		Count *int
	}
	f := tree.JIT(rt, func(in report) report {
		*in.Count++
		for i := range in.Rows[0].Dim(0) {
			in.Rows = append(in.Rows, in.Rows[0].Slice(weft.At(i)))
		}
		in.Rows = in.Rows[1:]
		return in
	})
	for _, n := range []int{2, 3, 2, 0, 3} { // each trace has its own form of result
		in := report{[]*array{rt.Arange(weft.Float64, n)}, []int{7}, new(0)}
		out := f(in)
		if expectLeaves(t, out, [][]float64{nil, 2: {0, 1}, {0, 1, 2}}[n]...); out.Sizes[0] != 7 || *out.Count != 1 || *in.Count != 0 {
			t.Errorf("got %v and %d, and the argument has %d", out.Sizes, *out.Count, *in.Count)
		}
		in.Sizes[0], out.Sizes[0], *out.Count = 8, 9, 10
	}
}

func TestOldTracesAreDropped(t *testing.T) {
	rt := testrt.Open(t)
	type counted struct {
		X    *array
		Step int
		Data *[100]byte `tree:"-"`
	}
	f := tree.JIT(rt, func(c counted) *array { return c.X.Add(c.Step) }, weft.WithMaxTraces(3))
	var data []weak.Pointer[[100]byte]
	for step := range 20 {
		c := counted{number(rt, 1), step, new([100]byte)}
		data = append(data, weak.Make(c.Data))
		expectLeaves(t, f(c), float64(step+1))
	}
	runtime.GC()
	kept := 0
	for _, p := range data {
		if p.Value() != nil {
			kept++
		}
	}
	if runtime.KeepAlive(f); kept != 3 { // a trace keeps what its key has the address of
		t.Errorf("%d traces are kept", kept)
	}
}

func TestFailedCallsCarryTheError(t *testing.T) {
	rt := testrt.Open(t)
	x := wefttest.Vector(rt, 1, 2)
	pick := tree.JIT(rt, func(l layer) map[string][]*array {
		return map[string][]*array{"picked": {l.Weight.Take(l.Bias, 0), l.Weight}}
	}, weft.WithName("pick"))
	for _, c := range []struct {
		index *array
		kind  error
		text  string
	}{
		{rt.Scalar(weft.Int32, 2), weft.ErrIndex, "weft: pick: index 2"},
		{x, weft.ErrDType, "integers"},
		{x.Reshape(3), weft.ErrShape, "reshape"},
	} {
		out := pick(layer{Weight: x, Bias: c.index})
		if expectFailure(t, out, c.kind, c.text); len(out["picked"]) != 2 {
			t.Errorf("got %v", out)
		}
	}
	rows := tree.JIT(rt, func(x *array) []*layer { return make([]*layer, x.Shape()[0]) }) // which panics on a failed array
	expectFailure(t, rows(x.Reshape(3)), weft.ErrShape, "reshape")
	expectFailure(t, tree.JIT[*array, model](rt, nil)(x), weft.ErrArgument, "the function is nil")
	expectFailure(t, tree.JIT(nil, same[*array])(x), weft.ErrArgument)
	expectFailure(t, tree.JIT(rt, same[*array], weft.WithMaxTraces(0))(x), weft.ErrArgument, "at least 1 trace")

	var endless func(layer) layer
	endless = tree.JIT(rt, func(l layer) layer { return endless(l) })
	expectFailure(t, endless(layer{Weight: x}), weft.ErrUnsupported, "calls itself")
}

func TestNesting(t *testing.T) {
	rt := testrt.Open(t)
	scale := tree.JIT(rt, func(l layer) layer { return layer{Weight: l.Weight.Mul(len(l.Name)), Name: l.Name + "!"} })
	constant := layer{Weight: number(rt, 5), Name: "abc"}
	outer := weft.JIT(rt, func(x *array) *array {
		closing := tree.JIT(rt, func(l layer) []*array { return []*array{l.Weight.Add(x)} })
		return scale(scale(layer{Weight: x, Name: "ab"})).Weight.Add(closing(scale(constant))[0])
	})
	expectLeaves(t, outer(number(rt, 1)), 6+15+1)
	expectLeaves(t, outer(number(rt, 2)), 12+15+2)
	expectLeaves(t, tree.JIT(rt, func(n int) *array { return rt.Arange(weft.Int32, n).Sum() })(4), 6)
}

func TestDonate(t *testing.T) {
	rt := testrt.Open(t)
	shared := wefttest.Vector(rt, 1, 1, 1, 1)
	state := []*array{weft.FromSlice(rt, make([]float32, 1<<16)), shared, shared}
	step := tree.JIT(rt, func(s []*array) []*array { return tree.Map(double, s) })
	next := step(tree.Donate(state))
	if !errors.Is(state[0].Err(), weft.ErrFreed) || shared.Err() != nil {
		t.Errorf("the arguments have %v and %v", state[0].Err(), shared.Err())
	}
	for range 3 {
		next = step(tree.Donate(next))
	}
	wefttest.Expect[float32](t, next[2], 16, 16, 16, 16)
	shared.Free()
	tree.Free(next)
	wefttest.ExpectActive(t, rt, 0)
}

func TestConcurrentCalls(t *testing.T) {
	rt := testrt.Open(t)
	f := tree.JIT(rt, func(l *layer) layer { return layer{Weight: l.Weight.Mul(len(l.Name)), Name: l.Name} }, weft.WithMaxTraces(2))
	var all sync.WaitGroup
	for g := range 8 {
		all.Go(func() {
			for i := range 30 {
				name := "abcd"[:(g+i/3)%4]
				out := f(&layer{Weight: number(rt, float64(g)), Name: name})
				if v, err := weft.Item[float64](out.Weight); err != nil || v != float64(g*len(name)) || out.Name != name {
					t.Errorf("got %v, %q and %v for %d and %q", v, out.Name, err, g, name)
				}
			}
		})
	}
	all.Wait()
}

// BenchmarkJIT reports the time of a small network's step of Adam, with 21 leaves, over that of the same step from weft.Compile.
func BenchmarkJIT(b *testing.B) {
	type state struct {
		Params, Mean, Variance []layer
		Steps, Images, Targets *array
		Rate                   float64
	}
	rt := testrt.Open(b)
	layers := func() (all []layer) {
		for range 3 {
			all = append(all, layer{Weight: rt.Ones(weft.Float32, 16, 16).Div(16), Bias: rt.Ones(weft.Float32, 16).Div(16)})
		}
		return all
	}
	batch := rt.Ones(weft.Float32, 8, 16).Copy()
	s := state{layers(), layers(), layers(), rt.Zeros(weft.Float32).Copy(), batch, batch, 1e-3}
	step := func(s state) state {
		_, grads := tree.ValueAndGrad(func(params []layer) *array {
			x := s.Images
			for _, l := range params {
				x = x.MatMul(l.Weight).Add(l.Bias).Tanh()
			}
			return x.Sub(s.Targets).Square().Mean()
		})(s.Params)
		s.Mean = tree.Map(func(x ...*array) *array { return x[0].Mul(0.9).Add(x[1].Mul(0.1)) }, s.Mean, grads)
		s.Variance = tree.Map(func(x ...*array) *array { return x[0].Mul(0.9).Add(x[1].Square().Mul(0.1)) }, s.Variance, grads)
		s.Params = tree.Map(func(x ...*array) *array { return x[0].Sub(x[1].Div(x[2].Sqrt().Add(1e-8)).Mul(s.Rate)) }, s.Params, s.Mean, s.Variance)
		s.Steps = s.Steps.Add(1)
		return s
	}
	leaves, ofTree := tree.Flatten(s), tree.JIT(rt, step)
	flat := weft.Compile(rt, func(in ...*array) []*array { return tree.Flatten(step(tree.Unflatten(s, in))) })
	calls := [2]func() []*array{
		func() []*array { out, _ := flat.Call(b.Context(), leaves...); return out },
		func() []*array {
			out := ofTree(s)
			all := append(make([]*array, 0, len(leaves)), out.Steps, out.Images, out.Targets)
			for i := range out.Params {
				all = append(all, out.Params[i].Weight, out.Params[i].Bias, out.Mean[i].Weight, out.Mean[i].Bias, out.Variance[i].Weight, out.Variance[i].Bias)
			}
			return all
		},
	}
	var spent [2]time.Duration
	if len(calls[0]()) != 21 || tree.Err(calls[1]()) != nil {
		b.Fatal("the step failed")
	}
	for b.Loop() {
		for i, call := range calls {
			began := time.Now()
			out := call()
			spent[i] += time.Since(began)
			for _, x := range out {
				x.Free()
			}
		}
	}
	b.ReportMetric(float64(spent[1])/float64(spent[0]), "x(tree/list)")
	b.ReportMetric(float64(spent[1]-spent[0])/float64(b.N), "extra-ns/call")
}
