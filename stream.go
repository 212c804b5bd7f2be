package weft

import (
	"context"
	"slices"

	"github.com/weft/weft/internal/ir/layout"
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
		if results, err := p.runSplit(ctx, home, in, arrays, out); err != errEntangled { //nolint:errorlint // as in Program.call
			return results, err
		}
	}
	if sunk || len(arrays) < len(in) {
		return nil, fault.New(fault.Unsupported, "a compiled function cannot read sources or write sinks")
	}
	return p.recordSplit(home, arrays)
}
