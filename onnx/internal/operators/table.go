// Package operators is the table of ONNX's ops. Each row names weft's own ops, and computes nothing itself.
//
// A file has one family, with its rows at the top. A row's Bind runs when the model is loaded, and reads the
// attributes. The function that it returns runs each time that the model is traced. Package convert describes both steps.
//
// Files with one prefix belong together, and the one with the plain name is the place to start. All families share
// bind.go, check.go, arrays.go and indices.go.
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
			arithmeticOps, functionOps, logicOps, activationOps, castOps,
			shapeOps, sliceOps, createOps, gatherOps, padOps, selectionOps,
			reductionOps, productOps, normOps, channelNormOps, simplifiedNormOps,
			convolutionOps, poolOps, resizeOps, gridOps, regionOps, blockOps, suppressionOps,
			attentionOps, rotaryOps, recurrentOps, statefulOps, spectrumOps, ngramOps,
			quantisedOps, controlOps, containerOps, randomOps, lossOps,
		),
		"ai.onnx.ml": convert.NewDomain(1, 5, treeOps, linearOps, svmOps, featureOps, encoderOps, labelOps),
		"com.microsoft": convert.NewDomain(1, 1,
			fusedOps, fusedNormOps, fusedAttentionOps, fusedRotaryOps, microsoftQuantisedOps, distanceOps,
		),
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
