package exec

import (
	"context"
	"errors"
	"slices"
	"weak"

	"github.com/weft/weft/hal"
	"github.com/weft/weft/internal/backend/access"
	"github.com/weft/weft/internal/backend/event"
	"github.com/weft/weft/internal/lower/fuse"
	"github.com/weft/weft/internal/lower/pack"
	"github.com/weft/weft/internal/sys/fault"
)

// A function keeps each constant in one order. Its first plan chooses that, and the others make do
// with it. So no array is held twice for longer than its user holds it.

// packing is an order in which to keep all that a buffer holds. It outlives its copy, so
// that the order in which a later function sums does not depend on when the collector runs.
type packing struct {
	forms []pack.Form // several if the buffer holds several matrices
	copy  weak.Pointer[packed]
}

// asItIs is the choice of a function that keeps the original.
var asItIs = new(packing)

// packed is the copy in some packing. All the plans that read it share it, whichever function they belong to. The collector frees it.
type packed struct {
	*packing
	values []Value // one for each form
}

// suits reports whether each of the readers can take one of p's forms.
func (p *packing) suits(readers []*pack.Reader) bool {
	return !slices.ContainsFunc(readers, func(r *pack.Reader) bool { return r.Choose(p.forms) < 0 })
}

// packedFor returns the copy of c that f's function keeps, or nil if it keeps the original. It is given any value
// of c, a plan's readers of all such values, of which some may be nil, and the bytes that a run of the plan
// needs. A copy that it returns need not suit those readers.
func (c *Contents) packedFor(ctx context.Context, f *Folds, v Value, readers []*pack.Reader, needs int64) (found *packed, err error) {
	if err := c.copying.acquire(ctx); err != nil {
		return nil, err
	}
	defer c.copying.release()
	p := c.choose(f, nil)
	if p == nil {
		p = c.packingFor(v, readers)
	}
	if found = p.copy.Value(); found == nil && p.suits(readers) && hasRoom(v.Buffer.Device(), p.forms, needs) {
		if found, err = c.pack(ctx, p, v); err != nil && !errors.Is(err, fault.OutOfMemory) { // the plan runs without the copy too
			return nil, err
		}
	}
	if found == nil {
		p = asItIs
	}
	c.choose(f, p)
	return found, nil
}

// packingFor chooses for a function's first plan. It prefers what another function has chosen. The
// readers get a new packing only if that holds the whole buffer, so that the copy can replace it.
func (c *Contents) packingFor(v Value, readers []*pack.Reader) *packing {
	if slices.Contains(readers, nil) || !access.HAL.OnHost(v.Buffer.Device()) {
		return asItIs
	}
	if i := slices.IndexFunc(c.packings, func(p *packing) bool { return p.suits(readers) }); i >= 0 {
		return c.packings[i]
	}
	p := new(packing)
	for _, r := range readers {
		if r.Choose(p.forms) < 0 {
			p.forms = append(p.forms, r.Form)
		}
	}
	if !pack.Covers(p.forms, c.size/int64(v.Layout.Type.Size())) {
		return asItIs
	}
	c.packings = append(c.packings, p)
	return p
}

// hasRoom reports whether, after copies in some forms, d would have half of its memory free besides
// what a call needs. A copy only saves time, and must not make a call fail.
func hasRoom(d *hal.Device, forms []pack.Form, needs int64) bool {
	stats := d.Allocator().Stats()
	for _, f := range forms {
		stats.Active += f.Layout().Bytes()
	}
	return stats.Active+needs <= stats.Limit/2
}

// pack makes the copy of c in a packing, given any value of c.
func (c *Contents) pack(ctx context.Context, p *packing, v Value) (*packed, error) {
	original, err := c.restore(ctx, v)
	if err != nil {
		return nil, err
	}
	defer original.Release()
	original.Offset = 0
	made := &packed{p, make([]Value, len(p.forms))}
	for i, f := range p.forms {
		if made.values[i], err = copyInto(ctx, f.Packer(), original, nil); err != nil {
			ReleaseAll(made.values[:i])
			return nil, err
		}
	}
	p.copy = weak.Make(made)
	return made, nil
}

// unpack returns a new buffer, of some bytes, with the contents that p is a copy of.
func (p *packed) unpack(ctx context.Context, bytes int64) (b *hal.Buffer, err error) {
	for i, f := range p.forms {
		v, err := copyInto(ctx, f.Unpacker(int(bytes)/f.Type.Size()), p.values[i], b)
		if b.Release(); err != nil {
			return nil, err
		}
		b = v.Buffer
	}
	return b, nil
}

// copyInto runs a plan with one input and one result, and waits for it. The result is written to dst unless that is nil.
func copyInto(ctx context.Context, plan *fuse.Plan, src Value, dst *hal.Buffer) (Value, error) {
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
