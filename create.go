package weft

import (
	"github.com/weft/weft/internal/front/ops"
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/sys/fault"
)

// Zeros returns an array of zeros.
func (rt *Runtime) Zeros(t DType, shape ...int) *Array { return rt.Full(t, 0, shape...) }

// Ones returns an array of ones.
func (rt *Runtime) Ones(t DType, shape ...int) *Array { return rt.Full(t, 1, shape...) }

// Scalar returns a Go number as an array with no axes. Unlike the number, that
// is not weak: its type takes part in promotion.
func (rt *Runtime) Scalar(t DType, value Operand) *Array { return rt.Full(t, value) }

// Full returns an array filled with value, which is a number that t can hold or
// an array that broadcasts to the shape.
func (rt *Runtime) Full(t DType, value Operand, shape ...int) *Array {
	if x, ok := value.(*Array); ok {
		cast := x.AsType(t)
		defer cast.Free()
		return rt.generate(ops.Full.With(shape), cast)
	}
	s, err := number(value)
	if err == nil {
		s, err = ops.Convert(s, t)
	}
	if err != nil {
		return rt.failCreation(ops.Full.Name, err)
	}
	return rt.generate(ops.Full.With(shape), s)
}

// Arange returns evenly spaced values that end before stop. The bounds are stop,
// or start and stop, or start, stop and step.
func (rt *Runtime) Arange(t DType, bounds ...Operand) *Array {
	if len(bounds) < 1 || len(bounds) > 3 {
		return rt.failCreation(ops.ArangeName, fault.New(fault.Argument, "it takes 1 to 3 bounds, not %d", len(bounds)))
	}
	given := [3]dtype.Scalar{dtype.Int(0), {}, dtype.Int(1)}
	err := numbers(given[max(2-len(bounds), 0):], bounds...)
	if err != nil {
		return rt.failCreation(ops.ArangeName, err)
	}
	r, err := ops.Arange(t, given[0], given[1], given[2], rt.widestFloat())
	if err != nil {
		return rt.failCreation(ops.ArangeName, err)
	}
	return rt.generateRange(r)
}

// Linspace returns n evenly spaced values from start to stop, both included.
func (rt *Runtime) Linspace(t DType, start, stop float64, n int) *Array {
	return rt.generateRange(ops.Linspace(t, start, stop, n, rt.widestFloat()))
}

func (rt *Runtime) generateRange(r ops.Range) *Array {
	operands := make([]Operand, len(r.Operands))
	for i, s := range r.Operands {
		operands[i] = s
	}
	return rt.generate(r.Op, operands...)
}

// widestFloat returns the type to compute a range of floats in. That is
// float64, as in NumPy, unless the device has only float32.
func (rt *Runtime) widestFloat() DType {
	if !rt.DefaultDevice().Supports(Float64) {
		return Float32
	}
	return Float64
}

// Eye returns a matrix with ones on its diagonal and zeros elsewhere. One length
// makes it square.
func (rt *Runtime) Eye(t DType, shape ...int) *Array {
	if len(shape) < 1 || len(shape) > 2 {
		return rt.failCreation(ops.Eye.Name, fault.New(fault.Shape, "it takes 1 or 2 lengths, not %d", len(shape)))
	}
	return rt.generate(ops.Eye.With(ops.EyeAttrs{Type: t, Rows: shape[0], Columns: shape[len(shape)-1]}))
}

func numbers(into []dtype.Scalar, operands ...Operand) (err error) {
	for i := 0; i < len(operands) && err == nil; i++ {
		into[i], err = number(operands[i])
	}
	return err
}

// generate runs an op that creates an array on rt's device, or in its trace.
func (rt *Runtime) generate(op ops.Op, operands ...Operand) *Array {
	if err := rt.check(); err != nil {
		return failed(op.Name, err)
	}
	if rt.trace == nil {
		rt = rt.shared.home(rt.device)
	}
	return applyOn(rt, op, operands...)
}

// failCreation returns a failed array for err, or for the runtime's own error if it has one.
func (rt *Runtime) failCreation(op string, err error) *Array {
	if earlier := rt.check(); earlier != nil {
		err = earlier
	}
	return rt.fail(op, err)
}
