package lang

import (
	"context"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/front/bridge"
)

// runner is a script that is compiled for one binding.
type runner interface {
	Call(ctx context.Context, args []weft.Source) ([]*array, error)
	Explain(ctx context.Context, args []weft.Source) (string, error)
}

func (p *Program) compile(b binding) (runner, error) {
	if p.sharing != nil {
		return p.newGroupRunner(b)
	}
	return deviceRunner{p.rt, root.Cut(p.rt, p.script.name, 0, p.body(b, func(e *evaluator) { root.Holds(e.rt, e.liveArrays) }))}, nil
}

// deviceRunner is a runner on one device.
type deviceRunner struct {
	rt      *weft.Runtime
	program bridge.Program[array]
}

func (r deviceRunner) Call(ctx context.Context, args []weft.Source) ([]*array, error) {
	in, err := r.read(ctx, args)
	if err != nil {
		return nil, err
	}
	defer in.free()
	return r.program.Call(ctx, in.arrays...)
}

func (r deviceRunner) Explain(ctx context.Context, args []weft.Source) (string, error) {
	in, err := r.read(ctx, args)
	if err != nil {
		return "", err
	}
	defer in.free()
	return r.program.Explain(ctx, in.arrays...)
}

func (r deviceRunner) read(ctx context.Context, args []weft.Source) (arguments, error) {
	return readAll(args, func(_ int, source weft.Source) (*array, error) { return readWhole(ctx, r.rt, source) })
}

// arguments are the arrays for one call.
type arguments struct {
	arrays []*array
	own    []*array // those that are not the caller's
}

func (a arguments) free() { freeAll(a.own) }

func freeAll(arrays []*array) {
	for _, x := range arrays {
		x.Free()
	}
}

// readAll returns the array that read gives for each source.
func readAll(sources []weft.Source, read func(int, weft.Source) (*array, error)) (a arguments, err error) {
	for i, source := range sources {
		x, err := read(i, source)
		if err != nil {
			a.free()
			return arguments{}, err
		}
		if a.arrays = append(a.arrays, x); weft.Source(x) != source {
			a.own = append(a.own, x)
		}
	}
	return a, nil
}

// readWhole returns an array as it is, wherever it is, and reads any other source to rt's device.
func readWhole(ctx context.Context, rt *weft.Runtime, source weft.Source) (*array, error) {
	if x, ok := source.(*array); ok {
		return x, nil
	}
	return source.Chunk(ctx, rt, weft.NoAxis, 0, 0)
}
