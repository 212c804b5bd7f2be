package onnx_test

import (
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/weft/weft"
	ot "github.com/weft/weft/internal/testkit/onnxtest"
)

// This file draws trees, scores them by their definition, and writes them as attributes, for the tests in trees_test.go.

var treeModes = []string{"BRANCH_LEQ", "BRANCH_LT", "BRANCH_GTE", "BRANCH_GT", "BRANCH_EQ", "BRANCH_NEQ", "BRANCH_MEMBER"}

const (
	treeMember   = 6
	treeFeatures = 5
)

// treeNode is a leaf if it has no children.
type treeNode struct {
	mode, feature, missingTrue int
	values                     []float64 // the threshold, or the members
	yes, no                    *treeNode
	weights                    map[int]float64
}

// leaf is the plain definition of a tree.
func (n *treeNode) leaf(row []float64) *treeNode {
	for n.yes != nil {
		x, t := row[n.feature], n.values[0]
		passes := []bool{x <= t, x < t, x >= t, x > t, x == t, x != t, slices.Contains(n.values, x)}[n.mode]
		if passes || n.missingTrue == 1 && math.IsNaN(x) {
			n = n.yes
		} else {
			n = n.no
		}
	}
	return n
}

// treeGrower draws trees. Its numbers are few, so that features often equal thresholds, and its sums are exact.
type treeGrower struct {
	*rand.Rand
	modes    []int
	targets  []int // that each leaf of the next tree may have a weight for
	least    int   // of the weights, in eighths
	isSparse bool  // whether leaves leave out some targets
	shares   bool
	extremes bool // whether thresholds may be infinite or NaN
}

func (g treeGrower) number(extremes bool) float64 {
	if extremes && g.IntN(10) == 0 {
		return oneOf(g, math.NaN(), math.NaN(), math.Inf(1), math.Inf(-1))
	}
	return float64(g.IntN(9)-4) / 2
}

func (g treeGrower) grow(leaves int) *treeNode {
	if leaves == 1 {
		n := &treeNode{weights: map[int]float64{}}
		for _, target := range g.targets {
			if !g.isSparse || len(n.weights) == 0 || g.IntN(2) == 0 {
				n.weights[target] = float64(g.least+g.IntN(9)) / 8
			}
		}
		return n
	}
	part := oneOf(g, 1+g.IntN(leaves-1), 1+g.IntN(leaves-1), 1, leaves/2, leaves-1)
	n := &treeNode{oneOf(g, g.modes...), g.IntN(treeFeatures), g.IntN(2), []float64{g.number(g.extremes)}, g.grow(part), g.grow(leaves - part), nil}
	switch {
	case n.mode == treeMember:
		n.values = []float64{g.number(false), g.number(false), g.number(false)}[:1+g.IntN(3)]
	case n.mode == 4 && g.IntN(2) == 0: // LightGBM writes a set as a chain of equalities
		n.no = &treeNode{n.mode, n.feature, n.missingTrue, []float64{g.number(false)}, n.yes, n.no, nil}
	case g.shares && n.no.no != nil && g.IntN(4) == 0:
		n.yes = oneOf(g, n.no, n.no.yes, n.no.no)
	}
	return n
}

// rows returns an input, and the same as an array of some type.
func (g treeGrower) rows(rt *weft.Runtime, t weft.DType, n int) ([]float64, *weft.Array) {
	data := make([]float64, n*treeFeatures)
	for i := range data {
		if data[i] = g.number(t.IsFloat()); !t.IsFloat() {
			data[i] = math.Trunc(data[i])
		}
	}
	return data, weft.FromSlice(rt, data).Reshape(n, treeFeatures).AsType(t)
}

// nodes lists each of a tree's once, with the root first.
func (n *treeNode) nodes(list []*treeNode) []*treeNode {
	if n == nil || slices.Contains(list, n) {
		return list
	}
	return n.no.nodes(n.yes.nodes(append(list, n)))
}

// appendTo adds a value to each of some attributes, whose names have spaces between.
func appendTo[T any](a ot.Attrs, names string, values ...T) {
	for i, name := range strings.Fields(names) {
		list, _ := a[name].([]T)
		a[name] = append(list, values[i])
	}
}

// namedTrees returns the attributes of the older ops. The ids of every other tree are out of order.
func namedTrees(prefix string, trees []*treeNode) ot.Attrs {
	a := ot.Attrs{}
	for tree, root := range trees {
		nodes := root.nodes(nil)
		id := func(n *treeNode) int { return max(slices.Index(nodes, n), 0) ^ tree%2*5 }
		for _, n := range nodes {
			mode, value := "LEAF", 0.0
			if n.yes != nil {
				mode, value = treeModes[n.mode], n.values[0]
			}
			appendTo(a, "nodes_treeids nodes_nodeids nodes_featureids nodes_missing_value_tracks_true nodes_truenodeids nodes_falsenodeids",
				tree, id(n), n.feature, n.missingTrue, id(n.yes), id(n.no))
			appendTo(a, "nodes_modes", mode)
			appendTo(a, "nodes_values", value)
			for _, target := range slices.Sorted(maps.Keys(n.weights)) {
				appendTo(a, prefix+"_treeids "+prefix+"_nodeids "+prefix+"_ids", tree, id(n), target)
				appendTo(a, prefix+"_weights", n.weights[target])
			}
		}
	}
	return a
}

// indexedTrees returns the attributes of TreeEnsemble, for trees that have a split, and one weight in each leaf.
func indexedTrees(rt *weft.Runtime, t weft.DType, trees []*treeNode) ot.Attrs {
	var splits, leaves []*treeNode
	for _, root := range trees {
		for _, n := range root.nodes(nil) {
			if n.yes == nil {
				leaves = append(leaves, n)
			} else {
				splits = append(splits, n)
			}
		}
	}
	a := ot.Attrs{}
	var modes []uint8
	for _, n := range splits {
		appendTo(a, "nodes_featureids nodes_missing_value_tracks_true", n.feature, n.missingTrue)
		for names, child := range map[string]*treeNode{"nodes_truenodeids nodes_trueleafs": n.yes, "nodes_falsenodeids nodes_falseleafs": n.no} {
			appendTo(a, names, max(slices.Index(splits, child), slices.Index(leaves, child)), len(child.weights))
		}
		appendTo(a, "nodes_splits", n.values[0])
		if modes = append(modes, uint8(n.mode)); n.mode == treeMember {
			for _, v := range append(n.values, math.NaN()) {
				appendTo(a, "membership_values", v)
			}
		}
	}
	for _, n := range leaves {
		for target, w := range n.weights {
			appendTo(a, "leaf_targetids", target)
			appendTo(a, "leaf_weights", w)
		}
	}
	for _, root := range trees {
		appendTo(a, "tree_roots", slices.Index(splits, root))
	}
	for name, v := range a {
		if list, ok := v.([]float64); ok {
			a[name] = ot.Array("", weft.FromSlice(rt, list).AsType(t))
		}
	}
	a["nodes_modes"] = ot.Tensor("", modes)
	return a
}

// treeScores merges the weights that some rows reach, by an aggregate_function of TreeEnsemble.
func treeScores(trees []*treeNode, data []float64, targets, aggregate int) (scores []float64) {
	for row := range slices.Chunk(data, treeFeatures) {
		for target := range targets {
			var weights []float64
			var sum float64
			for _, tree := range trees {
				if w, ok := tree.leaf(row).weights[target]; ok {
					weights, sum = append(weights, w), sum+w
				}
			}
			if weights == nil {
				weights = []float64{0}
			}
			scores = append(scores, []float64{sum / float64(len(trees)), sum, slices.Min(weights), slices.Max(weights)}[aggregate])
		}
	}
	return scores
}
