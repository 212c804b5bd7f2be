package compile

import (
	"fmt"
	"runtime"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testkit/testrt"
	"github.com/weft/weft/internal/testkit/wefttest"
)

func TestGradNamesWhatHasNoDerivative(t *testing.T) {
	rt := testrt.Open(t, nil)
	stepped := &weft.Reduction{Name: "peak", Identity: []weft.Operand{0}, Combine: func(a, b arrays) arrays {
		return arrays{a[0].Add(b[0]).NextAfter(a[0].Add(b[0]))}
	}}
	var place string
	here := func(x *array) *array {
		_, _, line, _ := runtime.Caller(1)
		place = fmt.Sprint("grad_errors_test.go:", line, ")")
		return x
	}
	for op, f := range map[string]unary{
		"nextafter": func(x *array) *array { return here(x.NextAfter(1)) },
		"bitcast":   func(x *array) *array { return here(x.Bitcast(weft.BFloat16)) },
		"peak":      func(x *array) *array { return here(stepped.Apply(nil, x)[0]) },
	} {
		x := rt.Ones(weft.Float16, 2)
		outs, pull := weft.VJP(wefttest.Single(ofFirst(f)), weft.GradConfig{})(x)
		for _, got := range append(wefttest.BothWays(ofFirst(wefttest.SlopeOf(f)), x), wefttest.SlopeOf(wefttest.SlopeOf(f))(x), pull(wefttest.Ready(t, outs[0]))[0]) {
			wefttest.ExpectFailure(t, got, weft.ErrUnsupported, op+": it has no derivative", place)
		}
	}
}

func TestGradRefuses(t *testing.T) {
	rt := testrt.Open(t, weft.WithCPUDevices(2))
	x, far, freed := wefttest.Vector(rt, 1, 2), wefttest.Vector(rt.On(rt.Devices()[1]), 1, 2), wefttest.Vector(rt, 1, 2)
	freed.Free()
	var leaked *array
	wefttest.SlopeOf(func(x *array) *array { leaked = x; return x })(x)
	dot := func(in ...*array) arrays { return arrays{in[0].Mul(in[1]).Sum(), in[0]} }
	with := func(y *array) func(...*array) arrays { return func(in ...*array) arrays { return dot(in[0], y) } }
	for _, c := range []struct {
		f    func(...*array) arrays
		args []int
		in   arrays
		kind error
		text string
	}{
		{nil, nil, arrays{x}, weft.ErrArgument, "function is nil"},
		{dot, nil, nil, weft.ErrArgument, "no arrays"},
		{dot, []int{0, 2}, arrays{x, x}, weft.ErrArgument, "no argument 2"},
		{dot, []int{-1}, arrays{x, x}, weft.ErrArgument, "no argument -1"},
		{dot, nil, arrays{x.AsType(weft.Int8), x}, weft.ErrDType, "argument 0 is int8"},
		{dot, nil, arrays{x, nil}, weft.ErrArgument, "nil"},
		{dot, nil, arrays{new(array), x}, weft.ErrArgument, "nil"},
		{dot, nil, arrays{x, x.Reshape(3)}, weft.ErrShape, "reshape"},
		{dot, nil, arrays{x, wefttest.Vector(rt, 1, 2, 3)}, weft.ErrShape, "multiply"},
		{dot, nil, arrays{freed, x}, weft.ErrFreed, ""},
		{dot, nil, arrays{x, far}, weft.ErrDevice, "cpu:1"},
		{dot, nil, arrays{x, wefttest.Vector(testrt.Open(t, nil), 1, 2)}, weft.ErrDevice, "another runtime"},
		{dot, nil, arrays{leaked, x}, weft.ErrTracer, ""},
		{with(freed), nil, arrays{x}, weft.ErrFreed, ""},
		{with(far), nil, arrays{x}, weft.ErrDevice, "cpu:1"},
		{with(leaked), nil, arrays{x}, weft.ErrTracer, ""},
		{func(...*array) arrays { return arrays{nil} }, nil, arrays{x}, weft.ErrArgument, "nil"},
	} {
		config := weft.GradConfig{Args: c.args}
		outs, grads := weft.ValueAndGrad(c.f, config)(c.in...)
		results, pull := weft.VJP(c.f, config)(c.in...)
		for _, got := range []arrays{outs, results, grads, pull(), weft.Grad(c.f, config)(c.in...)} {
			wefttest.ExpectFailure(t, got[0], c.kind, c.text)
		}
		if len(c.in) == 2 && (len(outs) != 2 || len(results) != 2) || len(grads) != max(len(c.args), 1) {
			t.Errorf("%s: got %d and %d results, and %d gradients", c.text, len(outs), len(results), len(grads))
		}
	}

	grad := func(f func(...*array) arrays) *array { return weft.Grad(f, weft.GradConfig{})(x)[0] }
	wefttest.ExpectFailure(t, grad(func(in ...*array) arrays { return in }), weft.ErrShape, "no axes", "grad_errors_test.go")
	wefttest.ExpectFailure(t, grad(func(in ...*array) arrays { return arrays{in[0].ArgMax()} }), weft.ErrDType, "int64")
	wefttest.ExpectFailure(t, grad(func(...*array) arrays { return nil }), weft.ErrArgument, "no result")
	wefttest.ExpectFailure(t, wefttest.SlopeOf(func(x *array) *array { return x.Take(indices(x, 2), 0) })(x), weft.ErrIndex)
	wefttest.ExpectFailure(t, (*array)(nil).StopGradient(), weft.ErrArgument)
	wefttest.ExpectFailure(t, freed.StopGradient(), weft.ErrFreed)

	_, pull := weft.VJP(wefttest.Single(ofFirst(cubed)), weft.GradConfig{})(x)
	wefttest.ExpectFailure(t, pull(x, x)[0], weft.ErrArgument, "2 gradients for 1")
	wefttest.ExpectFailure(t, pull(x.AsType(weft.Int8))[0], weft.ErrDType, "int8")
	wefttest.ExpectFailure(t, pull(x.Sum())[0], weft.ErrShape)
	wefttest.ExpectFailure(t, pull(far)[0], weft.ErrDevice)
	wefttest.ExpectFailure(t, pull(freed)[0], weft.ErrFreed)
	seed := x.Copy()
	x.Free()
	wefttest.ExpectFailure(t, pull(seed)[0], weft.ErrFreed)
	if err := rt.Close(); err != nil {
		t.Fatal(err)
	}
	wefttest.ExpectFailure(t, wefttest.SlopeOf(cubed)(seed), weft.ErrClosed)
}

func TestGradLeavesNothingBehind(t *testing.T) {
	rt := testrt.Open(t, nil)
	const pooled = 2048 // floats, which are too many for the Go heap
	x, w := rt.Ones(weft.Float32, pooled), rt.Ones(weft.Float32, pooled)
	free := func(all ...*array) {
		for _, x := range all {
			x.Free()
		}
	}
	for _, f := range []unary{
		func(x *array) *array { return x.Mul(w).CumProd(0) },
		func(x *array) *array { return x.Mul(w).NextAfter(1) },
		func(x *array) *array { return x.Mul(w).Reshape(3) },
		func(x *array) *array {
			own := rt.Ones(weft.Float32, pooled)
			defer own.Free()
			return x.Mul(own)
		},
	} {
		free(wefttest.SlopeOf(f)(x), wefttest.SlopeOf(wefttest.SlopeOf(f))(x))
	}
	outs, pull := weft.VJP(wefttest.Single(ofFirst(cubed)), weft.GradConfig{})(x)
	free(outs[0], pull(w)[0], pull()[0])
	weft.VJP(func(in ...*array) arrays { return arrays{in[0].Mul(w), nil} }, weft.GradConfig{})(x)
	free(x, w)
	wefttest.ExpectActive(t, rt, 0)
}
