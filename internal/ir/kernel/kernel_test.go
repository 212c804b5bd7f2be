package kernel_test

import (
	"bytes"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/ir/naive"
)

// center returns the kernel that reads bytes through the given strides, and stores
// the position of each row's greatest, and each byte less its row's sum. It also
// has a load and a reduction that nothing needs.
func center(dims layout.Shape, outer int, strides []int64) *kernel.Kernel {
	k := &kernel.Kernel{Dims: dims, Outer: outer, Buffers: []dtype.DType{dtype.Uint8, dtype.Uint8, dtype.Int32}}
	var b kernel.Builder
	read := func(op kernel.Op, t dtype.DType, a kernel.Access) kernel.Value {
		return b.Emit(kernel.Instr{Op: op, Type: t, Imm: uint64(k.AddAccess(a))})
	}
	unused := read(kernel.Load, dtype.Uint8, kernel.Access{Strides: make([]int64, len(dims))})
	x := read(kernel.Load, dtype.Uint8, kernel.Access{Offset: span / 2, Strides: strides})
	position := read(kernel.Index, dtype.Int32, kernel.Access{Buffer: kernel.NoBuffer, Strides: append(make([]int64, outer), dims[outer:].Strides()...)})
	k.Reductions = []kernel.Reduction{
		{Reducer: kernel.Fold(kernel.Mul, dtype.Uint8), Inputs: []kernel.Value{unused}},
		{Reducer: kernel.Fold(kernel.Add, dtype.Uint8), Inputs: []kernel.Value{x}},
		{Reducer: kernel.Extremum(kernel.Max, dtype.Uint8, dtype.Int32), Inputs: []kernel.Value{x, position}},
	}
	b.Reduced(dtype.Uint8, 0, 0)
	k.Stores = []kernel.Store{
		{Access: k.AddAccess(kernel.Access{Buffer: 1, Strides: dims.Strides()}), Value: b.Apply(kernel.Sub, x, b.Reduced(dtype.Uint8, 1, 0))},
		{Access: k.AddAccess(kernel.Access{Buffer: 2, Strides: append(dims[:outer].Strides(), make([]int64, len(dims)-outer)...)}), Value: b.Reduced(dtype.Int32, 2, 1)},
	}
	k.Body = b.Body
	return k
}

// span is the size of each buffer.
const span = 2048

func results(k *kernel.Kernel) []byte {
	memory := make([]byte, 3*span)
	for i := range span {
		memory[i] = byte(i * i % 7)
	}
	_ = naive.Run(k, []naive.Buffer{{Data: memory}, {Data: memory, Offset: span}, {Data: memory, Offset: 2 * span}}, nil) // it checks no index
	return memory
}

func TestRewritingKeepsTheResults(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		dims := make(layout.Shape, r.IntN(5))
		for d := range dims {
			dims[d] = 1 + r.IntN(3)
		}
		strides := dims.Strides()
		for range len(dims) * r.IntN(2) {
			strides[r.IntN(len(dims))] *= r.Int64N(5) - 2
		}
		k := center(dims, r.IntN(len(dims)+1), strides)
		key, rewritten := k.Key(), k.Clone()
		rewritten.Prune()
		rewritten.Simplify()
		if k.Key() != key || !bytes.Equal(results(k), results(rewritten)) {
			t.Fatalf("%+v\nis not the same as\n%+v", k, rewritten)
		}
		if len(rewritten.Body) != len(k.Body)-2 || len(rewritten.Reductions) != 2 || len(rewritten.Accesses) > 4 || slices.Contains(rewritten.Dims, 1) {
			t.Fatalf("too much is left of %+v", rewritten)
		}
	}
}

func TestSimplify(t *testing.T) {
	for _, c := range []struct {
		strides []int64
		dims    []int
		ordered bool
	}{
		{[]int64{60, 20, 0, 5, 1}, []int{6, 20}, true},
		{[]int64{-60, -20, 0, -5, -1}, []int{6, 20}, true},
		{[]int64{20, 40, 0, 6, 1}, []int{2, 3, 4, 5}, true},
		{[]int64{60, 20, 0, 1, 4}, []int{6, 5, 4}, false},
	} {
		k := center(layout.Shape{2, 3, 1, 4, 5}, 2, c.strides)
		k.Prune()
		k.Simplify()
		if ordered := k.Reductions[1].Reducer.Step != nil; !slices.Equal(k.Dims, c.dims) || ordered != c.ordered {
			t.Errorf("strides %v give dimensions %v, and a Step is %v", c.strides, k.Dims, ordered)
		}
	}
}

func TestAnalysis(t *testing.T) {
	k := center(layout.Shape{3, 5}, 1, []int64{5, 1})
	k.Prune()
	facts := k.Facts()
	if got := []kernel.Fact{facts[k.Stores[0].Value], facts[k.Stores[1].Value]}; !slices.Equal(got, []kernel.Fact{{Varies: 0b11, Pass: 1}, {Varies: 0b01, Pass: 1}}) {
		t.Errorf("the stored values have the facts %v", got)
	}
	passes, outer := k.Passes(facts)
	if len(passes) != 2 || !slices.Equal(passes[0].Reductions, []int{0, 1}) || !slices.Equal(passes[1].Stores, k.Stores[:1]) || !slices.Equal(outer, k.Stores[1:]) {
		t.Errorf("got the passes %v, and then %v", passes, outer)
	}
	if read, written := k.Traffic(); read != 15 || written != 15+3*4 {
		t.Errorf("it reads %d bytes and writes %d", read, written)
	}
}

func TestKeysTellKernelsApart(t *testing.T) {
	seen := make(map[string]int)
	for i, change := range []func(*kernel.Kernel){
		func(*kernel.Kernel) {},
		func(k *kernel.Kernel) { k.Dims[0]++ },
		func(k *kernel.Kernel) { k.Outer++ },
		func(k *kernel.Kernel) { k.Params++ },
		func(k *kernel.Kernel) { k.Buffers[0] = dtype.Int8 },
		func(k *kernel.Kernel) { k.Accesses[1].Buffer++ },
		func(k *kernel.Kernel) { k.Accesses[1].Offset++ },
		func(k *kernel.Kernel) { k.Accesses[1].Strides[1]++ },
		func(k *kernel.Kernel) { k.Body[0].Imm++ },
		func(k *kernel.Kernel) { k.Body[0].Type++ },
		func(k *kernel.Kernel) { k.Body.At(k.Stores[0].Value).Op++ },
		func(k *kernel.Kernel) { k.Body.At(k.Stores[0].Value).Args[0]-- },
		func(k *kernel.Kernel) { k.Reductions[1].Inputs[0]-- },
		func(k *kernel.Kernel) { k.Reductions[1].Reducer.Exact = false },
		func(k *kernel.Kernel) { k.Reductions[1].Reducer.Identity[0].Bits++ },
		func(k *kernel.Kernel) { k.Reductions[1].Reducer.Combine = k.Reductions[0].Reducer.Combine },
		func(k *kernel.Kernel) { k.Reductions[2].Reducer.Step = nil },
		func(k *kernel.Kernel) { k.Stores[0].Value-- },
		func(k *kernel.Kernel) { k.Stores[0].Access++ },
	} {
		k := center(layout.Shape{3, 5}, 1, []int64{5, 1})
		change(k)
		key := k.Key()
		if j, ok := seen[key]; ok {
			t.Errorf("changes %d and %d give one key", j, i)
		}
		if seen[key], k.Name = i, "another"; k.Key() != key {
			t.Error("the name is part of the key")
		}
	}
}

// Drivers merge in any order, so Combine must not care which pair came first.
func TestExtremumFindsTheFirst(t *testing.T) {
	values := []float64{math.Inf(-1), -1, math.Copysign(0, -1), 0, 1, math.Inf(1), math.NaN()}
	for op, sign := range map[kernel.Op]float64{kernel.Max: 1, kernel.Min: -1} {
		r := kernel.Extremum(op, dtype.Float64, dtype.Int64)
		for _, x := range values {
			early := []dtype.Scalar{dtype.Float(x), dtype.Int(0)}
			for _, y := range values {
				late, want := []dtype.Scalar{dtype.Float(y), dtype.Int(1)}, early
				if sign*y > sign*x || math.IsNaN(y) && !math.IsNaN(x) {
					want = late
				}
				for i, got := range [][]dtype.Scalar{
					naive.Call(r.Combine, early, late), naive.Call(r.Combine, late, early), naive.Call(r.Step, early, late),
					naive.Call(r.Combine, naive.Call(r.Step, r.Identity, late), naive.Call(r.Step, r.Identity, early)),
				} {
					if !slices.Equal(got, want) {
						t.Errorf("merge %d for the %s of %v and %v gives %v", i, r.Name, x, y, got)
					}
				}
			}
		}
	}
}
