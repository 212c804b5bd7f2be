package weft

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/weft/weft/internal/front/custom"
	"github.com/weft/weft/internal/sys/fault"
)

// Reduction is a custom reduction. Its functions are traced, as those of [JIT]
// are, and become part of one kernel, which fuses with its neighbours and runs on
// every device as a built-in reduction does. Do not change it once it is in use.
//
// It turns each element into a tuple of accumulators, merges the tuples along some
// axes, and turns each merged tuple into results. Package lang makes one from
// text, and the page docs/kernels.md describes both kinds.
type Reduction struct {
	// Name is what errors, profiles and tuning records call it.
	Name string

	// Map makes the accumulators, up to 16, from the inputs. It gets those broadcast
	// together, and what it returns is broadcast to their shape. Nil makes the inputs
	// the accumulators. A half-precision accumulator is kept in float32. None may be complex.
	Map func(in ...*Array) []*Array
	// Indexed gives Map one more argument: the row-major position of each element
	// among those that are merged with it, as int64.
	Indexed bool
	// Whole lists the inputs that Map gets as they are, to look values up in. They
	// have no say in the shape.
	Whole []int

	// Combine merges two tuples of single values, with elementwise ops and numbers.
	// It must be associative and commutative, since the order of merging is the device's choice.
	Combine func(a, b []*Array) []*Array
	// Identity is the tuple of numbers that Combine can merge with any other, itself
	// too, and change nothing. An infinity stands for an integer type's extreme. It is
	// tried on a few values, and one that is no identity is an error.
	Identity []Operand

	// Finish makes the results from the merged accumulators. Nil makes those the results.
	Finish func(accumulators ...*Array) []*Array

	text *textKernel
}

// textKernel stands in for the functions of a Reduction that package lang made.
// What its text means depends on the inputs' types, which only Map would see.
type textKernel struct {
	results int
	body    textBody
}

type textBody = func(rt *Runtime, name string, axes []int, in []*Array) ([]*Array, error)

// Apply reduces the inputs along some axes: all of them if axes is nil, and none
// if it is empty. If it fails, each result carries the error.
func (r *Reduction) Apply(axes []int, in ...*Array) []*Array {
	// This is inlined, so a single result's slice can stay on the caller's stack.
	return r.apply(make([]*Array, 0, 1), axes, in)
}

// apply appends the results to into.
func (r *Reduction) apply(into []*Array, axes []int, in []*Array) []*Array {
	if r == nil {
		return []*Array{failed("reduction", fault.New(fault.Argument, "the reduction is nil"))}
	}
	if len(in) == 0 || in[0].flaw() != nil || tracerAmong(in) != nil {
		return r.trace(slices.Clone(axes), slices.Clone(in))
	}
	results, err := r.compiled(in[0].rt, axes).call(context.Background(), into, in, nil)
	if err != nil {
		return r.failAll(failed(r.name(), err))
	}
	return results
}

// compiled returns the program that rt keeps for eager calls along these axes.
func (r *Reduction) compiled(rt *Runtime, axes []int) *Program {
	// The cached program holds r, so no other reduction can come to have its address.
	key := binary.NativeEndian.AppendUint64(make([]byte, 0, 32), uint64(reflect.ValueOf(r).Pointer()))
	if axes != nil {
		key = append(key, 0)
	}
	for _, axis := range axes {
		key = binary.AppendVarint(key, int64(axis))
	}
	s := rt.shared
	if p, ok := s.reductions.Get(key); ok {
		return p
	}
	kept := slices.Clone(axes)
	p, _ := s.reductions.Load(context.Background(), string(key), func() (*Program, error) {
		unpinned := &Runtime{shared: s, device: rt.device, soft: s.config.softPlacement}
		return Compile(unpinned, func(in ...*Array) []*Array { return r.trace(kept, in) }, WithName(r.name())), nil
	})
	return p
}

func (r *Reduction) name() string { return printableName(cmp.Or(r.Name, "reduction")) }

// printableName quotes a name that could forge a line of a log, or drive a terminal.
func printableName(name string) string {
	if !utf8.ValidString(name) || strings.ContainsFunc(name, func(r rune) bool { return !strconv.IsPrint(r) }) {
		return strconv.Quote(name)
	}
	return name
}

// trace records the reduction of tracers.
func (r *Reduction) trace(axes []int, in []*Array) []*Array {
	var rt *Runtime
	if x := tracerAmong(in); x != nil {
		rt = x.rt
	}
	results, err := r.record(rt, axes, in)
	if inCombine, ok := errors.AsType[*custom.CombineError](err); ok && !isBlamed(err) && isBlamed(inCombine.Err) {
		err = inCombine.Err // an op's own failure passes on as it is
	}
	if err != nil {
		return r.failAll(rt.fail(r.name(), err))
	}
	return results
}

// record adds the reduction to rt's trace. Rt is nil if no input is a tracer.
func (r *Reduction) record(rt *Runtime, axes []int, in []*Array) ([]*Array, error) {
	hasFunctions := r.Map != nil || r.Combine != nil || r.Finish != nil || r.Identity != nil || r.Whole != nil || r.Indexed
	switch _, flaw := homeOf(in); {
	case r.text != nil && hasFunctions:
		return nil, fault.New(fault.Argument, "a reduction that was made from text can have no field set but Name")
	case len(in) == 0:
		return nil, fault.New(fault.Argument, "there are no inputs")
	case flaw != nil:
		return nil, flaw
	case rt == nil:
		return nil, fault.New(fault.Tracer, "it closes over an array that is being traced; pass that as an input")
	case r.text != nil:
		return rt.trace.AsOneOp(r.name(), func() ([]*Array, error) { return r.text.body(rt, r.name(), axes, in) })
	}
	use := custom.Reduction[*Array]{
		Trace: rt.trace, Name: r.name(),
		Map: r.Map, Indexed: r.Indexed, Whole: r.Whole, Combine: r.Combine, Identity: r.Identity, Finish: r.Finish,
	}
	return use.Record(axes, in)
}

// failAll returns a failure once for each result.
func (r *Reduction) failAll(failure *Array) []*Array {
	n := max(len(r.Identity), 1)
	if r.text != nil {
		n = r.text.results
	} else if r.Finish != nil {
		n = countResults(r.Finish, slices.Repeat([]*Array{failure}, n))
	}
	return slices.Repeat([]*Array{failure}, max(n, 1))
}
