package operators

import (
	"math"
	"slices"

	"github.com/weft/weft"
	"github.com/weft/weft/onnx/internal/forest"
	"github.com/weft/weft/onnx/internal/format"
)

// reals is a list that is float32, unless the model gives it as a tensor of float64.
type reals struct {
	list   []float64
	isWide bool
}

// readReals reads a list of floats, or the tensor that may replace it since opset 3.
func readReals(n *node, name string) reals {
	floats := n.Floats(name)
	if n.Opset >= 3 && n.Has(name+"_as_tensor") {
		if len(floats) > 0 {
			n.Failf("it has both %q and %q", name, name+"_as_tensor")
		}
		return tensorReals(n, name+"_as_tensor")
	}
	return reals{list: converted[float64](floats)}
}

// tensorReals reads an attribute that is a tensor. It is empty if the node has none.
func tensorReals(n *node, name string) (r reals) {
	if t := n.Tensor(name); t != nil {
		r.isWide = t.Type == format.TypeOf(weft.Float64)
		for _, s := range n.Scalars(t) {
			r.list = append(r.list, s.Float())
		}
	}
	return r
}

func converted[To, From int64 | float32 | float64](list []From) []To {
	result := make([]To, len(list))
	for i, v := range list {
		result[i] = To(v)
	}
	return result
}

func (r reals) table(n *node, shape ...int) table {
	if r.isWide {
		return newTable(n, r.list, shape...)
	}
	return newTable(n, converted[float32](r.list), shape...)
}

// trees are those of a node, whichever way its attributes list them.
type trees struct {
	*forest.Forest
	hasWideThresholds bool
	// Entry i of these gives a target some weight at a leaf, which goes by its number in the file.
	leaves    []int32
	targets   []int64
	weights   reals
	leafCount int
}

// readInts reads a list that must have some length.
func readInts(n *node, name string, lengths ...int) []int64 {
	list := n.Int64s(name)
	if needLength(n, name, len(list), lengths...); len(list) >= forest.MaxItems {
		n.Lackf("over %d nodes", forest.MaxItems)
	}
	return list
}

// readSplits reads what all the ops say of each node in the same way.
func readSplits(n *node, thresholds []float64) func(i int, mode forest.Mode) forest.Split {
	n.Ignore("nodes_hitrates", "nodes_hitrates_as_tensor") // they are only hints for speed
	features, missing := readInts(n, "nodes_featureids", len(thresholds)), readInts(n, "nodes_missing_value_tracks_true", len(thresholds), 0)
	return func(i int, mode forest.Mode) forest.Split {
		return forest.Split{Mode: mode, MissingTrue: len(missing) > 0 && missing[i] != 0, Feature: features[i], Threshold: thresholds[i]}
	}
}

func (t trees) build(n *node, splits []forest.Split, roots []forest.Ref) trees {
	if len(roots) == 0 {
		n.Failf("it has no trees")
	}
	var err error
	t.Forest, err = forest.New(splits, t.leafCount, roots)
	n.Check(err)
	return t
}

// readIndexedTrees reads those of TreeEnsemble, where splits and leaves go by their positions in two lists.
func readIndexedTrees(n *node) trees {
	thresholds, modes, members := tensorReals(n, "nodes_splits"), tensorReals(n, "nodes_modes").list, tensorReals(n, "membership_values")
	t := trees{hasWideThresholds: thresholds.isWide || members.isWide, weights: tensorReals(n, "leaf_weights")}
	count, split := len(thresholds.list), readSplits(n, thresholds.list)
	t.leafCount = len(t.weights.list)
	t.targets = readInts(n, "leaf_targetids", t.leafCount)
	for i := range t.leafCount {
		t.leaves = append(t.leaves, int32(i))
	}
	ref := func(id, isLeaf int64) forest.Ref {
		if isLeaf != 0 && id >= 0 && id < int64(t.leafCount) {
			return ^forest.Ref(id)
		} else if isLeaf != 0 || id < 0 || id >= int64(count) {
			n.Failf("it refers to node or leaf %d, but has %d nodes and %d leaves", id, count, t.leafCount)
		}
		return forest.Ref(id)
	}
	needLength(n, "nodes_modes", len(modes), count)
	yes, yesLeaf := readInts(n, "nodes_truenodeids", count), readInts(n, "nodes_trueleafs", count)
	no, noLeaf := readInts(n, "nodes_falsenodeids", count), readInts(n, "nodes_falseleafs", count)
	splits, sets := make([]forest.Split, count), members.list
	for i, mode := range modes {
		if !(mode >= 0 && mode <= float64(forest.Member)) {
			n.Lackf("the mode %v", mode)
		}
		s := split(i, forest.Mode(mode))
		if s.True, s.False = ref(yes[i], yesLeaf[i]), ref(no[i], noLeaf[i]); s.Mode == forest.Member {
			if len(sets) == 0 {
				n.Failf("the attribute %q has no set for node %d", "membership_values", i)
			}
			end := slices.IndexFunc(sets, math.IsNaN)
			if end < 0 {
				end = len(sets)
			}
			s.Members, sets = sets[:end], sets[min(end+1, len(sets)):]
		}
		splits[i] = s
	}
	var roots []forest.Ref
	for _, id := range n.Int64s("tree_roots") {
		roots = append(roots, ref(id, 0))
	}
	return t.build(n, splits, roots)
}

// modeNames are in the order of [forest.Mode].
var modeNames = []string{"BRANCH_LEQ", "BRANCH_LT", "BRANCH_GTE", "BRANCH_GT", "BRANCH_EQ", "BRANCH_NEQ"}

// readNamedTrees reads those of the older ops, where each node has an id within its tree, and a tree's
// first node is its root. The names of the attributes for the weights have some prefix.
func readNamedTrees(n *node, prefix string) trees {
	thresholds, modes := readReals(n, "nodes_values"), n.Strings("nodes_modes")
	t := trees{hasWideThresholds: thresholds.isWide, weights: readReals(n, prefix+"_weights")}
	count, split := len(thresholds.list), readSplits(n, thresholds.list)
	needLength(n, "nodes_modes", len(modes), count)
	index := newNodeIndex(n, readInts(n, "nodes_treeids", count), readInts(n, "nodes_nodeids", count))
	refs := make([]forest.Ref, count)
	for i, mode := range modes {
		if refs[i] = forest.Ref(i - t.leafCount); mode == "LEAF" {
			refs[i] = ^forest.Ref(t.leafCount)
			t.leafCount++
		}
	}
	yes, no := readInts(n, "nodes_truenodeids", count), readInts(n, "nodes_falsenodeids", count)
	splits := make([]forest.Split, 0, count-t.leafCount)
	for i, name := range modes {
		if mode := slices.Index(modeNames, name); mode >= 0 {
			s := split(i, forest.Mode(mode))
			s.True, s.False = refs[index.find(n, index.trees[i], yes[i])], refs[index.find(n, index.trees[i], no[i])]
			splits = append(splits, s)
		} else if refs[i] >= 0 {
			n.Lackf("the mode %q", name)
		}
	}

	entries := len(t.weights.list)
	owners, ids := readInts(n, prefix+"_treeids", entries), readInts(n, prefix+"_nodeids", entries)
	t.targets, t.leaves = readInts(n, prefix+"_ids", entries), make([]int32, entries)
	for i, id := range ids {
		if i > 0 && id == ids[i-1] && owners[i] == owners[i-1] {
			t.leaves[i] = t.leaves[i-1]
		} else { // old exporters also give weights to splits, where they have no effect and are negative here
			t.leaves[i] = int32(^refs[index.find(n, owners[i], id)])
		}
	}
	roots := make([]forest.Ref, len(index.roots))
	for i, at := range index.roots {
		roots[i] = refs[at]
	}
	return t.build(n, splits, roots)
}

// nodeIndex finds a node's position by its ids. Exporters nearly always number a tree's nodes in order, so only the others are in a map.
type nodeIndex struct {
	trees, ids []int64
	roots      []int
	starts     map[int64]int
	others     map[[2]int64]int

	tree  int64 // the last that was asked for
	start int
}

func newNodeIndex(n *node, trees, ids []int64) *nodeIndex {
	x := &nodeIndex{trees: trees, ids: ids, starts: make(map[int64]int), others: make(map[[2]int64]int)}
	for i, tree := range trees {
		if i == 0 || tree != x.tree {
			if _, ok := x.starts[tree]; ok {
				n.Failf("the nodes of tree %d are not listed together", tree)
			}
			x.tree, x.start, x.starts[tree], x.roots = tree, i, i, append(x.roots, i)
		}
		if ids[i] != int64(i-x.start) {
			if _, ok := x.lookUp(tree, ids[i]); ok {
				n.Failf("tree %d has two nodes with the id %d", tree, ids[i])
			}
			x.others[[2]int64{tree, ids[i]}] = i
		}
	}
	return x
}

func (x *nodeIndex) lookUp(tree, id int64) (at int, ok bool) {
	if tree != x.tree {
		x.tree, x.start = tree, x.starts[tree]
	}
	if at = x.start + int(id); id >= 0 && id < int64(len(x.ids)-x.start) && x.ids[at] == id && x.trees[at] == tree {
		return at, true
	}
	at, ok = x.others[[2]int64{tree, id}]
	return at, ok
}

func (x *nodeIndex) find(n *node, tree, id int64) int {
	at, ok := x.lookUp(tree, id)
	if !ok {
		n.Failf("tree %d has no node %d", tree, id)
	}
	return at
}
