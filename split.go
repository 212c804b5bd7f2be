package weft

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"slices"
	"sync/atomic"

	"github.com/weft/weft/internal/front/trace"
	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/run/split"
	"github.com/weft/weft/internal/sys/cache"
	"github.com/weft/weft/internal/sys/fault"
)

// SplitMode says how [Split] puts the chunks' results together.
type SplitMode int

// The modes. A sum or a mean has the same bits from run to run only while the chunk
// size is the same, so give one if that matters.
const (
	SplitConcat SplitMode = SplitMode(split.Concat) // joins them along an axis
	SplitSum    SplitMode = SplitMode(split.Sum)    // adds them up, counting bools in int64
	SplitMean   SplitMode = SplitMode(split.Mean)   // weights each by its chunk's length; integers give float64
)

// SplitConfig holds the options of [Split].
type SplitConfig struct {
	Mode SplitMode

	// ChunkSize is the length of each chunk but the last, which has the remainder.
	// If it is 0 the device's split factor decides: see [Runtime.SetSplitFactor]. If
	// there is none, weft takes the longest chunk whose planned memory fits the
	// device, and halves that and carries on should memory run out all the same.
	ChunkSize int
	// MaxChunkSize, unless it is 0, bounds the length where ChunkSize is 0.
	MaxChunkSize int

	// InputAxes gives the axis along which each argument is cut, or [NoAxis] for one
	// that every call gets whole. A single axis stands for all, and the default is 0.
	InputAxes []int
	// OutputAxes gives the axis along which SplitConcat joins each result. A single
	// axis stands for all, and the default is that of the first argument that is cut.
	OutputAxes []int

	// CheckRows makes a call fail with [ErrArgument], before it does any work, unless weft
	// can show that the chunks give what one call on the whole arguments would, up to rounding.
	// The error names the op that mixes rows, which are the positions along InputAxes, and its line.
	//
	// With SplitConcat, each row of a result must come from the same row of the arguments
	// alone, and lie along OutputAxes. With SplitSum a result must be a sum over the rows, and
	// with SplitMean a mean, to which only linear ops are applied afterwards. Otherwise no result may
	// depend on the number of rows, on their positions, or on [Runtime.NextKey].
	//
	// The check traces the function three more times for each shape of the arguments, once on
	// their whole length. It refuses some functions that are right, such as a custom [Reduction] over the rows.
	CheckRows bool

	// StopGradients applies [Array.StopGradient] to each chunk's results.
	StopGradients bool

	// Progress is called after each chunk, on the caller's goroutine, with how much of
	// the arguments' length is done. It is not called from inside a compiled function.
	Progress func(done, total int)
}

// splitting is the extra state of a function from Split.
type splitting struct {
	SplitConfig
	chunks  *cache.Cache[*split.Trace] // by the shapes and types of a chunk's arguments
	plans   *split.Plans
	checked *cache.Cache[struct{}] // the shapes and types of whole arguments that passed CheckRows
}

// Split returns the program that calls f on chunks of its arguments, one after
// another, so that a job fits the device. The arguments that are cut must have
// one length. Chunks are views, and f is traced, as by [Compile], once for a whole
// chunk and once for the remainder. To choose a size weft may trace it for a few more.
//
// Call returns when the work has ended, and its context stops that. With [Runtime.Soft],
// arguments on another device are moved a chunk at a time, each while the one
// before it runs. [Program.Stream] reads and writes files in the same way.
//
// Inside a compiled function or [Grad] the program is a [Scan] over the chunks. Their
// size is settled when it is traced, and its backward pass computes each chunk again.
func Split(rt *Runtime, f func(in ...*Array) []*Array, c SplitConfig) *Program {
	p := Compile(rt, f, WithName("split"))
	c.InputAxes, c.OutputAxes = slices.Clone(c.InputAxes), slices.Clone(c.OutputAxes)
	traces := cache.New[*split.Trace](p.maxTraces).CountEvictions(rt.evictions())
	p.splitting = &splitting{c, traces, split.NewPlans(p.maxTraces), cache.New[struct{}](p.maxTraces)}
	switch {
	case f == nil:
		p.err = p.blame(errNoFunction)
	case c.Mode < SplitConcat || c.Mode > SplitMean:
		p.err = p.blame(fault.New(fault.Argument, "there is no mode %d; use SplitConcat, SplitSum or SplitMean", c.Mode))
	case c.ChunkSize < 0 || c.MaxChunkSize < 0:
		p.err = p.blame(fault.New(fault.Argument, "a chunk cannot have size %d", min(c.ChunkSize, c.MaxChunkSize)))
	}
	return p
}

// splitJob describes a call on arguments with some types and shapes.
func (p *Program) splitJob(ctx context.Context, home *Runtime, args []*layout.Layout) (*split.Job, error) {
	c := p.splitting
	j := &split.Job{Mode: split.Mode(c.Mode), Args: args, Out: c.OutputAxes, StopGradients: c.StopGradients}
	err := j.SetAxes(c.InputAxes)
	if err == nil && c.CheckRows {
		_, err = trace.Once(ctx, &p.recursion, c.checked, string(layout.AppendKeys(nil, args)), func() (struct{}, error) {
			return struct{}{}, p.checkRows(ctx, home, j)
		})
	}
	return j, err
}

// checkRows is the check that [SplitConfig.CheckRows] asks for.
func (p *Program) checkRows(ctx context.Context, home *Runtime, j *split.Job) error {
	var sketches []closure
	defer func() {
		for _, c := range sketches {
			c.release()
		}
	}()
	_, err := j.CheckRows(func(args []*layout.Layout) (graph.Body, error) {
		c, err := home.enclose(ctx, split.RowsInPlace(j, p.run), args)
		sketches = append(sketches, c)
		return c.Body, err
	}, true)
	if err != nil {
		return err
	}
	// A graph does not show what is in the arrays that the function makes from Go values.
	if !slices.EqualFunc(sketches[0].Captured, sketches[1].Captured, func(x, y *Array) bool { return sameElements(ctx, x, y) }) {
		err = fault.New(fault.Argument, "the function makes an array that depends on the number of rows, and a chunk has only some")
	}
	return cmp.Or(context.Cause(ctx), err)
}

// sameElements reports whether two arrays are one, or hold the same bytes in the same shape.
func sameElements(ctx context.Context, x, y *Array) bool {
	a, errA := traceHost{x.rt}.Inspect(x)
	b, errB := traceHost{x.rt}.Inspect(y)
	switch {
	case errA != nil || errB != nil || a.Node != b.Node || a.Layout.Key != b.Layout.Key:
		return false
	case a.Storage == b.Storage && a.Offset == b.Offset && a.Deferred == b.Deferred:
		return true
	}
	first, second := sha256.New(), sha256.New()
	return WriteRaw(ctx, first, x) == nil && WriteRaw(ctx, second, y) == nil && bytes.Equal(first.Sum(nil), second.Sum(nil))
}

// sizing returns what decides the length of the chunks on rt's device.
func (c *SplitConfig) sizing(rt *Runtime) split.Sizing {
	pool := rt.device.Allocator().Stats()
	return split.Sizing{Size: c.ChunkSize, Max: c.MaxChunkSize, Factor: rt.splitFactor().Load(), Free: pool.Limit - pool.Active}
}

// recordSplit adds a call of a program from Split to the trace that its arguments,
// or the arrays that it closes over, belong to.
func (p *Program) recordSplit(ctx context.Context, home *Runtime, args []*Array) ([]*Array, error) {
	job, err := p.splitJob(ctx, home, layoutsOf(args))
	if err != nil {
		return nil, err
	}
	closures := make(map[int]closure) // by the chunk's length
	defer func() {
		for _, c := range closures {
			c.release()
		}
	}()
	loop, cuts, err := job.PlanNested(ctx, home.device, p.splitting.sizing(home), func(n int) (_ graph.Body, err error) {
		if closures[n].Graph == nil {
			closures[n], err = home.enclose(ctx, p.run, job.Chunk(n))
		}
		return closures[n].Body, err
	})
	if err != nil {
		return nil, err
	}
	arrays := slices.Clone(args)
	for _, cut := range cuts {
		arrays = append(arrays, closures[cut.Size].Captured...)
	}
	return evaluate(ctx, p.name, arrays, func(g *graph.Graph, in []*graph.Node) ([]*graph.Node, error) {
		results := loop.Record(g, p.name, in)
		return results, g.CheckSize()
	})
}

// SetSplitFactor has [Split] cut chunks of length 1 + round((max − 1)·f) on the view's
// device, unless it is given a ChunkSize. Max is MaxChunkSize or else the arguments'
// length, halves round to even, and f is from 0 to 1.
func (rt *Runtime) SetSplitFactor(f float64) error {
	if err := rt.check(); err != nil {
		return blame("split_factor", err)
	}
	if !(f >= 0 && f <= 1) {
		return blame("split_factor", fault.New(fault.Argument, "the factor must be from 0 to 1, not %v", f))
	}
	rt.splitFactor().Store(&f)
	return nil
}

// ClearSplitFactor undoes [Runtime.SetSplitFactor], so that free memory decides again.
func (rt *Runtime) ClearSplitFactor() {
	if rt.check() == nil {
		rt.splitFactor().Store(nil)
	}
}

// SplitFactor returns the split factor of the view's device, if it has one.
func (rt *Runtime) SplitFactor() (f float64, ok bool) {
	if rt.check() == nil {
		if set := rt.splitFactor().Load(); set != nil {
			return *set, true
		}
	}
	return 0, false
}

func (rt *Runtime) splitFactor() *atomic.Pointer[float64] {
	f, _ := rt.shared.splitFactors.Load(rt.device, func() (*atomic.Pointer[float64], error) { return new(atomic.Pointer[float64]), nil })
	return f
}
