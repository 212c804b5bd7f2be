package conformance

import (
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/kernel"
)

// Each kernel here stores its last buffer densely, and no other. A driver may take
// a fifth of a second to build one, so there are few. No length fills whole vectors.
const (
	length        = 1003
	rows, columns = 37, 131
)

// builder assembles a kernel.
type builder struct {
	kernel.Builder
	k kernel.Kernel
}

func newDraft(name string, outer int, dims ...int) *builder {
	return &builder{k: kernel.Kernel{Name: name, Dims: dims, Outer: outer}}
}

// buffer adds an argument, and returns an access to it.
func (d *builder) buffer(t dtype.DType, offset int64, strides ...int64) int {
	d.k.Buffers = append(d.k.Buffers, t)
	return d.k.AddAccess(kernel.Access{Buffer: len(d.k.Buffers) - 1, Offset: offset, Strides: strides})
}

func (d *builder) load(t dtype.DType, offset int64, strides ...int64) kernel.Value {
	return d.Emit(kernel.Instr{Op: kernel.Load, Type: t, Imm: uint64(d.buffer(t, offset, strides...))})
}

func (d *builder) fold(op kernel.Op, v kernel.Value) kernel.Value {
	d.k.Reductions = append(d.k.Reductions, kernel.Reduction{Reducer: kernel.Fold(op, d.Type(v)), Inputs: []kernel.Value{v}})
	return d.Reduced(d.Type(v), len(d.k.Reductions)-1, 0)
}

func (d *builder) store(v kernel.Value, strides ...int64) *kernel.Kernel {
	d.k.Body, d.k.Stores = d.Body, []kernel.Store{{Access: d.buffer(d.Type(v), 0, strides...), Value: v}}
	return &d.k
}

// scaleKernel is x*p + x, or x != p for booleans.
func scaleKernel(t dtype.DType) *kernel.Kernel {
	d := newDraft("scale", 1, length)
	d.k.Params = 1
	x, p := d.load(t, 0, 1), d.Param(t, 0)
	if t == dtype.Bool {
		return d.store(d.Apply(kernel.Xor, x, p), 1)
	}
	return d.store(d.Apply(kernel.Add, d.Apply(kernel.Mul, x, p), x), 1)
}

// stridedKernel subtracts a reversed row from each of a transposed matrix.
func stridedKernel() *kernel.Kernel {
	d := newDraft("strided", 2, rows, columns)
	return d.store(d.Apply(kernel.Sub, d.load(dtype.Float32, 0, 1, rows), d.load(dtype.Float32, columns-1, 0, -1)), columns, 1)
}

// foldKernel reduces n runs of m elements, which have the given strides.
func foldKernel(op kernel.Op, t dtype.DType, n, m int, strides ...int64) *kernel.Kernel {
	d := newDraft("fold", 1, n, m)
	return d.store(d.fold(op, d.load(t, 0, strides...)), 1, 0)
}

// sumKernel adds so many elements that a driver should share them out.
func sumKernel() *kernel.Kernel {
	d := newDraft("sum", 0, 70001)
	return d.store(d.fold(kernel.Add, d.load(dtype.Float32, 0, 1)), 0)
}

// centreKernel takes three passes over each row, as softmax does.
func centreKernel() *kernel.Kernel {
	d := newDraft("centre", 1, rows, columns)
	x := d.load(dtype.Float32, 0, columns, 1)
	x = d.Apply(kernel.Sub, x, d.fold(kernel.Max, x))
	return d.store(d.Apply(kernel.Add, x, d.fold(kernel.Add, x)), columns, 1)
}

// gatherKernel is table[indices], for a table of columns elements.
func gatherKernel() *kernel.Kernel {
	d := newDraft("gather", 1, length)
	i, zero := d.load(dtype.Int64, 0, 1), d.Const(dtype.Int(0))
	inside := d.Apply(kernel.And, d.Apply(kernel.Le, zero, i), d.Apply(kernel.Lt, i, d.Const(dtype.Int(columns))))
	i = d.Check(inside, d.Typed(kernel.Select, dtype.Int64, inside, i, zero), i, columns)
	return d.store(d.Emit(kernel.Instr{Op: kernel.Load, Type: dtype.Int32, Args: [3]kernel.Value{i}, Imm: uint64(d.buffer(dtype.Int32, 0, 0))}), 1)
}

// paddedKernel sums windows of 5 along each row, which has 2 zeros at each end.
func paddedKernel() *kernel.Kernel {
	d := newDraft("padded", 2, rows, columns, 5)
	column := d.k.AddAccess(kernel.Access{Buffer: kernel.NoBuffer, Offset: -2, Strides: []int64{0, 1, 1}})
	inside := d.Within(d.Emit(kernel.Instr{Op: kernel.Index, Type: dtype.Int32, Imm: uint64(column)}), 0, columns)
	return d.store(d.fold(kernel.Add, d.Load(dtype.Float32, d.buffer(dtype.Float32, -2, columns, 1, 1), 0, inside)), columns, 1, 0)
}
