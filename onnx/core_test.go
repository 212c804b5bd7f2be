package onnx_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/weft/weft"
	ot "github.com/weft/weft/internal/testkit/onnxtest"
	"github.com/weft/weft/internal/testkit/testenv"
	"github.com/weft/weft/internal/testkit/testrt"
)

// coreSweep is one model of many separate nodes. Each op is there twice: on inputs, which only the device
// sees, and on constants, which the host folds if they are integers.
type coreSweep struct {
	graph ot.Graph
	in    ot.Arrays
}

func (s *coreSweep) add(op string, attrs ot.Attrs, operands ...*weft.Array) {
	var inputs, constants []string
	for _, x := range operands {
		name, lengths := fmt.Sprint("x", len(s.in)), []any{}
		for _, n := range x.Shape() {
			lengths = append(lengths, n)
		}
		s.in[name], inputs, constants = x, append(inputs, name), append(constants, "c"+name)
		s.graph.Inputs = append(s.graph.Inputs, ot.Port(name, x.DType(), lengths...))
		s.graph.Constants = append(s.graph.Constants, ot.Array("c"+name, x))
	}
	for _, names := range [][]string{inputs, constants} {
		y := fmt.Sprint(op, "_", operands[0].DType(), "_", names[0])
		s.graph.Nodes = append(s.graph.Nodes, ot.Node(op, strings.Join(names, " "), y, attrs))
		s.graph.Outputs = append(s.graph.Outputs, ot.Untyped(y)...)
	}
}

func (s *coreSweep) compare(t *testing.T, rt *weft.Runtime) {
	t.Helper()
	ot.Runtime.Compare(t, rt, ot.Model{Opset: 21, Graph: s.graph}, 1e-6, s.in)
}

func TestIntegersAgreeOnTheHostAndTheDevice(t *testing.T) {
	rt := testrt.Open(t)
	types := []weft.DType{weft.Int32, weft.Int64, weft.Uint8, weft.Int8, weft.Int16, weft.Uint16, weft.Uint32, weft.Uint64}
	for _, from := range types[:testenv.Scale(3, len(types))] {
		s, top := &coreSweep{in: ot.Arrays{}}, int64(1)<<(8*from.Size()-1)
		a := weft.FromSlice(rt, []int64{0, 1, top - 1, top, -1, 7, -7, -7}).AsType(from)
		b := weft.FromSlice(rt, []int64{3, 2, 5, 2, -3, -2, 2, -7}).AsType(from)
		for _, op := range strings.Fields("Add Sub Mul Div Mod Equal Less GreaterOrEqual") {
			s.add(op, nil, a, b)
		}
		s.add("Abs", nil, a)
		for _, to := range append(types[:len(types):len(types)], weft.Bool, weft.Float32) {
			s.add("Cast", ot.Attrs{"to": ot.DataType(to)}, a)
		}
		s.compare(t, rt)
	}
}

func TestBoundsAtTheExtremes(t *testing.T) {
	rt, r, s := testrt.Open(t), rand.New(rand.NewPCG(5, 6)), &coreSweep{in: ot.Arrays{}}
	list := func(choices ...int64) *weft.Array { return rt.Full(weft.Int64, oneOf(r, choices...), 1) }
	for range testenv.Scale(8, 40) {
		// ONNX Runtime departs from the standard if a negative step ends at the greatest int64, so that is left out.
		s.add("Slice", nil, rt.Arange(weft.Int64, oneOf(r, 0, 1, 5, 5)), list(0, 2, -1, -6, 9, math.MaxInt64, math.MinInt64),
			list(0, 2, -1, -6, 9, math.MaxInt64-1, math.MinInt64), list(0, -1), list(1, 1, -1, -1, 2, -2, math.MaxInt64, math.MinInt64))
	}
	infinities := weft.FromSlice(rt, []float64{math.Inf(-1), 2, math.Inf(1)})
	for _, to := range []weft.DType{weft.Float16, weft.Float32, weft.Float64} {
		s.add("Clip", nil, infinities.AsType(to))
		s.add("Clip", nil, infinities.AsType(to), rt.Scalar(to, 0))
	}
	s.compare(t, rt)
}

func TestARangeOfLargeIntegers(t *testing.T) {
	rt := testrt.Open(t)
	m := modelOf(nil, messages{ot.Scalar("start", int64(1<<60)), ot.Scalar("limit", int64(1<<60+5)), ot.Scalar("step", int64(2))},
		ot.Node("Range", "start limit step", "range"), ot.Node("Sub", "range start", "y"))
	mustPrint(t, m.Load(t, rt).Apply()[0], "[0 2 4]")
}

func TestAScaleMustSuitItsNorm(t *testing.T) {
	rt := testrt.Open(t)
	m := modelOf(messages{ot.Port("x", weft.Float32, 1, "n", 2)}, messages{ot.Array("scale", rt.Ones(weft.Float32, 256, 2))},
		ot.Node("LayerNormalization", "x scale", "y")).Load(t, rt)
	mustFail(t, m.Apply(rt.Ones(weft.Float32, 1, 5, 2))[0].Err(), weft.ErrShape) // though it is padded to the scale's length
}

func TestAWholePowerOfIntegersIsExact(t *testing.T) {
	rt := testrt.Open(t)
	got, err := nodeCase{op: "Pow", opset: 21, in: operands(rt.Full(weft.Int64, 1<<30+1, 1), rt.Scalar(weft.Float32, 2))}.call(t, rt)
	if err != nil {
		t.Fatal(err)
	}
	mustPrint(t, got["y"], "[1152921506754330625]")
}
