package weft

import (
	"github.com/weft/weft/internal/front/ops"
	"github.com/weft/weft/internal/sys/fault"
)

// PadMode says how [Array.Pad] fills a border. The examples pad 1 2 3 by two on each side.
type PadMode uint8

// The modes of numpy.pad that copy.
const (
	PadConstant  PadMode = PadMode(ops.PadConstant)  // 0 0 1 2 3 0 0
	PadEdge      PadMode = PadMode(ops.PadEdge)      // 1 1 1 2 3 3 3
	PadReflect   PadMode = PadMode(ops.PadReflect)   // 3 2 1 2 3 2 1
	PadSymmetric PadMode = PadMode(ops.PadSymmetric) // 2 1 1 2 3 3 2
	PadWrap      PadMode = PadMode(ops.PadWrap)      // 2 3 1 2 3 1 2
)

// PadConfig holds the options of [Array.Pad].
type PadConfig struct {
	// Widths has the border's width before and after each axis, or one pair for all axes.
	Widths [][2]int
	Mode   PadMode
	// Value is for PadConstant: a number, or an array with no axes. Nil means 0.
	Value Operand
}

// Pad returns x with a border.
func (x *Array) Pad(c PadConfig) *Array {
	if c.Value == nil {
		c.Value = 0
	} else if c.Mode != PadConstant {
		return x.fail(ops.Pad.Name, fault.New(fault.Argument, "only a constant border takes a value"))
	}
	return apply(ops.Pad.With(ops.PadAttrs{Mode: ops.PadMode(c.Mode), Widths: c.Widths}), x, c.Value)
}
