package safetensors

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/json"
	"slices"
	"unicode/utf8"

	"github.com/weft/weft/internal/sys/fault"
)

// Encode returns the bytes of a header whose tensors have a name, a type and a
// shape. It puts them in the order in which their data must follow, and sets their
// offsets. The widest elements come first, so that all are aligned with no gaps.
func (h *Header) Encode() ([]byte, error) {
	slices.SortStableFunc(h.Tensors, func(a, b Tensor) int { return cmp.Compare(b.DType.Size(), a.DType.Size()) })
	object := make(map[string]any)
	for key, value := range h.Metadata {
		if !utf8.ValidString(key) || !utf8.ValidString(value) {
			return nil, fault.New(fault.Argument, "the metadata under %.80q is not UTF-8", key)
		}
		object[metadataKey] = h.Metadata
	}
	var end int64
	for i := range h.Tensors {
		t := &h.Tensors[i]
		if t.Name == metadataKey || !utf8.ValidString(t.Name) {
			return nil, fault.New(fault.Argument, "a tensor cannot be named %.80q", t.Name)
		}
		if codes[t.DType] == "" {
			return nil, fault.New(fault.Unsupported, "safetensors has no %v, which is the type of %.80q; convert it to complex64, or use .npz", t.DType, t.Name)
		}
		t.Offset, t.size = end, t.Bytes()
		if end += t.size; end < 0 {
			return nil, fault.New(fault.Shape, "the arrays together are larger than any file can be")
		}
		e := entry{codes[t.DType], []count{}, []count{count(t.Offset), count(end)}}
		for _, n := range t.Shape {
			e.Shape = append(e.Shape, count(n))
		}
		object[t.Name] = e
	}
	text, err := json.Marshal(object)
	if err != nil {
		return nil, err
	}
	text = append(text, bytes.Repeat([]byte{' '}, -len(text)&7)...)
	if len(text) > maxHeader {
		return nil, fault.New(fault.Argument, "the names and the metadata exceed the limit of %d MB", maxHeader/1_000_000)
	}
	_, err = h.place(sizeField + int64(len(text)))
	return append(binary.LittleEndian.AppendUint64(nil, uint64(len(text))), text...), err
}
