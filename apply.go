package weft

import (
	"context"
	"reflect"
	"slices"

	"github.com/weft/weft/internal/front/ops"
	"github.com/weft/weft/internal/front/trace"
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/run/exec"
	"github.com/weft/weft/internal/sys/fault"
)

// Operand is an [*Array] or a Go number or bool. A number is weak, as in NumPy 2:
// it takes the type of the arrays beside it, unless it is of a higher kind.
type Operand = any

// apply runs op where its arrays are, or records it if one is a tracer. Inside a traced
// function, an op that has no tracer is deferred.
func apply(op ops.Op, operands ...Operand) *Array {
	return applyOn(nil, op, operands...)
}

// applyToAll is apply for an op on any number of arrays.
func applyToAll(op ops.Op, arrays []*Array) *Array {
	if len(arrays) == 0 {
		return failed(op.Name, fault.New(fault.Argument, "there are no arrays"))
	}
	operands := make([]Operand, len(arrays))
	for i, x := range arrays {
		operands[i] = x
	}
	return apply(op, operands...)
}

// applySeveral is applyToAll for an op that has n results. If it fails, each carries the error.
func applySeveral(op ops.Op, n int, arrays []*Array) []*Array {
	var results []*Array
	home, err := homeOf(arrays)
	switch {
	case err != nil:
	case home.trace != nil || home.shared.callerIsTraced() && !slices.ContainsFunc(arrays, (*Array).isDonated):
		results, err = evaluate(context.Background(), op.Name, arrays, op.ApplyAll)
	default:
		values := make([]exec.Value, n)
		if err = home.eagerInto(values, op, make([]ops.Operand, len(arrays)), arrays); err == nil {
			results = mapSlice(values, home.adopt)
		}
	}
	if err != nil {
		return slices.Repeat([]*Array{home.fail(op.Name, err)}, n)
	}
	return results
}

// applyOn is apply for an op that runs on rt if it has no arrays.
func applyOn(rt *Runtime, op ops.Op, operands ...Operand) *Array {
	typed, arrays := make([]ops.Operand, 0, 4), make([]*Array, 0, 4)
	for _, o := range operands {
		x, isArray := o.(*Array)
		if !isArray {
			s, err := number(o)
			if err != nil {
				return failed(op.Name, firstFlaw(operands, err))
			}
			typed = append(typed, ops.Operand{Scalar: s, Weak: true})
			continue
		}
		if err := x.flaw(); err != nil {
			return failed(op.Name, err)
		}
		if rt == nil || x.rt.trace.IsInside(rt.trace) {
			rt = x.rt
		}
		typed, arrays = append(typed, ops.Operand{Scalar: dtype.Scalar{Type: x.layout.Type}}), append(arrays, x)
	}
	if rt == nil {
		return failed(op.Name, fault.New(fault.Argument, "one operand must be an array"))
	}
	if err := op.Resolve(typed); err != nil {
		return rt.fail(op.Name, err)
	}
	if rt.trace != nil {
		x, err := rt.trace.Apply(op, typed, arrays)
		if err != nil {
			return rt.fail(op.Name, err)
		}
		return x
	}
	if rt.shared.callerIsTraced() && !slices.ContainsFunc(arrays, (*Array).isDonated) {
		if x := rt.postponeOp(op, slices.Clone(typed), slices.Clone(arrays)); x != nil {
			return x
		}
	}

	v, err := rt.eager(op, typed, arrays)
	if err != nil {
		return failed(op.Name, err)
	}
	return rt.adopt(v)
}

// postponeOp defers op, or returns nil if it must run now.
func (rt *Runtime) postponeOp(op ops.Op, operands []ops.Operand, arrays []*Array) *Array {
	return rt.postponeOne(work{Name: op.Name, Operands: arrays, Build: trace.OpBuilder(op, operands)},
		func(arrays []*Array) (exec.Value, error) { return rt.eager(op, operands, arrays) })
}

// postponeOne defers work that has one result, or returns nil if it must be done now. Alone
// does the work on stored operands.
func (rt *Runtime) postponeOne(w work, alone func([]*Array) (exec.Value, error)) *Array {
	w.Alone = func(operands []*Array) ([]*Array, error) {
		v, err := alone(operands)
		if err != nil {
			return nil, err
		}
		return []*Array{rt.private(v)}, nil
	}
	switch results, err := rt.postpone(w); {
	case err != nil:
		return failed(w.Name, err)
	case results != nil:
		return results[0]
	}
	return nil
}

// eager runs op on rt's device. There is an array for each operand that is not a scalar.
func (rt *Runtime) eager(op ops.Op, operands []ops.Operand, arrays []*Array) (exec.Value, error) {
	var result [1]exec.Value
	err := rt.eagerInto(result[:], op, operands, arrays)
	return result[0], err
}

// eagerInto is eager for any number of results.
func (rt *Runtime) eagerInto(results []exec.Value, op ops.Op, operands []ops.Operand, arrays []*Array) error {
	ctx, s := context.Background(), rt.shared
	values, err := s.holdAll(ctx, make([]exec.Value, 0, 4), arrays, rt.device, s.config.softPlacement)
	if err != nil {
		return err
	}
	defer exec.ReleaseAll(values)
	p, params, err := s.engine.Prepare(ctx, rt.device, op, operands, values, make([]uint64, 0, 4))
	if err != nil {
		return err
	}
	donated, err := s.consume(arrays)
	if err != nil {
		return err
	}
	return launched(donated, p.Run(ctx, values, params, results))
}

// fail returns the array that carries the failure of an op on rt, and tells rt's trace of it.
func (rt *Runtime) fail(op string, err error) *Array {
	x := failed(op, err)
	if rt != nil && rt.trace != nil {
		rt.trace.NoteFailure(x.err)
	}
	return x
}

func number(o Operand) (dtype.Scalar, error) {
	s, ok := dtype.Weak(o)
	if !ok {
		return s, fault.New(fault.Argument, "an operand must be an array or a number, not %v", reflect.TypeOf(o))
	}
	return s, nil
}

// firstFlaw returns the error of the first array that has one, or else otherwise.
func firstFlaw(operands []Operand, otherwise error) error {
	for _, o := range operands {
		if x, ok := o.(*Array); ok && x.flaw() != nil {
			return x.flaw()
		}
	}
	return otherwise
}

// holdAll appends the arrays' values on d, moving them there if soft is set.
func (s *shared) holdAll(ctx context.Context, values []exec.Value, arrays []*Array, d *Device, soft bool) ([]exec.Value, error) {
	for _, x := range arrays {
		v, err := x.hold()
		if err == nil && x.rt.device != d {
			v, err = s.relocate(ctx, x.rt, v, d, soft)
		}
		if err != nil {
			exec.ReleaseAll(values)
			return nil, err
		}
		values = append(values, exec.Value{Buffer: v.Buffer, Offset: v.Offset, Layout: v.Layout, Ready: v.Ready, Donated: x.isDonated()})
	}
	return values, nil
}

// relocate releases v, which belongs to from, and returns its copy on d if that is allowed.
func (s *shared) relocate(ctx context.Context, from *Runtime, v exec.Value, d *Device, soft bool) (exec.Value, error) {
	defer v.Release()
	switch {
	case from.shared != s:
		return exec.Value{}, errOtherRuntime
	case !soft:
		return exec.Value{}, errElsewhere(from.device, d)
	}
	return s.engine.Transfer(ctx, v, exec.Target{Device: d})
}

var errOtherRuntime = fault.New(fault.Device, "an operand belongs to another runtime; copy it with Runtime.Import")

func errElsewhere(is, wanted *Device) error {
	return fault.New(fault.Device, "an operand is on %v, not %v; move it with To", is, wanted)
}
