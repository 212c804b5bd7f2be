package onnx_test

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"reflect"
	"runtime"
	"strings"
	"sync"
	"testing"
	"testing/iotest"

	"github.com/weft/weft"
	ot "github.com/weft/weft/internal/testkit/onnxtest"
	"github.com/weft/weft/internal/testkit/testrt"
	"github.com/weft/weft/onnx"
)

// dense is relu(x @ w + mask), for a batch of sequences.
func dense(w *weft.Array) ot.Model {
	m := modelOf(
		messages{ot.Port("x", weft.Float32, "batch", "seq", w.Dim(0)), ot.Port("mask", weft.Float32, "batch", "seq", 1)},
		messages{ot.Array("w", w)},
		ot.Node("MatMul", "x w", "p"), ot.Node("Add", "p mask", "s"), ot.Node("Relu", "s", "y"),
	)
	m.Outputs = messages{ot.Port("y", weft.Float32, "batch", "seq", w.Dim(1))}
	return m
}

func TestWrongInputs(t *testing.T) {
	rt := testrt.Open(t)
	m, ones := dense(rt.Ones(weft.Float32, 3, 2)).Load(t, rt), func(shape ...int) *weft.Array { return rt.Ones(weft.Float32, shape...) }
	mask := ones(2, 5, 1)
	for _, c := range []struct {
		in   ot.Arrays
		kind error
		text string
	}{
		{ot.Arrays{"mask": mask}, weft.ErrArgument, `input "x" is missing; it must be float32(batch, seq, 3)`},
		{ot.Arrays{"X": ones(2, 5, 3), "mask": mask}, weft.ErrArgument, `no input "X"; its inputs are ["x" "mask"]`},
		{ot.Arrays{"x": ones(2, 5, 3), "mask": mask, "w": mask}, weft.ErrArgument, `no input "w"`},
		{ot.Arrays{"x": nil, "mask": mask}, weft.ErrArgument, `input "x": `},
		{ot.Arrays{"x": ones(2, 5, 3).Reshape(7), "mask": mask}, weft.ErrShape, `input "x": `},
		{ot.Arrays{"x": rt.Ones(weft.Float64, 2, 5, 3), "mask": mask}, weft.ErrDType, `input "x" must be float32(batch, seq, 3), but is float64(2, 5, 3)`},
		{ot.Arrays{"x": ones(5, 3), "mask": mask}, weft.ErrShape, `input "x" must be float32(batch, seq, 3), but is float32(5, 3)`},
		{ot.Arrays{"x": ones(2, 5, 4), "mask": mask}, weft.ErrShape, `but is float32(2, 5, 4)`},
		{ot.Arrays{"x": ones(2, 6, 3), "mask": mask}, weft.ErrShape, `input "mask" must be float32(batch, seq, 1), but is float32(2, 5, 1), and input "x" makes seq 6`},
		{ot.Arrays{"x": testrt.Open(t).Ones(weft.Float32, 2, 5, 3), "mask": mask}, weft.ErrDevice, "another runtime"},
	} {
		_, err := m.Call(t.Context(), c.in)
		mustFail(t, err, c.kind, c.text)
	}
	mustFail(t, m.Apply(mask)[0].Err(), weft.ErrArgument, `takes the 2 inputs ["x" "mask"], but got 1`)

	lenient := dense(ones(3, 2)).Load(t, rt, onnx.WithoutLengthNames())
	mustPrint(t, lenient.Apply(ones(1, 2, 3), ones(1, 1, 1))[0], "[[[4. 4.] [4. 4.]]]")
	mustFail(t, lenient.Apply(ones(1, 2, 3), ones(1, 3, 1))[0].Err(), weft.ErrShape, `the Add node that gives "s"`, "(1, 2, 2)", "(1, 3, 1)")
}

func TestNilArguments(t *testing.T) {
	rt := testrt.Open(t)
	file, none := dense(rt.Ones(weft.Float32, 3, 2)), context.Context(nil)
	_, err := file.Read(none, rt)
	mustFail(t, err, weft.ErrArgument, "context")
	_, err = file.Read(t.Context(), nil)
	mustFail(t, err, weft.ErrArgument, "runtime")
	_, err = onnx.Read(t.Context(), rt, nil)
	mustFail(t, err, weft.ErrArgument, "reader")
	_, err = file.Read(t.Context(), rt, nil, onnx.WithMaxTraces(0))
	mustFail(t, err, weft.ErrArgument, "at least 1")
	_, err = file.Load(t, rt).Call(none, nil)
	mustFail(t, err, weft.ErrArgument, "context")
	for _, m := range []*onnx.Model{nil, {}} {
		_, err = m.Call(t.Context(), nil)
		mustFail(t, err, weft.ErrArgument, "did not come from Load")
		mustFail(t, m.Apply()[0].Err(), weft.ErrArgument, "did not come from Load")
		if m.Inputs() != nil || m.Close() != nil {
			t.Error("a model that was never loaded has inputs, or cannot be closed")
		}
	}
}

func TestDescription(t *testing.T) {
	rt := testrt.Open(t)
	file := dense(rt.Ones(weft.Float32, 3, 2)).Bytes().String(2, "maker").With(14, ot.Message{}.String(1, "key").String(2, "value"))
	var reports [][2]int64
	m, err := onnx.Read(t.Context(), rt, iotest.OneByteReader(bytes.NewReader(file)), onnx.WithProgress(func(done, total int64) {
		reports = append(reports, [2]int64{done, total})
	}))
	if err != nil {
		t.Fatal(err)
	}
	m.Outputs()[0].Shape[0].Name, m.Metadata().Properties["key"] = "changed", "changed"
	for _, c := range [][2]any{
		{m.Outputs(), []onnx.Port{{Name: "y", DType: weft.Float32, Shape: []onnx.Dim{{-1, "batch"}, {-1, "seq"}, {2, ""}}}}},
		{m.Metadata(), onnx.Metadata{Name: "graph", Producer: "maker", IRVersion: 10, Opsets: map[string]int{"ai.onnx": 18}, Properties: map[string]string{"key": "value"}}},
		{reports, [][2]int64{{24, 24}}},
	} {
		if !reflect.DeepEqual(c[0], c[1]) {
			t.Errorf("got %+v, want %+v", c[0], c[1])
		}
	}
}

func TestApplyComposes(t *testing.T) {
	rt, r := testrt.Open(t, weft.WithCPUDevices(2)), rand.New(rand.NewPCG(5, 6))
	w, x, mask := ot.Normal(rt, r, 96, 64), ot.Normal(rt, r, 4, 5, 96), ot.Normal(rt, r, 4, 5, 1)
	m := dense(w).Load(t, rt)
	m.Apply(x, mask) // which frees the weights that it has packed
	group, err := rt.Group(rt.Devices()[:2]...)
	if err != nil {
		t.Fatal(err)
	}
	type function = func(in ...*weft.Array) []*weft.Array
	called := func(p *weft.Program) function {
		return func(in ...*weft.Array) []*weft.Array {
			out, err := p.Call(t.Context(), in...)
			if err != nil {
				t.Fatal(err)
			}
			return out
		}
	}
	loss := func(f function) function {
		return func(in ...*weft.Array) []*weft.Array { return []*weft.Array{f(in...)[0].Square().Sum()} }
	}
	for name, transform := range map[string]func(function) function{
		"JIT":         func(f function) function { return weft.JIT(rt, loss(f)) },
		"Grad":        func(f function) function { return weft.Grad(loss(f), weft.GradConfig{}) },
		"JIT of Grad": func(f function) function { return weft.JIT(rt, weft.Grad(loss(f), weft.GradConfig{})) },
		"closed over": func(f function) function {
			return weft.JIT(rt, func(in ...*weft.Array) []*weft.Array { return []*weft.Array{f(x, mask)[0].Add(f(x, in[1])[0])} })
		},
		"VMap": func(f function) function {
			return weft.VMap(func(in ...*weft.Array) []*weft.Array { return f(in[0].ExpandDims(0), in[1].ExpandDims(0)) }, weft.VMapConfig{})
		},
		"Split": func(f function) function { return called(weft.Split(rt, f, weft.SplitConfig{ChunkSize: 3})) },
		"PMap": func(f function) function {
			mapped := called(weft.PMap(group, func(_ weft.Axis, in ...*weft.Array) []*weft.Array { return f(in...) }))
			return func(in ...*weft.Array) []*weft.Array {
				return mapped(in[0].Reshape(2, 2, 5, -1), in[1].Reshape(2, 2, 5, -1))
			}
		},
	} {
		want := transform(func(in ...*weft.Array) []*weft.Array { return []*weft.Array{in[0].MatMul(w).Add(in[1]).ReLU()} })(x, mask)
		if err := ot.Agree(transform(m.Apply)(x, mask)[0], want[0], 1e-5); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
	other := rt.Devices()[1]
	if y := m.Apply(x.To(other), mask.To(other))[0]; y.Device() != other || ot.Agree(y, m.Apply(x, mask)[0], 1e-5) != nil {
		t.Errorf("on another device, the result is on %v, with the error %v", y.Device(), y.Err())
	}
}

func TestConcurrentCalls(t *testing.T) {
	rt := testrt.Open(t)
	w := ot.Normal(rt, rand.New(rand.NewPCG(7, 8)), 96, 64)
	m := dense(w).Load(t, rt, onnx.WithMaxTraces(2))
	var group sync.WaitGroup
	for worker := range 6 {
		group.Go(func() {
			r := rand.New(rand.NewPCG(uint64(worker), 9))
			for range 12 {
				batch, seq := 1+r.IntN(2), r.IntN(30)
				x, mask := ot.Normal(rt, r, batch, seq, 96), ot.Normal(rt, r, batch, seq, 1)
				if err := ot.Agree(m.Apply(x, mask)[0], x.MatMul(w).Add(mask).ReLU(), 1e-5); err != nil {
					t.Error(err)
				}
			}
		})
	}
	group.Wait()
	if rt.Stats().Evictions == 0 {
		t.Error("the model kept all its traces")
	}
}

// activeBytes returns the memory that arrays hold, once the collector has freed what it can.
func activeBytes(rt *weft.Runtime, want int64) (bytes int64) {
	for range 200 {
		if bytes = rt.DefaultDevice().Allocator().Stats().Active; bytes <= want {
			break
		}
		runtime.GC()
		runtime.Gosched()
	}
	return bytes
}

func TestWeightsAreHeldOnce(t *testing.T) {
	const size = 4 << 20
	rt := testrt.Open(t)
	w := rt.Ones(weft.Float32, 1024, 1024).Copy()
	m := dense(w).Load(t, rt)
	w.Free()
	for _, shape := range [][2]int{{1, 20}, {1, 1}, {3, 70}, {1, 100}} {
		y := m.Apply(rt.Ones(weft.Float32, shape[0], shape[1], 1024), rt.Ones(weft.Float32, shape[0], shape[1], 1))[0]
		mustPrint(t, y.Min(), "1025.0")
	}
	if bytes := activeBytes(rt, size*5/4); bytes > size*5/4 {
		t.Errorf("the model holds %d bytes for %d of weights", bytes, size)
	}
	m.Close()
	if bytes := activeBytes(rt, size/4); bytes > size/4 {
		t.Errorf("a closed model holds %d bytes", bytes)
	}
	mustFail(t, m.Apply()[0].Err(), weft.ErrClosed)
}

// kernelsOf returns a model's explanation, and how many kernels a call launches.
func kernelsOf(t *testing.T, m *onnx.Model, in ot.Arrays) (explanation string, launches int64) {
	t.Helper()
	explanation, err := m.Explain(t.Context(), in)
	if err != nil {
		t.Fatal(err)
	}
	var rt *weft.Runtime
	for _, x := range in {
		rt = x.Runtime()
	}
	count := func() int64 { return rt.Stats().Devices[fmt.Sprint(rt.DefaultDevice())].Launches }
	before := count()
	mustCall(t, m, in)
	return explanation, count() - before
}

func TestSpelledOutLayersFuse(t *testing.T) {
	rt, r := testrt.Open(t), rand.New(rand.NewPCG(10, 11))
	normal := func(name string, shape ...int) ot.Message { return ot.Array(name, ot.Normal(rt, r, shape...)) }
	constants := messages{
		normal("w", 64, 64), normal("b", 64), normal("filters", 64, 4, 3), normal("mean", 64), ot.Array("variance", ot.Normal(rt, r, 64).Abs()),
		ot.Scalar("two", float32(2)), ot.Scalar("one", float32(1)), ot.Scalar("half", float32(0.5)), ot.Scalar("root", float32(1.4142135)),
		ot.Tensor("last", []int64{-1}), ot.Tensor("first", []int64{0}),
	}
	for name, c := range map[string]struct {
		nodes    messages
		launches int64
		lacks    string
	}{
		"shape arithmetic": {messages{
			ot.Node("Shape", "x", "shape"), ot.Node("Gather", "shape first", "n"), ot.Node("Concat", "n last", "to", ot.Attrs{"axis": 0}),
			ot.Node("Reshape", "x to", "flat"), ot.Node("Exp", "flat", "y"),
		}, 1, "concat"},
		"layer norm": {messages{
			ot.Node("ReduceMean", "x last", "m"), ot.Node("Sub", "x m", "d"), ot.Node("Pow", "d two", "square"), ot.Node("ReduceMean", "square last", "v"),
			ot.Node("Add", "v half", "e"), ot.Node("Sqrt", "e", "s"), ot.Node("Div", "d s", "n"), ot.Node("Mul", "n b", "y"),
		}, 1, "power"},
		"GELU": {messages{
			ot.Node("MatMul", "x w", "p"), ot.Node("Add", "p b", "h"), ot.Node("Div", "h root", "d"), ot.Node("Erf", "d", "e"),
			ot.Node("Add", "e one", "s"), ot.Node("Mul", "h s", "m"), ot.Node("Mul", "m half", "y"),
		}, 1, ""},
		"attention": {messages{
			ot.Node("Transpose", "keys", "k", ot.Attrs{"perm": []int{0, 2, 1}}), ot.Node("MatMul", "keys k", "p"), ot.Node("Div", "p root", "s"),
			ot.Node("Softmax", "s", "a"), ot.Node("MatMul", "a keys", "y"),
		}, 1, ""},
		"batch norm": {messages{
			ot.Node("Conv", "x filters b", "c"), ot.Node("BatchNormalization", "c b mean mean variance", "n"), ot.Node("Relu", "n", "y"),
		}, 1, "multiply"},
	} {
		t.Run(name, func(t *testing.T) {
			file := modelOf(messages{ot.Port("x", weft.Float32, "batch", 4, 64), ot.Port("keys", weft.Float32, "batch", 512, 32)}, constants, c.nodes...)
			in := ot.Arrays{"x": ot.Normal(rt, r, 3, 4, 64), "keys": ot.Normal(rt, r, 3, 512, 32)}
			explanation, launches := kernelsOf(t, file.Load(t, rt), in)
			if launches != c.launches || c.lacks != "" && strings.Contains(explanation, c.lacks) {
				t.Errorf("it takes %d launches, not %d, or has a %s:\n%s", launches, c.launches, c.lacks, explanation)
			}
			ot.Runtime.Compare(t, rt, file, 1e-5, in)
		})
	}
}
