// Package decimal turns decimal text into the nearest float64. It differs from
// strconv in finding the number's end by itself, so that text is passed over
// once, and in taking either decimal mark. It exists for speed: docs/files.md gives
// the gain for a whole load, which BenchmarkAgainstStrconv in package csv measures.
//
// It imports nothing of weft's.
package decimal

import (
	"encoding/binary"
	"math/bits"
	"strconv"
	"strings"
)

// maxDigits is the most decimal digits that always fit in 64 bits.
const maxDigits = 19

// Scan parses the number that text starts with and returns it with its length,
// which is 0 if there is none. A number is an optional sign, digits with at most
// one mark among them, and an optional exponent after E. In a number with a mark it may
// follow D, as Fortran writes it, but 3D2 is more likely a name. One that is too large is infinite.
func Scan(text []byte, mark byte) (value float64, n int) {
	if len(text) == 0 {
		return 0, 0
	}
	// The sign is a coin toss to the branch predictor, so it is only computed with.
	negative := bit(text[0] == '-')
	start := negative | bit(text[0] == '+')

	mantissa, n := scanDigits(text, start, 0)
	digits, exponent := n-start, 0
	if n < len(text) && text[n] == mark {
		fraction := n + 1
		mantissa, n = scanDigits(text, fraction, mantissa)
		digits, exponent = digits+n-fraction, fraction-n
	}
	if digits == 0 {
		return 0, 0
	}
	fits := digits <= maxDigits || digits-leadingZeros(text[start:n], mark) <= maxDigits
	if hasMark := n-start > digits; n < len(text) && (text[n]|0x20 == 'e' || text[n]|0x20 == 'd' && hasMark) {
		written, end := scanExponent(text, n)
		exponent, n = exponent+written, end
	}
	if value, ok := nearest(mantissa, exponent, negative); ok && fits {
		return value, n
	}
	return parseSlowly(text[:n], mark), n
}

func bit(b bool) int {
	if b {
		return 1
	}
	return 0
}

var smallPowers = [...]uint64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8}

// scanDigits appends the digits from text[i] on to those of value, which may
// wrap, and returns where they end. It takes up to eight at a time.
func scanDigits(text []byte, i int, value uint64) (uint64, int) {
	const ones = 0x0101010101010101
	for i+8 <= len(text) {
		word := binary.LittleEndian.Uint64(text[i:]) ^ '0'*ones
		// A byte is over 9 if it, or it plus 118, has its top bit set. A carry
		// can spoil only the bytes after the first such one.
		n := bits.TrailingZeros64((word|(word+118*ones))&(0x80*ones)) / 8
		value = value*smallPowers[n] + join(word<<uint(64-8*n))
		if n < 8 {
			return value, i + n
		}
		i += 8
	}
	for ; i < len(text) && text[i]-'0' <= 9; i++ {
		value = value*10 + uint64(text[i]-'0')
	}
	return value, i
}

// join returns the number whose digits are the bytes of word, lowest byte first.
// Each step joins neighbours: digits into pairs, those into fours, those into one.
func join(word uint64) uint64 {
	word = word * (10<<8 + 1) >> 8 & 0x00ff00ff00ff00ff
	word = word * (100<<16 + 1) >> 16 & 0x0000ffff0000ffff
	return word * (10000<<32 + 1) >> 32
}

// scanExponent parses the exponent whose letter is text[at] and returns where it
// ends, which is at if no digits follow.
func scanExponent(text []byte, at int) (exponent, end int) {
	const huge = 1e8 // beyond the length of any number, so its digits cannot make up for it
	start, negative := at+1, 0
	if start < len(text) {
		negative = bit(text[start] == '-')
		start += negative | bit(text[start] == '+')
	}
	for end = start; end < len(text) && text[end]-'0' <= 9; end++ {
		exponent = min(exponent*10+int(text[end]-'0'), huge)
	}
	if end == start {
		return 0, at
	}
	return exponent * (1 - 2*negative), end
}

func leadingZeros(digits []byte, mark byte) (n int) {
	for _, c := range digits {
		if c != '0' && c != mark {
			break
		}
		n += bit(c == '0')
	}
	return n
}

func parseSlowly(number []byte, mark byte) float64 {
	plain := strings.Map(func(c rune) rune {
		switch c {
		case rune(mark):
			return '.'
		case 'D', 'd':
			return 'e'
		}
		return c
	}, string(number))
	value, _ := strconv.ParseFloat(plain, 64) // the only error left comes with an infinity
	return value
}
