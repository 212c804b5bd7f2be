package convert

import (
	"slices"

	"github.com/weft/weft"
	"github.com/weft/weft/onnx/internal/format"
)

// Labels says which classes a value stands for. That is how a classifier's strings and maps, which weft lacks, become arrays.
type Labels struct {
	Names []string
	Form  LabelForm
}

// LabelForm says how a value goes with the names of its classes.
type LabelForm uint8

// The forms. A node that takes one of the last two is refused, unless it calls [Node.PassLabels].
const (
	AsNumbers LabelForm = iota // ONNX has the same numbers: the classes themselves, or a column of scores for each
	AsStrings                  // ONNX has strings, and weft their positions among the names, as int64
	AsMaps                     // ONNX has a map from class to score for each row, and weft a matrix
)

func (f LabelForm) String() string { return [...]string{"tensor", "string", "sequence of maps"}[f] }

// PassLabels gives the node's first result the labels of its first input. It is for an op that only moves elements.
func (n *Node) PassLabels() {
	n.Output(0).Labels = n.Input(0).Labels
	n.movesStrings = n.Input(0).Labels.Form == AsStrings
}

// positionsOf returns what stands for a constant of strings. Other constants stay as they are.
func positionsOf(t *format.Tensor) (*format.Tensor, Labels) {
	if t.Type != format.String || len(t.Strings) != t.Size() {
		return t, Labels{}
	}
	positions := make([]int64, len(t.Strings))
	for i := range positions {
		positions[i] = int64(i)
	}
	return format.TensorOf(positions, t.Shape...), Labels{t.Strings, AsStrings}
}

// checkLabels refuses a node that would take strings or maps for the numbers that stand for them.
func (l *linker) checkLabels(n *Node, use Use) {
	taken := n.in
	if n.movesStrings {
		taken = taken[1:]
	}
	for _, g := range n.graphs {
		taken = slices.Concat(taken, g.out)
	}
	for _, s := range taken {
		if s != nil && s.Labels.Form != AsNumbers {
			l.lack(use, "an input of type %v", s.Labels.Form)
		}
	}
}

// restate makes an output's port describe the array that stands for its strings or maps.
func (l Labels) restate(p *format.Port) {
	switch {
	case l.Form == AsStrings && (p.Type == format.String || p.Type == format.Undefined):
		p.Type = format.TypeOf(weft.Int64)
	case l.Form == AsMaps:
		p.Kind, p.Type, p.Shape = "tensor", format.TypeOf(weft.Float32), []format.Dim{{Length: -1}, {Length: len(l.Names)}}
	}
}
