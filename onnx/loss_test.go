package onnx_test

import (
	"testing"

	"github.com/weft/weft"
)

func TestALossRefusesAClassThatIsNotThere(t *testing.T) {
	in := caseInputs{floatInput("x", "4 3"), intInput("classes", "4", weft.Int64, -1, 0)}
	mustRefuse(t, weft.ErrIndex, modelCase{in: in, nodes: oneNode("SoftmaxCrossEntropyLoss", "x classes", "y")})
}
