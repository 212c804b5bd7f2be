package lang

import (
	"errors"
	"strings"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testkit/testrt"
)

// kernelMistakes holds kernels that cannot be built, with § where the mistake is.
var kernelMistakes = map[string]string{
	"§ ¦ T z ¦ z = 1":                          "a type and a name",
	"x§ ¦ T z ¦ z = x":                         "a type and a name",
	"§const T x ¦ T z ¦ z = x":                 "a type and a name",
	"T§* x ¦ T z ¦ z = x":                      "a type and a name",
	"T x §T y ¦ T z ¦ z = x":                   "expected a comma",
	"T x,\n§flaot32 y ¦ T z ¦ z = x":           `did you mean "float32"`,
	"§complex32 x ¦ bool z ¦ z = x":            "complex types",
	"T §i ¦ T z ¦ z = i":                       "means something else",
	"T §T ¦ T z ¦ z = 1":                       "means something else",
	"T x ¦ T §x ¦ x = 1":                       "already a parameter",
	"T x ¦ §U z ¦ z = x":                       "nothing determines",
	"T x ¦ raw T §z ¦ z = x":                   "cannot be raw",
	"raw T §x ¦ T z ¦ z = x[i]":                "none gives the shape",
	"T x ¦ T z, T w ¦ z = x§":                  `"w" is never assigned`,
	"T x ¦ T z ¦ §z += x":                      "has no value here",
	"T x ¦ T z ¦ §x + 1":                       "assign it to an output",
	"T x ¦ T z ¦ t = x\nz = t + §why":          "can use x, i, n",
	"T x ¦ T z ¦ z = §sum(x)":                  "one element at a time",
	"T x ¦ T z ¦ z = x.§shape":                 "one element at a time",
	"T x ¦ T z ¦ z = x + §[1, 2]":              "a single value",
	"T x ¦ T z ¦ z = x§[i]":                    "declare an input as raw",
	"T x, raw T y ¦ T z ¦ z = x + §y":          "needs an index",
	"T x ¦ T z ¦ z = x; z§[i] = x":             "needs no index",
	"T x ¦ T z ¦ §T = x; z = x":                "is a type",
	"float32 x ¦ float32 z ¦ z = x §^ 2":       "a power is written **",
	"T x ¦ T z ¦ z = x > 0 §? x : 0":           "if condition else",
	"T x ¦ T z ¦ z = x §&& x":                  `"and"`,
	"T x ¦ T z ¦ z = §!x":                      `"not"`,
	"T x ¦ T z ¦ z = x * §1.0f":                "leave out the suffix",
	"T x ¦ T z ¦ T §tmp = x; z = tmp":          "not declared",
	"T x ¦ T z ¦ const §T tmp = x; z = tmp":    "not declared",
	"T x ¦ T z ¦ z = (T)§x":                    "a cast is written as a call",
	"T x ¦ T z ¦ z = (float)§(x + 1)":          "a cast is written as a call",
	"T x ¦ T z ¦ z = §fabsf(x)":                "write fabs",
	"T x ¦ T z ¦ z = §_ind.size()":             "n for _ind.size()",
	"T x ¦ T z ¦ z = x // §copy":               "a comment starts with #",
	"T x ¦ T z ¦ z = x; §// copy":              "a comment starts with #",
	"T x ¦ T z ¦ §{ z = x; }":                  "no blocks",
	"T x ¦ T z ¦ z = x; z++§;":                 "+= 1",
	"T x ¦ T z ¦ z = §++x":                     "+= 1",
	"T x ¦ T §a ¦ x ¦ a + b ¦ a = a ¦ 0":       "means something else",
	"T x ¦ T y ¦ § ¦ a + b ¦ y = a ¦ 0":        "is empty",
	"T x ¦ T y ¦ §x, x ¦ a + b ¦ y = a ¦ 0":    "the identity has 1",
	"T x ¦ T y ¦ x ¦ a + §x ¦ y = a ¦ 0":       "can use a, b, n",
	"T x ¦ T y ¦ x ¦ §a, b ¦ y = a ¦ 0":        "there are 1",
	"T x ¦ int8 y ¦ x ¦ §a + b/1 ¦ y = a ¦ 0":  "state another type",
	"T x ¦ T y ¦ x ¦ a + b ¦ y = §b ¦ 0":       "unknown name",
	"T x ¦ T y ¦ x ¦ a + b ¦ y = a§[0] ¦ 0":    "cannot be indexed",
	"T x ¦ T y ¦ x ¦ a + b ¦ y = a ¦ §None":    "an identity is a number",
	"T x ¦ T y ¦ x ¦ a + b ¦ y = a ¦ §1":       "is no identity",
	"T x ¦ int8 y ¦ x ¦ a & b ¦ y = a ¦ §1000": "out of range",
}

func TestMistakesInKernelsAreFoundWhenTheyAreBuilt(t *testing.T) {
	for text, says := range kernelMistakes {
		roles := []string{"in", "out", "operation"}
		if strings.Count(text, "¦") > 2 {
			roles = []string{"in", "out", "mapExpr", "reduceExpr", "postExpr", "identity"}
		}
		before, after, _ := strings.Cut(text, "§")
		parts := strings.Split(before, " ¦ ")
		lines := strings.Split(parts[len(parts)-1], "\n")
		_, err := buildKernel(before+after, "mine")
		if e, ok := errors.AsType[*Error](err); !ok || !strings.Contains(err.Error(), says) || strings.Count(err.Error(), "mine: ") != 1 ||
			e.Script != roles[len(parts)-1] || e.Line != len(lines) || e.Column != len(lines[len(lines)-1])+1 {
			t.Errorf("%q: got %v, want %q", text, err, says)
		}
	}
	if _, err := buildKernel("T x ¦ T y ¦ x ¦ a + (b * 1j).imag ¦ y = a ¦ 0", ""); !errors.Is(err, weft.ErrDType) || !strings.Contains(err.Error(), "complex") {
		t.Errorf("a merge by way of complex numbers gives %v", err)
	}
	if _, err := ElementwiseKernel("T x", "T z", "z = x"+strings.Repeat(" ", maxKernelText), ""); !errors.Is(err, weft.ErrUnsupported) {
		t.Errorf("a long text gives %v", err)
	}
}

func TestKernelsRefuseInputs(t *testing.T) {
	rt := testrt.Open(t)
	for _, c := range []struct {
		kernel, inputs string
		kind           error
		says           string
	}{
		{"T x, T y ¦ T z ¦ z = x", "m, v", weft.ErrDType, `mine: T is float32 for input "x", but int32 for input "y"`},
		{"float64 x ¦ bool z, bool w ¦ z = w = x", "m", weft.ErrDType, `mine: input "x" must be float64, not float32`},
		{"T x, T y ¦ T z ¦ z = x", "m, m.T", weft.ErrShape, "mine: shapes (2, 3) and (3, 2)"},
		{"T x ¦ T z ¦ z = x & 1", "m", weft.ErrDType, "mine: operation:1:7: bitwise_and"},
		{"T x, raw T y ¦ T z ¦ z = y[i + 1]", "m, m", weft.ErrIndex, "out of range"},
		{mySum, "m, m", weft.ErrArgument, "mine: the kernel takes 1 inputs, not 2"},
		{mySum, "m * 1j", weft.ErrDType, "mine: accumulator 0 is complex64, but must be real"},
		{"T x ¦ T z ¦ z = x * 1j", "m", weft.ErrDType, "mine: operation:1:5: array: converting complex64 to float32"},
		{"T x ¦ T z ¦ z = max(x, 1)", "m * 1j", weft.ErrDType, "mine: operation:1:5: max: not defined for complex64"},
		{mySum, "v", weft.ErrShape, "axis 1"},
		{"T x ¦ T y ¦ x ¦ a | b ¦ y = a ¦ 0", "m", weft.ErrDType, "mine: reduceExpr:1:3"},
		{"T x ¦ T y ¦ x ¦ max(a, b) ¦ y = a ¦ 0", "m", weft.ErrArgument, "mine: identity:1:1: [0] is no identity"},
	} {
		results := mustBuild(t, c.kernel, "mine")([]int{1}, evaluated(t, rt, c.inputs)...)
		if want := strings.Count(strings.Split(c.kernel, "¦")[1], ",") + 1; len(results) != want {
			t.Errorf("%s: got %d results, want %d", c.kernel, len(results), want)
		}
		for _, x := range results {
			if err := x.Wait(t.Context()); !errors.Is(err, c.kind) || !strings.Contains(err.Error(), c.says) {
				t.Errorf("%s: got %v, want %q", c.kernel, err, c.says)
			}
		}
	}
	changed, _ := ReductionKernel("T x", "T y", "x", "a + b", "y = a", "0", "")
	changed.Identity = []weft.Operand{1}
	if err := changed.Apply(nil, rt.Ones(weft.Int8))[0].Err(); !errors.Is(err, weft.ErrArgument) {
		t.Errorf("a field that has no effect gives %v", err)
	}
}

func FuzzKernel(f *testing.F) {
	for text := range kernelMistakes {
		s := strings.Split(strings.Replace(text, "§", "", 1), " ¦ ")
		f.Add(s[0], s[1], s[2])
	}
	f.Add("raw T y, int32 x,\n", "T z, bool w", "z = y[x]; w = i < n")
	f.Add("raw raw raw, é x,,", "\xff z", "z = x")
	f.Fuzz(func(t *testing.T, in, out, body string) {
		_, first := ElementwiseKernel(in, out, body, in)
		_, second := ReductionKernel(in, out, body, "a + b", "z = a", "0", out)
		_, third := ReductionKernel("T x", "T z", "x", body, in, out, "")
		for _, err := range []error{first, second, third} {
			if e, ok := errors.AsType[*Error](err); ok && (e.Line < 1 || e.Column < 1 || !strings.HasSuffix(e.Excerpt(), "^")) {
				t.Errorf("%v has no place", err)
			}
		}
	})
}
