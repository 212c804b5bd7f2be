// Package cut runs a function in which some shapes depend on values, such as that of x[x > 0].
//
// The function is traced as usual until it needs a length that only values can give, or a few such numbers. The part of its
// graph that computes this length is then cut off as a piece, compiled and run, and tracing goes on
// with the answer. The last piece computes the function's results.
//
//	y = x @ w; y[max(y, axis=1) > 0]
//
//	piece 1   x, w            →  y, the maxima, and how many of those are positive
//	piece 2   y, the maxima   →  the result, for that many rows
//
// A piece hands on what was costly to compute, and later pieces repeat its elementwise ops, which fuse
// there. Pieces are cached by the arguments' layouts and the lengths before them, so a call whose
// lengths have all been seen traces nothing. Any other traces the function once, from its start.
// Nodes are known by their IDs, so the same layouts and lengths must always give the same graph.
//
// It may import exec and what that imports.
package cut

import (
	"context"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/weft/weft/hal"
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/run/exec"
	"github.com/weft/weft/internal/sys/cache"
	"github.com/weft/weft/internal/sys/fault"
)

const maxCuts = 256 // in one call

// Function holds the pieces of one function. It is safe for concurrent use.
type Function struct{ pieces *cache.Cache[*piece] }

// New returns a function that has no pieces yet. It keeps two for each of some number of traces.
func New(engine *exec.Engine, traces int) *Function {
	return &Function{cache.New[*piece](2 * min(traces, math.MaxInt/2)).CountEvictions(&engine.Evictions)}
}

// Measure returns the bytes of the lengths that are the first output of a function's graph so far. Any other
// outputs are arrays that the function may use later. The constants stay the caller's.
type Measure func(exec.Trace) ([]byte, error)

// Call is one call of a function.
type Call struct {
	Engine *exec.Engine
	Device *hal.Device
	Args   []exec.Value
	// Trace traces the function, which gets each length from measure.
	Trace func(measure Measure) (exec.Trace, error)
	// Draw returns the words of some more random keys.
	Draw func(keys int) ([]uint64, error)
	// Explain, if set, receives a description of each piece. The last piece then does not run.
	Explain io.Writer
}

// Run returns the results of a call. It waits for each length, but not for the last piece.
func (f *Function) Run(ctx context.Context, c Call) ([]exec.Value, error) {
	r := &run{Call: c, ctx: ctx, key: layout.AppendKeys(nil, exec.Layouts(c.Args)), held: make(map[int]exec.Value), lengths: make(map[int][]byte)}
	defer func() {
		for _, v := range r.held {
			v.Release()
		}
	}()
	for p, ok := f.pieces.Get(r.key); ok; p, ok = f.pieces.Get(r.key) {
		if p.isLast() {
			return r.launch(p)
		} else if err := r.advance(p); err != nil {
			return nil, err
		}
	}

	traced, err := c.Trace(func(t exec.Trace) ([]byte, error) {
		length := t.Outputs[0].ID
		if n, ok := r.lengths[length]; ok {
			return n, nil
		} else if len(r.lengths) == maxCuts {
			return nil, fault.New(fault.Unsupported, "this exceeds the limit of %d shapes that depend on values", maxCuts)
		}
		p, err := f.pieces.Load(ctx, string(r.key), func() (*piece, error) { return r.cut(ctx, t) })
		if err == nil {
			err = r.advance(p)
		}
		return r.lengths[length], err
	})
	if err != nil {
		return nil, err
	}
	defer exec.ReleaseAll(traced.Constants)
	p, err := f.pieces.Load(ctx, string(r.key), func() (*piece, error) { return r.newPiece(ctx, traced) })
	if err != nil {
		return nil, err
	}
	return r.launch(p)
}

// run is the state of a call.
type run struct {
	Call
	ctx     context.Context
	key     []byte             // of the next piece
	held    map[int]exec.Value // what pieces have handed on, by node
	lengths map[int][]byte     // by node
	keys    []uint64           // the words of the random keys so far, all of which each piece takes
}

// launch starts a piece, and returns its outputs.
func (r *run) launch(p *piece) ([]exec.Value, error) {
	program, err := r.Engine.Program(r.ctx, p.Portable, r.Device)
	if err != nil {
		return nil, err
	}
	if r.Explain != nil && p.isLast() {
		_, err := fmt.Fprintf(r.Explain, "piece %d, the last: %s", len(r.lengths)+1, program.Explain())
		return nil, err
	}
	words, err := r.Draw(p.Keys - len(r.keys)/2)
	if err != nil {
		return nil, err
	}
	r.keys = append(r.keys, words...)
	args := slices.Clone(r.Args)
	for _, id := range p.takes {
		args = append(args, r.held[id])
	}
	outputs := make([]exec.Value, program.Outputs())
	if err := program.Run(r.ctx, args, slices.Clone(r.keys), outputs); err != nil {
		return nil, err
	}
	if r.Explain != nil {
		fmt.Fprintf(r.Explain, "piece %d: %s", len(r.lengths)+1, program.Explain())
	}
	return outputs, nil
}

// advance runs a piece that is not the last, and waits for its length.
func (r *run) advance(p *piece) error {
	outputs, err := r.launch(p)
	if err != nil {
		return err
	}
	defer exec.ReleaseAll(outputs)
	raw := make([]byte, outputs[0].Layout.Bytes())
	if err := r.Engine.Read(r.ctx, outputs[0], raw); err != nil {
		return err
	}
	for i, v := range outputs {
		if _, ok := r.held[p.gives[i]]; ok { // a length that the function had computed before
			continue
		} else if v.Layout.Dense {
			v = v.Again()
		} else if v, err = r.Engine.Densify(r.ctx, v); err != nil {
			return err
		}
		r.held[p.gives[i]] = v
	}
	r.lengths[p.gives[0]], r.key = raw, append(append(r.key, raw...), 0) // the key grows even if there are no elements
	if r.Explain != nil {
		fmt.Fprintf(r.Explain, "cut at line %d, where %s\n\n", p.end.Line, describe(outputs[0].Layout, raw))
	}
	return nil
}

// describe says what a piece has found.
func describe(l *layout.Layout, raw []byte) string {
	if l.Type == dtype.Int64 && len(l.Shape) == 0 {
		return fmt.Sprint("a length turns out to be ", dtype.Read(l.Type, raw))
	}
	var values []dtype.Scalar
	for element := range slices.Chunk(raw, l.Type.Size()) {
		values = append(values, dtype.Read(l.Type, element))
	}
	return fmt.Sprint("shapes depend on the values ", values)
}

func (r *run) holds(n *graph.Node) bool {
	_, ok := r.held[n.ID]
	return ok
}
