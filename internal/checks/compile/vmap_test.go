package compile

import (
	"slices"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testkit/testrt"
	"github.com/weft/weft/internal/testkit/wefttest"
	"github.com/weft/weft/random"
)

func expectFailures(t *testing.T, got arrays, n int, kind error, parts ...string) {
	t.Helper()
	if len(got) != n {
		t.Errorf("got %d results, want %d", len(got), n)
	}
	for _, x := range got {
		wefttest.ExpectFailure(t, x, kind, parts...)
	}
}

func TestVMapAxes(t *testing.T) {
	rt := testrt.Open(t)
	f := func(in ...*array) arrays { return arrays{in[0].Add(in[1]), in[1].Mul(2), in[1].Sum()} }
	got := weft.VMap(f, weft.VMapConfig{InAxes: []int{-1, none}, OutAxes: []int{-1, 0, none}})(wefttest.Counting(rt, 2, 3), wefttest.Vector(rt, 10, 20))
	for i, shape := range [][]int{{2, 3}, {3, 2}, {}} {
		wefttest.ExpectShape(t, got[i], shape...)
	}
	wefttest.Expect[float32](t, got[0], 10, 11, 12, 23, 24, 25)
	wefttest.Expect[float32](t, got[1], 20, 40, 20, 40, 20, 40)
	wefttest.Expect[float32](t, got[2], 30)
}

// The operands of NextAfter reach its gradient's rule as they are, with fewer axes than the result.
func TestVMapOfARuleWithSmallerArguments(t *testing.T) {
	rt := testrt.Open(t)
	f := func(in ...*array) arrays { return arrays{in[0].NextAfter(in[1]), in[1].NextAfter(in[0])} }
	checkMapped(t, f, []int{0, none}, wefttest.Counting(rt, 2, 4, 3), wefttest.Counting(rt, 3))
}

func TestVMapOfNoMembers(t *testing.T) {
	rt := testrt.Open(t)
	for name, f := range matrixFunctions {
		t.Run(name, func(t *testing.T) {
			x, g := rt.Ones(weft.Float64, 3, 0, 5), wefttest.Single(ofFirst(f))
			wefttest.ExpectShape(t, wefttest.Ready(t, mapped(g, 1)(x)[0]), slices.Concat([]int{0}, f(rt.Ones(weft.Float64, 3, 5)).Shape())...)
			wefttest.ExpectShape(t, wefttest.Ready(t, curved(mapped(g, 1), 1)(x)[0]), 3, 0, 5)
		})
	}
	scaled := mapped(func(in ...*array) arrays { return arrays{in[0].Mul(in[1]).Softmax(0)} }, none, 0)
	wefttest.Expect[float32](t, curved(scaled, 1)(wefttest.Vector(rt, 1, 2), rt.Ones(weft.Float32, 0, 2))[0], 0, 0)
}

func TestVMapRefuses(t *testing.T) {
	rt := testrt.Open(t)
	x, deep := wefttest.Counting(rt, 2, 3), slices.Repeat([]int{1}, 32)
	pair := func(in ...*array) arrays { return arrays{in[0].Add(in[1]), in[1]} }
	widened := func(in ...*array) arrays { return arrays{in[0].Sum().Reshape(deep...).Exp().Sum(), in[1]} }
	for _, c := range []struct {
		f       function
		in, out []int
		args    arrays
		kind    error
		text    string
	}{
		{pair, []int{0, 1}, nil, arrays{x, x}, weft.ErrShape, "2 in argument 0, and 3 in argument 1"},
		{pair, []int{0, 2}, nil, arrays{x, x}, weft.ErrShape, "argument 1: axis 2 is out of range"},
		{pair, nil, nil, arrays{x, x.Sum()}, weft.ErrShape, "NoAxis"},
		{pair, []int{0, 0, 0}, nil, arrays{x, x}, weft.ErrArgument, "InAxes has 3 axes for 2 arrays"},
		{pair, []int{none}, nil, arrays{x, x}, weft.ErrArgument, "no argument is mapped"},
		{pair, nil, []int{0, 0, 0}, arrays{x, x}, weft.ErrArgument, "OutAxes has 3 axes for 2 arrays"},
		{pair, nil, []int{0, -3}, arrays{x, x}, weft.ErrShape, "result 1: axis -3 is out of range"},
		{pair, []int{0, none}, []int{none}, arrays{x, x}, weft.ErrArgument, "result 0 depends on the member"},
		{pair, []int{1, none}, nil, arrays{x, x}, weft.ErrShape, "do not broadcast"},
		{pair, nil, nil, arrays{x, nil}, weft.ErrArgument, "nil"},
		{widened, nil, nil, arrays{x, x}, weft.ErrShape, "reshape: with the axis that VMap adds, 33 axes exceed the limit of 32"},
		{func(in ...*array) arrays { return arrays{in[0], in[1]} }, []int{0, none}, nil, arrays{x, rt.Ones(weft.Bool, deep...)}, weft.ErrShape, "result 1: 33 axes"},
	} {
		expectFailures(t, weft.VMap(c.f, weft.VMapConfig{InAxes: c.in, OutAxes: c.out})(c.args...), 2, c.kind, c.text)
	}
	expectFailures(t, mapped(nil)(x), 1, weft.ErrArgument, "nil")
	take := mapped(func(in ...*array) arrays { return arrays{in[0].Take(in[1], 0)} })
	wefttest.ExpectError(t, take(x, indices(x, 3, 0))[0].Wait(t.Context()), weft.ErrIndex) // it would be in the next member
}

func TestVMapClosesOverOuterTracers(t *testing.T) {
	rt := testrt.Open(t)
	table := func(over func(function, ...int) function) function {
		return func(in ...*array) arrays {
			return over(func(row ...*array) arrays {
				return over(func(column ...*array) arrays { return arrays{row[0].Mul(column[0]).Sum().Mul(in[2]).Sin()} }, 1)(in[1])
			}, 0)(in[0])
		}
	}
	args := arrays{wefttest.Counting(rt, 2, 3).AsType(weft.Float64), wefttest.Counting(rt, 3, 4).AsType(weft.Float64), wefttest.Doubles(rt, 0.1, 0.2)}
	want := table(looped)(args...)
	expectAllNear(t, "eager", table(mapped)(args...), want)
	expectAllNear(t, "compiled", weft.JIT(rt, table(mapped))(args...), want)
	expectAllNear(t, "split", wefttest.Call(t, weft.Split(rt, table(mapped), weft.SplitConfig{ChunkSize: 1, InputAxes: []int{0, none, none}}), args...), want)
	expectAllNear(t, "gradient", curved(table(mapped), 3)(args...), curved(table(looped), 3)(args...))
}

func TestVMapOfResultsWithAStatedSize(t *testing.T) {
	rt := testrt.Open(t)
	x := weft.FromSlice(rt, []int32{3, 0, 3, 1, 0, 0, 0, 0, 4, 2, 1, 5}, 3, 4)
	checkMapped(t, func(in ...*array) arrays {
		values, counts := in[0].UniqueCounts(weft.UniqueConfig{Size: 4})
		bins, edges := in[0].Histogram(weft.HistogramConfig{Bins: 3})
		return append(in[0].Nonzero(weft.SizeConfig{Size: 4}), values, counts, bins, edges, in[0].BinCount(weft.BinCountConfig{Size: 6}))
	}, []int{0}, x)
	expectFailures(t, mapped(func(in ...*array) arrays { return in[0].Nonzero(weft.SizeConfig{}) })(x), 1, weft.ErrTracer, "Size")
}

func draws(key *array) arrays {
	keys := random.Split(key, 2)
	return arrays{random.Normal(keys[0], weft.Float32, 5), random.RandInt(random.FoldIn(keys[1], 7), weft.Int32, 0, 1000), random.Permutation(key, 9)}
}

func TestVMapDrawsWhatEachKeyWouldAlone(t *testing.T) {
	rt := testrt.Open(t)
	keys, f := weft.Stack(1, random.Split(random.Key(rt, 1), 3)...), func(in ...*array) arrays { return draws(in[0]) }
	want := looped(f, 1)(keys)
	for i, got := range mapped(f, 1)(keys) {
		wefttest.ExpectSame(t, got, want[i])
	}
}

func TestVMapGivesEachMemberAKey(t *testing.T) {
	rt := testrt.Open(t)
	x := rt.Zeros(weft.Float32, 3, 4)
	f := mapped(func(row ...*array) arrays {
		return mapped(func(in ...*array) arrays { return arrays{in[0].Runtime().NextKey(), row[0].Runtime().NextKey()} })(row...)
	})
	compiled, seen := weft.JIT(rt, f), map[uint64]bool{}
	for _, keys := range slices.Concat(f(x), compiled(x), compiled(x)) {
		for words := range slices.Chunk(wefttest.Elements[uint32](t, keys), 2) {
			seen[uint64(words[0])<<32|uint64(words[1])] = true
		}
	}
	if len(seen) != 6*12 {
		t.Errorf("there are %d different keys among %d", len(seen), 6*12)
	}

	seeded := func(f function) arrays {
		if err := rt.Seed(5); err != nil {
			t.Fatal(err)
		}
		return f(x)
	}
	wefttest.ExpectSame(t, seeded(compiled)[1], seeded(f)[1])
}

func TestVMapOfCollectives(t *testing.T) {
	rt := testrt.Open(t, weft.WithCPUDevices(2))
	group, err := rt.Group(rt.Devices()[:2]...)
	if err != nil {
		t.Fatal(err)
	}
	run := func(over func(function, ...int) function) arrays {
		return wefttest.Call(t, weft.PMap(group, func(ax weft.Axis, in ...*array) arrays {
			f := over(func(own ...*array) arrays {
				x := own[0].Add(ax.Index()).Mul(ax.Sum(in[0].Mean()))
				return arrays{ax.Sum(x), ax.Max(x), ax.AllGather(x, 1), ax.ReduceScatter(x, 0), ax.AllToAll(x, 1, 0), ax.Permute(x, [2]int{0, 1})}
			}, 1)
			return append(f(in...), curved(f, 1)(in...)...)
		}), wefttest.Counting(rt, 2, 4, 3, 2).AsType(weft.Float64).Sin())
	}
	expectAllNear(t, "collectives", run(mapped), run(looped))
}

func TestVMapLaunchesDoNotGrowWithTheBatch(t *testing.T) {
	rt := testrt.Open(t)
	f := weft.JIT(rt, mapped(curved(func(in ...*array) arrays {
		y := in[1].MatMul(in[0]).Tanh().CumSum(0)
		return arrays{y.Sort(0).AddAt(y, weft.By(y.ArgSort(0))).LogSoftmax(0)}
	}, 2), none, 0))
	launches := func(members int) int64 {
		w, x := wefttest.Counting(rt, 8, 16).Copy(), wefttest.Counting(rt, members, 8).Copy()
		before := rt.Stats().Devices[rt.DefaultDevice().String()].Launches
		wefttest.Ready(t, f(w, x)[0])
		return rt.Stats().Devices[rt.DefaultDevice().String()].Launches - before
	}
	// Fusion depends a little on sizes, so the batches are not tiny.
	if few, many := launches(500), launches(5000); few == 0 || few > 25 || many > few {
		t.Errorf("500 members take %d launches, and 5,000 take %d", few, many)
	}
}
