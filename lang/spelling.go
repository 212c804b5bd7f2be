package lang

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// suggest returns, as a last clause, the key of known that word may be a misspelling of.
func suggest[V any](word string, known map[string]V) string {
	return nearest(word, slices.Sorted(maps.Keys(known)), min(len(word)/3, 3))
}

// suggestBuiltin is suggest for functions and attributes. It is stricter, since an unknown one
// is often spelt correctly and belongs to NumPy, SciPy or PyTorch, whose names lie close together.
func suggestBuiltin[V any](word string, known map[string]V) string {
	if lookalikes[word] {
		return ""
	}
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(known)), func(name string) bool { return isDerived(word, name) })
	letters := len(word) - strings.LastIndexByte(word, '.') - 1 // a module's name earns no more mistakes
	return nearest(word, names, min(letters/3, max(letters/4, 1), 3))
}

// isDerived reports whether word is name with a prefix or a suffix, which is how libraries name
// a related function: hsplit, nancumsum, sqrtm. A doubled letter or a plural is a slip.
func isDerived(word, name string) bool {
	before, after, found := strings.Cut(word, name)
	isSlip := after == "" && before == name[:1] || before == "" && (after == name[len(name)-1:] || after == "s")
	return found && word != name && !isSlip
}

// lookalikes are real names in Python, NumPy, SciPy, PyTorch and the like that are no functions of
// weft's, and that the rules above would still take for misspellings.
var lookalikes = set(`
	acot acoth arcsine array_equiv atleast_3d bin bitwise_count celu cond conv cor cosd cosm cot coth csch dct det dft dop dst
	elu erfcinv erfi exp1 expi expm expn fill flat flatiter float128 fsum glu gmean hardtanh hmean i1 iat inf info insert inv isarray
	isnat isqrt loc logcumsumexp logm logn lqn mad mae map modf mood mvn nan nanmedian nsum pmap pop random.ranf rmod rrelu selu
	sem sinc sind sinm smm str sumprod svd tail tand tanm tau tmax tmean tmin tri vars`)

// nearest returns the clause for the name that is closest to word, and at most so many edits away.
// Of equals it takes the one that starts most like word.
func nearest(word string, names []string, most int) string {
	best, least := "", most
	for _, name := range names {
		if len(word) > 64 || max(len(name)-len(word), len(word)-len(name)) > least {
			continue
		}
		d := distance(strings.ToLower(word), strings.ToLower(name))
		if d < least || d == least && (best == "" || commonPrefix(word, name) > commonPrefix(word, best)) {
			best, least = name, d
		}
	}
	if best == "" {
		return ""
	}
	return fmt.Sprintf("; did you mean %q?", best)
}

func commonPrefix(a, b string) (n int) {
	for n < min(len(a), len(b)) && a[n] == b[n] {
		n++
	}
	return n
}

// distance counts the insertions, deletions, changes and swaps that turn a into b.
func distance(a, b string) int {
	d := make([][]int, len(a)+1)
	for i := range d {
		d[i] = make([]int, len(b)+1)
		for j := range d[i] {
			switch {
			case i == 0 || j == 0:
				d[i][j] = i + j
			case a[i-1] == b[j-1]:
				d[i][j] = d[i-1][j-1]
			case i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1]:
				d[i][j] = 1 + min(d[i-2][j-2], d[i-1][j], d[i][j-1])
			default:
				d[i][j] = 1 + min(d[i-1][j-1], d[i-1][j], d[i][j-1])
			}
		}
	}
	return d[len(a)][len(b)]
}
