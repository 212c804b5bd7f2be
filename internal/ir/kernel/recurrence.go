package kernel

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/weft/weft/internal/ir/dtype"
)

// Recurrence makes a kernel a loop. Its one inner dimension counts the steps, which run in
// order and hand values on. Each outer point is a member, which runs the loop by itself.
// This is a moving average down each of 8 columns:
//
//	kernel average(b0 float32, b1 float32, b2 float32, b3 float32)
//	  outer i0 < 8
//	  steps k0 < 1000
//	  v1 float32 = load b0[i0]
//	  v2 float32 = carry v1, then v7
//	  v3 float32 = load b1[i0 + 8*k0]
//	  v4 float32 = subtract(v3, v2)
//	  v5 float32 = 0.25
//	  v6 float32 = multiply(v4, v5)
//	  v7 float32 = add(v2, v6)
//	  store b2[i0 + 8*k0] = v7
//	  store b3[i0] = v2
//
// A store that moves along the steps happens at each one. Any other happens after
// the last, when the carries hold their final values.
//
// A store with an Offset updates an array that the loop keeps in memory, which the kernel may also
// load from. It happens at each step, after all of that step's loads. Such a kernel has one member.
type Recurrence struct {
	Carries []Carry

	// While has each member take steps for as long as its first carry, a Bool, holds.
	// The inner dimension then has the length 1, and no access moves along it.
	While bool
}

// Carry is a value that each step hands to the next. A [Carried] instruction reads it.
// Unlike operands, these two may be defined after that instruction.
type Carry struct {
	Init Value // what the first step gets; it is the same at every step
	Next Value // what a step hands on
}

// Carried returns what carry i holds at the start of a step.
func (b *Builder) Carried(t dtype.DType, i int) Value {
	return b.Emit(Instr{Op: Carried, Type: t, Imm: uint64(i)})
}

// carries returns none for a kernel that is no loop.
func (k *Kernel) carries() []Carry {
	if k.Recurrence == nil {
		return nil
	}
	return k.Recurrence.Carries
}

// LoopStores divides the stores of a recurrence into those of each step, and those that follow the last.
func (k *Kernel) LoopStores() (each, final []Store) {
	for _, s := range k.Stores {
		if k.Visits(s)&k.InnerDims() != 0 {
			each = append(each, s)
		} else {
			final = append(final, s)
		}
	}
	return each, final
}

// StepCost returns roughly how many machine instructions one step of one member takes.
// It leaves out the work that is the same at every step, since that is done before the loop.
func (k *Kernel) StepCost() int {
	each, _ := k.LoopStores()
	cost := len(each) + 1
	for i, f := range k.Facts()[1:] {
		if f.Varies&k.InnerDims() != 0 {
			cost += k.Body[i].Op.Cost()
		}
	}
	return cost
}

// updated reports, by buffer, whether a recurrence keeps an array there that its steps change.
func (k *Kernel) updated() []bool {
	updated := make([]bool, len(k.Buffers))
	for _, s := range k.Stores {
		if s.Offset != 0 {
			updated[k.Accesses[s.Access].Buffer] = true
		}
	}
	return updated
}

// seedLoopFacts marks the values that differ from step to step whatever their operands are.
func (k *Kernel) seedLoopFacts(facts []Fact) {
	updated := k.updated()
	for i, in := range k.Body {
		if in.Op == Carried || in.Op == Load && updated[k.Accesses[in.Imm].Buffer] {
			facts[i+1].Varies = k.InnerDims()
		}
	}
}

// checkCarries comes after the body's instructions have been checked.
func (k *Kernel) checkCarries() error {
	r := k.Recurrence
	if r == nil {
		return nil
	}
	if len(k.Dims) != k.Outer+1 || len(k.Reductions) > 0 {
		return fmt.Errorf("a recurrence must have one inner dimension and no reduction")
	}
	for i, c := range r.Carries {
		if t := k.Body.typeOf(c.Init); t == dtype.Invalid || t != k.Body.typeOf(c.Next) {
			return fmt.Errorf("carry %d starts as v%d and goes on as v%d, which are not values of one type", i, c.Init, c.Next)
		}
	}
	if !r.While {
		return nil
	}
	flag := dtype.Bool
	if k.Expanded {
		flag = dtype.Uint32
	}
	moves := func(a Access) bool { return a.Strides[k.Outer] != 0 }
	return cmp.Or(
		require(len(r.Carries) > 0 && k.Body.typeOf(r.Carries[0].Init) == flag, "a while loop must have a %v as its first carry", flag),
		require(k.Dims[k.Outer] == 1 && !slices.ContainsFunc(k.Accesses, moves), "a while loop cannot count its steps"),
	)
}

func (k *Kernel) checkCarried(in *Instr) error {
	carries := k.carries()
	return require(in.Imm < uint64(len(carries)) && in.Type == k.Body.typeOf(carries[in.Imm].Init), "there is no carry %d of %v", in.Imm, in.Type)
}

// checkOutsideLoop checks what a recurrence computes before its first step, and after its last.
func (k *Kernel) checkOutsideLoop() error {
	if k.Recurrence == nil {
		return nil
	}
	facts := k.Facts()
	for i, c := range k.Recurrence.Carries {
		if facts[c.Init].Varies&k.InnerDims() != 0 {
			return fmt.Errorf("carry %d starts as v%d, which changes from step to step", i, c.Init)
		}
	}
	needsStep := make([]bool, len(k.Body)+1)
	for i, in := range k.Body {
		reads := in.Op == Load || in.Op == Index
		needsStep[i+1] = reads && facts[i+1].Varies&k.InnerDims() != 0 || slices.ContainsFunc(in.Operands(), func(v Value) bool { return needsStep[v] })
	}
	_, final := k.LoopStores()
	return require(!slices.ContainsFunc(final, func(s Store) bool { return needsStep[s.Value] }), "a store after the last step needs what only a step reads")
}
