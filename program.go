package weft

import (
	"context"
	"slices"

	"github.com/weft/weft/internal/front/bridge"
	"github.com/weft/weft/internal/front/trace"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/run/exec"
	"github.com/weft/weft/internal/sys/cache"
	"github.com/weft/weft/internal/sys/fault"
)

// defaultMaxTraces is how many traces a compiled function keeps.
const defaultMaxTraces = 256

// Program is a compiled function of arrays. It is safe for concurrent use.
type Program struct {
	rt *Runtime
	*function
	variant *bridge.Variant[Array] // set for one call of a function from package tree or onnx
	pinned  *exec.Portable         // the trace to run, if that has been chosen already
}

// recorded is a trace of a function, with the note that its variant left.
type recorded struct {
	*exec.Portable
	note any
}

// function is the state that a program shares with its copies from [Program.On].
type function struct {
	name      string
	maxTraces int
	body      func(...*Array) []*Array
	traces    *cache.Cache[recorded]
	mapping   *mapping   // in place of traces, for a function from PMap
	splitting *splitting // or for one from Split
	err       error
	recursion trace.Recursion
	cutter    trace.Cutter[*Array] // set for the whole form of a [cutProgram]
	folds     exec.Folds           // what its traces compute from constants alone
}

// run calls the function's body.
func (p *Program) run(args ...*Array) []*Array {
	err := p.recursion.Enter()
	defer p.recursion.Leave()
	if err != nil {
		return []*Array{failed(p.name, err)}
	} else if p.variant != nil {
		return p.variant.Body(args...)
	}
	return p.body(args...)
}

// CompileOption configures [Compile] and [JIT].
type CompileOption func(*function)

// WithName gives a compiled function the name that its errors show.
func WithName(name string) CompileOption { return func(f *function) { f.name = name } }

// WithMaxTraces sets how many traces a compiled function keeps before it drops
// one that it has not used lately. The default is 256.
func WithMaxTraces(n int) CompileOption { return func(f *function) { f.maxTraces = n } }

// Compile returns f as a program whose ops are fused.
//
// The program runs f on tracers once for each set of shapes, strides and types
// that it is called with, and afterwards only repeats the ops that f made. So f
// must not depend on anything else that changes. Compiled functions that it calls are
// inlined, except that one from [Split] stays a loop. It may call its own compiled form, up
// to 10,000 deep. It draws random numbers through an argument's runtime: see [Runtime.NextKey].
//
// Arrays that f closes over are constants. An op on those alone is deferred: it is fused
// with the ops that use its result, and runs by itself only if that result is read, or is
// used outside the function. A constant that is only multiplied by is packed once, for all traces.
// After the first call you may free the constants: the program keeps what it needs of them, for new traces too.
func Compile(rt *Runtime, f func(in ...*Array) []*Array, opts ...CompileOption) *Program {
	fn := &function{name: "call", maxTraces: defaultMaxTraces, body: f}
	for _, apply := range opts {
		if apply != nil {
			apply(fn)
		}
	}
	switch {
	case f == nil:
		fn.err = blame("compile", errNoFunction)
	case fn.maxTraces < 1:
		fn.err = blame("compile", fault.New(fault.Argument, "a function must keep at least 1 trace, not %d", fn.maxTraces))
	}
	fn.traces = cache.New[recorded](fn.maxTraces).CountEvictions(rt.evictions())
	return &Program{rt: rt, function: fn}
}

var errNoProgram = fault.New(fault.Argument, "the program is nil, or did not come from Compile")

func (p *Program) check() error {
	switch {
	case p == nil || p.function == nil:
		return errNoProgram
	case p.err != nil:
		return p.err
	}
	return p.rt.check()
}

func (p *Program) blame(err error) error {
	if p == nil || p.function == nil {
		return blame("call", err)
	}
	return blame(p.name, err)
}

// On returns the program that runs on d, as if compiled through [Runtime.On]. It
// shares p's traces.
func (p *Program) On(d *Device) *Program {
	if p == nil {
		return nil
	}
	view := p.rt.On(d)
	if p.function != nil && p.mapping != nil && view.err == nil {
		view.err = blame("on", fault.New(fault.Unsupported, "a program from PMap runs on its group"))
	}
	return &Program{rt: view, function: p.function}
}

// Call runs the program where its arguments are. It may return before the work
// ends; ctx governs that work to its end.
func (p *Program) Call(ctx context.Context, args ...*Array) ([]*Array, error) {
	results, err := p.call(ctx, nil, args, nil)
	return results, p.blame(err)
}

// call appends the results to into. If there are destinations, it writes what results it can there.
func (p *Program) call(ctx context.Context, into, args []*Array, dst destinations) ([]*Array, error) {
	if p != nil && p.function != nil && p.mapping != nil && p.mapping.group.exists() {
		return p.callMapped(ctx, into, args)
	}
	home, err := p.place(ctx, args)
	if err != nil {
		return nil, err
	}
	if p.splitting != nil {
		return p.stream(ctx, asSources(args), nil)
	}
	if home.trace != nil {
		return p.inline(into, args)
	}
	if home.shared.callerIsTraced() {
		if results, err := p.postpone(ctx, home, slices.Clone(args)); results != nil || err != nil {
			return append(into, results...), err
		}
	}
	values, err := home.shared.holdAll(ctx, make([]exec.Value, 0, 8), args, home.device, p.rt.soft)
	if err != nil {
		return nil, err
	}
	defer exec.ReleaseAll(values)
	compiled, keys, err := p.prepare(ctx, home, values)
	if err == trace.ErrEntangled { //nolint:errorlint // if it is wrapped, an outer trace is the entangled one
		return p.inline(into, args)
	} else if err != nil {
		return nil, err
	}

	params, err := home.drawKeys(keys)
	if err != nil {
		return nil, err
	}
	results := slices.Grow(make([]exec.Value, 0, 4), compiled.Outputs())[:compiled.Outputs()]
	if dst != nil {
		if err := dst.bind(ctx, compiled, values, results); err != nil {
			return nil, err
		}
	}
	donated, err := home.shared.consume(args)
	if err != nil {
		return nil, err
	}
	if err := launched(donated, compiled.RunInto(ctx, values, params, results)); err != nil {
		return nil, err
	}
	into = slices.Grow(into, len(results))
	for _, v := range results {
		into = append(into, home.adopt(v))
	}
	return into, nil
}

// place returns the view that the call's results belong to. It has a trace if
// an argument is a tracer.
func (p *Program) place(ctx context.Context, args []*Array) (*Runtime, error) {
	if err := p.check(); err != nil {
		return nil, err
	}
	var traced *Runtime
	for _, x := range args {
		if err := x.flaw(); err != nil {
			return nil, err
		}
		if x.rt.shared != p.rt.shared {
			return nil, errOtherRuntime
		}
		if x.node != nil && (traced == nil || x.rt.trace.IsInside(traced.trace)) {
			traced = x.rt
		}
	}
	switch {
	case ctx == nil:
		return nil, errNoContext
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case traced != nil && traced.trace.HasEnded():
		return nil, trace.ErrLeaked
	case traced != nil:
		return traced, nil
	case len(args) > 0 && (!p.rt.pinned || p.rt.device == args[0].rt.device):
		return args[0].rt, nil
	}
	return p.rt.shared.home(p.rt.device), nil
}

// postpone defers a call that a traced function makes on closed-over arrays. If it returns
// neither arrays nor an error, the call must run now.
func (p *Program) postpone(ctx context.Context, home *Runtime, args []*Array) ([]*Array, error) {
	for _, x := range args {
		if _, kept := x.owner().standIn(); x.isDonated() || x.rt.device != home.device || x.owner().isFreed() && !kept {
			return nil, nil
		}
	}
	found, err := p.planFor(ctx, home, mapSlice(args, (*Array).described))
	if err == trace.ErrEntangled { //nolint:errorlint // as in call
		return p.inline([]*Array{}, args)
	} else if err != nil {
		return nil, err
	}
	traced := found.Trace()
	constants, err := exec.Restore(ctx, traced.Constants)
	if err != nil {
		return nil, err
	}
	for _, v := range constants {
		constant := home.shared.home(v.Buffer.Device()).private(v)
		defer constant.Free()
		args = append(args, constant)
	}
	return home.postpone(work{Name: p.name, Operands: args, Body: traced.Body})
}

// inline runs the function's body as part of its caller's.
func (p *Program) inline(into, args []*Array) ([]*Array, error) {
	if t := p.rt.shared.tracing.Current(); t != nil {
		defer t.Enter(&p.folds)()
	}
	for _, x := range p.run(slices.Clone(args)...) {
		result := x.again(p.name) // a handle of its own, should x be an argument or a constant
		if err := result.flaw(); err != nil {
			return nil, err
		}
		into = append(into, result)
	}
	return into, nil
}

// prepare returns the program for the values' layouts on home's device, and how
// many random keys it takes.
func (p *Program) prepare(ctx context.Context, home *Runtime, values []exec.Value) (_ *exec.Program, keys int, err error) {
	layouts := make([]*layout.Layout, 0, 8)
	for _, v := range values {
		layouts = append(layouts, v.Layout)
	}
	found, err := p.planFor(ctx, home, layouts)
	if err != nil {
		return nil, 0, err
	}
	compiled, err := home.shared.engine.Program(ctx, found, home.device)
	return compiled, found.Keys, err
}

// planFor returns the plan for arguments with the given layouts, tracing it if need be.
func (p *Program) planFor(ctx context.Context, home *Runtime, layouts []*layout.Layout) (*exec.Portable, error) {
	if p.pinned != nil {
		return p.pinned, nil
	}
	key := make([]byte, 0, 128)
	if p.variant != nil {
		key = append(key, p.variant.Key...)
	}
	key = layout.AppendKeys(key, layouts)
	found, ok := p.traces.Get(key)
	if !ok {
		var err error
		if found, err = p.traceOnce(ctx, home, string(key), slices.Clone(layouts)); err != nil {
			return nil, err
		}
	}
	if p.variant != nil {
		p.variant.Note = found.note
	}
	return found.Portable, nil
}

// traceOnce traces the function, or waits for another call that is doing so for the same key.
func (p *Program) traceOnce(ctx context.Context, home *Runtime, key string, layouts []*layout.Layout) (recorded, error) {
	return trace.Once(ctx, &p.recursion, p.traces, key, func() (r recorded, _ error) {
		t, err := p.record(home.shared, home.newTrace(ctx, traceConfig{Cut: p.cutter}), p.run, layouts)
		if err != nil {
			return r, err
		}
		if r.Portable = t.Portable(); p.variant != nil {
			r.note = p.variant.Note
		}
		return r, nil
	})
}

// Explain describes, for people, how the program would run on the arguments: its
// kernels, what each fused, the code that runs them and the memory planned.
func (p *Program) Explain(ctx context.Context, args ...*Array) (string, error) {
	home, err := p.place(ctx, args)
	if err != nil {
		return "", p.blame(err)
	}
	if p.splitting != nil {
		text, err := p.explainSplit(ctx, home, args)
		return text, p.blame(err)
	}
	if p.mapping != nil {
		text, err := p.explainMapped(ctx, args)
		return text, p.blame(err)
	}
	values, err := home.shared.holdAll(ctx, nil, args, home.device, p.rt.soft)
	if err != nil {
		return "", p.blame(err)
	}
	defer exec.ReleaseAll(values)
	compiled, _, err := p.prepare(ctx, home, values)
	if err != nil {
		return "", p.blame(err)
	}
	return compiled.Explain(), nil
}
