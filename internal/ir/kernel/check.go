package kernel

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/layout"
)

// maxDims is how many dimensions a DimSet can hold.
const maxDims = 64

// Check returns the first way in which k breaks the rules that drivers rely on,
// or nil. It accepts any k without panicking.
//
// It cannot tell whether the accesses stay within their buffers, because only a
// launch knows how large those are.
func (k *Kernel) Check() error {
	// Each step may rely on those before it.
	steps := []func() error{k.checkHeader, k.checkAccesses, k.checkReductions, k.checkBody, k.checkCarries, k.checkStores, k.checkOutsideLoop, k.checkQuick}
	if k.Call != nil {
		steps = []func() error{k.checkHeader, k.checkCall}
	}
	for _, step := range steps {
		if err := step(); err != nil {
			return fmt.Errorf("kernel %s: %w", k.Name, err)
		}
	}
	return nil
}

// require returns an error with the given text unless a rule holds.
func require(holds bool, format string, args ...any) error {
	if holds {
		return nil
	}
	return fmt.Errorf(format, args...)
}

func (k *Kernel) checkHeader() error {
	return cmp.Or(
		require(len(k.Dims) <= maxDims, "it has %d dimensions, and at most %d are allowed", len(k.Dims), maxDims),
		require(!slices.ContainsFunc(k.Dims, func(n int) bool { return n < 1 }), "one of its dimensions %v is empty", k.Dims),
		require(0 <= k.Outer && k.Outer <= len(k.Dims), "%d of its %d dimensions are outer", k.Outer, len(k.Dims)),
		require(!slices.ContainsFunc(k.Buffers, func(t dtype.DType) bool { return !dtype.Valid(t) }), "a buffer has no valid type"),
		require(k.Params >= 0, "it has %d parameters", k.Params),
	)
}

func (k *Kernel) checkQuick() error {
	q := k.Quick
	if q == nil {
		return nil
	}
	if q.Quick != nil || !slices.Equal(q.Buffers, k.Buffers) || q.Params != k.Params {
		return fmt.Errorf("its quick form should have the same arguments, and no quick form of its own")
	}
	return q.Check()
}

func (k *Kernel) checkAccesses() error {
	for i, a := range k.Accesses {
		if err := cmp.Or(
			require(len(a.Strides) == len(k.Dims), "access %d has %d strides for %d dimensions", i, len(a.Strides), len(k.Dims)),
			require(NoBuffer <= a.Buffer && a.Buffer < len(k.Buffers), "access %d is to buffer %d, of %d", i, a.Buffer, len(k.Buffers)),
		); err != nil {
			return err
		}
	}
	return nil
}

func (k *Kernel) checkReductions() error {
	for i, r := range k.Reductions {
		if err := r.Reducer.check(); err != nil {
			return fmt.Errorf("reduction %d: %w", i, err)
		}
		got, want := k.Body.types(r.Inputs), r.Reducer.types()
		if err := cmp.Or(
			require(slices.Equal(got, want), "reduction %d has inputs of %v for accumulators of %v", i, got, want),
			require(!r.Scan || len(k.Reductions) == 1, "it has a scan and another reduction"),
			require(!r.Scan || len(k.Dims) == k.Outer+1, "it has a scan along %d inner dimensions", len(k.Dims)-k.Outer),
		); err != nil {
			return err
		}
	}
	return nil
}

// types returns the type of each accumulator.
func (r *Reducer) types() []dtype.DType {
	types := make([]dtype.DType, len(r.Identity))
	for i, s := range r.Identity {
		types[i] = s.Type
	}
	return types
}

func (r *Reducer) check() error {
	if r == nil || r.Combine == nil || len(r.Identity) == 0 {
		return fmt.Errorf("the reducer lacks an identity or a function to combine with")
	}
	tuple := r.types()
	if slices.ContainsFunc(tuple, func(t dtype.DType) bool { return !dtype.Valid(t) }) {
		return fmt.Errorf("the identity of %s has no valid type", r.Name)
	}
	for _, f := range []*Func{r.Combine, r.Step} {
		if f == nil {
			continue
		}
		err := f.Body.check(func(_ Value, in *Instr) error {
			if in.Op != Param {
				return fmt.Errorf("a reducer's function can read only its parameters")
			}
			return require(in.Imm < uint64(2*len(tuple)) && in.Type == tuple[in.Imm%uint64(len(tuple))], "two tuples of %v have no %v at position %d", tuple, in.Type, in.Imm)
		})
		got := f.Body.types(f.Results)
		if err = cmp.Or(err, require(slices.Equal(got, tuple), "it returns %v for accumulators of %v", got, tuple)); err != nil {
			return fmt.Errorf("in the reducer %s: %w", r.Name, err)
		}
	}
	return nil
}

func (k *Kernel) checkBody() error {
	return k.Body.check(func(v Value, in *Instr) error {
		switch in.Op {
		case Param:
			return require(in.Imm < uint64(k.Params), "it reads parameter %d, of %d", in.Imm, k.Params)
		case Load, Index:
			return k.checkRead(in)
		case Reduced:
			return k.checkReduced(v, in)
		case Carried:
			return k.checkCarried(in)
		}
		return nil
	})
}

func (k *Kernel) checkRead(in *Instr) error {
	if in.Imm >= uint64(len(k.Accesses)) {
		return fmt.Errorf("it uses access %d, of %d", in.Imm, len(k.Accesses))
	}
	buffer := k.Accesses[in.Imm].Buffer
	if in.Op == Index || buffer == NoBuffer {
		return require(in.Op == Index && buffer == NoBuffer, "a load's access must have a buffer, and an index's must not")
	}
	element := k.Buffers[buffer]
	return require(k.holds(in.Type, element) && in.Type.IsSigned() == element.IsSigned(), "it loads %v from a buffer of %v", in.Type, element)
}

// holds reports whether k's values of one type can stand for the elements of a buffer.
func (k *Kernel) holds(value, element dtype.DType) bool {
	if k.Expanded && element.Size() < 4 {
		return value.IsInteger() && element.Size() <= value.Size() && value.Size() <= 4
	}
	return value == element
}

func (k *Kernel) checkReduced(v Value, in *Instr) error {
	i, accumulator := in.Reduction()
	if i < 0 || i >= len(k.Reductions) || accumulator >= len(k.Reductions[i].Inputs) {
		return fmt.Errorf("there is no accumulator %d of reduction %d", accumulator, i)
	}
	r := &k.Reductions[i]
	return cmp.Or(
		require(slices.Max(r.Inputs) < v, "it comes before v%d, an input of its reduction", slices.Max(r.Inputs)),
		require(in.Type == r.Reducer.Identity[accumulator].Type, "its accumulator is of %v, not %v", r.Reducer.Identity[accumulator].Type, in.Type),
	)
}

func (k *Kernel) checkStores() error {
	if len(k.Stores) == 0 {
		return fmt.Errorf("it stores nothing")
	}
	loaded := make([]bool, len(k.Buffers))
	for i := range k.Body {
		if in := &k.Body[i]; in.Op == Load {
			loaded[k.Accesses[in.Imm].Buffer] = true
		}
	}
	for i, s := range k.Stores {
		if s.Access < 0 || s.Access >= len(k.Accesses) || k.Accesses[s.Access].Buffer == NoBuffer {
			return fmt.Errorf("store %d: there is no access %d to a buffer", i, s.Access)
		}
	}
	facts := k.Facts()
	for i, s := range k.Stores {
		err := k.checkStore(s, facts, loaded)
		if err == nil {
			err = k.checkScatter(s)
		}
		if err != nil {
			return fmt.Errorf("store %d: %w", i, err)
		}
	}
	return nil
}

func (k *Kernel) checkStore(s Store, facts []Fact, loaded []bool) error {
	if !k.Body.has(s.Value) {
		return fmt.Errorf("there is no v%d", s.Value)
	}
	a := &k.Accesses[s.Access]
	value, element := k.Body.At(s.Value).Type, k.Buffers[a.Buffer]
	outer, visits, updates := k.OuterDims(), k.Visits(s), k.Recurrence != nil && s.Offset != 0
	if k.Recurrence != nil { // the carries vary along the steps, and a final store takes their last values
		visits |= k.InnerDims()
	}
	return cmp.Or(
		require(k.holds(value, element), "it writes %v to a buffer of %v", value, element),
		require(a.Dims() == outer || a.Dims() == outer|k.InnerDims() && s.Offset == 0, "its strides %v do not suit %d outer dimensions", a.Strides, k.Outer),
		require(facts[s.Value].Varies&^visits == 0, "it writes different values to one place"),
		require(!loaded[a.Buffer] || updates, "buffer %d is both loaded and stored", a.Buffer),
	)
}

func (k *Kernel) checkScatter(s Store) error {
	if s.Offset == 0 {
		return require(s.Merge == nil, "it merges, and does not scatter")
	}
	err := cmp.Or(
		require(k.Body.typeOf(s.Offset) == dtype.Int64, "its offset v%d is not an int64", s.Offset),
		require(k.Recurrence != nil || len(k.Stores) == 1 && len(k.Reductions) == 0, "it scatters beside another store or a reduction"),
		require(k.Recurrence == nil || k.Outer == 0 && s.Merge == nil, "an update in a recurrence cannot merge, or have several members"),
	)
	if err != nil || s.Merge == nil {
		return err
	}
	if err := s.Merge.check(); err != nil {
		return err
	}
	t := k.Buffers[k.Accesses[s.Access].Buffer]
	return cmp.Or(
		require(t.Size() >= 4, "it merges elements of fewer than 4 bytes"),
		require(slices.Equal(s.Merge.types(), []dtype.DType{t}), "it merges %v with a reducer of %v", t, s.Merge.types()),
	)
}

// checkCall compares a routine's kernel with the one that its call gives.
func (k *Kernel) checkCall() error {
	c := k.Call
	if len(k.Body)+len(k.Accesses)+len(k.Reductions)+len(k.Stores)+k.Params > 0 || k.Recurrence != nil {
		return fmt.Errorf("it has both a routine and parts of a body")
	}
	if c.Routine == nil || len(c.Args) == 0 || slices.Contains(c.Args, nil) {
		return fmt.Errorf("its call lacks a routine or an argument")
	}
	if t := k.Tiling(); t != nil {
		return t.check(len(k.Buffers))
	}
	batch := len(c.Args[0].Shape) - c.CoreAxes()
	for i, l := range c.Args {
		if batch < 0 || len(l.Shape) != len(c.Args[0].Shape) || !slices.Equal(l.Shape[:batch], c.Args[0].Shape[:batch]) {
			return fmt.Errorf("argument %d has the shape %v, which is not the batch and the %d axes of %s", i, l.Shape, c.CoreAxes(), c.Name())
		}
		if !l.Dense {
			return fmt.Errorf("argument %d of %s is not dense", i, c.Name())
		}
	}
	matches := func(got, want *layout.Layout) bool {
		return got == nil || got.Type == want.Type && slices.Equal(got.Shape, want.Shape) && got.Dense
	}
	want := c.Kernel(k.Name)
	return cmp.Or(
		require(slices.EqualFunc(c.Results, c.Routine.Results(c.Args), matches), "its results are not those of %v", c.Routine),
		require(len(want.Buffers) > len(c.Args), "none of its results is wanted"),
		require(slices.Equal(k.Buffers, want.Buffers), "it has buffers of %v, and its call needs %v", k.Buffers, want.Buffers),
		require(slices.Equal(k.Dims, want.Dims) && k.Outer == want.Outer, "it has the dimensions %v, and its call needs %v with one outer", k.Dims, want.Dims),
	)
}
