package onnx_test

import (
	"fmt"
	"slices"
	"sync"
	"testing"

	"github.com/weft/weft"
	ot "github.com/weft/weft/internal/testkit/onnxtest"
	"github.com/weft/weft/internal/testkit/testrt"
	"github.com/weft/weft/onnx"
)

const memoryLayers, memoryWidth, memoryLayerBytes = 12, 512, 512 * 512 * 4

// memoryModel multiplies a row of ones by 2 in each layer. Every other one reads its weight transposed.
func memoryModel(t *testing.T, rt *weft.Runtime) *onnx.Model {
	g := ot.Graph{Inputs: []ot.Message{ot.Port("x0", weft.Float32, "batch", memoryWidth)}, Outputs: ot.Untyped(fmt.Sprint("x", memoryLayers))}
	weight := slices.Repeat([]float32{2.0 / memoryWidth}, memoryWidth*memoryWidth)
	for i := range memoryLayers {
		g.Constants = append(g.Constants, ot.Tensor(fmt.Sprint("w", i), weight, memoryWidth, memoryWidth))
		g.Nodes = append(g.Nodes, ot.Node("Gemm", fmt.Sprintf("x%d w%[1]d", i), fmt.Sprint("x", i+1), ot.Attrs{"transB": i % 2}))
	}
	return ot.Model{Opset: 17, Graph: g}.Load(t, rt)
}

func TestPackingNeverHoldsAllWeightsTwice(t *testing.T) {
	for _, inside := range []bool{false, true} {
		rt := testrt.Open(t, weft.WithDefaultDevice("cpu"))
		m, pool := memoryModel(t, rt), rt.DefaultDevice().Allocator()
		apply := func(x *weft.Array) *weft.Array { return m.Apply(x)[0] }
		first := apply
		if inside {
			first = weft.JIT(rt, apply)
		}
		mustPrint(t, first(rt.Ones(weft.Float32, 1, memoryWidth)).Min(), "4096.0")
		mustPrint(t, apply(rt.Ones(weft.Float32, 16, memoryWidth)).Min(), "4096.0")
		// Up to three are packed at a time.
		if s := pool.Stats(); s.Peak > (memoryLayers+4)*memoryLayerBytes || s.Active+s.Cached > (memoryLayers+1)*memoryLayerBytes {
			t.Errorf("inside a function %v: %+v for %d bytes of weights", inside, s, memoryLayers*memoryLayerBytes)
		}
		if m.Close(); !inside && pool.Stats().Cached+activeBytes(rt, memoryLayerBytes) > memoryLayerBytes {
			t.Errorf("a closed model leaves %+v", pool.Stats())
		}
	}
}

func TestFirstCallsWithManyShapesAtOnce(t *testing.T) {
	rt := testrt.Open(t)
	m := memoryModel(t, rt)
	results := make([]*weft.Array, 6)
	var calls sync.WaitGroup
	for i := range results {
		calls.Go(func() { results[i] = m.Apply(rt.Ones(weft.Float32, 1+i, memoryWidth))[0] })
	}
	calls.Wait()
	for _, y := range results {
		mustPrint(t, y.Min(), "4096.0")
	}
}
