package operators

import (
	"slices"

	"github.com/weft/weft"
	"github.com/weft/weft/onnx/internal/convert"
)

// The ops on decision trees. File trees_read.go reads their nodes, trees_sum.go merges the weights
// of the leaves, and trees_search.go finds the leaf that each row reaches.
var treeOps = []op{
	{Name: "TreeEnsemble", Since: 5, Bind: bindTreeEnsemble, Limits: sparseLimit},
	{Name: "TreeEnsembleRegressor", Bind: bindTreeRegressor, Limits: sparseLimit},
	{Name: "TreeEnsembleClassifier", Outputs: exactly(2), Bind: bindTreeClassifier, Limits: "as TreeEnsemble; not PROBIT, or two base values, with one score for two classes"},
}

func bindTreeEnsemble(n *node) convert.Func {
	n.Require("n_targets")
	how, t := aggregate(n.Int("aggregate_function", int(sumOfTrees))), transform(n.Int("post_transform", 0))
	if how < meanOfTrees || how > maxOfTrees {
		n.Lackf("the aggregate_function %d", how)
	} else if t < noTransform || t > probitTransform {
		n.Lackf("the post_transform %d", t)
	}
	e := newEnsemble(n, readIndexedTrees(n), n.Int("n_targets", 0), how)
	return func(c *call) {
		x := floats.check(c, c.Value(0))
		c.Return(as(t.apply(e.scores(c)), x))
	}
}

// readBase returns the function that adds the base values to some columns of scores.
func readBase(n *node, base reals, columns int) func(c *call, scores *array) *array {
	needLength(n, "base_values", len(base.list), columns, 0)
	if !slices.ContainsFunc(base.list, func(v float64) bool { return v != 0 }) {
		return func(_ *call, scores *array) *array { return scores }
	}
	values := base.table(n, columns)
	return func(c *call, scores *array) *array { return scores.Add(values.in(c)) }
}

func bindTreeRegressor(n *node) convert.Func {
	n.Require("n_targets")
	names := []string{"SUM", "AVERAGE", "MIN", "MAX"}
	how := []aggregate{sumOfTrees, meanOfTrees, minOfTrees, maxOfTrees}[slices.Index(names, n.Choice("aggregate_function", names...))]
	targets, t := n.Int("n_targets", 0), readTransform(n)
	e := newEnsemble(n, readNamedTrees(n, "target"), targets, how)
	addBase := readBase(n, readReals(n, "base_values"), targets)
	return func(c *call) { c.Return(as(t.apply(addBase(c, e.scores(c))), weft.Float32)) }
}

// bindTreeClassifier follows ONNX Runtime where there are two classes but only one has weights, which the standard
// leaves open and exporters rely on. That score decides by itself, and is the second class's even if the weights
// name the first. It is a probability if no weight is negative and there is no transform, and otherwise a margin.
func bindTreeClassifier(n *node) convert.Func {
	k, t, base := readClasses(n, "classlabels_int64s"), readTransform(n), readReals(n, "base_values")
	trees, columns := readNamedTrees(n, "class"), len(k.Names)
	choose, finish := func(scores *array) *array { return scores.ArgMax(1) }, t.apply
	isNegative := func(w float64) bool { return w < 0 }
	isProbability := t == noTransform && !slices.ContainsFunc(trees.weights.list, isNegative)
	if isProbability && !slices.ContainsFunc(base.list, isNegative) {
		choose = mostVoted
	}
	if columns == 2 && len(trees.targets) > 0 && slices.Min(trees.targets) == slices.Max(trees.targets) {
		scored, threshold := int(trees.targets[0]), 0.0
		if isProbability {
			threshold = 0.5
		}
		choose = func(scores *array) *array { return column(scores, scored).Greater(threshold) }
		if scored == 0 && len(base.list) == 2 {
			n.Lackf("two base values with one score for two classes")
		} else if scored == 0 {
			columns, finish = 1, bothClasses(n, t, isProbability)
		}
	}
	if columns == 2 && len(base.list) == 1 {
		base.list = append(base.list, 0)
	}
	e, addBase := newEnsemble(n, trees, columns, sumOfTrees), readBase(n, base, columns)
	return func(c *call) {
		scores := addBase(c, e.scores(c))
		c.Return(k.at(c, choose(scores)), as(finish(scores), weft.Float32))
	}
}

// mostVoted returns the first class whose probability is the greatest, but for rounding. A forest's votes often
// tie, and the order in which a device adds them up should not decide the class.
func mostVoted(scores *array) *array {
	const rounding = 1e-6
	return scores.GreaterEqual(scores.Max(1, weft.KeepDims).Mul(1 - rounding)).ArgMax(1)
}
