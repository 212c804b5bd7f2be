package kernel

import "github.com/weft/weft/internal/ir/dtype"

// Fold returns the reducer that merges values of type t with op, which is Add,
// Mul, Min, Max, And or Or.
func Fold(op Op, t dtype.DType) *Reducer {
	r := &Reducer{Exact: !dtype.IsInexact(t)}
	identity := dtype.Int(0).To(t)
	switch op {
	case Add:
		r.Name = "sum"
	case Mul:
		r.Name, identity = "prod", dtype.Int(1).To(t)
	case Min:
		r.Name, identity, r.Exact = "min", dtype.Highest(t), true
	case Max:
		r.Name, identity, r.Exact = "max", dtype.Lowest(t), true
	case And:
		r.Name, identity = "all", dtype.Int(-1).To(t)
	case Or:
		r.Name = "any"
	}
	r.Identity = []dtype.Scalar{identity}
	r.Combine = newFunc([]dtype.DType{t, t}, func(b *Builder, args []Value) []Value {
		return []Value{b.Apply(op, args...)}
	})
	return r
}

// Folds reports whether r is what Fold returns for op.
func (r *Reducer) Folds(op Op) bool {
	body := r.Combine.Body
	return len(r.Identity) == 1 && len(body) == 3 && body[2].Op == op && body[2].Args == [3]Value{1, 2}
}

// SeparateFolds returns the instruction of Combine for each accumulator, if each is one op on that
// accumulator's two values, and otherwise nil. A driver can then fuse a product into a sum.
func (r *Reducer) SeparateFolds() (folds []*Instr) {
	body, n := r.Combine.Body, len(r.Identity)
	isParam := func(v Value, i int) bool { return body.At(v).Op == Param && body.At(v).Imm == uint64(i) }
	for j, v := range r.Combine.Results {
		in := body.At(v)
		if len(in.Operands()) != 2 || !isParam(in.Args[0], j) || !isParam(in.Args[1], n+j) || r.Step != nil {
			return nil
		}
		folds = append(folds, in)
	}
	return folds
}

// IsOrdered reports whether r has a Step that relies on the order of the points.
func (r *Reducer) IsOrdered() bool { return r.Step != nil && r.Exact }

// Extremum returns the reducer of (value, position) pairs that finds the first
// least value if op is Min, and the first greatest if it is Max. NaN beats
// every number.
//
// The identity's position is 0. It survives only if no value beats the
// identity's, and then position 0 is the right answer.
func Extremum(op Op, value, position dtype.DType) *Reducer {
	r := &Reducer{Name: "argmax", Exact: true, Identity: []dtype.Scalar{dtype.Lowest(value), {Type: position}}}
	if op == Min {
		r.Name, r.Identity[0] = "argmin", dtype.Highest(value)
	}
	// keeps reports whether x remains the extremum when it meets y: y is no better, or x is NaN.
	keeps := func(b *Builder, x, y Value) Value {
		lo, hi := y, x
		if op == Min {
			lo, hi = x, y
		}
		if !value.IsFloat() {
			return b.Apply(Le, lo, hi)
		}
		return b.Apply(Or, b.Apply(Le, lo, hi), b.Apply(Ne, x, x))
	}
	merge := func(keepFirst func(b *Builder, x, i, y, j Value) Value) *Func {
		return newFunc([]dtype.DType{value, position, value, position}, func(b *Builder, args []Value) []Value {
			x, i, y, j := args[0], args[1], args[2], args[3]
			keep := keepFirst(b, x, i, y, j)
			return []Value{b.Apply(Select, keep, x, y), b.Apply(Select, keep, i, j)}
		})
	}
	r.Step = merge(func(b *Builder, x, _, y, _ Value) Value { return keeps(b, x, y) })
	r.Combine = merge(func(b *Builder, x, i, y, j Value) Value {
		winsTie := b.Apply(Or, b.Apply(Lt, i, j), b.Apply(Not, keeps(b, y, x)))
		return b.Apply(And, keeps(b, x, y), winsTie)
	})
	return r
}
