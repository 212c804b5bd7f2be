package lang

import (
	"errors"
	"maps"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/weft/weft"
)

// mistakes has programs in which § marks where the error must point, with words of its message.
var mistakes = map[error][][2]string{
	weft.ErrArgument: {
		{"§", "the program is empty"},
		{"1 +§ ", "unexpected end of the program; expected a value"},
		{"a = 1 +§\n2", "unexpected end of the line"},
		{"sum§(m", `this "(" is never closed`},
		{"a = (1\n§b = 2", `to close the "(" on line 1`},
		{"[1, 2§)", `expected a comma or "]"`},
		{"1§)", `unexpected ")"`},
		{"1 if k§", `expected "else"`},
		{"§y = m + 1", "no result"},
		{"§m\n+ 1", "not used"},
		{"§1 = 2; 3", "only a name"},
		{"§True = 2; 3", "only a name"},
		{"§1__0", "not a number"},
		{"§0b12", "not a number"},
		{"é = 1; é + §mm1", `unknown name "mm1"; assign it first`},
		{"label = 1; §lable", `did you mean "label"?`},
		{"§true", `did you mean "True"?`},
		{"§Inf", `did you mean "inf"?`},
		{"a = §b; b = 1; a", "assign it first"},
		{"§argmim(m)", `unknown function "argmim"; did you mean "argmin"?`},
		{"§torch.sinc(m)", `there is no module torch, and "sinc" is no function`},
		{"m.§add_(1)", "arrays never change"},
		{"np.§lib.stride_tricks.sum(m)", `unknown function "lib.stride_tricks.sum"`},
		{"np.§linalg.expm(m)", `unknown function "linalg.expm"`},
		{"m.§shpae", `did you mean "shape"?`},
		{"m.§sum + 1", "call it with parentheses"},
		{"m.§where(1, 2)", "not a method"},
		{"sum(m, §dim=1)", `"dim" is not a parameter of sum(x, axis=None, dtype=None, *, keepdims=None)`},
		{"sum(m, 0, §axis=1)", "given twice"},
		{"sum(axis=1, §m)", "cannot follow a keyword"},
		{"exp(m, §2)", "too many arguments for exp(x)"},
		{"§where(m, 1)", `"x2" is missing`},
		{"zeros(§6 / 2)", "zeros: shape must be an integer, not 3.0; use // or int()"},
		{"zeros(§10**30)", "too large"},
		{"arange(v§[0])", "must come from numbers and shapes"},
		{"sum(m, keepdims=§'no')", "True or False"},
		{"m + §None", "must be an array or a number, not None"},
		{"§float32", "a result must be an array or a number, not the dtype float32"},
		{"m.shape §- 1", "not defined for a tuple and 1"},
		{"1 §/ 0", "division by zero"},
		{"1.5 §% 0", "division by zero"},
		{"0 §** -1", "division by zero"},
		{"1 §<< -1", "negative count"},
		{"m§[::0]", "step"},
		{"m[§True]", "must be an integer"},
		{"v §** -1", "negative power"},

		{"m §&& v", `"and"`},
		{"§!m", `"not"`},
		{"m > 0 §? 1 : 0", "if condition else"},
		{"k++§; k", "+= 1"},
		{"§// note\n1", "starts with #"},
		{"§% note\n1", "starts with #"},
		{"float §y = 1; y", "not declared"},
		{"§1.0f", "leave out the suffix"},
		{"§2m", "written with *"},
		{"§solve(m, v)", "write linalg.solve"},
		{"§fft(m)", "write fft.fft"},
		{"§2i", "ends with j, as in 2j"},
		{"§0x1j", "is decimal"},
		{"§1__0j", "not a number"},
		{"1j §/ 0", "division by zero"},
		{"0 §** 1j", "division by zero"},
		{"§010", "cannot start with 0"},
		{"m§.^2", "**"},
		{"m§.*m", "leave out the dot"},
		{"m§'", "x.T"},
		{"m §~= 1", "!="},
		{"[1 §2]", "comma"},
		{"[1, 2§; 3, 4]", "[[1, 2], [3, 4]]"},
		{"row = m; §row(1)", "brackets"},
		{"§m(1)", "brackets"},
		{"m[§end]", "x[-1]"},
		{"a = 1§:5; a", "arange"},
		{"§import numpy as np\n1", "no imports"},
		{"[i §for i in v]", "no comprehensions"},
		{"§print(m)", "last line"},
		{"§math.sqrt(2)", "np.sqrt"},
		{"m[0]§[1] = 1; m", "x[i, j] = value"},
		{"t = [1, 2]; §t[0] = 1; t", "must be an array"},
		{"§w[0] = 1; w", `unknown name "w"`},
		{"m[§w], a = 1, 2; m", `unknown name "w"`},
		{"m.at[0].§get()", "add, max, min, multiply, set, subtract"},
		{"np.§add.at(m, 0, 1)", "x.at[i].add(value)"},
		{"§m.max + 1", "call it with parentheses"},
		{"§iinfo(int8).eps", `no attribute "eps" of the limits of int8`},
		{"pad(m, 1, §'mean')", `one of "constant", "edge"`},
		{"zeros(2, device=§'gpu')", "one device"},
		{"repeat(v, §v)", "before any array is computed"},
		{"percentile(m, §101)", "from 0 to 100"},
		{"meshgrid(v, §sparse=True)", "meshgrid(*arrays, indexing=None)"},
		{"m.reshape(§*m.shape)", "pass one whole"},
		{"max(m, §v)", "use maximum"},
		{"min(2, §3)", "use minimum"},
		{"v > 0 §& v < 3", "parentheses"},
		{"§\xff\xfe1\x00", "UTF-16"},
	},
	weft.ErrShape: {
		{"a = m.T\nb = a §+ v\nb", "add: shapes (3, 2) and (3,) do not broadcast"},
		{"unused = m §@ m; 1", "matmul: cannot multiply"},
		{"m.§reshape(4)", "reshape: cannot reshape (2, 3) into (4,)"},
		{"1 + §sum(m, axis=2)", "sum: axis 2 is out of range"},
		{"§max(())", "no elements"},
		{"§[[1, 2], [3]]", "differ in shape"},
		{"§[1, [2]]", "differ in shape"},
		{"§[[1], 2]", "differ in shape"},
		{"§[m, v]", "differ in shape"},
		{"§a, b = v; a", "cannot unpack 3 items into 2 names"},
		{"§k[0]", "must be a tuple, or an array with an axis"},
		{"m§[m > 0] = v; m", "(3,)"},
		{"§cumulative_sum(m)", "axis must be given"},
		{"§v.mT", "at least 2 axes"},
	},
	weft.ErrDType: {
		{"m §^ 2", "a power is written **"},
		{"(v > 0) §& m", "parentheses"},
		{"v §+ 2**40", "out of range for int32"},
		{"uint8(§[1, 256])", "256 is out of range for uint8"},
		{"§2**64", "does not fit in 64 bits"},
		{"m.astype(§'float33')", `unknown dtype "float33"`},
		{"v[0] §+= 0.5; v", "cannot merge float64 into int32"},
		{"v.at[v > 0].§add(0.5)", "cannot merge float64 into int32"},
		{"finfo(§v)", "not a floating-point type"},
		{"v[§m]", "astype(int64)"},
		{"int(§nan)", "finite"},
	},
	weft.ErrIndex: {
		{"m§[2]", "index 2 is out of range"},
		{"m.shape[§2]", "index 2 is out of range"},
	},
	weft.ErrOutOfMemory: {{"§zeros((10**9, 10**9))", "exceeds the limit"}},
	weft.ErrUnsupported: {
		{"np.§union1d(v, v)", "use unique and isin"},
		{"histogram(m, §'auto')", "give their number"},
		{"m.astype(§'complex32')", "complex types"},
		{"m.astype(np.§complex256)", "complex types"},
		{"m.astype(§qint8)", "no quantised types"},
		{"linalg.norm(m, §3)", `"nuc", ±1, ±2 or ±inf`},
		{"unstack(§zeros(10**5))", "65536 arrays"},
		{"9 §** 9 ** 9", "4096 bits"},
		{"1 §<< 10**30", "4096 bits"},
		{"(1,) §* 10**15", "2097152 items"},
	},
}

func TestMistakes(t *testing.T) {
	f := newFixture(t)
	for kind, cases := range mistakes {
		for _, c := range cases {
			before, after, _ := strings.Cut(c[0], "§")
			lines := strings.Split(before, "\n")
			_, err := f.run(before + after)
			e, ok := errors.AsType[*Error](err)
			if !ok || !errors.Is(err, kind) || !strings.Contains(err.Error(), c[1]) || strings.Contains(err.Error(), ".go") ||
				e.Line != len(lines) || e.Column != len([]rune(lines[len(lines)-1]))+1 {
				t.Errorf("%q: got %v, want %v with %q", c[0], err, kind, c[1])
			}
		}
	}
}

func TestExcerpt(t *testing.T) {
	ones := strings.Repeat("1+", 500)
	for text, want := range map[string]string{
		"\uFEFFa = 1\r\n\té = $ # \x1b[2J\r\n": "     é = $ #  [2J\n         ^",
		ones + "$" + ones:                      "    ..." + ones[:60] + "$" + ones[:26] + "...\n" + strings.Repeat(" ", 67) + "^",
	} {
		_, err := Parse("", text)
		if e, ok := errors.AsType[*Error](err); !ok || e.Excerpt() != want {
			t.Errorf("got %v\n%s\nwant\n%s", err, e.Excerpt(), want)
		}
	}
}

func TestLimits(t *testing.T) {
	f := newFixture(t)
	repeat := strings.Repeat
	for _, text := range []string{
		repeat(" ", MaxText) + "1",
		repeat("(", 1e5), repeat("[", 1e5), repeat("exp(", 1e5), repeat("m[", 1e5),
		repeat("-", 1e5) + "m", repeat("not ", 1e5) + "m", repeat("1**", 1e5) + "1",
		repeat("1 if 1 else ", 1e4) + "1", "m" + repeat(".T", 1e5), "m" + repeat("[:]", 1e5),
		repeat("9", 1e5),
		"n = 3\n" + repeat("n *= n\n", 100) + "n",
		"t = 1, 2\n" + repeat("t += t\n", 100) + "t",
		"t = 1\n" + repeat("t = [t, t]\n", 30) + "t",
		"t = v\n" + repeat("t = [v, t]\n", 1e4) + "t",
		"[" + repeat("v, ", maxStacked+1) + "]",
	} {
		if _, err := f.run(text); !errors.Is(err, weft.ErrUnsupported) || !strings.Contains(err.Error(), "limit of") {
			t.Errorf("%.30q: got %v", text, err)
		}
	}

	f.expect(t, repeat("1+", 1e5)+"1", "int64 () 100001")
	f.expect(t, repeat("(", maxNesting-1)+"1"+repeat(")", maxNesting-1), "int64 () 1")
	f.expect(t, "sum(["+repeat("-1.0, ", 1e4)+"])", "float64 () -10000.0")
	f.expect(t, repeat("v+", 999)+"v", "int32 (3,) [ 3000 -1000 2000]")
}

// plan requires that text is refused with a place, or is traced and planned. It
// does not run the plan, as a short script can ask for years of work.
func (f fixture) plan(t *testing.T, text string) {
	t.Helper()
	s, err := Parse("", text)
	if err == nil {
		_, err = s.Compile(f.rt).Explain(t.Context(), f.inputs)
	}
	e, ok := errors.AsType[*Error](err)
	if err != nil && (!ok || e.Line < 1 || e.Column < 1 || !strings.HasSuffix(e.Excerpt(), "^") || len(e.Error()) > 4000) {
		t.Errorf("%q: %v", text, err)
	}
}

func TestAnyValueInAnyPlace(t *testing.T) {
	f, r := newFixture(t), rand.New(rand.NewPCG(3, 4))
	values := strings.Fields(`m v v[0] (v>0) m[:0] 0 1 -1 2 True 0.5 nan (2**63) (-2**63) (2**62) (10**400) None ... 'a' int8 uint64
		() [] (0,) (1,0) [1,2] [[]] (m,) [None] [1,v] ((1,),2) (10**30,1) finfo(m)`)
	forms := []string{"$ if $ else $", "not $", "-$", "~$", "($)[$]", "($)[$, $]", "($)[$:$:$]", "a, b = $; a", "[$, $]", "$ < $ < $",
		"m[$] = $; m", "m[$] -= $; m", "($).at[$].set($)", "m.at[$, $].subtract($)", "pad(m, $, constant_values=$)", "($).eps"}
	for _, symbol := range slices.Sorted(maps.Keys(operators)) {
		forms = append(forms, "$ "+symbol+" $")
	}
	for _, name := range slices.Sorted(maps.Keys(functions)) {
		for n := range functions[name].positional {
			forms = append(forms, name+"($"+strings.Repeat(", $", n)+")")
		}
		for _, p := range functions[name].params[1:] {
			forms = append(forms, name+"(m, "+p.names[0]+"=$)")
		}
	}
	hole := regexp.MustCompile(`\$`)
	for _, form := range slices.Repeat(forms, 30) {
		f.plan(t, hole.ReplaceAllStringFunc(form, func(string) string { return values[r.IntN(len(values))] }))
	}
}

func FuzzScript(f *testing.F) {
	texts, _ := programs(f)
	for i, c := range trials(f) {
		if i%10 == 0 {
			texts = append(texts, "x = y = c = n = m; u = v; s = v[0]; z = m[:0]; "+c.text)
		}
	}
	for _, cases := range mistakes {
		for _, c := range cases {
			texts = append(texts, strings.Replace(c[0], "§", "", 1))
		}
	}
	for _, text := range texts {
		f.Add(text)
	}
	f.Fuzz(newFixture(f).plan)
}
