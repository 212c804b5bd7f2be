package lang

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/sys/cache"
	"github.com/weft/weft/internal/sys/fault"
)

// maxVariants is how many sets of static inputs a program stays compiled for.
const maxVariants = 64

// Inputs gives values to a script's names. Each is a [*weft.Array], or a Go
// number or bool. A number is static, as if it stood in the text, so the script
// is compiled again for each new one; pass one that keeps changing as an array.
// Names that the script does not read are ignored.
//
// Any [weft.Source] may stand for an array. Each call reads the part that it needs.
type Inputs map[string]weft.Operand

// Result is one of the arrays that a script returns.
type Result struct {
	Name  string
	Array *weft.Array
}

// Program is a script as one fused [weft.Program]. It is safe for concurrent use.
type Program struct {
	script   *Script
	rt       *weft.Runtime
	variants *cache.Cache[runner]
	sharing  *sharing // nil unless it runs on a group
}

// Compile returns the script as a program of rt. Like [weft.Compile], it leaves
// the work to the first call with each set of shapes and types.
func (s *Script) Compile(rt *weft.Runtime) *Program {
	return &Program{script: s, rt: rt, variants: cache.New[runner](maxVariants)}
}

// Call runs the program as [weft.Program.Call] does, so it may return before the
// work ends. A mistake that shapes and types reveal is an [*Error]. A failure of
// the work itself, such as a lack of memory, has no place in the text.
func (p *Program) Call(ctx context.Context, inputs Inputs) ([]Result, error) {
	arrays, err := apply(ctx, p, inputs, runner.Call)
	if err != nil {
		return nil, err
	}
	return p.script.named(arrays), nil
}

// named gives the arrays that the script returned their names.
func (s *Script) named(arrays []*array) []Result {
	names := s.Results()
	if len(names) != len(arrays) {
		names = nameResults(make([]expr, len(arrays)))
	}
	results := make([]Result, len(arrays))
	for i, x := range arrays {
		results[i] = Result{names[i], x}
	}
	return results
}

// Explain describes how the program would run, as [weft.Program.Explain] does.
func (p *Program) Explain(ctx context.Context, inputs Inputs) (string, error) {
	return apply(ctx, p, inputs, runner.Explain)
}

// apply calls a method of the weft program that suits the inputs.
func apply[T any](ctx context.Context, p *Program, inputs Inputs, method func(runner, context.Context, []weft.Source) (T, error)) (result T, err error) {
	if p == nil {
		return result, errNoScript
	}
	b, args, err := bind(p.script, inputs)
	if err != nil {
		return result, err
	}
	if len(args) == 0 { // only a tracer leads to the trace, where ranges and fills fuse
		empty := weft.FromSlice(p.rt, []bool{})
		defer empty.Free()
		args = append(args, empty)
	}
	compiled, err := p.variants.Load(context.Background(), fmt.Sprintf("%q %#v", b.arrays, b.numbers), func() (runner, error) { return p.compile(b) })
	if err != nil {
		return result, err
	}
	result, err = method(compiled, ctx, args)
	if located, ok := errors.AsType[*Error](err); ok {
		err = located
	}
	return result, err
}

// binding is what a compiled script depends on, beside its arrays' layouts.
type binding struct {
	arrays  []string // the name of each argument
	numbers map[string]dtype.Scalar
}

// choose returns whether each argument is among the named ones. The verb says what they are chosen for.
func (b binding) choose(verb string, names []string) ([]bool, error) {
	positions := make(map[string]int, len(b.arrays))
	for i, name := range b.arrays {
		positions[name] = i
	}
	chosen := make([]bool, len(b.arrays))
	for _, name := range names {
		i, found := positions[name]
		if !found {
			return nil, fault.New(fault.Argument, "cannot %s %s: the program has no such array among its inputs", verb, quote(name))
		}
		chosen[i] = true
	}
	return chosen, nil
}

// bind splits inputs into a binding and the arguments that go with it.
func bind(s *Script, inputs Inputs) (b binding, args []weft.Source, err error) {
	if err := s.Check(slices.Collect(maps.Keys(inputs))...); err != nil {
		return b, nil, err
	}
	b.numbers = make(map[string]dtype.Scalar)
	for _, v := range s.free {
		input, given := inputs[v.name]
		if x, ok := input.(weft.Source); ok {
			b.arrays, args = append(b.arrays, v.name), append(args, x)
		} else if number, ok := dtype.Weak(input); ok {
			b.numbers[v.name] = number
		} else if given {
			return b, nil, fault.New(fault.Argument, "input %s must be an array or a number, not %T", quote(v.name), input)
		}
	}
	return b, args, nil
}

// body returns the script as a function to trace. Each trace first calls prepare.
func (p *Program) body(b binding, prepare func(*evaluator)) func(...*array) []*array {
	return func(in ...*array) (results []*array) {
		e := &evaluator{rt: in[0].Runtime(), host: hostOf(p.rt), variables: make(map[string]value)}
		e.lines = newPlacer(e.rt, p.script.source)
		prepare(e)
		for i, name := range b.arrays {
			e.variables[name] = in[i]
		}
		for name, number := range b.numbers {
			e.variables[name] = numberOf(number)
		}
		if err := p.script.catch(func() { results = e.run(p.script.statements) }); err != nil {
			e.explainNoSize(err)
			// A traced function fails by returning an array that carries the error.
			return []*array{weft.FromRaw(e.host, weft.Bool, nil, func([]byte) error { return err })}
		}
		return results
	}
}

// hostOf returns the view that creates arrays on the CPU, outside any trace.
func hostOf(rt *weft.Runtime) *weft.Runtime {
	cpu, _ := rt.Device("cpu") // if there is none, the view carries the error
	return weft.FromSlice(rt.On(cpu), []bool{}).Runtime()
}
