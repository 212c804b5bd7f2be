package ops

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/sys/cache"
)

// guard describes a [graph.Guard]: a reduction of floats that stays in range wherever its result
// does. Those for sums are in scaled.go, and those for products in product.go.
type guard struct {
	name           string // with the arguments' types, it identifies the guard
	careful, quick recipe // the quick one is optional
}

// recipe describes a [graph.Recipe]. Its functions may use only elementwise primitives.
type recipe struct {
	start  func(b builder, args []node) (tuple []node)
	merge  merger
	finish func(b builder, merged, args []node) (results []node)
}

// merger describes a reducer. Its identities take the types of the tuple.
type merger struct {
	identity []float64
	combine  func(b builder, x, y []node) []node
	step     func(b builder, x, y []node) []node // optional: see kernel.Reducer
}

// folds merges each accumulator with a primitive of its own, whose identity must be 0.
func folds(ops ...kernel.Op) merger {
	return merger{identity: make([]float64, len(ops)), combine: func(b builder, x, y []node) (merged []node) {
		for i, op := range ops {
			merged = append(merged, b.Map(op, x[i], y[i]))
		}
		return merged
	}}
}

// guarded returns the results of g along ascending axes. They have no derivative until [builder.derivedAs] gives them one.
func (b builder) guarded(g guard, axes []int, args ...node) []node {
	from := args[0].Shape
	if from.Pick(axes).Size() > 1 {
		return b.GuardedReduce(g.compile(args), axes, args...)
	}
	// There is nothing to merge, so the work is elementwise.
	shape, tuple := from.Pick(from.Others(axes)), g.careful.start(b, args)
	for i, x := range tuple {
		tuple[i] = b.Broadcast(x, from)
	}
	merged := b.Reduce(g.careful.merge.reducer(g.name, types(tuple)), axes, tuple...)
	args = slices.Clone(args)
	for i, x := range args {
		if len(x.Shape) > 0 && from.Pick(axes).Size() == 1 {
			args[i] = b.Reshape(x, shape)
		} else if len(x.Shape) > 0 {
			args[i] = b.constLike(x, 0)
		}
	}
	return g.careful.finish(b, merged, args)
}

// guardedScan returns the one result of g at each position along an axis.
func (b builder) guardedScan(g guard, axis int, args ...node) node {
	if args[0].Shape[axis] > 1 {
		return b.GuardedScan(g.compile(args), axis, args...)
	}
	return g.careful.finish(b, g.careful.start(b, args), args)[0]
}

// derivedAs returns x with the derivatives of plain, which is a simpler way to compute the same
// numbers. Plain itself is computed only as far as a gradient needs its values.
func (b builder) derivedAs(x, plain node) node {
	return b.Marked(x, graph.Rule{As: graph.Same, Args: []node{plain}})
}

var guards = cache.New[*graph.Guard](256)

func (g guard) compile(args []node) *graph.Guard {
	in := types(args)
	return must(guards.Load(context.Background(), fmt.Sprintf("%s%v", g.name, in), func() (*graph.Guard, error) {
		compiled := &graph.Guard{Careful: g.careful.compile(g.name, in)}
		if g.quick.start != nil {
			compiled.Quick = g.quick.compile(g.name, in)
		}
		return compiled, nil
	}))
}

func (r recipe) compile(name string, args []dtype.DType) graph.Recipe {
	start, tuple := scalarFunc(args, r.start)
	finish, _ := scalarFunc(slices.Concat(tuple, args), func(b builder, in []node) []node { return r.finish(b, in[:len(tuple)], in[len(tuple):]) })
	return graph.Recipe{Start: start, Reducer: r.merge.reducer(name, tuple), Finish: finish}
}

func (m merger) reducer(name string, tuple []dtype.DType) *kernel.Reducer {
	r := &kernel.Reducer{Name: name}
	for i, t := range tuple {
		r.Identity = append(r.Identity, dtype.Float(m.identity[i]).To(t))
	}
	ofTuples := func(merge func(b builder, x, y []node) []node) *kernel.Func {
		f, _ := scalarFunc(slices.Repeat(tuple, 2), func(b builder, in []node) []node { return merge(b, in[:len(tuple)], in[len(tuple):]) })
		return f
	}
	if r.Combine = ofTuples(m.combine); m.step != nil {
		r.Step = ofTuples(m.step)
	}
	return r
}

// scalarFunc returns the function of scalars that f builds, and the types of its results.
func scalarFunc(params []dtype.DType, f func(b builder, in []node) []node) (*kernel.Func, []dtype.DType) {
	b := builder{new(graph.Graph)}
	for _, t := range params {
		b.Input(layout.Dense(t, nil))
	}
	results := f(b, slices.Clone(b.Inputs))
	return must(b.Func(len(params), results)), types(results)
}

func types(in []node) []dtype.DType {
	all := make([]dtype.DType, len(in))
	for i, x := range in {
		all[i] = x.Type
	}
	return all
}

// floatFormat describes float32 or float64. Its finite numbers are below 2^limit.
type floatFormat struct{ digits, limit int }

func formatOf(x node) floatFormat { return formatFor(x.Type) }

func formatFor(t dtype.DType) floatFormat {
	if t == dtype.Float64 {
		return floatFormat{53, 1024}
	}
	return floatFormat{24, 128}
}

func (f floatFormat) largest() float64        { return math.Ldexp(2-pow2(1-f.digits), f.limit-1) }
func (f floatFormat) smallestNormal() float64 { return pow2(2 - f.limit) }

func pow2(exponent int) float64 { return math.Ldexp(1, exponent) }
