// Package kernel defines the loop-level form that the fuser produces and
// drivers compile.
//
// A kernel is a box of indices and a straight-line body that is evaluated at
// each of them. The box has outer dimensions, whose points are independent,
// and inner dimensions, which reductions run over. A value varies only along
// the dimensions that its loads and indices have strides for, and the result
// of a reduction varies along no inner one. So the body does not say where its
// loops go. Softmax is
//
//	dims [rows] × [columns]
//	x = load 0;  m = max over x;  e = exp(x - m);  s = sum over e;  store e / s
//
// and each driver arranges the three passes over a row as suits its hardware.
package kernel

import "github.com/weft/weft/internal/ir/dtype"

// Value names the result of an instruction by its position in a body, counted
// from 1 so that the zero Value is no value.
type Value int32

// Instr is one step of a body. Its operands come before it.
type Instr struct {
	Op   Op
	Type dtype.DType
	Args [3]Value
	Imm  uint64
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

// Access is an affine function of a kernel's indices: Offset plus the sum of
// each index times its stride. It counts elements of Buffer from the position
// that the launch binds, and may be negative.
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

	// Combine takes two tuples, one after the other, and returns one. It is
	// associative and commutative, up to rounding.
	Combine *Func

	// Step, if present, is a cheaper Combine for when the second tuple comes
	// from a later point, in row-major order, than all that made the first.
	Step *Func

	// Exact says that no order of merging rounds differently, so that drivers
	// need not keep chains of merges short.
	Exact bool
	// Custom says that a user wrote it.
	Custom bool
	// Traced is the graph.Body that a user's Combine was made from, for its gradient.
	Traced any
}

// Reduction merges the tuples that Inputs take over all inner dimensions.
type Reduction struct {
	Reducer *Reducer
	Inputs  []Value
	// Scan has the result at each point be that of the points up to it. A
	// kernel with a scan has one inner dimension, and no other reduction.
	Scan bool
}

// Store writes a value. Its access has a stride for every outer dimension, and
// for all of the inner ones or none.
type Store struct {
	Access int
	Value  Value

	// A store with an Offset scatters: it is moved on by that many (Int64)
	// elements, and has strides for no inner dimension. Outer points reach
	// different elements, and the inner points of each take effect in row-major
	// order. It is the kernel's only store, and there is no reduction.
	Offset Value
	// Merge, if set, combines a scattered value with the element that is there,
	// whose type then has 4 or 8 bytes.
	Merge *Reducer
}

// Kernel is one launch's worth of work. No dimension is empty, and no buffer
// is both loaded and stored.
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
	Call       *Call // in place of a body, if the kernel is a routine
}

// Scans reports whether the kernel's reduction is a scan.
func (k *Kernel) Scans() bool { return len(k.Reductions) > 0 && k.Reductions[0].Scan }

// Scatters reports whether the kernel's store has an offset.
func (k *Kernel) Scatters() bool { return len(k.Stores) > 0 && k.Stores[0].Offset != 0 }

// IsFlat reports whether each of the kernel's points is by itself. Such a kernel
// loads all that a point needs before it stores any of it, so a launch may give
// it the same memory for two buffers that it reaches through equal accesses.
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
