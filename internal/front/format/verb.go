package format

import (
	"fmt"
	"math/big"
	"strings"

	"github.com/weft/weft/internal/ir/dtype"
)

// Verb returns the style that formats each element as package fmt would under a verb, with the
// flags, width and precision in state. It then pads the words to one width, so that columns line up.
func Verb(state fmt.State, verb rune) Style {
	directive := fmt.FormatString(state, verb)
	_, hasPrecision := state.Precision()
	shortest := !hasPrecision && strings.ContainsRune("vgG", verb) // these print the fewest digits that identify a float
	return func(elements []dtype.Scalar) []string {
		words := make([]string, len(elements))
		for i, s := range elements {
			words[i] = fmt.Sprintf(directive, operand(s, verb, shortest))
		}
		return align(words, 0, state.Flag('-'))
	}
}

// operand returns s as a Go value that suits a verb. Integers suit the verbs of floats too, and bools those of numbers.
func operand(s dtype.Scalar, verb rune, shortest bool) any {
	switch {
	case s.Type == dtype.Bool && (verb == 't' || verb == 'v'):
		return s.Bits != 0
	case s.Type == dtype.Complex128:
		return s.Complex()
	case s.Type == dtype.Complex64:
		return complex64(s.Complex())
	case s.Type == dtype.Float64:
		return s.Float()
	case dtype.IsHalf(s.Type) && isFinite(s) && shortest:
		return shortestHalf(s)
	case s.Type.IsFloat():
		return float32(s.Float())
	case strings.ContainsRune("eEfFgG", verb) && s.Type.IsSigned():
		return new(big.Float).SetInt64(s.Int()) // a float64 would round it
	case strings.ContainsRune("eEfFgG", verb):
		return new(big.Float).SetUint64(s.Bits)
	case s.Type.IsSigned():
		return s.Int()
	}
	return s.Bits
}
