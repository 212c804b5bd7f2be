package weft

import (
	"cmp"
	"context"
	"fmt"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/run/exec"
	"github.com/weft/weft/internal/run/split"
)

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
	layouts, config := make([]*layout.Layout, len(in)), s.program.splitting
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
	if s.Job, err = config.job(layouts); err != nil {
		return false, err
	}
	const share = 7.0 / 8 // the rest allows for rounded sizes and kernels' workspaces
	size, chosen, err := config.chunkSize(s.home, s.Job, share, func(n int) (int64, error) { return s.Need(ctx, n) })
	if err != nil {
		return false, err
	}
	return chosen, s.Plan(ctx, size)
}

// add appends an argument. An array gets a handle of its own, as the caller's may be donated.
func (s *splitCall) add(source Source) error {
	added := split.Source{Outside: true}
	if x, ok := source.(*Array); ok {
		here := x.rt.device == s.Device
		if !here && !s.program.rt.soft {
			return errElsewhere(x.rt.device, s.Device)
		}
		own := x.again(s.program.name)
		if err := own.flaw(); err != nil {
			return err
		}
		if source, s.own, added.Outside = own, append(s.own, own), false; here {
			added.View = x.layout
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
	return traceOnce(ctx, p.function, p.splitting.chunks, string(key), func() (*split.Trace, error) {
		t, err := record(s.home, p.run, args)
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
