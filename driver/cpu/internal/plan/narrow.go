package plan

import (
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/kernel"
)

// narrowSums has 64-bit sums of smaller integers, such as counts, take their
// terms in 32 bits, if the tile has too few of them to overflow that.
func (t *tile) narrowSums() {
	if len(t.Reductions) != 1 || t.Scans() || !t.Reductions[0].Reducer.Folds(kernel.Add) {
		return
	}
	cast := *t.Body.At(t.Reductions[0].Inputs[0])
	if cast.Op != kernel.Cast || cast.Type.Size() != 8 || cast.Type.IsFloat() {
		return
	}
	const halfBits = 16
	from, narrow := t.Body.At(cast.Args[0]).Type, dtype.Uint32
	if _, terms := t.Points(); from.IsFloat() || from.Size() == 8 || terms > 1<<(32-min(8*from.Size(), halfBits)) {
		return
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
		// The upper halves are added apart. What the sum that wraps has beyond them is that of the lower.
		upper := sum(b.Apply(kernel.Shr, x, half(narrow)))
		lower := b.Typed(kernel.Cast, dtype.Uint32, b.Apply(kernel.Sub, sum(x), b.Apply(kernel.Shl, upper, half(narrow))))
		return b.Apply(kernel.Add, b.Apply(kernel.Shl, wide(upper), half(cast.Type)), wide(lower))
	})
	t.Reductions = sums
}
