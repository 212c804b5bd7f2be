package weft

import "github.com/weft/weft/internal/front/ops"

// ConvolveMode says which part of a convolution or a correlation is returned.
type ConvolveMode uint8

// The modes, as in NumPy. The vectors have n and m elements, and n is the greater.
const (
	ConvolveFull  ConvolveMode = ConvolveMode(ops.ConvolveFull)  // the n+m-1 shifts at which they overlap at all
	ConvolveSame  ConvolveMode = ConvolveMode(ops.ConvolveSame)  // the middle n of those
	ConvolveValid ConvolveMode = ConvolveMode(ops.ConvolveValid) // the n-m+1 at which one lies wholly inside the other
)

// Convolve returns the convolution of two vectors, which is Σ x[k-j] y[j] at each shift k. It sums the
// terms directly, in time proportional to the product of the lengths. So integers are exact, and a NaN
// reaches only the results that it is a term of.
func (x *Array) Convolve(y *Array, mode ConvolveMode) *Array {
	return apply(ops.Convolve.With(ops.ConvolveMode(mode)), x, y)
}

// Correlate returns the cross-correlation of two vectors, which is Σ x[k+j] conj(y[j]) at each shift k.
// It is otherwise like [Array.Convolve].
func (x *Array) Correlate(y *Array, mode ConvolveMode) *Array {
	return apply(ops.Correlate.With(ops.ConvolveMode(mode)), x, y)
}

// InterpConfig holds the options of [Array.Interp]. Each is a number, or an array with no axes.
type InterpConfig struct {
	// Left and Right are the results before the first point and after the last. By default they are those points' values.
	Left, Right Operand
	// Period makes the function repeat, as for angles. The points may then be in any order, and Left and
	// Right have no effect. It sorts the points, and so needs a CPU.
	Period Operand
}

// Interp returns the piecewise linear function through some points at each element of x. The vector xp has the
// points' positions, and fp their values. The result is float64, or complex128 if fp is complex.
//
// Positions that decrease, or are NaN, are [ErrArgument]. At a point, the gradient for x is the slope to the right of it,
// and at the last point the slope to its left.
func (x *Array) Interp(xp, fp *Array, c InterpConfig) *Array {
	given, operands := optionalOperands(c.Left, c.Right, c.Period)
	op := ops.Interp.With(ops.InterpAttrs{Given: given, Float: x.Runtime().widestFloat()})
	return apply(op, append([]Operand{x, xp, fp}, operands...)...)
}

// optionalOperands returns the operands that are not nil, and says which those are.
func optionalOperands[T comparable](all ...T) (given ops.Given, operands []Operand) {
	var none T
	for _, o := range all {
		if given = append(given, o != none); o != none {
			operands = append(operands, o)
		}
	}
	return given, operands
}
