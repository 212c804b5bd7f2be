package plan

import (
	"github.com/weft/weft/driver/cpu/internal/lower"
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/kernel"
)

// keepWeight is the instructions from which a value is cheaper to store and load
// than to compute again.
const keepWeight = 6

// keepRows has one pass over a row store the costly values that a later pass
// needs too, such as the exponentials of a softmax.
//
// Only a consumer's other operands keep such a load after its store, so the tile
// must be expanded already: folding could remove them.
func (t *tile) keepRows() {
	facts := t.Facts()
	passes, _ := t.Passes(facts)
	if len(passes) < 2 || t.block.Lane < t.Outer || t.block.Jam != lower.None || lower.Steps(t.Kernel, &t.block) <= t.block.Unroll {
		return
	}
	costly, early := t.costly(facts), t.computedAtOnce(facts, passes)
	strides, size := t.layOut(t.InnerDims(), t.block.Lane)

	var body kernel.Body
	emit := func(in kernel.Instr) kernel.Value {
		body = append(body, in)
		return kernel.Value(len(body))
	}
	renamed, kept := make([]kernel.Value, len(facts)), make([]kernel.Value, len(facts))
	var stores []kernel.Store
	for i, in := range t.Body {
		for j, v := range in.Operands() {
			element := t.Body.At(v).Type
			later := facts[i+1].Pass > facts[v].Pass
			if later && kept[v] == 0 && costly[v] && early[v] && t.locals+size*int64(element.Size()) <= int64(t.machine.L2/2) {
				access := t.addBuffer(element, t.local(element, size), strides)
				kept[v], stores = emit(t.load(access)), append(stores, kernel.Store{Access: access, Value: renamed[v]})
			}
			if in.Args[j] = renamed[v]; later && kept[v] != 0 {
				in.Args[j] = kept[v]
			}
		}
		renamed[i+1] = emit(in)
	}
	t.replaceBody(body, renamed)
	t.Stores = append(t.Stores, stores...)
}

// costly reports, by value, whether it changes along a row at more than keepWeight.
func (t *tile) costly(facts []kernel.Fact) []bool {
	weights, costly := make([]int, len(facts)), make([]bool, len(facts))
	rare := t.Body.Rare()
	for i := range t.Body {
		in, v := &t.Body[i], i+1
		if facts[v].Varies&t.InnerDims() == 0 || rare[v] {
			continue
		}
		weights[v] = in.Op.Cost()
		if in.Op == kernel.Load && abs(t.Accesses[in.Imm].Strides[t.block.Lane]) > 1 {
			weights[v] = keepWeight
		}
		for _, arg := range in.Operands() {
			weights[v] = min(weights[v]+weights[arg], keepWeight)
		}
		costly[v] = weights[v] >= keepWeight && in.Type != dtype.Bool // a mask has no form in memory
	}
	return costly
}

// computedAtOnce reports, by value, whether the first pass that can compute it does.
func (t *tile) computedAtOnce(facts []kernel.Fact, passes []kernel.Pass) []bool {
	early := make([]bool, len(facts))
	for p, pass := range passes {
		for _, r := range pass.Reductions {
			for _, v := range t.Reductions[r].Inputs {
				early[v] = early[v] || facts[v].Pass == p
			}
		}
		for _, s := range pass.Stores {
			early[s.Value] = true
		}
	}
	for v := kernel.Value(len(t.Body)); v > 0; v-- {
		for _, arg := range t.Body.At(v).Operands() {
			early[arg] = early[arg] || early[v] && facts[arg].Pass == facts[v].Pass
		}
	}
	return early
}
