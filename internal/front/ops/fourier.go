package ops

import (
	"math"
	"slices"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/sys/fault"
)

// FourierNorm says which direction of a Fourier transform is divided by the length.
type FourierNorm uint8

// The norms, as in numpy.fft.
const (
	NormBackward FourierNorm = iota
	NormOrtho                // both are divided by its square root
	NormForward
)

// FourierAttrs is the attributes of the Fourier transforms.
type FourierAttrs struct {
	// Lengths has the length of the signal along each of Axes. The operand is cut or padded with zeros to
	// suit. Nil keeps the lengths that it has, and so does -1 in a transform of two or more axes.
	Lengths []int
	Axes    []int // nil for the last ones
	Norm    FourierNorm
}

// The transforms of numpy.fft. Each comes for one axis, for two, and for any number.
var (
	FFT   = fourierForms("fft", fourierKind{})
	IFFT  = fourierForms("ifft", fourierKind{inverse: true})
	RFFT  = fourierForms("rfft", fourierKind{real: true})
	IRFFT = fourierForms("irfft", fourierKind{real: true, inverse: true})
	HFFT  = fourierForms("hfft", fourierKind{real: true, inverse: true, hermitian: true})
	IHFFT = fourierForms("ihfft", fourierKind{real: true, hermitian: true})
)

// fourierKind tells the transforms apart. A Hermitian one is a real one with the roles of signal
// and spectrum exchanged. So it conjugates its complex side, and its norm counts the other way.
type fourierKind struct{ real, inverse, hermitian bool }

func fourierForms(name string, kind fourierKind) (forms [3]Family[FourierAttrs]) {
	for i, suffix := range []string{"", "2", "n"} {
		forms[i] = defineWith(name+suffix, weakOwn, func(b builder, in []node, a FourierAttrs) node {
			return b.fourier(in[0], kind, a.resolve(in[0].Shape, kind, (i+1)%3))
		}).takingComplex()
	}
	return forms
}

// resolve checks the attributes, and fills in all the axes and lengths. The transform
// usually has some number of axes, which is 0 for all. If that is 1, it can have no more.
func (a FourierAttrs) resolve(shape layout.Shape, kind fourierKind, usual int) FourierAttrs {
	switch {
	case a.Axes != nil:
	case usual > 0:
		a.Axes = layout.Span(-usual, usual)
	case a.Lengths != nil:
		a.Axes = layout.Span(-len(a.Lengths), len(a.Lengths))
	default:
		a.Axes = layout.Span(0, len(shape))
	}
	switch {
	case a.Norm > NormForward:
		refuse(fault.Argument, "%d is not a Norm", a.Norm)
	case usual == 1 && len(a.Axes) != 1:
		refuse(fault.Argument, "it transforms one axis, not %d", len(a.Axes))
	case a.Lengths != nil && len(a.Lengths) != len(a.Axes):
		refuse(fault.Argument, "%d lengths given for %d axes", len(a.Lengths), len(a.Axes))
	case kind.real && len(a.Axes) == 0:
		refuse(fault.Argument, "it needs at least one axis")
	}
	resolved := FourierAttrs{Norm: a.Norm}
	for i, axis := range a.Axes {
		axis = must(layout.Axis(axis, len(shape)))
		n := shape[axis]
		if a.Lengths == nil && kind.real && kind.inverse && i == len(a.Axes)-1 {
			n = 2 * (n - 1)
		} else if a.Lengths != nil && (a.Lengths[i] != -1 || usual == 1) {
			n = a.Lengths[i]
		}
		if n < 1 {
			refuse(fault.Argument, "the length of the transform along axis %d of shape %v must be at least 1, not %d", axis, shape, n)
		}
		resolved.Axes, resolved.Lengths = append(resolved.Axes, axis), append(resolved.Lengths, n)
	}
	return resolved
}

// fourier transforms one axis after another. The last of the axes is the one on whose other side the numbers may be real.
func (b builder) fourier(x node, kind fourierKind, a FourierAttrs) node {
	if len(a.Axes) == 0 {
		return x
	}
	if kind.real && !kind.inverse && x.Type.IsComplex() {
		refuse(fault.DType, "the signal must be real, not %v; use fft, or take the real part", x.Type)
	}
	given, order := x.Type, layout.Span(0, len(a.Axes))
	if !kind.real || !kind.inverse {
		slices.Reverse(order)
	}
	if x = b.Cast(x, fourierType(given)); kind.hermitian {
		x = b.Conj(x)
	}
	for _, i := range order {
		n := a.Lengths[i]
		t := kernel.Fourier{Length: n, Real: kind.real && i == len(a.Axes)-1, Inverse: kind.inverse, Scale: 1}
		if backward := kind.inverse != kind.hermitian; a.Norm == NormOrtho {
			t.Scale = 1 / math.Sqrt(float64(n))
		} else if backward == (a.Norm == NormBackward) {
			t.Scale = 1 / float64(n)
		}
		x = b.fourierAlong(x, a.Axes[i], t)
	}
	if kind.hermitian {
		x = b.Conj(x)
	}
	if given.IsFloat() && x.Type.IsFloat() { // NumPy gives halves back
		return b.Cast(x, given)
	}
	return x
}

// fourierType returns the type in which an operand is transformed.
func fourierType(t dtype.DType) dtype.DType {
	if dtype.IsInexact(t) {
		return computeType(t)
	}
	return dtype.Float64
}

// fourierAlong applies one routine along an axis of x, which it first cuts or pads to the length that the routine takes.
func (b builder) fourierAlong(x node, axis int, t kernel.Fourier) node {
	length := t.Length
	if t.Inverse {
		length = t.Bins()
	}
	x = b.withLength(x, axis, length)
	shape, parts := slices.Clone(x.Shape), 1
	if !t.Real || t.Inverse {
		x, parts = b.Pairs(b.Cast(x, dtype.ComplexOf(x.Type))), 2
	}
	folded := slices.Concat(shape[:axis], layout.Shape{length, shape[axis+1:].Size(), parts})
	check(folded.Check())
	y := b.CallRoutine(t, b.Reshape(x, folded))[0]
	if shape[axis] = y.Shape[axis]; t.Real && t.Inverse {
		return b.Reshape(y, shape)
	}
	return b.Pairs(b.Reshape(y, append(shape, 2)))
}

// withLength cuts x to n elements along an axis, or pads its end with zeros.
func (b builder) withLength(x node, axis, n int) node {
	if n <= x.Shape[axis] {
		return b.slice(x, axis, 0, n)
	}
	rest := slices.Clone(x.Shape)
	rest[axis] = n - rest[axis]
	check(rest.Check())
	return b.concat(axis, x, b.full(dtype.Scalar{Type: x.Type}, rest))
}

// FrequencyAttrs is the attributes of FFTFreq and RFFTFreq.
type FrequencyAttrs struct {
	Type    dtype.DType
	Length  int
	Spacing float64 // between samples
}

// FFTFreq and RFFTFreq give the frequency of each bin of FFT and RFFT. They have no operands.
var (
	FFTFreq  = frequencies("fftfreq", false)
	RFFTFreq = frequencies("rfftfreq", true)
)

func frequencies(name string, isReal bool) Family[FrequencyAttrs] {
	return defineWith(name, weakOwn, func(b builder, _ []node, a FrequencyAttrs) node {
		n := a.Length
		switch needFloat(validType(a.Type)); {
		case n < 1:
			refuse(fault.Argument, "the length must be at least 1, not %d", n)
		case a.Spacing == 0:
			refuse(fault.Argument, "the spacing of the samples cannot be 0")
		}
		check(layout.Shape{n}.Check())
		k := b.Iota(indexType(n), kernel.Fourier{Length: n, Real: isReal}.Bins())
		if !isReal {
			k = b.where(b.below(k, float64((n+1)/2)), k, b.withConst(kernel.Sub, k, float64(n)))
		}
		return b.Cast(b.times(b.Cast(k, computeType(a.Type)), 1/(float64(n)*a.Spacing)), a.Type)
	})
}

// FFTShift moves the frequency 0 to the middle of some axes, or of all if they are nil. IFFTShift moves it back.
var (
	FFTShift  = shifting("fftshift", 1)
	IFFTShift = shifting("ifftshift", 0)
)

// shifting returns the op that moves the first half of each axis to its end. An odd length is rounded up by some amount.
func shifting(name string, up int) Family[[]int] {
	return defineWith(name, weakOwn, func(b builder, in []node, axes []int) node {
		x := in[0]
		if axes == nil {
			axes = layout.Span(0, len(x.Shape))
		}
		for _, axis := range axes {
			axis = must(layout.Axis(axis, len(x.Shape)))
			half := (x.Shape[axis] + up) / 2
			x = b.concat(axis, b.slice(x, axis, half, x.Shape[axis]-half), b.slice(x, axis, 0, half))
		}
		return x
	}).takingComplex()
}
