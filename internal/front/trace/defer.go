package trace

import (
	"maps"
	"reflect"
	"slices"
	"sync"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/sys/fault"
	"github.com/weft/weft/internal/sys/site"
)

// ErrFreed is for an array that is used after it was freed.
var ErrFreed = fault.New(fault.Freed, "the array was freed or donated")

// Work is an op, a view or a call, all of whose operands a traced function closes over.
type Work[A any] struct {
	Name     string
	Operands []A

	// Build adds the work to a graph. If it is nil, Body is the work.
	Build Builder
	Body  graph.Body

	// Alone, if set, is a faster way to do the work once its operands are stored than
	// compiling its graph. It returns private handles.
	Alone func(operands []A) ([]A, error)
	// IsView says that Alone copies nothing. Reading the result then stores the operand.
	IsView bool
}

// Deferred is a result of work that has been put off. It counts the handles on it, and the
// last to go frees what it holds. It is safe for concurrent use.
type Deferred[A any] struct {
	Layout *layout.Layout // dense, whatever strides the value may come to have

	step *step[A]
	slot int

	// The step's lock guards these.
	holders int
	value   A // once the step is done
}

// step is one piece of work. Steps and their operands form the pending expressions. A
// goroutine that holds a step's lock may lock the steps of its operands, but never the reverse.
type step[A any] struct {
	host    Host[A]
	name    string
	site    site.Site
	isView  bool
	extent  extent
	results []Deferred[A]

	mu       sync.Mutex
	body     graph.Body
	alone    func([]A) ([]A, error)
	operands []A  // private handles, until it is done or nothing holds a result
	wasFused bool // it has run, without being stored, as part of a later step
	done     bool
	err      error
}

// extent measures the pending expression that ends in some step.
type extent struct {
	nodes   int   // of its longest chain
	held    int64 // the bytes of the stored arrays that it keeps alive
	largest int64 // the bytes of the largest array that it reads or makes

	// sources has the bytes of each of those arrays, so that one which several branches read
	// counts once. The keys are addresses, which keep nothing alive. Steps share a map, so it is
	// copied before it is changed.
	sources map[uintptr]int64
}

// joinExtents returns the extent of several expressions together.
func joinExtents(parts []extent) (e extent) {
	if len(parts) == 0 {
		return e
	}
	e = slices.MaxFunc(parts, func(a, b extent) int { return len(a.sources) - len(b.sources) })
	copied := false
	for _, part := range parts {
		e.nodes, e.largest = max(e.nodes, part.nodes), max(e.largest, part.largest)
		for source, bytes := range part.sources {
			if more := bytes - e.sources[source]; more > 0 {
				if !copied {
					e.sources, copied = maps.Clone(e.sources), true
				}
				e.sources[source], e.held = bytes, e.held+more
			}
		}
	}
	return e
}

// extentOf measures an operand.
func extentOf[A any](array Array[A]) extent {
	source := array.Storage
	if d := array.Deferred; d != nil && d.IsPending() {
		return d.step.extent
	} else if d != nil {
		source = d
	}
	bytes := array.Layout.Bytes()
	return extent{held: bytes, largest: bytes, sources: map[uintptr]int64{reflect.ValueOf(source).Pointer(): bytes}}
}

// isExcessive reports whether a chain should be computed rather than grow. A loop on
// closed-over arrays would otherwise become a graph that takes longer to compile than
// the loop takes to run, or keep every array that it has added up and freed.
func (e extent) isExcessive() bool {
	const maxNodes, maxArrays, fewBytes = 1024, 16, 16 << 20
	return e.nodes > maxNodes || e.held > fewBytes && e.held/maxArrays > e.largest
}

// NoteCreation tells the trace that its function has made an array from the host's data.
// A function that makes very many stops deferring work, as the graph would keep them all
// alive, where the function may need only a summary of each.
func (t *Trace[A]) NoteCreation(bytes int64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.created.held, t.created.largest = t.created.held+bytes, max(t.created.largest, bytes)
	if t.created.isExcessive() {
		t.eager.Store(true)
	}
}

// hidesNeeds reports whether work needs what some devices lack, though its results do not:
// a routine such as sorting, or float64, in which a range of float32 is computed. Passes leave
// such work to the device of its stored operands. Work that has none must run now, or it would
// keep the whole function off those devices.
func hidesNeeds(b graph.Body) bool {
	isWide := func(n *graph.Node) bool { return n.Type == dtype.Float64 }
	return b.Has(func(n *graph.Node) bool { return n.Kind == graph.Call }) || b.Has(isWide) && !slices.ContainsFunc(b.Outputs, isWide)
}

// Defer puts off some work on h's device, and returns a deferred array for each result. It
// is for the goroutine whose current trace is t. If it returns neither arrays nor an error,
// the caller must do the work now.
func (t *Trace[A]) Defer(h Host[A], w Work[A]) ([]A, error) {
	if t.eager.Load() {
		return nil, nil
	}
	s := &step[A]{host: h, name: w.Name, site: t.site(), isView: w.IsView, body: w.Body, alone: w.Alone}
	ok, err := s.takeOperands(w.Operands)
	if ok && w.Build != nil {
		s.body, err = s.sketch(w.Build)
	}
	// A parameter is a random key, which a constant cannot have: running the work reports that.
	if !ok || err != nil || len(s.body.Params) > 0 || len(s.body.Outputs) == 0 {
		s.dropOperands()
		return nil, err
	}
	s.extent.nodes += len(s.body.Nodes)
	s.results = make([]Deferred[A], len(s.body.Outputs))
	for i, n := range s.body.Outputs {
		s.results[i] = Deferred[A]{Layout: layout.Dense(n.Type, n.Shape), step: s, slot: i, holders: 1}
		s.extent.largest = max(s.extent.largest, s.results[i].Layout.Bytes())
	}
	if s.extent.isExcessive() || s.extent.held == 0 && hidesNeeds(s.body) {
		err := s.storeOperands(eachStep)
		s.dropOperands()
		return nil, err
	}
	results := make([]A, len(s.results))
	for i := range results {
		results[i] = h.Handle(&s.results[i])
	}
	return results, nil
}

// takeOperands keeps and measures the operands. It reports false if one is on another device.
func (s *step[A]) takeOperands(operands []A) (ok bool, err error) {
	extents := make([]extent, 0, len(operands))
	for _, x := range operands {
		array, err := s.host.Inspect(x)
		if err != nil || !array.Here {
			return false, err
		}
		kept, err := s.host.Keep(x)
		if err != nil {
			return false, err
		}
		s.operands = append(s.operands, kept)
		extents = append(extents, extentOf(array))
	}
	s.extent = joinExtents(extents)
	return true, nil
}

// sketch builds the step's graph, which finds any mistake in the user's arguments.
func (s *step[A]) sketch(build Builder) (graph.Body, error) {
	g := &graph.Graph{Site: s.site}
	in := make([]*graph.Node, len(s.operands))
	for i, x := range s.operands {
		array, err := s.host.Inspect(x)
		if err != nil {
			return graph.Body{}, err
		}
		in[i] = g.Input(array.Layout)
	}
	outputs, err := build(g, in)
	return graph.Body{Graph: g, Outputs: outputs}, err
}

func (s *step[A]) dropOperands() {
	freeAll(s.host, s.operands)
	s.operands, s.body, s.alone = nil, graph.Body{}, nil
}

// IsPending reports whether d has yet to be computed.
func (d *Deferred[A]) IsPending() bool {
	d.step.mu.Lock()
	defer d.step.mu.Unlock()
	return !d.step.done
}

// Retain adds a holder. It fails if the last one has gone.
func (d *Deferred[A]) Retain() error {
	d.step.mu.Lock()
	defer d.step.mu.Unlock()
	if d.holders == 0 {
		return ErrFreed
	}
	d.holders++
	return nil
}

// Release removes a holder.
func (d *Deferred[A]) Release() {
	s := d.step
	s.mu.Lock()
	defer s.mu.Unlock()
	if d.holders--; d.holders > 0 {
		return
	}
	s.host.Free(d.value)
	for i := range s.results {
		if s.results[i].holders > 0 {
			return
		}
	}
	s.dropOperands()
}
