package weft

import (
	"context"
	"reflect"
	"slices"
	"sync/atomic"
)

// Func is a function that [JIT] can compile: one to six arrays in and one to
// three out, or any number of each.
type Func interface {
	~func(...*Array) []*Array |
		~func(*Array) *Array |
		~func(*Array) (*Array, *Array) |
		~func(*Array) (*Array, *Array, *Array) |
		~func(*Array, *Array) *Array |
		~func(*Array, *Array) (*Array, *Array) |
		~func(*Array, *Array) (*Array, *Array, *Array) |
		~func(*Array, *Array, *Array) *Array |
		~func(*Array, *Array, *Array) (*Array, *Array) |
		~func(*Array, *Array, *Array) (*Array, *Array, *Array) |
		~func(*Array, *Array, *Array, *Array) *Array |
		~func(*Array, *Array, *Array, *Array) (*Array, *Array) |
		~func(*Array, *Array, *Array, *Array) (*Array, *Array, *Array) |
		~func(*Array, *Array, *Array, *Array, *Array) *Array |
		~func(*Array, *Array, *Array, *Array, *Array) (*Array, *Array) |
		~func(*Array, *Array, *Array, *Array, *Array) (*Array, *Array, *Array) |
		~func(*Array, *Array, *Array, *Array, *Array, *Array) *Array |
		~func(*Array, *Array, *Array, *Array, *Array, *Array) (*Array, *Array) |
		~func(*Array, *Array, *Array, *Array, *Array, *Array) (*Array, *Array, *Array)
}

// JIT is [Compile] for a function that keeps its own signature. If a call
// fails, each of its results carries the error.
func JIT[F Func](rt *Runtime, f F, opts ...CompileOption) F {
	t := reflect.TypeFor[F]()
	p := Compile(rt, variadic(reflect.ValueOf(f)), opts...)
	var wrapper any = p.many()
	if !t.IsVariadic() {
		wrapper = p.wrappers()[t.NumIn()-1][t.NumOut()-1]
	}
	return reflect.ValueOf(wrapper).Convert(t).Interface().(F)
}

// variadic adapts a Func. Only tracing calls the result, so reflection costs nothing.
func variadic(f reflect.Value) (adapted func(...*Array) []*Array) {
	if f.IsNil() {
		return nil
	}
	if f.Type().IsVariadic() {
		reflect.ValueOf(&adapted).Elem().Set(f.Convert(reflect.TypeOf(adapted)))
		return adapted
	}
	return func(in ...*Array) (out []*Array) {
		args := make([]reflect.Value, len(in))
		for i, x := range in {
			args[i] = reflect.ValueOf(x)
		}
		for _, result := range f.Call(args) {
			out = append(out, result.Interface().(*Array))
		}
		return out
	}
}

// wrappers returns the functions that call p, by their numbers of arguments and results.
func (p *Program) wrappers() [6][3]any {
	return [6][3]any{
		{
			func(a *Array) *Array { return p.one(a) },
			func(a *Array) (*Array, *Array) { return p.two(a) },
			func(a *Array) (*Array, *Array, *Array) { return p.three(a) },
		},
		{
			func(a, b *Array) *Array { return p.one(a, b) },
			func(a, b *Array) (*Array, *Array) { return p.two(a, b) },
			func(a, b *Array) (*Array, *Array, *Array) { return p.three(a, b) },
		},
		{
			func(a, b, c *Array) *Array { return p.one(a, b, c) },
			func(a, b, c *Array) (*Array, *Array) { return p.two(a, b, c) },
			func(a, b, c *Array) (*Array, *Array, *Array) { return p.three(a, b, c) },
		},
		{
			func(a, b, c, d *Array) *Array { return p.one(a, b, c, d) },
			func(a, b, c, d *Array) (*Array, *Array) { return p.two(a, b, c, d) },
			func(a, b, c, d *Array) (*Array, *Array, *Array) { return p.three(a, b, c, d) },
		},
		{
			func(a, b, c, d, e *Array) *Array { return p.one(a, b, c, d, e) },
			func(a, b, c, d, e *Array) (*Array, *Array) { return p.two(a, b, c, d, e) },
			func(a, b, c, d, e *Array) (*Array, *Array, *Array) { return p.three(a, b, c, d, e) },
		},
		{
			func(a, b, c, d, e, f *Array) *Array { return p.one(a, b, c, d, e, f) },
			func(a, b, c, d, e, f *Array) (*Array, *Array) { return p.two(a, b, c, d, e, f) },
			func(a, b, c, d, e, f *Array) (*Array, *Array, *Array) { return p.three(a, b, c, d, e, f) },
		},
	}
}

// fill calls p and sets out to its results, or to its failure.
func (p *Program) fill(out, args []*Array) {
	if _, err := p.call(context.Background(), out[:0], args, nil); err != nil {
		x := &Array{err: p.blame(err)}
		for i := range out {
			out[i] = x
		}
	}
}

func (p *Program) one(args ...*Array) *Array {
	var out [1]*Array
	p.fill(out[:], args)
	return out[0]
}

func (p *Program) two(args ...*Array) (*Array, *Array) {
	var out [2]*Array
	p.fill(out[:], args)
	return out[0], out[1]
}

func (p *Program) three(args ...*Array) (*Array, *Array, *Array) {
	var out [3]*Array
	p.fill(out[:], args)
	return out[0], out[1], out[2]
}

// many returns the variadic function that calls p. Its callers index its results, so a
// call that fails must still return as many arrays as one that succeeds.
func (p *Program) many() func(...*Array) []*Array {
	var known atomic.Uint64 // of the last call that succeeded: (arguments+1)<<32 | results
	return func(args ...*Array) []*Array {
		out, err := p.Call(context.Background(), args...)
		arity, last := uint64(len(args)+1)<<32, known.Load()
		if err == nil {
			if last != arity|uint64(len(out)) {
				known.Store(arity | uint64(len(out)))
			}
			return out
		}
		failure, n := &Array{err: err}, int(uint32(last))
		if last>>32<<32 != arity {
			n = countResults(p.run, slices.Repeat([]*Array{failure}, len(args)))
		}
		return slices.Repeat([]*Array{failure}, max(n, 1))
	}
}

// countResults finds how many results f has by running it on arrays that have failed, whose ops do no work.
func countResults(f func(...*Array) []*Array, args []*Array) int {
	defer func() { _ = recover() }() // f may panic on their empty shapes
	return len(f(args...))
}
