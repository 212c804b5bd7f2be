package bench

import (
	"cmp"
	"context"
	"math/rand/v2"
	"slices"

	"github.com/weft/weft"
)

// workload is a case with its inputs on a device. Nothing is traced until it is called.
type workload struct {
	dtype     weft.DType
	inputs    []tensor
	args      []*weft.Array
	call      func() []*weft.Array // the slice lasts until the next call
	reference reference
	own       *weft.Runtime // if the case needs devices of its own
	noFree    bool          // results are left to the collector
}

// load makes the case's inputs, which are the same every time, and waits for them.
func (c Case) load(ctx context.Context, rt *weft.Runtime) (*workload, error) {
	dtype, err := weft.ParseDType(cmp.Or(c.DType, "float32"))
	if err != nil {
		return nil, err
	}
	f := c.formula()
	w := &workload{dtype: dtype, reference: f.reference}
	if c.Mode == pmap {
		if rt, err = weft.Open(weft.WithCPUDevices(replicas), weft.WithDefaultDevice("cpu"), weft.WithLogger(rt.Logger())); err != nil {
			return nil, err
		}
		w.own = rt
	}
	rng := rand.New(rand.NewPCG(0, 0))
	for i, shape := range c.Shapes {
		bounds, t := [2]float64{-3, 3}, dtype
		if c.Indexed && i == len(c.Shapes)-1 {
			bounds, t = [2]float64{0, float64(c.Shapes[0][0])}, weft.Int64
		} else if c.Ranges != nil {
			bounds = c.Ranges[i]
		}
		if t.IsComplex() {
			shape = pairsOf(shape)
		}
		input := uniform(rng, shape, bounds[0], bounds[1])
		if i == 0 {
			input.impose(c.Matrix, max(-bounds[0], bounds[1]))
		}
		w.inputs, w.args = append(w.inputs, input), append(w.args, elements[t].upload(rt, input))
		if err := w.args[i].Wait(ctx); err != nil {
			w.free()
			return nil, err
		}
	}
	if stateful, ok := f.code.(statefulCode); ok {
		w.call = stateful(rt, w.args)
	} else if free := len(w.args) - c.Constants; c.Constants > 0 {
		w.call = bind(rt, closeOver(f.code, w.args[free:]), c.Mode, w.args[:free])
	} else if c.Mode != pmap {
		w.call = bind(rt, f.code, c.Mode, w.args)
	} else if err := w.bindMapped(ctx, rt, f.code.(mappedCode)); err != nil {
		w.free()
		return nil, err
	}
	return w, nil
}

// bind keeps the code's own signature, as users do: the variadic form would add
// allocations to every call.
func bind(rt *weft.Runtime, code any, m mode, in []*weft.Array) func() []*weft.Array {
	out := make([]*weft.Array, 1)
	switch f := code.(type) {
	case func(a *weft.Array) *weft.Array:
		f = compile(rt, f, m)
		return func() []*weft.Array { return append(out[:0], f(in[0])) }
	case func(a, b *weft.Array) *weft.Array:
		f = compile(rt, f, m)
		return func() []*weft.Array { return append(out[:0], f(in[0], in[1])) }
	case func(a, b, c *weft.Array) *weft.Array:
		f = compile(rt, f, m)
		return func() []*weft.Array { return append(out[:0], f(in[0], in[1], in[2])) }
	case func(in ...*weft.Array) []*weft.Array:
		f = compile(rt, f, m)
		return func() []*weft.Array { return f(in...) }
	}
	panic("bench: a case names no formula that can be compiled")
}

// closeOver returns code as a function of the inputs that come before the constants.
func closeOver(code any, constants []*weft.Array) any {
	return func(in ...*weft.Array) []*weft.Array { return bind(nil, code, eager, slices.Concat(in, constants))() }
}

func compile[F weft.Func](rt *weft.Runtime, f F, m mode) F {
	if m == eager {
		return f
	}
	return weft.JIT(rt, f)
}

// run is the call that is timed: it allocates the results, waits for them and frees them.
func (w *workload) run(ctx context.Context) (err error) {
	for _, result := range w.call() {
		if failure := result.Wait(ctx); failure != nil {
			err = failure
		}
		if !w.noFree {
			result.Free()
		}
	}
	return err
}

func (w *workload) free() {
	for _, x := range w.args {
		x.Free()
	}
	if w.own != nil {
		_ = w.own.Close() // each call has been waited for
	}
}
