package exec

import (
	"context"
	"errors"
	"maps"
	"slices"
	"weak"

	"github.com/weft/weft/hal"
	"github.com/weft/weft/internal/backend/access"
	"github.com/weft/weft/internal/backend/event"
	"github.com/weft/weft/internal/lower/fuse"
	"github.com/weft/weft/internal/lower/pack"
	"github.com/weft/weft/internal/sys/fault"
)

// packed is a copy of all that a buffer holds, in the forms that products read. All the plans that
// want those forms share it, whichever function they belong to. The collector frees it.
type packed struct {
	forms  map[string]pack.Form // by key; there are several if the buffer holds several matrices
	values map[string]Value
}

// packConstants takes the form, or nil, in which a plan would read each of its constants, and calls replace
// for those that it has a copy of. It packs a buffer only if the copy could replace it. So no array is held twice
// for longer than its user holds it, and traces that read different parts of one do not each get a copy.
func (e *Engine) packConstants(ctx context.Context, constants []Value, forms []*pack.Form, replace func(int, *packed)) error {
	sharers := make(map[*Contents][]int)
	for i, v := range constants {
		c := ContentsOf(v.Buffer)
		sharers[c] = append(sharers[c], i)
	}
	for i, v := range constants {
		c := ContentsOf(v.Buffer)
		if sharers[c][0] != i || slices.ContainsFunc(sharers[c], func(j int) bool { return forms[j] == nil }) {
			continue
		}
		wanted := make(map[string]pack.Form)
		for _, j := range sharers[c] {
			f := formOf(constants[j], forms[j])
			wanted[f.Key()] = f
		}
		whole, err := e.pack(ctx, c, v, wanted)
		if err != nil && !errors.Is(err, fault.OutOfMemory) { // the plan runs without the copy too
			return err
		}
		for _, j := range sharers[c] {
			if whole != nil {
				replace(j, whole)
			}
		}
	}
	return nil
}

// formOf returns a form of v as one of its whole buffer.
func formOf(v Value, f *pack.Form) pack.Form {
	whole := *f
	whole.Offset += v.Offset
	return whole
}

// pack finds or makes the copy of c in some forms, given any value of c. It returns nil if there should be none.
func (e *Engine) pack(ctx context.Context, c *Contents, v Value, forms map[string]pack.Form) (*packed, error) {
	if err := c.packing.acquire(ctx); err != nil {
		return nil, err
	}
	defer c.packing.release()
	sameKeys := func(p *packed) bool { return maps.EqualFunc(p.forms, forms, func(_, _ pack.Form) bool { return true }) }
	if found := c.findCopy(sameKeys); found != nil {
		return found, nil
	}
	d, all := v.Buffer.Device(), slices.Collect(maps.Values(forms))
	if !access.HAL.OnHost(d) || !hasRoom(d, all) || !pack.Tile(all, c.size/int64(v.Layout.Type.Size())) {
		return nil, nil
	}
	original, err := e.restore(ctx, c, v)
	if err != nil {
		return nil, err
	}
	defer original.Release()
	original.Offset = 0
	p := &packed{forms, make(map[string]Value)}
	for key, f := range forms {
		if p.values[key], err = e.copyInto(ctx, f.Packer(), original, nil); err != nil {
			ReleaseAll(slices.Collect(maps.Values(p.values)))
			return nil, err
		}
	}
	c.copies = append(dropCollected(c.copies), weak.Make(p))
	return p, nil
}

// hasRoom reports whether half of d's memory would still be free after copies
// in some forms. A copy only saves time, and must leave room for the calls.
func hasRoom(d *hal.Device, forms []pack.Form) bool {
	stats := d.Allocator().Stats()
	for _, f := range forms {
		stats.Active += f.Layout().Bytes()
	}
	return stats.Active <= stats.Limit/2
}

// unpack returns a new buffer, of some bytes, with the contents that p is a copy of.
func (e *Engine) unpack(ctx context.Context, p *packed, bytes int64) (b *hal.Buffer, err error) {
	for key, f := range p.forms {
		v, err := e.copyInto(ctx, f.Unpacker(int(bytes)/f.Type.Size()), p.values[key], b)
		if b.Release(); err != nil {
			return nil, err
		}
		b = v.Buffer
	}
	return b, nil
}

// copyInto runs a plan with one input and one result, and waits for it. The result is written to dst unless that is nil.
func (e *Engine) copyInto(ctx context.Context, plan *fuse.Plan, src Value, dst *hal.Buffer) (Value, error) {
	if err := src.Wait(ctx); err != nil { // a host then runs the plan before it returns
		return Value{}, err
	}
	program, err := compile(event.Follow(ctx, nil), plan, nil, src.Buffer.Device(), new(Policy))
	if err != nil {
		return Value{}, err
	}
	results := []Value{{Buffer: dst}}
	if err := program.RunInto(ctx, []Value{src}, nil, results); err != nil {
		return Value{}, err
	}
	return results[0], nil
}
