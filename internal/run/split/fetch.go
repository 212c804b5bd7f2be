package split

import (
	"context"
	"fmt"
	"slices"

	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/run/exec"
	"github.com/weft/weft/internal/sys/fault"
)

// Source is an argument of a call.
type Source struct {
	// Read returns n positions along an axis, from start on, or everything if the axis
	// is graph.NoAxis. The value is on the call's device, and is the caller's to release.
	Read func(ctx context.Context, axis, start, n int) (exec.Value, error)
	// View is the layout of an array that is on the device already, whose chunks are views.
	View *layout.Layout
	// Outside is set if it is no array, so that a read may take any time.
	Outside bool
}

func (c *Call) isCopied(arg int) bool { return c.Sources[arg].View == nil }

// isRemote reports whether an argument that is cut is not on the device.
func (c *Call) isRemote() bool {
	for i, axis := range c.Job.In {
		if axis != graph.NoAxis && c.isCopied(i) {
			return true
		}
	}
	return false
}

// fetch is the arguments of one call on their way to the device.
type fetch struct {
	args     []exec.Value
	err      error
	panicked any // what a source panicked with in the background
	done     chan struct{}
	cancel   context.CancelFunc
}

// fetch gets n positions from start on, in the background unless they are views.
func (c *Call) fetch(ctx context.Context, start, n int) *fetch {
	f := &fetch{args: make([]exec.Value, len(c.Sources)), done: make(chan struct{}), cancel: func() {}}
	if !c.isRemote() {
		f.err = c.readAll(ctx, f.args, start, n)
		close(f.done)
		return f
	}
	// A source may take any time. A copy of an array ends soon, and if it were
	// cancelled its queue would report a failure to whoever next waits for that.
	if slices.ContainsFunc(c.Sources, func(s Source) bool { return s.Outside }) {
		ctx, f.cancel = context.WithCancel(ctx)
	}
	go func() {
		defer close(f.done)
		defer func() { f.panicked = recover() }()
		f.err = errSourceExited // unless it returns
		f.err = c.readAll(ctx, f.args, start, n)
	}()
	return f
}

var errSourceExited = fault.New(fault.Argument, "a source ended its goroutine")

// wait returns the outcome. It repeats a source's panic on the caller's goroutine, where it can be recovered.
func (f *fetch) wait() error {
	if <-f.done; f.panicked != nil {
		panic(f.panicked)
	}
	return f.err
}

// free ends a fetch, which may be nil. It waits for the copies that have begun, so
// that their memory is there for a shorter chunk.
func (f *fetch) free(ctx context.Context) {
	if f == nil {
		return
	}
	f.cancel()
	<-f.done
	for _, v := range f.args {
		_ = v.Wait(ctx) // any failure that matters has been seen
		v.Release()
	}
}

// readAll fills in the arguments of one call.
func (c *Call) readAll(ctx context.Context, args []exec.Value, start, n int) (err error) {
	for i := 0; i < len(args) && err == nil; i++ {
		if c.Job.In[i] == graph.NoAxis {
			args[i] = c.whole[i].Again()
		} else {
			args[i], err = c.read(ctx, i, start, n)
		}
	}
	return err
}

// fetchWhole gets the arguments that are not cut.
func (c *Call) fetchWhole(ctx context.Context) (err error) {
	c.whole = make([]exec.Value, len(c.Sources))
	for i := 0; i < len(c.whole) && err == nil; i++ {
		if c.Job.In[i] == graph.NoAxis {
			c.whole[i], err = c.read(ctx, i, 0, 0)
		}
	}
	return err
}

// read returns a chunk of argument i, which it does not trust the source to have got right.
func (c *Call) read(ctx context.Context, i, start, n int) (exec.Value, error) {
	v, err := c.Sources[i].Read(ctx, c.Job.In[i], start, n)
	if err != nil {
		return exec.Value{}, fmt.Errorf("argument %d: %w", i, err)
	}
	if got, want := v.Layout, c.Job.Chunk(n)[i]; got.Type != want.Type || !slices.Equal(got.Shape, want.Shape) {
		v.Release()
		return exec.Value{}, fault.New(fault.Shape, "source %d gave %v%v for a chunk of %v%v", i, got.Type, got.Shape, want.Type, want.Shape)
	}
	return v, nil
}
