// Package stored turns an array's bytes, as a binary file holds them, into an
// array. The formats differ only in how they describe those bytes.
//
// It may import arrayio's source, the root package and what is below that.
package stored

import (
	"encoding/binary"
	"slices"

	"github.com/weft/weft"
	"github.com/weft/weft/arrayio/internal/source"
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/layout"
)

// Array describes a run of elements in a file. Its shape has been checked.
type Array struct {
	DType     dtype.DType
	Shape     layout.Shape
	BigEndian bool
	Fortran   bool  // the first axis varies fastest
	Offset    int64 // of the first element, from where the header begins

	// Table is nil unless each element is stored as one byte, which stands for these bits of a DType.
	Table *[256]uint64
}

// Bytes returns the size of the elements in the file.
func (a Array) Bytes() int64 { return int64(a.Shape.Size()) * a.elementSize() }

// Growth returns how many bytes of the array each byte in the file becomes.
func (a Array) Growth() int64 {
	if a.Table == nil {
		return 1
	}
	return int64(a.DType.Size())
}

func (a Array) elementSize() int64 { return int64(a.DType.Size()) / a.Growth() }

// Read reads the elements, which src must be at, straight into a new array's memory.
func (a Array) Read(rt *weft.Runtime, src *source.Source) (*weft.Array, error) {
	if err := src.Require(a.Bytes()); err != nil {
		return nil, err
	}
	shape := slices.Clone(a.Shape)
	if a.Fortran {
		slices.Reverse(shape)
	}
	x := weft.FromRaw(rt, a.DType, shape, func(data []byte) error {
		if a.Table != nil {
			return a.lookUp(data, src)
		}
		return src.Fill(data, a.normalize)
	})
	if a.Fortran { // the bytes are those of the transpose, and a view undoes that with no copy
		defer x.Free()
		x = x.Transpose()
	}
	return x, x.Err()
}

// lookUp fills data with the table's entries for the next bytes of src.
func (a Array) lookUp(data []byte, src *source.Source) error {
	const most = 256 << 10 // which stays in cache
	size, little := a.DType.Size(), binary.LittleEndian
	buffer := make([]byte, min(len(data)/size, most))
	for piece := range slices.Chunk(data, most*size) {
		codes := buffer[:len(piece)/size]
		if err := src.Fill(codes, func([]byte) {}); err != nil {
			return err
		}
		for i, code := range codes {
			switch bits := a.Table[code]; size {
			case 2:
				little.PutUint16(piece[2*i:], uint16(bits))
			case 4:
				little.PutUint32(piece[4*i:], uint32(bits))
			default:
				little.PutUint64(piece[8*i:], bits)
			}
		}
	}
	return nil
}

// normalize turns stored elements into weft's: little-endian, and a bool 0 or 1.
// The two parts of a complex number keep their order.
func (a Array) normalize(data []byte) {
	big, little := binary.BigEndian, binary.LittleEndian
	switch size := dtype.RealOf(a.DType).Size(); {
	case a.DType == dtype.Bool:
		for i, b := range data {
			data[i] = byte((uint(b) + 0xff) >> 8)
		}
	case a.BigEndian && size == 2:
		for ; len(data) >= 2; data = data[2:] {
			little.PutUint16(data, big.Uint16(data))
		}
	case a.BigEndian && size == 4:
		for ; len(data) >= 4; data = data[4:] {
			little.PutUint32(data, big.Uint32(data))
		}
	case a.BigEndian && size == 8:
		for ; len(data) >= 8; data = data[8:] {
			little.PutUint64(data, big.Uint64(data))
		}
	}
}
