package fuse

import (
	"slices"

	"github.com/weft/weft/internal/ir/graph"
)

// The replicas go through a loop or a branch that has exchanges together, in lockstep. No device
// can run it alone, so it is no script. Its blocks are whole plans with inputs and outputs, which
// package collective cuts into phases and calls once for each step.
//
// The step's buffers are the node's arguments and then its results. A block overwrites no carry
// unless its caller donates that, since an exchange may still be reading the old value.

// lockstep opens the step of an Iterate or a Branch that has exchanges.
func (f *fuser) lockstep(n *node) {
	l := &graph.Loop{Steps: 1, Carries: len(n.Bodies()[0].Outputs)} // a branch stacks nothing
	if n.Kind == graph.Iterate {
		l = n.Loop()
	}
	fr := f.openControl(n, l.Steps)
	if fr.Lockstep = true; n.Kind == graph.Iterate {
		fr.Carries = l.Carries
	}
	for i, arg := range n.Args {
		switch {
		case i < fr.Carries:
			fr.bind(*f.inMemory(f.of(arg), true), 0)
		case l.IsSliced(i):
			fr.bindSlices(f.viewInMemory(f.of(arg)), l.Reverse)
		default:
			fr.bind(f.viewInMemory(f.of(arg)), 0)
		}
	}
	for slot := range n.Bodies()[0].Outputs {
		if slot < l.Carries {
			fr.Written = append(fr.Written, fr.bind(*f.home(n, slot), 0))
		} else {
			fr.Written = append(fr.Written, fr.bindSlices(*f.home(n, slot), l.Reverse))
		}
	}
}

// emitLockstep plans the bodies, and adds the step.
func (f *fuser) emitLockstep(n *node, fr *frame) error {
	step := fr.step(n.Origin)
	for _, body := range n.Bodies() {
		adapted := graph.NewBody(nil)
		for _, p := range fr.places[len(n.Args)-len(body.Inputs) : len(n.Args)] {
			adapted.Input(p.Layout)
		}
		adapted.Outputs = slices.Clone(adapted.Call(body, adapted.Inputs, nil))
		adapted.Origin = n.Origin
		for slot := fr.Carries; n.Kind == graph.Iterate && slot < len(adapted.Outputs); slot++ {
			adapted.Outputs[slot] = adapted.Within(fr.places[fr.Written[slot]].Layout.Strides, adapted.Outputs[slot], slot)
		}
		plan, err := f.PlanBody(adapted)
		if err != nil {
			return err
		}
		fr.Blocks = append(fr.Blocks, Block{Plan: plan})
	}
	f.plan.Steps = append(f.plan.Steps, step)
	return nil
}
