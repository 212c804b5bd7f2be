package weft

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"

	"github.com/weft/weft/internal/front/bridge"
	"github.com/weft/weft/internal/front/trace"
	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/run/cut"
	"github.com/weft/weft/internal/run/exec"
)

// cutProgram is a program whose shapes may depend on values. It is an ordinary one until a trace
// meets such a shape, and from then on runs through package cut.
type cutProgram struct {
	whole  *Program
	pieces atomic.Pointer[cut.Function]
}

func newCutProgram(whole *Program) *cutProgram {
	// The first cut ends the trace of the whole, and the call starts again in pieces.
	whole.cutter = func(graph.Body, []*Array) ([]byte, error) { return nil, trace.ErrNoSize }
	return &cutProgram{whole: whole}
}

// Call is like [Program.Call]. A caller's trace cannot be cut, so on tracers the program stays whole.
func (p *cutProgram) Call(ctx context.Context, args ...*Array) ([]*Array, error) {
	if isTraced := tracerAmong(args) != nil; isTraced || p.pieces.Load() == nil {
		if results, err := p.whole.Call(ctx, args...); isTraced || !errors.Is(err, trace.ErrNoSize) {
			return results, err
		}
	}
	results, err := p.run(ctx, args, nil)
	return results, p.whole.blame(err)
}

// Explain is like [Program.Explain]. It has to run all the pieces but the last.
func (p *cutProgram) Explain(ctx context.Context, args ...*Array) (string, error) {
	if text, err := p.whole.Explain(ctx, args...); !errors.Is(err, trace.ErrNoSize) {
		return text, err
	}
	var text strings.Builder
	_, err := p.run(ctx, args, &text)
	return text.String(), p.whole.blame(err)
}

// Prepare returns the program that runs a variant's trace, which is never cut. It calls layouts only if
// there is no such trace yet. The variant's key must tell any two sets of layouts apart.
func (p *cutProgram) Prepare(ctx context.Context, like *Array, v *bridge.Variant[Array], layouts func() []*layout.Layout) (bridge.Program[Array], error) {
	prepared := &Program{rt: p.whole.rt, function: p.whole.function, variant: v}
	home, err := prepared.place(ctx, []*Array{like})
	if err != nil {
		return nil, p.whole.blame(err)
	}
	found, ok := prepared.traces.Get(v.Key)
	if !ok {
		if found, err = prepared.traceOnce(ctx, home, string(v.Key), layouts()); err != nil {
			return nil, p.whole.blame(err)
		}
	}
	prepared.pinned, v.Note = found.Portable, found.note
	return prepared, nil
}

// Adopt has x freed as soon as it has a packed copy, which later traces then use.
func (p *cutProgram) Adopt(x *Array) error {
	v, err := x.hold()
	if err != nil {
		return err
	}
	defer v.Release()
	return p.whole.folds.Adopt(v, x.Free)
}

func (p *cutProgram) run(ctx context.Context, args []*Array, explain *strings.Builder) ([]*Array, error) {
	home, err := p.whole.place(ctx, args)
	if err != nil {
		return nil, err
	}
	s := home.shared
	values, err := s.holdAll(ctx, nil, args, home.device, p.whole.rt.soft)
	if err != nil {
		return nil, err
	}
	defer exec.ReleaseAll(values)
	for i := range values {
		values[i].Donated = false // any piece may need it
	}
	keys, isFrozen := home.generator().Load(), s.callerIsTraced()
	call := cut.Call{Engine: s.engine, Device: home.device, Args: values}
	if explain != nil { // which must leave the next call the same keys
		call.Explain, keys = explain, keys.clone()
	}
	call.Draw = func(n int) ([]uint64, error) {
		if n > 0 && isFrozen {
			return nil, errFrozenKey
		}
		return keys.draw(n), nil
	}
	call.Trace = func(measure cut.Measure) (exec.Trace, error) {
		t := home.newTrace(ctx, traceConfig{Cut: func(b graph.Body, captured []*Array) ([]byte, error) {
			constants, err := holdEach(captured)
			if err != nil {
				return nil, err
			}
			defer exec.ReleaseAll(constants)
			return measure(exec.Trace{Body: b, Constants: constants, Folds: &p.whole.folds})
		}})
		return p.whole.record(s, t, p.whole.run, exec.Layouts(values))
	}
	if p.pieces.Load() == nil {
		p.pieces.CompareAndSwap(nil, cut.New(s.engine, p.whole.maxTraces))
	}
	results, err := p.pieces.Load().Run(ctx, call)
	if err == nil && explain == nil {
		if _, err = s.consume(args); err != nil {
			exec.ReleaseAll(results)
			return nil, err
		}
	}
	return mapSlice(results, home.adopt), err
}

// reveal returns the bytes of x. If x is a tracer, that cuts its trace.
func reveal(ctx context.Context, x *Array) (data []byte, err error) {
	if x.flaw() == nil && x.node != nil {
		return x.rt.trace.Measure(x.node, nil)
	}
	if x.flaw() == nil && x.staysDeferred() { // reading x would compute it too, but no context could end that
		if x, err = x.computeUnder(ctx); err != nil {
			return nil, err
		}
		defer x.Free()
	}
	err = x.with(ctx, "read", func(v exec.Value) error {
		data = make([]byte, v.Layout.Bytes())
		return x.rt.shared.engine.Read(ctx, v, data)
	})
	return data, err
}

// computeUnder returns the value of a deferred array, which stays deferred.
func (x *Array) computeUnder(ctx context.Context) (*Array, error) {
	work, err := x.rt.newTrace(ctx, traceConfig{}).Call(func(...*Array) []*Array { return []*Array{x} }, nil)
	if err != nil {
		return nil, err
	}
	defer freeAll(work.Captured)
	values, err := holdEach(work.Captured)
	if err != nil {
		return nil, err
	}
	defer exec.ReleaseAll(values)
	results, err := x.rt.runOnce(ctx, work.Body, values)
	if err != nil {
		return nil, err
	}
	return x.rt.private(results[0]), nil
}
