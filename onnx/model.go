package onnx

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/front/bridge"
	"github.com/weft/weft/internal/sys/fault"
	"github.com/weft/weft/onnx/internal/convert"
)

// Model is a loaded model. It is safe for concurrent use.
type Model struct {
	name      string
	summary   Summary
	signature signature
	state     atomic.Pointer[loaded] // nil once it is closed
}

// loaded is all of a model that holds memory on a device.
type loaded struct {
	*signature
	program  *convert.Program
	compiled bridge.CutProgram[weft.Array]
	// placeholder is the argument of a model that has no inputs, since a trace needs one.
	placeholder *weft.Array
	weightBytes int64
}

func newModel(rt *weft.Runtime, placeholder *weft.Array, name string, program *convert.Program, summary Summary, c config) (*Model, error) {
	m := &Model{name: name, summary: summary, signature: newSignature(summary, c)}
	l := &loaded{signature: &m.signature, program: program, placeholder: placeholder, weightBytes: summary.WeightBytes}
	// Each padded trace comes with up to two that only say how to pad: see pad.go.
	l.compiled = root.Cut(rt, name, min(c.maxTraces, 1<<20)+2, l.trace)
	m.state.Store(l)
	for _, x := range program.Weights() {
		if err := l.compiled.Adopt(x); err != nil {
			return nil, errors.Join(err, m.Close())
		}
	}
	return m, nil
}

// trace is the compiled function, for inputs that are not padded.
func (l *loaded) trace(in ...*weft.Array) []*weft.Array {
	out, _, err := l.program.Trace(in, nil)
	if err != nil {
		return []*weft.Array{root.Fail("onnx", traceError{err})}
	}
	return out
}

// traceError carries a failure through weft, which would otherwise add the name of an op and a line of Go.
type traceError struct{ error }

func (e traceError) Unwrap() error { return e.error }

// Inputs describes those that a call must give, in the graph's order. An input that has an initializer is a constant, and is not listed.
func (m *Model) Inputs() []Port { return clonePorts(m.described().Inputs) }

// Outputs describes the results, in the graph's order.
func (m *Model) Outputs() []Port { return clonePorts(m.described().Outputs) }

// Metadata returns what the model says about itself.
func (m *Model) Metadata() Metadata { return m.described().Metadata.clone() }

func (m *Model) described() Summary {
	if m == nil {
		return Summary{}
	}
	return m.summary
}

// worthCollecting is the size of the weights from which Close runs the garbage collector.
const worthCollecting = 4 << 20

// Close frees the weights and the compiled code. Calls that are under way end as usual or with an error, and later
// ones are [weft.ErrClosed]. A function of yours that has applied the model keeps what it needs for the shapes that it has seen.
// For a model of 4 MiB or more, Close runs the garbage collector, and returns the device's idle memory to the system.
func (m *Model) Close() error {
	if m == nil {
		return nil
	}
	if l := m.state.Swap(nil); l != nil {
		device, isLarge := l.placeholder.Runtime().DefaultDevice(), l.weightBytes >= worthCollecting
		l.program.Free()
		if l.placeholder.Free(); isLarge { // only the collector can tell which packed copies nothing else uses
			device.Allocator().ClearCache()
		}
	}
	return nil
}

var (
	errNoModel = fault.New(fault.Argument, "the model is nil, or did not come from Load or Read")
	errClosed  = fault.New(fault.Closed, "the model was closed")
)

func (m *Model) open() (*loaded, error) {
	if m == nil || m.name == "" {
		return nil, errNoModel
	} else if l := m.state.Load(); l != nil {
		return l, nil
	}
	return nil, errClosed
}

// cause returns what made a call fail, without what weft has added on the way.
func (m *Model) cause(err error) error {
	if e, ok := errors.AsType[traceError](err); ok {
		err = e.error
	} else if e, ok := errors.AsType[*weft.Error](err); ok && m != nil && e.Op == m.name { // a failure while it ran
		err = e.Err
	}
	if convert.IsUncut(err) {
		return fmt.Errorf("%w; inside a compiled function, only a constant can give such a value, so use Call, or close over that input", err)
	} else if _, closed := m.open(); closed != nil && errors.Is(err, weft.ErrFreed) {
		return closed
	}
	return err
}

func (m *Model) blame(err error) error {
	if m == nil || m.name == "" {
		return fmt.Errorf("onnx: %w", err)
	}
	return fmt.Errorf("onnx: %s: %w", m.name, m.cause(err))
}

// Call runs the model on an array for each of its inputs, by name, and returns each output by name.
// It runs where the inputs are, as [weft.Program.Call] does. It may return before the work ends; ctx governs that work to its end.
//
// The first call with some shapes compiles the model for them. Nearby lengths may share that work, by padding.
func (m *Model) Call(ctx context.Context, in map[string]*weft.Array) (map[string]*weft.Array, error) {
	l, args, err := m.arguments(ctx, in)
	if err != nil {
		return nil, m.blame(err)
	}
	results, err := l.call(ctx, args)
	if err != nil {
		return nil, m.blame(err)
	}
	out := make(map[string]*weft.Array, len(results))
	for i, x := range results {
		out[m.summary.Outputs[i].Name].Free() // a graph may list an output twice
		out[m.summary.Outputs[i].Name] = x
	}
	return out, nil
}

// Explain describes, for people, how [Model.Call] would run: see [weft.Program.Explain].
func (m *Model) Explain(ctx context.Context, in map[string]*weft.Array) (string, error) {
	l, args, err := m.arguments(ctx, in)
	if err != nil {
		return "", m.blame(err)
	}
	r, err := l.route(ctx, args)
	if err != nil {
		return "", m.blame(err)
	}
	defer r.release()
	text, err := r.program.Explain(ctx, r.args...)
	if err != nil {
		return "", m.blame(err)
	}
	return text, nil
}

func (m *Model) arguments(ctx context.Context, in map[string]*weft.Array) (*loaded, []*weft.Array, error) {
	l, err := m.open()
	if err != nil {
		return nil, nil, err
	} else if ctx == nil {
		return nil, nil, errNoContext
	}
	args, err := l.order(in)
	if err != nil {
		return nil, nil, err
	}
	return l, args, l.check(args)
}

// Apply is [Model.Call] with the inputs and the outputs in the graph's order. If it fails, each result carries the error.
//
// Inside a function that is being traced, the model's ops join that function, and fuse with the code around them.
// There the shapes of its results can depend on the values of an input only if that is a closed-over array.
func (m *Model) Apply(in ...*weft.Array) []*weft.Array {
	l, err := m.open()
	if err == nil {
		err = l.check(in)
	}
	if err == nil {
		ctx, _ := root.Tracing(l.placeholder.Runtime())
		var out []*weft.Array
		if out, err = l.call(ctx, in); err == nil {
			return out
		}
	}
	home, flaw := root.Home(in)
	failure := root.Fail("onnx", m.cause(err))
	if flaw == nil {
		failure = root.FailOn(home, "onnx", m.cause(err))
	}
	return slices.Repeat([]*weft.Array{failure}, max(len(m.described().Outputs), 1))
}

func (l *loaded) call(ctx context.Context, args []*weft.Array) ([]*weft.Array, error) {
	r, err := l.route(ctx, args)
	if err != nil {
		return nil, err
	}
	defer r.release()
	results, err := r.program.Call(ctx, r.args...)
	switch {
	case !r.isPadded():
		return results, err
	case errors.Is(err, weft.ErrOutOfMemory): // padding only saves time, and must not make a call fail
		r.release()
		return l.compiled.Call(ctx, args...)
	case err == nil:
		err = root.Consume(args[0].Runtime(), args) // the program has seen only copies
	}
	if err != nil {
		for _, x := range results {
			x.Free()
		}
		return nil, err
	}
	r.trim(results)
	return results, nil
}
