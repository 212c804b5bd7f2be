package operators

import (
	"math"
	"slices"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/onnx/internal/convert"
	"github.com/weft/weft/onnx/internal/length"
)

// The ops that prepare a model's features.
var featureOps = []op{
	{Name: "Scaler", Bind: bindScaler},
	{Name: "Normalizer", Bind: bindNormalizer},
	{Name: "Imputer", Bind: bindImputer},
	{Name: "Binarizer", Bind: bindBinarizer},
	{Name: "ArrayFeatureExtractor", Inputs: exactly(2), Bind: movingLabels(plain(extractFeatures))},
	{Name: "FeatureVectorizer", Inputs: atLeast(1), Bind: bindFeatureVectorizer},
}

// perFeature returns a table that has one number, or else one for each position along the last axis of x.
func perFeature(c *call, t table, x *array) *array {
	list := t.in(c)
	if list.Size() == 1 {
		return list.Reshape()
	} else if x.Rank() == 0 || x.Dim(-1) != list.Size() {
		c.Failf(weft.ErrShape, "it takes %d features, but the input has shape %v", list.Size(), layout.Shape(x.Shape()))
	}
	return list
}

func bindScaler(n *node) convert.Func {
	list := func(name string, otherwise float32) table {
		if given := n.Floats(name); len(given) > 0 {
			return newTable(n, given)
		}
		return newTable(n, []float32{otherwise})
	}
	offset, scale := list("offset", 0), list("scale", 1)
	return func(c *call) {
		x := c.In(0)
		if numbers.check(c, c.Value(0)) != weft.Float64 {
			x = as(x, weft.Float32)
		}
		c.Return(as(x.Sub(perFeature(c, offset, x)).Mul(perFeature(c, scale, x)), weft.Float32))
	}
}

func bindNormalizer(n *node) convert.Func {
	norm := map[string]func(x *array) *array{
		"MAX": func(x *array) *array { return x.Max(-1, weft.KeepDims) },
		"L1":  func(x *array) *array { return x.Abs().Sum(-1, weft.KeepDims) },
		"L2":  func(x *array) *array { return x.Square().Sum(-1, weft.KeepDims).Sqrt() },
	}[n.Choice("norm", "MAX", "L1", "L2")]
	n.Output(0).Labels.Names = n.Input(0).Labels.Names
	return func(c *call) {
		x := as(rowsOf(c, 0), weft.Float32)
		size := norm(x)
		c.Return(x.Div(weft.Where(size.Equal(0), 1, size)).Reshape(c.Value(0).Shape()...))
	}
}

func bindImputer(n *node) convert.Func {
	reals, ints := n.Floats("imputed_value_floats"), n.Int64s("imputed_value_int64s")
	oldReal, oldInt := n.Float("replaced_value_float", 0), n.Int("replaced_value_int64", 0)
	if (len(reals) == 0) == (len(ints) == 0) {
		n.Failf("it must have exactly one of %q and %q", "imputed_value_floats", "imputed_value_int64s")
	}
	var imputed table
	takes, isMissing := floats, (*array).IsNaN
	if len(ints) > 0 {
		takes, imputed, isMissing = integers, newTable(n, ints), func(x *array) *array { return as(x, weft.Int64).Equal(oldInt) }
	} else if imputed = newTable(n, reals); !math.IsNaN(oldReal) {
		isMissing = func(x *array) *array { return x.Equal(oldReal) }
	}
	return func(c *call) {
		t, x := takes.check(c, c.Value(0)), c.In(0)
		c.Return(weft.Where(isMissing(x), as(perFeature(c, imputed, x), t), x))
	}
}

func bindBinarizer(n *node) convert.Func {
	threshold := n.Float("threshold", 0)
	return mapped(numbers, func(x *array) *array {
		if x.DType().IsInteger() {
			x = x.AsType(weft.Float32)
		}
		return x.Greater(threshold)
	})
}

// extractFeatures picks along the last axis, by indices of any shape. As in ONNX Runtime, a vector gives a matrix of one row.
func extractFeatures(c *call) {
	v, indices := c.Value(0), c.Value(1)
	needMinRank(c, v, 1)
	picked := gather(c, v, c.Reshaped(indices, []length.Int{length.Product(indices.Dims())}), -1)
	if v.Rank() == 1 {
		picked = c.Reshaped(picked, slices.Insert(picked.Dims(), 0, one))
	}
	c.ReturnValue(picked)
}

// bindFeatureVectorizer joins the rows of its inputs. As in ONNX Runtime, each is cut or padded with zeros to its stated length.
func bindFeatureVectorizer(n *node) convert.Func {
	widths := n.Ints("inputdimensions")
	if needLength(n, "inputdimensions", len(widths), n.Inputs()); slices.Min(widths) < 0 {
		n.Failf("an input cannot have %d features", slices.Min(widths))
	}
	return func(c *call) {
		var parts []*array
		for i, v := range c.Values(0) {
			numbers.check(c, v)
			x := c.In(i)
			if x.Rank() > 2 {
				x = x.Reshape(x.Dim(0), layout.Shape(x.Shape()[1:]).Size())
			} else {
				x = rowsOf(c, i)
			}
			parts = append(parts, convert.Resize(as(x, weft.Float32), 1, widths[i]))
		}
		c.Return(weft.Concat(1, parts...))
	}
}
