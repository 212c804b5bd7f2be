// Package format prints arrays: as NumPy's str does, under a verb of package fmt, or as JSON.
// A type, a shape and a way to read the array come in, and text goes out. It may import ir and sys.
package format

import (
	"bytes"
	"slices"
	"strings"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/layout"
)

const (
	lineWidth = 75
	ellipsis  = "..."
)

// Array formats an array of the given type and shape, with its elements in a style, or as NumPy's
// if that is nil. It calls read for the elements that it shows, and for no others.
func Array(t dtype.DType, shape layout.Shape, read Reader, style Style) (string, error) {
	if shape.Size() == 0 {
		return "[]", nil
	}
	var data bytes.Buffer
	axes := elide(shape)
	if err := axes.gather(&data, read, nil); err != nil {
		return "", err
	}
	var elements []dtype.Scalar
	for raw := range slices.Chunk(data.Bytes(), t.Size()) {
		elements = append(elements, dtype.Read(t, raw))
	}
	switch {
	case style == nil && len(shape) == 0:
		return string(AppendScalar(nil, elements[0])), nil
	case style == nil:
		style = column
	case len(shape) == 0:
		return style(elements)[0], nil
	}
	var text strings.Builder
	writeBlock(&text, axes, 0, style(elements))
	return text.String(), nil
}

// writeBlock writes words, which fill the axes from depth on, in brackets.
func writeBlock(text *strings.Builder, axes window, depth int, words []string) {
	a, indent := axes[depth], strings.Repeat(" ", depth+1)
	text.WriteByte('[')
	defer text.WriteByte(']')
	if depth == len(axes)-1 {
		if a.isElided() {
			words = slices.Concat(words[:a.head], []string{ellipsis}, words[a.head:])
		}
		writeRow(text, words, indent)
		return
	}
	gap, size := strings.Repeat("\n", len(axes)-depth-1)+indent, len(words)/a.shown()
	for i := range a.shown() {
		if i > 0 {
			text.WriteString(gap)
		}
		writeBlock(text, axes, depth+1, words[i*size:(i+1)*size])
		if i == a.head-1 && a.isElided() {
			text.WriteString(gap + ellipsis)
		}
	}
}

// writeRow wraps words so that each line has room for as many closing brackets
// as there are opening ones, which is the length of indent.
func writeRow(text *strings.Builder, words []string, indent string) {
	line := words[0]
	for _, word := range words[1:] {
		if len(line)+1+len(word) <= lineWidth-2*len(indent) {
			line += " " + word
			continue
		}
		text.WriteString(strings.TrimRight(line, " ") + "\n" + indent)
		line = word
	}
	text.WriteString(line)
}
