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

// Source supplies one argument of a call, a chunk at a time.
type Source struct {
	// Read returns n positions along an axis, from start on, or everything if the axis
	// is graph.NoAxis. The value is on the call's device, and is the caller's to release.
	Read func(ctx context.Context, axis, start, n int) (exec.Value, error)
	// View is the argument's layout if it is an array that is already on the device. Its
	// chunks are then views, and nothing is copied.
	View *layout.Layout
	// Outside is set if the source is not an array but the user's code, such as a file reader.
	// A read may then take any time.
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

// fetch is the arguments of one chunk, while they are being read or copied to the device.
type fetch struct {
	args     []exec.Value
	err      error
	panicked any // what a source panicked with in the background
	done     chan struct{}
	cancel   context.CancelFunc
}

// fetch starts to get the chunk of n positions from start on. It works in the background,
// unless the chunks are all views.
func (c *Call) fetch(ctx context.Context, start, n int) *fetch {
	f := &fetch{args: make([]exec.Value, len(c.Sources)), done: make(chan struct{}), cancel: func() {}}
	if !c.isRemote() {
		f.err = c.readAll(ctx, f.args, start, n)
		close(f.done)
		return f
	}
	// Only a fetch from an outside source can be cancelled. A copy of an array ends soon
	// anyway, and cancelling it would make its queue report a failure to the next caller who
	// waits.
	if slices.ContainsFunc(c.Sources, func(s Source) bool { return s.Outside }) {
		ctx, f.cancel = context.WithCancel(ctx)
	}
	go func() {
		defer close(f.done)
		defer func() { f.panicked = recover() }()
		f.err = errSourceExited // stays if the source calls runtime.Goexit
		f.err = c.readAll(ctx, f.args, start, n)
	}()
	return f
}

var errSourceExited = fault.New(fault.Argument, "a source ended its goroutine")

// wait returns the fetch's error. If a source panicked, wait panics again on the caller's
// goroutine, where the user can recover.
func (f *fetch) wait() error {
	if <-f.done; f.panicked != nil {
		panic(f.panicked)
	}
	return f.err
}

// free ends a fetch, which may be nil. It waits for the copies that have begun, so that
// their memory is free again before a retry with a shorter chunk.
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

// read returns a chunk of argument i, after checking that the source gave the right type
// and shape.
func (c *Call) read(ctx context.Context, i, start, n int) (exec.Value, error) {
	v, err := c.Sources[i].Read(ctx, c.Job.In[i], start, n)
	if err != nil {
		return exec.Value{}, fmt.Errorf("argument %d: %w", i, err)
	}
	if got, t, shape := v.Layout, c.Job.Args[i].Type, c.Job.chunkShape(i, n); got.Type != t || !slices.Equal(got.Shape, shape) {
		v.Release()
		return exec.Value{}, fault.New(fault.Shape, "source %d gave %v%v for a chunk of %v%v", i, got.Type, got.Shape, t, shape)
	}
	return v, nil
}
