package kernel

import "slices"

// Literals returns the float constants that are only added, subtracted, multiplied or divided. No
// driver treats those differently for their values, so a parameter can take the place of any of them.
func (k *Kernel) Literals() (literals []Value) {
	if k.Call != nil || k.Recurrence != nil || k.Quick != nil {
		return nil
	}
	for i, in := range k.Body {
		if in.Op == Const && in.Type.IsFloat() {
			literals = append(literals, Value(i+1))
		} else if in.Op != Add && in.Op != Sub && in.Op != Mul && in.Op != Div {
			literals = slices.DeleteFunc(literals, func(v Value) bool { return slices.Contains(in.Args[:], v) })
		}
	}
	return literals
}

// WithParams returns a kernel that takes some of k's constants as further parameters. It shares all but its body with k.
func (k *Kernel) WithParams(constants []Value) *Kernel {
	if len(constants) == 0 {
		return k
	}
	general := new(*k)
	general.Body = slices.Clone(k.Body)
	for _, v := range constants {
		in := general.Body.At(v)
		in.Op, in.Imm = Param, uint64(general.Params)
		general.Params++
	}
	return general
}
