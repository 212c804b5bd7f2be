// Package sorting runs the kernels that sort rows. It takes such a kernel and a vec.Backend, and
// returns a [Plan] that runs on buffers. It may import lower, vec and workers.
//
// Every element becomes an unsigned key of its own size, whose ascending order is
// the one asked for, so the rest knows neither types nor directions. Keys are
// sorted by radix, which is stable. A row that fits the cache is one goroutine's
// work, and a longer one is first cut into buckets that do. When few elements are
// kept, only those that beat the best so far are sorted at all. Many very
// short rows go through a sorting network instead, one in each lane of a vector.
// If no positions are wanted, generated code sorts wide elements a block at a time.
package sorting

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/weft/weft/driver/cpu/internal/vec"
	"github.com/weft/weft/driver/cpu/internal/workers"
	"github.com/weft/weft/internal/backend/driver"
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/sys/sysinfo"
)

const (
	// piece is how many elements a task takes, and the length of the longest short row.
	piece = 1 << 15

	// bucket is the most keys that are sorted without a check for cancellation.
	bucket = 1 << 17

	// Selection is used if at most mostSelected elements are kept, and at most one in sparsity.
	mostSelected, sparsity = 1 << 12, 16

	// These are rough times for one element.
	timeToScan, timeToSort = time.Nanosecond, 6 * time.Nanosecond
)

// Plan is how a kernel sorts. It can run on many goroutines at once.
type Plan struct {
	kernel.Sort
	Values, Indices bool // which results are wanted
	element         dtype.DType
	rows, length    int
	selects         bool
	network         *network // or nil
	sieve           *sieve   // or nil
	blocks          []block  // from the least, or nil

	// As many long rows as there are slots are sorted at once, each in its own
	// part of the workspace. That has two lists, of these sizes, and some counts.
	slots        int
	front, back  listSize
	counts       int
	partsPerScan int // into which a selection cuts a long row
}

// listSize is the numbers of keys and positions that a list needs room for.
type listSize struct{ keys, positions int }

// New returns the plan for a kernel that calls [kernel.Sort].
func New(k *kernel.Kernel, b *vec.Backend) (p *Plan, err error) {
	p = &Plan{Sort: k.Call.Routine.(kernel.Sort), element: k.Buffers[0], rows: k.Dims[0], length: k.Dims[1]}
	p.Values, p.Indices = k.Call.Results[0] != nil, k.Call.Results[1] != nil
	p.selects = p.Keep <= min(mostSelected, p.length/sparsity)
	if p.length > piece {
		p.layOutWorkspace()
	}
	if suitsBlocks(p, b) && p.length <= piece {
		return p, p.addBlocks(p.length, p.length, b)
	} else if suitsBlocks(p, b) && p.Keep == p.length && p.length <= piece*digits/2 {
		return p, p.addBlocks(p.bucketSize()/2, piece, b)
	}
	if p.sieve, err = newSieve(p, b); err != nil {
		return nil, err
	}
	p.network, err = newNetwork(p, b)
	return p, err
}

func (p *Plan) addBlocks(least, most int, b *vec.Backend) error {
	for n := least; n <= most; n *= 2 {
		sorter, err := blockFor(n, p.element.Size(), b)
		if err != nil {
			return err
		}
		p.blocks = append(p.blocks, sorter)
	}
	return nil
}

func (p *Plan) layOutWorkspace() {
	p.slots = min(p.rows, sysinfo.Workers())
	if p.selects {
		p.partsPerScan = min(p.length/piece, 2*sysinfo.Workers(), bucket/p.Keep)
		n := p.partsPerScan * p.Keep
		p.front, p.back = listSize{n, n}, listSize{n, n}
		return
	}
	p.back.keys, p.counts = p.length, pieces(p.length)
	if p.Indices {
		p.back.positions = p.length
	}
	if p.front = p.back; p.Keep == p.length { // the outputs can stand in for the front list
		p.front.positions = 0
		if p.Values {
			p.front.keys = 0
		}
	}
}

func pieces(n int) int { return (n + piece - 1) / piece }

// Workspace returns the bytes that Run needs after the kernel's buffers.
func (p *Plan) Workspace() int64 { return int64(p.slots) * int64(p.slotSize()) }

func (p *Plan) slotSize() int {
	size := p.counts * int(unsafe.Sizeof(histogram{}))
	for _, l := range []listSize{p.front, p.back} {
		size += padded(l.keys*p.element.Size()) + padded(l.positions*8)
	}
	return size
}

// Describe tells people how the kernel runs.
func (p *Plan) Describe() string {
	if p.network != nil {
		return fmt.Sprintf("sorting network, %d rows at a time", p.network.lanes)
	}
	method := "radix sort"
	if p.blocks != nil {
		method = "bitonic sort"
	} else if p.selects {
		method = fmt.Sprintf("selection of %d", p.Keep)
	}
	if p.slots > 0 {
		return method + ", each row in pieces"
	}
	return method + ", row by row"
}

// Run sorts, and reports whether it finished. It stops soon after ctx ends.
func (p *Plan) Run(ctx context.Context, args []driver.Region) bool {
	switch p.element.Size() {
	case 1:
		return run[uint8](ctx, p, args)
	case 2:
		return run[uint16](ctx, p, args)
	case 4:
		return run[uint32](ctx, p, args)
	}
	return run[uint64](ctx, p, args)
}

// launch is what the goroutines of one Run share.
type launch[W word] struct {
	*Plan
	order        order[W]
	elements     []W
	outputs      list[W] // with elements for keys
	cancellation workers.Cancellation
	cancelled    atomic.Bool
}

func run[W word](ctx context.Context, p *Plan, args []driver.Region) bool {
	l := &launch[W]{Plan: p, order: newOrder[W](p.element, p.Descending), cancellation: workers.CancellationOf(ctx, p.rows*p.length > piece)}
	next := func() *arena {
		a := arena(args[0].Host[args[0].Offset:])
		args = args[1:]
		return &a
	}
	l.elements = take[W](next(), p.rows*p.length)
	if p.Values {
		l.outputs.keys = take[W](next(), p.rows*p.Keep)
	}
	if p.Indices {
		l.outputs.positions = take[int64](next(), p.rows*p.Keep)
	}
	switch {
	case p.slots > 0:
		l.longRows(*next())
	case p.network == nil:
		l.shortRows()
	case p.network.laneSize == 4:
		sortByNetwork[uint32](l)
	default:
		sortByNetwork[uint64](l)
	}
	return !l.cancelled.Load()
}

// row returns the elements of a row, and where its results go.
func (l *launch[W]) row(r int) (elements []W, out list[W]) {
	return l.elements[r*l.length:][:l.length], l.outputs.slice(r*l.Keep, (r+1)*l.Keep)
}

func (l *launch[W]) shortRows() {
	perTask := max(piece/8/l.length, 1)
	l.share((l.rows+perTask-1)/perTask, time.Duration(len(l.elements))*timeToSort, func(s *scratch, task int) {
		for r := task * perTask; r < min((task+1)*perTask, l.rows); r++ {
			if elements, out := l.row(r); l.selects {
				gather(out, elements, l.best(s, elements, 0))
			} else if l.blocks != nil {
				sorted := l.sortBlock(s, elements)
				if copy(out.keys, sorted); l.order.merges(sorted) {
					l.restore(out.keys, elements)
				}
			} else {
				l.sortShort(s, elements, out)
			}
		}
	})
}

func (l *launch[W]) sortShort(s *scratch, elements []W, out list[W]) {
	front, back := lists[W](s, len(elements), l.Indices)
	span, merged := l.order.encode(front, elements, 0)
	front.sortWithin(span, back, &s.counts)
	l.order.decode(out, front)
	if merged {
		l.restore(out.keys, elements)
	}
}

// longRows runs a job of rows, each of which runs jobs of its own. A goroutine that finds no row left helps with those.
func (l *launch[W]) longRows(workspace arena) {
	var taken atomic.Int64
	l.share(l.slots, time.Duration(len(l.elements))*timeToScan, func(s *scratch, slot int) {
		a := workspace[slot*l.slotSize():]
		front, back := takeList[W](&a, l.front), takeList[W](&a, l.back)
		counts := take[histogram](&a, l.counts)
		for r := int(taken.Add(1)) - 1; r < l.rows && l.proceeds(); r = int(taken.Add(1)) - 1 {
			if elements, out := l.row(r); l.selects {
				l.selectLong(s, elements, out, front, back)
			} else if l.blocks == nil || !l.spread(out.keys, elements, asCells(back.keys), counts) {
				l.sortLong(elements, out, front, back, counts)
			}
		}
	})
}

// share does some tasks on all cores, and reports whether the launch goes on.
func (l *launch[W]) share(tasks int, estimate time.Duration, do func(s *scratch, task int)) bool {
	job := workers.Job{Work: func(c workers.Cursor) {
		s := scratches.Get().(*scratch)
		for task, ok := c.Next(); ok && l.proceeds(); task, ok = c.Next() {
			do(s, task)
		}
		scratches.Put(s)
	}}
	job.Run(tasks, estimate)
	return !l.cancelled.Load()
}

// proceeds reports whether the launch should go on.
func (l *launch[W]) proceeds() bool {
	if l.cancellation.Happened() {
		l.cancelled.Store(true)
		return false
	}
	return true
}
