package lang

import (
	"cmp"
	"math"
	"math/big"
	"slices"
	"strings"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/ir/layout"
)

// argument is a value with the place and the role in which it is used. Its
// methods convert it, and fail at that place if they cannot.
type argument struct {
	pos
	value    value
	e        *evaluator
	role     string // a parameter's name, or words such as "an index"
	function string // whose parameter it is, if it is one
	omitted  bool   // which for a few parameters differs from None
}

// with returns another value in the same place and role.
func (a argument) with(v value) argument {
	a.value = v
	return a
}

// or gives a parameter that was left out a default other than None.
func (a argument) or(otherwise value) argument {
	if a.omitted {
		return a.with(otherwise)
	}
	return a
}

func (a argument) mustBe(kind error, want string) {
	role := a.role
	if a.function != "" {
		role = a.function + ": " + role
	}
	a.fail(kind, "%s must be %s, not %s%s", role, want, a.e.describe(a.value), conversionHint(a.value, want))
}

func (a argument) bigInteger() *big.Int {
	n, ok := a.value.(*big.Int)
	if !ok {
		a.mustBe(weft.ErrArgument, wantInteger)
	}
	return n
}

func (a argument) integer() int {
	n := a.bigInteger()
	if integer(saturated(n)).Cmp(n) != 0 {
		a.refuse("%s is too large to be a length, an axis or a position", describe(n))
	}
	return saturated(n)
}

// saturated returns the int that is nearest to n, leaving out the one that cannot be negated.
func saturated(n *big.Int) int {
	if n.CmpAbs(integer(math.MaxInt)) > 0 {
		return n.Sign() * math.MaxInt
	}
	return int(n.Int64())
}

func (a argument) integerOr(otherwise int) int {
	if a.value == nil {
		return otherwise
	}
	return a.integer()
}

// integers returns a shape or a set of axes, which may be a single integer.
func (a argument) integers() []int {
	if s, ok := a.value.(*sequence); ok {
		a.limit(len(s.items), layout.MaxRank, "axes")
	}
	return a.counts()
}

// counts is integers for a sequence of any length.
func (a argument) counts() []int {
	s, ok := a.value.(*sequence)
	if !ok {
		return []int{a.integer()}
	}
	a.e.spend(a.pos, len(s.items))
	all := make([]int, len(s.items))
	for i, item := range s.items {
		all[i] = a.with(item).integer()
	}
	return all
}

func (a argument) float() float64 {
	if n, ok := whole(a.value); ok {
		v, _ := n.Float64()
		return v
	}
	v, ok := a.value.(float64)
	if !ok && isNumber(a.value) {
		a.mustBe(weft.ErrDType, wantReal)
	} else if !ok {
		a.mustBe(weft.ErrArgument, wantNumber)
	}
	return v
}

// complex returns any static number as a complex one.
func (a argument) complex() complex128 {
	if z, ok := a.value.(complex128); ok {
		return z
	}
	return complex(a.float(), 0)
}

// inexact returns a static number as a float, unless it is complex.
func (a argument) inexact() argument {
	if isComplex(a.value) {
		return a
	}
	return a.with(a.float())
}

func (a argument) floatOr(otherwise float64) float64 {
	if a.value == nil {
		return otherwise
	}
	return a.float()
}

// choice returns the position of a string among some words, or 0 for None.
func (a argument) choice(words ...string) int {
	word, _ := a.value.(string)
	i := slices.Index(words, word)
	if i < 0 && a.value != nil {
		a.mustBe(weft.ErrArgument, `one of "`+strings.Join(words, `", "`)+`"`)
	}
	return max(i, 0)
}

// number returns a static number as a Go number, which weft takes as weak.
func (a argument) number() weft.Operand {
	switch v := a.value.(type) {
	case bool, complex128:
		return v
	case *big.Int:
		if v.IsInt64() {
			return v.Int64()
		}
		if !v.IsUint64() {
			a.fail(weft.ErrDType, "the integer %s does not fit in 64 bits; make it a float", describe(v))
		}
		return v.Uint64()
	}
	return a.float()
}

// operand returns an array, or a weak number that is to be combined with other.
func (a argument) operand(other value) weft.Operand {
	if !isNumber(a.value) {
		return a.array()
	}
	if n, ok := a.value.(*big.Int); ok && !n.IsInt64() && isInexact(other) {
		return a.float()
	}
	return a.number()
}

// operandOrNil is operand for a parameter that may be None.
func (a argument) operandOrNil(other value) weft.Operand {
	if a.value == nil {
		return nil
	}
	return a.operand(other)
}

func operands(a, b argument) (x, y weft.Operand) { return a.operand(b.value), b.operand(a.value) }

// truth returns what Python makes of a static value as a condition.
func (a argument) truth() bool {
	switch v := a.value.(type) {
	case nil:
		return false
	case *sequence:
		return len(v.items) > 0
	}
	return a.complex() != 0
}

// flag returns an option such as keepdims, which is False if it was left out.
func (a argument) flag() bool {
	if _, ok := whole(a.value); !ok && a.value != nil {
		a.mustBe(weft.ErrArgument, "True or False")
	}
	return a.truth()
}

func (a argument) dtype() weft.DType {
	if name, ok := a.value.(string); ok {
		t, err := weft.ParseDType(name[:min(len(name), 60)])
		a.check(cmp.Or(a.function, "dtype"), err)
		return t
	}
	t, ok := a.value.(weft.DType)
	if !ok {
		a.mustBe(weft.ErrDType, "a dtype such as float32")
	}
	return t
}

func (a argument) dtypeOr(otherwise weft.DType) weft.DType {
	if a.value == nil {
		return otherwise
	}
	return a.dtype()
}

// length returns the number of items in a sequence, or along an array's first axis.
func (a argument) length() int {
	if s, ok := a.value.(*sequence); ok {
		return len(s.items)
	}
	x, ok := a.value.(*array)
	if !ok || x.Rank() == 0 {
		a.mustBe(weft.ErrShape, "a tuple, or an array with an axis")
	}
	return x.Dim(0)
}

// item returns one of the items that length counts.
func (a argument) item(i int) value {
	if s, ok := a.value.(*sequence); ok {
		return s.items[i]
	}
	return a.checked("index", a.array().Slice(weft.At(i)))
}

// arrays returns each item as an array.
func (a argument) arrays() []*array {
	a.spendParts(a.length())
	all := make([]*array, a.length())
	for i := range all {
		all[i] = a.with(a.item(i)).array()
	}
	return all
}

// spendParts counts n arrays that one call joins or returns against the limits.
func (a argument) spendParts(n int) {
	a.limit(n, maxParts, "arrays in one call")
	a.e.spend(a.pos, n)
}

// tuple returns the results of the function that a was passed to, unless one failed.
func (a argument) tuple(results ...*array) *sequence {
	items := make([]value, len(results))
	for i, x := range results {
		items[i] = a.checked(a.function, x)
	}
	return a.e.sequence(a.pos, items, false)
}

// namedTuple is tuple for results that are also attributes, as in linalg.slogdet(a).sign.
func (a argument) namedTuple(names []string, results ...*array) *sequence {
	tuple := a.tuple(results...)
	tuple.names = names
	return tuple
}
