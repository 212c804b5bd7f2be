// Package looptest checks the loops that run inside one kernel. It makes up small bodies, runs them
// in Scan and While on a device, and compares the bits with those of Go loops of eager ops.
//
// It may import the root package, random and the rest of testkit.
package looptest

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testkit/wefttest"
)

type arrays = []*weft.Array

// Run checks some number of random loops, and returns how many of them had their steps inside a kernel.
// The eager ops run on reference, whose math functions must give the same bits as those of rt.
func Run(t *testing.T, rt, reference *weft.Runtime, count int) (inKernel int) {
	for seed := range uint64(count) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			p := newProgram(seed)
			args := p.arguments(reference)
			want := p.run(&stepper{test: t}, args)

			args = weft.TransferSlice(args, rt.DefaultDevice())
			compiled := weft.Compile(rt, func(in ...*weft.Array) arrays { return p.run(new(stepper), in) })
			text, err := compiled.Explain(t.Context(), args...)
			if err != nil {
				t.Fatal(err)
			}
			if strings.Contains(text, "in one kernel") {
				inKernel++
			}
			defer func() {
				if t.Failed() {
					t.Logf("%+v\n%s", p, text)
				}
			}()
			for i, got := range wefttest.Call(t, compiled, args...) {
				wefttest.ExpectSame(t, got, want[i])
			}
		})
	}
	return inKernel
}

// program is a loop whose state is a counter, a table that it updates, and a few vectors for each member.
type program struct {
	seed    uint64
	dtype   weft.DType
	members []int
	length  int // of a vector
	vectors int
	steps   int
	form    form
}

type form int

const (
	forwards form = iota
	backwards
	whileCounting
	whileAnyIsActive
	forms
)

const tableLength = 23

func newProgram(seed uint64) program {
	r := rand.New(rand.NewPCG(seed, 0))
	return program{
		seed: seed, length: 1 + r.IntN(4), vectors: 1 + r.IntN(3), steps: 2 + r.IntN(6), form: form(r.IntN(int(forms))),
		dtype: wefttest.OneOf(r, weft.Float32, weft.Float32, weft.Float64, weft.Float16, weft.BFloat16,
			weft.Int32, weft.Int64, weft.Int8, weft.Uint16, weft.Uint64),
		members: wefttest.OneOf(r, nil, nil, nil, []int{2}, []int{13}, []int{75}, []int{5, 19}),
	}
}

// arguments returns the xs, a square matrix, the table and the first vectors.
func (p program) arguments(rt *weft.Runtime) arrays {
	r, shape := rand.New(rand.NewPCG(p.seed, 1)), append(slices.Clone(p.members), p.length)
	draw := func(shape ...int) *weft.Array { return wefttest.Drawn(rt, r, shape...).Mul(9).AsType(p.dtype) }
	args := arrays{draw(append(slices.Clone(shape), p.steps)...).MoveAxis(-1, 0), draw(p.length, p.length), draw(tableLength)}
	if r.IntN(2) == 0 {
		args[0] = args[0].Copy()
	}
	for range p.vectors {
		args = append(args, draw(shape...).Flip())
	}
	return args
}

// run returns some of the loop's results.
func (p program) run(s *stepper, args arrays) arrays {
	xs, rt := args[0], args[0].Runtime()
	state := slices.Concat(arrays{rt.Scalar(weft.Int32, 0)}, args[2:])
	step := func(state, x arrays) (next, y arrays) {
		b := &body{stepper: s, Rand: rand.New(rand.NewPCG(p.seed, 2)), counter: state[0], table: state[1], matrix: args[1], values: slices.Concat(state[2:], x)}
		for range 2 + b.IntN(7) {
			b.values = append(b.values, b.next())
		}
		next = arrays{b.counter.Add(1), b.table}
		for range p.vectors {
			next = append(next, b.recent())
		}
		return next, arrays{b.recent(), b.counter}
	}
	first := arrays{xs.Slice(weft.At(0))}
	var results arrays
	switch p.form {
	case whileCounting:
		results = s.while(func(state ...*weft.Array) *weft.Array { return state[0].Less(p.steps - 2) }, func(state ...*weft.Array) arrays {
			next, _ := step(state, first)
			return next
		}, state)
	case whileAnyIsActive:
		// Each member counts down from a number of its own.
		left := first[0].Slice(weft.Ellipsis(), weft.Until(1)).AsType(weft.Int32).Sub(3)
		results = s.while(func(state ...*weft.Array) *weft.Array { return state[0].Greater(0).Any() }, func(state ...*weft.Array) arrays {
			next, _ := step(state[1:], first)
			active := state[0].Greater(0)
			for i := range p.vectors {
				next[2+i] = weft.Where(active, next[2+i], state[3+i])
			}
			return append(arrays{weft.Where(active, state[0].Sub(1), state[0])}, next...)
		}, append(arrays{left}, state...))[3:]
	default:
		final, ys := s.scan(step, state, xs, p.form == backwards)
		results = append(final, ys...)
	}
	r := rand.New(rand.NewPCG(p.seed, 3))
	r.Shuffle(len(results), func(i, j int) { results[i], results[j] = results[j], results[i] })
	return results[:len(results)-r.IntN(len(results))/2]
}

// stepper runs loops and branches. If it has a test it uses Go's own, and reads each condition.
type stepper struct{ test *testing.T }

func (s *stepper) holds(x *weft.Array) bool { return wefttest.Elements[bool](s.test, x)[0] }

func (s *stepper) scan(f func(carry, x arrays) (next, y arrays), carry arrays, xs *weft.Array, reverse bool) (final, ys arrays) {
	if s.test == nil {
		return weft.Scan(f, carry, arrays{xs}, weft.ScanConfig{Reverse: reverse})
	}
	order := slices.All[arrays]
	if reverse {
		order = slices.Backward[arrays]
	}
	rows := make([]arrays, xs.Dim(0))
	for i, x := range order(xs.Unstack(0)) {
		carry, rows[i] = f(carry, arrays{x})
	}
	for j := range rows[0] {
		column := make(arrays, len(rows))
		for i := range rows {
			column[i] = rows[i][j]
		}
		ys = append(ys, weft.Stack(0, column...))
	}
	return carry, ys
}

func (s *stepper) while(cond func(...*weft.Array) *weft.Array, f func(...*weft.Array) arrays, state arrays) arrays {
	if s.test == nil {
		return weft.While(cond, f, state...)
	}
	for s.holds(cond(state...)) {
		state = f(state...)
	}
	return state
}

func (s *stepper) choose(pred *weft.Array, then, otherwise func() *weft.Array) *weft.Array {
	switch {
	case s.test == nil:
		return weft.Cond(pred, func(...*weft.Array) arrays { return arrays{then()} }, func(...*weft.Array) arrays { return arrays{otherwise()} })[0]
	case s.holds(pred):
		return then()
	}
	return otherwise()
}
