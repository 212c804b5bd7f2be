package csv

import (
	"bytes"
	"io"
	"math"
	"strconv"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/sys/fault"
)

// writer turns an array's bytes into text.
type writer struct {
	w             io.Writer
	dtype         dtype.DType
	delimiter     byte
	comma         bool // is the decimal mark
	width, column int
	text          []byte
}

// NewWriter returns the writer for an array's bytes, which must come in row-major
// order and as whole elements. One axis makes a column.
func NewWriter(w io.Writer, t dtype.DType, shape layout.Shape, o Options) (io.Writer, error) {
	switch err := o.check(); {
	case err != nil:
		return nil, err
	case t.IsComplex():
		return nil, fault.New(fault.Unsupported, "a table holds real numbers, and the array is %v; save its real and imaginary parts as columns, or use .npy", t)
	case len(shape) > 2:
		return nil, fault.New(fault.Shape, "a table has at most 2 axes, and the array has shape %v; reshape it, or use .npy", shape)
	case o.Delimiter == ',' && o.Decimal == ',':
		return nil, fault.New(fault.Argument, "a comma cannot be written as both the delimiter and the decimal mark")
	}
	width := 1
	if len(shape) == 2 {
		width = shape[1]
	}
	return &writer{w: w, dtype: t, delimiter: o.usualDelimiter(), comma: o.Decimal == ',', width: width}, nil
}

func (w *writer) Write(p []byte) (int, error) {
	for at, size := 0, w.dtype.Size(); at < len(p); {
		written := at
		for w.text = w.text[:0]; at < len(p) && len(w.text) < blockSize; at += size {
			w.cell(dtype.Read(w.dtype, p[at:]))
		}
		if _, err := w.w.Write(w.text); err != nil {
			return written, err
		}
	}
	return len(p), nil
}

func (w *writer) cell(s dtype.Scalar) {
	start := len(w.text)
	w.text = appendScalar(w.text, s)
	if w.comma {
		if i := bytes.IndexByte(w.text[start:], '.'); i >= 0 {
			w.text[start+i] = ','
		}
	}
	end := w.delimiter
	if w.column++; w.column == w.width {
		w.column, end = 0, '\n'
	}
	w.text = append(w.text, end)
}

func appendScalar(text []byte, s dtype.Scalar) []byte {
	switch {
	case s.Type.IsFloat():
		return appendFloat(text, s.Float())
	case s.Type.IsSigned():
		return strconv.AppendInt(text, s.Int(), 10)
	}
	return strconv.AppendUint(text, s.Bits, 10)
}

// appendFloat writes the fewest digits that give value as a float64. That is what
// readers parse into, so a float32's own shortest digits would read back changed.
func appendFloat(text []byte, value float64) []byte {
	switch size := math.Abs(value); {
	case math.IsNaN(value):
		return append(text, "nan"...)
	case math.IsInf(value, 1):
		return append(text, "inf"...)
	case math.IsInf(value, -1):
		return append(text, "-inf"...)
	case size != 0 && size < 1e-4 || isLong(value):
		return strconv.AppendFloat(text, value, 'e', -1, 64)
	}
	return strconv.AppendFloat(text, value, 'f', -1, 64)
}
