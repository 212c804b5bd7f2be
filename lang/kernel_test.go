package lang

import (
	"fmt"
	"strings"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/testkit/testrt"
)

// applier is either kind of kernel.
type applier func(axes []int, in ...*array) []*array

// buildKernel makes a kernel of its strings, but for the name, with " ¦ " between them.
func buildKernel(text, name string) (applier, error) {
	s := strings.Split(text, " ¦ ")
	if len(s) == 3 {
		k, err := ElementwiseKernel(s[0], s[1], s[2], name)
		return func(_ []int, in ...*array) []*array {
			return k.Apply(mapped(in, func(x *array) weft.Operand { return x })...)
		}, err
	}
	k, err := ReductionKernel(s[0], s[1], s[2], s[3], s[4], s[5], name)
	return k.Apply, err
}

func mustBuild(t testing.TB, text, name string) applier {
	t.Helper()
	k, err := buildKernel(text, name)
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return k
}

const mySum = "T x ¦ T out ¦ x ¦ a + b ¦ out = a ¦ 0"

// shown describes arrays as fixture.run does.
func shown(all []*array) string {
	return strings.Join(mapped(all, func(x *array) string {
		return fmt.Sprint(x.DType(), layout.Shape(x.Shape()), " ", strings.Join(strings.Fields(x.String()), " "))
	}), "; ")
}

// Each kernel is compared with a script that does the same with built-in ops.
func TestKernelsAgreeWithScripts(t *testing.T) {
	both := testrt.Open(t, weft.WithCPUDevices(2))
	for _, c := range []struct {
		kernel, inputs string
		axes           []int
		want           string
	}{
		{"float32 x, int32 y ¦ float64 z ¦ z = x * y", "m, v", nil, "m * v"},
		{"T x,\n T y, ¦ T lo, T hi ¦ lo, hi = min(x, y), max(x, y)", "v, v[:, None]", nil, "minimum(v, v[:, None]), maximum(v, v[:, None])"},
		{"X x, Y y ¦ Y z, X w ¦ z = x / 2; w = z + y", "m, v", nil, "int32(m / 2), float32(int32(m / 2) + v)"},
		{"T x, I y ¦ T z ¦ z = I(x * 0.75) + T(0.5)", "m, v", nil, "floor(m * 0.75) + 0.5"},
		{"T x ¦ T z, int64 at ¦ z = 7; at = i * n", "m.T", nil, "full((3, 2), 7, float32), arange(6).reshape(3, 2) * 6"},
		{"T x, raw T y ¦ T z ¦ z = x + y[n - i - 1]", "m, m", nil, "m + m[::-1, ::-1]"},
		{"raw T y, I at ¦ T z ¦ z = y[at] + y[5] + y.size + len(y)", "m.T, v", nil, "m.T.reshape(6)[v] + 17"},
		{"T x ¦ T z ¦ z = x * sqrt(4) if 0 < x < 4 else finfo(T).eps * 0 # no branches", "m", nil, "where((0 < m) & (m < 4), m * 2, 0)"},
		{"T x ¦ T z ¦ z = x + i", "m[:0]", nil, "m[:0]"},
		{"T x ¦ T z ¦ z = x + i", "m[1, 1]", nil, "m[1, 1]"},
		{mySum, "m", nil, "sum(m)"},
		{mySum, "m", []int{0}, "sum(m, 0)"},
		{mySum, "m", []int{}, "m"},
		{mySum, "m[:0]", []int{0}, "sum(m[:0], 0)"},
		{mySum, "arange(24).reshape(2, 3, 4)", []int{-1, 0}, "sum(arange(24).reshape(2, 3, 4), (0, 2))"},
		{mySum, "ones(4096, float16)", nil, "float16(4096)"},
		{mySum, "ones(1024, bfloat16)", nil, "bfloat16(1024)"},
		{"T x ¦ int32 out ¦ x ¦ a + b ¦ out = a ¦ 0", "full(9, 100, int8)", nil, "int32(900)"},
		{"T x ¦ T out ¦ x ¦ a + b ¦ out = a / n ¦ int64(0)", "full(9, 100, int8)", nil, "int8(100)"},
		{"T x ¦ T out ¦ x ¦ a + b ¦ out = a - 2 ** 30 ¦ float64(0)", "float32([2 ** 30, 1])", nil, "float32(1)"},
		{"T x ¦ int64 out ¦ x ¦ a + b ¦ out = a ¦ T(0)", "m / 2", nil, "7"},
		{"T x, U w ¦ T dot, T mean ¦ x * w ¦ a + b ¦ dot = a; mean = a / n ¦ 0", "m, v", []int{0}, "float32(sum(m * v, 0)), float32(mean(m * v, 0))"},
		{"T x ¦ T out ¦ x ¦ max(a, b) ¦ out = a ¦ -inf", "v", nil, "max(v)"},
		{"T x ¦ T out ¦ x ¦ min(a, b) ¦ out = a ¦ iinfo(T).max", "v", nil, "min(v)"},
		{"T x ¦ bool out ¦ x > 4 ¦ a or b ¦ out = a ¦ False", "m", []int{1}, "any(m > 4, 1)"},
		{"T x, raw T w ¦ T out ¦ x * w[i] ¦ a + b ¦ out = a ¦ 0", "m, float32(v)", []int{1}, "m @ float32(v)"},
		{"T x ¦ int64 count, T total ¦ x > 0, x ¦ a[0] + b[0], a[1] + b[1] ¦ count, total = a ¦ 0, 0", "m", nil, "sum(m > 0), sum(m)"},
		{`T x ¦ int64 at, T best ¦ x, i ¦ first = a[0] > b[0] or a[0] == b[0] and a[1] < b[1]
			max(a[0], b[0]), a[1] if first else b[1] ¦ best, at = a ¦ -inf, inf`, "-abs(m - 1.5)", []int{1}, "argmax(-abs(m - 1.5), 1), max(-abs(m - 1.5), 1)"},
		{`T x ¦ T variance ¦ 1, x, 0 ¦ count = a[0] + b[0]; gap = b[1] - a[1]; share = b[0] / max(count, T(1))
			count, a[1] + gap * share, a[2] + b[2] + gap * gap * a[0] * share ¦ variance = a[2] / a[0] ¦ 0, 0, 0`, "m", []int{0}, "var(m, 0)"},
	} {
		k := mustBuild(t, c.kernel, "mine")
		for _, d := range both.Devices() {
			rt := both.On(d)
			in, want := evaluated(t, rt, c.inputs), shown(evaluated(t, rt, c.want))
			apply := func(in ...*array) []*array { return k(c.axes, in...) }
			for _, got := range [][]*array{apply(in...), weft.JIT(rt, apply)(in...)} {
				if shown(got) != want || got[0].Device() != d {
					t.Errorf("%s: got %s on %v, want %s on %v", c.kernel, shown(got), got[0].Device(), want, d)
				}
			}
		}
	}
}

// evaluated returns the results of a script of the fixture's m and v.
func evaluated(t testing.TB, rt *weft.Runtime, text string) []*array {
	t.Helper()
	s, err := Parse("", text)
	if err != nil {
		t.Fatal(err)
	}
	results, err := s.Compile(rt).Call(t.Context(), Inputs{
		"m": weft.FromSlice(rt, []float32{0, 1, 2, 3, 4, 5}, 2, 3), "v": weft.FromSlice(rt, []int32{3, -1, 2}),
	})
	if err != nil {
		t.Fatal(err)
	}
	return mapped(results, func(r Result) *array { return r.Array })
}

func TestKernelsTakeNumbers(t *testing.T) {
	rt := testrt.Open(t)
	k, err := ElementwiseKernel("T x, T scale, U shift", "T y, U same", "y = x * scale + shift; same = shift", "")
	if err != nil {
		t.Fatal(err)
	}
	v := evaluated(t, rt, "v")[0]
	want := shown(evaluated(t, rt, "int32(v * 2 + 0.5), full(3, 0.5)"))
	apply := func(in ...*array) []*array { return k.Apply(in[0], 2, 0.5) }
	for _, got := range [][]*array{apply(v), weft.JIT(rt, apply)(v)} {
		if shown(got) != want {
			t.Errorf("got %s, want %s", shown(got), want)
		}
	}
	for says, in := range map[string][]weft.Operand{
		"cannot hold 2.5": {v, 2.5, 0}, "int32": {v, int64(1) << 40, 0}, "not string": {v, "2", 0}, "not <nil>": {v, nil, 0},
		"must be an array": {1, 2, 3}, "takes 3 inputs, not 2": {v, 1}, "nil": {(*array)(nil), 1, 2}, "no inputs": {},
	} {
		if got := k.Apply(in...); len(got) != 2 || !strings.Contains(fmt.Sprint(got[1].Err()), says) {
			t.Errorf("got %v, want two failures with %q", got, says)
		}
	}
}

func TestKernelsFuseUnderTheirNames(t *testing.T) {
	rt := testrt.Open(t)
	for name, want := range map[string]string{"diff": "exp, diff, my_sum, log", "*/\n\x1b[2J\xff": `exp, "*/\n\x1b[2J\xff", my_sum, log`} {
		diff, sum := mustBuild(t, "T x, T y ¦ T z ¦ z = abs(x - y) * 2", name), mustBuild(t, mySum, "my_sum")
		plan, err := weft.Compile(rt, func(in ...*array) []*array {
			return []*array{sum([]int{1}, diff(nil, in[0].Exp(), in[0])...)[0].Log()}
		}).Explain(t.Context(), rt.Ones(weft.Float32, 64, 64))
		if err != nil || !strings.Contains(plan, "1 kernel") || !strings.Contains(plan, want) || strings.Contains(plan, "\x1b") {
			t.Errorf("got %v and the plan\n%s\nwant one kernel of %s", err, plan, want)
		}
	}
}

func TestEagerKernelsAreTracedOnce(t *testing.T) {
	rt := testrt.Open(t)
	k, err := ElementwiseKernel("T x, T y", "T z", "z = x + y", "")
	if err != nil {
		t.Fatal(err)
	}
	traces := 0
	k.defined = root.Define("counted", 1, func(rt *weft.Runtime, name string, axes []int, in []*array) ([]*array, error) {
		traces++
		return k.trace(rt, name, axes, in)
	})
	for n := range 5 {
		if got, err := weft.Item[int32](k.Apply(rt.Ones(weft.Int32), n)[0]); err != nil || int(got) != n+1 || traces != 1 {
			t.Errorf("1 + %d is %d (%v), after %d traces", n, got, err, traces)
		}
	}
}

func TestKernelsTakeComplexInputs(t *testing.T) {
	rt := testrt.Open(t)
	for _, c := range [][3]string{
		{"T x, T y ¦ T z ¦ z = conj(x) * y + 1j", "complex64([1 + 2j, 3]), complex64(2j)", "[4.+3.j 0.+7.j]"},
		{"float32 x ¦ complex64 z ¦ z = complex(x, 2)", "m[0, :2]", "[0.+2.j 1.+2.j]"},
		{"complex64 x ¦ float32 y ¦ abs(x) ¦ max(a, b) ¦ y = a ¦ -inf", "complex64([3 + 4j, -1j])", "5.0"},
		{"T x ¦ T y ¦ x.real, x.imag ¦ a[0] + b[0], a[1] + b[1] ¦ y = complex(a[0], a[1]) ¦ 0, 0", "m * (1 - 2j)", "(15-30j)"},
	} {
		if got := mustBuild(t, c[0], "mine")(nil, evaluated(t, rt, c[1])...)[0].String(); got != c[2] {
			t.Errorf("%s gives %s, want %s", c[0], got, c[2])
		}
	}
}
