package pipeline

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/ir/naive"
	"github.com/weft/weft/internal/lower/legalise"
	"github.com/weft/weft/internal/lower/target"
	"github.com/weft/weft/internal/sys/meter"
)

// These tests are of the stages' choices. Random programs check their results.

func init() { Checking.Store(true) }

type node = *graph.Node

type builder struct{ *graph.Graph }

func (b builder) input(t dtype.DType, shape ...int) node { return b.Input(layout.Dense(t, shape)) }

func (b builder) row(x node, i int) node { return b.View(x, layout.Pick(x.Shape, 0, i)) }

func (b builder) setRow(x node, i int, values node) node {
	parts := []graph.Part{graph.PartOf(x.Type, x.Shape, layout.Identity(x.Shape)), graph.PartOf(x.Type, x.Shape, layout.Pick(x.Shape, 0, i))}
	return b.Assemble(x.Shape, []node{x, values}, parts)
}

func (b builder) scale(x node) node {
	return b.Map(kernel.Mul, b.Cast(x, dtype.Float32), b.Const(dtype.Float(0.01).To(dtype.Float32)))
}

func function(constants int, define func(builder) []node) Function {
	b := builder{new(graph.Graph)}
	return Function{graph.Body{Graph: b.Graph, Outputs: define(b)}, constants}
}

func compile(t *testing.T, f Function, on *target.Target) Result {
	t.Helper()
	before := f.String()
	r, err := Compile(t.Context(), f, on)
	if err != nil || f.String() != before {
		t.Fatalf("got the error %v, and the function became\n%v", err, f)
	}
	return r
}

func TestWhatIsFolded(t *testing.T) {
	noSort, noDoubles := target.Complete(), target.Complete()
	noSort.Routines = nil
	noDoubles.DTypes = slices.DeleteFunc(dtype.Reals(), func(d dtype.DType) bool { return d == dtype.Float64 })
	for _, c := range []struct {
		why, want string
		of        dtype.DType
		size      int
		on        *target.Target
		work      func(b builder, w node) node
	}{
		{"a result of the same size", "map", dtype.Float32, 512, nil, builder.scale},
		{"a larger one", "input", dtype.Int8, 512, nil, builder.scale},
		{"a larger one that is small", "map", dtype.Int8, 32, nil, builder.scale},
		{"work on a few numbers", "input", dtype.Float32, 2, nil, builder.scale},
		{"a view", "input", dtype.Float32, 512, nil, func(b builder, w node) node { return b.row(w, 1) }},
		{"what lies under a broadcast", "map", dtype.Float32, 512, nil, func(b builder, w node) node {
			return b.Broadcast(b.scale(w), layout.Shape{9, 512, 512})
		}},
		{"a reduction of a larger array", "result", dtype.Int8, 512, nil, func(b builder, w node) node {
			return b.Reduce(kernel.Fold(kernel.Add, dtype.Float32), []int{1}, b.scale(w))[0]
		}},
		{"a reshape that copies", "reshape", dtype.Float32, 512, nil, func(b builder, w node) node {
			return b.Reshape(b.View(w, layout.Place(w.Shape, w.Shape, []int{1, 0})), layout.Shape{512 * 512})
		}},
		{"a routine that the target lacks", "result", dtype.Float32, 2, noSort, func(b builder, w node) node {
			_, order := b.Sort(w, 2, false)
			return order
		}},
		{"a type that it lacks", "map", dtype.Int8, 512, noDoubles, func(b builder, w node) node { return b.scale(b.Cast(w, dtype.Float64)) }},
	} {
		f := function(1, func(b builder) []node {
			x, w := b.input(dtype.Float32), b.input(c.of, c.size, c.size)
			return []node{b.Map(kernel.Add, x, b.Cast(c.work(b, w), dtype.Float32))}
		})
		if c.on == nil {
			c.on = target.Complete()
		}
		r := compile(t, f, c.on)
		got := r.Constants[0]
		for got.Op() == kernel.Cast && c.want == "result" { // the test's own
			got = got.Args[0]
		}
		if len(r.Constants) != 1 || got.Kind.String() != c.want || len(r.Plan.Steps) != 1 {
			t.Errorf("%s: want the %s, and got %v with\n%v", c.why, c.want, r.Constants, r.Plan)
		}
	}
}

func TestASumIsComputedInOnePlace(t *testing.T) {
	for alsoUsed, want := range map[bool]graph.Kind{false: graph.Result, true: graph.Input} {
		r := compile(t, function(1, func(b builder) []node {
			w := b.input(dtype.Float32, 512, 8)
			products := b.MatMul(w, b.View(w, layout.Place(w.Shape, layout.Shape{8, 512}, []int{1, 0})))
			outputs := b.Reduce(kernel.Fold(kernel.Max, dtype.Float32), []int{1}, products)
			if alsoUsed {
				outputs = append(outputs, products)
			}
			return outputs
		}), target.Complete())
		if len(r.Constants) != 1 || r.Constants[0].Kind != want {
			t.Errorf("want a constant of kind %v, and got %v", want, r.Constants)
		}
	}
}

func TestLacks(t *testing.T) {
	f := function(0, func(b builder) []node {
		x := b.input(dtype.Float32, 8)
		b.Origin = &graph.Origin{Name: "unused"}
		b.Cast(x, dtype.Int8)
		b.Origin = &graph.Origin{Name: "order"}
		_, order := b.Sort(x, 8, false)
		b.Origin = &graph.Origin{Name: "widen"}
		return []node{b.Map(kernel.Neg, b.Cast(order, dtype.Float64))}
	})
	on := &target.Target{DTypes: []dtype.DType{dtype.Float32, dtype.Int64}, Costs: target.Baseline()}
	lacks, err := Lacks(t.Context(), f, on)
	if err != nil || len(lacks) != 2 || lacks[0].Routine != "sort" || lacks[0].Origin.Name != "order" || lacks[1].Type != dtype.Float64 {
		t.Fatalf("got %v and %v", lacks, err)
	}
	_, err = Compile(t.Context(), f, on)
	if lack, ok := errors.AsType[*legalise.Lack](err); !ok || *lack != lacks[0] {
		t.Errorf("got %v", err)
	}
}

func TestProloguesAreTheTargetsChoice(t *testing.T) {
	f := function(0, func(b builder) []node {
		return []node{b.MatMul(b.scale(b.input(dtype.Int8, 64, 64)), b.input(dtype.Float32, 64, 64))}
	})
	for most, want := range map[int]int{0: 2, 8: 1} {
		on := target.Complete()
		on.MaxPrologue = most
		if plan := compile(t, f, on).Plan; len(plan.Steps) != want {
			t.Errorf("with prologues of %d, want %d kernels:\n%v", most, want, plan)
		}
	}
}

func TestCostlyEpiloguesAreTheTargetsChoice(t *testing.T) {
	f := function(0, func(b builder) []node {
		y := b.MatMul(b.input(dtype.Float32, 256, 256), b.input(dtype.Float32, 256, 256))
		for range 20 {
			y = b.Map(kernel.Mul, y, b.Const(dtype.Float(3).To(dtype.Float32)))
		}
		return []node{y}
	})
	for most, want := range map[int]int{0: 1, 10: 2, 30: 1} {
		on := target.Complete()
		on.MaxEpilogue = most
		if plan := compile(t, f, on).Plan; len(plan.Steps) != want {
			t.Errorf("with epilogues of %d, want %d kernels:\n%v", most, want, plan)
		}
	}
}

func TestContractionOverTwoDepthsInAWiderType(t *testing.T) {
	const rows, outer, inner, columns = 3, 4, 5, 2
	plan := compile(t, function(0, func(b builder) []node {
		left, right := b.input(dtype.Int8, rows, outer, inner), b.input(dtype.Int8, inner, outer, columns)
		right = b.View(right, layout.Place(right.Shape, layout.Shape{outer, inner, columns}, []int{1, 0, 2}))
		return []node{b.Contract(graph.Contraction{Depth: 2}, dtype.Int32, left, right)}
	}), target.Complete()).Plan
	k := plan.Steps[0].Kernel
	if len(plan.Steps) != 1 || !strings.Contains(k.String(), "contraction in int32") || !strings.Contains(k.String(), "depth k0, k1") {
		t.Fatalf("got\n%v", plan)
	}
	data := [][]byte{make([]byte, rows*outer*inner), make([]byte, inner*outer*columns), make([]byte, 4*rows*columns)}
	for _, operand := range data[:2] {
		for i := range operand {
			operand[i] = byte(37*i + len(operand))
		}
	}
	var buffers []naive.Buffer
	for _, b := range plan.Steps[0].Buffers {
		buffers = append(buffers, naive.Buffer{Data: data[b]})
	}
	if err := naive.Run(k, buffers, nil); err != nil {
		t.Fatal(err)
	}
	for at := range rows * columns {
		var want int64
		for d := range outer * inner {
			want += int64(int8(data[0][at/columns*outer*inner+d])) * int64(int8(data[1][(d%inner*outer+d/inner)*columns+at%columns]))
		}
		if got := dtype.Read(dtype.Int32, data[2][4*at:]).Int(); got != want {
			t.Errorf("element %d is %d, want %d", at, got, want)
		}
	}
}

func TestUpdatesShareABuffer(t *testing.T) {
	for _, c := range []struct {
		why           string
		copies, steps int
		define        func(b builder, x, row node) []node
	}{
		{"a chain", 1, 3, func(b builder, x, row node) []node { return []node{b.setRow(b.setRow(x, 0, row), 1, row)} }},
		{"a row that is read back is the one written", 1, 3, func(b builder, x, row node) []node {
			x = b.setRow(x, 0, row)
			return []node{b.setRow(x, 1, b.row(x, 0))}
		}},
		{"a row that is read late is saved early", 1, 5, func(b builder, x, row node) []node {
			x = b.setRow(x, 0, row)
			y := b.setRow(x, 1, row)
			return []node{y, b.Map(kernel.Add, b.row(x, 1), b.row(y, 2))}
		}},
		{"both versions are results", 2, 4, func(b builder, x, row node) []node {
			x = b.setRow(x, 0, row)
			return []node{x, b.setRow(x, 1, row)}
		}},
	} {
		plan := compile(t, function(0, func(b builder) []node {
			return c.define(b, b.input(dtype.Float32, 100, 100), b.input(dtype.Float32, 100))
		}), target.Complete()).Plan
		copies := 0
		for _, step := range plan.Steps {
			if outer, _ := step.Kernel.Points(); outer == 100*100 {
				copies++
			}
		}
		if copies != c.copies || len(plan.Steps) != c.steps {
			t.Errorf("%s: want %d copies in %d steps, and got\n%v", c.why, c.copies, c.steps, plan)
		}
	}
}

func TestCheckersRunBetweenStages(t *testing.T) {
	f := function(0, func(b builder) []node { return []node{b.Map(kernel.Neg, b.input(dtype.Float32, 4))} })
	plan := compile(t, f, target.Complete()).Plan
	slices.Reverse(plan.Steps[0].Buffers)
	if err := plan.Check(meter.New(t.Context())); err == nil || !strings.Contains(err.Error(), "writes an input") {
		t.Errorf("got %v", err)
	}

	intact := stages
	defer func() { stages = intact }()
	stages = slices.Insert(slices.Clone(stages), 2, stage{"spoil", func(c *compilation) error {
		c.body.Outputs[0].Type = dtype.Int8
		return nil
	}})
	if _, err := Compile(t.Context(), f, target.Complete()); err == nil || !strings.Contains(err.Error(), "after stage spoil") {
		t.Errorf("got %v", err)
	}
}

func TestCompilingEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := Compile(ctx, function(0, func(b builder) []node {
		x := b.input(dtype.Float32, 4)
		for range 1000 {
			x = b.Map(kernel.Neg, x)
		}
		return []node{x}
	}), target.Complete())
	if !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
