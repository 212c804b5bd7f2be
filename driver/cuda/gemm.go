package cuda

import (
	"math"
	"slices"

	"github.com/weft/weft/driver/cuda/internal/cublas"
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/kernel"
)

// gemm is the part of a kernel that is a call of cuBLAS. That stores by columns, so it
// computes the transpose: its A is the right factor, and its M counts the kernel's columns.
type gemm struct {
	call      cublas.Product
	a, b, c   operand
	workspace int64 // for c, unless that is the kernel's result
}

// asGEMM takes a kernel apart, if it sums the products of two matrices that lie in
// memory as BLAS needs. The rest, unless nil, reads the sums from the workspace.
func asGEMM(k *kernel.Kernel) (g gemm, rest *kernel.Kernel, ok bool) {
	left, right, ok := factors(k)
	if !ok {
		return g, nil, false
	}
	rows, columns, depth := k.Outer-2, k.Outer-1, k.Outer
	if left.Strides[columns] != 0 {
		left, right = right, left
	}
	g.call = cublas.Product{Type: k.Buffers[left.Buffer], M: k.Dims[columns], N: k.Dims[rows], K: k.Dims[depth], Batch: 1}
	for _, n := range k.Dims[:rows] {
		g.call.Batch *= n
	}
	var okA, okB, direct bool
	g.call.A, okA = matrix(k, right, columns, depth)
	g.call.B, okB = matrix(k, left, depth, rows)
	if !okA || !okB || left.Strides[columns] != 0 || right.Strides[rows] != 0 || max(g.call.M, g.call.N, g.call.K, g.call.Batch) > math.MaxInt32 {
		return g, nil, false
	}
	g.a, g.b = operandOf(k, right), operandOf(k, left)

	if out := &k.Accesses[k.Stores[0].Access]; len(k.Stores) == 1 && k.Body.At(k.Stores[0].Value).Op == kernel.Reduced {
		g.call.C, direct = matrix(k, out, columns, rows)
		if c := g.call.C; direct && !c.Transposed && (g.call.Batch == 1 || c.Stride >= c.Leading*int64(g.call.N)) {
			g.c = operandOf(k, out)
			return g, nil, true
		}
	}
	rest, sums := afterSums(k)
	g.call.C, _ = matrix(k, sums, columns, rows)
	points, _ := k.Points()
	g.c, g.workspace = operand{region: sums.Buffer}, int64(points)*int64(rest.Buffers[sums.Buffer].Size())
	return g, rest, true
}

// factors returns what the kernel's one sum multiplies, if those are plain loads of one type of float.
func factors(k *kernel.Kernel) (x, y *kernel.Access, ok bool) {
	if len(k.Reductions) != 1 || k.Scans() || k.Outer < 2 || len(k.Dims) != k.Outer+1 || !k.Reductions[0].Reducer.Folds(kernel.Add) {
		return nil, nil, false
	}
	term := k.Body.At(k.Reductions[0].Inputs[0])
	if term.Op != kernel.Mul || term.Type != dtype.Float32 && term.Type != dtype.Float64 ||
		slices.ContainsFunc(k.Stores, func(s kernel.Store) bool { return k.Visits(s)&k.InnerDims() != 0 }) {
		return nil, nil, false
	}
	load := func(v kernel.Value) *kernel.Access {
		in := k.Body.At(v)
		if in.Op == kernel.Cast && in.Type == dtype.Float32 { // of a half, which cuBLAS widens too
			in = k.Body.At(in.Args[0])
		}
		if in.Op != kernel.Load || in.Args[0] != 0 || !in.Type.IsFloat() || in.Type.Size() > term.Type.Size() {
			return nil
		}
		return &k.Accesses[in.Imm]
	}
	x, y = load(term.Args[0]), load(term.Args[1])
	return x, y, x != nil && y != nil && k.Buffers[x.Buffer] == k.Buffers[y.Buffer]
}

// matrix returns the layout of an access, for an operand whose rows and columns are two of the kernel's dimensions.
func matrix(k *kernel.Kernel, a *kernel.Access, rows, columns int) (m cublas.Matrix, ok bool) {
	if m.Transposed = a.Strides[rows] != 1; m.Transposed {
		rows, columns = columns, rows
	}
	m.Leading = a.Strides[columns]
	ok = a.Strides[rows] == 1 && m.Leading >= int64(k.Dims[rows]) && m.Leading <= math.MaxInt32
	for d := range k.Outer - 2 { // the batch must be one run of equal steps
		ok = ok && a.Strides[d] >= 0 && (d == 0 || m.Stride == a.Strides[d]*int64(k.Dims[d]))
		m.Stride = a.Strides[d]
	}
	return m, ok
}

func operandOf(k *kernel.Kernel, a *kernel.Access) operand {
	return operand{a.Buffer, a.Offset * int64(k.Buffers[a.Buffer].Size())}
}

// afterSums returns k with its sums loaded from a further buffer, and their access in k's dimensions.
func afterSums(k *kernel.Kernel) (rest *kernel.Kernel, sums *kernel.Access) {
	sums = &kernel.Access{Buffer: len(k.Buffers), Strides: make([]int64, len(k.Dims))}
	for d, stride := k.Outer-1, int64(1); d >= 0; d-- {
		sums.Strides[d], stride = stride, stride*int64(k.Dims[d])
	}
	rest = k.Clone()
	rest.Buffers = append(rest.Buffers, k.Reductions[0].Reducer.Identity[0].Type)
	access := rest.AddAccess(kernel.Access{Buffer: sums.Buffer, Strides: slices.Clone(sums.Strides)})
	for i, in := range rest.Body {
		if in.Op == kernel.Reduced {
			rest.Body[i] = kernel.Instr{Op: kernel.Load, Type: in.Type, Imm: uint64(access)}
		}
	}
	rest.Dims[k.Outer] = 1
	rest.Prune()
	rest.Simplify()
	return rest, sums
}
