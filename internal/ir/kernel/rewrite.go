package kernel

import (
	"cmp"
	"slices"

	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/sys/intmath"
)

// Clone returns a copy of k that shares only the reducers. It has no quick form and no Winograd offer, which would not follow changes to it.
func (k *Kernel) Clone() *Kernel {
	c := *k
	c.Quick, c.Winograd = nil, Winograd{}
	c.Dims, c.Buffers = slices.Clone(k.Dims), slices.Clone(k.Buffers)
	c.Body, c.Stores = slices.Clone(k.Body), slices.Clone(k.Stores)
	c.Accesses, c.Reductions = slices.Clone(k.Accesses), slices.Clone(k.Reductions)
	strides := make([]int64, 0, len(k.Accesses)*len(k.Dims)) // one allocation for all
	for i, a := range c.Accesses {
		strides = append(strides[len(strides):], a.Strides...)
		c.Accesses[i].Strides = slices.Clip(strides)
	}
	for i := range c.Reductions {
		c.Reductions[i].Inputs = slices.Clone(c.Reductions[i].Inputs)
	}
	if r := k.Recurrence; r != nil {
		c.Recurrence = &Recurrence{slices.Clone(r.Carries), r.While}
	}
	return &c
}

// AddAccess returns the index of a among k's accesses, adding it if it is new.
func (k *Kernel) AddAccess(a Access) int {
	i := slices.IndexFunc(k.Accesses, func(b Access) bool {
		return a.Buffer == b.Buffer && a.Offset == b.Offset && slices.Equal(a.Strides, b.Strides)
	})
	if i < 0 {
		i = len(k.Accesses)
		k.Accesses = append(k.Accesses, a)
	}
	return i
}

// needed marks a value that Prune keeps, until it has its new number.
const needed Value = -1

// markNeeded returns needed for each value that a store needs, or that decides when a loop ends.
func (k *Kernel) markNeeded() []Value {
	marks := make([]Value, len(k.Body)+1)
	var todo []Value
	need := func(values ...Value) {
		for _, v := range values {
			if v != 0 && marks[v] != needed {
				marks[v], todo = needed, append(todo, v)
			}
		}
	}
	for _, s := range k.Stores {
		need(s.Value, s.Offset)
	}
	if r := k.Recurrence; r != nil && r.While {
		need(r.Carries[0].Init, r.Carries[0].Next)
	}
	for len(todo) > 0 {
		v := todo[len(todo)-1]
		todo = todo[:len(todo)-1]
		need(k.Needs(v)...)
	}
	return marks
}

// Prune removes the instructions, reductions, carries and accesses that no store needs.
// Buffers and parameters keep their numbers.
func (k *Kernel) Prune() {
	renamed, old := k.markNeeded(), *k
	var carries []int // those that are kept
	if old.Recurrence != nil && old.Recurrence.While {
		carries = []int{0}
	}
	k.Body, k.Accesses, k.Reductions, k.Stores = make(Body, 0, len(old.Body)), nil, nil, nil
	reductions := make(map[int]int)
	for i, in := range old.Body {
		if renamed[i+1] != needed {
			continue
		}
		for j, v := range in.Args {
			in.Args[j] = renamed[v]
		}
		switch in.Op {
		case Load, Index:
			in.Imm = uint64(k.AddAccess(old.Accesses[in.Imm]))
		case Reduced:
			r, accumulator := in.Reduction()
			if _, ok := reductions[r]; !ok {
				reductions[r] = len(k.Reductions)
				kept := old.Reductions[r]
				kept.Inputs = slices.Clone(kept.Inputs)
				for j, v := range kept.Inputs {
					kept.Inputs[j] = renamed[v]
				}
				k.Reductions = append(k.Reductions, kept)
			}
			in.Imm = uint64(reductions[r]<<16 | accumulator)
		case Carried:
			if !slices.Contains(carries, int(in.Imm)) {
				carries = append(carries, int(in.Imm))
			}
			in.Imm = uint64(slices.Index(carries, int(in.Imm)))
		}
		k.Body = append(k.Body, in)
		renamed[i+1] = Value(len(k.Body))
	}
	for _, s := range old.Stores {
		k.Stores = append(k.Stores, Store{k.AddAccess(old.Accesses[s.Access]), renamed[s.Value], renamed[s.Offset], s.Merge})
	}
	if r := old.Recurrence; r != nil {
		k.Recurrence = &Recurrence{While: r.While}
		for _, c := range layout.ForAxes(r.Carries, carries) {
			k.Recurrence.Carries = append(k.Recurrence.Carries, Carry{renamed[c.Init], renamed[c.Next]})
		}
	}
}

// Simplify drops dimensions of length 1, sorts the inner ones by their strides in
// the largest input, and merges neighbouring dimensions where every access allows.
// For example, 4×8 with strides of 8 and 1 becomes 32 with a stride of 1.
func (k *Kernel) Simplify() {
	var outer, inner []int
	for d, n := range k.Dims {
		switch {
		case n == 1 && (d < k.Outer || k.Recurrence == nil):
		case d < k.Outer:
			outer = append(outer, d)
		default:
			inner = append(inner, d)
		}
	}
	if a := k.LargestLoad(); a != nil && !k.Scatters() {
		slices.SortStableFunc(inner, func(d, e int) int { return cmp.Compare(intmath.Abs(a.Strides[e]), intmath.Abs(a.Strides[d])) })
		if !slices.IsSorted(inner) {
			k.dropSteps()
		}
	}
	k.Reorder(append(outer, inner...), len(outer))

	var kept []int
	outers := k.Outer
	for d := range k.Dims {
		if d+1 == len(k.Dims) || d+1 == k.Outer || !k.mergeable(d) {
			kept = append(kept, d)
			continue
		}
		k.Dims[d+1] *= k.Dims[d]
		if d < k.Outer {
			outers--
		}
	}
	k.Reorder(kept, outers)
}

// mergeable reports whether, in every access, one step along dimension d is as far as
// the whole length of dimension d+1.
func (k *Kernel) mergeable(d int) bool {
	return !slices.ContainsFunc(k.Accesses, func(a Access) bool {
		return a.Strides[d] != a.Strides[d+1]*int64(k.Dims[d+1])
	})
}

// dropSteps removes each reducer's Step, which relies on the order of the points.
func (k *Kernel) dropSteps() {
	for i, r := range k.Reductions {
		unordered := *r.Reducer
		unordered.Step = nil
		k.Reductions[i].Reducer = &unordered
	}
}

// Reorder keeps only the listed dimensions, in that order, and makes the given number
// of them outer. A dimension that is left out is fixed at index 0.
func (k *Kernel) Reorder(dims []int, outer int) {
	k.Dims, k.Outer = layout.ForAxes(k.Dims, dims), outer
	for i := range k.Accesses {
		k.Accesses[i].Strides = layout.ForAxes(k.Accesses[i].Strides, dims)
	}
}

// LargestLoad returns the access of the load that reaches the most elements,
// or nil if the kernel loads nothing.
func (k *Kernel) LargestLoad() *Access {
	var largest *Access
	for i := range k.Body {
		if in := &k.Body[i]; in.Op == Load {
			if a := &k.Accesses[in.Imm]; largest == nil || k.Footprint(a) > k.Footprint(largest) {
				largest = a
			}
		}
	}
	return largest
}

// Footprint returns the number of points along the dimensions that a moves along. That
// is how many elements it reaches, unless it visits some twice, as a sliding window does.
func (k *Kernel) Footprint(a *Access) int {
	n := 1
	for d, stride := range a.Strides {
		if stride != 0 {
			n *= k.Dims[d]
		}
	}
	return n
}
