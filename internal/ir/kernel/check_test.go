package kernel_test

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/lower/expand"
)

func expandedQuantised() *kernel.Kernel { return expand.Kernel(quantised(), expand.Target{}) }

func TestCheckRejectsDamage(t *testing.T) {
	type K = kernel.Kernel
	for _, c := range []struct {
		sound  func() *K
		damage func(k *K)
		want   string
	}{
		{softmax, func(k *K) { k.Dims[1] = 0 }, "is empty"},
		{softmax, func(k *K) { k.Dims = make([]int, 65) }, "65 dimensions"},
		{softmax, func(k *K) { k.Outer = 3 }, "3 of its 2 dimensions"},
		{softmax, func(k *K) { k.Outer = -1 }, "-1 of its 2 dimensions"},
		{softmax, func(k *K) { k.Buffers[0] = dtype.Invalid }, "a buffer has no valid type"},
		{softmax, func(k *K) { k.Params = -1 }, "-1 parameters"},
		{softmax, func(k *K) { k.Accesses[0].Strides = nil }, "0 strides for 2 dimensions"},
		{softmax, func(k *K) { k.Accesses[0].Buffer = 2 }, "buffer 2, of 2"},

		{softmax, func(k *K) { k.Body[3].Op = kernel.Invalid }, "no such op"},
		{softmax, func(k *K) { k.Body[3].Op = 255 }, "no such op"},
		{softmax, func(k *K) { k.Body[2].Type = dtype.Invalid }, "v3 = subtract: it has no valid type"},
		{softmax, func(k *K) { k.Body[3].Args[0] = 4 }, "not all defined before it"},
		{softmax, func(k *K) { k.Body[3].Args[0] = -1 }, "not all defined before it"},
		{softmax, func(k *K) { k.Body[3].Args[1] = 1 }, "2 operands, not 1"},
		{softmax, func(k *K) { k.Body[2].Args[1] = 0 }, "1 operands, not 2"},
		{softmax, func(k *K) { k.Body[3].Args[2] = 1 }, "a gap"},
		{softmax, func(k *K) { k.Body[2].Type = dtype.Float64 }, "operands are of [float32 float32], not [float64 float64]"},
		{softmax, func(k *K) { k.Body[2].Op = kernel.Xor }, "cannot give float32"},
		{softmax, func(k *K) { k.Body[2].Op = kernel.Shl }, "cannot give float32"},
		{softmax, func(k *K) { k.Body[2].Op = kernel.Lt }, "cannot give float32"},
		{softmax, func(k *K) { k.Body[3].Op = kernel.FromHalf }, "not [uint32]"},
		{softmax, func(k *K) { k.Body[3].Op = kernel.ToHalf }, "cannot give float32"},
		{quantised, func(k *K) { k.Body[2].Op = kernel.Bitcast }, "cannot give float32"},
		{quantised, func(k *K) { k.Body[3].Imm = 1 << 32 }, "v4 = const: it cannot give float32"},
		{histogram, func(k *K) { k.Body[2].Op, k.Body[2].Type = kernel.Div, dtype.Int64 }, "cannot give int64"},
		{histogram, func(k *K) { k.Body[3].Args[0] = 1 }, "not [bool int64 int64]"},

		{softmax, func(k *K) { k.Body[0].Imm = 2 }, "access 2, of 2"},
		{softmax, func(k *K) { k.Accesses[0].Buffer = kernel.NoBuffer }, "must have a buffer"},
		{softmax, func(k *K) { k.Buffers[0] = dtype.Int32 }, "loads float32 from a buffer of int32"},
		{quantised, func(k *K) { k.Body[1].Type = dtype.Int32 }, "loads int32 from a buffer of int8"},
		{expandedQuantised, func(k *K) { k.Buffers[1] = dtype.Uint8 }, "loads int32 from a buffer of uint8"},
		{quantised, func(k *K) { k.Body[1].Args[0] = 1 }, "not [int64]"},
		{quantised, func(k *K) { k.Params = 0 }, "parameter 0, of 0"},
		{runningArgmax, func(k *K) { k.Accesses[1].Buffer = 0 }, "an index's must not"},
		{softmax, func(k *K) { k.Body[0].Op = kernel.Index }, "cannot give float32"},

		{softmax, func(k *K) { k.Reductions = k.Reductions[:1] }, "no accumulator 0 of reduction 1"},
		{softmax, func(k *K) { k.Body[1].Imm = 1 }, "no accumulator 1 of reduction 0"},
		{softmax, func(k *K) { k.Reductions[0].Inputs[0] = 3 }, "comes before v3"},
		{softmax, func(k *K) { k.Reductions[0].Inputs[0] = 7 }, "reduction 0 has inputs"},
		{runningArgmax, func(k *K) { k.Reductions[0].Inputs[1] = 1 }, "inputs of [int32 int32] for accumulators of [int32 int64]"},
		{runningArgmax, func(k *K) { k.Body[2].Imm = 0 }, "its accumulator is of int32"},
		{softmax, func(k *K) { k.Reductions[0].Reducer = nil }, "lacks an identity"},
		{softmax, func(k *K) { k.Reductions[0].Reducer.Identity[0].Type = dtype.Invalid }, "identity of max has no valid type"},
		{softmax, func(k *K) { k.Reductions[0].Reducer.Combine.Body[1].Imm = 2 }, "no float32 at position 2"},
		{softmax, func(k *K) { k.Reductions[0].Reducer.Combine.Body[1].Op = kernel.Load }, "only its parameters"},
		{softmax, func(k *K) { k.Reductions[0].Reducer.Combine.Results = nil }, "returns [] for accumulators"},
		{runningArgmax, func(k *K) { k.Reductions[0].Reducer.Step.Results[0] = 2 }, "returns [int64 int64]"},
		{softmax, func(k *K) { k.Reductions[1].Scan = true }, "a scan and another reduction"},
		{quantised, func(k *K) { k.Reductions[0].Scan = true }, "a scan along 2 inner dimensions"},

		{softmax, func(k *K) { k.Stores = nil }, "stores nothing"},
		{softmax, func(k *K) { k.Stores[0].Access = 2 }, "no access 2"},
		{softmax, func(k *K) { k.Stores[0].Value = 7 }, "no v7"},
		{softmax, func(k *K) { k.Buffers[1] = dtype.Float16 }, "writes float32 to a buffer of float16"},
		{expandedQuantised, func(k *K) { k.Buffers[2] = dtype.Float16 }, "writes float32 to a buffer of float16"},
		{softmax, func(k *K) { k.Accesses[1].Strides[0] = 0 }, "do not suit 1 outer"},
		{softmax, func(k *K) { k.Accesses[1].Strides[1] = 0 }, "different values to one place"},
		{softmax, func(k *K) { k.Stores[0].Access = 0 }, "both loaded and stored"},
		{histogram, func(k *K) { k.Accesses[1].Strides[0] = 1 }, "do not suit 0 outer"},
		{histogram, func(k *K) { k.Stores[0].Offset = 3 }, "v3 is not an int64"},
		{histogram, func(k *K) { k.Stores[0].Offset = 0 }, "merges, and does not scatter"},
		{histogram, func(k *K) { k.Stores = append(k.Stores, k.Stores[0]) }, "beside another store"},
		{histogram, func(k *K) { k.Stores[0].Merge = kernel.Fold(kernel.Add, dtype.Int32) }, "with a reducer of [int32]"},
		{histogram, func(k *K) { k.Stores[0].Merge.Combine = nil }, "lacks an identity"},
		{histogram, func(k *K) { k.Stores[0].Value, k.Buffers[1] = 3, dtype.Bool }, "fewer than 4 bytes"},

		{average, func(k *K) { k.Outer = 0 }, "one inner dimension"},
		{average, func(k *K) { k.Recurrence = nil }, "no carry 0"},
		{average, func(k *K) { k.Recurrence.Carries[0].Next = 8 }, "not values of one type"},
		{average, func(k *K) { k.Recurrence.Carries[0].Init = 3 }, "changes from step to step"},
		{average, func(k *K) { k.Stores[1].Value = 7 }, "needs what only a step reads"},
		{average, func(k *K) { k.Recurrence.While = true }, "a bool as its first carry"},
		{doubling, func(k *K) { k.Dims[0] = 5 }, "cannot count its steps"},

		{topPositions, func(k *K) { k.Body = softmax().Body }, "both a routine and"},
		{topPositions, func(k *K) { k.Call.Routine = nil }, "lacks a routine"},
		{topPositions, func(k *K) { k.Call.Args[0] = layout.Dense(dtype.Float32, nil) }, "argument 0 has the shape"},
		{topPositions, func(k *K) { k.Call.Args[0] = layout.New(dtype.Float32, layout.Shape{3, 8}, []int64{1, 3}) }, "not dense"},
		{topPositions, func(k *K) { k.Call.Routine = kernel.Sort{Keep: 3} }, "results are not those of sort"},
		{topPositions, func(k *K) { k.Call.Results[1] = nil }, "none of its results"},
		{topPositions, func(k *K) { k.Buffers[1] = dtype.Int32 }, "its call needs [float32 int64]"},
		{topPositions, func(k *K) { k.Dims[1]++ }, "its call needs [3 8]"},
	} {
		k := c.sound()
		if err := k.Check(); err != nil {
			t.Fatal(err)
		}
		c.damage(k)
		if text, err := k.String(), k.Check(); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q for\n%s", err, c.want, text)
		}
	}
}

// Whatever the damage, checking and printing do not panic. What passes can be
// expanded, and then passes again.
func TestCheckSurvivesRandomDamage(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	const trials = 5000
	passed := 0
	for trial := range trials {
		k := []func() *kernel.Kernel{softmax, quantised, histogram, runningArgmax, average, doubling}[trial%6]()
		in, small := &k.Body[r.IntN(len(k.Body))], r.IntN(10)-1
		switch r.IntN(7) {
		case 0:
			in.Op = kernel.Op(r.IntN(int(kernel.FMA))) // the later ones are not for expansion's input
		case 1:
			in.Type = dtype.DType(r.IntN(16))
		case 2:
			in.Args[r.IntN(3)] = kernel.Value(small)
		case 3:
			in.Imm = uint64(small)
		case 4:
			k.Outer = small
		case 5:
			k.Stores[0].Access = small
		case 6:
			k.Stores[0].Offset = kernel.Value(small)
		}
		if text := k.String(); k.Check() == nil {
			passed++
			if err := expand.Kernel(k, expand.Target{}).Check(); err != nil {
				t.Fatalf("%v, after expanding\n%s", err, text)
			}
		}
	}
	if passed < trials/20 || passed > trials/2 {
		t.Errorf("%d of %d damaged kernels passed", passed, trials)
	}
}
