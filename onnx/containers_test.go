package onnx_test

import (
	"testing"

	"github.com/weft/weft"
	ot "github.com/weft/weft/internal/testkit/onnxtest"
)

func TestContainers(t *testing.T) {
	in, numbers := caseInputs{floatInput("x", "2 n 5")}, intConstants("two last far", 2, -1, 9)
	double := ot.Graph{
		Inputs: messages{ot.Port("item", weft.Float32, "a", "b", "c")}, Nodes: oneNode("Add", "item item", "twice"),
		Outputs: messages{ot.Port("twice", weft.Float32, "a", "b", "c")},
	}
	parts := ot.Node("SplitToSequence", "x two", "parts", ot.Attrs{"axis": 2})
	mustAgree(t,
		modelCase{name: "edits", in: in, constants: numbers, sizes: []namedLengths{{"n": 3}, {"n": 4}}, out: "y count item", nodes: messages{
			parts, ot.Node("SequenceMap", "parts", "doubled", ot.Attrs{"body": double}),
			ot.Node("SequenceInsert", "doubled x last", "more"), ot.Node("SequenceErase", "more", "fewer"),
			ot.Node("ConcatFromSequence", "fewer", "y", ot.Attrs{"axis": -1}),
			ot.Node("SequenceLength", "more", "count"), ot.Node("SequenceAt", "more last", "item"),
		}},
		modelCase{name: "optional", in: in, sizes: []namedLengths{{"n": 3}}, out: "y has", nodes: messages{
			ot.Node("SplitToSequence", "x", "rows", ot.Attrs{"keepdims": 0}), ot.Node("Optional", "rows", "maybe"),
			ot.Node("OptionalHasElement", "maybe", "has"), ot.Node("OptionalGetElement", "maybe", "again"),
			ot.Node("ConcatFromSequence", "again", "y", ot.Attrs{"axis": -1, "new_axis": 1}),
		}},
	)
	mustRefuse(t, weft.ErrIndex, modelCase{name: "position 9", in: in, constants: numbers, nodes: messages{parts, ot.Node("SequenceAt", "parts far", "y")}})
	mustRefuse(t, weft.ErrDType,
		modelCase{name: "must be a sequence", in: in, nodes: oneNode("SequenceLength", "x", "y")},
		modelCase{name: "cannot hold", in: in, constants: numbers, nodes: messages{parts, ot.Node("SequenceInsert", "parts far", "y")}},
	)
	mustRefuse(t, weft.ErrArgument, modelCase{name: "empty", nodes: messages{ot.Node("Optional", "", "none"), ot.Node("OptionalGetElement", "none", "y")}})
}
