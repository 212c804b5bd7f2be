package format

import (
	"strings"

	"github.com/weft/weft/internal/ir/dtype"
)

// appendComplex appends s as Python writes it, such as (1.5-2j). A real part of +0 is left out, as in 2j.
func appendComplex(dst []byte, s dtype.Scalar) []byte {
	re, im := s.Parts()
	part := func(s dtype.Scalar) string { return strings.TrimSuffix(string(AppendScalar(nil, s)), ".0") }
	if re.Bits == 0 {
		return append(dst, part(im)+"j"...)
	}
	return append(dst, "("+part(re)+signed(part(im))+"j)"...)
}

// complexColumn is NumPy's style for complex elements. It lines up the real parts and the imaginary
// parts as two columns of floats, and puts the j before the padding, as in "1.5+2.j  " above "3. -0.25j".
func complexColumn(elements []dtype.Scalar) []string {
	reals, imaginaries := make([]dtype.Scalar, len(elements)), make([]dtype.Scalar, len(elements))
	for i, s := range elements {
		reals[i], imaginaries[i] = s.Parts()
	}
	words, endings := column(reals), wordsOf(imaginaries)
	for i, ending := range endings {
		digits := strings.TrimRight(ending, " ")
		endings[i] = signed(digits) + "j" + ending[len(digits):]
	}
	for i, ending := range align(endings, 0, false) {
		words[i] += ending
	}
	return words
}

// signed gives a number a plus sign, unless it has a minus.
func signed(number string) string {
	if number[0] == '-' {
		return number
	}
	return "+" + number
}
