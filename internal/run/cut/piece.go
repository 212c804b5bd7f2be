package cut

import (
	"context"
	"slices"

	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/run/exec"
	"github.com/weft/weft/internal/sys/meter"
	"github.com/weft/weft/internal/sys/site"
)

// piece is a part of a function's graph. Its inputs are the function's arguments, then what it takes
// from earlier pieces, and then the constants.
type piece struct {
	*exec.Portable
	takes []int     // node IDs
	gives []int     // those of its outputs, the first of which is a length; nil for the last piece
	end   site.Site // of that length
}

func (p *piece) isLast() bool { return p.gives == nil }

// cut returns the piece that computes the first output of t, a length.
//
// The piece also hands on the last costly nodes that it computes on the way to any output. That saves
// their work, and it keeps a mask the same in each piece: a sum of floats that was computed again
// might round differently, and select other elements than were counted.
func (r *run) cut(ctx context.Context, t exec.Trace) (*piece, error) {
	computed := graph.Body{Graph: t.Graph, Outputs: t.Outputs[:1]}.LiveAbove(r.holds)
	reached := t.LiveAbove(func(n *graph.Node) bool { return r.holds(n) || isCostly(n) && computed[maker(n).ID] })
	t.Outputs = slices.Clip(t.Outputs[:1])
	for _, n := range t.Nodes {
		if reached[n.ID] && computed[maker(n).ID] && isCostly(n) && !r.holds(n) && n != t.Outputs[0] {
			t.Outputs = append(t.Outputs, n)
		}
	}
	p, err := r.newPiece(ctx, t)
	if err != nil {
		return nil, err
	}
	for _, n := range t.Outputs {
		p.gives = append(p.gives, n.ID)
	}
	if origin := t.Outputs[0].Origin; origin != nil { // an argument has none
		p.end = origin.Site
	}
	return p, nil
}

// isCostly reports whether an array is better stored than computed again.
func isCostly(n *graph.Node) bool {
	return n.Kind == graph.Result || n.Works() && n.Kind != graph.Map && n.Kind != graph.Iota
}

// maker returns the node whose work gives n, which for one array of a tuple is that tuple.
func maker(n *graph.Node) *graph.Node {
	if n.Kind == graph.Result {
		return n.Args[0]
	}
	return n
}

// newPiece returns the piece that computes the outputs of t from the arguments and what the call holds.
func (r *run) newPiece(ctx context.Context, t exec.Trace) (*piece, error) {
	p, inputs, live := new(piece), slices.Clone(t.Inputs[:len(r.Args)]), t.LiveAbove(r.holds)
	for _, n := range t.Nodes {
		if live[n.ID] && r.holds(n) {
			p.takes, inputs = append(p.takes, n.ID), append(inputs, n)
		}
	}
	var constants []exec.Value
	for i, n := range t.Inputs[len(r.Args):] {
		if live[n.ID] {
			constants, inputs = append(constants, t.Constants[i].Again()), append(inputs, n)
		}
	}
	body, err := t.Rewrite(meter.New(ctx), graph.Rewrite{Inputs: inputs})
	if err != nil {
		exec.ReleaseAll(constants)
		return nil, err
	}
	p.Portable = exec.Trace{Body: body, Constants: constants, Folds: t.Folds}.Portable()
	return p, nil
}
