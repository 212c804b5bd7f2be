// Package operators is the table of ONNX's ops. Each row names weft's own ops, and computes nothing itself.
//
// A file has one family, with its rows at the top. A row's Bind runs when the model is loaded, and reads the
// attributes. The function that it returns runs each time that the model is traced. Package convert describes both steps.
//
// It may import convert, forest, format, length, nn, linalg, fft, random, the root package and what is below that.
package operators

import (
	"sync"

	"github.com/weft/weft"
	"github.com/weft/weft/onnx/internal/convert"
	"github.com/weft/weft/onnx/internal/length"
)

// Table returns all the ops, by domain. The caller must not change it.
var Table = sync.OnceValue(func() convert.Table {
	return convert.Table{
		"": convert.NewDomain(7, 27,
			arithmeticOps, logicOps, functionOps, activationOps, castOps, reductionOps, productOps, normalisationOps,
			shapeOps, sliceOps, createOps, gatherOps, controlOps, convolutionOps, poolOps,
			imageOps, signalOps, quantisedOps,
		),
		"ai.onnx.ml":               convert.NewDomain(1, 5, classicalOps),
		"com.microsoft":            convert.NewDomain(1, 1, microsoftOps, microsoftQuantisedOps, distanceOps),
		"ai.onnx.preview.training": convert.NewDomain(1, 1, trainingOps),
	}
})

// Short names for what every row uses.
type (
	op    = convert.Op
	node  = convert.Node
	call  = convert.Call
	value = convert.Value
	array = weft.Array
)

var (
	exactly = convert.Exactly
	between = convert.Between
	atLeast = convert.AtLeast

	zero, one = length.Of(0), length.Of(1)
)

// plain is the Bind of an op that has no attributes.
func plain(f convert.Func) func(*node) convert.Func { return func(*node) convert.Func { return f } }

// intsOperand is for a list that was an attribute until some opset, and has been input i since. The result is nil if it is left out.
func intsOperand(n *node, name string, since, i int) func(*call) []int {
	if n.Opset >= since {
		return func(c *call) []int { return c.Ints(i) }
	} else if n.Input(i) != nil {
		n.Failf("%q is an attribute until opset %d, and cannot be an input", name, since)
	}
	list := n.Ints(name)
	return func(*call) []int { return list }
}

// needRank ends the trace unless a tensor has at least some number of axes.
func needRank(c *call, v *value, least int) {
	if v.Rank() < least {
		c.Failf(weft.ErrShape, "an input needs at least %d axes, but has shape %v", least, c.Shape(v.Dims()))
	}
}

// widened returns x in the type to compute in, for an op of several steps that should round only once.
func widened(x *array) *array {
	if x != nil && (x.DType() == weft.Float16 || x.DType() == weft.BFloat16) {
		return x.AsType(weft.Float32)
	}
	return x
}

// as returns x with some type. If it has that already, it adds nothing to the graph.
func as(x *array, t weft.DType) *array {
	if x.DType() == t {
		return x
	}
	return x.AsType(t)
}
