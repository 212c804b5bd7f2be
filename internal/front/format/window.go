package format

import (
	"io"

	"github.com/weft/weft/internal/ir/layout"
)

const (
	// An array of more than threshold elements shows edgeItems at each end of
	// each axis.
	threshold = 1000
	edgeItems = 3

	// With many axes that is still too much to read. NumPy would carry on; here
	// an array that would show more than maxShown elements is cut to threshold.
	maxShown = 10_000
)

// Reader writes the bytes of a slice of an array to w, in row-major order.
type Reader func(w io.Writer, slice []layout.Spec) error

// extent says how many items are shown at the start and at the end of an axis.
type extent struct{ length, head, tail int }

func (e extent) shown() int     { return e.head + e.tail }
func (e extent) isElided() bool { return e.shown() < e.length }

// narrow shows at most head and tail items.
func (e *extent) narrow(head, tail int) {
	if head+tail < e.shown() {
		e.head, e.tail = head, tail
	}
}

// window is the part of an array that is shown.
type window []extent

func elide(shape layout.Shape) window {
	w := make(window, len(shape))
	for a, n := range shape {
		if w[a] = (extent{length: n, head: n}); shape.Size() > threshold {
			w[a].narrow(edgeItems, edgeItems)
		}
	}
	if w.size() > maxShown {
		for a := 0; w.size() > threshold; a++ {
			w[a].narrow(1, 0)
		}
	}
	return w
}

func (w window) size() int {
	size := 1
	for _, e := range w {
		size *= e.shown()
	}
	return size
}

func (w window) isWhole() bool {
	for _, e := range w {
		if e.isElided() {
			return false
		}
	}
	return true
}

// gather reads the elements of the window that lie under an index of its outer axes.
func (w window) gather(dst io.Writer, read Reader, outer []layout.Spec) error {
	rest := w[len(outer):]
	if rest.isWhole() {
		return read(dst, outer)
	}
	e := rest[0]
	for at := range e.shown() {
		if at >= e.head {
			at += e.length - e.shown()
		}
		if err := w.gather(dst, read, append(outer, layout.Spec{Kind: layout.At, Lo: at})); err != nil {
			return err
		}
	}
	return nil
}
