package stress

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/weft/weft"
	"github.com/weft/weft/arrayio"
	"github.com/weft/weft/lang"
)

type arrays = []*weft.Array

// programs are compiled once for a rig, so that its jobs share their caches.
type programs struct {
	centre, increment, offset, gradient     *weft.Program
	joined, summed, looped, stepped, mapped *weft.Program
	squares                                 *weft.Reduction
	script                                  *lang.Program
}

func compile(host, rt *weft.Runtime) programs {
	one := func(f func(*weft.Array) *weft.Array) func(...*weft.Array) arrays {
		return func(in ...*weft.Array) arrays { return arrays{f(in[0])} }
	}
	square := one((*weft.Array).Square)
	loop := weft.Split(rt, square, weft.SplitConfig{ChunkSize: 7})
	ten, hundred := weft.FromSlice(host, []float32{10}), weft.FromSlice(host, []float32{100})
	return programs{
		centre: weft.Compile(rt, func(in ...*weft.Array) arrays {
			return arrays{in[0].Sub(in[0].Max(0)), in[0].Sum(1)}
		}),
		increment: weft.Compile(rt, one(func(x *weft.Array) *weft.Array { return x.Add(1) })),
		offset:    weft.Compile(rt, one(func(x *weft.Array) *weft.Array { return x.Mul(ten).Add(hundred) })),
		gradient:  weft.Compile(rt, weft.Grad(one(func(x *weft.Array) *weft.Array { return x.Square().Sum() }), weft.GradConfig{})),
		joined:    weft.Split(rt.Soft(), square, weft.SplitConfig{MaxChunkSize: 12}),
		summed:    weft.Split(rt, one(func(x *weft.Array) *weft.Array { return x.Sum(0) }), weft.SplitConfig{Mode: weft.SplitSum, ChunkSize: 9}),
		looped: weft.Compile(rt, weft.Grad(one(func(x *weft.Array) *weft.Array {
			return must(loop.Call(context.Background(), x))[0].Sum()
		}), weft.GradConfig{})),
		mapped: weft.PMap(must(rt.Group(host.DefaultDevice(), rt.DefaultDevice())), func(ax weft.Axis, in ...*weft.Array) arrays {
			return arrays{ax.Sum(in[0].Mul(2)).Add(1)}
		}, weft.InAxes(weft.NoAxis), weft.OutAxes(weft.NoAxis)),
		stepped: weft.Compile(rt, one(addFour)),
		squares: must(lang.ReductionKernel("T x", "T y", "x * x", "a + b", "y = a", "0", "squares")),
		script:  must(lang.Parse("script", "where(x > 2, x, -x) + sum(x, axis=1, keepdims=True)")).Compile(rt),
	}
}

// addFour flips x and adds 1, three times in a branch inside a scan, and then once in a while loop.
func addFour(x *weft.Array) *weft.Array {
	turn := func(in ...*weft.Array) arrays { return arrays{in[0].Flip().Add(1)} }
	stay := func(in ...*weft.Array) arrays { return in }
	final, _ := weft.Scan(func(c, i arrays) (_, _ arrays) { return weft.Cond(i[0].Less(3), turn, stay, c...), nil },
		arrays{x}, arrays{x.Runtime().Arange(weft.Int32, 6)}, weft.ScanConfig{})
	return weft.While(func(s ...*weft.Array) *weft.Array { return s[0].Min().Less(x.Min().Add(4)) }, turn, final[0])[0]
}

// A workload uses one part of weft on a table of small whole numbers, so that
// its results are exact in any order of adding.
type workload struct {
	name string
	run  func(*job) error
}

var workloads = []workload{
	{"eager", func(j *job) error {
		y := j.keep(j.keep(j.keep(j.table(j.rt).Mul(2)).Add(1)).Flip(1))
		return j.expect(y, func(r, c int) float32 { return 2*j.at(r, j.columns-1-c) + 1 })
	}},
	{"matmul", func(j *job) error {
		y := j.keep(j.table(j.rt).MatMul(j.keep(j.rt.Ones(weft.Float32, j.columns, 2))))
		return j.expectShaped(y, j.rows, 2, func(r, _ int) float32 { return j.sum(r, j.columns) })
	}},
	{"scan", func(j *job) error {
		var sum float32
		return j.expect(j.keep(j.table(j.rt).CumSum(1)), func(r, c int) float32 {
			if c == 0 {
				sum = 0
			}
			sum += j.at(r, c)
			return sum
		})
	}},
	{"sort", func(j *job) error {
		row := make([]float32, j.columns)
		return j.expect(j.keep(j.table(j.rt).Sort(1)), func(r, c int) float32 {
			if c == 0 {
				for i := range row {
					row[i] = j.at(r, i)
				}
				slices.Sort(row)
			}
			return row[c]
		})
	}},
	{"indices", func(j *job) error {
		first := j.keep(weft.FromSlice(j.rt, []int32{0, 0}))
		y := j.keep(j.keep(j.table(j.rt).AddAt(1, weft.By(first))).Take(first, 0))
		return j.expectShaped(y, 2, j.columns, func(_, c int) float32 { return j.at(0, c) + 2 })
	}},
	{"transfer", func(j *job) error {
		there := j.keep(j.keep(j.table(j.host).Transpose()).To(j.rt.DefaultDevice()))
		return j.expect(j.keep(j.keep(there.Transpose()).To(j.host.DefaultDevice())), j.at)
	}},
	{"jit", func(j *job) error {
		out, err := j.call(j.centre, j.table(j.rt))
		if err != nil {
			return err
		}
		most := make([]float32, j.columns)
		for i := range j.rows * j.columns {
			most[i%j.columns] = max(most[i%j.columns], j.at(i/j.columns, i%j.columns))
		}
		if err := j.expect(out[0], func(r, c int) float32 { return j.at(r, c) - most[c] }); err != nil {
			return err
		}
		return j.expectShaped(out[1], j.rows, 1, func(r, _ int) float32 { return j.sum(r, j.columns) })
	}},
	{"donation", func(j *job) error {
		return j.expectCall(j.increment, j.table(j.rt).Donate(), func(v float32) float32 { return v + 1 })
	}},
	{"constants", func(j *job) error {
		return j.expectCall(j.offset, j.table(j.rt), func(v float32) float32 { return 10*v + 100 })
	}},
	{"grad", func(j *job) error {
		x := j.table(j.rt)
		weights := j.keep(x.Add(1))
		slope := weft.Grad(func(in ...*weft.Array) arrays { return arrays{in[0].Mul(weights).Sum()} }, weft.GradConfig{})(x)[0]
		return j.expect(j.keep(slope), func(r, c int) float32 { return j.at(r, c) + 1 })
	}},
	{"loops", func(j *job) error {
		return j.expectCall(j.stepped, j.table(j.rt), func(v float32) float32 { return v + 4 })
	}},
	{"jit of grad", func(j *job) error {
		return j.expectCall(j.gradient, j.table(j.rt), func(v float32) float32 { return 2 * v })
	}},
	{"split", func(j *job) error {
		return j.expectCall(j.joined, j.table(j.host), func(v float32) float32 { return v * v })
	}},
	{"split sum", func(j *job) error {
		out, err := j.call(j.summed, j.table(j.rt))
		if err != nil {
			return err
		}
		return j.expectShaped(out[0], 1, j.columns, func(_, c int) (sum float32) {
			for r := range j.rows {
				sum += j.at(r, c)
			}
			return sum
		})
	}},
	{"grad of split", func(j *job) error {
		return j.expectCall(j.looped, j.table(j.rt), func(v float32) float32 { return 2 * v })
	}},
	{"pmap", func(j *job) error {
		return j.expectCall(j.mapped, j.table(j.rt), func(v float32) float32 { return 4*v + 1 })
	}},
	{"reduction", func(j *job) error {
		return j.expectShaped(j.keep(j.squares.Apply([]int{1}, j.table(j.rt))[0]), j.rows, 1, func(r, _ int) (sum float32) {
			for c := range j.columns {
				sum += j.at(r, c) * j.at(r, c)
			}
			return sum
		})
	}},
	{"lang", func(j *job) error {
		results, err := j.script.Call(j.ctx, lang.Inputs{"x": j.table(j.rt)})
		if err != nil {
			return err
		}
		var sum float32
		return j.expect(j.keep(results[0].Array), func(r, c int) float32 {
			if c == 0 {
				sum = j.sum(r, j.columns)
			}
			if v := j.at(r, c); v <= 2 {
				return sum - v
			}
			return sum + j.at(r, c)
		})
	}},
	{"files", func(j *job) error {
		x, file := j.table(j.rt), new(bytes.Buffer)
		if err := arrayio.WriteAll(j.ctx, file, arrayio.NPZ, map[string]*weft.Array{"a": x, "b": j.keep(x.Flip(0))}); err != nil {
			return err
		}
		loaded, err := arrayio.ReadAll(j.ctx, j.rt, file, arrayio.NPZ)
		if err != nil {
			return err
		}
		j.keep(loaded["a"])
		return j.expect(j.keep(loaded["b"]), func(r, c int) float32 { return j.at(j.rows-1-r, c) })
	}},
}

// job is one run of a workload.
type job struct {
	*rig
	ctx                 context.Context
	rows, columns, seed int
	held                arrays
}

// errWrong is for a result that came without an error, and is not the right one.
var errWrong = errors.New("a wrong result")

// do runs a workload, and frees every array that it was given.
func (r *rig) do(ctx context.Context, w workload, rows, columns, seed int) error {
	j := &job{rig: r, ctx: ctx, rows: rows, columns: columns, seed: seed}
	err := w.run(j)
	for _, x := range j.held {
		x.Free()
	}
	return err
}

func (j *job) keep(x *weft.Array) *weft.Array {
	j.held = append(j.held, x)
	return x
}

func (j *job) at(r, c int) float32 { return float32((3*r + 5*c + j.seed) % 11) }

// sum adds up the first n of a row.
func (j *job) sum(r, n int) (sum float32) {
	for c := range n {
		sum += j.at(r, c)
	}
	return sum
}

func (j *job) table(rt *weft.Runtime) *weft.Array {
	data := make([]float32, 0, j.rows*j.columns)
	for r := range j.rows {
		for c := range j.columns {
			data = append(data, j.at(r, c))
		}
	}
	return j.keep(weft.FromSlice(rt, data, j.rows, j.columns))
}

func (j *job) call(p *weft.Program, x *weft.Array) (arrays, error) {
	out, err := p.Call(j.ctx, x)
	j.held = append(j.held, out...)
	return out, err
}

// expectCall checks a program that comes to a function of each element.
func (j *job) expectCall(p *weft.Program, x *weft.Array, f func(float32) float32) error {
	out, err := j.call(p, x)
	if err != nil {
		return err
	}
	return j.expect(out[0], func(r, c int) float32 { return f(j.at(r, c)) })
}

func (j *job) expect(x *weft.Array, want func(r, c int) float32) error {
	return j.expectShaped(x, j.rows, j.columns, want)
}

// expectShaped calls want in row-major order.
func (j *job) expectShaped(x *weft.Array, rows, columns int, want func(r, c int) float32) error {
	got := make([]float32, rows*columns)
	if err := weft.CopyTo(j.ctx, got, x); err != nil {
		return err
	}
	for r := range rows {
		for c, v := range got[r*columns:][:columns] {
			if w := want(r, c); v != w {
				return fmt.Errorf("%w: element (%d, %d) of %d×%d is %v, not %v", errWrong, r, c, rows, columns, v, w)
			}
		}
	}
	return nil
}
