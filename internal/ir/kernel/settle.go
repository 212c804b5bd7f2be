package kernel

import "github.com/weft/weft/internal/ir/dtype"

// SettleMasks removes the bounds that hold everywhere in the box or nowhere in it, and what they decide: masks,
// selects and loads. It is for a kernel whose box has been cut down, as to the interior of an image. It then prunes k.
func (k *Kernel) SettleMasks() {
	same := make([]Value, len(k.Body)+1) // by value: an earlier one that equals it, or else itself
	for i := range k.Body {
		v, in := Value(i+1), &k.Body[i]
		for j, arg := range in.Args {
			in.Args[j] = same[arg]
		}
		same[v] = k.settle(v)
	}
	for _, r := range k.Reductions {
		for j, v := range r.Inputs {
			r.Inputs[j] = same[v]
		}
	}
	for i, s := range k.Stores {
		k.Stores[i].Value, k.Stores[i].Offset = same[s.Value], same[s.Offset]
	}
	k.Prune()
}

// settle simplifies the instruction of v in place and returns v, or returns the operand that v equals.
func (k *Kernel) settle(v Value) Value {
	in := k.Body.At(v)
	is := func(u Value, truth uint64) bool {
		return *k.Body.At(u) == Instr{Op: Const, Type: dtype.Bool, Imm: truth}
	}
	if b, ok := k.Body.comparison(in); ok {
		switch least, greatest := k.Accesses[k.Body.At(b.Index).Imm].Range(k.Dims); {
		case b.Lo <= least && greatest < b.Hi:
			*in = Instr{Op: Const, Type: dtype.Bool, Imm: 1}
		case greatest < b.Lo || b.Hi <= least:
			*in = Instr{Op: Const, Type: dtype.Bool}
		}
	}
	switch x, y := in.Args[0], in.Args[1]; {
	case in.Op == And && (is(x, 0) || is(y, 1)):
		return x
	case in.Op == And && (is(x, 1) || is(y, 0)), in.Op == Select && is(x, 1):
		return y
	case in.Op == Select && is(x, 0):
		return in.Args[2]
	case k.Body.IsMasked(in):
		if offset, mask := k.Body.LoadArgs(in); is(mask, 1) {
			in.Args = [3]Value{offset}
		} else if is(mask, 0) {
			*in = Instr{Op: Const, Type: in.Type}
		}
	}
	return v
}
