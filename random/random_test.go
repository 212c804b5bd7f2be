package random_test

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/front/threefry"
	"github.com/weft/weft/internal/testkit/testrt"
	"github.com/weft/weft/random"
)

type array = weft.Array

func values(t *testing.T, x *array) []float64 {
	t.Helper()
	data, err := weft.ToSlice[float64](x.AsType(weft.Float64))
	if err != nil {
		t.Fatal(err)
	}
	return data
}

// The Kolmogorov-Smirnov distance of n true samples exceeds 1.95/√n once in 1000 times.
func TestContinuousDistributions(t *testing.T) {
	const n = 50_000
	key := random.Key(testrt.Open(t), 1)
	uniform := func(x float64) float64 { return (x + 2) / 7 }
	normal := func(x float64) float64 { return math.Erfc(-x/math.Sqrt2) / 2 }
	for _, typ := range []weft.DType{weft.Float32, weft.Float64} {
		for name, c := range map[string]struct {
			x   *array
			cdf func(float64) float64
		}{"uniform": {random.Uniform(key, typ, -2, 5, n), uniform}, "normal": {random.Normal(key, typ, n), normal}} {
			distance := 0.0
			for i, x := range slices.Sorted(slices.Values(values(t, c.x))) {
				distance = max(distance, math.Abs(c.cdf(x)-(float64(i)+0.5)/n))
			}
			if !(distance < 1.95/math.Sqrt(n)) {
				t.Errorf("%s %v is %v from its distribution", name, typ, distance)
			}
		}
	}
}

// JAX's own normal strays in the tails, so those are checked against higher precision.
func TestNormalIsAccurate(t *testing.T) {
	const n = 100_000
	key := random.Key(testrt.Open(t), 5)
	u := values(t, random.Uniform(key, weft.Float32, -1+0x1p-24, 1, n))
	for i, got := range values(t, random.Normal(key, weft.Float32, n)) {
		if want := math.Sqrt2 * math.Erfinv(u[i]); !(math.Abs(got-want) <= 4*0x1p-23*math.Abs(want)) {
			t.Fatalf("for %v: got %v, want %v", u[i], got, want)
		}
	}
}

func TestDiscreteDistributions(t *testing.T) {
	const n = 60_000
	key := random.Key(testrt.Open(t), 2)
	expect := func(name string, outcomes []float64, chances map[float64]float64) {
		counts, n := make(map[float64]float64), float64(len(outcomes))
		for _, v := range outcomes {
			counts[v]++
		}
		for v, p := range chances {
			if len(counts) != len(chances) || math.Abs(counts[v]-n*p) > 4*math.Sqrt(n*p*(1-p)) {
				t.Fatalf("%s: got counts %v for chances %v", name, counts, chances)
			}
		}
	}
	expect("bernoulli", values(t, random.Bernoulli(key, 0.1, n)), map[float64]float64{0: 0.9, 1: 0.1})
	expect("never", values(t, random.Bernoulli(key, 0, n)), map[float64]float64{0: 1})
	expect("always", values(t, random.Bernoulli(key, 1, n)), map[float64]float64{1: 1})
	for _, typ := range []weft.DType{weft.Int8, weft.Int32, weft.Int64} {
		expect("randint", values(t, random.RandInt(key, typ, -1, 2, n)), map[float64]float64{-1: 1. / 3, 0: 1. / 3, 1: 1. / 3})
	}
	keys := random.Split(key, 1200)
	coins := random.Bernoulli(keys[0], 0.5, n).Mul(2).Add(random.Bernoulli(keys[1], 0.5, n))
	expect("two keys", values(t, coins), map[float64]float64{0: 0.25, 1: 0.25, 2: 0.25, 3: 0.25})
	var orders []float64
	for _, k := range keys {
		p := values(t, random.Permutation(k, 3))
		orders = append(orders, 100*p[0]+10*p[1]+p[2])
	}
	expect("permutation", orders, map[float64]float64{12: 1. / 6, 21: 1. / 6, 102: 1. / 6, 120: 1. / 6, 201: 1. / 6, 210: 1. / 6})
}

func TestLongPermutation(t *testing.T) {
	const n = 5000 // which takes two sorts
	rt := testrt.Open(t)
	got, ordered := values(t, random.Permutation(random.Key(rt, 3), n)), values(t, rt.Arange(weft.Int64, n))
	if slices.IsSorted(got) || !slices.Equal(slices.Sorted(slices.Values(got)), ordered) {
		t.Errorf("got %v…", got[:10])
	}
}

func TestParametersThatAreArrays(t *testing.T) {
	rt := testrt.Open(t)
	key, low, high := random.Key(rt, 4), []int16{-300, 5, 9}, []int16{300, 8, 2}
	lows, highs := weft.FromSlice(rt, low), weft.FromSlice(rt, high)
	for name, c := range map[string]struct {
		got  *array
		want [3]*array
	}{
		"uniform": {random.Uniform(key, weft.Float32, lows, highs), [3]*array{
			random.Uniform(key, weft.Float32, -300, 300, 3), random.Uniform(key, weft.Float32, 5, 8, 3), lows}},
		"randint": {random.RandInt(key, weft.Int8, lows, highs), [3]*array{
			random.RandInt(key, weft.Int8, -128, 128, 3), random.RandInt(key, weft.Int8, 5, 8, 3), lows}},
	} {
		for i, got := range values(t, c.got) {
			if want := values(t, c.want[i])[i]; got != want {
				t.Errorf("%s: element %d is %v, want %v", name, i, got, want)
			}
		}
	}
	if got := values(t, random.Bernoulli(key, weft.FromSlice(rt, []float64{0, 1}), 2, 2)); !slices.Equal(got, []float64{0, 1, 0, 1}) {
		t.Errorf("bernoulli: got %v", got)
	}
	if got, want := values(t, random.FoldIn(key, rt.Scalar(weft.Int8, 2))), values(t, random.Split(key, 3)[2]); !slices.Equal(got, want) {
		t.Errorf("fold_in: got %v, want %v", got, want)
	}
}

func TestPositionsBeyond32Bits(t *testing.T) {
	const row = 1 << 20
	rt := testrt.Open(t)
	got, err := weft.Item[uint64](weft.JIT(rt, func(key *array) *array {
		return random.Bits(key, weft.Uint64, row, row).Slice(weft.At(-1), weft.At(5))
	})(random.Key(rt, 9)))
	if want := threefry.Block([2]uint32{0, 9}, threefry.Words((row-1)*row+5)); err != nil || threefry.Words(got) != want {
		t.Errorf("got %x, %v; want %x", got, err, want)
	}
}

func TestDrawsFuse(t *testing.T) {
	rt := testrt.Open(t)
	for name, c := range map[string]struct {
		kernels int
		f       func(x, key *array) *array
	}{
		"uniform": {1, func(_, key *array) *array { return random.Uniform(key, weft.Float32, -1, 1, 300, 500) }},
		"normal":  {1, func(x, key *array) *array { return x.Add(random.Normal(key, weft.Float32, 300, 500)).Sum(1) }},
		"dropout": {1, func(x, _ *array) *array { return x.Mul(random.Bernoulli(x.Runtime().NextKey(), 0.9, 300, 500)) }},
		"randint": {2, func(_, key *array) *array { return random.RandInt(key, weft.Int64, 0, 6, 300, 500) }}, // one splits the key
	} {
		p := weft.Compile(rt, func(in ...*array) []*array { return []*array{c.f(in[0], in[1])} })
		plan, err := p.Explain(t.Context(), rt.Ones(weft.Float32, 300, 500), random.Key(rt, 0))
		if err != nil || !strings.HasPrefix(plan, fmt.Sprint(c.kernels, " kernel")) || !strings.HasSuffix(plan, " B)\n") {
			t.Errorf("%s: want %d kernels and no large intermediate, got %v\n%s", name, c.kernels, err, plan)
		}
		t.Log(plan)
	}
}

func TestMistakes(t *testing.T) {
	rt := testrt.Open(t)
	key, freed, three := random.Key(rt, 0), random.Key(rt, 0), rt.Ones(weft.Float32, 3)
	freed.Free()
	for text, c := range map[string]struct {
		x    *array
		kind error
	}{
		"runtime is nil":          {random.Key(nil, 0), weft.ErrArgument},
		"array is nil":            {random.Normal(nil, weft.Float32), weft.ErrArgument},
		"freed":                   {random.Split(freed, 2)[1], weft.ErrFreed},
		"not of float32":          {random.Permutation(three, 0), weft.ErrDType},
		"not of shape (3,)":       {random.Bits(three.AsType(weft.Uint32), weft.Uint8), weft.ErrShape},
		"keys, not -1":            {random.Split(key, -1)[0], weft.ErrArgument},
		"integer, not float64":    {random.FoldIn(key, 0.5), weft.ErrDType},
		"no axes":                 {random.FoldIn(key, key), weft.ErrShape},
		"unsigned integer type":   {random.Bits(key, weft.Int32), weft.ErrDType},
		"float type, not int32":   {random.Uniform(key, weft.Int32, 0, 1), weft.ErrDType},
		"integer type, not bool":  {random.RandInt(key, weft.Bool, 0, 1), weft.ErrDType},
		"negative":                {random.Normal(key, weft.Float32, 2, -1), weft.ErrShape},
		"(-4,)":                   {random.Permutation(key, -4), weft.ErrShape},
		"cannot broadcast (3,)":   {random.Bernoulli(key, three, 4), weft.ErrShape},
		"from 0 to 1, not 1.5":    {random.Bernoulli(key, 1.5), weft.ErrArgument},
		"not string":              {random.Bernoulli(key, "half"), weft.ErrArgument},
		"above the high bound":    {random.Uniform(key, weft.Float32, 2, 1), weft.ErrArgument},
		"not a finite float16":    {random.Uniform(key, weft.Float16, 0, 1e6), weft.ErrArgument},
		"too wide":                {random.Uniform(key, weft.Float32, -3e38, 3e38), weft.ErrArgument},
		"no integers from 3":      {random.RandInt(key, weft.Int32, 3, 3), weft.ErrArgument},
		"257 is out of range":     {random.RandInt(key, weft.Uint8, 0, 257), weft.ErrDType},
		"-1 is out of range":      {random.RandInt(key, weft.Uint64, -1, uint64(1<<63)), weft.ErrDType},
		"bounds must be integers": {random.RandInt(key, weft.Int32, 0, 2.5), weft.ErrDType},
		"(at random_test.go:":     {random.Normal(key, weft.Float64, 1<<20, 1<<20), weft.ErrOutOfMemory},
	} {
		if err := c.x.Err(); !errors.Is(err, c.kind) || !strings.Contains(err.Error(), text) {
			t.Errorf("got %v, want %v with %q", err, c.kind, text)
		}
	}
}

func BenchmarkDraw(b *testing.B) {
	rt := testrt.Open(b)
	for _, n := range []int{1, 1 << 20} {
		for name, draw := range map[string]func(key *array) *array{
			"uniform":   func(key *array) *array { return random.Uniform(key, weft.Float32, 0, 1, n) },
			"normal":    func(key *array) *array { return random.Normal(key, weft.Float32, n) },
			"randint32": func(key *array) *array { return random.RandInt(key, weft.Int32, 0, 1000, n) },
			"randint64": func(key *array) *array { return random.RandInt(key, weft.Int64, 0, 1000, n) },
		} {
			b.Run(fmt.Sprint(name, "/", n), func(b *testing.B) {
				for b.Loop() {
					x := draw(rt.NextKey())
					if err := x.Wait(b.Context()); err != nil {
						b.Fatal(err)
					}
					x.Free()
				}
			})
		}
	}
}
