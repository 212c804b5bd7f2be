package weft

import (
	"context"
	"slices"

	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/run/split"
	"github.com/weft/weft/internal/sys/fault"
)

const (
	// maxTracedChunks bounds a loop in a compiled function, whose plan lists every launch.
	maxTracedChunks = 1 << 16
	// tracedShare is the part of free memory that such a loop plans for. The rest is for
	// what surrounds it, and for its backward pass.
	tracedShare = 1.0 / 4
)

// recordSplit adds a call of a program from Split to the trace that its arguments,
// or the arrays that it closes over, belong to.
func (p *Program) recordSplit(home *Runtime, args []*Array) ([]*Array, error) {
	job, err := p.splitting.job(layoutsOf(args))
	if err != nil {
		return nil, err
	}
	traces := make(map[int]closure)
	defer func() {
		for _, c := range traces {
			c.release()
		}
	}()
	trace := func(n int) (c closure, err error) {
		if c = traces[n]; c.Graph == nil {
			c, err = enclose(home, p.run, job.Chunk(n))
			traces[n] = c
		}
		return c, err
	}
	size, _, err := p.splitting.chunkSize(home, job, tracedShare, func(n int) (int64, error) {
		c, err := trace(n)
		if err != nil {
			return 0, err
		}
		footprint, err := split.Measure(context.Background(), c.Body, home.device)
		return job.Need(n, footprint, func(int) bool { return false }, func(int) bool { return true }), err
	})
	if err != nil {
		return nil, err
	}

	cuts, arrays := split.Cuts(job.Length, size), slices.Clone(args)
	var bodies []graph.Body
	for _, cut := range cuts {
		c, err := trace(cut.Size)
		if err != nil {
			return nil, err
		}
		bodies, arrays = append(bodies, c.Body), append(arrays, c.free...)
	}
	l, err := job.Loop(cuts, bodies)
	if err != nil {
		return nil, err
	} else if l.Calls() > maxTracedChunks {
		return nil, fault.New(fault.Unsupported, "%d chunks of %d exceed the limit of %d inside a compiled function", l.Calls(), size, maxTracedChunks)
	}
	return evaluate(arrays, func(g *graph.Graph, in []*graph.Node) ([]*graph.Node, error) { return l.Record(g, p.name, in) })
}
