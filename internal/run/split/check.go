package split

import (
	"cmp"
	"fmt"
	"path"
	"slices"

	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/sys/fault"
	"github.com/weft/weft/internal/transform/rows"
)

// Problem is a reason why chunks would not give what one call on the whole arguments does.
type Problem uint8

// The problems.
const (
	MixesRows   Problem = iota // an op works across rows, or depends on their positions
	KeepsRows                  // a result that is to be added up has an axis of rows
	IgnoresRows                // each chunk would repeat the result
	CountsRows                 // the result depends on how many rows there are
	WrongAxis                  // the result would be joined along another axis than that of its rows
)

// RowError is a problem with one result. It is of the kind fault.Argument.
type RowError struct {
	Problem
	Mode   Mode
	Result int
	Node   *graph.Node // for MixesRows: the node that does
	Axis   int         // for WrongAxis: that of the rows
}

func (e *RowError) Unwrap() error { return fault.Argument }

func (e *RowError) Error() string {
	var text string
	switch e.Problem {
	case MixesRows:
		text = e.describeMixing()
	case KeepsRows:
		text = "it keeps the rows, so its chunks cannot be added up; reduce it, or use SplitConcat"
	case IgnoresRows:
		text = "it does not depend on the rows, so each chunk would repeat it"
	case CountsRows:
		text = [...]string{
			Concat: "it depends on the number of rows, and a chunk has only some; pass that number as an argument",
			Sum:    "it depends on the number of rows, as a sum over them does not; for a mean, use SplitMean",
			Mean:   "it does not depend on the number of rows as a mean over them does; for a sum, use SplitSum",
		}[e.Mode]
	case WrongAxis:
		text = fmt.Sprintf("it has the rows along axis %d, and can be joined only along that; set OutputAxes", e.Axis)
	}
	return fmt.Sprintf("result %d: %s", e.Result, text)
}

func (e *RowError) describeMixing() string {
	if e.Node.Kind == graph.Param { // it is older than the draw, so its origin tells nothing
		return "each chunk would draw its own random numbers; pass them as an argument"
	}
	origin := cmp.Or(e.Node.Origin, &graph.Origin{Name: "an op"})
	op := origin.Name
	if at := origin.Site; at.File != "" {
		op += fmt.Sprintf(" at %s:%d", path.Base(at.File), at.Line)
	}
	switch {
	case e.Mode != Concat:
		return op + " mixes the rows in a way that the chunks' results do not add up to"
	case e.Node.Kind == graph.Map:
		return op + " depends on positions among the rows, and a chunk has only some; cut every array that has those rows"
	}
	return op + " works across the rows, and a chunk has only some"
}

// Sketcher traces a function only to study it. The arguments that are cut have their rows
// first, and [RowsInPlace] moves those back.
type Sketcher func(args []*layout.Layout) (graph.Body, error)

// RowsInPlace returns f as a function of arguments that have their rows first, and not along
// the job's axes.
func RowsInPlace[A interface{ MoveAxis(from, to int) A }](j *Job, f func(...A) []A) func(...A) []A {
	return func(in ...A) []A {
		in = slices.Clone(in)
		for i, axis := range j.In {
			if axis > 0 {
				in[i] = in[i].MoveAxis(0, axis)
			}
		}
		return f(in...)
	}
}

// CheckRows checks that a function's results suit the job's mode, and for Concat returns the
// axis along which each has the rows. A problem is a [*RowError].
//
// It sketches the function on all the rows, which shows what that does with them, then on
// another number, which shows whether the number matters, and last on one row.
//
// If exact is set, the results for Sum and Mean must be sums or means over the rows. Otherwise
// they may be anything that reduces the rows, such as a maximum, which is then added up over the chunks.
func (j *Job) CheckRows(sketch Sketcher, exact bool) (axes []int, err error) {
	whole, err := j.sample(sketch, max(j.Length, 2)) // fewer rows leave no mark on a graph
	if err != nil {
		return nil, err
	}
	found := rows.Of(whole.Graph, j.isCut, whole.Outputs...)
	for i := range found {
		if err := j.checkResult(i, found[i], whole.Outputs); err != nil {
			return nil, err
		}
		if j.Mode == Concat {
			axes = append(axes, found[i].Axis)
		}
	}
	// The other count is less by an odd number, and by enough to show in any float: 1000 and 999 are one bfloat16.
	other, addsUp := whole.Count-1-whole.Count/128*2, exact && j.Mode != Concat
	if addsUp { // far from the whole, so that n and n-1 differ plainly
		other = min(other, 3)
	} else if exact { // as far, and still odd if the whole is even
		other = min(other, 3-whole.Count%2)
	}
	if other < 2 {
		other = whole.Count + 1
	}
	for _, n := range []int{other, 1} { // a chunk of one row may lose its axis to a squeeze
		part, err := j.sample(sketch, n)
		if err != nil {
			return nil, err
		}
		for i, out := range whole.Outputs {
			// One row gives a simpler graph, so only its shapes are compared.
			ok := len(part.Outputs) == len(found) && slices.Equal(part.Outputs[i].Shape, found[i].ShapeFor(out.Shape, n))
			var mixer *graph.Node
			if ok && n > 1 && j.Mode == Concat {
				ok = rows.Alike(out, part.Outputs[i])
			} else if ok && n > 1 && addsUp {
				ok, mixer = rows.AddsUp(whole, part, j.isCut, i, j.Mode == Mean)
			}
			if mixer != nil {
				return nil, &RowError{Problem: MixesRows, Mode: j.Mode, Result: i, Node: mixer}
			} else if !ok {
				return nil, &RowError{Problem: CountsRows, Mode: j.Mode, Result: i}
			}
		}
	}
	return axes, nil
}

func (j *Job) isCut(slot int) bool { return slot < len(j.In) && j.In[slot] != graph.NoAxis }

// sample sketches the function on some number of rows.
func (j *Job) sample(sketch Sketcher, count int) (rows.Sample, error) {
	args := slices.Clone(j.Args)
	for i, axis := range j.In {
		if axis == graph.NoAxis {
			continue
		}
		shape := slices.Concat(layout.Shape{count}, args[i].Shape[:axis], args[i].Shape[axis+1:])
		if err := shape.Check(); err != nil {
			return rows.Sample{}, err
		}
		args[i] = layout.Dense(args[i].Type, shape)
	}
	body, err := sketch(args)
	return rows.Sample{Body: body, Count: count}, err
}

// checkResult returns the problem that one trace shows a result to have, if any.
func (j *Job) checkResult(slot int, found rows.Rows, outputs []*graph.Node) error {
	e := &RowError{Mode: j.Mode, Result: slot, Node: found.Fault, Axis: found.Axis}
	switch {
	case j.Mode == Concat && found.Dependence == rows.Mixed:
		e.Problem = MixesRows
	case j.Mode != Concat && found.Dependence == rows.RowWise:
		e.Problem = KeepsRows
	case j.Mode != Mean && found.Dependence == rows.Independent:
		e.Problem = IgnoresRows
	case j.Mode == Concat && j.Out != nil:
		if axis, err := j.axis(slot, outputs); err != nil || axis == found.Axis {
			return err
		}
		e.Problem = WrongAxis
	default:
		return nil
	}
	return e
}
