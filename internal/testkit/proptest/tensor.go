package proptest

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"iter"
	"slices"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/ir/dtype"
)

type scalar = dtype.Scalar

// tensor is the naive evaluator's array: every element, in row-major order.
type tensor struct {
	typ   weft.DType
	shape []int
	data  []scalar

	weak bool // it stands for a Go number

	// rounded says that the elements may be rounded products, which a sum is
	// free to take unrounded by using FMA.
	rounded bool
}

func size(shape []int) int {
	n := 1
	for _, length := range shape {
		n *= length
	}
	return n
}

// indices yields each index of shape in row-major order, in a slice that it reuses.
func indices(shape []int) iter.Seq[[]int] {
	return func(yield func([]int) bool) {
		index := make([]int, len(shape))
		for n := size(shape); n > 0 && yield(index); n-- {
			for a := len(shape) - 1; a >= 0; a-- {
				if index[a]++; index[a] < shape[a] {
					break
				}
				index[a] = 0
			}
		}
	}
}

func tabulate(t weft.DType, shape []int, element func(index []int) scalar) tensor {
	x := tensor{typ: t, shape: shape, data: make([]scalar, 0, size(shape))}
	for index := range indices(shape) {
		x.data = append(x.data, element(index))
	}
	return x
}

// at returns the element for an index of any shape that x broadcasts to.
func (x tensor) at(index []int) scalar {
	position := 0
	for a, i := range index[len(index)-len(x.shape):] {
		if x.shape[a] != 1 {
			position = position*x.shape[a] + i
		}
	}
	return x.data[position]
}

// remap returns the tensor whose element at each index is x's at the index that
// source sets.
func (x tensor) remap(shape []int, source func(from, index []int)) tensor {
	from := make([]int, len(x.shape))
	return tabulate(x.typ, shape, func(index []int) scalar {
		source(from, index)
		return x.at(from)
	})
}

// transpose returns the tensor whose axis i is x's axis axes[i].
func (x tensor) transpose(axes []int) tensor {
	return x.remap(lengths(x.shape, axes), func(from, index []int) {
		for i, a := range axes {
			from[a] = index[i]
		}
	})
}

func (x tensor) reshape(shape []int) tensor { return tensor{typ: x.typ, shape: shape, data: x.data} }

func (x tensor) cast(t weft.DType) tensor {
	if t != x.typ {
		x.typ, x.data = t, slices.Clone(x.data)
		for i, s := range x.data {
			x.data[i] = s.To(t)
		}
	}
	return x
}

func lengths(shape, axes []int) []int {
	picked := make([]int, len(axes))
	for i, a := range axes {
		picked[i] = shape[a]
	}
	return picked
}

// broadcast returns the shape that all the given ones stretch to, if there is one.
func broadcast(shapes ...[]int) (common []int, ok bool) {
	for back := 1; ; back++ {
		length, present := 1, false
		for _, s := range shapes {
			if back > len(s) {
				continue
			}
			n := s[len(s)-back]
			if present = true; length == 1 {
				length = n
			} else if n != 1 && n != length {
				return nil, false
			}
		}
		if !present {
			return common, true
		}
		common = append([]int{length}, common...)
	}
}

func (x tensor) upload(rt *weft.Runtime) *weft.Array {
	return weft.FromRaw(rt, x.typ, x.shape, func(raw []byte) error {
		var word [8]byte
		for i, s := range x.data {
			binary.LittleEndian.PutUint64(word[:], s.Bits)
			copy(raw[i*x.typ.Size():], word[:x.typ.Size()])
		}
		return nil
	})
}

func download(x *weft.Array) (tensor, error) {
	var raw bytes.Buffer
	if err := weft.WriteRaw(context.Background(), &raw, x); err != nil {
		return tensor{}, err
	}
	t := x.DType()
	if raw.Len() != size(x.Shape())*t.Size() {
		return tensor{}, fmt.Errorf("%v%v comes as %d bytes", t, x.Shape(), raw.Len())
	}
	return tabulate(t, x.Shape(), func([]int) scalar { return dtype.Read(t, raw.Next(t.Size())) }), nil
}
