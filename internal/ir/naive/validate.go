package naive

import (
	"errors"
	"fmt"
	"slices"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/kernel"
)

// Validate returns the ways in which k breaks the rules that drivers rely on.
func Validate(k *kernel.Kernel) error {
	v := validator{Kernel: k}
	v.require(!slices.Contains(k.Dims, 0) && k.Outer <= len(k.Dims), "has dimensions %v, of which %d are outer", k.Dims, k.Outer)
	for i, a := range k.Accesses {
		v.require(len(a.Strides) == len(k.Dims), "access %d has strides %v for dimensions %v", i, a.Strides, k.Dims)
	}
	for i := range k.Body {
		v.instr(kernel.Value(i + 1))
	}
	v.require(!slices.ContainsFunc(k.Reductions, func(r kernel.Reduction) bool { return r.Scan }) ||
		len(k.Reductions) == 1 && k.Outer == len(k.Dims)-1, "has a scan that is not alone along one dimension")
	if v.err == nil {
		v.stores()
	}
	return v.err
}

type validator struct {
	*kernel.Kernel
	loaded []int // buffers
	err    error
}

func (v *validator) require(holds bool, format string, args ...any) {
	if !holds {
		v.err = errors.Join(v.err, fmt.Errorf("kernel %s: %s", v.Name, fmt.Sprintf(format, args...)))
	}
}

func (v *validator) instr(value kernel.Value) {
	in := v.Body.At(value)
	var types []dtype.DType
	for _, arg := range v.Needs(value) {
		v.require(arg < value, "value %d needs the later value %d", value, arg)
		types = append(types, v.Body.At(arg).Type)
	}
	want := slices.Repeat([]dtype.DType{in.Type}, in.Op.Arity())
	switch {
	case in.Op == kernel.Load:
		buffer := v.Accesses[in.Imm].Buffer
		v.require(v.Buffers[buffer] == in.Type, "loads %v from a buffer of %v", in.Type, v.Buffers[buffer])
		v.loaded, want = append(v.loaded, buffer), []dtype.DType{dtype.Int64}[:len(types)]
	case in.Op == kernel.Reduced:
		r, _ := in.Reduction()
		for _, identity := range v.Reductions[r].Reducer.Identity {
			want = append(want, identity.Type)
		}
	case in.Op == kernel.Select || in.Op == kernel.Rarely || in.Op == kernel.Check:
		want[0] = dtype.Bool
	case in.Op == kernel.Cast || in.Op == kernel.Bitcast || in.Op.Compares():
		want = slices.Repeat(types[:1], in.Op.Arity())
	}
	v.require(slices.Equal(types, want), "the %v of value %d takes %v, want %v", in.Op, value, types, want)
}

func (v *validator) stores() {
	facts, inner := v.Facts(), v.InnerDims()
	outer := kernel.DimSet(1)<<v.Outer - 1
	for i, s := range v.Stores {
		a := &v.Accesses[s.Access]
		v.require(a.Dims() == outer || a.Dims() == outer|inner, "store %d has strides %v, of which %d are outer", i, a.Strides, v.Outer)
		if s.Offset != 0 {
			v.require(a.Dims() == outer && len(v.Stores) == 1 && len(v.Reductions) == 0, "scatters beside other work")
			v.require(v.Body.At(s.Offset).Type == dtype.Int64, "scatters by offsets that are not int64")
		}
		v.require(s.Merge == nil || s.Offset != 0 && v.Buffers[a.Buffer].Size() >= 4, "store %d cannot merge", i)
		v.require(facts[s.Value].Varies&^v.Visits(s) == 0, "store %d writes different values to one place", i)
		v.require(v.Buffers[a.Buffer] == v.Body.At(s.Value).Type, "store %d has the wrong type", i)
		v.require(!slices.Contains(v.loaded, a.Buffer), "buffer %d is both loaded and stored", a.Buffer)
	}
}
