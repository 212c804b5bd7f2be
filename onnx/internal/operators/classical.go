package operators

import (
	"math"
	"slices"
	"strconv"

	"github.com/weft/weft"
	"github.com/weft/weft/onnx/internal/convert"
)

// This file has what the ops of ai.onnx.ml share: their inputs, their classes and the transforms of their scores.

var labelOps = []op{
	{Name: "ZipMap", Bind: bindZipMap, Limits: "gives the matrix of scores, whose port has the labels; only an output can take it"},
}

// rowsOf returns an input as a matrix with a row for each sample. A vector is one sample.
func rowsOf(c *call, i int) *array {
	numbers.check(c, c.Value(i))
	x := c.In(i)
	if x.Rank() == 1 {
		return x.ExpandDims(0)
	} else if x.Rank() != 2 {
		c.Failf(weft.ErrShape, "it takes a matrix or a vector, not shape %v", c.Shape(c.Value(i).Dims()))
	}
	return x
}

// samples returns the first input as a matrix of float32, which must have some number of features.
func samples(c *call, features int) *array {
	x := rowsOf(c, 0)
	if x.Dim(1) != features {
		c.Failf(weft.ErrShape, "it takes %d features, but the input has %d", features, x.Dim(1))
	}
	return as(x, weft.Float32)
}

// transform is a post_transform, which turns a matrix of scores into probabilities. The numbers are those of TreeEnsemble.
type transform int

const (
	noTransform transform = iota
	softmaxTransform
	logisticTransform
	softmaxZeroTransform
	probitTransform
)

func readTransform(n *node) transform {
	names := []string{"NONE", "SOFTMAX", "LOGISTIC", "SOFTMAX_ZERO", "PROBIT"}
	return transform(slices.Index(names, n.Choice("post_transform", names...)))
}

func (t transform) apply(scores *array) *array {
	switch t {
	case softmaxTransform:
		return scores.Softmax(1)
	case logisticTransform:
		return scores.Sigmoid()
	case softmaxZeroTransform: // scores that are zero, or very nearly, stay so
		const nearlyZero = 1e-7
		isZero := scores.Abs().LessEqual(nearlyZero)
		return weft.Where(isZero, 0, weft.Where(isZero, math.Inf(-1), scores).Softmax(1))
	case probitTransform:
		return scores.Mul(2).Sub(1).Erfinv().Mul(math.Sqrt2)
	}
	return scores
}

// bothClasses returns the scores of two classes, given a column with those of the second. The first has the rest
// of a probability, or else the opposite margin. As in ONNX Runtime, only a margin is transformed.
func bothClasses(n *node, t transform, isProbability bool) func(second *array) *array {
	if t == probitTransform {
		n.Lackf("the post_transform PROBIT with one score for two classes")
	}
	return func(second *array) *array {
		isFirst := second.Runtime().Arange(weft.Int32, 2).Equal(0)
		if isProbability {
			return weft.Where(isFirst, weft.Sub(1, second), second)
		}
		both := weft.Where(isFirst, second.Neg(), second)
		if t == logisticTransform {
			return t.apply(both)
		}
		return both
	}
}

// classes are those of a classifier.
type classes struct {
	convert.Labels
	numbers table // unless they are strings, or 0, 1, 2 and so on
}

// readLabels reads classes that are strings, or else the integers in some attribute.
func readLabels(n *node, attribute string) (convert.Labels, []int64) {
	names, ints := n.Strings("classlabels_strings"), n.Int64s(attribute)
	if (len(names) == 0) == (len(ints) == 0) {
		n.Failf("it must list its classes in exactly one of %q and %q", "classlabels_strings", attribute)
	} else if len(names) > 0 {
		return convert.Labels{Names: names, Form: convert.AsStrings}, nil
	}
	for _, i := range ints {
		names = append(names, strconv.FormatInt(i, 10))
	}
	return convert.Labels{Names: names}, ints
}

// readClasses also labels the node's results, which are the class of each row and the scores.
func readClasses(n *node, attribute string) (k classes) {
	var ints []int64
	k.Labels, ints = readLabels(n, attribute)
	for i, number := range ints {
		if number != int64(i) {
			k.numbers = newTable(n, ints)
			break
		}
	}
	n.Output(0).Labels, n.Output(1).Labels.Names = k.Labels, k.Names
	return k
}

// at returns the classes at some positions. Bools stand for the first two.
func (k classes) at(c *call, positions *array) *array {
	if positions = as(positions, weft.Int64); k.numbers != 0 {
		return k.numbers.in(c).Take(positions, 0)
	}
	return positions
}

func bindZipMap(n *node) convert.Func {
	labels, _ := readLabels(n, "classlabels_int64s")
	n.Output(0).Labels = convert.Labels{Names: labels.Names, Form: convert.AsMaps}
	return func(c *call) { c.Return(samples(c, len(labels.Names))) }
}
