package fuse

import (
	"slices"

	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/ir/layout"
)

// Plan is a graph as kernels over numbered buffers. The graph's inputs come
// first, and then the buffers that the plan writes.
type Plan struct {
	Inputs  int
	Homes   []*layout.Layout // the arrays in buffers Inputs, Inputs+1, …
	Steps   []Step
	Outputs []Place
}

// Step is one kernel with its arguments, a loop or a branch, or an exchange from its first buffer to its second.
type Step struct {
	Collective *graph.Collective
	Control    *Control

	Kernel   *kernel.Kernel
	Buffers  []int           // the plan's buffer for each of the kernel's
	Offsets  []int64         // where each of those starts in the plan's, in bytes
	Operands []Operand       // what the kernel sees of each
	Axes     [][]int         // of each array that it reduces
	Params   []int           // the graph's parameter for each of the kernel's
	Origins  []*graph.Origin // the operations that it computes, in order
}

// Operand is an array in one of a kernel's buffers.
type Operand struct {
	Layout *layout.Layout // of its first use
	// The kernel stays between these positions, counted in elements from where the buffer is bound.
	First, End int64
}

// Place is where an array lies in a plan's buffers.
type Place struct {
	Buffer int
	Offset int64 // in elements
	Layout *layout.Layout
}

// addHome returns a new buffer.
func (p *Plan) addHome(l *layout.Layout) Place {
	p.Homes = append(p.Homes, l)
	return Place{Buffer: p.Inputs + len(p.Homes) - 1, Layout: l}
}

// written returns the plan's buffers that the step writes.
func (s *Step) written() (buffers []int) {
	if s.Control != nil {
		return layout.Shape(s.Buffers).Pick(s.Control.Written)
	} else if s.Kernel == nil {
		return s.Buffers[1:]
	} else if call := s.Kernel.Call; call != nil {
		return s.Buffers[len(call.Args):]
	}
	for _, store := range s.Kernel.Stores {
		buffers = append(buffers, s.Buffers[s.Kernel.Accesses[store.Access].Buffer])
	}
	return buffers
}

// Blocks returns the plans that are nested in the step, if any.
func (s *Step) Blocks() []Block {
	if s.Control == nil {
		return nil
	}
	return s.Control.Blocks
}

// All yields each step, followed by those that are nested in it.
func (p *Plan) All(yield func(*Step) bool) { p.walk(yield) }

func (p *Plan) walk(yield func(*Step) bool) bool {
	for i := range p.Steps {
		if !yield(&p.Steps[i]) || slices.ContainsFunc(p.Steps[i].Blocks(), func(b Block) bool { return !b.walk(yield) }) {
			return false
		}
	}
	return true
}

// communicates reports whether the step is an exchange, or a loop or a branch with one inside it.
func (s *Step) communicates() bool {
	return s.Collective != nil || s.Control != nil && s.Control.Lockstep
}

// lifetime is the steps that touch a buffer.
type lifetime struct {
	first, second, last int  // or never
	output              bool // it is needed after the last step
}

// never stands for a step that does not exist. It comes before them all.
const never = -1

// lifetimes returns one for each buffer.
func (p *Plan) lifetimes() []lifetime {
	lives := make([]lifetime, p.Inputs+len(p.Homes))
	for b := range lives {
		lives[b] = lifetime{first: never, second: never, last: never}
	}
	for i, step := range p.Steps {
		for _, b := range step.Buffers {
			life := &lives[b]
			if life.first == never {
				life.first = i
			} else if life.second == never && life.first != i {
				life.second = i
			}
			life.last = i
		}
	}
	for _, out := range p.Outputs {
		lives[out.Buffer].output = true
	}
	return lives
}

// Scratch returns the most bytes that the plan's intermediates take at one time.
func (p *Plan) Scratch() (peak int64) {
	change := make([]int64, len(p.Steps)+1)
	for i, life := range p.lifetimes()[p.Inputs:] {
		if life.first != never && !life.output {
			change[life.first] += p.Homes[i].Bytes()
			change[life.last+1] -= p.Homes[i].Bytes()
		}
	}
	var live int64
	for i, step := range p.Steps {
		live += change[i]
		peak = max(peak, live)
		for _, block := range step.Blocks() {
			peak = max(peak, live+block.Scratch())
		}
	}
	return peak
}
