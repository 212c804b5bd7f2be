package kernel

import (
	"math/bits"
	"slices"

	"github.com/weft/weft/internal/ir/dtype"
)

// Contraction describes a kernel that has the form of a matrix product:
//
//	out[batch, row, column] = epilogue(sum over depth of term(left, right))
//	left  = prologue(loads at [batch, row, depth])
//	right = prologue(loads at [batch, column, depth])
//
// The form matters because every column reuses the left operand, and every row
// the right one. A driver can compute an operand once, as it packs it into a
// panel or into local memory, and then run only the term in its innermost loop.
//
// For relu(x @ (float32(w) * 0.01)), the left prologue is the load of x, the right
// one is the load, cast and scaling of w, the term is a multiply, and the epilogue
// is the relu. Squared distances differ only in the term. In a convolution the
// filters are one operand, and the image is the other, with an access that moves
// along both its own dimensions and the depth.
//
// All lists of values are in the body's order. A value that two parts need, such
// as a constant, is listed in both.
type Contraction struct {
	// Each dimension is in exactly one of these sets, and only Batch may be empty.
	// The left operand is the same along Columns, and the right one along Rows.
	// The last dimension that is in either of those two is in Columns.
	Batch, Rows, Columns, Depth DimSet

	// Operands holds the left operand and then the right one.
	Operands [2]Operand

	// Term lists the values that the reductions compute from the operands at each point.
	Term []Value
	// Unshared lists the loads and indices in Term that vary along both rows and
	// columns, such as a mask with an element for every point. Packing cannot help those.
	Unshared []Value
	// SumsProducts says that the kernel's only reduction is a sum, that each operand
	// is one value, and that the term just multiplies the two. Otherwise the
	// kernel may have any term, and any number of reductions of any kind.
	SumsProducts bool
	// Accumulator is the type of the first accumulator of the first reduction.
	Accumulator dtype.DType

	// Epilogue lists the values that the stores need once the reductions have
	// ended, including the Reduced instructions.
	Epilogue []Value
}

// Operand is one side of a contraction.
type Operand struct {
	// Values lists what the term reads from this side, which is what a driver packs.
	// A Bool is listed only if it is a load: a comparison is left to the term.
	Values []Value
	// Prologue lists Values and all that they are computed from.
	Prologue []Value
	// Varies holds the dimensions along which any of Values changes. It may lack
	// the depth, as x does in the sum over k of |x[i] - y[j, k]|.
	Varies DimSet
	// Load is set if the operand is one value that equals an element in memory:
	// a load without a computed offset, perhaps converted to a wider type. The
	// operand is widened if its type is not that of the load's buffer.
	Load Value
}

// Contraction returns the kernel's form as a contraction, or nil if it has none.
// A product of a matrix and a vector has none, as it has no columns.
//
// The form is derived from the body on each call, in linear time. So it works
// both before and after expansion, and its values are those of k as it is now.
func (k *Kernel) Contraction() *Contraction {
	if len(k.Reductions) == 0 || k.Outer < 2 || k.Outer == len(k.Dims) || k.Scans() {
		return nil
	}
	facts := k.Facts()
	passes, stores := k.Passes(facts)
	if len(passes) != 1 || len(passes[0].Stores) > 0 {
		return nil
	}
	var terms, stored []Value
	for _, r := range k.Reductions {
		terms = append(terms, r.Inputs...)
	}
	for _, s := range stores {
		stored = append(stored, s.Value)
	}
	row, column, ok := k.widestMatrix(facts, terms)
	if !ok {
		return nil
	}

	c := &Contraction{Depth: k.InnerDims(), Accumulator: k.Reductions[0].Reducer.Identity[0].Type}
	c.separate(k, facts, terms, row, column)
	left, right := &c.Operands[0], &c.Operands[1]
	c.Rows, c.Columns = left.Varies&^right.Varies&^c.Depth, right.Varies&^left.Varies&^c.Depth
	if !c.Rows.Has(row) || !c.Columns.Has(column) {
		return nil // one side's loads serve only as offsets of loads that nothing shares
	}
	if bits.Len64(uint64(c.Rows)) > bits.Len64(uint64(c.Columns)) {
		c.Rows, c.Columns, *left, *right = c.Columns, c.Rows, *right, *left
	}
	c.Batch = k.OuterDims() &^ c.Rows &^ c.Columns

	for i := range c.Operands {
		o := &c.Operands[i]
		o.Prologue = k.Body.slice(o.Values, nil)
		if len(o.Values) == 1 {
			o.Load = k.widenedLoad(o.Values[0])
		}
	}
	c.SumsProducts = len(terms) == 1 && k.Reductions[0].Reducer.Folds(Add) && len(c.Term) == 1 &&
		k.Body.At(terms[0]).Op == Mul && len(left.Values) == 1 && len(right.Values) == 1
	c.Epilogue = k.Body.slice(stored, nil)
	return c
}

// Crosses reports whether one of two dimensions is among the rows and the other among the columns.
func (c *Contraction) Crosses(d, e int) bool {
	return c.Rows.Has(d) && c.Columns.Has(e) || c.Rows.Has(e) && c.Columns.Has(d)
}

// widestMatrix returns two outer dimensions that can serve as a row and a column:
// for each, the terms read something that varies along it and not along the other.
// It prefers a pair along both of which no read varies, and then the pair whose
// shorter side is longest. With just two reads, all pairs lead to the same form.
func (k *Kernel) widestMatrix(facts []Fact, terms []Value) (row, column int, ok bool) {
	// For each dimension, take the reads that vary along it. together has the
	// dimensions that any of those varies along, and apart those that any does not.
	together, apart := make([]DimSet, k.Outer), make([]DimSet, k.Outer)
	for _, v := range k.Body.slice(terms, nil) {
		if !k.Body.At(v).reads() {
			continue
		}
		for d := range k.Outer {
			if varies := facts[v].Varies; varies.Has(d) {
				together[d], apart[d] = together[d]|varies, apart[d]|^varies
			}
		}
	}
	bestSide, bestClean := 0, false
	for c := k.Outer - 1; c > 0; c-- {
		for r := c - 1; r >= 0; r-- {
			side, clean := min(k.Dims[r], k.Dims[c]), !together[r].Has(c)
			better := clean && !bestClean || clean == bestClean && side > bestSide
			if apart[r].Has(c) && apart[c].Has(r) && better {
				row, column, bestSide, bestClean = r, c, side, clean
			}
		}
	}
	return row, column, bestSide > 0
}

// reads reports whether the instruction has an access.
func (in *Instr) reads() bool { return in.Op == Load || in.Op == Index }

// separate walks back from the terms, and stops at each value that is the same
// along the row or along the column. Those are the operands' values, and what it
// passes on the way is the term. A value that is the same along both goes to the left.
func (c *Contraction) separate(k *Kernel, facts []Fact, terms []Value, row, column int) {
	packed := func(v Value) bool {
		in, varies := k.Body.At(v), facts[v].Varies
		return varies != 0 && (!varies.Has(row) || !varies.Has(column)) && (in.Type != dtype.Bool || in.Op == Load)
	}
	for _, v := range k.Body.slice(terms, packed) {
		varies := facts[v].Varies
		if !packed(v) {
			c.Term = append(c.Term, v)
			if varies != 0 && k.Body.At(v).reads() {
				c.Unshared = append(c.Unshared, v)
			}
			continue
		}
		o := &c.Operands[0]
		if varies.Has(column) {
			o = &c.Operands[1]
		}
		o.Values, o.Varies = append(o.Values, v), o.Varies|varies
	}
}

// slice returns some values and all that they are computed from, in the body's
// order. It does not look behind a Reduced, or a value for which stop, unless nil, holds.
func (b Body) slice(roots []Value, stop func(Value) bool) []Value {
	needed := make([]bool, len(b)+1)
	for _, v := range roots {
		needed[v] = true
	}
	var values []Value
	for v := Value(len(b)); v > 0; v-- {
		if !needed[v] {
			continue
		}
		values = append(values, v)
		if stop == nil || !stop(v) {
			for _, arg := range b.At(v).Operands() {
				needed[arg] = true
			}
		}
	}
	slices.Reverse(values)
	return values
}

// widenedLoad returns the plain load whose number v equals, or 0 if there is none.
// It sees through casts that lose nothing, and through what expansion makes of them.
func (k *Kernel) widenedLoad(v Value) Value {
	var steps []*Instr
	for in := k.Body.At(v); in.Op != Load; in = k.Body.At(v) {
		if in.Op != Cast && in.Op != Convert && in.Op != Bitcast && in.Op != FromHalf && in.Op != Shl {
			return 0
		}
		steps, v = append(steps, in), in.Args[0]
	}
	load := k.Body.At(v)
	if load.Args[0] != 0 {
		return 0
	}
	slices.Reverse(steps)

	// Expansion loads a half as its bits, which the first steps then decode.
	stored := k.Buffers[k.Accesses[load.Imm].Buffer]
	switch {
	case load.Type == stored || stored.IsInteger():
	case stored == dtype.Float16 && len(steps) >= 1 && steps[0].Op == FromHalf:
		steps = steps[1:]
	case stored == dtype.BFloat16 && len(steps) >= 2 && steps[0].Op == Shl && steps[1].Op == Bitcast && steps[1].Type == dtype.Float32 &&
		*k.Body.At(steps[0].Args[1]) == Instr{Op: Const, Type: dtype.Uint32, Imm: 16}:
		steps = steps[2:]
	default:
		return 0
	}
	for _, in := range steps {
		keepsValue := in.Op == Cast || in.Op == Convert || in.Op == Bitcast && in.Type.IsInteger() && k.Body.At(in.Args[0]).Type.IsInteger()
		if !keepsValue || !widens(stored, in.Type) {
			return 0
		}
	}
	return v
}

// widens reports whether one type of number is narrower than another, which has all its values.
func widens(from, to dtype.DType) bool {
	if from == dtype.Bool || to.Size() <= from.Size() {
		return false
	}
	return to.IsFloat() || from.IsInteger() && (to.IsSigned() || !from.IsSigned())
}
