package tree_test

import (
	"container/list"
	"errors"
	"io"
	"log/slog"
	"math"
	"reflect"
	"sync"
	"testing"
	"time"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testkit/testrt"
	"github.com/weft/weft/internal/testkit/wefttest"
	"github.com/weft/weft/tree"
)

type array = weft.Array

type layer struct {
	Weight, Bias *array
	Name         string
}

type model struct {
	Layers []layer
	Extra  map[string]any
	Head   *layer
}

type chain struct {
	Value *array
	Next  *chain
}

func number(rt *weft.Runtime, v float64) *array { return rt.Scalar(weft.Float64, v) }

func valueOf(t *testing.T, x *array) float64 {
	t.Helper()
	return wefttest.AsDoubles(t, x)[0]
}

func expectLeaves[T any](t *testing.T, got T, want ...float64) {
	t.Helper()
	var values []float64
	for _, x := range tree.Flatten(got) {
		values = append(values, valueOf(t, x))
	}
	if !reflect.DeepEqual(values, want) {
		t.Errorf("the leaves are %v, want %v", values, want)
	}
}

// expectFailure checks that a tree has leaves, and that each carries the error.
func expectFailure[T any](t *testing.T, got T, kind error, parts ...string) {
	t.Helper()
	wefttest.ExpectError(t, tree.Err(got), kind, parts...)
	for _, x := range tree.Flatten(got) {
		wefttest.ExpectFailure(t, x, kind, parts...)
	}
}

func double(x ...*array) *array { return x[0].Mul(2) }
func add(x ...*array) *array    { return x[0].Add(x[1]) }
func same[T any](t T) T         { return t }

func newModel(rt *weft.Runtime) model {
	return model{
		Layers: []layer{{number(rt, 1), number(rt, 2), "first"}, {Weight: number(rt, 3)}},
		Extra:  map[string]any{"b": number(rt, 5), "a": []*array{number(rt, 4)}, "note": 7},
		Head:   &layer{Weight: number(rt, 6)},
	}
}

func TestMapLeavesItsArgumentsAlone(t *testing.T) {
	rt := testrt.Open(t)
	m := newModel(rt)
	sum := tree.Map(add, m, tree.Map(double, m))
	expectLeaves(t, sum, 3, 6, 9, 12, 15, 18)
	if sum.Layers[0].Name != "first" || sum.Layers[1].Bias != nil || sum.Extra["note"] != 7 {
		t.Errorf("what is not an array did not pass through: %+v", sum)
	}
	sum.Layers[0].Weight, sum.Extra["b"], sum.Extra["a"].([]*array)[0], sum.Head.Weight = nil, nil, nil, nil
	expectLeaves(t, m, 1, 2, 3, 4, 5, 6)
	expectLeaves(t, tree.Map(double, number(rt, 4)), 8)
}

type inner struct{ hidden *array }

type awkward struct {
	inner
	*layer
	mu     sync.Mutex
	pair   [2]*array
	nested any
	Frozen *array `tree:"-"`
	byPos  map[[2]int]*array
	byID   map[int]*array

	sizes  []int
	when   time.Time
	err    error
	logger *slog.Logger
	rt     *weft.Runtime
	none   map[string]*array
}

func TestEveryKindOfField(t *testing.T) {
	rt := testrt.Open(t)
	a := &awkward{
		inner: inner{number(rt, 1)}, layer: &layer{Bias: number(rt, 2)}, pair: [2]*array{1: number(rt, 3)}, nested: inner{number(rt, 4)},
		Frozen: number(rt, 99), byPos: map[[2]int]*array{{1, 0}: number(rt, 6), {0, 1}: number(rt, 5)},
		byID:  map[int]*array{10: number(rt, 9), 9: number(rt, 8), -1: number(rt, 7)},
		sizes: []int{3}, when: time.Now(), err: io.EOF, logger: slog.Default(), rt: rt,
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	doubled := func(a *awkward) *awkward { return tree.Map(double, a) }
	for _, f := range []func(*awkward) *awkward{doubled, tree.JIT(rt, doubled)} {
		b := f(a)
		expectLeaves(t, b, 2, 4, 6, 8, 10, 12, 14, 16, 18)
		if b.Frozen != a.Frozen || b.when != a.when || b.err != io.EOF || b.logger != a.logger || b.rt != rt || b.none != nil || !b.mu.TryLock() { //nolint:errorlint // they must be identical
			t.Errorf("got %+v", b)
		}
		b.sizes[0]++
	}
	if expectLeaves(t, a, 1, 2, 3, 4, 5, 6, 7, 8, 9); a.sizes[0] != 3 {
		t.Error("a result shares a slice with the argument")
	}
}

func TestTreesThatDoNotMatch(t *testing.T) {
	rt := testrt.Open(t)
	for want, change := range map[string]func(*model){
		`"layers": the trees do not match: one has 2 elements and another 1`: func(m *model) { m.Layers = m.Layers[:1] },
		`"layers.1.bias": the trees do not match: one has an array`:          func(m *model) { m.Layers[1].Bias = number(rt, 0) },
		`"extra": the trees do not match: one has the key "c"`:               func(m *model) { m.Extra["c"] = 1 },
		`"extra.b": the trees do not match: one has a *weft.Array and`:       func(m *model) { m.Extra["b"] = 1 },
		`"extra.note": the trees do not match`:                               func(m *model) { m.Extra["note"] = number(rt, 0) },
		`"head": the trees do not match: one is nil`:                         func(m *model) { m.Head = nil },
	} {
		other := newModel(rt)
		change(&other)
		expectFailure(t, tree.Map(func(...*array) *array { panic("f was called") }, newModel(rt), other), weft.ErrArgument, want)
	}
	expectFailure(t, tree.Map(add, nil, []*array{number(rt, 1)}), weft.ErrArgument, "the root", "0 elements")
	expectFailure(t, tree.Map[*model](add), weft.ErrArgument, "no trees")
	expectFailure(t, tree.Map(nil, newModel(rt)), weft.ErrArgument, "the function is nil")

	a, b := newModel(rt), newModel(rt) // they may differ where there is no array
	a.Extra["note"], b.Extra["note"], b.Layers[0].Name = []int{1}, "other", "other"
	expectLeaves(t, tree.Map(add, a, b), 2, 4, 6, 8, 10, 12)
}

func TestWhatIsNoTree(t *testing.T) {
	rt := testrt.Open(t)
	x := number(rt, 1)
	ring := &chain{Value: x, Next: &chain{}}
	ring.Next.Next = ring
	slice := []any{x, nil}
	slice[1] = slice
	tangle := make([]map[int]any, 30)
	for i := range tangle {
		tangle[i] = make(map[int]any)
	}
	for _, m := range tangle {
		for i, other := range tangle {
			m[i] = other
		}
	}
	var deep *chain
	for range 10_001 {
		deep = &chain{Next: deep}
	}
	hiding := list.New()
	hiding.PushBack(x)

	for want, bad := range map[string]any{
		`"next.next": the tree has a cycle`:      ring,
		`"1": the tree has a cycle`:              slice,
		`"0.0": the tree has a cycle`:            tangle,
		`more than 10000 steps deep`:             deep,
		`"l": a library's type hides an array`:   map[string]any{"l": hiding},
		`a *weft.Array, but not a weft.Array`:    make([]array, 1),
		`the root: a key of the map is NaN`:      map[float64]*array{math.NaN(): x},
		`the root: a key of the map is an array`: map[any]int{x: 1},
	} {
		wefttest.ExpectError(t, tree.Err(bad), weft.ErrArgument, want)
		expectFailure(t, tree.Flatten(bad), weft.ErrArgument, want)
		expectFailure(t, tree.Map(add, any(x), bad), weft.ErrArgument, want)
		expectFailure(t, tree.JIT(rt, func(any) *model { return nil })(bad), weft.ErrArgument, want)
		expectFailure(t, tree.JIT(rt, func(*array) any { return bad })(x), weft.ErrArgument, want)
		value, _ := tree.ValueAndGrad(func(any) *array { return x })(bad)
		wefttest.ExpectFailure(t, value, weft.ErrArgument, want)
		wefttest.ExpectError(t, wefttest.ErrorOf(tree.ToMap(bad)), weft.ErrArgument, want)
	}
	var doubling any = x // it has 2^60 leaves
	for range 60 {
		doubling = []any{doubling, doubling}
	}
	wefttest.ExpectError(t, wefttest.ErrorOf(tree.FromMap(deep, nil)), weft.ErrArgument, "deep")
	wefttest.ExpectFailure(t, tree.Flatten(doubling)[0], weft.ErrArgument, "more than 1048576")
	expectFailure(t, tree.Map(double, ring), weft.ErrArgument, "cycle")
	if tree.Free(ring); !errors.Is(x.Err(), weft.ErrFreed) {
		t.Error("the array on a cycle was not freed")
	}
}

func TestATreeThatDoublesThroughInterfacesIsRefused(t *testing.T) {
	type pair struct{ A, B any }
	var doubling any
	for range 60 {
		doubling = pair{doubling, doubling}
	}
	wefttest.ExpectError(t, tree.Err(doubling), weft.ErrArgument, "more than 1048576")
}

func TestSharedPointersStayShared(t *testing.T) {
	rt := testrt.Open(t)
	type pair struct{ A, B *layer }
	x := number(rt, 3)
	shared := &layer{Weight: x}
	tied, loose := pair{shared, shared}, pair{&layer{Weight: x}, &layer{Weight: x}}
	product := tree.ValueAndGrad(func(p pair) *array { return p.A.Weight.Square().Mul(p.B.Weight) })
	step := func(p pair) pair {
		_, g := product(p)
		return tree.Map(add, p, g)
	}
	for _, f := range []func(pair) pair{step, tree.JIT(rt, step)} {
		if next := f(tied); next.A != next.B || next.A == shared {
			t.Errorf("got %v", next)
		}
		expectLeaves(t, f(tied), 3+27)
		expectLeaves(t, f(loose), 3+18, 3+9)
	}
	expectLeaves(t, tree.Map(add, tied, step(loose)), 24, 15)
}

func TestErrNamesALeaf(t *testing.T) {
	rt := testrt.Open(t)
	m := newModel(rt)
	if err := tree.Err(m); err != nil {
		t.Fatal(err)
	}
	m.Layers[1].Weight = m.Layers[1].Weight.Reshape(2)
	wefttest.ExpectError(t, tree.Err(m), weft.ErrShape, `"layers.1.weight"`, "reshape")
}

func TestFlattenServesScanAndVMap(t *testing.T) {
	rt := testrt.Open(t)
	init := layer{Weight: number(rt, 1), Bias: number(rt, 0), Name: "kept"}
	final, _ := weft.Scan(func(carry, _ []*array) (next, _ []*array) {
		l := tree.Unflatten(init, carry)
		return tree.Flatten(layer{Weight: l.Weight.Add(l.Bias), Bias: l.Weight}), nil
	}, tree.Flatten(init), nil, weft.ScanConfig{Length: 10})
	if l := tree.Unflatten(init, final); valueOf(t, l.Weight) != 89 || valueOf(t, l.Bias) != 55 || l.Name != "kept" {
		t.Errorf("got %v", l)
	}

	batch := layer{Weight: wefttest.Doubles(rt, 1, 2), Bias: wefttest.Doubles(rt, 3, 4)}
	slopes := tree.Unflatten(batch, weft.VMap(func(in ...*array) []*array {
		_, g := tree.ValueAndGrad(func(l layer) *array { return l.Weight.Square().Mul(l.Bias) })(tree.Unflatten(batch, in))
		return tree.Flatten(g)
	}, weft.VMapConfig{})(tree.Flatten(batch)...))
	wefttest.Expect(t, slopes.Weight, 6.0, 16)
	wefttest.Expect(t, slopes.Bias, 1.0, 4)

	expectFailure(t, tree.Unflatten(init, final[:1]), weft.ErrArgument, "2 leaves, but there are 1 arrays")
	expectFailure(t, tree.Unflatten(init, nil), weft.ErrArgument, "2 leaves, but there are 0 arrays")
	expectFailure(t, tree.Unflatten(init, []*array{final[0].Reshape(2)}), weft.ErrShape, "reshape")
}

func TestValueAndGrad(t *testing.T) {
	rt := testrt.Open(t)
	type params struct {
		Table, Row, unused *array
		power              int
	}
	loss := func(p params) *array { return p.Table.Take(p.Row, 0).Pow(p.power) }
	p := params{wefttest.Doubles(rt, 5, 2), rt.Scalar(weft.Int32, 1), wefttest.Vector(rt, 1), 3}
	slope := func(p params) params { _, g := tree.ValueAndGrad(loss)(p); return g }
	for _, f := range []func(params) params{slope, tree.JIT(rt, slope)} {
		g := f(p)
		wefttest.Expect(t, g.Table, 0.0, 12)
		wefttest.Expect[int32](t, g.Row, 0)
		wefttest.Expect[float32](t, g.unused, 0)
	}
	value, second := tree.ValueAndGrad(func(p params) *array { return tree.JIT(rt, slope)(p).Table.Sum() })(p)
	wefttest.Expect(t, value, 12.0)
	wefttest.Expect(t, second.Table, 0.0, 12)

	value, zeros := tree.ValueAndGrad(func(i *array) *array { return i.AsType(weft.Float64) })(p.Row)
	wefttest.Expect(t, value, 1.0)
	wefttest.Expect[int32](t, zeros, 0)

	for want, f := range map[string]func(params) *array{
		"no axes":         func(p params) *array { return p.Table },
		"array is nil":    func(params) *array { return nil },
		"function is nil": nil,
	} {
		value, g := tree.ValueAndGrad(f)(p)
		wefttest.ExpectError(t, value.Err(), errors.Unwrap(value.Err()), want)
		expectFailure(t, g, value.Err(), want)
	}
}

func TestValueAndGradAux(t *testing.T) {
	rt := testrt.Open(t)
	type report struct {
		Twice, Sign *array
		Note        string
	}
	f := tree.ValueAndGradAux(func(l layer) (*array, report) {
		return l.Weight.Square().Mul(l.Bias), report{l.Weight.Mul(2), l.Bias.Greater(0), "kept"}
	})
	type results struct {
		value *array
		aux   report
		grads layer
	}
	eager := func(l layer) (r results) { r.value, r.aux, r.grads = f(l); return r }
	l := layer{Weight: rt.Scalar(weft.Float64, 3), Bias: rt.Scalar(weft.Float64, 5)}
	for _, call := range []func(layer) results{eager, tree.JIT(rt, eager)} {
		r := call(l)
		wefttest.Expect(t, weft.Stack(0, r.value, r.aux.Twice, r.grads.Weight, r.grads.Bias), 45.0, 6, 30, 9)
		if wefttest.Expect(t, r.aux.Sign, true); r.aux.Note != "kept" {
			t.Errorf("the note is %q", r.aux.Note)
		}
		expectFailure(t, call(layer{Weight: l.Weight.Reshape(2), Bias: l.Bias}), weft.ErrShape, "reshape")
	}
	_, outer := tree.ValueAndGrad(func(l layer) *array { return eager(l).aux.Twice })(l)
	wefttest.Expect(t, outer.Weight, 2.0)

	for _, x := range []*array{l.Weight, rt.Scalar(weft.Int32, 1)} {
		value, aux, grad := tree.ValueAndGradAux(func(x *array) (*array, []*array) {
			return x.AsType(weft.Float64), []*array{x, x.Reshape(2)}
		})(x)
		expectFailure(t, append(aux, value, grad), weft.ErrShape, "reshape")
	}
}
