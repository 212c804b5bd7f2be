// Package kerneltest writes kernels by hand, for the tests of the CPU's planner and code
// generator. They then depend on neither the ops nor the fuser. It imports only the kernel form.
package kerneltest

import (
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/kernel"
)

// Builder assembles one kernel. Its dimensions are named by letters, as in einsum:
//
//	b := New("ij", "k", 64, 32, 100)
//	k := b.Store(b.Sum(b.Apply(kernel.Mul, b.Load(dtype.Float32, "ik"), b.Load(dtype.Float32, "kj"))), "ij")
type Builder struct {
	kernel.Builder
	k       kernel.Kernel
	letters string
}

// New starts a kernel with the given outer and inner dimensions, and a length for each.
func New(outer, inner string, lengths ...int) *Builder {
	return &Builder{k: kernel.Kernel{Dims: lengths, Outer: len(outer)}, letters: outer + inner}
}

// access adds a buffer that is a row-major array with the given axes. A space
// after an axis pads the rows of the axes that follow it by one element.
func (b *Builder) access(t dtype.DType, axes string) int {
	strides, stride := make([]int64, len(b.letters)), int64(1)
	for i := len(axes) - 1; i >= 0; i-- {
		if axes[i] == ' ' {
			stride++
		}
		for d := range b.letters {
			if b.letters[d] == axes[i] {
				strides[d], stride = stride, stride*int64(b.k.Dims[d])
			}
		}
	}
	b.k.Buffers = append(b.k.Buffers, t)
	return b.k.AddAccess(kernel.Access{Buffer: len(b.k.Buffers) - 1, Strides: strides})
}

// Load reads a new buffer, which is a row-major array with the given axes.
// A space leaves a gap: in "i k", each row along k is followed by one unused element.
func (b *Builder) Load(t dtype.DType, axes string) kernel.Value {
	return b.Emit(kernel.Instr{Op: kernel.Load, Type: t, Imm: uint64(b.access(t, axes))})
}

// Index returns the position that Load would read, as an Int32.
func (b *Builder) Index(axes string) kernel.Value {
	access := b.access(dtype.Int32, axes)
	b.k.Buffers, b.k.Accesses[access].Buffer = b.k.Buffers[:len(b.k.Buffers)-1], kernel.NoBuffer
	return b.Emit(kernel.Instr{Op: kernel.Index, Type: dtype.Int32, Imm: uint64(access)})
}

// Cast converts v to t.
func (b *Builder) Cast(v kernel.Value, t dtype.DType) kernel.Value { return b.Typed(kernel.Cast, t, v) }

// Reduce folds v over the inner dimensions with op.
func (b *Builder) Reduce(op kernel.Op, v kernel.Value) kernel.Value {
	b.k.Reductions = append(b.k.Reductions, kernel.Reduction{Reducer: kernel.Fold(op, b.Type(v)), Inputs: []kernel.Value{v}})
	return b.Reduced(b.Type(v), len(b.k.Reductions)-1, 0)
}

// Sum adds v up over the inner dimensions.
func (b *Builder) Sum(v kernel.Value) kernel.Value { return b.Reduce(kernel.Add, v) }

// Dot returns the sum of x times y.
func (b *Builder) Dot(x, y kernel.Value) kernel.Value { return b.Sum(b.Apply(kernel.Mul, x, y)) }

// Scan returns the running sum of v.
func (b *Builder) Scan(v kernel.Value) kernel.Value {
	sum := b.Sum(v)
	b.k.Reductions[0].Scan = true
	return sum
}

// Store writes v to a new buffer with the given axes, and returns the finished kernel.
func (b *Builder) Store(v kernel.Value, axes string) *kernel.Kernel {
	b.k.Stores = append(b.k.Stores, kernel.Store{Access: b.access(b.Type(v), axes), Value: v})
	b.k.Body = b.Body
	return &b.k
}

// Product returns the float32 matrix product out[i, j] of two arrays with the given axes, such as "ik" and "kj".
func Product(x, y string, m, n, depth int) *kernel.Kernel {
	b := New("ij", "k", m, n, depth)
	return b.Store(b.Dot(b.Load(dtype.Float32, x), b.Load(dtype.Float32, y)), "ij")
}

// Panels returns a float32 matrix product whose right operand lies in some panels, each of some width.
func Panels(m, panels, width, depth int) *kernel.Kernel {
	b := New("ipj", "k", m, panels, width, depth)
	return b.Store(b.Dot(b.Load(dtype.Float32, "ik"), b.Load(dtype.Float32, "pkj")), "ipj")
}

// PanelsByColumns is Panels with the left operand and the result transposed, as they are in a 1×1 convolution with the channels first.
func PanelsByColumns(m, panels, width, depth int) *kernel.Kernel {
	b := New("pji", "k", panels, width, m, depth)
	return b.Store(b.Dot(b.Load(dtype.Float32, "ki"), b.Load(dtype.Float32, "pkj")), "pji")
}

// Sums returns out[i], the sum over k of an array with the given axes: "ik" for row sums, "ki" for column sums.
func Sums(t dtype.DType, axes string, results, terms int) *kernel.Kernel {
	b := New("i", "k", results, terms)
	return b.Store(b.Sum(b.Load(t, axes)), "i")
}

// Softmax returns the float32 softmax of each row.
func Softmax(rows, columns int) *kernel.Kernel {
	b := New("i", "k", rows, columns)
	x := b.Load(dtype.Float32, "ik")
	e := b.Apply(kernel.Exp, b.Apply(kernel.Sub, x, b.Reduce(kernel.Max, x)))
	return b.Store(b.Apply(kernel.Div, e, b.Sum(e)), "ik")
}

// Quantized returns x @ ((float32(w) - zero) * scale), where w is an int8 array
// with the given axes, and each column j has its own zero point and scale.
func Quantized(w string, m, n, depth int) *kernel.Kernel {
	b := New("ij", "k", m, n, depth)
	x := b.Load(dtype.Float32, "ik")
	centred := b.Apply(kernel.Sub, b.Cast(b.Load(dtype.Int8, w), dtype.Float32), b.Load(dtype.Float32, "j"))
	return b.Store(b.Dot(x, b.Apply(kernel.Mul, centred, b.Load(dtype.Float32, "j"))), "ij")
}
