// Package torchtest compares a Go function and its gradients with PyTorch's:
//
//	d := torchtest.NewDraw(t, torchtest.Open(t))
//	torchtest.Check(t, torchtest.Case{
//		Go:    func(in ...*weft.Array) *weft.Array { return in[0].Softmax(-1).Mul(in[1]) },
//		Torch: "lambda x, y: F.softmax(x, -1) * y",
//		In:    []*weft.Array{d.Normal(3, 5), d.Normal(5)},
//	})
//
// WEFT_TEST_TORCH names a Python that has PyTorch and NumPy. Without it the test is skipped.
// One Python process serves a whole test binary. WEFT_TEST_DEVICE names the device to test.
//
// It may import the root package and what is below it, testenv, testrt and wefttest.
package torchtest

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	"github.com/weft/weft"
	_ "github.com/weft/weft/driver/cuda"   // for WEFT_TEST_DEVICE
	_ "github.com/weft/weft/driver/opencl" // likewise
	"github.com/weft/weft/internal/testkit/testrt"
)

// Open returns a runtime on the device that WEFT_TEST_DEVICE names, or else on the CPU.
// It is closed when the test ends.
func Open(t testing.TB, opts ...weft.Option) *weft.Runtime {
	t.Helper()
	// To keep a kernel on disk, PoCL builds it a second time.
	t.Setenv("WEFT_CACHE_DIR", cmp.Or(os.Getenv("WEFT_CACHE_DIR"), "off"))
	return testrt.Open(t, append(opts, weft.WithDefaultDevice(cmp.Or(os.Getenv("WEFT_TEST_DEVICE"), "cpu:0")))...)
}

// Case is one function written twice, and its arguments.
type Case struct {
	// Go is the function under test. One with several results goes in GoAll instead.
	Go    func(in ...*weft.Array) *weft.Array
	GoAll func(in ...*weft.Array) []*weft.Array
	// Torch is a Python lambda, or statements that include "def f(". It can use torch, and F for
	// torch.nn.functional. It returns a tensor, or nested tuples and lists of them.
	Torch string
	// In is the arguments. A nil one is None to Python.
	In []*weft.Array

	// Constant lists the float arguments whose gradients are not compared. NoGrad compares none.
	Constant []int
	NoGrad   bool
	// Native has PyTorch compute in the arguments' own types, and compares the results' types too.
	// Otherwise it computes in float64, and a float result must have the type of some argument.
	Native bool
	// Tolerance is the error allowed, as a fraction of the largest finite element of the wanted
	// array. The default is 1e-11 for float64, 1e-5 for float32, and 2 epsilons for a half.
	Tolerance float64
	// Relative makes the tolerance a fraction of each element instead, for tests of the tails.
	Relative bool
}

// Check compares the results with PyTorch's, and the gradients of a random weighted sum
// of them. It runs the Go function eagerly, and compiled with and without its gradients.
// With -short, which is for devices that are slow to compile, it takes only the eager results and the compiled gradients.
func Check(t testing.TB, c Case) {
	t.Helper()
	peer.SkipUnlessNamed(t)
	args, wanted, wantedArgs := c.arguments()
	rt, f := args[0].Runtime(), c.function()

	eager := f(args...)
	seeds := seedsFor(t, rt, eager)
	want := ask(t, request{c.Torch, download(t, c.In), !c.Native, wanted, download(t, seeds)})
	c.compare(t, "eager result", eager, want.Results)
	if !testing.Short() {
		c.compare(t, "compiled result", weft.JIT(rt, f)(args...), want.Results)
	}
	if len(wanted) == 0 {
		return
	}

	both := func(in ...*weft.Array) []*weft.Array {
		results, pullback := weft.VJP(f, weft.GradConfig{Args: wantedArgs})(in[:len(args)]...)
		return append(pullback(in[len(args):]...), results...)
	}
	in, n := slices.Concat(args, seeds), len(wanted)
	if !testing.Short() {
		c.compare(t, "eager gradient", both(in...)[:n], want.Gradients)
	}
	compiled := weft.JIT(rt, both)(in...)
	c.compare(t, "compiled gradient", compiled[:n], want.Gradients)
	c.compare(t, "result beside gradients", compiled[n:], want.Results)
}

// Eval returns the results of a Python function, written as for Case.Torch, on rt. It
// computes in the arguments' own types.
func Eval(t testing.TB, rt *weft.Runtime, source string, in ...*weft.Array) []*weft.Array {
	t.Helper()
	peer.SkipUnlessNamed(t)
	var results []*weft.Array
	for _, y := range ask(t, request{Source: source, Inputs: download(t, in)}).Results {
		results = append(results, weft.FromRaw(rt, y.dtype(t), y.Shape, func(data []byte) error {
			copy(data, y.Data)
			return nil
		}))
	}
	return results
}

// arguments returns the arguments that are not nil. It also lists those to take gradients
// for, by their positions in c.In and by their positions in args.
func (c Case) arguments() (args []*weft.Array, wanted, wantedArgs []int) {
	for i, x := range c.In {
		if x == nil {
			continue
		}
		if x.DType().IsFloat() && !c.NoGrad && !slices.Contains(c.Constant, i) {
			wanted, wantedArgs = append(wanted, i), append(wantedArgs, len(args))
		}
		args = append(args, x)
	}
	return args, wanted, wantedArgs
}

// function returns the Go function, as one of the arguments that are not nil.
func (c Case) function() func(...*weft.Array) []*weft.Array {
	return func(args ...*weft.Array) []*weft.Array {
		in := make([]*weft.Array, len(c.In))
		for i, x := range c.In {
			if x != nil {
				in[i], args = args[0], args[1:]
			}
		}
		if c.Go != nil {
			return []*weft.Array{c.Go(in...)}
		}
		return c.GoAll(in...)
	}
}

// seedsFor draws a gradient for each result.
func seedsFor(t testing.TB, rt *weft.Runtime, results []*weft.Array) []*weft.Array {
	t.Helper()
	seeds := make([]*weft.Array, len(results))
	d := Draw{Rand: rand.New(rand.NewPCG(1, 2)), Runtime: rt}
	for i, y := range results {
		if err := y.Err(); err != nil {
			t.Fatalf("result %d: %v", i, err)
		}
		d.Type = y.DType()
		seeds[i] = d.Normal(y.Shape()...)
	}
	return seeds
}

func (c Case) compare(t testing.TB, what string, got []*weft.Array, want []*tensor) {
	t.Helper()
	if len(got) != len(want) {
		t.Fatalf("%s: got %d arrays, want %d", what, len(got), len(want))
	}
	for i, x := range download(t, got) {
		if difference := c.difference(t, x, want[i]); difference != "" {
			t.Errorf("%s %d differs from %s\n%s", what, i, c.Torch, difference)
		}
	}
}

var tolerances = map[weft.DType]float64{weft.Float64: 1e-11, weft.Float32: 1e-5, weft.Float16: 0x1p-9, weft.BFloat16: 0x1p-6}

// difference describes the first way in which got is wrong, or returns "".
func (c Case) difference(t testing.TB, got, want *tensor) string {
	t.Helper()
	typ := got.dtype(t)
	widened := !c.Native && want.dtype(t).IsFloat() && typ.IsFloat() &&
		slices.ContainsFunc(c.In, func(x *weft.Array) bool { return x != nil && x.DType() == typ })
	if !slices.Equal(got.Shape, want.Shape) || got.DType != want.DType && !widened {
		return fmt.Sprintf("got %s%v, want %s%v", got.DType, got.Shape, want.DType, want.Shape)
	}
	wanted, scale := want.elements(t), 0.0
	for _, w := range wanted {
		if size := math.Abs(w.Float()); size > scale && !math.IsInf(size, 0) {
			scale = size
		}
	}
	if scale < 1e-12 { // the exact answer is 0, and this is PyTorch's own rounding
		scale = 1
	}
	tolerance := cmp.Or(c.Tolerance, tolerances[typ])
	info, _ := weft.FloatInfoOf(typ) // zeros for an integer
	for i, element := range got.elements(t) {
		g, w := element.Float(), wanted[i].Float()
		if c.Relative {
			scale = math.Abs(w)
		}
		same := element == wanted[i].To(typ) || math.IsNaN(g) && math.IsNaN(w)
		if near := typ.IsFloat() && !math.IsInf(w, 0) && math.Abs(g-w) <= tolerance*scale+info.SmallestNormal; !same && !near {
			return fmt.Sprintf("element %d of shape %v is %v, want %v within %.3g", i, got.Shape, g, w, tolerance*scale)
		}
	}
	return ""
}
