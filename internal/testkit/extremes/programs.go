package extremes

import (
	"errors"
	"math"
	"slices"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/lang"
)

// program is an expression and the elements that it must give. Those are rounded to the
// result's type, and the result may differ from them by some units in the last place.
type program struct {
	text string
	ulps float64
	want []float64
}

func is(text string, ulps float64, want ...float64) program { return program{text, ulps, want} }

var inf, nan = math.Inf(1), math.NaN()

// essential has one program for each kind of fault.
var essential = []program{
	is("prod(arange(64, dtype=float32))", 0, 0),
	is("linalg.norm(float32([1e20, 1, 1]))", 1, 1e20),
	is("average(full(300, 500, dtype=float16), weights=ones(300, dtype=float16))", 0, 500),
	is("linspace(-1e308, 1e308, 3)", 0, -1e308, 0, 1e308),
	is("quantile(float64([1, 2, inf]), 1)", 0, inf),
	is("arange(0.1, 2, inf)", 0, 0.1),
	is("round(float64([3061040371728385.0]), 2)", 0, 3061040371728385),
	is("logsumexp(float32([0, -20]))", 2, 2.061153620314381e-9),
	is("x = cumsum(float32(arange(40000) < 20000) * 0.1); ptp(x[19999:])", 0, 0),
}

var programs = []program{
	is("nanprod(where(arange(200) == 7, nan, arange(200.0)))", 0, 0),
	is("prod(arange(40, dtype=float16)[::-1])", 0, 0),
	is("prod(float32([1e-30, 1e-12, 1e30, 1e12]))", 4, 1),
	is("prod(float32([-0.0, 1e30, 1e30, 1e30]))", 0, math.Copysign(0, -1)),
	is("prod(float32([[inf, 1e-30, 1e-30], [inf, 0, 1], [nan, 0, 1], [-1e30, 1e30, 1]]), axis=1)", 0, inf, nan, nan, -inf),
	is("cumprod(arange(64, dtype=float32))[[0, 40, 63]]", 0, 0, 0, 0),
	is("cumprod(float32([1e-30, 1e30, 1e30, 1e30, 1e-30]))", 3, 1e-30, 1, 1e30, inf, 1e30),
	is("cumprod(float32([1e-30, 1e-30, 1e30]))", 2, 1e-30, 0, 1e-30),
	is("i = arange(2400000); cumprod(float32(where(i == 5, 2.0**-120, where(i % 2**18 == 0, 2.0**20, 1))))[[4, 5, 2**18, -1]]", 0, 0x1p20, 0x1p-100, 0x1p-80, 0x1p80),
	is("i = arange(2400000); cumprod(float32(where(i == 5, 2.0**-120, where(i // 2 == 2**18, 2.0**100, 1))))[[2**19, 2**19 + 1, -1]]", 0, 0x1p-20, 0x1p80, 0x1p80),

	is("linalg.norm(float64([[3e-200, 4e-200], [3e200, 4e200], [0, 0], [inf, 1], [nan, 1]]), axis=1)", 1, 5e-200, 5e200, 0, inf, nan),
	is("linalg.norm(float32([1e-45]))", 0, 1e-45),
	is("linalg.norm(float32([2, 3]), 200)", 1, 3),
	is("linalg.norm(float32([[1e-30, 1], [0, 1], [inf, inf]]), -2, axis=1)", 1, 1e-30, 0, inf),
	is("linalg.norm(full((2, 2), 1e30, dtype=float32), 'fro')", 1, 2e30),
	is("mean(full(1000, finfo(float32).max, dtype=float32))", 2, math.MaxFloat32),
	is("mean(float64([[1e308, 1e308], [inf, 1], [inf, -inf], [5e-324, 5e-324]]), axis=1)", 0, 1e308, inf, nan, 5e-324),
	is("var(full(1001, 1e30, dtype=float32))", 0, 0),
	is("std(float32([3e38, -3e38, -3e38]))", 2, 2.8284271e38),
	is("average(float32([1, 3]), weights=float32([3e38, 3e38]))", 0, 2),
	is("average(float32([1e-20, 3e-20]), weights=float32([1e-40, 1e-40]))", 1, 2e-20),
	is("average(float16([1, 3]), weights=float16([60000, 60000]))", 0, 2),
	is("median(float64([1.5e308, 1.7e308]))", 1, 1.6e308),
	is("isclose(float32([3e38, 3e38, inf]), float32([-3e38, -3.2e38, 3e38]), rtol=1.95)", 0, 0, 1, 0),
	is("x = random.uniform(float32([-3e38]), float32([3e38]), 1000, dtype=float32); (min(x) < -2e38) & (max(x) > 2e38) & (max(x) < 3e38)", 0, 1),

	is("quantile(float64([-inf, 1, 2, inf]), [0, 0.1, 0.3, 0.5, 0.7, 0.9, 1])", 0, -inf, -inf, -inf, 1.5, inf, inf, inf),
	is("quantile(float64([[inf, inf], [-inf, inf], [-1e308, 1e308]]), 0.25, axis=1)", 1, inf, nan, -5e307),
	is("quantile(float16([-60000, 60000]), 0.75)", 0, 30000),
	is("percentile(where(arange(26) > 7, inf, arange(26)), 28)", 0, 7),

	is("arange(-1e308, 1.5e308, 1e308)", 0, -1e308, 0, 1e308),
	is("arange(0, 1e-300, 1e300)", 0, 0),
	is("arange(5, 0, -inf)", 0, 5),
	is("arange(5, 0, inf)", 0),
	is("arange(2**53 + 1, 2**53 + 4, 1.0, dtype=int64) - 2**53", 0, 1, 2, 3),
	is("linspace(0, inf, 3)", 0, 0, inf, inf),
	is("linspace(-inf, 1, 3)", 0, -inf, -inf, 1),
	is("linspace(1e308, -1e308, 2)", 0, 1e308, -1e308),
	is("linspace(-1e308, 1e308, 4, endpoint=False)", 1, -1e308, -5e307, 0, 5e307),
	is("linspace(0, 1e-323, 7)", 0, 0, 0, 5e-324, 5e-324, 5e-324, 1e-323, 1e-323),

	is("round(float32([16777215, 1e30, 3e38, inf, nan]), 3)", 0, 16777215, 1e30, 3e38, inf, nan),
	is("round(float64([1e300, 1.7976931348623157e308, 149, 250]), -2)", 0, 1e300, math.MaxFloat64, 100, 200),
	is("round(float64([1e300, -5, inf]), -400)", 0, 0, math.Copysign(0, -1), inf),
	is("round(float64([1.26e-310, 1.5]), 311)", 0, 1.3e-310, 1.5),
	is("round(float32([1.26e30, 4e28]), -29)", 0, 1.3e30, 0),
	is("round(int64([2**62 + 1, -2**62 - 3, 2**62 + 11]), -1) % 100", 0, 0, 90, 20),
	is("round(uint64([2**64 - 1, 2**63 + 1]), -1) % 1000", 0, 615, 810),

	is("log_softmax(float32([0, -20]))", 2, -2.061153620314381e-9, -20),
	is("logsumexp(float64([[0, -50], [0, 0], [-inf, -inf], [inf, 0], [nan, inf]]), axis=1)", 2, 1.9287498479639178e-22, math.Ln2, -inf, inf, nan),
	is("logaddexp(float32([0, 3e38]), float32([-20, -3e38]))", 2, 2.061153620314381e-9, 3e38),
	is("softmax(float32([3e38, -3e38]))", 0, 1, 0),
	is("hypot(float32([3e30, 3e-30]), float32([4e30, 4e-30]))", 1, 5e30, 5e-30),
}

func testPrograms(t *testing.T, rt *weft.Runtime, every int) {
	chosen := slices.Clone(essential)
	for i := 0; i < len(programs); i += every {
		chosen = append(chosen, programs[i])
	}
	for _, p := range chosen {
		t.Run(p.text, func(t *testing.T) { p.test(t, rt) })
	}
}

func (p program) test(t *testing.T, rt *weft.Runtime) {
	script, err := lang.Parse("program", p.text)
	if err != nil {
		t.Fatal(err)
	}
	results, err := script.Compile(rt).Call(t.Context(), nil)
	if errors.Is(err, weft.ErrUnsupported) && errors.Is(rt.Arange(weft.Float32, 2).Sort(0).Err(), weft.ErrUnsupported) {
		t.Skip(err) // the device cannot sort
	} else if err != nil {
		t.Fatal(err)
	}
	got, f := doubles(t, results[0].Array), formats[1]
	if i := slices.IndexFunc(formats, func(f format) bool { return f.DType == results[0].Array.DType() }); i >= 0 {
		f = formats[i]
	}
	if !slices.EqualFunc(got, p.want, func(got, want float64) bool {
		if want = f.round(want); want == 0 {
			return got == 0 && math.Signbit(got) == math.Signbit(want)
		}
		return near(got, want, p.ulps*math.Ldexp(math.Abs(want), 1-f.digits))
	}) {
		t.Errorf("got %v, want %v", got, p.want)
	}
}

func near(got, want, tolerance float64) bool {
	return got == want || math.IsNaN(got) && math.IsNaN(want) || !math.IsInf(want, 0) && math.Abs(got-want) <= tolerance
}
