package lang

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/cmplx"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/testkit/testenv"
	"github.com/weft/weft/internal/testkit/testrt"
)

// tensor is an array as testdata/calls.py reads and writes it.
type tensor struct {
	DType string `json:"dtype"`
	Shape []int  `json:"shape"`
	Hex   string `json:"hex"`
}

func tensorOf(t *testing.T, x *array) (tensor, error) {
	var raw bytes.Buffer
	err := weft.WriteRaw(t.Context(), &raw, x)
	return tensor{x.DType().String(), append([]int{}, x.Shape()...), hex.EncodeToString(raw.Bytes())}, err
}

func (x tensor) elements() (all []dtype.Scalar) {
	t, _ := weft.ParseDType(x.DType)
	raw, _ := hex.DecodeString(x.Hex)
	for element := range slices.Chunk(raw, t.Size()) {
		all = append(all, dtype.Read(t, element))
	}
	return all
}

func (x tensor) String() string { return fmt.Sprint(x.DType, x.Shape, x.elements()) }

// sampleInputs returns the arrays that testdata/calls.txt describes.
func sampleInputs(rt *weft.Runtime, t weft.DType) map[string]*array {
	of := func(values []float64, shape ...int) *array {
		x := weft.FromSlice(rt, values).Reshape(shape...)
		if t.IsComplex() { // equal elements stay equal, 0 and 1 stay real, and no others lie on a branch cut
			return weft.Complex(x, weft.Where(x.IsFinite().And(x.NotEqual(1)), x.Abs().Minimum(3).Mul(x.Sub(0.25).Sign()).Div(-2).Add(0), 0)).AsType(t)
		}
		if !t.IsFloat() {
			x = x.Trunc()
		}
		if t.IsUnsigned() {
			x = x.Abs()
		}
		return x.AsType(t)
	}
	x, y := []float64{1, -2.5, 0, 3, 0.5, 4, 2, -1, 3, 3, -0.75, 1.5}, []float64{2, 1, -3, 3, 4, 0.5, -2, 1, 1.5, 2, 0, -1}
	n := of([]float64{math.NaN(), math.Inf(1), 0, 2, 1, math.Inf(-1), math.Copysign(0, -1), math.NaN()}, 2, 4)
	if t.IsInteger() {
		least, most := rt.Scalar(t, dtype.Lowest(t)), rt.Scalar(t, dtype.Highest(t))
		n = of([]float64{1, 1, 0, 2, 1, 1, 0, 1}, 2, 4).SetAt(weft.Stack(0, most, least), weft.All(), weft.At(1))
	}
	return map[string]*array{
		"x": of(x, 3, 4), "y": of(y, 3, 4), "c": of(slices.Concat(y, x), 2, 3, 4),
		"u": of([]float64{3, -1, 2, 0.5, 2}, 5), "s": of([]float64{2}), "z": of(nil, 0, 3), "n": n,
	}
}

// trial is one program of testdata/calls.txt.
type trial struct {
	text, family string // the family is the text before _ was filled in
	heading      []string
}

var (
	choices  = regexp.MustCompile(`\{[^{}]*\}`)
	anyInput = regexp.MustCompile(`\b_\b`)
)

func expand(text string) (all []string) {
	at := choices.FindStringIndex(text)
	if at == nil {
		return []string{text}
	}
	for choice := range strings.SplitSeq(text[at[0]+1:at[1]-1], "|") {
		all = append(all, expand(text[:at[0]]+choice+text[at[1]:])...)
	}
	return all
}

func trials(t testing.TB) (all []trial) {
	data, err := os.ReadFile("testdata/calls.txt")
	if err != nil {
		t.Fatal(err)
	}
	var heading []string
	for line := range strings.Lines(string(data)) {
		switch line = strings.TrimSpace(line); {
		case line == "" || line[0] == '#':
		case line[0] == '[':
			heading = strings.Fields(strings.Trim(line, "[]"))
		default:
			for _, family := range expand(line) {
				for _, text := range expand(anyInput.ReplaceAllString(family, "{x|u|s|z|n}")) {
					all = append(all, trial{text, family, heading})
				}
			}
		}
	}
	return all
}

func (c trial) covers(t weft.DType) bool {
	return len(c.heading) == 1 || slices.ContainsFunc(c.heading[1:], func(kind string) bool {
		return kind == t.String() || kind == "integer" && t.IsInteger() || kind == "complex" && t.IsComplex() ||
			t.IsFloat() && (kind == "float" || kind == "numpy-float" && t != weft.BFloat16)
	})
}

// agrees compares elements. NumPy sums in another order and has other math
// functions, so where results are only close they may differ by a few roundings
// of the greater of the result and 1.
func (c trial) agrees(got, want dtype.Scalar) bool {
	if got.Type.IsComplex() {
		g, w := got.Complex(), want.Complex()
		info, _ := weft.FloatInfoOf(got.Type)
		return g == w || isNaN(g) && isNaN(w) || c.heading[0] == "close" && !cmplx.IsInf(w) && cmplx.Abs(g-w) <= 4*info.Epsilon*max(cmplx.Abs(w), 1)
	}
	g, w := got.Float(), want.Float()
	if got == want || math.IsNaN(g) && math.IsNaN(w) {
		return true
	}
	info, err := weft.FloatInfoOf(got.Type)
	return err == nil && c.heading[0] == "close" && !math.IsInf(w, 0) && math.Abs(g-w) <= 4*info.Epsilon*max(math.Abs(w), 1)
}

// resultAgrees compares whole results.
func (c trial) resultAgrees(got, want tensor) bool {
	agrees := c.agrees
	if t, _ := weft.ParseDType(want.DType); c.heading[0] == "near" && dtype.IsInexact(t) {
		info, _ := weft.FloatInfoOf(t)
		largest := 1.0
		for _, w := range want.elements() {
			largest = max(largest, cmplx.Abs(w.Complex()))
		}
		agrees = func(g, w dtype.Scalar) bool { return cmplx.Abs(g.Complex()-w.Complex()) <= 32*info.Epsilon*largest }
	}
	return got.DType == want.DType && slices.Equal(got.Shape, want.Shape) && slices.EqualFunc(got.elements(), want.elements(), agrees)
}

func isNaN(z complex128) bool { return math.IsNaN(real(z)) || math.IsNaN(imag(z)) }

// refusesComplex reports whether err is the refusal of something that NumPy does to complex numbers, but weft does not.
func refusesComplex(typ weft.DType, err error) bool {
	return typ.IsComplex() && (errors.Is(err, weft.ErrDType) || errors.Is(err, weft.ErrUnsupported)) && needsReals.MatchString(err.Error())
}

// needsReals matches the functions that rest on an order or are only for reals, and casts that NumPy warns of.
var needsReals = regexp.MustCompile(`\b((greater|less)(_equal)?|(a|f|nan|arg)?(max|min)|(max|min)imum(\.accumulate)?|clip|ptp|median|top_k|searchsorted|histogram|` +
	`(log_)?softmax|logsumexp|sigmoid|relu|gelu|erf(c|inv)?): not defined for complex|would drop the imaginary part|interp: .* must be real|multiplied at arrays of indices`)

func (c trial) run(t *testing.T, p *Program, inputs map[string]*array) (got []tensor, err error) {
	operands := make(Inputs)
	for name, x := range inputs {
		operands[name] = x
	}
	results, err := p.Call(t.Context(), operands)
	got = make([]tensor, len(results))
	for i := 0; i < len(results) && err == nil; i++ {
		got[i], err = tensorOf(t, results[i].Array)
	}
	return got, err
}

// askNumPy returns, for each trial and each dtype, the results or nil. NumPy has
// no bfloat16, so that takes its types from float16 and its values from float32.
func askNumPy(t *testing.T, all []trial, inputs map[weft.DType]map[string]*array) []map[weft.DType][]tensor {
	python := os.Getenv("WEFT_PYTHON")
	if python == "" {
		testenv.Skip(t, "WEFT_PYTHON does not name a Python with NumPy")
	}
	types := slices.DeleteFunc(slices.Clone(dtype.All()), func(t weft.DType) bool { return t == weft.BFloat16 })
	sets := mapped(types, func(typ weft.DType) map[string]tensor {
		set := make(map[string]tensor)
		for name, x := range inputs[typ] {
			set[name], _ = tensorOf(t, x)
		}
		return set
	})
	request, _ := json.Marshal(map[string]any{"inputs": sets, "programs": mapped(all, func(c trial) string { return c.text })})
	cmd := exec.CommandContext(t.Context(), python, "testdata/calls.py")
	cmd.Stdin, cmd.Stderr = bytes.NewReader(request), t.Output()
	out, err := cmd.Output()
	if err != nil {
		t.Fatal(err)
	}
	decoder := json.NewDecoder(bytes.NewReader(out))
	return mapped(all, func(trial) map[weft.DType][]tensor {
		answers := make(map[weft.DType][]tensor)
		for _, typ := range types {
			var results []tensor
			if err := decoder.Decode(&results); err != nil {
				t.Fatal(err)
			}
			answers[typ] = results
		}
		for i, x := range answers[weft.Float32] {
			if halves := answers[weft.Float16]; halves != nil && halves[i].DType == "float16" { // numpy.linalg takes none
				x = x.toBFloat16()
			}
			answers[weft.BFloat16] = append(answers[weft.BFloat16], x)
		}
		return answers
	})
}

func (x tensor) toBFloat16() tensor {
	var raw []byte
	for _, element := range x.elements() {
		bits := element.To(weft.BFloat16).Bits
		raw = append(raw, byte(bits), byte(bits>>8))
	}
	return tensor{"bfloat16", x.Shape, hex.EncodeToString(raw)}
}

func TestCallsAgreeWithNumPy(t *testing.T) {
	rt, all := testrt.Open(t), trials(t)
	inputs := make(map[weft.DType]map[string]*array)
	for _, typ := range dtype.All() {
		inputs[typ] = sampleInputs(rt, typ)
	}
	works := make(map[string]bool)
	for i, answers := range askNumPy(t, all, inputs) {
		c := all[i]
		script, err := Parse("", c.text)
		if err != nil {
			t.Errorf("%s: %v", c.text, err)
			continue
		}
		p := script.Compile(rt)
		var failed []weft.DType
		var example string
		for _, typ := range dtype.All() {
			if !c.covers(typ) {
				continue
			}
			got, err := c.run(t, p, inputs[typ])
			want := answers[typ]
			works[c.family] = works[c.family] || want != nil
			if refusesComplex(typ, err) {
				continue
			}
			if (err != nil) != (want == nil) || err == nil && !slices.EqualFunc(got, want, c.resultAgrees) {
				failed, example = append(failed, typ), fmt.Sprintf(" got %v (error %v)\nwant %v", got, err, want)
			}
		}
		if failed != nil {
			t.Errorf("%s differs for %v; for the last:\n%s", c.text, failed, example)
		}
	}
	for _, c := range all {
		if works[c.family] == (c.heading[0] == "refused") {
			t.Errorf("%s is under the wrong heading: NumPy's running it is %v", c.text, works[c.family])
		}
	}
}

func TestEveryFunctionMeetsNumPy(t *testing.T) {
	texts, _ := programs(t)
	for _, c := range trials(t) {
		if c.heading[0] != "refused" {
			texts = append(texts, c.text)
		}
	}
	called := set(strings.Join(regexp.MustCompile(`(linalg\.|fft\.|m..imum\.)?\w+\(|\.\w+`).FindAllString(strings.Join(texts, "\n"), -1), " "))
	for names := range library {
		for name := range strings.FieldsSeq(names) {
			if !called[name+"("] && !called["."+name] {
				t.Errorf("no program calls %s", name)
			}
		}
	}
}
