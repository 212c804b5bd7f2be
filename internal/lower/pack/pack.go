// Package pack has products read an operand from a copy that is laid out for them, where
// one copy can serve many launches: if the operand is a constant, or does not change in a loop.
//
// The copy is in panels, each a few registers wide, which a product reads from start
// to end. With panels of 16 columns, element [k, j] of a (K, N) matrix goes to [j/16][k][j%16].
// The kernel's dimension of N columns becomes two, of N/16 and 16, so it is still an ordinary
// kernel, and a driver needs to know nothing of this. Columns that are left over get a second kernel.
//
// A buffer is packed only if all the steps that read it can take the same [Form]. The
// copy then takes its place in the plan, and the original is no longer needed.
//
// It takes a plan and a target's panels, and changes the plan. It may import fuse, target, ir and sys.
package pack

import (
	"slices"

	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/lower/fuse"
	"github.com/weft/weft/internal/lower/target"
)

const (
	// A matrix of fewer than minElements is not worth a copy. Nor is one of up to cachedBytes whose columns are adjacent.
	minElements, cachedBytes = 256, 16 << 10

	// A loop packs an operand in each call, so it needs minSteps to repay that, and the copy may take maxLoopBytes.
	minSteps, maxLoopBytes = 4, 256 << 20
)

// Packer packs the operands of one plan.
type Packer struct {
	plan   *fuse.Plan
	panels target.Panels
	taken  map[*kernel.Kernel]bool // those that have a packed operand already, or may get one
	users  map[*fuse.Plan]map[int][]use
	parts  map[*fuse.Step][]*kernel.Kernel // the kernels that are to replace a step's
}

// use is a step that binds a buffer, and the position at which it does.
type use struct {
	*fuse.Step
	at int
}

// New returns a packer for a plan. The plan is in no state to run until [Packer.Finish] has returned.
func New(plan *fuse.Plan, panels target.Panels) *Packer {
	return &Packer{plan, panels, make(map[*kernel.Kernel]bool), make(map[*fuse.Plan]map[int][]use), make(map[*fuse.Step][]*kernel.Kernel)}
}

// Reader is the products that read one buffer.
type Reader struct {
	Form     // the one that they would choose
	products []product
}

// Choose returns the index of the first form that r can read, or -1. A nil Reader can read none.
func (r *Reader) Choose(forms []Form) int {
	return slices.IndexFunc(forms, func(f Form) bool {
		return r != nil && r.sameColumns(f) && !slices.ContainsFunc(r.products, func(p product) bool { return !p.canRead(f) })
	})
}

// Find returns the readers of an input, or nil unless they are products that would gain from a packed copy.
func (p *Packer) Find(input int) *Reader {
	if slices.ContainsFunc(p.plan.Outputs, func(out fuse.Place) bool { return out.Buffer == input }) {
		return nil
	}
	r := reading{Packer: p}
	if !r.follow(p.uses(p.plan, input), 0, nil) || !r.pays() {
		return nil
	}
	r.take()
	return &Reader{*r.form, r.products}
}

// Use has the plan take, in place of an input, its copy in a form that its [Reader] can read.
func (p *Packer) Use(input int, f Form) { p.redirect(p.uses(p.plan, input), f) }

// Finish packs the invariant operands of loops before those loops, and completes the plan.
// It reports whether anything is packed.
func (p *Packer) Finish() bool {
	p.finish(p.plan)
	return len(p.parts) > 0
}

func (p *Packer) uses(plan *fuse.Plan, buffer int) []use {
	if p.users[plan] == nil {
		p.users[plan] = make(map[int][]use)
		for i := range plan.Steps {
			for at, b := range plan.Steps[i].Buffers {
				p.users[plan][b] = append(p.users[plan][b], use{&plan.Steps[i], at})
			}
		}
	}
	return p.users[plan][buffer]
}

// reading is what is known so far of how some steps read a buffer.
type reading struct {
	*Packer
	form     *Form
	products []product
}

// follow reports whether all the uses, and all within them, are products that can read one form. They
// see the buffer from an offset in bytes, which the loops around them move along a stack in bytes.
func (r *reading) follow(uses []use, offset int64, stack []axis) bool {
	for _, u := range uses {
		offset, c := offset+u.Offsets[u.at], u.Control
		if u.Kernel != nil {
			if !r.add(u, offset, stack) {
				return false
			}
			continue
		}
		if c == nil || c.Lockstep || slices.Contains(c.Written, u.at) {
			return false
		}
		stack := stack
		if c.Advance[u.at] != 0 && c.Steps > 1 {
			stack = append(slices.Clip(stack), axis{c.Steps, c.Advance[u.at]})
		}
		if slices.ContainsFunc(c.Blocks, func(b fuse.Block) bool { return !r.follow(r.uses(b.Plan, u.at), offset, stack) }) {
			return false
		}
	}
	return true
}

// add is follow for a kernel.
func (r *reading) add(u use, offset int64, stack []axis) bool {
	product, ok := findProduct(u.Kernel, u.at)
	if !ok || r.taken[u.Kernel] {
		return false
	}
	f := product.form(r.panels)
	size := int64(f.Type.Size())
	f.Offset += offset / size
	for _, a := range stack {
		f.stack = append(f.stack, axis{a.length, a.stride / size})
	}
	if r.form == nil { // the first product chooses for all
		r.form = &f
	}
	r.products = append(r.products, product)
	return f.sameColumns(*r.form) && product.canRead(*r.form)
}

// pays reports whether there is a form, and the products would be faster for it.
func (r *reading) pays() bool {
	f := r.form
	if f == nil || f.repeats() {
		return false
	}
	matrix := volume(f.depth) * f.columns.length
	isBetter := !f.isInPlace() && (f.columns.stride != 1 || f.group > 1 || matrix*f.Type.Size() > cachedBytes)
	return matrix >= minElements && (isBetter || r.products[0].offer(*f, r.panels) != 0)
}

// take keeps the other operands of the products from being packed too.
func (r *reading) take() {
	for _, product := range r.products {
		r.taken[product.Kernel] = true
	}
}

// redirect has the uses, and all within them, read a packed copy from its start.
func (p *Packer) redirect(uses []use, f Form) {
	for _, u := range uses {
		inner := f
		if c := u.Control; c == nil {
			product, _ := findProduct(u.Kernel, u.at)
			for _, part := range f.parts() {
				p.parts[u.Step] = append(p.parts[u.Step], product.over(f, part, p.panels))
			}
		} else {
			if c.Advance[u.at] != 0 && c.Steps > 1 && len(f.stack) > 0 {
				inner.stack = f.stack[1:]
				c.Advance[u.at] = inner.Layout().Bytes()
			}
			for _, b := range c.Blocks {
				p.redirect(p.uses(b.Plan, u.at), inner)
			}
		}
		u.Offsets[u.at], u.Operands[u.at] = 0, fuse.Operand{Layout: inner.Layout(), End: int64(inner.Size())}
	}
}

// finish is Finish for a plan or one that is nested in it. An operand is packed outside as many loops as it can be.
func (p *Packer) finish(plan *fuse.Plan) {
	steps := make([]fuse.Step, 0, len(plan.Steps))
	for i := range plan.Steps {
		step := &plan.Steps[i]
		if c := step.Control; c != nil && !c.Lockstep {
			for at := range step.Buffers {
				steps = append(steps, p.packBefore(plan, use{step, at})...)
			}
			for _, b := range c.Blocks {
				p.finish(b.Plan)
			}
		}
		if p.parts[step] == nil {
			steps = append(steps, *step)
		}
		for _, k := range p.parts[step] {
			step.Kernel = k
			steps = append(steps, *step)
		}
	}
	plan.Steps = steps
}

// packBefore returns the steps that pack one of a loop's buffers, if that pays, and has the loop read the copy.
// A product with one row reads its operand once, as packing would, so a driver does not pack that either.
func (p *Packer) packBefore(plan *fuse.Plan, loop use) []fuse.Step {
	if c := loop.Control; c.Advance[loop.at] != 0 || c.Steps != graph.Unbounded && c.Steps < minSteps {
		return nil
	}
	r := reading{Packer: p}
	if !r.follow([]use{loop}, 0, nil) || !r.pays() || r.form.Layout().Bytes() > maxLoopBytes ||
		!slices.ContainsFunc(r.products, func(product product) bool { return product.rows > 1 }) {
		return nil
	}
	r.take()
	p.redirect([]use{loop}, *r.form)
	original := loop.Buffers[loop.at]
	plan.Homes = append(plan.Homes, r.form.Layout())
	loop.Buffers[loop.at] = plan.Inputs + len(plan.Homes) - 1
	return r.form.copies(original, loop.Buffers[loop.at], false)
}
