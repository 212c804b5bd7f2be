package onnx_test

import (
	"context"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/weft/weft"
	ot "github.com/weft/weft/internal/testkit/onnxtest"
	"github.com/weft/weft/internal/testkit/testrt"
)

var controlConstants = messages{
	ot.Scalar("true", true), ot.Scalar("zero", float32(0)), ot.Scalar("limit", float32(40)), ot.Scalar("five", int64(5)), ot.Scalar("none", int64(0)),
	ot.Scalar("endless", int64(math.MaxInt64)), ot.Tensor("first", []int64{0}), ot.Tensor("unit", []int64{1}),
}

func controlModel(outputs string, nodes ...ot.Message) ot.Model {
	m := modelOf(messages{ot.Port("x", weft.Float32, "n"), ot.Port("count", weft.Int64)}, controlConstants, nodes...)
	m.Outputs = ot.Untyped(outputs)
	return m
}

func side(output string, nodes ...ot.Message) ot.Graph {
	return ot.Graph{Nodes: nodes, Outputs: ot.Untyped(output)}
}

func ifNode(test, output string, then, otherwise ot.Graph) ot.Message {
	return ot.Node("If", test, output, ot.Attrs{"then_branch": then, "else_branch": otherwise})
}

// loopNode has one carry. Its body takes i, on and c.
func loopNode(inputs, outputs, results string, nodes ...ot.Message) ot.Message {
	in := messages{ot.Port("i", weft.Int64), ot.Port("on", weft.Bool), ot.Port("c", weft.Float32, "m")}
	return ot.Node("Loop", inputs, outputs, ot.Attrs{"body": ot.Graph{Inputs: in, Nodes: nodes, Outputs: ot.Untyped(results)}})
}

func sumNode(x, y string) ot.Message { return ot.Node("ReduceSum", x, y, ot.Attrs{"keepdims": 0}) }

func TestControlFlow(t *testing.T) {
	rt := testrt.Open(t)
	positive := messages{sumNode("x", "sum"), ot.Node("Greater", "sum zero", "test")}
	exp, twice := side("a", ot.Node("Exp", "x", "a")), side("b", ot.Node("Concat", "x x", "b", ot.Attrs{"axis": 0}))
	goesOn, doubled := ot.Node("Identity", "on", "next"), ot.Node("Add", "c c", "d")
	untilLarge := messages{doubled, ot.Node("Abs", "d", "abs"), sumNode("abs", "s"), ot.Node("Less", "s limit", "next")}
	for name, c := range map[string]struct {
		model ot.Model
		// whole says that no value is needed on the host, so the model can be part of a compiled function.
		whole bool
	}{
		"a branch on data":         {controlModel("y", append(positive, ifNode("test", "y", exp, side("b", ot.Node("Neg", "x", "b"))))...), true},
		"sides of two shapes":      {controlModel("y", append(positive, ifNode("test", "y", exp, twice))...), false},
		"a branch on a setting":    {controlModel("y", ot.Node("Less", "count five", "test"), ifNode("test", "y", exp, side("b", ot.Node("Neg", "x", "b")))), true},
		"a branch on a shape":      {controlModel("y", ot.Node("Size", "x", "size"), ot.Node("Less", "size five", "test"), ifNode("test", "y", exp, twice)), true},
		"a fixed count":            {controlModel("y ys", loopNode("five true x", "y ys", "next d s", goesOn, doubled, sumNode("d", "s"))), true},
		"a count from an input":    {controlModel("y", loopNode("count _ x", "y", "next d", goesOn, doubled)), true},
		"stacks of such a count":   {controlModel("y ys", loopNode("count true x", "y ys", "next d s", goesOn, doubled, sumNode("d", "s"))), false},
		"a condition":              {controlModel("y", loopNode("_ true x", "y", "next d", untilLarge...)), true},
		"a condition and a count":  {controlModel("y", loopNode("five true x", "y", "next d", untilLarge...)), true},
		"a count and a break":      {controlModel("y", loopNode("five _ x", "y", "next d", untilLarge...)), true},
		"a break alone":            {controlModel("y", loopNode("_ _ x", "y", "next d", untilLarge...)), true},
		"a while loop of PyTorch":  {controlModel("y", loopNode("endless true x", "y", "next d", untilLarge...)), true},
		"stacks until a condition": {controlModel("y ys", loopNode("endless true x", "y ys", "next d s", untilLarge...)), false},
		"a carry that grows":       {controlModel("y", loopNode("five true x", "y", "next d", goesOn, ot.Node("Concat", "c x", "d", ot.Attrs{"axis": 0}))), true},
		"growth until a condition": {controlModel("y", loopNode("_ true x", "y", "next d", append(messages{ot.Node("Concat", "c c", "d", ot.Attrs{"axis": 0})}, untilLarge[1:]...)...)), false},
		"a slice by the step": {controlModel("y", loopNode("five true x", "y", "next d", goesOn,
			ot.Node("Unsqueeze", "i first", "end"), ot.Node("Slice", "x first end", "part"), sumNode("part", "s"), ot.Node("Add", "c s", "d"))), true},
		"a branch in a loop": {controlModel("y", loopNode("count true x", "y", "next d", goesOn, sumNode("c", "s"), ot.Node("Greater", "s zero", "test"),
			ifNode("test", "d", side("a", ot.Node("Sub", "c limit", "a")), side("b", ot.Node("Add", "c x", "b"))))), true},
		"a window from an input": {controlModel("y", ot.Node("Unsqueeze", "count first", "start"), ot.Node("Add", "start unit", "end"), ot.Node("Slice", "x start end", "y")), false},
	} {
		t.Run(name, func(t *testing.T) {
			r, m := rand.New(rand.NewPCG(12, 13)), c.model.Load(t, rt)
			var inputs []ot.Arrays
			for i := range 6 {
				x, count := ot.Normal(rt, r, 3+i/2*2), rt.Scalar(weft.Int64, 1+i*3%7)
				inputs = append(inputs, ot.Arrays{"x": x, "count": count})
				want, err := weft.Compile(rt, m.Apply).Call(t.Context(), x, count)
				if !c.whole {
					mustFail(t, err, weft.ErrTracer, "use Call")
					continue
				} else if err != nil {
					t.Fatal(err)
				}
				for j, got := range m.Apply(x, count) {
					if err := ot.Agree(got, want[j], 1e-6); err != nil {
						t.Error(err)
					}
				}
			}
			ot.Runtime.Compare(t, rt, c.model, 1e-5, inputs...)
		})
	}
}

func TestALoopOfNoSteps(t *testing.T) {
	rt := testrt.Open(t)
	for _, count := range []string{"none", "count"} {
		m := controlModel("y ys", loopNode(count+" true x", "y ys", "on d d", ot.Node("Add", "c c", "d"))).Load(t, rt)
		out := m.Apply(rt.Ones(weft.Float32, 2), rt.Scalar(weft.Int64, -1))
		if mustPrint(t, out[0], "[1. 1.]"); out[1].Rank() != 2 || out[1].Dim(0) != 0 || out[1].Dim(1) != 2 {
			t.Errorf("the stack has shape %v", out[1].Shape())
		}
	}
}

func TestValuesAreCompiledForOnlyWhereShapesNeedThem(t *testing.T) {
	rt := testrt.Open(t)
	x := rt.Arange(weft.Float32, 50)
	window := controlModel("y", ot.Node("Unsqueeze", "count first", "start"), ot.Node("Add", "start unit", "end"), ot.Node("Slice", "x start end", "y"))
	loop := controlModel("y", loopNode("count true x", "y", "on d", ot.Node("Add", "c x", "d")))
	for _, file := range []ot.Model{window, loop} {
		m := file.Load(t, rt)
		m.Apply(x, rt.Scalar(weft.Int64, 1))
		before := rt.Stats().Traces
		for count := range 20 {
			if err := m.Apply(x, rt.Scalar(weft.Int64, count))[0].Err(); err != nil {
				t.Fatal(err)
			}
		}
		if n := rt.Stats().Traces - before; n > 0 {
			t.Errorf("20 values took %d more traces", n)
		}
	}
}

func TestLoopsObeyTheContext(t *testing.T) {
	rt := testrt.Open(t)
	sine := ot.Node("Sin", "c", "d")
	for _, inputs := range []string{"_ true x", "endless true x", "count _ x"} {
		m := controlModel("y", loopNode(inputs, "y", "on d", sine)).Load(t, rt)
		ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
		out, err := m.Call(ctx, ot.Arrays{"x": rt.Ones(weft.Float32, 3), "count": rt.Scalar(weft.Int64, math.MaxInt64)})
		if err == nil {
			err = out["y"].Wait(t.Context())
		}
		mustFail(t, err, context.DeadlineExceeded)
		cancel()
	}
}

func TestAnEndlessLoopThatGrowsIsRefused(t *testing.T) {
	rt := testrt.Open(t)
	m := controlModel("y", loopNode("endless true x", "y", "on d", ot.Node("Concat", "c x", "d", ot.Attrs{"axis": 0}))).Load(t, rt)
	mustFail(t, m.Apply(rt.Ones(weft.Float32, 1), rt.Scalar(weft.Int64, 0))[0].Err(), weft.ErrUnsupported, "limit of 10000 steps")
}

func TestScanAttributes(t *testing.T) {
	rt, r := testrt.Open(t), rand.New(rand.NewPCG(14, 15))
	body := ot.Graph{
		Inputs:  messages{ot.Port("c", weft.Float32, 3), ot.Port("row", weft.Float32, 3)},
		Nodes:   messages{ot.Node("Add", "c row", "d"), ot.Node("Mul", "d init", "e")},
		Outputs: messages{ot.Port("d", weft.Float32, 3), ot.Port("e", weft.Float32, 3)},
	}
	for bits := range 16 {
		bit := func(i int) []int { return []int{bits >> i & 1} }
		m := modelOf(messages{ot.Port("init", weft.Float32, 3), ot.Port("x", weft.Float32, "a", "b")}, nil, ot.Node("Scan", "init x", "y ys", ot.Attrs{
			"body": body, "num_scan_inputs": 1,
			"scan_input_axes": bit(0), "scan_input_directions": bit(1), "scan_output_axes": bit(2), "scan_output_directions": bit(3),
		}))
		m.Outputs = ot.Untyped("y ys")
		ot.Runtime.Compare(t, rt, m, 1e-6, ot.Arrays{"init": ot.Normal(rt, r, 3), "x": ot.Normal(rt, r, 5, 3).MoveAxis(0, bits&1)})
	}
}

func TestWorkOnConstantsObeysTheContext(t *testing.T) {
	rt := testrt.Open(t)
	m := modelOf(vectorInput, messages{ot.Scalar("start", int64(0)), ot.Scalar("step", int64(1)), ot.Scalar("end", int64(1<<44))},
		ot.Node("Range", "start end step", "all"), ot.Node("ReduceMax", "all", "shape"), ot.Node("Reshape", "x shape", "y")).Load(t, rt)
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	_, err := m.Call(ctx, ot.Arrays{"x": rt.Ones(weft.Float32, 2)})
	mustFail(t, err, context.DeadlineExceeded)
}

func TestASettingChoosesOneSide(t *testing.T) {
	rt := testrt.Open(t)
	m := controlModel("y", ot.Node("Less", "count five", "test"),
		ifNode("test", "y", side("a", ot.Node("Tanh", "x", "a")), side("b", ot.Node("Cos", "x", "b")))).Load(t, rt)
	text, err := m.Explain(t.Context(), ot.Arrays{"x": rt.Ones(weft.Float32, 3), "count": rt.Scalar(weft.Int64, 1)})
	if err != nil || !strings.Contains(text, "tanh") || strings.Contains(text, "cos") {
		t.Errorf("got %v, and the explanation\n%s", err, text)
	}
}

// Each loop is tried in more than one way, so the work on an error in the innermost grows fast with their depth.
func TestAnErrorDeepInLoopsIsReported(t *testing.T) {
	rt, inner := testrt.Open(t), ot.Node("Reshape", "c five", "d")
	for range 13 {
		inner = loopNode("unit true c", "d", "on d", inner)
	}
	m := controlModel("d", ot.Node("Identity", "x", "c"), inner).Load(t, rt)
	mustFail(t, m.Apply(rt.Ones(weft.Float32, 3), rt.Scalar(weft.Int64, 0))[0].Err(), weft.ErrShape, "cannot reshape")
}
