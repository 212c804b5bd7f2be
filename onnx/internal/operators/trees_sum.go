package operators

import (
	"context"
	"math"
	"slices"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/sys/hostmem"
	"github.com/weft/weft/onnx/internal/forest"
)

// aggregate is how the trees' weights for a target are merged. The numbers are those of TreeEnsemble.
type aggregate int

const (
	meanOfTrees aggregate = iota
	sumOfTrees
	minOfTrees
	maxOfTrees
)

// merger returns the reduction for an aggregate, the same on the host, and the weight that changes nothing.
func (a aggregate) merger() (_ weft.ReduceOp, merge func(a, b float64) float64, neutral float64) {
	switch a {
	case minOfTrees:
		return weft.ReduceMin, math.Min, math.Inf(1)
	case maxOfTrees:
		return weft.ReduceMax, math.Max, math.Inf(-1)
	}
	return weft.ReduceSum, func(a, b float64) float64 { return a + b }, 0
}

// ensemble turns rows into scores. In a random forest, each leaf has a weight for each target. In a boosted model,
// each tree serves one target, so the trees are put into a group for each target, and a leaf has a single weight.
type ensemble struct {
	search
	how             aggregate
	targets, groups int
	treeCount       int   // without the padding of the groups
	weights         table // with a row for each leaf, and one more that changes nothing
}

// The table of weights has an element for each leaf and target, even where the file has none.
// These bound it, so that a small file cannot take much memory.
const (
	smallTable        = 1 << 22
	maxZerosPerWeight = 256
	sparseLimit       = "leaves × targets at most 2²² + 256 × weights, unless each tree serves one target"
)

func newEnsemble(n *node, t trees, targets int, how aggregate) *ensemble {
	if targets < 1 || targets > forest.MaxItems {
		n.Failf("it cannot have %d targets", targets)
	}
	rows := slices.Repeat([]int32{-1}, t.leafCount) // by the file's numbers for the leaves
	for row, leaf := range t.Leaves {
		rows[leaf] = int32(row)
	}
	for i, leaf := range t.leaves {
		if t.targets[i] < 0 || t.targets[i] >= int64(targets) {
			n.Failf("a leaf has a weight for target %d, but there are %d", t.targets[i], targets)
		} else if leaf >= 0 {
			t.leaves[i] = rows[leaf]
		}
	}
	e := &ensemble{how: how, targets: targets, treeCount: len(t.Trees)}
	order, groups := groupTrees(t, targets)
	e.groups, e.search = groups, newSearch(n, t, order)

	width := targets / groups
	size := int64(len(t.Leaves)+1) * int64(width)
	if size > smallTable+maxZerosPerWeight*int64(len(t.leaves)) {
		n.Lackf("%d leaves and %d targets with only %d weights", len(t.Leaves), targets, len(t.leaves))
	}
	n.Check(hostmem.Check(16 * size))
	_, merge, neutral := how.merger()
	weights := slices.Repeat([]float64{neutral}, (len(t.Leaves)+1)*width)
	for i, row := range t.leaves {
		at, w := int(row)*width, t.weights.list[i]
		if groups == 1 {
			at += int(t.targets[i])
		}
		if w == neutral && w != 0 {
			n.Lackf("the weight %v with this aggregate_function", w)
		} else if row >= 0 {
			weights[at] = merge(weights[at], w)
		}
	}
	e.weights = reals{weights, t.weights.isWide}.table(n, len(t.Leaves)+1, width)
	return e
}

// groupTrees returns the trees of each target in turn, with padding to make the groups equal. If a tree
// serves several targets, or the padding would be large, it returns them all as one group.
func groupTrees(t trees, targets int) (order []forest.Tree, groups int) {
	if targets == 1 || targets > 2*len(t.Trees) || t.Overlaps {
		return t.Trees, 1
	}
	owners, served := make([]int32, len(t.Leaves)), slices.Repeat([]int64{-1}, len(t.Trees))
	for i, tree := range t.Trees {
		for leaf := tree.Start; leaf < tree.End; leaf++ {
			owners[leaf] = int32(i)
		}
	}
	for i, leaf := range t.leaves {
		if leaf < 0 {
			continue
		} else if target := &served[owners[leaf]]; *target < 0 {
			*target = t.targets[i]
		} else if *target != t.targets[i] {
			return t.Trees, 1
		}
	}
	lists, most := make([][]forest.Tree, targets), 0
	for i, target := range served {
		target = max(target, 0)
		lists[target] = append(lists[target], t.Trees[i])
		most = max(most, len(lists[target]))
	}
	if most*targets > 2*len(t.Trees) {
		return t.Trees, 1
	}
	order = make([]forest.Tree, most*targets)
	for i, list := range lists {
		copy(order[i*most:], list)
	}
	return order, targets
}

// scores returns a matrix with a column for each target. It is float64 if the input or the weights are.
func (e *ensemble) scores(c *call) *array {
	// A chunk of rows has a few numbers for each tree, and this many bytes of them still fit a cache.
	const chunkBytes, leastRows = 1 << 20, 128
	c.Traced()
	x := rowsOf(c, 0).StopGradient()
	if x.Dim(1) < e.features {
		c.Failf(weft.ErrShape, "the trees test feature %d, but the input has %d", e.features-1, x.Dim(1))
	}
	weights := e.weights.in(c)
	precision := dtype.Promote(weights.DType(), e.precision(x))
	rows := max(chunkBytes/e.bytesPerRow()/leastRows, 1) * leastRows
	find := e.finder(c, x.Dim(0))
	merge, _, neutral := e.how.merger()
	chunk := func(in ...*array) []*array {
		rows := in[0].Dim(0)
		leaves := find(in[0]).Reshape(e.groups, e.trees/e.groups, rows)
		totals := as(weights.Take(leaves, 0), precision).Reduce(merge, weft.ReduceConfig{Axes: []int{1}})
		return []*array{totals.SwapAxes(0, 1).Reshape(rows, e.targets)}
	}
	var scores *array
	if x.Dim(0) <= 2*rows {
		scores = chunk(x)[0]
	} else {
		results, err := weft.Split(c.Runtime(), chunk, weft.SplitConfig{ChunkSize: rows}).Call(context.Background(), x)
		c.Check(err)
		scores = results[0]
	}
	if e.how == meanOfTrees {
		return scores.Div(e.treeCount)
	} else if e.how != sumOfTrees { // a target that no leaf has a weight for scores 0
		return weft.Where(scores.Equal(neutral), 0, scores)
	}
	return scores
}
