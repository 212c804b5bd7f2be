package kernel

import (
	"fmt"
	"slices"

	"github.com/weft/weft/internal/ir/layout"
)

// Fourier is the routine for a discrete Fourier transform of any length. No target has it, so it is always decomposed.
//
// Its argument and its result are float32 or float64, of shape (…, length, columns, parts). Each column is transformed by
// itself. The last axis has a real and an imaginary part, or only the first for the signal of a real transform. The
// spectrum of that has Length/2 + 1 elements, and the inverse ignores the imaginary parts that its symmetry makes 0.
type Fourier struct {
	Length  int // of the signal
	Real    bool
	Inverse bool    // it goes from the spectrum to the signal, with a positive exponent
	Scale   float64 // multiplies the plain sums, in both directions
}

// Name implements [Routine].
func (Fourier) Name() string { return "fourier" }

// String implements [Routine].
func (f Fourier) String() string {
	return fmt.Sprintf("fourier(length=%d, real=%v, inverse=%v, scale=%v)", f.Length, f.Real, f.Inverse, f.Scale)
}

// CoreAxes implements [Routine].
func (Fourier) CoreAxes() int { return 3 }

// Bins returns the length of the spectrum.
func (f Fourier) Bins() int {
	if f.Real {
		return f.Length/2 + 1
	}
	return f.Length
}

// Results implements [Routine].
func (f Fourier) Results(args []*layout.Layout) []*layout.Layout {
	shape := slices.Clone(args[0].Shape)
	core := shape[len(shape)-3:]
	if core[0], core[2] = f.Bins(), 2; f.Real && f.Inverse {
		core[0], core[2] = f.Length, 1
	}
	return []*layout.Layout{layout.Dense(args[0].Type, shape)}
}

// LineFourier is the [Fourier] that a CPU has. Its length is one line, as package dft
// defines that. If there is only one column, it may also be the product of two.
type LineFourier struct{ Fourier }

// Name implements [Routine].
func (LineFourier) Name() string { return "line_fourier" }

// String implements [Routine].
func (f LineFourier) String() string { return "line_" + f.Fourier.String() }
