package fuse

import (
	"cmp"
	"math"
	"math/bits"
	"slices"

	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/ir/layout"
)

// A loop whose body is small becomes a kernel with a [kernel.Recurrence], which takes all the steps
// in one launch. Each axis of its arrays is either written out element by element (unroll.go), or is
// an axis of members, which never read each other's carries. So 1000 systems of 3 variables are 1000
// members with 3 carries each. Results that lack the members' axes, such as a shared counter, get
// a kernel of their own, which computes again whatever carries it needs.

const (
	maxMemberAxes = 4

	// A kernel works on about lanes members at once, and a launch takes as long as launchCost instructions.
	lanes, launchCost = 8, 256
	// A step of at most smallStep instructions is always better in a kernel.
	smallStep = 4 * launchCost
	// A step takes at least stepLatency instructions' time, since it waits for the one before.
	stepLatency = 16
	// A carry of more than maxSelected elements is better updated in memory than by a select for each.
	maxSelected = 16
)

// recurrence is a loop with the arrays that its kernels read and write.
type recurrence struct {
	*fuser
	loop   *graph.Loop
	origin *graph.Origin
	frame  *frame
	wanted []int // the results that the kernels must write

	// These say how one launch runs. A while loop stops after that many steps unless they are Unbounded.
	steps   int
	first   []firstValue // of each carry
	results []Place      // for each output; a stack's is that of the first step
}

// firstValue is where a carry starts from. It is a number, or else an array.
type firstValue struct {
	number *graph.Node
	place  Place
}

// loopKernel is a kernel that computes some of a loop's results.
type loopKernel struct {
	Step
	part
	cost float64 // of a step of all its members, in instructions
}

// part says which results a kernel computes, and how.
type part struct {
	members layout.Shape
	slots   []int
	axes    [][]int // for each of the slots, the axis along which each dimension of the members lies
	kept    []int   // the carries that stay in their results' buffers, where each step updates them
}

// asKernels plans an Iterate as kernels for the results that are used, and reports
// whether it could and they are the better choice.
func (f *fuser) asKernels(n *node, fr *frame, used []int) bool {
	l := n.Loop()
	if f.Loops.MaxStep == 0 || l.Steps == 1 || l.Launched {
		return false
	}
	r := &recurrence{fuser: f, loop: l, origin: n.Origin, frame: fr, steps: l.Steps}
	for slot, out := range l.Outputs {
		r.results = append(r.results, fr.places[fr.out[slot]])
		if out.Shape.Size() > 0 && slices.Contains(used, slot) {
			r.wanted = append(r.wanted, slot)
		}
	}
	for slot, arg := range n.Args[:l.Carries] {
		// An array that is not in memory yet gets a buffer only once the kernels are chosen.
		r.first = append(r.first, firstValue{arg.Number(), *cmp.Or(f.of(arg).direct, &Place{Buffer: ^slot, Layout: arg.Output(0)})})
	}
	kernels := r.choose(r.wanted)
	if kernels == nil || !r.pays(kernels) {
		return false
	}
	if most := r.stepsInLaunch(kernels); most != l.Steps {
		return r.cut(n, most)
	}
	for _, k := range kernels {
		for i, b := range k.Buffers {
			if b < 0 {
				k.Buffers[i] = f.inMemory(f.of(n.Args[^b]), true).Buffer
			}
		}
		fr.kernelSteps = append(fr.kernelSteps, k.Step)
	}
	for _, slot := range kernels[len(kernels)-1].kept {
		f.startCarry(n, slot, n.Args[slot])
	}
	return true
}

// choose returns the cheapest kernels that it finds for some results, or nil. One with no members comes last.
func (r *recurrence) choose(slots []int) []loopKernel {
	if len(slots) == 0 {
		return nil
	}
	var best []loopKernel
	bound := math.Inf(1) // writing a kernel that is sure to cost more would only slow the compiling
	consider := func(kernels ...loopKernel) {
		if cost := totalCost(kernels); cost < bound {
			best, bound = kernels, cost
		}
	}
	largest := r.loop.Outputs[slices.MaxFunc(slots, func(a, b int) int {
		return cmp.Compare(r.loop.Outputs[a].Shape.Size(), r.loop.Outputs[b].Shape.Size())
	})].Shape
	fits := func(p part) bool { // the first kernel does most of the work
		return len(slots) < len(r.wanted) || r.loop.Work()/float64(p.members.Size()) <= float64(r.Loops.MaxStep)*3/2
	}
	for _, axes := range memberAxes(largest) {
		p, rest := r.partFor(slots, largest, axes)
		if !fits(p) {
			break
		}
		if k, ok := r.write(p, bound); ok {
			if others := r.choose(rest); others != nil || rest == nil {
				consider(append([]loopKernel{k}, others...)...)
			}
			break
		}
	}
	alone := part{slots: slots, axes: make([][]int, len(slots)), kept: r.updatedCarries(slots)}
	if !fits(alone) {
		return best
	}
	if alone.kept != nil {
		if k, ok := r.write(alone, bound); ok {
			consider(k)
		}
	}
	alone.kept = nil
	if k, ok := r.write(alone, bound); ok {
		consider(k)
	}
	return best
}

func totalCost(kernels []loopKernel) (cost float64) {
	for _, k := range kernels {
		cost += k.cost
	}
	return cost
}

// memberAxes returns the sets of a shape's axes that could be those of the members, from the most members to the fewest.
func memberAxes(shape layout.Shape) (sets [][]int) {
	axes := slices.DeleteFunc(layout.Span(0, len(shape)), func(a int) bool { return shape[a] == 1 })
	slices.SortStableFunc(axes, func(a, b int) int { return cmp.Compare(shape[b], shape[a]) })
	axes = axes[:min(len(axes), maxMemberAxes)]
	slices.Sort(axes)
	for set := uint(1); set < 1<<len(axes); set++ {
		var chosen []int
		for left := set; left != 0; left &= left - 1 {
			chosen = append(chosen, axes[bits.TrailingZeros(left)])
		}
		sets = append(sets, chosen)
	}
	slices.SortStableFunc(sets, func(a, b []int) int { return cmp.Compare(shape.Pick(b).Size(), shape.Pick(a).Size()) })
	return sets
}

// partFor returns the part whose members lie along some axes of a shape. It has each of
// the results that has axes of those lengths, and the rest are returned too.
func (r *recurrence) partFor(slots []int, shape layout.Shape, axes []int) (p part, rest []int) {
	p.members = shape.Pick(axes)
	for _, slot := range slots {
		own, found := r.loop.Outputs[slot].Shape, []int(nil)
		for a, n := range own {
			if len(found) < len(axes) && n == p.members[len(found)] {
				found = append(found, a)
			}
		}
		if slices.Equal(own, shape) {
			found = axes
		}
		if len(found) == len(axes) {
			p.slots, p.axes = append(p.slots, slot), append(p.axes, found)
		} else {
			rest = append(rest, slot)
		}
	}
	return p, rest
}

// updatedCarries lists the large carries that a step may change only in a few places, and
// whose buffers are free for the kernel that writes some results.
func (r *recurrence) updatedCarries(own []int) (slots []int) {
	for slot, out := range r.loop.Outputs[:r.loop.Carries] {
		if out.Shape.Size() > maxSelected && onlyUpdates(out) && (slices.Contains(own, slot) || !slices.Contains(r.wanted, slot)) {
			slots = append(slots, slot)
		}
	}
	return slots
}

// onlyUpdates reports whether n is an input of its body after some updates, as far as that shows without looking into a loop or a branch.
func onlyUpdates(n *graph.Node) bool {
	switch {
	case n.Base() != nil || n.Kind == graph.Reshape:
		return onlyUpdates(n.Args[0])
	case n.IsWholeSelect():
		return onlyUpdates(n.Args[2])
	}
	return n.Kind == graph.Input || n.Kind == graph.Result && n.Args[0].IsControl()
}

// pays reports whether the kernels are faster than launching the body's own at each step.
func (r *recurrence) pays(kernels []loopKernel) bool {
	// A kernel computes both sides of a branch for every member, so that is small only if all of them together are.
	branches := r.loop.Has(func(n *graph.Node) bool {
		return n.Contains(func(n *graph.Node) bool { return n.Kind == graph.Branch })
	})
	if !slices.ContainsFunc(kernels, func(k loopKernel) bool { return k.Kernel.StepCost() > smallStep || branches && k.cost > smallStep }) {
		return true
	}
	plan, err := r.PlanBody(r.frame.adapt(r.loop.Body, r.origin))
	return err == nil && totalCost(kernels) <= planCost(plan)
}

// planCost returns roughly how many instructions' time a plan takes, if each branch takes its cheaper side.
func planCost(p *Plan) (cost float64) {
	for _, step := range p.Steps {
		cost += launchCost
		if c := step.Control; c != nil {
			least := math.Inf(1)
			for _, block := range c.Blocks {
				least = min(least, planCost(block.Plan))
			}
			cost += least * float64(max(c.Steps, 1))
		}
		if k := step.Kernel; k != nil {
			cost += kernelCost(k)
		}
	}
	return cost
}

func kernelCost(k *kernel.Kernel) (cost float64) {
	members, steps := k.Points()
	if k.Recurrence != nil {
		return math.Ceil(float64(members)/lanes) * float64(steps) * float64(k.StepCost())
	}
	for i, f := range k.Facts()[1:] {
		cost += math.Ceil(float64(layout.Shape(k.Dims).Pick(f.Varies.List()).Size())/lanes) * float64(k.Body[i].Op.Cost())
	}
	return cost
}
