package crender_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/weft/weft/internal/backend/crender"
	"github.com/weft/weft/internal/front/ops"
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/sys/fault"
	"github.com/weft/weft/internal/testkit/plantest"
)

// What the programs compute is tested by the drivers that can run them.

var least = crender.Target{MaxGroup: 256, LocalMemory: 32 << 10, ArgBytes: 1024}

func prepare(t *testing.T, target crender.Target, op ops.Op, shapes ...layout.Shape) *crender.Kernel {
	t.Helper()
	var g graph.Graph
	for _, shape := range shapes {
		g.Input(layout.Dense(dtype.Float32, shape))
	}
	out, err := op.Apply(&g, g.Inputs)
	if err != nil {
		t.Fatal(err)
	}
	k, err := crender.New(plantest.Of(&g, []*graph.Node{out}).Steps[0].Kernel, &target, nil)
	if err != nil {
		t.Fatal(err)
	}
	return k
}

func render(t *testing.T, k *crender.Kernel) *crender.Program {
	t.Helper()
	p, err := k.Render(k.Choose())
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func TestOneSourceServesManySizes(t *testing.T) {
	source := func(m, k, n int) string {
		return render(t, prepare(t, least, ops.MatMul, layout.Shape{m, k}, layout.Shape{k, n})).Source
	}
	if source(64, 64, 64) != source(101, 7, 333) {
		t.Error("two products have different sources")
	}
}

func TestHugeKernelsCountIn64Bits(t *testing.T) {
	for n, wide := range map[int]bool{1 << 20: false, 1 << 33: true} {
		p := render(t, prepare(t, least, ops.Sum.With(ops.ReduceAttrs{Axes: []int{0}}), layout.Shape{n}))
		if strings.Contains(p.Source, "(u64)row_length") != wide || len(p.Stages) != 2 {
			t.Errorf("a sum of %d has %d stages:\n%s", n, len(p.Stages), p.Source)
		}
	}
}

func TestSmallDevicesGetWhatFits(t *testing.T) {
	for _, target := range []crender.Target{{MaxGroup: 1, ArgBytes: 64}, {MaxGroup: 48, LocalMemory: 1024, ArgBytes: 64}} {
		for _, k := range []*crender.Kernel{
			prepare(t, target, ops.MatMul, layout.Shape{3, 600, 600}, layout.Shape{600, 600}),
			prepare(t, target, ops.Softmax.With(ops.SoftmaxAttrs{Axes: []int{1}}), layout.Shape{9, 5000}),
			prepare(t, target, ops.Add, layout.Shape{5, 1, 7, 1}, layout.Shape{6, 1, 8}),
		} {
			for _, s := range render(t, k).Stages {
				if s.Threads > target.MaxGroup || 8*len(s.Args) > target.ArgBytes {
					t.Errorf("%s takes %d threads and %d arguments on %+v", k.Name, s.Threads, len(s.Args), target)
				}
			}
		}
	}
}

func TestSchedulesThatDoNotSuitAreRefused(t *testing.T) {
	k := prepare(t, least, ops.Softmax.With(ops.SoftmaxAttrs{Axes: []int{1}}), layout.Shape{9, 50})
	for _, change := range []func(*crender.Schedule){
		func(s *crender.Schedule) { s.Template = crender.Map },
		func(s *crender.Schedule) { s.Template = crender.Product },
		func(s *crender.Schedule) { s.Template = 9 },
		func(s *crender.Schedule) { s.Group = 512 },
		func(s *crender.Schedule) { s.Group = 0 },
		func(s *crender.Schedule) { s.Lanes = 3 },
		func(s *crender.Schedule) { s.Vector = 4 },
		func(s *crender.Schedule) { s.Split = 2 },
		func(s *crender.Schedule) { s.Split = -1 },
	} {
		s := k.Choose()
		change(&s)
		if _, err := k.Render(s); !errors.Is(err, fault.Argument) || slices.Contains(k.Near(k.Choose()), s) {
			t.Errorf("%#v gives the error %v", s, err)
		}
	}
}
