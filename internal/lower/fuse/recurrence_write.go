package fuse

import (
	"math"
	"slices"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/kernel"
)

// visitsPerInstruction bounds the elements that are looked at for each that takes an instruction. Views take none.
const visitsPerInstruction = 8

// stepWriter writes one part of a loop as a kernel, or finds that it cannot.
type stepWriter struct {
	*emitter
	part
	of *recurrence

	body *scope
	// registers has each element of a carry that a step reads, by its number among the kernel's carries.
	registers []register

	most   int // instructions in a step
	visits int
	failed bool
}

// carry is one of the loop's carries that is kept in registers, as far as a member needs it.
type carry struct {
	w    *stepWriter
	slot int
	// follows has, for each axis, how its index follows the members in every read so far.
	follows []affine
	numbers map[elementKey]int
}

type register struct {
	slot int
	ix   index
}

// write returns the kernel for a part, unless its step is too large or reads across the members.
// It also gives up if the step would take far more instructions than some bound.
func (r *recurrence) write(p part, bound float64) (loopKernel, bool) {
	most := int(min(float64(r.Loops.MaxStep), 2*bound))
	w := r.newWriter(p, most, &emitter{fuser: r.fuser})
	if !w.write() {
		return loopKernel{}, false
	}
	if w.hasQuick && p.kept == nil { // a launch can only start again if it has changed nothing that it reads
		quick := r.newWriter(p, most, &emitter{fuser: r.fuser, quick: true})
		if quick.write() && slices.Equal(quick.step.Buffers, w.step.Buffers) {
			w.k.Quick = quick.k
		}
	}
	blocks := math.Ceil(float64(p.members.Size()) / lanes)
	return loopKernel{w.step, p, stepLatency + blocks*float64(w.k.StepCost())}, true
}

func (r *recurrence) newWriter(p part, most int, e *emitter) *stepWriter {
	w := &stepWriter{emitter: e, part: p, of: r, most: most}
	l, steps := r.loop, r.steps
	if l.Steps == graph.Unbounded {
		steps = 1
	}
	w.k = &kernel.Kernel{Dims: append(slices.Clone(p.members), steps), Outer: len(p.members), Recurrence: &kernel.Recurrence{While: l.Steps == graph.Unbounded}}
	inputs := make([]array, len(l.Inputs))
	for i, at := range r.frame.in {
		switch {
		case i >= l.Carries:
			inputs[i] = w.memoryAt(&r.frame.places[at], at)
		case slices.Contains(p.kept, i):
			m := w.memoryAt(&r.frame.places[at], at)
			inputs[i], m.kept = m, true
		default:
			inputs[i] = &carry{w: w, slot: i, numbers: make(map[elementKey]int)}
		}
	}
	w.body = w.newScope(inputs, 0)
	return w
}

// memoryAt returns the array at a place, which moves with the steps as one of the frame's does.
func (w *stepWriter) memoryAt(p *Place, at int) *memory {
	return &memory{w: w, whole: p, place: *p, stride: w.of.frame.Advance[at] / int64(p.Layout.Type.Size())}
}

// affords reports whether the step has room for some more instructions. If not, it has failed.
func (w *stepWriter) affords(n int) bool {
	w.failed = w.failed || n > w.most || len(w.Body) > 2*w.most || w.visits > visitsPerInstruction*w.most
	return !w.failed
}

// fail gives up the kernel, and returns a value to stand for the one that it cannot have.
func (w *stepWriter) fail(t dtype.DType) kernel.Value {
	w.failed = true
	return w.Const(dtype.Scalar{Type: t})
}

func (w *stepWriter) write() bool {
	k := w.k
	var active kernel.Value
	if k.Recurrence.While {
		active = w.startWhile()
	}
	for _, slot := range w.kept {
		m := w.body.memory(w.of.loop.Outputs[slot])
		if !m.isKept() || m.whole != w.body.inputs[slot].memory().whole {
			return false
		}
		m.storeUpdates()
	}
	for i, slot := range w.slots {
		if !slices.Contains(w.kept, slot) {
			w.store(slot, w.axes[i])
		}
	}
	// What a step hands on may need more elements of the carries, which are then handed on too.
	for i := len(k.Recurrence.Carries); i < len(w.registers) && !w.failed; i++ {
		r := w.registers[i]
		k.Recurrence.Carries = append(k.Recurrence.Carries, kernel.Carry{Init: w.firstElement(r), Next: w.body.element(w.of.loop.Outputs[r.slot], r.ix)})
	}
	if w.failed || len(k.Stores) == 0 || len(k.Buffers) > w.Loops.MaxBuffers || active != 0 && !w.staysEnded(active) {
		return false
	}
	if w.of.origin != nil {
		position(&w.step.Origins, w.of.origin)
	}
	k.Name, k.Body = name(w.step.Origins), w.Body
	k.Prune()
	k.Simplify()
	w.step.Kernel = k
	return k.StepCost() <= w.most
}

// startWhile adds the kernel's first carry, which says whether to take a step. It returns
// what says whether a member is still active, or 0 if they all end together.
func (w *stepWriter) startWhile() (active kernel.Value) {
	own := 1
	if w.of.steps != graph.Unbounded {
		own++ // to count them
	}
	w.registers, w.k.Recurrence.Carries = make([]register, own), make([]kernel.Carry, own)
	holds, active := w.condition(w.of.loop.Outputs[0])
	if w.of.steps != graph.Unbounded {
		holds = w.limited(holds)
	}
	w.k.Recurrence.Carries[0] = kernel.Carry{Init: w.firstElement(register{}), Next: holds}
	return active
}

// store adds the stores of a result, whose given axes follow the members.
func (w *stepWriter) store(slot int, axes []int) {
	out, to := w.of.loop.Outputs[slot], w.memoryAt(&w.of.results[slot], w.of.frame.out[slot])
	from, ix := array(scoped{w.body, out}), origin(out.Shape)
	if slot < w.of.loop.Carries {
		from = w.body.inputs[slot]
	}
	for d, a := range axes {
		ix.axes[a] = along(d)
	}
	for at := range everyIndex(ix, out.Shape, out.Shape.Others(axes)) {
		if !w.affords(out.Shape.Size() / w.members.Size()) {
			return
		}
		w.k.Stores = append(w.k.Stores, kernel.Store{Access: to.access(to.position(at)), Value: from.element(at)})
	}
}

func (w *stepWriter) firstElement(r register) kernel.Value {
	first := &w.of.first[r.slot]
	if first.number != nil {
		return w.Const(first.number.Scalar())
	}
	return w.load(&first.place, r.ix, 0)
}

func (*carry) memory() *memory { return nil }

// element fails if the carry has been read in another way across the members. Each would then compute the others' elements.
func (c *carry) element(ix index) kernel.Value {
	w, input := c.w, c.w.of.loop.Inputs[c.slot]
	follows := make([]affine, len(ix.axes))
	for a, axis := range ix.axes {
		if len(axis.steps) > 0 {
			follows[a] = axis
		}
	}
	if c.follows == nil {
		c.follows = follows
	} else if !slices.EqualFunc(c.follows, follows, affine.equal) {
		return w.fail(input.Type)
	}
	key := keyOf(input, ix)
	if _, ok := c.numbers[key]; !ok {
		c.numbers[key], w.registers = len(w.registers), append(w.registers, register{c.slot, ix})
	}
	return w.Carried(input.Type, c.numbers[key])
}
