package cuda

import (
	"math"
	"slices"

	"github.com/weft/weft/driver/cuda/internal/cublas"
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/ir/layout"
)

// gemm is the part of a kernel that is a call of cuBLAS.
//
// cuBLAS stores matrices by columns and weft by rows, so the call computes the
// transpose: A is the right operand, B the left, and M counts the kernel's columns.
type gemm struct {
	call      cublas.Product
	a, b, c   operand
	workspace int64 // the bytes for c, or 0 if c is the kernel's result
}

// gemmDims gives each of a kernel's dimensions its role in a call of cuBLAS.
type gemmDims struct {
	batch              []int
	row, column, depth int
}

// asGEMM maps a contraction on to a call of cuBLAS, if it can. When the call cannot
// store the kernel's result itself, it leaves the sums in the workspace, and the
// returned epilogue is the kernel that reads them from there.
func asGEMM(k *kernel.Kernel) (g gemm, epilogue *kernel.Kernel, ok bool) {
	c := k.Contraction()
	if c == nil || !c.SumsProducts || c.Operands[0].Load == 0 || c.Operands[1].Load == 0 {
		return g, nil, false
	}
	left, right := &k.Accesses[k.Body.At(c.Operands[0].Load).Imm], &k.Accesses[k.Body.At(c.Operands[1].Load).Imm]
	element := k.Buffers[left.Buffer]
	dims, ok := gemmDimsOf(k, c)
	if !ok || k.Buffers[right.Buffer] != element || !element.IsFloat() || c.Accumulator != dtype.Promote(element, dtype.Float32) {
		return g, nil, false
	}

	g.call = cublas.Product{
		Type: element, M: k.Dims[dims.column], N: k.Dims[dims.row], K: k.Dims[dims.depth],
		Batch: layout.Shape(k.Dims).Pick(dims.batch).Size(),
	}
	var okA, okB bool
	g.call.A, okA = matrix(k, right, dims.batch, dims.column, dims.depth)
	g.call.B, okB = matrix(k, left, dims.batch, dims.depth, dims.row)
	if !okA || !okB || max(g.call.M, g.call.N, g.call.K, g.call.Batch) > math.MaxInt32 {
		return g, nil, false
	}
	g.a, g.b = operandOf(k, right), operandOf(k, left)

	if store := k.Stores[0]; len(k.Stores) == 1 && k.Body.At(store.Value).Op == kernel.Reduced {
		out := &k.Accesses[store.Access]
		m, ok := matrix(k, out, dims.batch, dims.column, dims.row)
		if ok && !m.Transposed && (g.call.Batch == 1 || m.Stride >= m.Leading*int64(g.call.N)) {
			g.call.C, g.c = m, operandOf(k, out)
			return g, nil, true
		}
	}
	epilogue, sums := epilogueOf(k, c, dims)
	g.call.C, _ = matrix(k, sums, dims.batch, dims.column, dims.row)
	points, _ := k.Points()
	g.c, g.workspace = operand{region: sums.Buffer}, int64(points)*int64(c.Accumulator.Size())
	return g, epilogue, true
}

// gemmDimsOf takes the last of the rows' dimensions and the last of the columns' for
// the matrices. Any earlier ones join the batch, along which one operand then repeats.
//
// It fails if there are several depth dimensions. It also fails if several dimensions
// of the columns follow the row, since the last alone may make very thin matrices.
func gemmDimsOf(k *kernel.Kernel, c *kernel.Contraction) (dims gemmDims, ok bool) {
	columns := c.Columns.List()
	dims = gemmDims{row: slices.Max(c.Rows.List()), column: slices.Max(columns), depth: k.Outer}
	dims.batch = layout.Shape(k.Dims[:k.Outer]).Others([]int{dims.row, dims.column})
	return dims, len(k.Dims) == k.Outer+1 && (len(columns) == 1 || columns[len(columns)-2] < dims.row)
}

// matrix describes an access as a batch of matrices for cuBLAS, whose rows and
// columns are two of the kernel's dimensions. It fails if BLAS has no such layout.
func matrix(k *kernel.Kernel, a *kernel.Access, batch []int, rows, columns int) (m cublas.Matrix, ok bool) {
	if m.Transposed = a.Strides[rows] != 1; m.Transposed {
		rows, columns = columns, rows
	}
	m.Leading = a.Strides[columns]
	ok = a.Strides[rows] == 1 && m.Leading >= int64(k.Dims[rows]) && m.Leading <= math.MaxInt32
	for i, d := range batch { // one stride must lead from each matrix to the next
		ok = ok && a.Strides[d] >= 0 && (i == 0 || m.Stride == a.Strides[d]*int64(k.Dims[d]))
		m.Stride = a.Strides[d]
	}
	return m, ok
}

func operandOf(k *kernel.Kernel, a *kernel.Access) operand {
	return operand{a.Buffer, a.Offset * int64(k.Buffers[a.Buffer].Size())}
}

// epilogueOf returns a kernel like k that loads the sums from one more buffer, where
// they lie as a dense batch of matrices. It also returns their access in k's dimensions.
func epilogueOf(k *kernel.Kernel, c *kernel.Contraction, dims gemmDims) (epilogue *kernel.Kernel, sums *kernel.Access) {
	sums = &kernel.Access{Buffer: len(k.Buffers), Strides: make([]int64, len(k.Dims))}
	stride := int64(1)
	for _, d := range slices.Backward(slices.Concat(dims.batch, []int{dims.row, dims.column})) {
		sums.Strides[d], stride = stride, stride*int64(k.Dims[d])
	}
	epilogue = k.Clone()
	epilogue.Buffers = append(epilogue.Buffers, c.Accumulator)
	access := epilogue.AddAccess(kernel.Access{Buffer: sums.Buffer, Strides: slices.Clone(sums.Strides)})
	for _, v := range c.Epilogue {
		if in := epilogue.Body.At(v); in.Op == kernel.Reduced {
			*in = kernel.Instr{Op: kernel.Load, Type: in.Type, Imm: uint64(access)}
		}
	}
	epilogue.Dims[dims.depth] = 1
	epilogue.Prune()
	epilogue.Simplify()
	return epilogue, sums
}
