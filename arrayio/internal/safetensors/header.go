// Package safetensors reads and writes the header of a safetensors file: its size
// in 8 bytes, and a JSON object that gives each tensor's type, shape and place.
// The little-endian, row-major elements follow it, with no gaps. It also reads the
// index of a checkpoint that is split into several such files, its shards.
//
// It may import arrayio's source and stored, and internal/ir and internal/sys.
package safetensors

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/json"
	"io"
	"slices"
	"unicode/utf8"

	"github.com/weft/weft/arrayio/internal/source"
	"github.com/weft/weft/arrayio/internal/stored"
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/sys/fault"
)

const (
	sizeField   = 8
	metadataKey = "__metadata__"

	// maxHeader is the limit of the safetensors library.
	maxHeader = 100_000_000
)

// Header describes a file.
type Header struct {
	Tensors  []Tensor // in the order of their data
	Metadata map[string]string
}

// Tensor is an entry of the header.
type Tensor struct {
	Name string
	stored.Array
	Err error // why it cannot be loaded, which leaves its type zero

	size int64 // as the header has it
}

// ReadHeader reads the header and checks it against the length of the file. Tensors
// of 8-bit floats get the type float8, or an error if that is zero.
func ReadHeader(src *source.Source, float8 dtype.DType) (Header, error) {
	text, err := readText(src)
	if err != nil {
		return Header{}, err
	}
	h, err := parse(text, float8)
	if err != nil {
		return Header{}, err
	}
	size, err := h.place(sizeField + int64(len(text)))
	if err == nil {
		err = src.Require(size)
	}
	if extra := src.Remaining() - size; err == nil && extra > 0 {
		err = malformed("no tensor covers the last %d bytes of the file", extra)
	}
	return h, err
}

func readText(src *source.Source) ([]byte, error) {
	var field [sizeField]byte
	n, err := source.ReadUpTo(src, field[:])
	size := binary.LittleEndian.Uint64(field[:])
	switch {
	case err != nil:
		return nil, err
	case n < sizeField:
		return nil, source.Truncated("it ends inside the safetensors header")
	case size > maxHeader:
		return nil, fault.New(fault.Argument, "not a safetensors file: its first bytes, %q, claim a header over the limit of %d MB", field, maxHeader/1_000_000)
	}
	if err := src.Require(int64(size)); err != nil {
		return nil, err
	}
	text, err := io.ReadAll(io.LimitReader(src, int64(size))) // which grows only as a stream delivers
	if err == nil && len(text) < int(size) {
		err = source.Truncated("it ends inside the safetensors header")
	}
	return text, err
}

// parse goes key by key, since a map would hide a name that is repeated.
func parse(text []byte, float8 dtype.DType) (h Header, err error) {
	if !utf8.Valid(text) {
		return h, malformed("it is not UTF-8")
	}
	if !json.Valid(text) {
		return h, malformed("%v", json.Unmarshal(text, new(struct{})))
	}
	d := json.NewDecoder(bytes.NewReader(text))
	if opening, _ := d.Token(); opening != json.Delim('{') {
		return h, malformed("it is not a JSON object")
	}
	for seen := make(map[string]bool); d.More(); {
		key, _ := d.Token() // the text is valid
		name, _ := key.(string)
		switch {
		case seen[name]:
			return h, malformed("the name %.80q is repeated", name)
		case name == metadataKey:
			if d.Decode(&h.Metadata) != nil {
				return h, malformed("%s must map strings to strings", metadataKey)
			}
		default:
			t, err := parseTensor(name, d, float8)
			if err != nil {
				return h, err
			}
			h.Tensors = append(h.Tensors, t)
		}
		seen[name] = true
	}
	return h, nil
}

// place orders the tensors, counts their offsets from the file's start, and
// returns the size of their data, which must have neither gaps nor overlaps.
func (h *Header) place(start int64) (size int64, err error) {
	slices.SortStableFunc(h.Tensors, func(a, b Tensor) int {
		return cmp.Or(cmp.Compare(a.Offset, b.Offset), cmp.Compare(a.size, b.size))
	})
	for i := range h.Tensors {
		t := &h.Tensors[i]
		if t.Offset != size {
			return 0, malformed("tensor %.80q begins at offset %d, but the data before it ends at %d", t.Name, t.Offset, size)
		}
		t.Offset, size = start+size, size+t.size
	}
	return size, nil
}

func malformed(format string, args ...any) error {
	return fault.New(fault.Argument, "the safetensors header is malformed: "+format, args...)
}
