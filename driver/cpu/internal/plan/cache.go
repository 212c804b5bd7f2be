package plan

import (
	"github.com/weft/weft/driver/cpu/internal/lower"
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/sys/intmath"
)

// cacheWeight is the number of instructions from which a value is cheaper to store and
// load than to compute again.
const cacheWeight = 6

// cacheRows has one pass over a row store the costly values that a later pass needs too,
// such as the exponentials of a softmax. It reports whether there were any.
//
// The tile must be expanded already. A cached value's load is placed in the later pass only because its
// user has another operand from that pass, and expansion could fold that operand away.
func (t *tile) cacheRows() bool {
	facts := t.Facts()
	passes, _ := t.Passes(facts)
	if len(passes) < 2 || t.block.Lane < t.Outer || t.block.Jam != lower.None || lower.Steps(t.Kernel, &t.block) <= t.block.Unroll {
		return false
	}
	costly, early := t.costly(facts), t.computedAtOnce(facts, passes)
	strides, size := t.layOut(t.InnerDims(), t.block.Lane)

	var body kernel.Body
	emit := func(in kernel.Instr) kernel.Value {
		body = append(body, in)
		return kernel.Value(len(body))
	}
	renamed, cached := make([]kernel.Value, len(facts)), make([]kernel.Value, len(facts))
	var stores []kernel.Store
	for i, in := range t.Body {
		for j, v := range in.Operands() {
			element := t.Body.At(v).Type
			later := facts[i+1].Pass > facts[v].Pass
			if later && cached[v] == 0 && costly[v] && early[v] && t.locals+size*int64(element.Size()) <= int64(t.machine.L2/2) {
				access := t.addBuffer(element, t.local(element, size), strides)
				cached[v], stores = emit(t.load(access)), append(stores, kernel.Store{Access: access, Value: renamed[v]})
			}
			if in.Args[j] = renamed[v]; later && cached[v] != 0 {
				in.Args[j] = cached[v]
			}
		}
		renamed[i+1] = emit(in)
	}
	t.replaceBody(body, renamed)
	t.Stores = append(t.Stores, stores...)
	return len(stores) > 0
}

// costly reports, by value, whether it varies along a row and takes at least cacheWeight instructions.
func (t *tile) costly(facts []kernel.Fact) []bool {
	weights, costly := make([]int, len(facts)), make([]bool, len(facts))
	rare := t.Body.Rare()
	for i := range t.Body {
		in, v := &t.Body[i], i+1
		if facts[v].Varies&t.InnerDims() == 0 || rare[v] {
			continue
		}
		weights[v] = in.Op.Cost()
		if in.Op == kernel.Load && intmath.Abs(t.Accesses[in.Imm].Strides[t.block.Lane]) > 1 {
			weights[v] = cacheWeight
		}
		for _, arg := range in.Operands() {
			weights[v] = min(weights[v]+weights[arg], cacheWeight)
		}
		costly[v] = weights[v] >= cacheWeight && in.Type != dtype.Bool // a mask has no form in memory
	}
	return costly
}

// computedAtOnce reports, by value, whether it is computed in the first pass that could compute it.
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
