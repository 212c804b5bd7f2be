// Package npy reads and writes NumPy's format for one array: a magic string, a
// version, a Python dictionary that describes the array, and its bytes.
//
// It may import arrayio's source and stored, and internal/ir and internal/sys.
package npy

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"strings"

	"github.com/weft/weft/arrayio/internal/source"
	"github.com/weft/weft/arrayio/internal/stored"
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/sys/fault"
)

// Magic is how every .npy file starts.
const Magic = "\x93NUMPY"

const (
	// maxHeader is a hundred times what NumPy accepts by default.
	maxHeader = 1 << 20

	// alignment is what a header is padded to, so that the data can be mapped.
	alignment = 64
)

// ReadHeader reads the header that src starts with, and leaves src at the elements.
func ReadHeader(src *source.Source) (stored.Array, error) {
	start, err := src.Peek(len(Magic))
	if err != nil {
		return stored.Array{}, err
	}
	if !strings.HasPrefix(Magic, string(start)) {
		return stored.Array{}, fault.New(fault.Argument, "not a .npy file: it starts with %q", start)
	}
	size, err := readHeaderSize(src)
	if err != nil {
		return stored.Array{}, err
	}
	if size > maxHeader {
		return stored.Array{}, fault.New(fault.Argument, "the .npy header claims %s, over the limit of %s", fault.Bytes(size), fault.Bytes(maxHeader))
	}
	text, err := readHeaderPart(src, int(size))
	if err != nil {
		return stored.Array{}, err
	}
	if bytes.HasSuffix(text, []byte{'\r'}) { // the line feed that follows would shift every element
		return stored.Array{}, fault.New(fault.Argument, "the file is damaged: its line ends were converted, as if it were text")
	}
	a, err := parseHeader(string(text))
	if err != nil {
		return stored.Array{}, err
	}
	a.Offset = src.Taken()
	return a, nil
}

// readHeaderSize reads the magic string, the version and the dictionary's size.
func readHeaderSize(src *source.Source) (int64, error) {
	start, err := readHeaderPart(src, len(Magic)+2)
	if err != nil {
		return 0, err
	}
	major, minor := start[len(Magic)], start[len(Magic)+1]
	if major < 1 || major > 3 || minor != 0 {
		return 0, fault.New(fault.Unsupported, ".npy version %d.%d is not supported, only 1.0, 2.0 and 3.0", major, minor)
	}
	field := dtype.Uint32
	if major == 1 {
		field = dtype.Uint16
	}
	size, err := readHeaderPart(src, field.Size())
	if err != nil {
		return 0, err
	}
	return dtype.Read(field, size).Int(), nil
}

func readHeaderPart(src *source.Source, size int) ([]byte, error) {
	part := make([]byte, size)
	n, err := source.ReadUpTo(src, part)
	if err == nil && n < size {
		err = source.Truncated("it ends inside the .npy header")
	}
	return part, err
}

// encodeHeader returns the header of a little-endian, row-major array. Version 1
// has room for any shape that weft allows.
func encodeHeader(t dtype.DType, shape layout.Shape) []byte {
	const start = Magic + "\x01\x00"
	text := fmt.Sprintf("{'descr': '%s', 'fortran_order': False, 'shape': %v, }", descrOf(t), shape)
	unpadded := len(start) + 2 + len(text) + 1
	text += strings.Repeat(" ", -unpadded&(alignment-1)) + "\n"
	return append(binary.LittleEndian.AppendUint16([]byte(start), uint16(len(text))), text...)
}
