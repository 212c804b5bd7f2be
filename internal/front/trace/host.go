// Package trace turns a Go function of arrays into a graph.
//
// A [Trace] calls the function on tracers, which are arrays that stand for graph nodes, and
// records each op on them. Any other array that an op meets becomes one more input of the
// graph. An op on such arrays alone is not run, but becomes a [Deferred] array: that joins
// the graph when a traced op uses it, and is computed only if something reads it. [Once]
// lets concurrent calls share one trace.
//
// A function and its arguments' layouts come in. A graph and the arrays that it captured go
// out. The package knows arrays only through a [Host], and nothing of devices or memory. It
// may import ops, internal/ir and internal/sys.
package trace

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/sys/goroutine"
	"github.com/weft/weft/internal/sys/site"
)

// Host is one device of a runtime whose arrays are of type A.
type Host[A any] interface {
	// Active returns the traces that are under way in the runtime.
	Active() *Active[A]
	// Inside returns the host whose Tracer method makes the tracers of t.
	Inside(t *Trace[A]) Host[A]

	// Tracer returns the array that stands for a node.
	Tracer(n *graph.Node) A
	// Handle returns an array that takes over one hold on d.
	Handle(d *Deferred[A]) A

	// Flaw returns the error that x was made with, if any.
	Flaw(x A) error
	// Inspect describes x, or says why this runtime cannot use it.
	Inspect(x A) (Array[A], error)
	// Keep returns a private handle on x, which stays valid when x is freed.
	Keep(x A) (A, error)
	// Free ends a handle. It does nothing to a tracer, or to the zero A.
	Free(x A)

	// Run computes a body's outputs, as private handles, from a stored array for each input.
	Run(body graph.Body, inputs []A) ([]A, error)
	// Blame returns err as the failure of an op at some place, unless it is an earlier op's.
	Blame(op string, at site.Site, err error) error
}

// Array describes an array, which is a tracer, a deferred array or a stored one.
type Array[A any] struct {
	Layout *layout.Layout
	Here   bool // it is on the host's device

	Trace *Trace[A] // of a tracer
	Node  *graph.Node

	Deferred *Deferred[A]

	// Storage is the same pointer for all handles on one stretch of memory, in
	// which a stored array starts at Offset.
	Storage any
	Offset  int64
}

func freeAll[A any](h Host[A], arrays []A) {
	for _, x := range arrays {
		h.Free(x)
	}
}

// Active knows which goroutines are inside a traced function. The zero value is ready for use.
type Active[A any] struct {
	count atomic.Int32 // of the traces under way; while it is 0, nothing else is read

	mu        sync.RWMutex
	innermost map[goroutine.Key]*Trace[A]
}

// Current returns the innermost trace whose function the calling goroutine is inside, or
// nil. A goroutine that such a function starts is not inside it.
func (a *Active[A]) Current() *Trace[A] {
	if a.count.Load() == 0 {
		return nil
	}
	key := goroutine.Current()
	a.mu.RLock()
	defer a.mu.RUnlock()
	return a.innermost[key]
}

// Context returns the context of the innermost call, among those whose functions the calling
// goroutine is inside, that can be cancelled. If there is none, that context never ends.
func (a *Active[A]) Context() context.Context {
	for t := a.Current(); t != nil; t = t.around {
		if t.ctx.Done() != nil {
			return t.ctx
		}
	}
	return context.Background()
}

// enter makes t the current trace until leave is called.
func (a *Active[A]) enter(t *Trace[A]) (leave func()) {
	key := goroutine.Current()
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.innermost == nil {
		a.innermost = make(map[goroutine.Key]*Trace[A])
	}
	outer := a.innermost[key]
	a.innermost[key] = t
	a.count.Add(1)
	return func() {
		a.mu.Lock()
		defer a.mu.Unlock()
		if a.innermost[key] = outer; outer == nil {
			delete(a.innermost, key)
		}
		a.count.Add(-1)
	}
}
