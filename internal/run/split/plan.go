package split

import (
	"context"
	"encoding/binary"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/run/exec"
	"github.com/weft/weft/internal/sys/cache"
	"github.com/weft/weft/internal/sys/fault"
)

// Trace is a function as traced for one length of chunk.
type Trace struct {
	exec.Trace
	footprints exec.PerDevice[Footprint]
}

// NewTrace wraps t. Its footprint is measured when that is first needed.
func NewTrace(t exec.Trace) *Trace {
	return &Trace{Trace: t}
}

// Plans caches the plans of one function, for all its calls. It is safe for concurrent use.
type Plans struct {
	loops *cache.Cache[*plannedLoop] // by the shapes and types of the whole arguments, and the cuts
}

// NewPlans returns a cache that keeps at most the given number of loops.
func NewPlans(most int) *Plans { return &Plans{cache.New[*plannedLoop](most)} }

// plannedLoop is the loop for one set of argument shapes and cuts, with the plans of its
// steps.
type plannedLoop struct {
	*Loop
	cuts   []Cut
	traces []*Trace
	steps  *cache.Cache[*exec.Portable] // by run, sinks and the strides of the chunks
}

// Need returns the bytes that the call would take in chunks of n.
func (c *Call) Need(ctx context.Context, n int) (int64, error) {
	t, err := c.Trace(ctx, c.Job.Chunk(n))
	if err != nil {
		return 0, err
	}
	footprint, err := t.footprints.LoadContext(ctx, c.Device, func() (Footprint, error) { return Measure(ctx, t.Body, c.Device) })
	if err != nil {
		return 0, err
	}
	return c.Job.Need(n, footprint, c.isCopied, func(slot int) bool { return c.sink(slot) == nil }), nil
}

// Plan cuts what is left of the job into chunks of some size.
func (c *Call) Plan(ctx context.Context, size int) error {
	l, err := c.planLoop(ctx, slices.Concat(c.past, Cuts(c.Job.Length-c.done, size)))
	if err != nil {
		return err
	}
	if len(c.Sinks) > len(l.Out) {
		return fault.New(fault.Argument, "there are %d sinks for %d results", len(c.Sinks), len(l.Out))
	}
	if len(c.past) == 0 {
		c.releaseResults()
		c.results = make([]partial, len(l.Out))
	} else {
		for slot := range l.Out {
			if l.Result(slot).Key != c.loop.Result(slot).Key {
				return fault.New(fault.Shape, "the shape of result %d depends on the chunks' size", slot)
			}
		}
	}
	c.loop, c.size = l, size
	return nil
}

func (c *Call) planLoop(ctx context.Context, cuts []Cut) (*plannedLoop, error) {
	key := layout.AppendKeys(nil, c.Job.Args)
	for _, cut := range cuts {
		key = binary.AppendUvarint(binary.AppendUvarint(key, uint64(cut.Size)), uint64(cut.Times))
	}
	if l, ok := c.Plans.loops.Get(key); ok {
		return l, nil
	}
	const variants = 16
	l, bodies := &plannedLoop{cuts: cuts, steps: cache.New[*exec.Portable](variants)}, []graph.Body(nil)
	for _, cut := range cuts {
		t, err := c.Trace(ctx, c.Job.Chunk(cut.Size))
		if err != nil {
			return nil, err
		}
		l.traces, bodies = append(l.traces, t), append(bodies, t.Body)
	}
	return c.Plans.loops.Load(ctx, string(key), func() (_ *plannedLoop, err error) {
		l.Loop, err = c.Job.Loop(cuts, bodies)
		return l, err
	})
}

// planStep returns the plan for one chunk of the given run, whose arguments have the given
// layouts.
func (c *Call) planStep(ctx context.Context, run int, args []*layout.Layout) (*exec.Portable, error) {
	l := c.loop
	key, hasSink := layout.AppendKeys([]byte{byte(run)}, args), make([]bool, len(l.Out))
	for slot := range hasSink {
		hasSink[slot] = c.sink(slot) != nil
		key = strconv.AppendBool(key, hasSink[slot])
	}
	if plan, ok := l.steps.Get(key); ok {
		return plan, nil
	}
	return l.steps.Load(ctx, string(key), func() (*exec.Portable, error) {
		t := l.traces[run]
		step := l.step(l.Runs[run].Body, slices.Concat(args, exec.Layouts(t.Constants)), func(g *graph.Graph, slot int, part *graph.Node) *graph.Node {
			if hasSink[slot] {
				return part
			}
			return g.Within(l.Result(slot).Strides, part, slot) // so that it is written straight to its place in the result
		})
		for _, v := range t.Constants {
			v.Again() // for the step's plan to take over
		}
		return exec.Trace{Body: step, Constants: t.Constants, Folds: t.Folds}.Portable(), nil
	})
}

// Explain describes the chunks that were planned, and the plan for each length of them.
func (c *Call) Explain(ctx context.Context) (string, error) {
	var text strings.Builder
	for run, cut := range c.loop.cuts {
		layouts := c.Job.Chunk(cut.Size)
		for i, s := range c.Sources {
			if s.View != nil { // a view keeps its array's strides
				layouts[i] = layout.New(s.View.Type, layouts[i].Shape, slices.Clone(s.View.Strides))
			}
		}
		plan, err := c.planStep(ctx, run, layouts)
		if err != nil {
			return "", err
		}
		compiled, err := c.Engine.Program(ctx, plan, c.Device)
		if err != nil {
			return "", err
		}
		fmt.Fprintf(&text, "%d × a chunk of %d: %s", cut.Times, cut.Size, compiled.Explain())
	}
	return text.String(), nil
}
