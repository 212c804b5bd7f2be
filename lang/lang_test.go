package lang

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/testkit/testenv"
	"github.com/weft/weft/internal/testkit/testrt"
)

// fixture is a runtime with the inputs of testdata/oracle.py.
type fixture struct {
	rt     *weft.Runtime
	inputs Inputs
}

func newFixture(t testing.TB) fixture {
	t.Helper()
	rt := testrt.Open(t, weft.WithMemoryLimit(64<<20))
	return fixture{rt, Inputs{
		"m": weft.FromSlice(rt, []float32{0, 1, 2, 3, 4, 5}, 2, 3),
		"v": weft.FromSlice(rt, []int32{3, -1, 2}),
		"k": 2,
	}}
}

// run describes each result by its type, its shape and its values, on one line.
func (f fixture) run(text string) (string, error) {
	s, err := Parse("", text)
	if err != nil {
		return "", err
	}
	results, err := s.Compile(f.rt).Call(context.Background(), f.inputs)
	var parts []string
	for _, r := range results {
		x := r.Array
		if err := x.Wait(context.Background()); err != nil {
			return "", err
		}
		parts = append(parts, fmt.Sprint(x.DType(), layout.Shape(x.Shape()), " ", strings.Join(strings.Fields(x.String()), " ")))
	}
	return strings.Join(parts, "; "), err
}

func (f fixture) expect(t *testing.T, text, want string) {
	t.Helper()
	if got, err := f.run(text); got != want || err != nil {
		t.Errorf("%.200s\n got %s (error %v)\nwant %s", text, got, err, want)
	}
}

// programs returns those of testdata/programs.txt, and their results.
func programs(t testing.TB) (texts, results []string) {
	t.Helper()
	data, err := os.ReadFile("testdata/programs.txt")
	if err != nil {
		t.Fatal(err)
	}
	for _, match := range regexp.MustCompile(`(.*?)\r?\n\t([^\r\n]*)`).FindAllStringSubmatch(string(data), -1) {
		texts, results = append(texts, match[1]), append(results, match[2])
	}
	return texts, results
}

// oracle returns what Python and NumPy make of each program.
func oracle(t *testing.T, texts []string) []string {
	t.Helper()
	python := os.Getenv("WEFT_PYTHON")
	if python == "" {
		testenv.Skip(t, "WEFT_PYTHON does not name a Python with NumPy")
	}
	var in bytes.Buffer
	for _, text := range texts {
		_ = json.NewEncoder(&in).Encode(text)
	}
	cmd := exec.CommandContext(t.Context(), python, "testdata/oracle.py")
	cmd.Stdin = &in
	out, err := cmd.Output()
	results, decoder := make([]string, len(texts)), json.NewDecoder(bytes.NewReader(out))
	for i := 0; i < len(texts) && err == nil; i++ {
		err = decoder.Decode(&results[i])
	}
	if err != nil {
		t.Fatal(err)
	}
	return results
}

func TestPrograms(t *testing.T) {
	f := newFixture(t)
	texts, results := programs(t)
	for i, text := range texts {
		f.expect(t, text, results[i])
	}
}

func TestProgramsAreWhatNumPyGives(t *testing.T) {
	texts, results := programs(t)
	for i, want := range oracle(t, texts) {
		if results[i] != want {
			t.Errorf("%s\nthe file has %s\n NumPy gives %s", texts[i], results[i], want)
		}
	}
}

// randomExpression joins small numbers with few parentheses, so that precedence decides.
func randomExpression(r *rand.Rand, depth int) string {
	pick := func(words string) string { all := strings.Fields(words); return all[r.IntN(len(all))] }
	if depth == 0 {
		return pick("1 2 3 5 7 -3 ~2 +4 0 1 2 3 True 0.5 2.25 2**3 -2**2 2**-1")
	}
	a, b := randomExpression(r, depth-1), randomExpression(r, r.IntN(depth))
	switch r.IntN(10) {
	case 0:
		return fmt.Sprintf("(%s if %s else %s)", a, b, randomExpression(r, 0))
	case 1:
		return fmt.Sprintf("%s(not %s or %s)", pick("- +"), a, b)
	case 2:
		return fmt.Sprintf("%s %s (%s)", a, pick("* - and"), b)
	}
	return a + " " + pick("+ - * / // % + - * & | ^ >> < <= > >= == != and or") + " " + b
}

func TestOperatorsAgreeWithPython(t *testing.T) {
	f, r := newFixture(t), rand.New(rand.NewPCG(1, 2))
	texts := make([]string, 2000)
	for i := range texts {
		texts[i] = randomExpression(r, 1+i%4)
	}
	for i, want := range oracle(t, texts) {
		got, err := f.run(texts[i])
		if err != nil && (want == "error" || strings.Contains(err.Error(), "binds more tightly")) {
			continue
		}
		if got != want {
			t.Errorf("%s\n got %s (error %v)\nwant %s", texts[i], got, err, want)
		}
	}
}

// randomComplexExpression has results that are exact, as it divides only by factors of powers of 2.
func randomComplexExpression(r *rand.Rand, depth int) string {
	pick := func(words string) string { all := strings.Fields(words); return all[r.IntN(len(all))] }
	if depth == 0 {
		return pick("1j 2J -3j .5j 0j 1_0e-1j (1+2j) 2 -1 True 0.25 1j**3 (1-1j)**-2 0j**0 complex(1,-2) 2j.imag (2+1j).conjugate()")
	}
	a, b := randomComplexExpression(r, depth-1), randomComplexExpression(r, r.IntN(depth))
	switch r.IntN(6) {
	case 0:
		return fmt.Sprintf("(%s) / %s", a, pick("2j (1+1j) -4 0j"))
	case 1:
		return fmt.Sprintf("-(%s)**2", a)
	}
	return fmt.Sprintf("(%s %s %s)", a, pick("+ - * + - * == != and or"), b)
}

func TestComplexOperatorsAgreeWithPython(t *testing.T) {
	f, r := newFixture(t), rand.New(rand.NewPCG(1, 2))
	texts := make([]string, 300)
	for i := range texts { // adding 0 drops the signs of zeros, in which versions of Python differ
		texts[i] = randomComplexExpression(r, 1+i%3) + " + 0j"
	}
	for i, want := range oracle(t, texts) {
		if got, err := f.run(texts[i]); got != want && (err == nil || want != "error") {
			t.Errorf("%s\n got %s (error %v)\nwant %s", texts[i], got, err, want)
		}
	}
}

func TestWhereScriptsDifferFromPython(t *testing.T) {
	f := newFixture(t)
	for text, want := range map[string]string{
		"[1, 2] * 2":             "int64 (2,) [2 4]",
		"[10, 20, 30][v % 3]":    "int64 (3,) [10 30 30]",
		"[2**70, 1j].imag":       "float64 (2,) [0. 1.]",
		"0 < v < 3":              "bool (3,) [False False True]",
		"v if v > 0 else 0":      "int32 (3,) [3 0 2]",
		"v > 0 and not v > 2":    "bool (3,) [False False True]",
		"v + 1 or 9":             "int32 (3,) [4 9 3]",
		"m[0] / sqrt(4)":         "float32 (3,) [0. 0.5 1. ]",
		"sum = sum(v); sum(sum)": "int64 () 4",
		"int(m[1]), v.abs()":     "int64 (3,) [3 4 5]; int32 (3,) [3 1 2]",
		"w = v; w[0] = 9; v, w":  "int32 (3,) [ 3 -1 2]; int32 (3,) [ 9 -1 2]",
		"zeros(9, int8).at[random.permutation(9)].add(1).min()":                    "int8 () 1",
		"w = arange(99); w[random.permutation(99)] += 1; all(w == arange(1, 100))": "bool () True",
		"empty(2, 'fp16', device=m.device), empty_like(v)":                         "float16 (2,) [0. 0.]; int32 (3,) [0 0 0]",
		"m.astype('flex32')[0] * finfo(float64).bits":                              "float32 (3,) [ 0. 64. 128.]",
		"t = v[0], 1.5; t":         "int32 () 3; float64 () 1.5",
		"\uFEFFa = 1\r\n\r\na\r\n": "int64 () 1",
		"  a = 1\r\tb = 2 # b\r\t(a + # a\n b) \\\n * [1,\n\n 2,\n]": "int64 (2,) [3 6]",
	} {
		f.expect(t, text, want)
	}
}

func TestNames(t *testing.T) {
	s, err := Parse("", "y = b * e + a; a = y; out0 = 1; y, y + b, out0, y")
	if err != nil {
		t.Fatal(err)
	}
	if got := s.Inputs(); !slices.Equal(got, []string{"b", "a"}) {
		t.Errorf("inputs %v", got)
	}
	if got := s.Results(); !slices.Equal(got, []string{"y", "out1", "out0", "out2"}) {
		t.Errorf("results %v", got)
	}
	if !s.Reads("e") || !s.Reads("a") || s.Reads("y") {
		t.Error("the script reads e and a, and not y")
	}
	if err := s.Check("a", "b"); err != nil {
		t.Error(err)
	}
}

func TestNumbersAreNotStale(t *testing.T) {
	f := newFixture(t)
	s, _ := Parse("", "x * e")
	p := s.Compile(f.rt)
	var calls sync.WaitGroup
	for want, inputs := range map[string]Inputs{
		"6":                 {"x": 2, "e": 3},
		"8":                 {"x": 2, "e": uint8(4)},
		"6.0":               {"x": 2, "e": 3.0},
		"2.718281828459045": {"x": true},
		"[ 6 -2  4]":        {"x": 2, "e": f.inputs["v"]},
		"[ 9 -3  6]":        {"x": f.inputs["v"], "e": 3, "unread": "anything"},
	} {
		calls.Go(func() {
			if results, err := p.Call(t.Context(), inputs); err != nil || results[0].Array.String() != want {
				t.Errorf("%v: got %v (error %v), want %s", inputs, results, err, want)
			}
		})
	}
	calls.Wait()
}

func TestScriptsFuseWithoutArrayInputs(t *testing.T) {
	f := newFixture(t)
	// Each intermediate array is far beyond the runtime's limit.
	for _, text := range []string{"sum(exp(arange(10**8) / 10**8) * ones(10**8))", "sum(broadcast_to([1, 2], (10**8, 2)) * 2)"} {
		s, _ := Parse("", text)
		plan, err := s.Compile(f.rt).Explain(t.Context(), nil)
		if err != nil || !strings.HasPrefix(plan, "1 kernel ") {
			t.Errorf("%s: error %v, plan:\n%s", text, err, plan)
		}
	}
}

func TestScriptInsideCompiledFunction(t *testing.T) {
	f := newFixture(t)
	s, _ := Parse("", "x * sqrt(4) + arange(3)")
	doubled := weft.JIT(f.rt, func(x *weft.Array) *weft.Array {
		results, err := s.Compile(x.Runtime()).Call(t.Context(), Inputs{"x": x.Add(1)})
		if err != nil {
			t.Fatal(err)
		}
		return results[0].Array
	})
	if got := doubled(f.inputs["v"].(*weft.Array)).String(); got != "[8. 1. 8.]" {
		t.Error(got)
	}
}

func TestBadCalls(t *testing.T) {
	f := newFixture(t)
	s, _ := Parse("", "x + 1")
	call := func(p *Program, x weft.Operand) error {
		_, err := p.Call(t.Context(), Inputs{"x": x})
		return err
	}
	freed := f.rt.Ones(weft.Int32, 2)
	freed.Free()
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	_, late := s.Compile(f.rt).Call(cancelled, Inputs{"x": 1})
	for i, c := range [][2]error{
		{call(nil, 1), weft.ErrArgument},
		{call(new(Program), 1), weft.ErrArgument},
		{call(new(Script).Compile(f.rt), 1), weft.ErrArgument},
		{call(s.Compile(nil), 1), weft.ErrArgument},
		{call(s.Compile(f.rt), "one"), weft.ErrArgument},
		{call(s.Compile(f.rt), nil), weft.ErrArgument},
		{call(s.Compile(f.rt), (*weft.Array)(nil)), weft.ErrArgument},
		{call(s.Compile(f.rt), freed), weft.ErrFreed},
		{late, context.Canceled},
	} {
		if !errors.Is(c[0], c[1]) {
			t.Errorf("case %d: got %v, want %v", i, c[0], c[1])
		}
	}
}
