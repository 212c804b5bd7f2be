package onnx_test

import (
	"testing"

	"github.com/weft/weft"
)

func TestTrainingOpsRefuse(t *testing.T) {
	in := caseInputs{floatInput("x", "4 3"), intInput("classes", "4", weft.Int64, -1, 0)}
	mustRefuse(t, weft.ErrIndex, modelCase{in: in, nodes: oneNode("SoftmaxCrossEntropyLoss", "x classes", "y")})
	mustRefuse(t, weft.ErrArgument, modelCase{name: "do not suit", in: in, nodes: oneNode("ai.onnx.preview.training.Adagrad", "x x x x x x", "y h")})
}
