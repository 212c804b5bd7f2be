package operators

import (
	"math"

	"github.com/weft/weft"
	"github.com/weft/weft/fft"
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/onnx/internal/convert"
	"github.com/weft/weft/onnx/internal/length"
)

var spectrumOps = []op{
	{Name: "DFT", Since: 17, Inputs: between(1, 3), Bind: bindDFT},
	{Name: "STFT", Since: 17, Inputs: between(2, 4), Bind: bindSTFT},
	cosineWindow("HannWindow", 0.5, -0.5),
	cosineWindow("HammingWindow", 25.0/46, -21.0/46),
	cosineWindow("BlackmanWindow", 0.42, -0.5, 0.08),
	{Name: "MelWeightMatrix", Since: 17, Inputs: exactly(5), Bind: bindMelWeights, Limits: tableLimit},
}

// signalOf takes ONNX's form of a signal, whose last axis has the real part and perhaps the imaginary one.
func signalOf(c *call, x *array) *array {
	x = widened(x)
	if parts := x.Dim(-1); parts == 2 {
		return weft.Complex(column(x, 0), column(x, 1))
	} else if parts != 1 {
		c.Failf(weft.ErrShape, "the last axis of a signal must have length 1 or 2, not %d", parts)
	}
	return x.Squeeze(-1)
}

// partsOf undoes signalOf.
func partsOf(x *array, t weft.DType) *array {
	if !x.DType().IsComplex() {
		return as(x, t).ExpandDims(-1)
	}
	return as(weft.Stack(-1, x.Real(), x.Imag()), t)
}

// fourier returns the transform with some options that suits x. A one-sided one goes from a real signal, or to one.
func fourier(c *call, x *array, inverse, oneSided bool) func(*array, ...fft.Config) *array {
	switch {
	case oneSided && x.DType().IsComplex() != inverse:
		c.Failf(weft.ErrShape, "a one-sided transform takes a real signal, and its inverse a complex one")
	case oneSided && inverse:
		return fft.IRFFT
	case oneSided:
		return fft.RFFT
	case inverse:
		return fft.IFFT
	}
	return fft.FFT
}

func bindDFT(n *node) convert.Func {
	inverse, oneSided, stated := n.Bool("inverse", false), n.Bool("onesided", false), -2
	if n.Opset < 20 {
		if stated = n.Int("axis", 1); n.Input(2) != nil {
			n.Failf("the axis is an attribute until opset 20, and cannot be an input")
		}
	}
	return func(c *call) {
		v := c.Value(0)
		t, axis := floats.check(c, v), c.Axis(c.Int(2, stated), v.Rank())
		if axis == v.Rank()-1 {
			c.Failf(weft.ErrShape, "the last axis has the parts of complex numbers, and cannot be transformed")
		}
		x, config := signalOf(c, c.Rowwise(v, axis)), fft.Config{Axes: []int{axis}}
		if c.Has(1) {
			config.Lengths = []int{positive(c, "dft_length", c.Int(1, 0))}
		}
		c.ReturnRows(v, partsOf(fourier(c, x, inverse, oneSided)(x, config), t))
	}
}

func bindSTFT(n *node) convert.Func {
	oneSided := n.Bool("onesided", true)
	return func(c *call) {
		v, window := c.Value(0), c.Value(2)
		t := floats.check(c, v, window)
		if needRank(c, "the signal", v, 2, 3); v.Rank() == 2 { // PyTorch leaves out a real signal's last axis, and ONNX Runtime allows that
			v = c.Reshaped(v, append(v.Dims(), one))
		}
		needRank(c, "the window", window, 1)
		x := signalOf(c, c.Array(v))
		size := x.Dim(1)
		if window != nil {
			size = window.Shape()[0]
		}
		size = positive(c, "frame_length", c.Int(3, size))
		needDims(c, "the window", window, length.Of(size))
		frames := x.SlidingWindow([]int{size}, 1).Slice(weft.All(), weft.All().Step(positive(c, "frame_step", c.Int(1, 0))))
		if window != nil {
			frames = frames.Mul(widened(c.In(2)))
		}
		c.Return(partsOf(fourier(c, x, false, oneSided)(frames), t))
	}
}

// A window or a bank of filters is built on the host, so its size is bounded.
const (
	maxTableSize = 1 << 24
	tableLimit   = "at most 2²⁴ elements"
)

func checkTable(c *call, rows, columns int) {
	if rows < 0 || columns < 0 {
		c.Failf(weft.ErrShape, "a table cannot have %d × %d elements", rows, columns)
	} else if max(rows, columns) > maxTableSize || rows*columns > maxTableSize {
		c.Failf(weft.ErrUnsupported, "a table of %d × %d elements exceeds the limit of %d", rows, columns, maxTableSize)
	}
}

// filledTable returns the matrix whose elements a function gives.
func filledTable(c *call, t weft.DType, rows, columns int, element func(row, column int) float64) *array {
	checkTable(c, rows, columns)
	return weft.FromRaw(c.Runtime(), t, []int{rows, columns}, func(data []byte) error {
		data = data[:0]
		for i := range rows * columns {
			data = dtype.Float(element(i/columns, i%columns)).To(t).Append(data)
		}
		return nil
	})
}

// cosineWindow is the row of a window that is a sum of cosines, whose frequencies are 0, 1, 2…
func cosineWindow(name string, weights ...float64) op {
	return op{Name: name, Since: 17, Limits: tableLimit, Bind: func(n *node) convert.Func {
		t, periodic := n.Type("output_datatype", weft.Float32), n.Bool("periodic", true)
		return func(c *call) {
			size := c.Int(0, 0)
			period := float64(size)
			if !periodic {
				period--
			}
			c.Return(filledTable(c, t, 1, size, func(_, i int) (sum float64) {
				for frequency, w := range weights {
					sum += w * math.Cos(2*math.Pi*float64(frequency*i)/period)
				}
				return sum
			}).Squeeze(0))
		}
	}}
}

// bindMelWeights gives each band a triangle that rises from one edge to the next, and falls to the one after.
// The edges are evenly spaced in mels, and rounded down to whole bins.
func bindMelWeights(n *node) convert.Func {
	t := n.Type("output_datatype", weft.Float32)
	return func(c *call) {
		bands, size, rate := c.Int(0, 0), positive(c, "dft_length", c.Int(1, 0)), positive(c, "sample_rate", c.Int(2, 0))
		floats.check(c, c.Single(3), c.Single(4))
		low, high, bins := c.Floats(3)[0], c.Floats(4)[0], size/2+1
		if ordered := 0 <= low && low <= high && float64(size+1)*high/float64(rate) <= float64(bins); !ordered {
			c.Failf(weft.ErrArgument, "the edges %v and %v Hz must be in order, from 0 to half of the sample rate %d", low, high, rate)
		}
		mels := func(hertz float64) float64 { return 2595 * math.Log10(1+hertz/700) }
		lowest, highest := mels(low), mels(high)
		checkTable(c, bins, bands)
		edges := make([]float64, bands+2)
		for i := range edges {
			hertz := 700 * (math.Pow(10, (lowest+float64(i)*(highest-lowest)/float64(bands+2))/2595) - 1)
			edges[i] = math.Floor(float64(size+1) * hertz / float64(rate))
		}
		c.Return(filledTable(c, t, bins, bands, func(row, band int) float64 {
			bin, peak := float64(row), edges[band+1]
			if bin == peak {
				return 1
			} else if bin < peak {
				return max(1-(peak-bin)/(peak-edges[band]), 0)
			}
			return max(1-(bin-peak)/(edges[band+2]-peak), 0)
		}))
	}
}
