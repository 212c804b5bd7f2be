package npy

import (
	"io"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/layout"
)

// Stored returns the type that a file holds elements of type t as. NumPy has no
// bfloat16, and float32 holds each one exactly.
func Stored(t dtype.DType) dtype.DType {
	if t == dtype.BFloat16 {
		return dtype.Float32
	}
	return t
}

// NewWriter writes an array's header to w and returns the writer for its bytes,
// which must come in row-major order and as whole elements.
func NewWriter(w io.Writer, t dtype.DType, shape layout.Shape) (io.Writer, error) {
	if _, err := w.Write(encodeHeader(Stored(t), shape)); err != nil {
		return nil, err
	}
	return Elements(w, t), nil
}

// Elements returns a writer that passes whole elements of type t on to w as [Stored] has them.
func Elements(w io.Writer, t dtype.DType) io.Writer {
	if t == dtype.BFloat16 {
		return &widener{w: w}
	}
	return w
}

// widener writes each bfloat16 as the float32 whose upper half it is.
type widener struct {
	w    io.Writer
	wide []byte
}

func (w *widener) Write(p []byte) (int, error) {
	w.wide = w.wide[:0]
	for i := 0; i < len(p); i += 2 {
		w.wide = append(w.wide, 0, 0, p[i], p[i+1])
	}
	n, err := w.w.Write(w.wide)
	return n / 2, err
}
