package split

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/weft/weft/hal"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/run/exec"
	"github.com/weft/weft/internal/sys/fault"
)

// Call is one run of a job on a device. It waits for each chunk to finish before it counts
// that chunk as done, so a chunk that runs out of memory can be retried in smaller pieces.
// The caller must call Release.
type Call struct {
	Job     *Job
	Sources []Source // by argument
	Sinks   []Sink   // by result; a result without a sink stays in memory

	Engine *exec.Engine
	Device *hal.Device
	Plans  *Plans
	// Trace returns the function as traced for the arguments of one chunk.
	Trace func(ctx context.Context, args []*layout.Layout) (*Trace, error)
	// Keys returns the words of the next n random keys.
	Keys     func(n int) ([]uint64, error)
	Progress func(done, total int) // optional

	whole   []exec.Value // by argument: those that are not cut
	size    int          // of the chunks that are planned
	past    []Cut        // the chunks that are done
	done    int          // the total length of those chunks
	loop    *plannedLoop
	results []partial
}

// Run runs the chunks that Plan chose. If memory runs out and mayShrink is set, it halves
// the chunk size and continues from the chunk that failed.
func (c *Call) Run(ctx context.Context, mayShrink bool) error {
	if err := c.fetchWhole(ctx); err != nil {
		return err
	}
	for {
		err := c.runRemaining(ctx)
		if !mayShrink || !errors.Is(err, fault.OutOfMemory) || errors.As(err, new(unrepeatable)) {
			return err
		}
		if size := min(c.size, c.Job.Length-c.done) / 2; size == 0 || c.Plan(ctx, size) != nil {
			return err
		}
	}
}

// runRemaining runs the chunks that are left.
func (c *Call) runRemaining(ctx context.Context) error {
	var next *fetch
	defer func() { next.free(ctx) }()
	cuts, first := c.loop.cuts, len(c.past)
	next = c.fetch(ctx, c.done, cuts[first].Size)
	for run := first; run < len(cuts); run++ {
		for i := range cuts[run].Times {
			chunk := next
			if err := chunk.wait(); err != nil {
				return err
			}
			next = nil
			if following := run + (i+1)/cuts[run].Times; following < len(cuts) {
				next = c.fetch(ctx, c.done+cuts[run].Size, cuts[following].Size)
			}
			if err := c.step(ctx, run, chunk); err != nil {
				return c.inChunk(err, cuts[run].Size)
			}
			c.past, c.done = append(c.past[:run], Cut{Size: cuts[run].Size, Times: i + 1}), c.done+cuts[run].Size
			if c.Progress != nil {
				c.Progress(c.done, c.Job.Length)
			}
		}
	}
	return nil
}

var matrixFaults = []error{fault.NotFinite, fault.Singular, fault.NotPositiveDefinite, fault.NoConvergence}

// inChunk adds the current chunk's rows to an error that names a matrix, because such an error
// counts matrices from the start of the chunk.
func (c *Call) inChunk(err error, size int) error {
	if size == c.Job.Length || !slices.ContainsFunc(matrixFaults, func(kind error) bool { return errors.Is(err, kind) }) {
		return err
	}
	return fmt.Errorf("in the chunk of rows %d to %d: %w", c.done, c.done+size-1, err)
}

// step calls the function on one chunk, adds its results to those so far, and frees the
// chunk. Run is the index of the chunk's [Cut].
func (c *Call) step(ctx context.Context, run int, chunk *fetch) error {
	defer chunk.free(ctx)
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	args := chunk.args
	plan, err := c.planStep(ctx, run, exec.Layouts(args))
	if err != nil {
		return err
	}
	compiled, err := c.Engine.Program(ctx, plan, c.Device)
	if err != nil {
		return err
	}
	var params []uint64
	if plan.Keys > 0 {
		if params, err = c.Keys(plan.Keys); err != nil {
			return err
		}
	}
	carried, outputs, err := c.bind(ctx)
	if err != nil {
		return err
	}
	if err := compiled.RunInto(ctx, append(carried, args...), params, outputs); err != nil {
		return err
	}
	defer exec.ReleaseAll(outputs)
	for _, v := range slices.Concat(outputs, args) {
		if err := v.Wait(ctx); err != nil {
			return err
		}
	}
	return c.collect(ctx, run, outputs)
}

// Release frees the results and arguments that the call holds.
func (c *Call) Release() {
	c.releaseResults()
	exec.ReleaseAll(c.whole)
}
