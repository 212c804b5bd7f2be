package decompose

import (
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/sys/fault"
)

// requirement is a Bool for each matrix of a batch, and the reason to report where it does not hold.
type requirement struct {
	holds  node
	reason fault.Reason
}

// status returns the result in which a routine reports, for each matrix, the first requirement that does not hold.
func (b builder) status(requirements ...requirement) node {
	return b.statusOf(b.reasons(requirements...))
}

// reasons is status without the positions, for a function that sees only a part of the batch.
func (b builder) reasons(requirements ...requirement) node {
	reasons := b.Const(dtype.Int(0))
	for i := range requirements {
		r := requirements[len(requirements)-1-i]
		reasons = b.Map(kernel.Select, r.holds, reasons, b.Const(dtype.Int(int64(r.reason))))
	}
	return reasons
}

// finite is the requirement that each matrix of x has no NaN and no infinity.
func (b builder) finite(x node) requirement {
	return requirement{b.AllFinite(x, layout.Span(len(x.Shape)-2, 2)), fault.MatrixNotFinite}
}

// statusOf joins each reason that is not 0 with its position.
func (b builder) statusOf(reasons node) node {
	zero, code := b.Const(dtype.Int(0)), b.Map(kernel.Shl, reasons, b.Const(dtype.Int(fault.DetailBits)))
	if size := reasons.Shape.Size(); size != 1 {
		code = b.Map(kernel.Or, code, b.Reshape(b.Iota(dtype.Int64, size), reasons.Shape))
	}
	return b.Map(kernel.Select, b.Map(kernel.Eq, reasons, zero), zero, code)
}

func decomposeStatus(b builder, _ kernel.Routine, args []node) []node {
	return []node{b.statusOf(args[0])}
}
