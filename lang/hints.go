package lang

import (
	"cmp"
	"errors"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/weft/weft"
)

// hints turns rows of space-separated words and their hint into a map.
func hints(rows map[string]string) map[string]string {
	byWord := make(map[string]string)
	for words, hint := range rows {
		for word := range strings.FieldsSeq(words) {
			byWord[word] = hint
		}
	}
	return byWord
}

// strayHints is for tokens that have no place in the language.
var strayHints = hints(map[string]string{
	"&&":               `write "and", or &`,
	"||":               `write "or", or |`,
	"!":                `write "not", or ~`,
	"?":                "write a if condition else b, or where(condition, a, b)",
	"~=":               "write !=",
	":=":               "assign with =, on a line of its own",
	".* ./":            "operators already act on each element, so leave out the dot",
	".^":               "a power is written **",
	"/*":               "a comment starts with #",
	"{ }":              "there are no blocks in braces, sets or dictionaries; an array is written [1, 2]",
	"'":                "a transpose is written x.T, and a string ends on its line",
	`"`:                "a string ends on its line",
	":":                "a slice belongs in an index, as in x[1:5]; a range is written arange(1, 5)",
	"=":                "a comparison is written ==",
	"for while":        "a loop is a statement, and there are no comprehensions; use operations on whole arrays, such as sum(x, axis=0)",
	"if elif":          "there is no if statement; write a if condition else b",
	"def lambda class": "a program cannot define functions",
	"return":           "the last line is the result, with no keyword",
	"import from":      "there are no imports; write sum(x) or np.sum(x)",
	"in":               "write isin(value, x)",
	"is":               "write ==",
	"“ ” ‘ ’ − ×":      "this is a typographic character; type the plain one",
})

// syntaxHint returns advice for the next token, which is unexpected, or "".
func (p *parser) syntaxHint() string {
	previous, next := p.previous, p.next
	startsLine := previous.text == "" || previous.text == "\n" || previous.text == ";"
	switch {
	case !utf8.ValidString(next.text) || next.text != "\n" && strings.ContainsFunc(next.text, unicode.IsControl):
		return "a program must be text in UTF-8, not UTF-16 or binary data"
	case startsLine && (next.text == "%" || next.text == "//"):
		return strayHints["/*"]
	case strings.HasSuffix(p.text[:next.pos], "++") || strings.HasSuffix(p.text[:next.pos], "--"):
		return "write x += 1 or x -= 1"
	case next.text == "*" && (previous.text == "(" || previous.text == ","):
		return "tuples are not unpacked with *; pass one whole, or join two with +"
	case p.kernel != nil && next.kind == nameToken && p.namesType(previous.text):
		return "names are not declared; write tmp = value, or with a cast tmp = float32(value)"
	case previous.text == ")" && strayHints[next.text] == "" && p.namesType(lastParenthesized(p.text[:previous.pos])):
		return "a cast is written as a call, as in float32(x)"
	case next.kind == nameToken && (isDType(constants[previous.text]) || previous.text == "double"):
		return "names are not declared; write y = x.astype(float32)"
	case next.text == ";" && !startsLine && previous.kind == literalToken:
		return "a matrix is written [[1, 2], [3, 4]]"
	}
	return strayHints[next.text]
}

// namesType reports whether a word would be, or begin, the name of a type in C or in a kernel.
func (p *parser) namesType(word string) bool {
	_, err := weft.ParseDType(word)
	return err == nil || cTypeWords[word] || p.kernel != nil && p.kernel.hasPlaceholder(word)
}

var cTypeWords = set("auto char const signed unsigned size_t ptrdiff_t int32_t int64_t uint32_t uint64_t")

// lastParenthesized returns what follows the last opening parenthesis of text.
func lastParenthesized(text string) string {
	return strings.TrimSpace(text[strings.LastIndexByte(text, '(')+1:])
}

// refuseIncrement keeps a kernel's ++x from being read as two signs.
func (p *parser) refuseIncrement() {
	if rest := p.text[p.next.pos:]; p.kernel != nil && (strings.HasPrefix(rest, "++") || strings.HasPrefix(rest, "--")) {
		p.next.refuse("there is no %s; write x += 1 or x -= 1", rest[:2])
	}
}

// cudaHints is for names that the text of a kernel has in CuPy.
var cudaHints = hints(map[string]string{
	"_ind":                        "write i for the position, and n for _ind.size()",
	"_in_ind _out_ind":            "n is how many elements are merged, which is _in_ind.size() / _out_ind.size()",
	"_i _j _J":                    "i is the position of an element among those that are merged",
	"threadIdx blockIdx blockDim": "i is the position of the element",
	"static_cast":                 "a cast is written as a call, as in float32(x)",
})

// suffixHint returns advice for letters that follow a number.
func suffixHint(suffix string) string {
	switch strings.ToLower(suffix) {
	case "j", "i", "im":
		return "an imaginary number is decimal and ends with j, as in 2j"
	case "f", "l", "u", "ul", "ll", "ull":
		return "leave out the suffix, as a number takes the type of the array beside it"
	}
	return "a product is written with *, as in 2 * x"
}

func bitwiseHint(op *operator) string {
	if op.precedence == xoring {
		return "a power is written **"
	}
	return "put each comparison in parentheses, as in (x > 0) & (x < 1)"
}

const (
	wantInteger = "an integer"
	wantNumber  = "a number"
	wantReal    = "a real number"
)

// conversionHint returns advice, as a last clause, for a v that is not what was wanted.
func conversionHint(v value, want string) string {
	switch {
	case isArray(v) && (want == wantInteger || want == wantNumber):
		return "; it is needed before any array is computed, so it must come from numbers and shapes"
	case isComplex(v) && want == wantReal:
		return "; use real(), imag() or abs()"
	case isFloat(v) && want == wantInteger:
		return "; use // or int()"
	}
	return ""
}

// foreignModules are mistaken for np, when they come before a dot.
var foreignModules = set("cp jax jnp math scipy tf torch")

// nameHints is for names that mean something elsewhere.
var nameHints = hints(map[string]string{
	"NULL null nil": "write None",
	"end":           "the last element is x[-1], and a slice to the end is x[i:]",
	"double":        "write float64",
	"single":        "write float32",
	"M_PI":          "write pi",
	"INFINITY":      "write inf",
})

var functionHints = hints(map[string]string{
	"print printf disp": "the last line is the result, and is printed",
	"range":             "write arange, except in for i in range(n):",
	"length numel":      "write len(x) or x.size",
	"sub":               "write subtract",
	"mul":               "write multiply",
	"div":               "write divide",
	"dim":               "write x.ndim",
	"unsqueeze":         "write expand_dims",
	"ln":                "write log",
	"load loadtxt open": "a program reads no files; arrays are passed in as inputs",
	"from_dlpack":       "arrays are passed in as inputs",
	"add.at subtract.at multiply.at maximum.at minimum.at put": "write x = x.at[i].add(value), or likewise with set, subtract, multiply, min or max",
	"partition argpartition":                                   "write sort, argsort or top_k",
	"sort_complex":                                             "write sort, which orders complex numbers by their real parts first",
	"item tolist":                                              "leave it out; an array with no axes acts as a number",
})

// absences says why there are no functions with these names.
var absences = hints(map[string]string{
	"trim_zeros":                             "find the ends with flatnonzero",
	"intersect1d union1d setdiff1d setxor1d": "use unique and isin, as in unique(a[isin(a, b)])",
})

// absence returns why weft has no function or dtype of this name by design, or "".
func absence(name string) string {
	return cmp.Or(absences[name], absentType(name))
}

// absentType is absence for a dtype. Short ones, such as c8, are more likely a user's own names.
func absentType(name string) string {
	_, err := weft.ParseDType(name)
	if len(name) < 4 || !errors.Is(err, weft.ErrUnsupported) {
		return ""
	}
	return err.Error()[strings.LastIndex(err.Error(), ": ")+2:]
}

// functionHint returns advice, as a last clause, for an unknown function.
func functionHint(name string) string {
	if hint := functionHints[name]; hint != "" {
		return "; " + hint
	}
	for _, module := range []string{"linalg.", "fft."} {
		if functions[module+name] != nil {
			return "; write " + module + name
		}
	}
	if lookalikes[name] {
		return ""
	}
	if plain, ok := strings.CutSuffix(strings.TrimPrefix(name, "__"), "f"); ok && functions[plain] != nil {
		return "; write " + plain + ", which takes any type"
	}
	if t, err := weft.ParseDType(name); err == nil {
		return "; write " + t.String()
	}
	if plain, ok := strings.CutSuffix(name, "_"); ok { // as PyTorch marks what works in place
		if functions[plain] == nil {
			return ""
		}
		return "; arrays never change, so assign the result of " + plain + " to a name"
	}
	if len(name) == 1 {
		return "; an array is indexed with brackets, as in " + name + "[0]"
	}
	return suggestBuiltin(name, functions)
}
