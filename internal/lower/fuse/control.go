package fuse

import (
	"fmt"
	"slices"

	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/layout"
)

// A loop or a branch is one step with nested plans. A carry lives in the buffer of the loop's
// result: a kernel before the loop writes its first value there, and each step overwrites it.
//
//	step 1: t0 = copy of the first value, which [Plan.Alias] drops if it can
//	step 2: 100 steps on t0, a slice of in1, a slice of t1
//
// Where a step still needs the old value while it writes the new one, as in h = h @ w, it
// writes to a spare buffer, and the two then change places.

// Control is how a step runs its nested plans.
type Control struct {
	// Blocks has a loop's body, or the two sides of a branch. The first buffer of a
	// branch holds a Bool, and the first side runs if that is true.
	Blocks []Block
	// Steps is 1 for a branch. If it is [graph.Unbounded], the loop runs while the Bool in the first buffer is true.
	Steps int
	// Advance gives the bytes by which each of the step's buffers moves on after each run of a block.
	Advance []int64
	// Written lists the positions, among the step's buffers, of those that the blocks write.
	Written []int

	// Lockstep says that the blocks have exchanges, and so are planned as lockstep.go describes.
	Lockstep bool
	Carries  int // of a loop in lockstep
}

// Block is a nested plan. Its inputs are the buffers of the step that runs it. It has
// no outputs, but writes to some of those inputs. Only a block that runs in lockstep has outputs.
type Block struct {
	*Plan
	// Swaps pairs each carry that is not updated in place with its spare buffer.
	Swaps [][2]int
}

// String says what kind of loop it is, or that it is a branch.
func (c *Control) String() string {
	switch {
	case len(c.Blocks) > 1:
		return "a branch"
	case c.Steps == graph.Unbounded:
		return "a loop while its condition holds"
	case c.Steps == 1:
		return "a loop of 1 step"
	}
	return fmt.Sprintf("a loop of %d steps", c.Steps)
}

// frame is the arrays that the bodies of a loop or a branch work on.
type frame struct {
	Control
	places []Place // for the first step
	// in and out give the position in places of each input and output of a body. A carry has one for both.
	in, out []int
	// kernelSteps is set for a loop that runs inside kernels. The plan gets these steps, and the body is not planned by itself.
	kernelSteps []Step
}

func (fr *frame) bind(p Place, advance int64) int {
	fr.places, fr.Advance = append(fr.places, p), append(fr.Advance, advance)
	return len(fr.places) - 1
}

// bindSlices binds the positions of p along its first axis, one for each step.
func (fr *frame) bindSlices(p Place, reverse bool) int {
	l := p.Layout
	stride := l.Strides[0]
	if l.Size == 0 {
		stride = 0
	} else if reverse {
		p.Offset, stride = p.Offset+stride*int64(l.Shape[0]-1), -stride
	}
	p.Layout = layout.New(l.Type, l.Shape[1:], slices.Clone(l.Strides[1:]))
	return fr.bind(p, stride*int64(l.Type.Size()))
}

// loop opens the step of an Iterate, and before it the kernels that start its carries.
func (f *fuser) loop(n *node) {
	l, fr, used := n.Loop(), f.openControl(n, n.Loop().Steps), slices.Concat(n.read, n.stored())
	for slot := range l.Outputs {
		if slot < l.Carries {
			fr.out = append(fr.out, fr.bind(*f.home(n, slot), 0))
		} else {
			fr.out = append(fr.out, fr.bindSlices(*f.home(n, slot), l.Reverse))
		}
	}
	for i, arg := range n.Args {
		switch {
		case i < l.Carries:
			fr.in = append(fr.in, fr.out[i])
		case l.IsSliced(i):
			fr.in = append(fr.in, fr.bindSlices(f.viewInMemory(f.of(arg)), l.Reverse))
		default:
			fr.in = append(fr.in, fr.bind(f.viewInMemory(f.of(arg)), 0))
		}
	}
	if !f.asKernels(n, fr, used) {
		for slot, arg := range n.Args[:l.Carries] {
			f.startCarry(n, slot, arg)
		}
	}
}

// branch opens the step of a Branch. An argument that either side hands on, whole or updated,
// is treated as a carry. So a branch that changes a few elements of a dead array copies nothing.
func (f *fuser) branch(n *node) {
	fr, sides := f.openControl(n, 1), n.Bodies()
	fr.bind(f.viewInMemory(f.of(n.Args[0])), 0)
	carried := make(map[int]int) // the result that each argument becomes
	for slot := range sides[0].Outputs {
		fr.out = append(fr.out, fr.bind(*f.home(n, slot), 0))
		for _, side := range sides {
			if x := updatedInput(side.Outputs[slot]); x != nil && x.Shape.Size() > f.LaunchPoints {
				carried[x.Slot()] = slot
				break
			}
		}
	}
	for i, arg := range n.Args[1:] {
		if slot, ok := carried[i]; ok {
			fr.in = append(fr.in, fr.out[slot])
			f.startCarry(n, slot, arg)
		} else {
			fr.in = append(fr.in, fr.bind(f.viewInMemory(f.of(arg)), 0))
		}
	}
}

// updatedInput returns the input that x is, or is some updates of, or else nil.
func updatedInput(x *graph.Node) *graph.Node {
	for x != nil && x.Kind != graph.Input {
		x = x.Base()
	}
	return x
}

func (f *fuser) openControl(n *node, steps int) *frame {
	g := f.open(nil)
	g.special, g.written, g.frame = n.Kind, n, &frame{Control: Control{Steps: steps}}
	return g.frame
}

// startCarry opens the group that writes a carry's first value to one of n's results.
func (f *fuser) startCarry(n *node, slot int, first *graph.Node) {
	if first.Shape.Size() > 0 && first.Kind != graph.Empty {
		g := f.open(first.Shape)
		g.written, g.slot = n, slot
		g.pieces = []piece{{value: g.ask(f.of(first)), part: graph.Part{Layout: first.Output(0)}}}
	}
}

// viewInMemory is inMemory for a step that can read any strides. Where n is a view, it
// stores the array under that instead, unless most of that would be computed in vain.
func (f *fuser) viewInMemory(n *node) Place {
	if n.direct == nil && (n.Kind == graph.View || n.Kind == graph.Window && !n.Pads() || n.Kind == graph.Reshape) && n.Shape.Size() > 0 {
		under := f.of(n.Args[0])
		if !n.isPartOf(under) || under.pinned || under.IsStoredResult() {
			if p := new(f.viewInMemory(under)).through(n.Node); p != nil {
				return *p
			}
		}
	}
	return *f.inMemory(n, false)
}

// emitControl plans the bodies of a loop or a branch, and adds its step.
func (f *fuser) emitControl(n *node, fr *frame) error {
	if fr.kernelSteps != nil {
		f.plan.Steps = append(f.plan.Steps, fr.kernelSteps...)
		return nil
	}
	fr.Written = slices.Clone(fr.out)
	var targets [][]int // for each body, the positions that its outputs are written to
	for _, body := range n.Bodies() {
		plan, err := f.PlanBody(fr.adapt(body, n.Origin))
		if err != nil {
			return err
		}
		block := Block{Plan: plan}
		targets = append(targets, f.overwriteCarries(fr, &block))
		fr.Blocks = append(fr.Blocks, block)
	}
	for i, block := range fr.Blocks {
		block.nest(len(fr.places), fr.in, targets[i])
	}
	f.plan.Steps = append(f.plan.Steps, fr.step(n.Origin))
	return nil
}

// step returns the step that runs the frame's blocks.
func (fr *frame) step(origin *graph.Origin) Step {
	step := Step{Control: &fr.Control, Origins: []*graph.Origin{origin}}
	for _, p := range fr.places {
		step.Buffers, step.Offsets = append(step.Buffers, p.Buffer), append(step.Offsets, p.Offset*int64(p.Layout.Type.Size()))
		step.Operands = append(step.Operands, Operand{Layout: p.Layout})
	}
	return step
}

// adapt returns a body whose inputs and outputs have the strides of the frame's arrays.
func (fr *frame) adapt(body graph.Body, origin *graph.Origin) graph.Body {
	layouts := make([]*layout.Layout, len(fr.in))
	for i, at := range fr.in {
		layouts[i] = fr.places[at].Layout
	}
	adapted := graph.NewBody(layouts)
	outputs := adapted.Call(body, adapted.Inputs, nil)
	adapted.Origin = origin
	for slot, x := range outputs {
		// What a step computes for a stack is written straight there, and later kernels read it from there.
		// An update is stored by itself already. Copies of two with one shape would share a kernel, which Alias could not drop.
		to := fr.places[fr.out[slot]].Layout
		if fr.Advance[fr.out[slot]] == 0 && x.Base() == nil || !to.Dense || !x.Works() || slices.Contains(adapted.Outputs, x) {
			x = adapted.Within(to.Strides, x, slot)
		}
		adapted.Outputs = append(adapted.Outputs, x)
	}
	return adapted
}

// overwriteCarries has a block write each carry in place if it can, and else to a spare buffer.
// It returns the position in the frame that each output is written to.
func (f *fuser) overwriteCarries(fr *frame, block *Block) []int {
	targets, lives, skipped := slices.Clone(fr.out), block.lifetimes(), make(map[int]bool)
	for slot, at := range fr.out {
		input, l := slices.Index(fr.in, at), fr.places[at].Layout
		if input < 0 || l.Size == 0 {
			continue
		}
		if d, ok := block.donation(lives, input, slot); ok {
			skipped[d.Skips] = true
			continue
		}
		targets[slot] = fr.bind(f.plan.addHome(l), 0)
		block.Swaps, fr.Written = append(block.Swaps, [2]int{at, targets[slot]}), append(fr.Written, targets[slot])
	}
	kept := block.Steps[:0]
	for i, step := range block.Steps {
		if !skipped[i] {
			kept = append(kept, step)
		}
	}
	block.Steps = kept
	return targets
}

// nest renumbers p's buffers for a step that has some number of them, given where among
// those p's inputs and outputs are.
func (p *Plan) nest(buffers int, inputs, outputs []int) {
	numbers := append(slices.Clone(inputs), layout.Span(buffers, len(p.Homes))...)
	for slot, out := range p.Outputs {
		numbers[out.Buffer] = outputs[slot]
	}
	for i := range p.Steps {
		p.Steps[i].Buffers = layout.Shape(numbers).Pick(p.Steps[i].Buffers)
	}
	p.Inputs, p.Outputs = buffers, nil
}
