package cuda

import (
	"strings"
	"testing"
	"time"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/backend/access"
	"github.com/weft/weft/internal/backend/driver"
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/testkit/gputest"
)

var plainProduct = gputest.Case{Program: "x @ y", Shapes: [][]int{{21, 19}, {19, 34}}}

func TestProducts(t *testing.T) {
	rt := openRuntime(t)
	for _, c := range []gputest.Case{
		{Program: "x @ y", Schedule: "cuBLAS\n", Shapes: plainProduct.Shapes},
		{Program: "x.T @ y", Schedule: "cuBLAS\n", Shapes: [][]int{{19, 21}, {19, 34}}},
		{Program: "x @ y.T", Schedule: "cuBLAS\n", Shapes: [][]int{{21, 19}, {34, 19}}},
		{Program: "x[2:, 1:-3] @ y[:15, 5:]", Schedule: "cuBLAS\n", Shapes: plainProduct.Shapes},
		{Program: "x @ x.T", Schedule: "cuBLAS\n", Shapes: [][]int{{21, 19}}},
		{Program: "x @ y", Schedule: "cuBLAS\n", Shapes: [][]int{{2, 3, 21, 19}, {2, 3, 19, 34}}},
		{Program: "x @ y", Schedule: "cuBLAS\n", Shapes: [][]int{{21, 19}, {3, 19, 34}}},
		{Program: "maximum(x @ y + y[0], 0)", Schedule: "cuBLAS, then", Shapes: plainProduct.Shapes},
		{Program: "p = x @ y; p, p.T * 2", Schedule: "cuBLAS", Shapes: plainProduct.Shapes},
		{Program: "sum(x[:, :, None] * y[None], axis=3)", Schedule: "cuBLAS, then", Shapes: [][]int{{21, 3, 19}, {3, 34, 19}}}, // the batch is in the middle
		{Program: "sum(float64(x)[:, None] * float64(y)[None], axis=2)", Schedule: "tiles of", Shapes: [][]int{{21, 19}, {34, 19}}},
		{Program: "x @ y", Schedule: "tiles of", Shapes: [][]int{{2, 1, 21, 19}, {3, 19, 34}}},
		{Program: "x[::-1] @ y", Schedule: "tiles of", Shapes: plainProduct.Shapes},
		{Program: "x[:, ::2] @ y[::2]", Schedule: "tiles of", Shapes: plainProduct.Shapes},
	} {
		if plan := c.Compare(t, rt); !strings.Contains(plan, c.Schedule) {
			t.Errorf("%s of %v lacks %q:\n%s", c.Program, c.Shapes, c.Schedule, plan)
		}
	}
}

func TestListingOfAProduct(t *testing.T) {
	var b kernel.Builder
	load := func(access uint64) kernel.Value {
		return b.Emit(kernel.Instr{Op: kernel.Load, Type: dtype.Float32, Imm: access})
	}
	term := b.Apply(kernel.Mul, load(0), load(1))
	negated := b.Apply(kernel.Neg, b.Reduced(dtype.Float32, 0, 0))
	k := &kernel.Kernel{
		Dims: []int{16, 16, 16}, Outer: 2, Buffers: []dtype.DType{dtype.Float32, dtype.Float32}, Body: b.Body,
		Accesses:   []kernel.Access{{Strides: []int64{16, 0, 1}}, {Strides: []int64{0, 1, 16}}, {Buffer: 1, Strides: []int64{16, 1, 0}}},
		Reductions: []kernel.Reduction{{Reducer: kernel.Fold(kernel.Add, dtype.Float32), Inputs: []kernel.Value{term}}},
		Stores:     []kernel.Store{{Access: 2, Value: negated}},
	}
	listing := must(access.HAL.Compile(openDevice(t), k, driver.Request{})).(*product).Listing()
	if !strings.HasPrefix(listing, "// cuBLAS: {Type:float32") || !strings.Contains(listing, "void stage0(") {
		t.Errorf("got\n%s", listing)
	}
}

// multiply returns a sum of 16 terms of x·1, and whether cuBLAS made it.
func multiply(t *testing.T, rt *weft.Runtime, of weft.DType, x float64) (sum float64, byLibrary bool) {
	cpu := rt.On(rt.Devices()[0])
	a, b := cpu.Full(of, x, 16, 16).To(rt.DefaultDevice()), cpu.Ones(of, 16, 16).To(rt.DefaultDevice())
	p := weft.Compile(rt, func(in ...*weft.Array) []*weft.Array { return []*weft.Array{in[0].MatMul(in[1])} })
	sums := must(p.Call(t.Context(), a, b))[0].To(cpu.DefaultDevice()).AsType(weft.Float64)
	return must(weft.Item[float64](sums.Min())), strings.Contains(must(p.Explain(t.Context(), a, b)), "cuBLAS")
}

const fine = 1 + 1.0/(1<<15) // which TF32 rounds to 1

func TestTypesOfProduct(t *testing.T) {
	_, ampere, turing := openBoth(t)
	for _, c := range []struct {
		rt        *weft.Runtime
		of        weft.DType
		x         float64
		byLibrary bool
	}{
		{ampere, weft.Float32, fine, true}, {ampere, weft.Float64, 1 + 1.0/(1<<40), true}, {ampere, weft.Float16, 1.5, true},
		{ampere, weft.BFloat16, 1.5, true}, {turing, weft.BFloat16, 1.5, false}, {ampere, weft.Int32, 3, false},
	} {
		if sum, byLibrary := multiply(t, c.rt, c.of, c.x); sum != 16*c.x || byLibrary != c.byLibrary {
			t.Errorf("%v on %v: got %v, and by cuBLAS is %v", c.of, c.rt.DefaultDevice(), sum, byLibrary)
		}
	}
}

func TestKeplerHasGeneratedProducts(t *testing.T) {
	if sum, byLibrary := multiply(t, openRuntime(t, func(d *device) { d.capability = 37 }), weft.Float32, fine); sum != 16*fine || byLibrary {
		t.Errorf("got %v, and by cuBLAS is %v", sum, byLibrary)
	}
}

func TestLongBatchOfProducts(t *testing.T) {
	c := gputest.Case{Program: "x @ y", Shapes: [][]int{{1<<16 + 1, 8, 4}, {1<<16 + 1, 4, 8}}}
	if plan := c.Compare(t, openRuntime(t)); !strings.Contains(plan, "cuBLAS") {
		t.Errorf("cuBLAS is not used:\n%s", plan)
	}
}

func TestTF32IfAsked(t *testing.T) {
	t.Setenv("WEFT_CUDA_TF32", "1")
	if sum, _ := multiply(t, openRuntime(t), weft.Float32, fine); sum != 16 {
		t.Errorf("got %v", sum)
	}
	t.Setenv("WEFT_CUDA_TF32", "please")
	if _, err := discover(); err == nil || !strings.Contains(err.Error(), "WEFT_CUDA_TF32") {
		t.Errorf("got %v", err)
	}
}

func TestWithoutCuBLAS(t *testing.T) {
	if inChild(t, "WEFT_CUBLAS_LIBRARY=/no/such/libcublas.so") {
		if sum, byLibrary := multiply(t, openRuntime(t), weft.Float32, fine); sum != 16*fine || byLibrary {
			t.Errorf("got %v, and by cuBLAS is %v", sum, byLibrary)
		}
	}
}

func TestTunerTriesGeneratedProducts(t *testing.T) {
	double, rt, _ := openBoth(t)
	tuner := must(rt.Optimize(weft.TuneConfig{MaxTrials: 1, Budget: time.Minute}))
	launches, products := double.Calls("cuLaunchKernel"), double.Calls("cublasGemmStridedBatchedEx")
	plainProduct.Compare(t, rt)
	if succeeds(t, tuner.Close()); double.Calls("cuLaunchKernel") == launches || double.Calls("cublasGemmStridedBatchedEx") == products {
		t.Error("one of the two was not tried")
	}
}
