package lang

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/layout"
	chunks "github.com/weft/weft/internal/run/split"
)

// study checks that the script's results suit the mode, and in concat mode returns the axis
// along which each has the rows. Package split does the checking, and this file words its
// findings for the script's author.
func (s *split) study(mode weft.SplitMode) (joins []int, err error) {
	job := &chunks.Job{Mode: chunks.Mode(mode), In: s.axes, Length: s.rows}
	for _, source := range s.sources {
		shape := layout.Shape(source.Shape())
		if err := shape.Check(); err != nil {
			return nil, err
		}
		job.Args = append(job.Args, layout.Dense(source.DType(), shape))
	}
	var sketches []sketch // on all the rows first
	joins, err = job.CheckRows(func(args []*layout.Layout) (graph.Body, error) {
		k, err := s.sketch(job, args)
		if mistake, ok := errors.AsType[*Error](err); ok {
			if err = mistake; len(sketches) > 0 {
				mistake.Err = fmt.Errorf("%w; a chunk has only some of the %s", mistake.Err, s.ofWhat())
			}
		}
		sketches = append(sketches, k)
		return k.Body, err
	}, false)
	if problem, ok := errors.AsType[*chunks.RowError](err); ok {
		err = s.program.script.catch(func() { s.refuse(problem, sketches[0], sketches[len(sketches)-1]) })
	}
	return joins, err
}

// sketch traces the script on arguments that have their rows first.
func (s *split) sketch(job *chunks.Job, args []*layout.Layout) (k sketch, err error) {
	body := chunks.RowsInPlace(job, s.program.body(s.binding, k.watch))
	k.Body, err = root.Sketch(s.program.rt, func(_ weft.Axis, in ...*array) []*array { return body(in...) }, 1, args)
	return k, err
}

func (s *split) ofWhat() string {
	return "rows of a split input (" + strings.Join(s.names, ", ") + ")"
}

// refuse fails with a problem that was found in the sketch on all the rows, or by comparing it with a part's.
func (s *split) refuse(e *chunks.RowError, whole, part sketch) {
	at := s.program.script.resultAt(e.Result)
	switch e.Problem {
	case chunks.MixesRows:
		s.refuseMixed(at, e.Node)
	case chunks.KeepsRows:
		at.refuse("this result keeps the %s, so its chunks cannot be added up; reduce it, or use concat mode", s.ofWhat())
	case chunks.IgnoresRows:
		at.refuse("this result does not depend on the %s, so each chunk would repeat it", s.ofWhat())
	}
	if differs := whole.firstDifference(part); differs >= 0 {
		at = whole.measured[differs].pos
	}
	at.refuse("a result depends on the number of %s, and a chunk has only some; "+
		"give that number as an input, or write -1 for it in a reshape", s.ofWhat())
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
