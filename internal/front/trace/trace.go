package trace

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/sys/fault"
	"github.com/weft/weft/internal/sys/site"
)

// The ways to misuse a tracer.
var (
	// ErrLeaked is for a tracer that is used after its function has returned.
	ErrLeaked = fault.New(fault.Tracer, "an array from inside a compiled function was kept after that returned")
	// ErrEntangled is for a function that closes over a tracer of its caller. When
	// [Trace.Call] returns this very error, the function must be inlined in that caller.
	ErrEntangled = fault.New(fault.Tracer, "arrays from two compiled functions that are being traced were mixed")
)

// Kind says what a trace is for, and so what it does with the arrays that its function closes over.
type Kind uint8

// The kinds of trace.
const (
	// Compiled is for a function that is compiled by itself. It captures only stored arrays.
	Compiled Kind = iota
	// Nested is for a function that is transformed and then joins another graph, as with a
	// gradient or a loop. It may capture any array, even a tracer of an outer trace.
	Nested
	// Scalar is for a function of single values, which is refused if it needs any other
	// array. It captures a deferred array as it is, and neither replays nor computes it.
	Scalar
)

// Config describes a trace.
type Config[A any] struct {
	Kind Kind
	// Eager runs ops on closed-over arrays at once, here and in the traces within this
	// one. The graph then does not depend on what those ops are.
	Eager bool
	// Exclusive is for a Nested trace of a loop's body, a side of a branch or a member of a batch.
	// It records all the ops that its function makes, even those on the tracers of outer traces
	// alone. They then run only when the body does, and as often.
	Exclusive bool
	// Outer is the trace whose tracers this one's function was given, if any.
	Outer *Trace[A]
	// Cut, if set, lets the function have shapes that depend on values.
	Cut Cutter[A]
}

// Trace records the ops of one run of a function. It is safe for concurrent use, since the
// function may use goroutines.
type Trace[A any] struct {
	host      Host[A]
	ctx       context.Context
	kind      Kind
	exclusive bool
	cut       Cutter[A]
	around    *Trace[A] // the trace that its goroutine was in when it began, if any
	running   *frame    // only its own goroutine uses this; see [Trace.Enter]
	serial    uint64    // a trace has a greater one than those that it is within

	eager     atomic.Bool
	ended     atomic.Bool
	entangled atomic.Bool
	place     atomic.Pointer[site.Site] // of the ops from now on, if they come from text
	outer     atomic.Pointer[Trace[A]]  // a trace whose context can end this one; see [Trace.dependOn]

	mu       sync.Mutex
	graph    *graph.Graph
	captured []A
	inputs   map[identity]*graph.Node   // of the captured arrays
	replayed map[*step[A]][]*graph.Node // the results of deferred steps
	reading  *step[A]                   // if the trace has no function, the step that it is to compute
	created  extent                     // of the arrays that the function has made from the host's data
	holds    func() []A                 // see [Trace.Holds]
	firstErr error
}

var lastSerial atomic.Uint64

// New returns a trace whose tracers are on h's device. Its ops fail once ctx has ended.
func New[A any](ctx context.Context, h Host[A], c Config[A]) *Trace[A] {
	t := &Trace[A]{ctx: ctx, kind: c.Kind, exclusive: c.Exclusive, cut: c.Cut, around: h.Active().Current(), serial: lastSerial.Add(1), graph: new(graph.Graph)}
	t.eager.Store(c.Eager)
	if around := cmp.Or(c.Outer, t.around); around != nil {
		t.eager.Store(c.Eager || around.eager.Load())
	}
	if t.around != nil {
		t.running = t.around.running
	}
	if c.Outer != nil {
		t.dependOn(c.Outer)
	}
	t.host = h.Inside(t)
	return t
}

// frame is a compiled function whose body is running, within those of others.
type frame struct {
	function any
	caller   *frame
}

// Enter notes that the body of a compiled function runs until leave is called. It is for the goroutine whose current trace is t.
func (t *Trace[A]) Enter(function any) (leave func()) {
	t.running = &frame{function, t.running}
	return func() { t.running = t.running.caller }
}

// Functions yields those that the goroutine has entered, the innermost first. There are none if t is nil.
func (t *Trace[A]) Functions(yield func(any) bool) {
	if t != nil {
		for f := t.running; f != nil && yield(f.function); {
			f = f.caller
		}
	}
}

// Result is a function as it was traced.
type Result[A any] struct {
	graph.Body
	// Captured has a handle for each input after the arguments. The caller frees them.
	Captured []A
}

// Call runs f on tracers with the given layouts, and ends the trace.
func (t *Trace[A]) Call(f func(...A) []A, args []*layout.Layout) (Result[A], error) {
	in := make([]A, len(args))
	for i, l := range args {
		in[i] = t.host.Tracer(t.graph.Input(l))
	}
	results, err := t.run(f, in)

	t.mu.Lock()
	defer t.mu.Unlock()
	var outputs []*graph.Node
	if err == nil {
		outputs, err = t.nodesOf(results)
	}
	if cause := t.cancelled(); cause != nil { // f may have made something else of the ops that failed
		err = cause
	} else if t.entangled.Load() {
		err = ErrEntangled
	}
	captured := t.captured
	t.captured, t.inputs, t.replayed = nil, nil, nil
	if err != nil {
		freeAll(t.host, captured)
		return Result[A]{}, err
	}
	return Result[A]{graph.Body{Graph: t.graph, Outputs: outputs}, captured}, nil
}

// run calls f. It recovers a panic that follows a failed op or a cancellation, since f most
// likely panicked on that error or on the failed array's empty shape. [Trace.Call] then
// reports the cause. Any other panic passes through.
func (t *Trace[A]) run(f func(...A) []A, in []A) (results []A, err error) {
	defer t.host.Active().enter(t)()
	returned := false
	defer func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.ended.Store(true)
		if returned {
			return
		}
		failed := t.firstErr != nil || t.entangled.Load() || t.cancelled() != nil
		if failed && recover() != nil {
			err = t.firstErr
		}
	}()
	results = f(in...)
	returned = true
	return results, nil
}

// dependOn notes that t uses other's tracers, and so must stop if other is cancelled. Only
// the first such trace that can be cancelled is kept.
//
// A function of closed-over arrays alone depends on no trace. The user may keep its results
// for later calls, and they would carry the error for good.
func (t *Trace[A]) dependOn(other *Trace[A]) {
	if other.ctx.Done() == nil { // its own context never ends, so follow the trace that it depends on
		other = other.outer.Load()
	}
	t.outer.CompareAndSwap(nil, other)
}

// cancelled returns why the trace must stop, if it must.
func (t *Trace[A]) cancelled() error {
	if t.ctx.Err() != nil {
		return context.Cause(t.ctx)
	} else if outer := t.outer.Load(); outer != nil && outer.ctx.Err() != nil {
		return context.Cause(outer.ctx)
	}
	return nil
}

// recorder returns the trace that records an op on t's tracers. That is t, unless the
// calling goroutine is in an exclusive trace within t.
func (t *Trace[A]) recorder() *Trace[A] {
	for inner := t.host.Active().Current(); inner.IsInside(t) && inner.kind == Nested && !t.HasEnded(); inner = inner.around {
		if inner.exclusive {
			return inner
		}
	}
	return t
}

// NoteFailure tells the trace that one of its ops has failed.
func (t *Trace[A]) NoteFailure(err error) {
	t = t.recorder()
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.firstErr == nil && !errors.Is(err, ErrEntangled) {
		t.firstErr = err
	}
}

// HasEnded reports whether the function has returned.
func (t *Trace[A]) HasEnded() bool { return t.ended.Load() }

// IsInside reports whether an op on tracers of both traces belongs to t. Either may be nil,
// which stands for no trace.
func (t *Trace[A]) IsInside(other *Trace[A]) bool {
	return t != nil && (other == nil || t.serial > other.serial)
}

// Host returns the host that the trace's tracers belong to.
func (t *Trace[A]) Host() Host[A] { return t.host }

// Place sets the site of the ops from now on, for a caller whose user writes something
// other than Go. By default, and after a zero site, an op's site is the Go line that called it.
func (t *Trace[A]) Place(at site.Site) { t.place.Store(&at) }

// site returns the place of the op that is being recorded. Finding it costs time for each
// frame between here and the user's code, so callers ask before they go deeper.
func (t *Trace[A]) site() site.Site {
	if at := t.place.Load(); at != nil && *at != (site.Site{}) {
		return *at
	} else if t.exclusive && t.around != nil {
		return t.around.site()
	}
	return site.Caller()
}
