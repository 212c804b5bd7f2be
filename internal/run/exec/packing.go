package exec

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/weft/weft/internal/backend/access"
	"github.com/weft/weft/internal/lower/fuse"
	"github.com/weft/weft/internal/lower/pack"
	"github.com/weft/weft/internal/sys/sysinfo"
)

// A plan's constants are packed in the order of their sizes. Each original that nothing else needs is let go as soon
// as it has a copy, and the next copy of that size takes its memory. So packing a model touches few new pages,
// and at no time are all its weights held twice.

// sharedPacking is the size up to which several constants are packed at once. A larger one keeps the cores busy by itself.
const sharedPacking = 1 << 20

// planPacker packs the constants of one plan.
type planPacker struct {
	*constants
	trace    Trace
	readers  []*pack.Reader
	computed []*folded
	needs    int64        // the bytes that a run needs
	traffic  func() int64 // the bytes that it reads
	forms    []*pack.Form

	mu    sync.Mutex
	queue []sharers // from the smallest to the largest
	err   error
}

// sharers lists the constants that lie in one buffer.
type sharers struct {
	*Contents
	members []int
}

// pack sets c's values for the constants that the function keeps packed. For each that
// the plan is to read from the copy, it returns the form. The others have nil.
func (c *constants) pack(ctx context.Context, f Trace, plan *fuse.Plan, readers []*pack.Reader, computed []*folded) ([]*pack.Form, error) {
	p := &planPacker{
		constants: c, trace: f, readers: readers, computed: computed, forms: make([]*pack.Form, len(readers)),
		needs: largestStep(plan), traffic: sync.OnceValue(func() int64 { return bytesRead(plan) }),
	}
	places, unpacked := make(map[*Contents]int), 0
	for i, v := range c.unpacked {
		if readers[i] != nil {
			if readers[i].Offset += v.Offset; !v.isStandIn() { // a packing's forms are of the whole buffer
				unpacked++
			}
		}
		contents := ContentsOf(v.Buffer)
		if _, ok := places[contents]; !ok {
			places[contents], p.queue = len(p.queue), append(p.queue, sharers{Contents: contents})
		}
		s := &p.queue[places[contents]]
		s.members = append(s.members, i)
	}
	slices.SortStableFunc(p.queue, func(a, b sharers) int { return cmp.Compare(a.size, b.size) })

	const worthAGoroutine = 4
	var others sync.WaitGroup
	for n := 1; n < unpacked/worthAGoroutine && n < sysinfo.Workers(); n++ {
		others.Go(func() { p.work(ctx, p.smallest) })
	}
	p.work(ctx, p.largest)
	others.Wait()
	return p.forms, p.err
}

// smallest and largest take from an end of the queue, which is not empty. The caller holds the lock.
func (p *planPacker) smallest() (s sharers) {
	if p.queue[0].size <= sharedPacking {
		s, p.queue = p.queue[0], p.queue[1:]
	}
	return s
}

func (p *planPacker) largest() (s sharers) {
	s, p.queue = p.queue[len(p.queue)-1], p.queue[:len(p.queue)-1]
	return s
}

// work packs what take gives it. After the last of each size, it frees the memory that the originals have left.
func (p *planPacker) work(ctx context.Context, take func() sharers) {
	var left *Contents // an original that was let go
	for err := error(nil); ; {
		var s sharers
		p.mu.Lock()
		if p.err = cmp.Or(p.err, err); p.err == nil && len(p.queue) > 0 {
			s = take()
		}
		p.mu.Unlock()
		if left != nil && (s.Contents == nil || s.size != left.size) {
			access.HAL.DropIdle(left.standIn.Device(), left.size)
			left = nil
		}
		if s.Contents == nil {
			return
		}
		var letGo bool
		if letGo, err = p.packOne(ctx, s); letGo {
			left = s.Contents
		}
	}
}

// packOne packs a buffer if that pays. It reports whether it has ended the holds on the original.
func (p *planPacker) packOne(ctx context.Context, s sharers) (letGo bool, err error) {
	var own []*pack.Reader
	for _, i := range s.members {
		own = append(own, p.readers[i])
	}
	first := p.unpacked[s.members[0]]
	made, err := s.packedFor(ctx, p.trace.Folds, first, own, p.needs)
	if made == nil {
		return false, err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.packed = append(p.packed, made)
	for _, i := range s.members {
		standIn := s.standInFor(p.unpacked[i])
		if j := p.readers[i].Choose(made.forms); j >= 0 {
			p.forms[i], p.values[i], p.unpacked[i] = &made.forms[j], made.values[j], standIn
			p.computed[i].replace(standIn, made)
			letGo = letGo || p.computed[i] != nil
		} else if p.computed[i] == nil && p.traffic() >= s.size {
			// The plan needs the original, but need not hold it. It has the user's for as long as the
			// user does. After that each run rebuilds it, which takes about as long as the plan's own reading.
			p.values[i], p.unpacked[i] = standIn, standIn
		}
	}
	needsOriginal := slices.ContainsFunc(s.members, func(i int) bool { return p.forms[i] == nil })
	if !needsOriginal && s.shed(made) {
		if letGo = true; p.trace.letGo != nil && !first.isStandIn() {
			p.trace.letGo(s.Contents)
		}
	}
	return letGo && !first.isStandIn(), nil
}

// largestStep returns the most bytes of results and intermediates that one step has.
func largestStep(plan *fuse.Plan) (most int64) {
	for _, step := range plan.Steps {
		var bytes int64
		for _, b := range step.Buffers {
			if b >= plan.Inputs {
				bytes += plan.Homes[b-plan.Inputs].Bytes()
			}
		}
		most = max(most, bytes)
	}
	return most
}

func bytesRead(plan *fuse.Plan) (total int64) {
	for step := range plan.All {
		if step.Kernel != nil {
			read, _ := step.Kernel.Traffic()
			total += read
		}
	}
	return total
}
