package onnx_test

import (
	"testing"

	"github.com/weft/weft"
	ot "github.com/weft/weft/internal/testkit/onnxtest"
)

func TestSpectra(t *testing.T) {
	realSignal, complexSignal := caseInputs{floatInput("x", "2 21 1")}, caseInputs{floatInput("x", "2 6 5 2")}
	numbers := append(intConstants("n step last rate", 8, 3, -2, 16000), ot.Scalar("low", float32(125)), ot.Scalar("high", float32(7600)))
	mustAgree(t,
		modelCase{name: "default axis of opset 17", opset: 17, in: complexSignal, nodes: oneNode("DFT", "x", "y")},
		modelCase{name: "inverse, lengthened", in: complexSignal, constants: numbers, nodes: oneNode("DFT", "x n last", "y", ot.Attrs{"inverse": 1})},
		modelCase{name: "one-sided, shortened", in: realSignal, constants: numbers, nodes: oneNode("DFT", "x n", "y", ot.Attrs{"onesided": 1})},
		modelCase{
			name: "rows", in: caseInputs{floatInput("x", "1 n 8 1")}, nodes: oneNode("DFT", "x", "y"),
			sizes: []namedLengths{{"n": 3}, {"n": 5}},
		},
		modelCase{name: "window", in: realSignal, constants: numbers, out: "y w", nodes: messages{
			ot.Node("HammingWindow", "n", "w", ot.Attrs{"periodic": 0}), ot.Node("STFT", "x step w", "y"),
		}},
		modelCase{name: "two-sided frames", in: realSignal, constants: numbers, nodes: oneNode("STFT", "x step _ n", "y", ot.Attrs{"onesided": 0})},
		modelCase{name: "PyTorch's frames", in: caseInputs{floatInput("x", "2 21")}, constants: numbers, nodes: oneNode("STFT", "x step _ n", "y")},
		modelCase{name: "mels", constants: append(intConstants("bands size", 64, 400), numbers...), nodes: oneNode("MelWeightMatrix", "bands size rate low high", "y")},
	)
	mustRefuse(t, weft.ErrShape,
		modelCase{name: "one-sided", in: complexSignal, nodes: oneNode("DFT", "x", "y", ot.Attrs{"onesided": 1})},
		modelCase{name: "length 1 or 2", in: caseInputs{floatInput("x", "2 4 3")}, nodes: oneNode("DFT", "x", "y")},
	)
	mustRefuse(t, weft.ErrArgument,
		modelCase{name: "frame_step must be positive", in: realSignal, constants: numbers, nodes: oneNode("STFT", "x last _ n", "y")},
		modelCase{name: "in order", constants: numbers, nodes: oneNode("MelWeightMatrix", "n n rate high low", "y")},
	)
	mustRefuse(t, weft.ErrUnsupported, modelCase{name: "limit", constants: intConstants("n", 1<<40), nodes: oneNode("HannWindow", "n", "y")})
}
