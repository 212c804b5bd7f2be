package hal

import (
	"cmp"
	"slices"
	"sync"

	"github.com/weft/weft/internal/backend/driver"
	"github.com/weft/weft/internal/backend/event"
)

// scriptRun is the state of one run of a script. Runs are pooled for their scratch space.
type scriptRun struct {
	issuer
	params   []uint64 // of the whole run; a copy, so that the caller's can be on its stack
	launched int

	regions []driver.Region // the arguments of one launch
	scalars []uint64
	tables  []binding // a stack, with the table of each loop or branch that is under way
	window  window
}

var scriptRuns = sync.Pool{New: func() any { return new(scriptRun) }}

func (s *issuer) script(script *driver.Script, table []binding, params []uint64) error {
	r := scriptRuns.Get().(*scriptRun)
	r.issuer, r.params, r.launched, r.window = *s, append(r.params[:0], params...), 0, window{most: firstWindow}
	err := r.launchAll(script.Launches, table)
	s.device.launches.part().Add(int64(r.launched))
	r.issuer = issuer{}
	scriptRuns.Put(r)
	return err
}

func (r *scriptRun) launchAll(launches []driver.Launch, table []binding) (err error) {
	for i := 0; i < len(launches) && err == nil; i++ {
		if l := &launches[i]; l.Control != nil {
			err = r.control(l, table)
		} else if err = checkContext(r.ctx); err == nil {
			err = r.launch(l, table)
		}
	}
	return err
}

func (r *scriptRun) launch(l *driver.Launch, table []binding) error {
	r.regions, r.scalars = slices.Grow(r.regions[:0], len(l.Args))[:len(l.Args)], r.scalars[:0]
	for j, arg := range l.Args {
		b := table[arg.Slot]
		r.regions[j].Memory, r.regions[j].Offset = b.Buffer.memory, b.Offset+arg.Offset
	}
	for _, p := range l.Params {
		r.scalars = append(r.scalars, r.params[p])
	}
	r.scalars = append(r.scalars, l.Literals...)
	if r.trail != nil && r.async == nil {
		defer r.trail.time(l.Event)()
	}
	err := r.stream.Launch(r.ctx, l.Executable, r.regions, r.scalars)
	clear(r.regions)
	if r.launched++; r.async == nil {
		return err
	}
	r.window.add(&l.Event)
	if r.trail != nil || err != nil {
		return r.enqueued(l.Event, err)
	}
	return nil
}

// control runs a loop or a branch. Its blocks have a table of their own, made of the launch's arguments.
func (r *scriptRun) control(l *driver.Launch, outer []binding) error {
	base := len(r.tables)
	for _, arg := range l.Args {
		r.tables = append(r.tables, binding{Buffer: outer[arg.Slot].Buffer, Offset: outer[arg.Slot].Offset + arg.Offset})
	}
	err := r.steps(l.Control, r.tables[base:])
	clear(r.tables[base:])
	r.tables = r.tables[:base]
	return err
}

func (r *scriptRun) steps(c *driver.Control, table []binding) error {
	block, swapped := &c.Blocks[0], false
	for step := 0; step != c.Steps; step++ {
		// A body may have no launch, so the context is looked at here too.
		if err := cmp.Or(checkContext(r.ctx), r.pace()); err != nil {
			return err
		} else if step > 0 && r.device.queue.closed.Load() { // an endless loop must not block Close
			return r.device.errClosed()
		}
		holds, err := r.condition(c, table)
		if err != nil {
			return err
		}
		if !holds && c.IsWhile() {
			break
		} else if !holds {
			block = &c.Blocks[1]
		}
		if err := r.launchAll(block.Launches, table); err != nil {
			return err
		}
		for i, bytes := range c.Advance {
			table[i].Offset += bytes
		}
		for _, s := range block.Swaps {
			table[s.Carry], table[s.Spare] = table[s.Spare], table[s.Carry]
		}
		swapped = !swapped
	}
	for i := 0; swapped && i < len(block.Swaps); i++ { // the carry has ended up in the spare buffer
		s := block.Swaps[i]
		back := Copy(table[s.Spare].Buffer, table[s.Spare].Offset, table[s.Carry].Buffer, table[s.Carry].Offset, s.Bytes)
		if err := r.command(&back); err != nil {
			return err
		}
	}
	return nil
}

// condition waits for the launches so far, and returns the Bool that c tests. A loop with a count has none, and always goes on.
func (r *scriptRun) condition(c *driver.Control, table []binding) (bool, error) {
	if !c.IsWhile() && !c.IsBranch() {
		return true, nil
	}
	b := table[0]
	if r.async == nil {
		return b.Buffer.memory.Host[b.Offset] != 0, r.batch.inherited()
	}
	value := make([]byte, 1)
	if err := r.enqueued(event.Event{Kind: event.Transfer, Name: "read", Bytes: 1}, r.async.Read(value, b.Buffer.region(b.Offset))); err != nil {
		return false, err
	}
	// If an earlier batch has failed, the value may be anything, and a loop on it might never end.
	err := cmp.Or(r.flush(), r.device.noteLoss(r.batch.waitFlushed()), r.batch.inherited())
	return value[0] != 0, err
}
