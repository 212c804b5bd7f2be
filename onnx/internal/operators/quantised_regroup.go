package operators

import (
	"context"
	"encoding/binary"
	"slices"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/sys/intmath"
	"github.com/weft/weft/onnx/internal/format"
)

// This file puts quantised constants in the order that products read, once, as they are loaded. Their values do not change.

const (
	wordBits   = 32
	panelWidth = 32
)

// storedMatrix is a constant of the file, seen as a matrix with a row for each output feature.
type storedMatrix struct {
	*format.Tensor
	bits        int  // of an element
	row, column int  // strides, in elements
	offset      byte // half the range of a signed code, or else 0; an exclusive or with it makes the code unsigned
}

// storedAs returns the view of a tensor with some strides.
func storedAs(t *format.Tensor, row, column int) storedMatrix {
	s := storedMatrix{Tensor: t, bits: 4, row: row, column: column}
	d, isPlain := t.Type.DType()
	if isPlain {
		s.bits = 8 * d.Size()
	}
	if d == weft.Int8 || t.Type == format.Int4 {
		s.offset = 1 << (s.bits - 1)
	}
	return s
}

// code returns element i of some bytes, if that has 4 or 8 bits.
func (s storedMatrix) code(data []byte, i int) byte {
	if s.bits == 4 {
		return data[i>>1]>>(i&1*4)&0xf ^ s.offset
	}
	return data[i] ^ s.offset
}

// inPanels returns a tensor of shape (panels, columns, width). The function writes the element for a row and a column.
func (w groupedMatrix) inPanels(s storedMatrix, t weft.DType, columns int, write func(dst, data []byte, row, column int)) *format.Tensor {
	width, size := min(w.out, panelWidth), t.Size()
	return format.NewTensor(t, []int{intmath.CeilDiv(w.out, width), columns, width}, func(ctx context.Context, dst []byte) error {
		data, err := s.Read(ctx)
		if err != nil {
			return err
		}
		clear(dst)
		for first := 0; first < w.out && ctx.Err() == nil; first += width {
			for column := range columns {
				for i := range min(width, w.out-first) {
					write(dst[i*size:][:size], data, first+i, column)
				}
				dst = dst[width*size:]
			}
		}
		return context.Cause(ctx)
	})
}

func (w groupedMatrix) groups() int { return intmath.CeilDiv(w.in, w.group) }

// packCodes returns the codes in words of neighbouring input features.
func (w groupedMatrix) packCodes(s storedMatrix) *format.Tensor {
	perWord := wordBits / w.bits
	isPacked := s.column == 1 && s.row%perWord == 0
	var offsets uint32
	for i := range perWord {
		offsets |= uint32(s.offset) << (i * w.bits)
	}
	return w.inPanels(s, weft.Uint32, w.groups()*w.group/perWord, func(dst, data []byte, row, column int) {
		var word uint32
		first, count := row*s.row+column*perWord*s.column, min(w.in-column*perWord, perWord)
		if isPacked && count == perWord {
			word = binary.LittleEndian.Uint32(data[first*w.bits/8:]) ^ offsets
		} else {
			for i := range count {
				word |= uint32(s.code(data, first+i*s.column)) << (i * w.bits)
			}
		}
		binary.LittleEndian.PutUint32(dst, word)
	})
}

// perGroup returns scales or zero points in panels. Integers become bytes.
func (w groupedMatrix) perGroup(s storedMatrix) *format.Tensor {
	if t, _ := s.Type.DType(); t.IsFloat() {
		return w.inPanels(s, t, w.groups(), func(dst, data []byte, row, column int) { copy(dst, data[(row*s.row+column*s.column)*len(dst):]) })
	}
	return w.inPanels(s, weft.Uint8, w.groups(), func(dst, data []byte, row, column int) { dst[0] = s.code(data, row*s.row+column*s.column) })
}

// replace gives a node the codes, the scales and the zero points in panels. The last may have no tensor.
func (w groupedMatrix) replace(n *node, inputs [3]int, codes, scales, zeros storedMatrix) {
	n.SetInput(inputs[0], n.NewConstant(w.packCodes(codes)))
	n.SetInput(inputs[1], n.NewConstant(w.perGroup(scales)))
	if zeros.Tensor != nil {
		n.SetInput(inputs[2], n.NewConstant(w.perGroup(zeros)))
	}
}

// isFloatConstant reports whether t, which may be nil, holds floats.
func isFloatConstant(t *format.Tensor) bool {
	if t == nil {
		return false
	}
	d, _ := t.Type.DType()
	return d.IsFloat()
}

// regroupCodes regroups the codes, the scales and the zero points of a node that dequantises, if they are
// constants, and the codes are a matrix of 4 bits or of bytes in blocks. Blocks are taken to lie along the input
// features, and a vector of scales along the output features. It reports false for anything else, valid or not.
func regroupCodes(n *node, inputs [3]int, axis, block int) (w groupedMatrix, ok bool) {
	codes, scales, zeros := n.Constant(inputs[0]), n.Constant(inputs[1]), n.Constant(inputs[2])
	if codes == nil || len(codes.Shape) != 2 || codes.Size() == 0 || axis < -2 || axis > 1 || !isFloatConstant(scales) ||
		n.Input(inputs[2]) != nil && (zeros == nil || zeros.Type != codes.Type || !slices.Equal(zeros.Shape, scales.Shape)) {
		return w, false
	} else if t, _ := codes.Type.DType(); !hasNibbles(codes) && (!byteCodes.has(t) || block == 0) {
		return w, false
	}
	inAxis := (axis + 2) % 2
	if block == 0 {
		inAxis = 1 - inAxis
	}
	matrix := func(t *format.Tensor) storedMatrix {
		strides := [2]int{t.Shape[1], 1}
		return storedAs(t, strides[1-inAxis], strides[inAxis])
	}
	source := matrix(codes)
	w = groupedMatrix{bits: source.bits, in: codes.Shape[inAxis], out: codes.Shape[1-inAxis], isTransposed: inAxis == 0}
	if w.group = intmath.RoundUp(w.in, wordBits/w.bits); block > 0 && block < w.in {
		w.group = block
	}
	blocked := slices.Clone(codes.Shape)
	blocked[inAxis] = w.groups()
	view := matrix
	switch {
	case w.group%(wordBits/w.bits) != 0:
		return w, false
	case scales.Size() == 1:
		view = func(t *format.Tensor) storedMatrix { return storedAs(t, 0, 0) }
	case block == 0 && slices.Equal(scales.Shape, []int{w.out}):
		view = func(t *format.Tensor) storedMatrix { return storedAs(t, 1, 0) }
	case block == 0 || !slices.Equal(scales.Shape, blocked):
		return w, false
	}
	var zeroPoints storedMatrix // without any, a grouped weight takes the middle code, which is a signed 0
	if zeros != nil {
		zeroPoints = view(zeros)
	} else if source.offset == 0 {
		zeroPoints = storedAs(format.TensorOf([]uint8{0}), 0, 0)
	}
	w.replace(n, inputs, source, view(scales), zeroPoints)
	return w, true
}

// widenNibbles gives each element a byte of its own, in those of some inputs that have 4 bits.
func widenNibbles(n *node, inputs ...int) {
	for _, i := range inputs {
		if !hasNibbles(n.Constant(i)) {
			continue
		}
		s, t := storedAs(n.Constant(i), 0, 0), weft.Uint8
		if s.offset != 0 {
			t = weft.Int8
		}
		n.SetInput(i, n.NewConstant(format.NewTensor(t, s.Shape, func(ctx context.Context, dst []byte) error {
			data, err := s.Read(ctx)
			if err != nil {
				return err
			}
			for i := range dst {
				dst[i] = s.code(data, i) - s.offset
			}
			return nil
		})))
	}
}
