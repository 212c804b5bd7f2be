package lang

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/transform/rows"
)

// study checks that the results suit the mode, and in concat mode returns the axis
// along which each has the rows. It traces the script on all the rows, which shows
// what it does with them, and on other numbers, which show whether that matters.
func (s *split) study(mode weft.SplitMode) (joins []int, err error) {
	count := max(s.rows, 2) // fewer leave no mark on a graph
	whole, err := s.sketch(count)
	if err != nil {
		return nil, err
	}
	script, deps := s.program.script, make([]rows.Rows, len(whole.outputs))
	err = script.catch(func() {
		for i, out := range whole.outputs {
			deps[i] = rows.Of(whole.Graph, func(slot int) bool { return s.axes[slot] != weft.NoAxis }, out)
			s.checkResult(script.resultAt(i), deps[i], mode)
			if mode == weft.SplitConcat {
				joins = append(joins, deps[i].Axis)
			}
		}
	})
	if err != nil {
		return nil, err
	}
	other := count - 1
	if other < 2 {
		other = count + 1
	}
	for _, n := range []int{other, 1} { // a chunk of one row may lose its axis to a squeeze
		part, err := s.sketch(n)
		if mistake, ok := errors.AsType[*Error](err); ok {
			mistake.Err = fmt.Errorf("%w; a chunk has only some of the %s", mistake.Err, s.ofWhat())
		}
		if err == nil {
			err = script.catch(func() { s.compare(whole, part, deps, n) })
		}
		if err != nil {
			return nil, err
		}
	}
	return joins, nil
}

// sketch traces the script on some number of rows. The graph's inputs have those
// first, where [graph.Graph.Rows] looks for them.
func (s *split) sketch(rows int) (k sketch, err error) {
	args := make([]*layout.Layout, len(s.sources))
	for i, source := range s.sources {
		shape := source.Shape()
		if axis := s.axes[i]; axis != weft.NoAxis {
			shape = slices.Concat([]int{rows}, shape[:axis], shape[axis+1:])
		}
		if err := layout.Shape(shape).Check(); err != nil {
			return k, err
		}
		args[i] = layout.Dense(source.DType(), shape)
	}
	body := s.program.body(s.binding, func(e *evaluator) { e.measured, e.lines.starts = &k.measured, nil })
	k.Graph, k.outputs, err = graph.Sketch(s.program.rt, func(_ weft.Axis, in ...*array) []*array {
		in = slices.Clone(in)
		for i, axis := range s.axes {
			if axis > 0 {
				in[i] = in[i].MoveAxis(0, axis)
			}
		}
		return body(in...)
	}, 1, args)
	if located, ok := errors.AsType[*Error](err); ok {
		err = located
	}
	return k, err
}

func (s *split) ofWhat() string {
	return "rows of a split input (" + strings.Join(s.names, ", ") + ")"
}

func (s *split) checkResult(at pos, deps rows.Rows, mode weft.SplitMode) {
	switch concat := mode == weft.SplitConcat; {
	case concat && deps.Dependence == rows.Mixed:
		s.refuseMixed(at, deps.Fault)
	case !concat && deps.Dependence == rows.RowWise:
		at.refuse("this result keeps the %s, so its chunks cannot be added up; reduce it, or use concat mode", s.ofWhat())
	case mode != weft.SplitMean && deps.Dependence == rows.Independent:
		at.refuse("this result does not depend on the %s, so each chunk would repeat it", s.ofWhat())
	}
}

// modeHints gives the mode that completes each reduction.
var modeHints = map[string]string{"sum": "sum", "count_nonzero": "sum", "add_at": "sum", "mean": "mean"}

// refuseMixed fails at the op that mixes rows, or else at the result.
func (s *split) refuseMixed(at pos, n *graph.Node) {
	if n.Kind == graph.Param { // it is older than the draw, so its origin tells nothing
		at.refuse("each chunk would draw its own random numbers; give them as an input")
	}
	origin := cmp.Or(n.Origin, &graph.Origin{Name: "this"})
	if line := origin.Site.Line; line > 0 {
		at = pos(line - 1)
	}
	problem, hint := "works across", "split along another axis, or in another mode"
	if n.Kind == graph.Map {
		problem, hint = "depends on positions among", "split every input that has those rows"
	} else if mode := modeHints[origin.Name]; mode != "" {
		hint = "compute it in a run of its own, in " + mode + " mode"
	}
	at.refuse("%s %s the %s, and a chunk has only some; %s", origin.Name, problem, s.ofWhat(), hint)
}

// compare fails if a result depends on how many rows there are, of which part has count.
func (s *split) compare(whole, part sketch, deps []rows.Rows, count int) {
	for i, out := range whole.outputs {
		want, by := slices.Clone(out.Shape), deps[i]
		if by.Dependence == rows.RowWise {
			want[by.Axis] = want[by.Axis] / by.Count * count
		}
		// What is added up differs with the rows, and rightly. One row gives a simpler graph.
		strict := by.Dependence == rows.RowWise && count > 1
		if len(part.outputs) == len(deps) && slices.Equal(part.outputs[i].Shape, want) && (!strict || rows.Alike(out, part.outputs[i])) {
			continue
		}
		at := s.program.script.resultAt(i)
		if differs := whole.firstDifference(part); differs >= 0 {
			at = whole.measured[differs].pos
		}
		at.refuse("a result depends on the number of %s, and a chunk has only some; "+
			"give that number as an input, or write -1 for it in a reshape", s.ofWhat())
	}
}
