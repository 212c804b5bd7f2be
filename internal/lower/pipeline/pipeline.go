// Package pipeline runs the compiler's stages, from a traced graph to a plan of kernels.
// It takes a function and a target, and returns the plan with the constants that it reads.
// Package exec then has a driver compile each kernel, and assigns buffers.
//
// It may import the rest of lower, transform, ir and sys.
package pipeline

import (
	"context"
	"fmt"
	"slices"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/lower/decompose"
	"github.com/weft/weft/internal/lower/fuse"
	"github.com/weft/weft/internal/lower/legalise"
	"github.com/weft/weft/internal/lower/pairs"
	"github.com/weft/weft/internal/lower/target"
	"github.com/weft/weft/internal/lower/tile"
	"github.com/weft/weft/internal/sys/meter"
	"github.com/weft/weft/internal/transform/fold"
	"github.com/weft/weft/internal/transform/loops"
	"github.com/weft/weft/internal/transform/overlap"
	"github.com/weft/weft/internal/transform/schedule"
	"github.com/weft/weft/internal/transform/simplify"
)

// stage is one step of the pipeline.
type stage struct {
	name string
	run  func(*compilation) error
}

// stages lists the pipeline in order. Up to fuse, each takes a graph and leaves a graph.
var stages []stage

// The table is filled here because fusing a loop runs it again, on the loop's body.
func init() {
	stages = []stage{
		{"loops", pass(loops.Run)},                         // drop what loops and branches compute in vain; hoist what does not change
		{"narrow", (*compilation).narrow},                  // keep narrow weights narrow, and take zero points out of their products
		{"fold", (*compilation).fold},                      // take out work on constants, to be done once
		{"decompose", (*compilation).decompose},            // write factorisations and transforms in terms of primitives
		{"pairs", pass(pairs.Run)},                         // turn complex numbers into pairs of reals
		{"simplify", pass(simplify.Run)},                   // drop nodes that hand on what is already there
		{"overlap", pass(overlap.Run)},                     // turn transposed windows into sums over windows
		{"tile", (*compilation).tile},                      // reduce a large product a tile at a time, as attention does
		{"batches", (*compilation).batches},                // take a tile of small matrices through all the kernels of a factorisation
		{"flatten", (*compilation).flatten},                // make a small nest of loops one loop, which fits a kernel
		{"legalise", (*compilation).legalise},              // refuse what the target lacks; rewrite what no kernel does
		{"reads first", pass(schedule.ReadsFirst)},         // read an array before it is updated
		{"group exchanges", pass(schedule.GroupExchanges)}, // let independent collectives travel together
		{"fuse", (*compilation).fuse},                      // make kernels
		{"alias", (*compilation).alias},                    // let updates overwrite dead arrays
	}
}

// Function is a traced graph whose last inputs are constants.
type Function struct {
	graph.Body
	Constants int // how many there are
}

// Result is a function as compiled for a target.
type Result struct {
	Plan *fuse.Plan
	// Constants has a node of Source for each of the plan's inputs after the arguments.
	// It is one of the function's constants, or is to be computed from them.
	Constants []*graph.Node
	// Source is the function as it was before folding. Its inputs are those of the function as traced.
	Source graph.Body
	// Folded is the function without its work on constants. It takes the same inputs as the plan.
	Folded graph.Body

	target *target.Target
}

// compilation is a function on its way through the stages.
type compilation struct {
	Result
	body  graph.Body
	meter *meter.Meter
}

// Compile runs every stage, and leaves f as it is. It stops soon after ctx ends, and
// before it would exhaust the process's memory. If t lacks something, the error is a [*legalise.Lack].
func Compile(ctx context.Context, f Function, t *target.Target) (Result, error) {
	c := start(meter.New(ctx), f, t)
	if err := c.runUntil(""); err != nil {
		return Result{}, err
	}
	return c.Result, restoreComplex(c.Plan, f.Outputs)
}

// restoreComplex makes complex numbers again of the plan's outputs that the stage pairs turned into reals.
func restoreComplex(p *fuse.Plan, outputs []*graph.Node) error {
	for i, n := range outputs {
		if out := &p.Outputs[i]; n.Type.IsComplex() {
			l := out.Layout.Complex()
			if l == nil || out.Offset%2 != 0 {
				return fmt.Errorf("the parts of complex result %d do not lie side by side", i)
			}
			out.Layout, out.Offset = l, out.Offset/2
		}
	}
	return nil
}

// Lacks lists all that t lacks to run f.
func Lacks(ctx context.Context, f Function, t *target.Target) ([]legalise.Lack, error) {
	c := start(meter.New(ctx), f, t)
	if err := c.runUntil("legalise"); err != nil {
		return nil, err
	}
	return legalise.Lacks(c.body, t), nil
}

func start(m *meter.Meter, f Function, t *target.Target) *compilation {
	return &compilation{Result: Result{Constants: f.Inputs[len(f.Inputs)-f.Constants:], target: t}, body: f.Body, meter: m}
}

// runUntil runs the stages before the one with some name, or all if none has it.
func (c *compilation) runUntil(end string) error {
	debug := startDebugging(c.target)
	defer debug.flush()
	if err := debug.after("trace", c); err != nil {
		return err
	}
	for _, s := range stages {
		if s.name == end {
			break
		}
		if err := s.run(c); err != nil {
			return err
		}
		if err := debug.after(s.name, c); err != nil {
			return err
		}
	}
	return nil
}

// pass makes a stage of a rewrite that needs no target.
func pass(rewrite func(*meter.Meter, graph.Body) (graph.Body, error)) func(*compilation) error {
	return func(c *compilation) (err error) {
		c.body, err = rewrite(c.meter, c.body)
		return err
	}
}

func (c *compilation) narrow() (err error) {
	panels := &c.target.Panels
	c.body, err = fold.KeepNarrow(c.meter, c.body, len(c.Constants), func(t dtype.DType) bool { return panels.Group[t] > 1 }, panels.MixesBytes)
	return err
}

func (c *compilation) fold() error {
	s, err := fold.Run(c.meter, c.body, len(c.Constants), func(n *graph.Node) bool { return legalise.CanRun(n, c.target, decompose.Knows) })
	c.Source, c.body, c.Folded, c.Constants = c.body, s.Rest, s.Rest, slices.Clip(s.Constants)
	return err
}

func (c *compilation) decompose() (err error) {
	c.body, err = decompose.Run(c.meter, c.body, c.target)
	return err
}

func (c *compilation) tile() (err error) {
	c.body, err = tile.Config{Target: c.target, Meter: c.meter}.Run(c.body)
	return err
}

func (c *compilation) batches() (err error) {
	c.body, err = tile.PlanBatches(c.meter, c.body, c.planBody)
	return err
}

// flatten leaves a nest alone if the target would cut a while loop into launches, and wait for each.
func (c *compilation) flatten() (err error) {
	if limits := c.target.Loops; limits.MaxStep > 0 && limits.MaxLaunch == 0 {
		c.body, err = loops.Flatten(c.meter, c.body)
	}
	return err
}

func (c *compilation) legalise() (err error) {
	c.body, err = legalise.Run(c.meter, c.body, c.target)
	return err
}

func (c *compilation) fuse() (err error) {
	c.Plan, err = fuse.Config{Costs: c.target.Costs, Meter: c.meter, Constants: len(c.Constants), PlanBody: c.planBody}.Fuse(c.body)
	return err
}

// planBody compiles the body of a loop, or a side of a branch.
func (c *compilation) planBody(b graph.Body) (*fuse.Plan, error) {
	inner := start(c.meter, Function{Body: b}, c.target)
	err := inner.runUntil("")
	return inner.Plan, err
}

func (c *compilation) alias() error {
	c.Plan.Alias()
	return nil
}
