package csv

import (
	"bytes"
	"math"
	"regexp"
	"strconv"
	"strings"
	"unicode"

	"github.com/weft/weft/arrayio/internal/decimal"
)

// scanNumber is a variable only so that BenchmarkAgainstStrconv can replace it.
var scanNumber = decimal.Scan

// nan has the bits of NumPy's NaN, which Go's has not.
var nan = math.Float64frombits(0x7ff8 << 48)

// spelled holds the values that are written as words, in lower case.
var spelled = map[string]float64{
	"nan": nan, "+nan": nan, "-nan": nan, "true": 1, "false": 0,
	"inf": math.Inf(1), "+inf": math.Inf(1), "-inf": math.Inf(-1),
	"infinity": math.Inf(1), "+infinity": math.Inf(1), "-infinity": math.Inf(-1),
}

// isMissing reports whether cell is how some program writes "no value".
func isMissing(cell []byte) bool {
	const longest = len("#DIV/0!")
	if len(cell) == 0 || len(cell) > longest {
		return len(cell) == 0
	}
	switch strings.ToLower(strings.TrimSpace(decode(cell))) {
	case "", "na", "n/a", "<na>", "null", "none", `\n`, "?", "-",
		"#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!":
		return true
	}
	return false
}

// A reading says what a cell turned out to be.
type reading uint8

const (
	notNumber reading = iota
	plainNumber
	groupedNumber // a whole number with one separator, such as 1,234
)

// readNumber reads a cell whose decimal mark is given. The other mark, a space
// or an apostrophe may separate thousands.
func readNumber(cell []byte, mark byte) (float64, reading) {
	if value, n := scanNumber(cell, mark); n == len(cell) && n > 0 {
		return value, plainNumber
	}
	text := strings.Map(toASCII, strings.TrimSpace(decode(cell)))
	if value, ok := spelled[strings.ToLower(text)]; ok {
		return value, plainNumber
	}
	digits, separators := ungroup(fromFortran(text), mark)
	value, n := scanNumber(digits, mark)
	switch {
	case n == 0 || n < len(digits):
		return 0, notNumber
	case separators == 1 && bytes.IndexByte(digits, mark) < 0:
		return value, groupedNumber
	}
	return value, plainNumber
}

// oddExponent matches two forms of Fortran's: 1.0Q+00 for quadruple precision, and
// 0.125-100, in which an exponent of three digits has taken the place of the letter.
var oddExponent = regexp.MustCompile(`^([+-]?\d*[.,]\d*)[qQ]([+-]\d+)$|^([+-]?\d?[.,]\d{3,})([+-][1-3]\d\d)$`)

// fromFortran gives an odd exponent the letter e, and leaves other text as it is.
func fromFortran(text string) string {
	if strings.LastIndexAny(text, "+-") < 2 { // which spares most text the search
		return text
	}
	return oddExponent.ReplaceAllString(text, "${1}${3}e${2}${4}")
}

// toASCII replaces the typographic minus, and the full-width forms that East Asian
// keyboards type.
func toASCII(r rune) rune {
	switch {
	case r == '\u2212':
		return '-'
	case '！' <= r && r <= '～':
		return r - '！' + '!'
	}
	return r
}

// isAccounting reports whether cell is a negative number as ledgers write it, (5)
// or 5-. Elsewhere those are an uncertainty or an open range, so neither is read.
func isAccounting(cell []byte) bool {
	inner, marked := bytes.CutSuffix(cell, []byte("-"))
	if len(cell) > 2 && cell[0] == '(' && cell[len(cell)-1] == ')' {
		inner, marked = cell[1:len(cell)-1], true
	}
	return marked && kindOf(inner) == number
}

// complexNumber matches the ways in which Python, R, Matlab and Julia write one: (1+2j), 2j, 1.5e-3-2i, 1.0 + 2.0im.
var complexNumber = regexp.MustCompile(`(?i)^\s*\(?[+-]?(` + unsignedReal + `\s*[+-]\s*)?` + unsignedReal + `(j|i|im)\)?\s*$`)

const unsignedReal = `((\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?|nan|inf)`

// isSignedComplex reports whether cell is a complex number with a sign in it. One with none, such as 2j, could be a column's name.
func isSignedComplex(cell []byte) bool {
	return bytes.ContainsAny(cell, "+-") && complexNumber.Match(cell)
}

// ungroup removes the separators from a number that starts with one to three
// digits and goes on in groups of three, and counts them. It leaves other text as it is.
func ungroup(text string, mark byte) (digits []byte, separators int) {
	unsigned := strings.TrimLeft(text, "+-")
	first := leadingDigits(unsigned)
	if first < 1 || first > 3 || unsigned[0] == '0' {
		return []byte(text), 0
	}
	rest := unsigned[first:]
	digits = []byte(text[:len(text)-len(rest)])
	for _, separator := range [...]string{",", ".", " ", "'", "\u00a0", "\u2009", "\u202f", "\u2019"} {
		for separator[0] != mark && strings.HasPrefix(rest, separator) && leadingDigits(rest[len(separator):]) == 3 {
			rest = rest[len(separator):]
			digits, rest, separators = append(digits, rest[:3]...), rest[3:], separators+1
		}
		if separators > 0 {
			break
		}
	}
	return append(digits, rest...), separators
}

func leadingDigits(text string) int {
	n := 0
	for n < len(text) && '0' <= text[n] && text[n] <= '9' {
		n++
	}
	return n
}

// isLong is a quick test for the values that isRounded can be true of.
func isLong(value float64) bool { return math.Abs(value) >= 1<<53 }

// isRounded reports whether cell is an integer that value is not exactly, as
// happens to long identifiers and to timestamps in nanoseconds.
func isRounded(cell []byte, value float64) bool {
	digits := string(bytes.TrimLeft(cell, "+-0"))
	return leadingDigits(digits) == len(digits) && digits != strconv.FormatFloat(math.Abs(value), 'f', 0, 64)
}

// A kind is what a cell looks like before the notation of numbers is known.
type kind uint8

const (
	missing kind = iota
	number       // with one decimal mark or the other
	figure       // digits and no letters, as in a date or a price, or a complex number: data, though unreadable
	word
)

func kindOf(cell []byte) kind {
	if _, r := readNumber(cell, '.'); r != notNumber {
		return number
	}
	if isMissing(cell) {
		return missing
	}
	if _, r := readNumber(cell, ','); r != notNumber {
		return number
	}
	if text := decode(cell); strings.ContainsFunc(text, unicode.IsDigit) && !strings.ContainsFunc(text, unicode.IsLetter) || isSignedComplex(cell) {
		return figure
	}
	return word
}
