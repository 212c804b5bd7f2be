package kernel

import "math/bits"

// DimSet is a set of a kernel's dimensions, one bit for each.
type DimSet uint64

// Has reports whether dimension d is in the set. It is false for a negative d.
func (s DimSet) Has(d int) bool { return d >= 0 && s>>d&1 != 0 }

// List returns the set's dimensions in ascending order.
func (s DimSet) List() []int {
	dims := make([]int, 0, bits.OnesCount64(uint64(s)))
	for ; s != 0; s &= s - 1 {
		dims = append(dims, bits.TrailingZeros64(uint64(s)))
	}
	return dims
}

// Dims returns the dimensions along which a moves.
func (a *Access) Dims() DimSet {
	var s DimSet
	for d, stride := range a.Strides {
		if stride != 0 {
			s |= 1 << d
		}
	}
	return s
}

// OuterDims returns the dimensions whose points are independent.
func (k *Kernel) OuterDims() DimSet { return DimSet(1)<<k.Outer - 1 }

// InnerDims returns the dimensions that reductions run over.
func (k *Kernel) InnerDims() DimSet { return DimSet(1)<<len(k.Dims) - DimSet(1)<<k.Outer }

// Points returns the number of outer points, and of inner points for each.
func (k *Kernel) Points() (outer, inner int) {
	outer, inner = 1, 1
	for d, n := range k.Dims {
		if d < k.Outer {
			outer *= n
		} else {
			inner *= n
		}
	}
	return outer, inner
}

// Fact is what a driver needs to know to place a value in its loops.
type Fact struct {
	// Varies holds the dimensions along which the value changes.
	Varies DimSet

	// Pass is how many passes over the inner dimensions must end before the value can
	// be computed. In softmax it is 0 for x, 1 for x - max(x), and 2 for the result.
	Pass int
}

// Facts returns a fact for each value, indexed by the value.
func (k *Kernel) Facts() []Fact {
	facts := make([]Fact, len(k.Body)+1)
	if k.Recurrence == nil {
		k.spreadFacts(facts)
		return facts
	}
	// A carry varies as the value that is handed on to it does, which comes later in the body.
	for k.seedLoopFacts(facts); k.spreadFacts(facts); {
	}
	return facts
}

// spreadFacts goes through the body once, and reports whether any value was found to vary along more dimensions.
func (k *Kernel) spreadFacts(facts []Fact) (grew bool) {
	for i := range k.Body {
		in, f := &k.Body[i], &facts[i+1]
		before := f.Varies
		for _, v := range k.Needs(Value(i + 1)) {
			f.Varies |= facts[v].Varies
			f.Pass = max(f.Pass, facts[v].Pass)
		}
		switch in.Op {
		case Load, Index:
			f.Varies |= k.Accesses[in.Imm].Dims()
		case Reduced:
			if k.Scans() {
				f.Varies |= k.InnerDims()
			} else {
				f.Varies, f.Pass = f.Varies&^k.InnerDims(), f.Pass+1
			}
		}
		grew = grew || f.Varies != before
	}
	return grew
}

// Fixed reports, by value, which values are the same at every point and can be computed before
// any of them, such as the offset of a window. No value, as for a load without an offset, counts as fixed.
func (k *Kernel) Fixed() []bool {
	fixed, written := make([]bool, len(k.Body)+1), make([]bool, len(k.Buffers))
	for _, s := range k.Stores {
		written[k.Accesses[s.Access].Buffer] = true
	}
	fixed[0] = true
	for i, in := range k.Body {
		switch {
		case in.Op == Load:
			a := &k.Accesses[in.Imm]
			fixed[i+1] = a.Dims() == 0 && !written[a.Buffer] && fixed[in.Args[0]] && !k.Body.IsMasked(&in)
		case in.Args[0] == 0:
			fixed[i+1] = in.Op == Const || in.Op == Param
		default:
			fixed[i+1] = fixed[in.Args[0]] && fixed[in.Args[1]] && fixed[in.Args[2]]
		}
	}
	return fixed
}

// Needs returns the values that v is computed from. Only those of a carry can come after it.
func (k *Kernel) Needs(v Value) []Value {
	in := k.Body.At(v)
	switch in.Op {
	case Reduced:
		r, _ := in.Reduction()
		return k.Reductions[r].Inputs
	case Carried:
		c := k.Recurrence.Carries[in.Imm]
		return []Value{c.Init, c.Next}
	}
	return in.Operands()
}

// Pass is one loop over the inner dimensions.
type Pass struct {
	Reductions []int // indices into Kernel.Reductions
	Stores     []Store
}

// Passes groups the kernel's reductions and stores into as few passes as their
// dependences allow. It also returns the stores that happen once for each outer
// point, after all the passes.
func (k *Kernel) Passes(facts []Fact) (passes []Pass, outer []Store) {
	at := func(inputs ...Value) *Pass {
		p := 0
		for _, v := range inputs {
			p = max(p, facts[v].Pass)
		}
		for len(passes) <= p {
			passes = append(passes, Pass{})
		}
		return &passes[p]
	}
	for i, r := range k.Reductions {
		p := at(r.Inputs...)
		p.Reductions = append(p.Reductions, i)
	}
	for _, s := range k.Stores {
		if k.Visits(s)&k.InnerDims() == 0 {
			outer = append(outer, s)
		} else {
			p := at(s.Value)
			p.Stores = append(p.Stores, s)
		}
	}
	return passes, outer
}

// Visits returns the dimensions along which a store is repeated.
func (k *Kernel) Visits(s Store) DimSet {
	if s.Offset != 0 {
		return DimSet(1)<<len(k.Dims) - 1
	}
	return k.Accesses[s.Access].Dims()
}

// Cost returns roughly how many machine instructions one point takes.
func (k *Kernel) Cost() int {
	cost := len(k.Stores) + k.Body.cost()
	for _, r := range k.Reductions {
		cost += r.Reducer.Combine.Body.cost()
	}
	return cost
}

func (b Body) cost() int {
	cost := 0
	for i := range b {
		cost += b[i].Op.Cost()
	}
	return cost
}

// Traffic returns the bytes that the kernel must read and write, counting each
// element of an access once.
func (k *Kernel) Traffic() (read, written int64) {
	bytes := func(a *Access, varies DimSet) int64 { return int64(k.Buffers[a.Buffer].Size()) * k.span(varies) }
	facts := k.Facts()
	for i := range k.Body {
		if in := &k.Body[i]; in.Op == Load {
			read += bytes(&k.Accesses[in.Imm], facts[i+1].Varies)
		}
	}
	for _, s := range k.Stores {
		written += bytes(&k.Accesses[s.Access], k.Visits(s))
	}
	if c := k.Call; c != nil {
		return totalBytes(c.Args), totalBytes(c.Results)
	}
	return read, written
}

// Flops returns the number of arithmetic operations on floats in the whole kernel.
// A function such as exp counts as one.
func (k *Kernel) Flops() (flops int64) {
	if t := k.Tiling(); t != nil {
		return t.flops()
	}
	facts := k.Facts()
	count := func(in *Instr, varies DimSet) {
		if in.Type.IsFloat() && in.Op >= Add && in.Op != Carried && in.Op != Select && in.Op != Cast && in.Op != Bitcast {
			flops += k.span(varies)
		}
	}
	for i := range k.Body {
		count(&k.Body[i], facts[i+1].Varies)
	}
	for _, r := range k.Reductions {
		for i := range r.Reducer.Combine.Body {
			count(&r.Reducer.Combine.Body[i], ^DimSet(0))
		}
	}
	return flops
}

// span returns the number of points along some dimensions.
func (k *Kernel) span(dims DimSet) int64 {
	n := int64(1)
	for d, length := range k.Dims {
		if dims.Has(d) {
			n *= int64(length)
		}
	}
	return n
}

// ReducesContiguous reports whether the kernel reduces rows whose elements are
// adjacent in its largest input.
func (k *Kernel) ReducesContiguous() bool {
	a := k.LargestLoad()
	return len(k.Reductions) > 0 && !k.Scans() && k.Outer < len(k.Dims) && a != nil && a.Strides[len(k.Dims)-1] == 1
}
