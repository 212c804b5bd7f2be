package lang

import (
	"cmp"
	"slices"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/sys/fault"
)

// Elementwise is a custom elementwise kernel. It is safe for concurrent use.
type Elementwise struct {
	kernel
	operation part
	defined   *weft.Reduction // over no axes
}

// ElementwiseKernel returns the kernel that does an operation to each element.
//
// The lists in and out are CuPy's, such as "T x, float32 y, raw T table". A type of
// one letter is a placeholder, which the inputs determine. The operation assigns
// each output. It can use the inputs, the element's row-major position i, the number
// of elements n, and the placeholders as casts. A raw input is not broadcast, and is
// read as table[i]. The name is what errors, plans and profiles call the kernel.
//
// A mistake is an [*Error] whose Script is "in", "out" or "operation".
func ElementwiseKernel(in, out, operation, name string) (*Elementwise, error) {
	k := new(Elementwise)
	name = cmp.Or(name, "kernel")
	err := k.readParams(in, out)
	if err == nil {
		k.operation, err = k.readPart("operation", operation, append(namesOf(k.in), "i", "n"), k.setsOutputs)
	}
	if err == nil {
		k.defined = root.Define(name, len(k.out), k.trace)
		err = k.try(k.defined)
	}
	if err != nil {
		return nil, refusal(name, err)
	}
	return k, nil
}

var errNoKernel = fault.New(fault.Argument, "the kernel is nil, or did not come from ElementwiseKernel")

// Apply returns the outputs for some inputs, which broadcast together. A number
// takes its parameter's type, and a new one costs no compilation. If it fails, each
// result carries the error.
func (k *Elementwise) Apply(in ...weft.Operand) []*weft.Array {
	if k == nil || k.defined == nil {
		return []*array{root.Fail("kernel", errNoKernel)}
	}
	arrays, hasNumbers := make([]*array, len(in)), false
	for j, o := range in {
		x, ok := o.(*array)
		arrays[j], hasNumbers = x, hasNumbers || !ok
	}
	if hasNumbers {
		made, err := k.convertNumbers(in, arrays)
		defer func() {
			for _, x := range made {
				x.Free()
			}
		}()
		if err != nil {
			return slices.Repeat([]*array{root.Fail(k.defined.Name, err)}, len(k.out))
		}
	}
	return k.defined.Apply([]int{}, arrays...)
}

// convertNumbers fills the gaps in arrays with the numbers among the inputs, and returns those.
func (k *Elementwise) convertNumbers(in []weft.Operand, arrays []*array) (made []*array, err error) {
	var rt *weft.Runtime
	for j, x := range arrays {
		if _, ok := in[j].(*array); ok && x.DType() == 0 {
			return nil, x.Err()
		} else if ok && rt == nil {
			rt = x.Runtime()
		}
	}
	types, err := k.resolve(arrays)
	if err != nil {
		return nil, err
	} else if rt == nil {
		return nil, fault.New(fault.Argument, "one input must be an array")
	}
	numbers, ofNumbers := make([]dtype.Scalar, len(in)), make(placeholders)
	for j, p := range k.in {
		var ok bool
		if numbers[j], ok = dtype.Weak(in[j]); ok {
			ofNumbers[p.typeName.text] = dtype.Promote(cmp.Or(ofNumbers[p.typeName.text], weft.Bool), numbers[j].Type)
		} else if arrays[j] == nil {
			return nil, fault.New(fault.Argument, "input %v must be an array or a number, not %T", p.name, in[j])
		}
	}
	for j, p := range k.in {
		if arrays[j] != nil {
			continue
		}
		t := cmp.Or(p.typeUnder(types), ofNumbers[p.typeName.text])
		if s := numbers[j]; s.Type.IsComplex() && !t.IsComplex() || !dtype.IsInexact(t) && s.To(t).Float() != s.Float() {
			return made, fault.New(fault.DType, "input %v is %v, which cannot hold %v", p.name, t, s)
		}
		arrays[j] = rt.Scalar(t, in[j])
		made = append(made, arrays[j])
	}
	return made, nil
}

func (k *Elementwise) trace(rt *weft.Runtime, _ string, _ []int, in []*array) ([]*array, error) {
	instance, err := k.instance(rt, in)
	if err != nil {
		return nil, err
	}
	e := instance.evaluator(rt, instance.inputs(in))
	if k.operation.usesIndex {
		e.variables["i"] = rt.Arange(weft.Int64, instance.n).Reshape(instance.shape...)
	}
	return instance.outputs(e, k.operation, instance.shape)
}
