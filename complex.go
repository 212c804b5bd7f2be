package weft

import "github.com/weft/weft/internal/front/ops"

// Complex returns re + i×im for real operands, of which one must be an array. The result is a
// [Complex64] if they promote to a type that float32 holds, and otherwise a [Complex128].
func Complex(re, im Operand) *Array { return apply(ops.Complex, re, im) }

// Real returns the real parts of x, which are its elements unless it is complex.
func (x *Array) Real() *Array { return apply(ops.Real, x) }

// Imag returns the imaginary parts of x, which are zeros unless it is complex.
func (x *Array) Imag() *Array { return apply(ops.Imag, x) }

// Conj returns the complex conjugates of x, which are its elements unless it is complex.
func (x *Array) Conj() *Array { return apply(ops.Conj, x) }

// Angle returns the angle of each element from the positive real axis, from -π to π.
func (x *Array) Angle() *Array { return apply(ops.Angle, x) }
