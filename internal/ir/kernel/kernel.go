// Package kernel defines the loop-level form of a program. The fuser produces
// kernels from a graph, and drivers compile them. The package also analyses,
// rewrites, prints and checks them. It imports only dtype and layout.
//
// A kernel is a box of indices, and a straight-line body that is evaluated at each
// point of the box. The points along the outer dimensions are independent, and
// reductions run over the inner ones. This is the softmax of 4 rows of 1000:
//
//	kernel softmax(b0 float32, b1 float32)
//	  outer i0 < 4
//	  inner k0 < 1000
//	  v1 float32 = load b0[1000*i0 + k0]
//	  v2 float32 = reduce max(v1)
//	  v3 float32 = subtract(v1, v2)
//	  v4 float32 = exp(v3)
//	  v5 float32 = reduce sum(v4)
//	  v6 float32 = divide(v4, v5)
//	  store b1[1000*i0 + k0] = v6
//
// The body does not say where the loops go. A value varies only along the
// dimensions that its loads and indices have strides for, and the result of a
// reduction varies along no inner one. From that, a driver works out that softmax
// takes three passes over each row, and arranges them to suit its hardware.
//
// A matrix product is a kernel like any other, whose parts [Kernel.Contraction]
// finds. A small loop is one with a [Recurrence]. Work that no body can express, such as sorting, is a [Routine].
package kernel

import "github.com/weft/weft/internal/ir/dtype"

// Value names the result of an instruction by its position in a body. Positions
// count from 1, so that the zero Value means no value.
type Value int32

// Instr is one instruction of a body. Its operands are defined before it.
type Instr struct {
	Op   Op
	Type dtype.DType
	Args [3]Value // the operands, followed by zeros
	Imm  uint64   // an immediate, whose meaning each Op gives
}

// Operands returns the arguments that are present.
func (in *Instr) Operands() []Value {
	n := 0
	for n < len(in.Args) && in.Args[n] != 0 {
		n++
	}
	return in.Args[:n]
}

// Reduction returns which reduction of the kernel, and which of its
// accumulators, a Reduced instruction reads.
func (in *Instr) Reduction() (index, accumulator int) { return int(in.Imm >> 16), int(in.Imm & 0xffff) }

// Body is a sequence of instructions.
type Body []Instr

// At returns the instruction that computes v.
func (b Body) At(v Value) *Instr { return &b[v-1] }

// Func is a pure function of scalars, which it reads through Param.
type Func struct {
	Body    Body
	Results []Value
}

// Access is an affine function of a kernel's indices: Offset plus the sum of each
// index times its stride. For example, x[i, j+1] of a dense 4×8 matrix has the
// offset 1 and the strides 8 and 1.
//
// It counts elements of Buffer from where the launch binds that buffer. It may be
// negative, as for a flipped view.
type Access struct {
	Buffer  int // NoBuffer for the access of an Index instruction
	Offset  int64
	Strides []int64 // one for each dimension
}

// NoBuffer marks an access that only computes a position.
const NoBuffer = -1

// Reducer says how to merge the tuples of accumulators of a reduction.
type Reducer struct {
	Name string

	// Identity has one scalar for each accumulator.
	Identity []dtype.Scalar

	// Combine takes two tuples as its parameters, one after the other, and returns
	// their merge. It is associative and commutative, up to rounding.
	Combine *Func

	// Step, if present, is a cheaper Combine for when the second tuple is the inputs of one
	// point. If the reducer is Exact, that point must also be later, in row-major order, than
	// all those merged into the first tuple. Argmax, for example, then has no ties to break.
	Step *Func

	// Exact says that the result is the same in any order of merging, so drivers
	// need not sum pairwise to limit the rounding error.
	Exact bool
	// Custom says that a user wrote the reducer.
	Custom bool
	// Traced is the graph.Body that a user's Combine was made from, for its gradient.
	Traced any
}

// Reduction merges the tuples that Inputs take over all inner dimensions.
type Reduction struct {
	Reducer *Reducer
	Inputs  []Value
	// Scan makes the reduction a running one, such as a cumulative sum: the result
	// at each point merges the points up to it. A kernel with a scan has one inner
	// dimension and no other reduction.
	Scan bool
}

// Store writes a value. Its access has a stride for every outer dimension, and
// for all of the inner ones or none.
type Store struct {
	Access int
	Value  Value

	// Offset, if set, makes the store a scatter: this Int64 is added to the access,
	// in elements. The access then has strides for no inner dimension. Different
	// outer points must reach different elements, and the inner points of each take
	// effect in row-major order. A kernel that scatters has no other store, and no reduction.
	// A [Recurrence] has its own rules.
	Offset Value
	// Merge, if set, combines a scattered value with the element that is already
	// there. The element must have 4 or 8 bytes.
	Merge *Reducer
}

// Kernel is the work of one launch. [Kernel.Check] has its rules in full.
//
// No dimension is empty, and no buffer number is both loaded and stored. The
// elements of a buffer that no store reaches keep what they held, so a kernel can
// update part of an array. See [Kernel.IsFlat] for when two buffers may share memory.
type Kernel struct {
	Name       string
	Dims       []int
	Outer      int           // Dims[:Outer] are outer and the rest inner
	Buffers    []dtype.DType // the element type of each buffer argument
	Params     int           // the number of scalar arguments
	Accesses   []Access
	Body       Body
	Reductions []Reduction
	Stores     []Store
	Recurrence *Recurrence // set if the inner dimension is the steps of a loop
	Call       *Call       // in place of a body, if the kernel is a routine

	// Quick, if present, is a cheaper kernel with the same arguments. It stores the same results, up to
	// rounding, unless one of its Checks fails. So a driver may launch it instead, and launch this kernel
	// only after such a failure. For example, a quick norm sums plain squares and checks that they stayed in range.
	Quick *Kernel

	// Winograd may offer a cheaper algorithm for a convolution. A driver can ignore it.
	Winograd Winograd

	// Expanded says that package expand made the kernel. An element of 1 or 2 bytes
	// is then loaded as an integer of the size of a lane, which is at most 32 bits, and stored from one.
	Expanded bool
}

// Scans reports whether the kernel's reduction is a scan.
func (k *Kernel) Scans() bool { return len(k.Reductions) > 0 && k.Reductions[0].Scan }

// Scatters reports whether the kernel's store has an offset, outside a recurrence.
func (k *Kernel) Scatters() bool {
	return k.Recurrence == nil && len(k.Stores) > 0 && k.Stores[0].Offset != 0
}

// IsFlat reports whether the kernel is elementwise: it has no inner dimension, scatter
// or routine. Such a kernel loads all that a point needs before it stores that point's
// results. So a launch may bind two buffers to the same memory, if the kernel
// reaches them through equal accesses.
func (k *Kernel) IsFlat() bool { return k.Outer == len(k.Dims) && !k.Scatters() && k.Call == nil }

// IsCopy reports whether the kernel only copies the start of its first buffer to its second.
func (k *Kernel) IsCopy() bool {
	if len(k.Body) != 1 || len(k.Stores) != 1 || len(k.Dims) != 1 || k.Outer != 1 || k.Body[0].Op != Load {
		return false
	}
	walks := func(a Access, buffer int) bool {
		return a.Buffer == buffer && a.Offset == 0 && (a.Strides[0] == 1 || k.Dims[0] == 1)
	}
	return walks(k.Accesses[k.Body[0].Imm], 0) && walks(k.Accesses[k.Stores[0].Access], 1)
}
