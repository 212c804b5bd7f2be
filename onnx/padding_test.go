package onnx_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/weft/weft"
	ot "github.com/weft/weft/internal/testkit/onnxtest"
	"github.com/weft/weft/internal/testkit/testenv"
	"github.com/weft/weft/internal/testkit/testrt"
	"github.com/weft/weft/onnx"
)

// draft is a random model of three inputs with free lengths. It grows by one step at a time.
type draft struct {
	r      *rand.Rand
	graph  ot.Graph
	floats []string       // the values that a step may take
	ranks  map[string]int // of those
	text   []string       // for a failure's message
	names  int
}

func (d *draft) name() string {
	d.names++
	return fmt.Sprint("v", d.names)
}

func (d *draft) node(op string, attrs ot.Attrs, inputs ...string) string {
	y := d.name()
	d.graph.Nodes = append(d.graph.Nodes, ot.Node(op, strings.Join(inputs, " "), y, attrs))
	d.text = append(d.text, fmt.Sprint(y, " = ", op, inputs, attrs))
	return y
}

func (d *draft) constant(tensor func(name string) ot.Message, text any) string {
	y := d.name()
	d.graph.Constants, d.text = append(d.graph.Constants, tensor(y)), append(d.text, fmt.Sprint(y, " = ", text))
	return y
}

func (d *draft) ints(elements ...int64) string {
	return d.constant(func(name string) ot.Message { return ot.Tensor(name, elements) }, elements)
}

func (d *draft) int(n int64) string {
	return d.constant(func(name string) ot.Message { return ot.Scalar(name, n) }, n)
}

// pick favours the latest values, so that steps form chains.
func (d *draft) pick() string { return d.floats[max(d.r.IntN(len(d.floats)), d.r.IntN(len(d.floats)))] }

// length returns a vector with one length of some value, or with a little arithmetic on that.
func (d *draft) length() string {
	x := d.pick()
	n := d.node("Gather", nil, d.node("Shape", nil, x), d.ints(int64(d.r.IntN(max(d.ranks[x], 1)))))
	if d.r.IntN(2) == 0 {
		n = d.node(oneOf(d.r, "Add", "Sub", "Mul", "Div", "Min", "Max", "Mod"), nil, n, d.ints(oneOf[int64](d.r, -1, 1, 2, 3, 11)))
	}
	return n
}

func (d *draft) bound() string {
	if d.r.IntN(2) == 0 {
		return d.length()
	}
	return d.ints(oneOf[int64](d.r, 0, 0, 1, 2, 10, -1, -2, -9, math.MaxInt64, math.MaxInt64, math.MinInt64))
}

// step adds some nodes, which may not suit their operands, and returns the result.
func (d *draft) step() string {
	r, x, other := d.r, d.pick(), d.pick()
	rank := d.ranks[x]
	axis := r.IntN(max(rank, 1))
	along, axes := ot.Attrs{"axis": axis}, d.ints(int64(axis))
	toFloat := func(x string) string { return d.node("Cast", ot.Attrs{"to": 1}, x) }
	scalar := func(x string) string { return d.node("Squeeze", nil, x) }
	positions := func() string {
		return d.node("Range", nil, d.int(oneOf[int64](r, 0, 1, -2)), scalar(d.length()), d.int(1))
	}
	return oneOf(r,
		func() string { return d.node("Mul", nil, x, d.node("Div", nil, x, x)) }, // which leaves NaN in the padding
		func() string { return d.node("Cos", nil, x) },
		func() string { return d.node(oneOf(r, "Add", "Mul", "Max"), nil, x, other) },
		func() string { return d.node("Transpose", ot.Attrs{"perm": r.Perm(rank)}, x) },
		func() string { return d.node(oneOf(r, "Softmax", "LogSoftmax"), along, x) },
		func() string {
			op := oneOf(r, "ReduceSum", "ReduceMean", "ReduceMax", "ReduceMin", "ReduceL2", "ReduceLogSumExp")
			return d.node(op, ot.Attrs{"keepdims": r.IntN(2)}, x, oneOf(r, axes, axes, "_"))
		},
		func() string { return d.node("MatMul", nil, x, other) },
		func() string { return d.node("MatMul", nil, d.node("Softmax", nil, x), other) },
		func() string {
			return d.node("MatMul", nil, x, d.node("Transpose", ot.Attrs{"perm": []int{0, 2, 1}}, other))
		},
		func() string { return d.node("MatMul", nil, x, "w") },
		func() string {
			return d.node("Gemm", ot.Attrs{"transA": r.IntN(2), "transB": r.IntN(2)}, x, other, d.pick())
		},
		func() string { return d.node("Concat", along, x, other) },
		func() string { return d.node("Concat", along, x, other, x) },
		func() string { return d.node("Slice", nil, x, d.bound(), d.bound(), axes) },
		func() string {
			return d.node("Slice", nil, x, d.bound(), d.bound(), axes, d.ints(oneOf[int64](r, 1, 2, -1)))
		},
		func() string { return d.node("Reshape", nil, x, d.node("Shape", nil, other)) },
		func() string {
			return d.node("Reshape", nil, x, d.ints(oneOf(r, []int64{-1}, []int64{-1, 2}, []int64{0, -1}, []int64{0, 0, 2, -1}, []int64{2, -1, 2})...))
		},
		func() string {
			return d.node("Reshape", nil, x, d.node("Concat", ot.Attrs{"axis": 0}, d.length(), d.length(), d.ints(-1)))
		},
		func() string { return d.node("Flatten", along, x) },
		func() string {
			return d.node("Pad", nil, x, d.ints(r.Int64N(4)-1, r.Int64N(3)), oneOf(r, "_", d.node("ReduceMax", nil, "w")), axes)
		},
		func() string { return d.node("Unsqueeze", nil, x, axes) },
		func() string { return d.node("Expand", nil, x, d.node("Shape", nil, other)) },
		func() string {
			return d.node("Tile", nil, x, d.ints(slices.Insert(slices.Repeat([]int64{1}, max(rank-1, 0)), axis, 2)...))
		},
		func() string { return d.node("Gather", along, x, oneOf(r, d.int(-1), d.int(1), d.ints(0, -2, 1))) },
		func() string { return d.node("Gather", along, x, positions()) },
		func() string {
			return d.node("GatherElements", along, x, d.node("Cast", ot.Attrs{"to": 7}, d.node("Sign", nil, oneOf(r, "a", "b"))))
		},
		func() string { return d.node("GatherND", nil, x, d.node("Unsqueeze", nil, positions(), d.ints(1))) },
		func() string { return d.node("Trilu", ot.Attrs{"upper": r.IntN(2)}, x, scalar(d.length())) },
		func() string {
			return d.node("CumSum", ot.Attrs{"reverse": r.IntN(2), "exclusive": r.IntN(2)}, x, d.int(int64(axis)))
		},
		func() string { return d.node("LayerNormalization", nil, x, d.node("ReduceMax", nil, "w")) },
		func() string { return d.node("LayerNormalization", nil, x, other) },
		func() string {
			return d.node("Einsum", ot.Attrs{"equation": oneOf(r, "bnd,bmd->bnm", "bnd,bne->bde", "bnm,bmd->dbn", "bnd,bme->b", "bnn,bmd->nd")}, x, other)
		},
		func() string {
			indices := d.node("Cast", ot.Attrs{"to": 7}, d.node("Sign", nil, oneOf(r, "a", "b")))
			return d.node("ScatterElements", ot.Attrs{"axis": axis, "reduction": oneOf(r, "none", "add", "mul")}, x, indices, d.node("Cos", nil, toFloat(indices)))
		},
		func() string {
			rows, indices := d.node("Transpose", ot.Attrs{"perm": r.Perm(rank)}, x), d.node("Unsqueeze", nil, positions(), d.ints(1))
			return d.node("ScatterND", ot.Attrs{"reduction": oneOf(r, "none", "add")}, rows, indices, d.node("Cos", nil, d.node("GatherND", nil, rows, indices)))
		},
		func() string { // the two parts have a length that is constant
			rest := d.node("Slice", nil, d.node("Concat", along, x, x), d.ints(0), d.node("Sub", nil, d.ints(20), d.node("Gather", nil, d.node("Shape", nil, x), axes)), axes)
			return d.node("Concat", along, x, rest, other)
		},
		func() string {
			test, a, b := d.node("Less", nil, d.node("ReduceSum", nil, "a"), toFloat(d.int(0))), d.name(), d.name()
			return d.node("If", ot.Attrs{"then_branch": side(a, ot.Node("Cos", x, a)), "else_branch": side(b, ot.Node("Neg", oneOf(r, x, x, other), b))}, test)
		},
		func() string { return d.node("Mul", nil, x, toFloat(d.length())) },
		func() string { return d.node("Add", nil, x, toFloat(positions())) },
		func() string { return d.node("Where", nil, d.node("Less", nil, d.length(), d.length()), x, other) },
		func() string { return d.node("Exp", nil, d.node("ConstantOfShape", nil, d.node("Shape", nil, x))) },
	)()
}

// lengths are those of one call: the batch, and the two sequences.
type lengths struct{ batch, n, m int }

func (l lengths) shapes() [][]int {
	return [][]int{{l.batch, l.n, 4}, {l.batch, l.m, 4}, {l.batch, l.n + l.m, 1}}
}

// rankOf returns the rank of a value, or -1 unless the model can be traced that far for all the calls. It must stay small.
func (d *draft) rankOf(t *testing.T, rt *weft.Runtime, y string, calls []lengths) (rank int) {
	g := d.graph
	g.Outputs = ot.Untyped(y)
	m, err := ot.Model{Opset: 18, Graph: g}.Read(t.Context(), rt)
	if err != nil {
		t.Fatal(err)
	}
	defer m.Close()
	for _, call := range calls {
		var specs []weft.ArraySpec
		for _, shape := range call.shapes() {
			specs = append(specs, weft.ArraySpec{DType: weft.Float32, Shape: shape})
		}
		size := 0
		_, err := weft.SupportFor(rt, func(in ...*weft.Array) []*weft.Array {
			out := m.Apply(in...)
			rank, size = out[0].Rank(), out[0].Size()
			return out
		}, specs...)
		if err != nil || size == 0 || size > 20_000 {
			return -1
		}
	}
	return rank
}

func randomDraft(t *testing.T, rt *weft.Runtime, r *rand.Rand, calls []lengths) *draft {
	d := &draft{r: r, floats: []string{"c", "b", "a"}, ranks: map[string]int{"a": 3, "b": 3, "c": 3}, graph: ot.Graph{
		Inputs:    messages{ot.Port("a", weft.Float32, "batch", "n", 4), ot.Port("b", weft.Float32, "batch", "m", 4), ot.Port("c", weft.Float32, "batch", "total", 1)},
		Constants: messages{ot.Array("w", ot.Normal(rt, r, 4, 4))},
	}}
	for len(d.floats) < 8 {
		before := *d
		y := d.step()
		if rank := d.rankOf(t, rt, y, calls); rank < 0 {
			*d = before
		} else {
			d.floats, d.ranks[y] = append(d.floats, y), rank
		}
	}
	d.graph.Outputs = ot.Untyped(strings.Join(d.floats[3:], " "))
	return d
}

// A call gives what it would without padding, whatever lengths the trace that it uses was made for.
func TestPaddingChangesNoResult(t *testing.T) {
	rt, shared := testrt.Open(t), 0
	count := testenv.Scale(60, 1500)
	for seed := range count {
		r := rand.New(rand.NewPCG(uint64(seed), 20))
		batch := 1 + r.IntN(2)
		calls := []lengths{{batch, 10, 3}, {batch, 11, 3}, {batch, 9 + r.IntN(4), 2 + r.IntN(3)}, {batch, 2 + r.IntN(15), 1 + r.IntN(12)}}
		d := randomDraft(t, rt, r, calls[:2])
		m := ot.Model{Opset: 18, Graph: d.graph}.Load(t, rt)
		for i, call := range calls {
			var in []*weft.Array
			for _, shape := range call.shapes() {
				in = append(in, ot.Normal(rt, r, shape...))
			}
			before := rt.Stats().Traces
			got := m.Apply(in...)
			if i == 1 && rt.Stats().Traces == before {
				shared++
			}
			want, err := weft.Compile(rt, m.Apply).Call(t.Context(), in...)
			if (err == nil) != (got[0].Err() == nil) {
				t.Fatalf("seed %d, lengths %v: the error is %v, but without padding %v\n%s", seed, call, got[0].Err(), err, strings.Join(d.text, "\n"))
			}
			for j := range want {
				if err := ot.AllClose(got[j], want[j], 1e-3, 1e-3); err != nil {
					t.Fatalf("seed %d, lengths %v, %s: %v\n%s", seed, call, d.floats[3+j], err, strings.Join(d.text, "\n"))
				}
			}
		}
	}
	if shared < count/3 {
		t.Errorf("only %d of %d models used one trace for two lengths", shared, count)
	}
}

// cachedAttention is one layer of a decoder. It appends to a cache of keys, and attends to all of those.
func cachedAttention(rt *weft.Runtime) ot.Model {
	m := modelOf(
		messages{ot.Port("x", weft.Float32, "batch", "seq", 32), ot.Port("past", weft.Float32, "batch", "past", 32), ot.Port("mask", weft.Float32, "batch", 1, "total")},
		messages{ot.Array("w", ot.Normal(rt, rand.New(rand.NewPCG(1, 2)), 32, 32).Div(8)), ot.Array("unused", rt.Zeros(weft.Float32, 1<<18))},
		ot.Node("MatMul", "x w", "q"),
		ot.Node("Concat", "past q", "present", ot.Attrs{"axis": 1}),
		ot.Node("Transpose", "present", "keys", ot.Attrs{"perm": []int{0, 2, 1}}),
		ot.Node("MatMul", "q keys", "scores"),
		ot.Node("Add", "scores mask", "masked"),
		ot.Node("Softmax", "masked", "weights"),
		ot.Node("MatMul", "weights present", "y"),
	)
	m.Outputs = ot.Untyped("y present unused") // which gives it the weights of a model that is worth padding for
	return m
}

func TestLengthsShareTraces(t *testing.T) {
	rt, r := testrt.Open(t), rand.New(rand.NewPCG(3, 4))
	m := cachedAttention(rt).Load(t, rt)
	traced := func(seq int, past *weft.Array) (present *weft.Array, traces int64) {
		in := []*weft.Array{ot.Normal(rt, r, 1, seq, 32), past, ot.Normal(rt, r, 1, 1, seq+past.Dim(1))}
		before := rt.Stats().Traces
		got := m.Apply(in...)
		traces = rt.Stats().Traces - before
		if (seq+past.Dim(1))%16 == 1 {
			for i, want := range unpadded(t, rt, m, in...) {
				if err := ot.Agree(got[i], want, 1e-5); err != nil {
					t.Fatalf("%d after %d: %v", seq, past.Dim(1), err)
				}
			}
		}
		return got[1], traces
	}

	var total int64
	for seq := 2; seq <= 64; seq++ {
		_, traces := traced(seq, rt.Zeros(weft.Float32, 1, 0, 32))
		total += traces
	}
	if total > 9 { // one for each 8, and one that finds that seq is costly
		t.Errorf("63 lengths took %d traces", total)
	}

	cache, total := ot.Normal(rt, r, 1, 5, 32), 0
	for range 100 {
		var traces int64
		cache, traces = traced(1, cache)
		total += traces
	}
	if total != 1 {
		t.Errorf("100 steps with a growing cache took %d traces", total)
	}
}

func TestAnIndexInThePaddingIsOutOfRange(t *testing.T) {
	rt := testrt.Open(t)
	m := modelOf(messages{ot.Port("x", weft.Float32, 1, "n"), ot.Port("i", weft.Int64, 1, 1)}, nil, ot.Node("Gather", "x i", "y", ot.Attrs{"axis": 1})).Load(t, rt)
	x := rt.Arange(weft.Float32, 5).Reshape(1, 5)
	mustPrint(t, m.Apply(x, rt.Full(weft.Int64, -1, 1, 1))[0], "[[[4.]]]")
	for _, i := range []int{5, -6} {
		mustFail(t, m.Apply(x, rt.Full(weft.Int64, i, 1, 1))[0].Err(), weft.ErrIndex)
	}
}

func TestAJoinAfterLengthsThatCancel(t *testing.T) {
	rt := testrt.Open(t)
	m := modelOf(messages{ot.Port("x", weft.Float32, 1, "n")}, messages{ot.Tensor("full", []int64{2, 6}), ot.Tensor("end", []float32{9}, 1, 1)},
		ot.Node("Shape", "x", "shape"), ot.Node("Sub", "full shape", "rest"), ot.Node("ConstantOfShape", "rest", "zeros"),
		ot.Node("Concat", "x zeros end", "y", ot.Attrs{"axis": 1})).Load(t, rt)
	mustPrint(t, m.Apply(rt.Ones(weft.Float32, 1, 3))[0], "[[1. 1. 1. 0. 0. 0. 9.]]")
}

// tracesOf returns how many traces a call takes.
func tracesOf(t *testing.T, rt *weft.Runtime, m *onnx.Model, in ...*weft.Array) int64 {
	t.Helper()
	before := rt.Stats().Traces
	if err := m.Apply(in...)[0].Err(); err != nil {
		t.Fatal(err)
	}
	return rt.Stats().Traces - before
}

func TestOpsThatKeepPadding(t *testing.T) {
	rt := testrt.Open(t)
	neg, joined := side("a", ot.Node("Neg", "x", "a")), side("b", ot.Node("Concat", "x x", "b", ot.Attrs{"axis": 1}))
	for name, nodes := range map[string]messages{
		"Einsum":          {ot.Node("Einsum", "x x", "y", ot.Attrs{"equation": "bn,bm->bn"})},
		"ScatterElements": {ot.Node("Cast", "x", "i", ot.Attrs{"to": 7}), ot.Node("ScatterElements", "x i x", "y", ot.Attrs{"axis": 1})},
		"If on data":      {sumNode("x", "sum"), ot.Node("IsNaN", "sum", "test"), ifNode("test", "y", neg, side("b", ot.Node("Abs", "x", "b")))},
		"If on a flag":    {ifNode("flag", "y", neg, joined)},
	} {
		m := modelOf(messages{ot.Port("x", weft.Float32, 1, "n"), ot.Port("flag", weft.Bool, 1)}, nil, nodes...)
		loaded := m.Load(t, rt)
		var inputs []ot.Arrays
		for i := range 6 {
			x, flag := rt.Ones(weft.Float32, 1, 3+i), weft.FromSlice(rt, []bool{i%2 == 0})
			if inputs = append(inputs, ot.Arrays{"x": x, "flag": flag}); tracesOf(t, rt, loaded, x, flag) != 0 && i > 1 {
				t.Errorf("%s: the length %d took a trace of its own", name, 3+i)
			}
		}
		t.Run(name, func(t *testing.T) { ot.Runtime.Compare(t, rt, m, 0, inputs...) })
	}
}

func TestAWrongCallLeavesOthersPadded(t *testing.T) {
	rt := testrt.Open(t)
	m := modelOf(messages{ot.Port("x", weft.Float32, 1, "n"), ot.Port("like", weft.Float32, 1, "m")}, nil,
		ot.Node("Shape", "like", "shape"), ot.Node("Reshape", "x shape", "y")).Load(t, rt)
	row := func(n int) *weft.Array { return rt.Ones(weft.Float32, 1, n) }
	mustFail(t, m.Apply(row(3), row(4))[0].Err(), weft.ErrShape)
	if tracesOf(t, rt, m, row(5), row(5)); tracesOf(t, rt, m, row(6), row(6)) != 0 {
		t.Error("a new length took a trace")
	}
}

func TestADonatedInputIsConsumed(t *testing.T) {
	rt := testrt.Open(t)
	m := modelOf(messages{ot.Port("x", weft.Float32, 1, "n")}, nil, ot.Node("Neg", "x", "y")).Load(t, rt)
	for _, n := range []int{1, 5, 256} {
		x := rt.Ones(weft.Float32, 1, n).Copy()
		mustPrint(t, m.Apply(x.Donate())[0].Max(), "-1.0")
		mustFail(t, x.Err(), weft.ErrFreed)
	}
}

func TestPaddingThatDoesNotFitIsLeftOff(t *testing.T) {
	rt := testrt.Open(t, weft.WithMemoryLimit(1<<20)) // three axes of 256 would take 64 MiB
	m := modelOf(messages{ot.Port("a", weft.Float32, 1, "n", 1, 1), ot.Port("b", weft.Float32, 1, 1, "n", 1), ot.Port("c", weft.Float32, 1, 1, 1, "n")},
		nil, ot.Node("Sum", "a b c", "y")).Load(t, rt)
	mustPrint(t, m.Apply(rt.Ones(weft.Float32, 1, 2, 1, 1), rt.Ones(weft.Float32, 1, 1, 2, 1), rt.Ones(weft.Float32, 1, 1, 1, 2))[0].Sum(), "24.0")
}
