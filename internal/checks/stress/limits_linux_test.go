package stress

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testkit/testenv"
	"github.com/weft/weft/lang"
	"github.com/weft/weft/random"
)

// excess is a program past a limit.
type excess struct {
	name string
	want error
	says string
	run  func(rt *weft.Runtime) error
}

type function = func(...*weft.Array) arrays

func callOn(x *weft.Array, p *weft.Program) error {
	out, err := p.Call(context.Background(), x)
	if err != nil {
		return err
	}
	return out[0].Wait(context.Background())
}

// inside returns the function that calls a program, for use in a trace.
func inside(p *weft.Program) function {
	return func(in ...*weft.Array) arrays {
		out, err := p.Call(context.Background(), in...)
		if err != nil {
			return arrays{weft.FromRaw(in[0].Runtime(), weft.Bool, nil, func([]byte) error { return err })}
		}
		return out
	}
}

// rowByRow sums f over chunks of one row, which it takes without their first axis.
func rowByRow(rt *weft.Runtime, f function) function {
	return inside(weft.Split(rt, func(in ...*weft.Array) arrays { return f(in[0].Squeeze(0)) }, weft.SplitConfig{Mode: weft.SplitSum, ChunkSize: 1}))
}

func sines(in ...*weft.Array) arrays { return arrays{in[0].Sin().Sum()} }

// vast returns an array that takes no memory.
func vast(rt *weft.Runtime, shape ...int) *weft.Array {
	return rt.Scalar(weft.Float32, 1).BroadcastTo(shape...)
}

func eager(name string, want error, says string, f func(x *weft.Array) *weft.Array) excess {
	return excess{name, want, says, func(rt *weft.Runtime) error { return f(rt.Ones(weft.Float32, 2)).Wait(context.Background()) }}
}

func script(name string, want error, says, text string) excess {
	return excess{name, want, says, func(rt *weft.Runtime) error {
		s, err := lang.Parse("excess", text)
		if err == nil {
			_, err = s.Compile(rt).Call(context.Background(), lang.Inputs{"x": rt.Ones(weft.Float32, 2)})
		}
		return err
	}}
}

func nested(name, before, after string) excess {
	const depth = 50_000
	return script("nested "+name, weft.ErrUnsupported, "200", strings.Repeat(before, depth)+"x"+strings.Repeat(after, depth))
}

func kernel(name, says, in, operation string) excess {
	return excess{name, weft.ErrUnsupported, says, func(*weft.Runtime) error {
		_, err := lang.ElementwiseKernel(in, "T z", operation, "excess")
		return err
	}}
}

func recursive(name string, wrap func(*weft.Runtime, function) *weft.Program) excess {
	return excess{name, weft.ErrUnsupported, "10000 deep", func(rt *weft.Runtime) error {
		var p *weft.Program
		p = wrap(rt, func(in ...*weft.Array) arrays { return inside(p)(inside(p)(in[0].Add(1))...) })
		return callOn(rt.Ones(weft.Float32, 2), p)
	}}
}

func numbered(format string, n int) string {
	items := make([]string, n)
	for i := range items {
		items[i] = fmt.Sprintf(format, i)
	}
	return strings.Join(items, ", ")
}

// plainExcesses are refused before much is built.
var plainExcesses = []excess{
	eager("axes", weft.ErrShape, "32", func(x *weft.Array) *weft.Array { return x.Reshape(append(slices.Repeat([]int{1}, 1e6), 2)...) }),
	eager("elements", weft.ErrShape, "", func(x *weft.Array) *weft.Array { return x.BroadcastTo(1<<18, 1<<18, 1<<18, 2) }),
	eager("elements that overflow", weft.ErrShape, "", func(x *weft.Array) *weft.Array { return x.Tile(math.MaxInt, math.MaxInt) }),
	eager("a border", weft.ErrShape, "", func(x *weft.Array) *weft.Array {
		return x.Pad(weft.PadConfig{Widths: [][2]int{{math.MaxInt, math.MaxInt}}, Mode: weft.PadReflect})
	}),
	eager("a result", weft.ErrOutOfMemory, "", func(x *weft.Array) *weft.Array { return x.BroadcastTo(1<<20, 1<<20, 2).Exp() }),
	eager("a result over the cap", weft.ErrOutOfMemory, "", func(x *weft.Array) *weft.Array { return x.Repeat(1<<29, 0).Exp() }),
	eager("a sort", weft.ErrOutOfMemory, "", func(x *weft.Array) *weft.Array { return x.BroadcastTo(1<<20, 1<<20, 2).Sort(0) }),
	eager("a scan", weft.ErrOutOfMemory, "", func(x *weft.Array) *weft.Array { return x.BroadcastTo(1<<20, 1<<20, 2).CumSum(0) }),
	eager("a product", weft.ErrOutOfMemory, "", func(x *weft.Array) *weft.Array {
		return x.BroadcastTo(1<<24, 2).MatMul(x.BroadcastTo(1<<24, 2).Transpose())
	}),
	eager("a gradient", weft.ErrOutOfMemory, "", func(x *weft.Array) *weft.Array {
		return weft.Grad(sines, weft.GradConfig{})(x.BroadcastTo(1<<20, 1<<20, 2))[0]
	}),
	eager("parts", weft.ErrShape, "1048576", func(x *weft.Array) *weft.Array { return x.BroadcastTo(1<<30, 2).Unstack(0)[0] }),
	eager("keys", weft.ErrArgument, "1048576", func(x *weft.Array) *weft.Array { return random.Split(random.Key(x.Runtime(), 0), 1<<30)[0] }),
	eager("differences", weft.ErrArgument, "1024", func(x *weft.Array) *weft.Array { return x.Diff(1<<30, 0) }),
	eager("factors", weft.ErrArgument, "64", func(x *weft.Array) *weft.Array {
		return weft.Einsum("i"+strings.Repeat(",i", 9999), slices.Repeat(arrays{x}, 10000)...)
	}),
	eager("accumulators", weft.ErrArgument, "16", func(x *weft.Array) *weft.Array {
		r := &weft.Reduction{Combine: func(a, _ arrays) arrays { return a }, Identity: slices.Repeat([]weft.Operand{0}, 10000)}
		return r.Apply(nil, slices.Repeat(arrays{x}, 10000)...)[0]
	}),
	{"devices", weft.ErrArgument, "1024", func(*weft.Runtime) error {
		_, err := weft.Open(weft.WithCPUDevices(1 << 30))
		return err
	}},
	{"a copy to the host", weft.ErrOutOfMemory, "", func(rt *weft.Runtime) error {
		_, err := weft.ToSlice[float32](vast(rt, 1<<20, 1<<20))
		return err
	}},
	{"a copy to the host over the cap", weft.ErrOutOfMemory, "", func(rt *weft.Runtime) error {
		_, err := weft.ToSlice[float32](vast(rt, 1<<30))
		return err
	}},
	{"joined chunks", weft.ErrOutOfMemory, "", func(rt *weft.Runtime) error {
		return callOn(vast(rt, 1<<20, 1<<20), weft.Split(rt, func(in ...*weft.Array) arrays { return arrays{in[0].Exp()} }, weft.SplitConfig{}))
	}},
	{"shards", weft.ErrOutOfMemory, "", func(rt *weft.Runtime) error {
		return callOn(vast(rt, 2, 1<<20, 1<<20), weft.PMap(must(rt.Group(rt.Devices()...)), func(_ weft.Axis, in ...*weft.Array) arrays { return arrays{in[0].Exp()} }))
	}},
	recursive("a compiled function that calls itself", func(rt *weft.Runtime, f function) *weft.Program { return weft.Compile(rt, f) }),
	recursive("a split that calls itself", func(rt *weft.Runtime, f function) *weft.Program {
		return weft.Split(rt, f, weft.SplitConfig{ChunkSize: 1})
	}),

	nested("brackets", "(", ")"), nested("lists", "[", "]"), nested("signs", "-", ""), nested("powers", "x**", ""), nested("calls", "sin(", ")"),
	nested("conditionals", "x if x else ", ""), nested("subscripts", "x[", "]"), nested("methods", "", ".sum()"),
	script("text", weft.ErrUnsupported, "1048576", strings.Repeat("x\n", lang.MaxText)),
	script("digits", weft.ErrUnsupported, "1000", "x + "+strings.Repeat("9", 100_000)),
	script("bits", weft.ErrUnsupported, "4096", "x + 9**9**9**9"),
	script("items", weft.ErrUnsupported, "2097152", "(0,) * 10**12"),
	script("items that double", weft.ErrUnsupported, "2097152", "a = [1]\n"+strings.Repeat("a = [a, a]\n", 30)+"asarray(a)"),
	script("arrays in a list", weft.ErrUnsupported, "1024", "asarray(["+strings.Repeat("x, ", 100_000)+"])"),
	script("arrays in a call", weft.ErrUnsupported, "65536", "unstack(arange(2**30))"),
	script("subscripts", weft.ErrUnsupported, "3000", "einsum('"+strings.Repeat("i", 100_000)+"', x)"),
	kernel("a kernel's text", "65536", "T x", "z = x"+strings.Repeat(" + x", 100_000)),
	kernel("a kernel's parameters", "256", numbered("T x%d", 1000), "z = x0"),
}

// longExcesses are refused only when a million ops have been traced.
var longExcesses = []excess{
	{"a loop that runs away", weft.ErrUnsupported, "1048576", func(rt *weft.Runtime) error {
		return callOn(rt.Ones(weft.Float32, 2), weft.Compile(rt, func(in ...*weft.Array) arrays {
			x := in[0]
			for x.Err() == nil {
				x = x.Sin()
			}
			return arrays{x}
		}))
	}},
	{"nested gradients", weft.ErrUnsupported, "1048576", func(rt *weft.Runtime) error {
		f := func(in ...*weft.Array) arrays { return arrays{in[0].Sin().Exp().Tanh()} }
		for range 100 {
			f = weft.Grad(f, weft.GradConfig{})
		}
		return f(rt.Scalar(weft.Float32, 1))[0].Err()
	}},
	script("many differences", weft.ErrUnsupported, "", "x = arange(2.0**30)\n"+strings.Repeat("x = diff(x, n=1000)\n", 10000)+"x[0]"),
}

// Chunks inside a compiled function have no limit on their number: nested, in a gradient, or on a group.
func TestManyChunks(t *testing.T) {
	alone(t, 2<<30, func() {
		rt := open()
		defer rt.Close()
		rows := testenv.Scale(100, 1100)
		total := rowByRow(rt, rowByRow(rt, func(in ...*weft.Array) arrays { return arrays{in[0].Sort(0).Square().Sum()} }))
		p := weft.PMap(must(rt.Group(rt.Devices()...)), func(ax weft.Axis, in ...*weft.Array) arrays {
			return arrays{ax.Sum(total(in...)[0])}
		}, weft.OutAxes(weft.NoAxis))
		if got, err := weft.Item[float32](must(p.Call(t.Context(), vast(rt, 2, rows, rows, 2)))[0]); got != float32(4*rows*rows) {
			t.Errorf("the sum is %v, %v", got, err)
		}
		slopes := weft.Grad(rowByRow(rt, rowByRow(rt, sines)), weft.GradConfig{})(vast(rt, rows, rows, 2))[0]
		if got, err := weft.Item[float64](slopes.Sub(math.Cos(1)).Abs().Max().AsType(weft.Float64)); err != nil || got > 1e-7 {
			t.Errorf("the gradient is out by %v, %v", got, err)
		}
	})
}

func TestProgramsPastTheLimits(t *testing.T) {
	refuse := func(t *testing.T, all ...excess) {
		alone(t, 2<<30, func() {
			r := onCPU(open())
			defer r.close(t)
			var slowest time.Duration
			var laggard string
			for _, e := range all {
				begun := time.Now()
				err := e.run(r.rt)
				took := time.Since(begun)
				if took > slowest {
					slowest, laggard = took, e.name
				}
				if !errors.Is(err, e.want) || !strings.Contains(err.Error(), e.says) || took > 3*patience {
					t.Errorf("%s: after %v, %.300v; want %v with %q", e.name, took, err, e.want, e.says)
				}
				if err := r.do(t.Context(), workloads[0], sweptRows, sweptColumns, 0); err != nil || r.inUse() != 0 {
					t.Errorf("after %s: %v, with %d bytes in use", e.name, err, r.inUse())
				}
			}
			t.Logf("%d were refused, the slowest (%s) in %d ms", len(all), laggard, slowest.Milliseconds())
		})
	}
	t.Run("plain", func(t *testing.T) { refuse(t, plainExcesses...) })
	for _, e := range longExcesses {
		t.Run(e.name, func(t *testing.T) {
			testenv.SkipUnlessLong(t, "it traces a million ops")
			refuse(t, e)
		})
	}
}
