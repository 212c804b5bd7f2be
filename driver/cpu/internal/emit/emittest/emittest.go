// Package emittest makes programs for the tests that read generated code.
//
// It may import the CPU's plan, lower and vec, plantest, and the compiler above them.
package emittest

import (
	"testing"

	"github.com/weft/weft/driver/cpu/internal/lower"
	"github.com/weft/weft/driver/cpu/internal/plan"
	"github.com/weft/weft/driver/cpu/internal/vec"
	"github.com/weft/weft/internal/front/ops"
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/testkit/plantest"
)

// Programs returns those that k comes to by default.
func Programs(k *kernel.Kernel, t *vec.Target) (all []*vec.Program) {
	space := plan.NewSpace(k, plan.Machine{Target: t, L2: 512 << 10, L3: 4 << 20, Cores: 2}, nil)
	for _, n := range space.Plan(space.Default).Routines {
		all = append(all, lower.Program(n, t))
	}
	return all
}

// Fused returns the kernels of an operation, or none if it does not take such inputs.
func Fused(op ops.Op, inputs ...*layout.Layout) (all []*kernel.Kernel) {
	var g graph.Graph
	for _, l := range inputs {
		g.Input(l)
	}
	if result, err := op.Apply(&g, g.Inputs); err == nil {
		for _, step := range plantest.Of(&g, []*graph.Node{result}).Steps {
			all = append(all, step.Kernel)
		}
	}
	return all
}

// Kernels returns a sample of the operations, types and layouts.
func Kernels() (all []*kernel.Kernel) {
	types := dtype.Reals()
	if testing.Short() {
		types = []dtype.DType{dtype.Uint8, dtype.Float16, dtype.Int64}
	}
	for _, elem := range types {
		all = append(all, kernels(elem, 19, 77)...)
	}
	return append(all, kernels(dtype.Float32, 1031, 4099)...)
}

// kernels returns one for each operation that takes elements of type elem.
func kernels(elem dtype.DType, rows, columns int) (all []*kernel.Kernel) {
	dense := layout.Dense(elem, layout.Shape{rows, columns})
	add := func(op ops.Op, inputs ...*layout.Layout) {
		all = append(all, Fused(op, inputs...)...)
	}
	for _, op := range []ops.Op{ops.Neg, ops.Not, ops.Sqrt, ops.Round, ops.Tanh, ops.Sin} {
		add(op, dense)
	}
	for _, op := range []ops.Op{ops.Mul, ops.Mod, ops.Pow, ops.Shr, ops.Maximum, ops.LessEqual} {
		add(op, dense, dense)
	}
	for _, strides := range [][]int64{{1, int64(rows)}, {0, -1}, {1 << 33, 3}, {1, 1 << 31}} {
		add(ops.Add, dense, layout.New(elem, dense.Shape, strides))
	}
	for _, to := range dtype.Reals() {
		add(ops.Cast.With(to), dense)
	}
	for axis := range 2 {
		add(ops.Sum.With(ops.ReduceAttrs{Axes: []int{axis}}), dense)
		add(ops.ArgMax.With(ops.ReduceAttrs{Axes: []int{axis}}), dense)
		add(ops.Take.With(ops.AxisAttrs{Axis: axis}), dense, layout.Dense(dtype.Int32, layout.Shape{19}))
	}
	add(ops.Where, layout.Dense(dtype.Bool, dense.Shape), dense, dense)
	add(ops.MatMul, dense, layout.Dense(elem, layout.Shape{columns, rows}))
	return all
}
