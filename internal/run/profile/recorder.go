package profile

import (
	"encoding/binary"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/weft/weft/internal/backend/event"
	"github.com/weft/weft/internal/sys/site"
)

// The limits on a recorder's memory, which docs/devices.md states.
const (
	maxSpans  = 1 << 18 // events on the timeline
	maxRows   = 1 << 13 // labels with totals of their own
	maxStacks = 1 << 14 // pairs of a label and a stack
	maxDepth  = 48      // frames in a stack
)

// overflow is the name that stands for all labels beyond maxRows.
const overflow = "(other)"

// Recorder is an [event.Sink]. Its lock is only ever held for a short, bounded time.
type Recorder struct {
	start time.Time

	mu       sync.Mutex
	stopped  bool
	elapsed  time.Duration // until it stopped
	devices  map[string]bool
	kinds    [event.MissedDonation + 1]tally
	fresh    tally // the allocations that no cached block served
	rows     map[label]*row
	stacks   int // in all rows
	timeline timeline
}

// label is the key by which events are grouped into totals.
type label struct {
	kind         event.Kind
	name, device string
	site         site.Site
}

// tally is a sum of events.
type tally struct {
	count, bytes, flops int64
	time                time.Duration
}

func (t *tally) add(u tally) {
	t.count += u.count
	t.bytes += u.bytes
	t.flops += u.flops
	t.time += u.time
}

// row is the total for one label, and its breakdown by call stack.
type row struct {
	label
	total  tally
	stacks map[stack]*tally // the empty stack takes those that are unknown or beyond maxStacks
}

// stack is a list of program counters, packed to serve as a map's key.
type stack string

func pack(into []byte, callers []uintptr) []byte {
	for _, pc := range callers[:min(len(callers), maxDepth)] {
		into = binary.LittleEndian.AppendUint64(into, uint64(pc))
	}
	return into
}

func (s stack) callers() (callers []uintptr) {
	for pc := range slices.Chunk([]byte(s), 8) {
		callers = append(callers, uintptr(binary.LittleEndian.Uint64(pc)))
	}
	return callers
}

// NewRecorder returns a recorder whose timeline begins at start.
func NewRecorder(start time.Time) *Recorder {
	return &Recorder{start: start, devices: make(map[string]bool), rows: make(map[label]*row)}
}

// Record counts e. Symbols are looked up only when the profile is written.
func (r *Recorder) Record(e event.Event) {
	l := label{e.Kind, e.Name, e.Device, e.Site}
	cost := tally{count: 1, bytes: e.Bytes, flops: e.Flops, time: max(e.End.Sub(e.Start), 0)}
	callers := pack(make([]byte, 0, 8*maxDepth), e.Callers)

	r.mu.Lock()
	defer r.mu.Unlock()
	if r.stopped {
		return
	}
	r.kinds[e.Kind].add(cost)
	if e.Kind == event.Allocate && e.Name == "new" {
		r.fresh.add(cost)
	}
	row := r.rowOf(l)
	row.total.add(cost)
	r.stackTally(row, callers).add(cost)

	s := r.timeline.next()
	if s == nil {
		return
	}
	begin := e.Start.Sub(r.start) // negative for work that was already under way
	*s = span{&row.label, e.Queue, max(begin, 0), max(begin+cost.time, 0), e.Bytes, e.Flops, e.Active, e.Cached}
	if row.name == overflow {
		s.label = new(l)
	}
}

// rowOf returns the row for a label. Once there are maxRows, new labels share an overflow
// row for each kind of event.
func (r *Recorder) rowOf(l label) *row {
	if known := r.rows[l]; known != nil {
		return known
	}
	r.devices[l.device] = true
	if len(r.rows) >= maxRows {
		l = label{kind: l.kind, name: overflow}
	}
	if r.rows[l] == nil {
		r.rows[l] = &row{label: l, stacks: map[stack]*tally{"": {}}}
	}
	return r.rows[l]
}

// stackTally returns a row's tally for one call stack. Once there are maxStacks, new stacks
// are counted under the empty one.
func (r *Recorder) stackTally(row *row, callers []byte) *tally {
	if known := row.stacks[stack(callers)]; known != nil {
		return known
	}
	if r.stacks == maxStacks {
		return row.stacks[""]
	}
	share := new(tally)
	row.stacks[stack(callers)] = share
	r.stacks++
	return share
}

// Devices returns the sorted names of the devices that have had events.
func (r *Recorder) Devices() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Sorted(maps.Keys(r.devices))
}

// stop makes the recorder ignore further events, so that it can be read without its lock.
func (r *Recorder) stop() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.stopped {
		r.stopped, r.elapsed = true, time.Since(r.start)
	}
}
