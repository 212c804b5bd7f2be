package onnx_test

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/weft/weft"
	ot "github.com/weft/weft/internal/testkit/onnxtest"
	"github.com/weft/weft/internal/testkit/testenv"
	"github.com/weft/weft/internal/testkit/testrt"
)

func TestTreesAgainstTheirDefinition(t *testing.T) {
	rt := testrt.Open(t)
	for seed := range testenv.Scale(40, 500) {
		r := rand.New(rand.NewPCG(uint64(seed), 1))
		isIndexed, targets, aggregate := seed%2 == 0, oneOf(r, 1, 2, 3), r.IntN(4)
		g := treeGrower{Rand: r, least: -4, isSparse: true, shares: r.IntN(5) == 0, extremes: true}
		for range oneOf(r, 1, 2, 8) {
			g.modes = append(g.modes, r.IntN(len(treeModes)-seed%2))
		}
		trees, isBoosted := make([]*treeNode, oneOf(r, 1, 4, 19)), isIndexed || r.IntN(2) == 0
		for i := range trees {
			if g.targets = r.Perm(targets); isBoosted {
				g.targets = g.targets[:1]
			}
			trees[i] = g.grow(max(oneOf(r, 1, 7, 32, 33, 1+r.IntN(100)), 2-seed%2))
		}
		in, out := oneOf(r, weft.Float32, weft.Float32, weft.Float64, weft.Int64), weft.Float32
		op, opset := "TreeEnsembleRegressor", 3
		var a ot.Attrs
		if isIndexed {
			in = oneOf(r, weft.Float32, weft.Float64, weft.Float16)
			op, opset, out, a = "TreeEnsemble", 5, in, indexedTrees(rt, in, trees)
			a["aggregate_function"] = aggregate
		} else {
			a = namedTrees("target", trees)
			a["aggregate_function"] = []string{"AVERAGE", "SUM", "MIN", "MAX"}[aggregate]
		}
		a["n_targets"] = targets
		m := classicalModel(op, opset, in, "y", a).Load(t, rt)
		for _, rows := range []int{r.IntN(8), 8 + r.IntN(200)} { // a few rows take a walk, and more take masks
			data, x := g.rows(rt, in, rows)
			want := weft.FromSlice(rt, treeScores(trees, data, targets, aggregate)).Reshape(rows, targets).AsType(out)
			if err := ot.Agree(mustCall(t, m, ot.Arrays{"x": x})["y"], want, 1e-6); err != nil {
				t.Errorf("seed %d, %d rows: %v", seed, rows, err)
			}
		}
	}
}

func TestTreesTakeManyRowsInChunks(t *testing.T) {
	rt := testrt.Open(t, weft.WithMemoryLimit(12<<20)) // a number for each row and tree would take 16 MiB
	g := treeGrower{Rand: rand.New(rand.NewPCG(1, 2)), modes: []int{0}, targets: []int{0}}
	trees := make([]*treeNode, 200)
	for i := range trees {
		trees[i] = g.grow(4)
	}
	m := classicalModel("TreeEnsembleRegressor", 3, weft.Float32, "y", namedTrees("target", trees), ot.Attrs{"n_targets": 1}).Load(t, rt)
	data, x := g.rows(rt, weft.Float32, 1001)
	got := mustCall(t, m, ot.Arrays{"x": x.Tile(21, 1)})["y"]
	if err := ot.Agree(got, weft.FromSlice(rt, treeScores(trees, data, 1, 1), 1001, 1).AsType(weft.Float32).Tile(21, 1), 0); err != nil {
		t.Error(err)
	}
}

func TestTreesOfGreatDepth(t *testing.T) {
	const depth = 5000
	rt := testrt.Open(t)
	a := ot.Attrs{"n_targets": 1}
	for i := range depth + 1 { // split i has the id 2i, and gives x = i to the leaf after it
		mode := "BRANCH_LEQ"
		if i == depth {
			mode = "LEAF"
		}
		appendTo(a, "nodes_modes nodes_modes", mode, "LEAF")
		appendTo(a, "nodes_values nodes_values target_weights", float64(i), 0, float64(i))
		appendTo(a, "nodes_treeids nodes_featureids nodes_nodeids nodes_truenodeids nodes_falsenodeids", 0, 0, 2*i, 2*i+1, 2*i+2)
		appendTo(a, "nodes_treeids nodes_featureids nodes_nodeids nodes_truenodeids nodes_falsenodeids", 0, 0, 2*i+1, 0, 0)
		appendTo(a, "target_treeids target_nodeids target_ids", 0, 2*i+1, 0)
	}
	m := classicalModel("TreeEnsembleRegressor", 1, weft.Float32, "y", a).Load(t, rt)
	for _, step := range []int{depth - 1, 97} {
		x := rt.Arange(weft.Float32, 0, depth, step).ExpandDims(1)
		if err := ot.Agree(mustCall(t, m, ot.Arrays{"x": x})["y"], x, 0); err != nil {
			t.Error(err)
		}
	}
}

func TestTreesUnderGrad(t *testing.T) {
	rt := testrt.Open(t)
	m := classicalModel("TreeEnsembleRegressor", 3, weft.Float32, "y", treeStump("target"), ot.Attrs{"n_targets": 1}).Load(t, rt)
	slope := weft.Grad(func(in ...*weft.Array) []*weft.Array { return []*weft.Array{m.Apply(in[0])[0].Mul(in[0]).Sum()} }, weft.GradConfig{})
	mustPrint(t, slope(weft.FromSlice(rt, []float32{0, 1}, 2, 1))[0].Reshape(2), "[2. 3.]")
}

func TestTreesAgainstRuntime(t *testing.T) {
	rt := testrt.Open(t, weft.WithMemoryLimit(fuzzMemory))
	type variant struct {
		classes   int
		scored    []int
		least     int
		base      []float64
		transform string
	}
	for i, v := range []variant{
		{2, []int{0}, -4, nil, "NONE"}, {2, []int{0}, -4, []float64{0.3}, "LOGISTIC"},
		{2, []int{0}, -4, nil, "SOFTMAX"}, {2, []int{1}, -4, nil, "LOGISTIC"},
		{3, []int{0, 1, 2}, 0, nil, "NONE"}, {3, []int{0, 1, 2}, -4, []float64{1, 0, -1}, "SOFTMAX"},
		{3, []int{0, 1, 2}, -4, nil, "SOFTMAX_ZERO"}, {4, []int{0, 1, 2, 3}, -4, nil, "LOGISTIC"},
	} {
		t.Run(fmt.Sprint(v), func(t *testing.T) {
			g := treeGrower{Rand: rand.New(rand.NewPCG(uint64(i), 3)), modes: []int{0, 1, 2, 3, 4, 5}, targets: v.scored, least: v.least}
			a := namedTrees("class", []*treeNode{g.grow(40), g.grow(1), g.grow(9)})
			if a["classlabels_int64s"], a["post_transform"] = []int{7, 3, -1, 5}[:v.classes], v.transform; v.base != nil {
				a["base_values"] = v.base
			}
			_, x := g.rows(rt, weft.Float32, 60)
			classicalCompare(t, rt, classicalModel("TreeEnsembleClassifier", 1, weft.Float32, "label y", a), 1e-6, ot.Arrays{"x": x})
		})
	}
	t.Run("doubles", func(t *testing.T) {
		a := treeStump("target")
		delete(a, "nodes_values")
		a["n_targets"], a["nodes_values_as_tensor"], a["base_values_as_tensor"] = 1, ot.Tensor("", []float64{0.1, 0, 0}), ot.Tensor("", []float64{4})
		x := weft.FromSlice(rt, []float64{0.1, math.Nextafter(0.1, 1)}, 2, 1)
		classicalCompare(t, rt, classicalModel("TreeEnsembleRegressor", 3, weft.Float64, "y", a), 0, ot.Arrays{"x": x})
	})
}

// Versions of ONNX Runtime differ on these, so the values are those that the exporters' own libraries give.
func TestTreesWithTwoClasses(t *testing.T) {
	rt := testrt.Open(t)
	for name, c := range map[string]struct {
		attrs ot.Attrs
		want  []float32
	}{
		"a random forest": {ot.Attrs{"class_weights": []float64{0.25, 0.875}}, []float32{0.75, 0.25, 0.125, 0.875}},
		"positive margins": {
			ot.Attrs{"class_weights": []float64{0, 1.25}, "base_values": []float64{-1}, "post_transform": "LOGISTIC"},
			[]float32{0.7310586, 0.2689414, 0.4378235, 0.5621765},
		},
		"both scores": {ot.Attrs{
			"class_treeids": []int{0, 0, 0, 0}, "class_nodeids": []int{1, 1, 2, 2}, "class_ids": []int{0, 1, 0, 1},
			"class_weights": []float64{1, -1, -2, 2}, "base_values": []float64{0.5, -0.5},
		}, []float32{1.5, -1.5, -1.5, 1.5}},
	} {
		a := treeStump("class")
		maps.Copy(a, c.attrs)
		m := classicalModel("TreeEnsembleClassifier", 1, weft.Float32, "label y", a, ot.Attrs{"classlabels_int64s": []int{3, 7}}).Load(t, rt)
		out := mustCall(t, m, ot.Arrays{"x": weft.FromSlice(rt, []float32{0, 1}, 2, 1)})
		mustPrint(t, out["label"], "[3 7]")
		if err := ot.Agree(out["y"], weft.FromSlice(rt, c.want, 2, 2), 1e-6); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestTreesBreakTiesByOrder(t *testing.T) {
	rt := testrt.Open(t)
	leaf := func(a, b float64) *treeNode { return &treeNode{weights: map[int]float64{1: a, 2: b}} }
	a := namedTrees("class", []*treeNode{leaf(0.7, 0.1), leaf(0, 0.6)}) // in float32, the second sum is a little greater
	m := classicalModel("TreeEnsembleClassifier", 1, weft.Float32, "label y", a, ot.Attrs{"classlabels_int64s": []int{0, 1, 2}}).Load(t, rt)
	out := mustCall(t, m, ot.Arrays{"x": rt.Zeros(weft.Float32, 1, 1)})
	mustPrint(t, out["y"].ArgMax(1), "[2]")
	mustPrint(t, out["label"], "[1]")
}

// treeStump gives 2 up to 0.5, and 3 beyond.
func treeStump(prefix string) ot.Attrs {
	return namedTrees(prefix, []*treeNode{{values: []float64{0.5}, yes: &treeNode{weights: map[int]float64{0: 2}}, no: &treeNode{weights: map[int]float64{0: 3}}}})
}

func TestMalformedTrees(t *testing.T) {
	rt := testrt.Open(t)
	stump := &treeNode{values: []float64{0.5}, yes: &treeNode{weights: map[int]float64{0: 2}}, no: &treeNode{weights: map[int]float64{0: 3}}}
	for _, c := range []struct {
		opset  int
		change ot.Attrs
		want   string
	}{
		{3, ot.Attrs{"nodes_truenodeids": []int{0, 0, 0}}, "form a cycle"},
		{3, ot.Attrs{"nodes_falsenodeids": []int{3, 0, 0}}, "tree 0 has no node 3"},
		{3, ot.Attrs{"nodes_nodeids": []int{0, 1, 1}}, "two nodes with the id 1"},
		{3, ot.Attrs{"nodes_nodeids": []int{1, 1, 2}}, "two nodes with the id 1"},
		{3, ot.Attrs{"nodes_treeids": []int{0, 1, 0}}, "not listed together"},
		{3, ot.Attrs{"nodes_featureids": []int{-1, 0, 0}}, "feature -1"},
		{3, ot.Attrs{"nodes_featureids": []int{0, 0}}, `"nodes_featureids" must have 3 items`},
		{3, ot.Attrs{"target_treeids": []int{0, 4}}, "tree 4 has no node 2"},
		{3, ot.Attrs{"target_ids": []int{0, 1}}, "target 1"},
		{3, ot.Attrs{"n_targets": 1 << 30}, "targets"},
		{3, ot.Attrs{"base_values": []float64{1, 2}}, "base_values"},
		{5, ot.Attrs{"nodes_trueleafs": []int{0}}, "form a cycle"},
		{5, ot.Attrs{"nodes_falsenodeids": []int{2}}, "leaf 2"},
		{5, ot.Attrs{"tree_roots": []int{-1}}, "leaf -1"},
		{5, ot.Attrs{"tree_roots": []int{}}, "no trees"},
		{5, ot.Attrs{"nodes_modes": ot.Tensor("", []uint8{treeMember})}, "no set for node 0"},
	} {
		op, a := "TreeEnsembleRegressor", treeStump("target")
		if c.opset == 5 {
			op, a = "TreeEnsemble", indexedTrees(rt, weft.Float32, []*treeNode{stump})
		}
		a["n_targets"] = 1
		maps.Copy(a, c.change)
		_, err := classicalModel(op, c.opset, weft.Float32, "y", a).Read(t.Context(), rt)
		mustFail(t, err, weft.ErrArgument, c.want)
	}
	_, err := classicalModel("TreeEnsembleRegressor", 3, weft.Float32, "y", treeStump("target"), ot.Attrs{"n_targets": 1 << 24}).Read(t.Context(), rt)
	mustFail(t, err, weft.ErrUnsupported, "only 2 weights")
	stump.feature = 2
	m := classicalModel("TreeEnsembleRegressor", 3, weft.Float32, "y", namedTrees("target", []*treeNode{stump}), ot.Attrs{"n_targets": 1}).Load(t, rt)
	_, err = m.Call(t.Context(), ot.Arrays{"x": rt.Zeros(weft.Float32, 4, 2)})
	mustFail(t, err, weft.ErrShape, "feature 2, but the input has 2")
}
