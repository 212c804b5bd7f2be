package plan

import (
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/kernel"
)

// narrowSums has a 64-bit sum of smaller integers, such as a count, add in 32 bits, if
// the tile has too few terms to overflow. It reports whether it did.
func (t *tile) narrowSums() bool {
	if len(t.Reductions) != 1 || t.Scans() || !t.Reductions[0].Reducer.Folds(kernel.Add) {
		return false
	}
	cast := *t.Body.At(t.Reductions[0].Inputs[0])
	if cast.Op != kernel.Cast || cast.Type.Size() != 8 || cast.Type.IsFloat() {
		return false
	}
	const halfBits = 16
	from, narrow := t.Body.At(cast.Args[0]).Type, dtype.Uint32
	if _, terms := t.Points(); from.IsFloat() || from.Size() == 8 || terms > 1<<(32-min(8*from.Size(), halfBits)) {
		return false
	} else if from.IsSigned() {
		narrow = dtype.Int32
	}
	var sums []kernel.Reduction
	t.rewrite(func(b *kernel.Builder, _ kernel.Instr, renamed []kernel.Value) kernel.Value {
		sum := func(term kernel.Value) kernel.Value {
			sums = append(sums, kernel.Reduction{Reducer: kernel.Fold(kernel.Add, narrow), Inputs: []kernel.Value{term}})
			return b.Reduced(narrow, len(sums)-1, 0)
		}
		half := func(t dtype.DType) kernel.Value { return b.Const(dtype.Int(halfBits).To(t)) }
		wide := func(v kernel.Value) kernel.Value { return b.Typed(kernel.Cast, cast.Type, v) }
		x := b.Typed(kernel.Cast, narrow, renamed[cast.Args[0]])
		if from.Size() < 4 {
			return wide(sum(x))
		}
		// Sum the high 16 bits separately. The sum of the low 16 is the wrapped 32-bit total minus high<<16.
		high := sum(b.Apply(kernel.Shr, x, half(narrow)))
		low := b.Typed(kernel.Cast, dtype.Uint32, b.Apply(kernel.Sub, sum(x), b.Apply(kernel.Shl, high, half(narrow))))
		return b.Apply(kernel.Add, b.Apply(kernel.Shl, wide(high), half(cast.Type)), wide(low))
	})
	t.Reductions = sums
	return true
}
