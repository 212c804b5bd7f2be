package weft

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/weft/weft/internal/front/trace"
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/run/exec"
	"github.com/weft/weft/internal/run/split"
	"github.com/weft/weft/internal/sys/fault"
)

// Source is an array that [Program.Stream] reads a chunk at a time. An [*Array] is
// one, and package arrayio has those that stay in files.
type Source interface {
	Shape() []int
	DType() DType

	// Chunk returns n positions along an axis, from start on, or everything if the
	// axis is [NoAxis]. The result is on rt's device, and the caller frees it.
	// A stream makes one call at a time, on a goroutine of its own, and asks for
	// positions again if it has had to shorten its chunks.
	Chunk(ctx context.Context, rt *Runtime, axis, start, n int) (*Array, error)
}

// Sink takes a result of [Program.Stream] a chunk at a time. Package arrayio has
// one that writes a file.
type Sink interface {
	// Put takes the part, from start on along an axis, of a result that has the
	// given length along that axis. Parts come in order, and there is at least one.
	// The caller frees the chunk.
	Put(ctx context.Context, chunk *Array, axis, start, length int) error
}

func asSources(arrays []*Array) []Source { return mapSlice(arrays, func(x *Array) Source { return x }) }

// Chunk makes an array a [Source]. The chunk is a view if x is on rt's device.
func (x *Array) Chunk(ctx context.Context, rt *Runtime, axis, start, n int) (*Array, error) {
	chunk := x.chunk(ctx, rt, axis, start, n)
	return chunk, chunk.flaw()
}

func (x *Array) chunk(ctx context.Context, rt *Runtime, axis, start, n int) *Array {
	if err := rt.check(); err != nil {
		return failed("chunk", err)
	}
	view := x.view("chunk", func(s layout.Shape) (*layout.View, error) {
		if axis == NoAxis {
			return layout.Identity(s), nil
		}
		axis, err := layout.Axis(axis, len(s))
		if err != nil {
			return nil, err
		} else if start < 0 || n < 0 || n > s[axis]-start {
			return nil, fault.New(fault.Index, "axis %d of shape %v has no %d positions from %d on", axis, s, n, start)
		}
		return layout.Stretch(s, axis, start, n), nil
	})
	if view.flaw() == nil && view.rt.device != rt.device {
		defer view.Free()
		// A queue of its own lets the copy pass the work on the chunk before.
		q, err := rt.shared.uploads.Load(rt.device, rt.device.NewQueue)
		if err != nil {
			return failed("chunk", err)
		}
		view = view.transfer(ctx, "chunk", rt.device, TransferConfig{Queue: q})
	}
	return view
}

// Stream is Call, for a program from [Split], on arguments and results that need
// not fit in memory. Each chunk is read while the one before it runs.
//
// With [SplitConcat], result i goes to out[i], if there is one, and is returned as nil.
func (p *Program) Stream(ctx context.Context, in []Source, out []Sink) ([]*Array, error) {
	results, err := p.stream(ctx, in, out)
	return results, p.blame(err)
}

func (p *Program) stream(ctx context.Context, in []Source, out []Sink) ([]*Array, error) {
	var arrays []*Array
	for i, source := range in {
		if x, ok := source.(*Array); ok {
			arrays = append(arrays, x)
		} else if source == nil {
			return nil, fault.New(fault.Argument, "source %d is nil", i)
		}
	}
	home, err := p.place(ctx, arrays)
	sunk := slices.ContainsFunc(out, func(s Sink) bool { return s != nil })
	switch {
	case err != nil:
		return nil, err
	case p.splitting == nil:
		return nil, fault.New(fault.Unsupported, "only a program from Split can stream")
	case sunk && p.splitting.Mode != SplitConcat:
		return nil, fault.New(fault.Argument, "only SplitConcat has results in chunks, for a sink to take")
	}
	if home.trace == nil {
		if results, err := p.runSplit(ctx, home, in, arrays, out); err != trace.ErrEntangled { //nolint:errorlint // as in Program.call
			return results, err
		}
	}
	if sunk || len(arrays) < len(in) {
		return nil, fault.New(fault.Unsupported, "a compiled function cannot read sources or write sinks")
	}
	return p.recordSplit(ctx, home, arrays)
}

// splitCall is one call of a program from Split, outside any trace. It turns arrays,
// sources and sinks into the values that package split works with.
type splitCall struct {
	split.Call
	program *Program
	home    *Runtime
	own     []*Array // its handles on the arguments
}

func (p *Program) newSplitCall(home *Runtime) *splitCall {
	s := &splitCall{program: p, home: home}
	s.Call = split.Call{
		Engine: home.shared.engine, Device: home.device, Plans: p.splitting.plans,
		Trace: s.trace, Keys: home.drawKeys, Progress: p.splitting.Progress,
	}
	return s
}

func (s *splitCall) release() {
	s.Release()
	freeAll(s.own)
}

// runSplit takes the arguments, and those of them that are arrays.
func (p *Program) runSplit(ctx context.Context, home *Runtime, in []Source, arrays []*Array, out []Sink) ([]*Array, error) {
	s := p.newSplitCall(home)
	defer s.release()
	s.Sinks = mapSlice(out, s.sink)
	chosen, err := s.plan(ctx, in)
	if err != nil {
		return nil, err
	}
	donated, err := home.shared.consume(arrays)
	if err != nil {
		return nil, err
	}
	if err := s.Run(ctx, chosen); err != nil {
		return nil, launched(donated, err)
	}
	results, err := s.finish(ctx)
	return results, launched(donated, err)
}

func (p *Program) explainSplit(ctx context.Context, home *Runtime, args []*Array) (string, error) {
	if home.trace != nil {
		return "", errTracer
	}
	s := p.newSplitCall(home)
	defer s.release()
	if _, err := s.plan(ctx, asSources(args)); err != nil {
		return "", err
	}
	return s.Explain(ctx)
}

// plan checks the arguments and cuts them up. It reports whether weft chose the chunks' size.
func (s *splitCall) plan(ctx context.Context, in []Source) (chosen bool, err error) {
	layouts := make([]*layout.Layout, len(in))
	for i, source := range in {
		if err := s.add(source); err != nil {
			return false, err
		}
		t, shape := source.DType(), cloneShape(source.Shape())
		if err := cmp.Or(dtype.Check(t), shape.Check()); err != nil {
			return false, fmt.Errorf("source %d: %w", i, err)
		}
		layouts[i] = layout.Dense(t, shape)
	}
	if s.Job, err = s.program.splitJob(ctx, s.home, layouts); err != nil {
		return false, err
	}
	return s.Start(ctx, s.program.splitting.sizing(s.home))
}

// add appends an argument. An array gets a handle of its own, as the caller's may be donated.
func (s *splitCall) add(source Source) error {
	added := split.Source{Outside: true}
	if x, ok := source.(*Array); ok {
		here := x.rt.device == s.Device
		if !here && !s.program.rt.soft {
			return errElsewhere(x.rt.device, s.Device)
		}
		v, err := x.hold()
		if err != nil {
			return err
		}
		own := x.rt.private(v)
		if source, s.own, added.Outside = own, append(s.own, own), false; here {
			added.View = own.layout
		}
	}
	added.Read = func(ctx context.Context, axis, start, n int) (exec.Value, error) {
		chunk, err := source.Chunk(ctx, s.home, axis, start, n)
		defer chunk.Free()
		if err != nil {
			return exec.Value{}, err
		}
		v, err := chunk.hold()
		if err == nil && chunk.rt.device != s.Device {
			return s.home.shared.relocate(ctx, chunk.rt, v, s.Device, false)
		}
		return v, err
	}
	s.Sources = append(s.Sources, added)
	return nil
}

func (s *splitCall) sink(to Sink) split.Sink {
	if to == nil {
		return nil
	}
	return func(ctx context.Context, v exec.Value, axis, start, length int) error {
		part := s.home.adopt(v.Again())
		defer part.Free()
		return to.Put(ctx, part, axis, start, length)
	}
}

func (s *splitCall) trace(ctx context.Context, args []*layout.Layout) (*split.Trace, error) {
	p, key := s.program, layout.AppendKeys(nil, args)
	if t, ok := p.splitting.chunks.Get(key); ok {
		return t, nil
	}
	return trace.Once(ctx, &p.recursion, p.splitting.chunks, string(key), func() (*split.Trace, error) {
		t, err := p.record(s.home.shared, s.home.newTrace(ctx, traceConfig{}), p.run, args)
		if err != nil {
			return nil, err
		}
		return split.NewTrace(t), nil
	})
}

// finish returns the results, in the types that they are to have.
func (s *splitCall) finish(ctx context.Context) ([]*Array, error) {
	results := make([]*Array, s.Results())
	for slot := range results {
		if slot < len(s.Sinks) && s.Sinks[slot] != nil {
			continue
		}
		v, t := s.Result(slot)
		sum := s.home.adopt(v.Again())
		if results[slot] = sum; sum.DType() != t {
			results[slot] = sum.AsType(t)
			sum.Free()
		}
		if err := results[slot].Wait(ctx); err != nil {
			freeAll(results)
			return nil, err
		}
	}
	return results, nil
}
