package weft

import (
	"fmt"
	"math"
	"slices"
	"sync/atomic"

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

	// StopGradients applies [Array.StopGradient] to each chunk's results.
	StopGradients bool

	// Progress is called after each chunk, on the caller's goroutine, with how much of
	// the arguments' length is done. It is not called from inside a compiled function.
	Progress func(done, total int)
}

// splitting is what a function from Split has besides a plain one's.
type splitting struct {
	SplitConfig
	chunks *cache.Cache[*split.Trace] // by the shapes and types of a chunk's arguments
	plans  *split.Plans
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
// Inside a compiled function or [Grad] the program stays a loop, of at most 65,536
// chunks whose length is settled when it is traced. Its backward pass computes each chunk again.
func Split(rt *Runtime, f func(in ...*Array) []*Array, c SplitConfig) *Program {
	p := Compile(rt, f, WithName("split"))
	c.InputAxes, c.OutputAxes = slices.Clone(c.InputAxes), slices.Clone(c.OutputAxes)
	p.splitting = &splitting{c, cache.New[*split.Trace](p.maxTraces), split.NewPlans(p.maxTraces)}
	switch {
	case f == nil:
		p.err = p.blame(fault.New(fault.Argument, "the function is nil"))
	case c.Mode < SplitConcat || c.Mode > SplitMean:
		p.err = p.blame(fault.New(fault.Argument, "there is no mode %d; use SplitConcat, SplitSum or SplitMean", c.Mode))
	case c.ChunkSize < 0 || c.MaxChunkSize < 0:
		p.err = p.blame(fault.New(fault.Argument, "a chunk cannot have size %d", min(c.ChunkSize, c.MaxChunkSize)))
	}
	return p
}

// job describes a call on arguments with some types and shapes.
func (c *SplitConfig) job(args []*layout.Layout) (*split.Job, error) {
	j := &split.Job{Mode: split.Mode(c.Mode), Args: args, In: make([]int, len(args)), Out: c.OutputAxes, StopGradients: c.StopGradients}
	first := -1
	for i, arg := range args {
		var axis int
		var err error
		if len(c.InputAxes) > 0 {
			if axis, err = layout.AxisFor("InputAxes", c.InputAxes, i, len(args)); err != nil {
				return nil, err
			}
		}
		if j.In[i] = axis; axis == NoAxis {
			continue
		}
		if j.In[i], err = layout.Axis(axis, len(arg.Shape)); err != nil {
			return nil, fmt.Errorf("argument %d: %w", i, err)
		}
		length := arg.Shape[j.In[i]]
		if first < 0 {
			first, j.Length = i, length
		} else if length != j.Length {
			return nil, fault.New(fault.Shape, "argument %d has length %d, but argument %d has %d", first, j.Length, i, length)
		}
		if len(j.Out) == 0 {
			j.Out = []int{axis}
		}
	}
	if first < 0 {
		return nil, fault.New(fault.Argument, "there is no argument to cut into chunks")
	}
	return j, nil
}

// chunkSize returns the length of a job's chunks on rt's device, and whether weft
// chose it by what each length would need of a share of the free memory.
func (c *SplitConfig) chunkSize(rt *Runtime, j *split.Job, share float64, need func(n int) (int64, error)) (n int, chosen bool, err error) {
	most := max(j.Length, 1)
	if c.MaxChunkSize > 0 {
		most = c.MaxChunkSize
	}
	if c.ChunkSize > 0 {
		return min(c.ChunkSize, j.Length), false, nil
	}
	if f, ok := rt.SplitFactor(); ok {
		return int(min(1+math.RoundToEven(float64(most-1)*f), float64(j.Length))), false, nil
	}
	pool := rt.device.Allocator().Stats()
	n, err = split.Fit(min(most, j.Length), int64(share*float64(pool.Limit-pool.Active)), need)
	return n, true, err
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
