package format

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/weft/weft/internal/ir/dtype"
)

const (
	maxDecimals = 8

	// An array is written with exponents if a magnitude reaches columnLimit, or
	// is more than maxSpread times another.
	columnLimit = 1e8
	maxSpread   = 1000
)

// Style formats elements of one type as words of one width.
type Style func(elements []dtype.Scalar) []string

// column is the style of NumPy's str.
func column(elements []dtype.Scalar) []string {
	switch t := elements[0].Type; {
	case t.IsComplex():
		return complexColumn(elements)
	case t == dtype.Bool:
		return align(wordsOf(elements), len("False"), false)
	}
	return align(wordsOf(elements), 0, false)
}

// wordsOf returns a word for each real element. The words of floats line up if they are aligned on the right.
func wordsOf(elements []dtype.Scalar) []string {
	words := make([]string, len(elements))
	for i, s := range elements {
		words[i] = string(AppendScalar(nil, s))
	}
	if elements[0].Type.IsFloat() {
		alignFloats(words, elements)
	}
	return words
}

// align pads words to the width of the longest, and to at least the given one.
func align(words []string, width int, left bool) []string {
	for _, word := range words {
		width = max(width, len(word))
	}
	if left {
		width = -width
	}
	for i, word := range words {
		words[i] = fmt.Sprintf("%*s", width, word)
	}
	return words
}

// alignFloats rewrites the words of finite elements so that all have as many
// characters after the point.
func alignFloats(words []string, elements []dtype.Scalar) {
	verb := byte('f')
	if needsExponent(elements) {
		verb = 'e'
	}
	numerals, decimals, exponent := make(map[int]numeral), 0, 0
	for i, s := range elements {
		if isFinite(s) {
			n := brief(s, verb)
			numerals[i], decimals, exponent = n, max(decimals, len(n.fraction)), max(exponent, len(n.exponent))
		}
	}
	for i, n := range numerals {
		if verb == 'f' {
			words[i] = fmt.Sprintf("%s.%-*s", n.whole, decimals, n.fraction)
			continue
		}
		if len(n.fraction) < decimals {
			n = rounded(elements[i], verb, decimals)
		}
		words[i] = fmt.Sprintf("%s.%se%s%0*s", n.whole, n.fraction, n.exponent[:1], exponent-1, n.exponent[1:])
	}
}

func isFinite(s dtype.Scalar) bool { return math.Abs(s.Float()) <= math.MaxFloat64 }

func needsExponent(elements []dtype.Scalar) bool {
	least, most := math.Inf(1), 0.0
	for _, s := range elements {
		if v := math.Abs(s.Float()); v != 0 && isFinite(s) {
			least, most = min(least, v), max(most, v)
		}
	}
	// NumPy makes these comparisons in the array's own type.
	t := elements[0].Type
	narrow := func(v float64) float64 { return dtype.Float(v).To(t).Float() }
	return most >= min(positionalLimit(t), columnLimit) || least < narrow(leastPositional) || narrow(most/least) > maxSpread
}

// numeral is a float in decimal. Its whole part and its exponent carry their signs.
type numeral struct{ whole, fraction, exponent string }

func split(text string) (n numeral) {
	text, n.exponent, _ = strings.Cut(text, "e")
	n.whole, n.fraction, _ = strings.Cut(text, ".")
	return n
}

// brief returns s with the fewest digits that identify it, but at most maxDecimals.
func brief(s dtype.Scalar, verb byte) numeral {
	n := split(string(appendShortest(nil, s, verb)))
	if len(n.fraction) > maxDecimals {
		n = rounded(s, verb, maxDecimals)
		n.fraction = strings.TrimRight(n.fraction, "0")
	}
	return n
}

func rounded(s dtype.Scalar, verb byte, decimals int) numeral {
	return split(strconv.FormatFloat(s.Float(), verb, decimals, 64))
}
