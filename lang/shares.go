package lang

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/sys/fault"
	"github.com/weft/weft/internal/transform/rows"
)

// sketch is a script that was traced only to be studied. The line of each node's
// site is its position in the text, plus one.
type sketch struct {
	graph.Body
	measured []measurement
}

// watch has an evaluator note its measurements in s, and give its ops positions in place of lines.
func (s *sketch) watch(e *evaluator) { e.measured, e.lines.starts = &s.measured, nil }

// measurement is a place where a script takes the shape of an array without its elements.
type measurement struct {
	pos
	shape layout.Shape
}

// measure notes a call of the named function, if that function reads only its argument's shape.
func (e *evaluator) measure(at pos, name string, args []argument) {
	if e.measured != nil && (slices.Contains([]string{"shape", "size", "len", "imag"}, name) || strings.HasSuffix(name, "_like")) {
		if x, ok := args[0].value.(*array); ok && (name != "imag" || !isComplex(x)) {
			*e.measured = append(*e.measured, measurement{at, x.Shape()})
		}
	}
}

func (r *groupRunner) sketch(replicas int, args []*layout.Layout) (s sketch, err error) {
	s.Body, err = root.Sketch(r.program.rt, r.replica(s.watch), replicas, args)
	return s, err
}

func (s sketch) exchanges() bool {
	return slices.ContainsFunc(s.Nodes, func(n *graph.Node) bool { return n.Kind == graph.Exchange })
}

// study returns the axis along which each result has rows, or weft.NoAxis, and its shape.
// It traces the script on the whole arguments, which shows what it does with their rows,
// and on one device's share, which shows whether their number matters.
func (r *groupRunner) study(args []*layout.Layout) (axes []int, shapes []layout.Shape, err error) {
	whole, err := r.sketch(1, args)
	if err != nil {
		return nil, nil, err
	}
	shares, err := r.shares(args, whole.exchanges())
	if err != nil {
		return nil, nil, err
	}
	deps := make([]rows.Rows, len(whole.Outputs))
	if r.group.Size() > 1 {
		deps = rows.Of(whole.Graph, r.isSharded, whole.Outputs...)
	}
	if i := slices.IndexFunc(deps, func(d rows.Rows) bool { return d.Dependence == rows.Mixed }); i >= 0 {
		return nil, nil, r.program.script.catch(func() { r.refuseMixed(r.program.script.resultAt(i), deps[i].Fault) })
	}
	part, err := r.sketch(r.group.Size(), shares)
	if mistake, ok := errors.AsType[*Error](err); ok {
		mistake.Err = fmt.Errorf("%w; each device has only its share of the rows of %s", mistake.Err, r.shardedNames())
	}
	if err != nil {
		return nil, nil, err
	}
	for i, out := range whole.Outputs {
		axes, shapes = append(axes, weft.NoAxis), append(shapes, out.Shape)
		if deps[i].Dependence == rows.RowWise {
			axes[i] = deps[i].Axis
		}
	}
	return axes, shapes, r.program.script.catch(func() { r.compare(whole, part, deps) })
}

// shares returns the layouts of the arguments that each device gets.
func (r *groupRunner) shares(args []*layout.Layout, exchanges bool) ([]*layout.Layout, error) {
	shares, devices := slices.Clone(args), r.group.Size()
	for i, l := range args {
		switch {
		case !r.isSharded(i):
			continue
		case len(l.Shape) == 0 || l.Shape[0] < devices:
			return nil, fault.New(fault.Shape, "cannot shard %s: shape %v does not have a row for each of %d devices", r.arrays[i], l.Shape, devices)
		case exchanges && l.Shape[0]%devices != 0:
			return nil, fault.New(fault.Shape, "cannot shard %s: its %d rows do not divide evenly among %d devices, as they must in a program with a collective",
				r.arrays[i], l.Shape[0], devices)
		}
		shares[i] = layout.Dense(l.Type, slices.Concat(layout.Shape{r.share(l.Shape[0])}, l.Shape[1:]))
	}
	return shares, nil
}

func (r *groupRunner) shardedNames() string { return strings.Join(r.program.sharing.sharded, ", ") }

// collectiveHints gives what completes each reduction.
var collectiveHints = map[string]string{
	"sum": "psum", "count_nonzero": "psum", "matmul": "psum", "add_at": "psum",
	"mean": "pmean", "max": "pmax", "any": "pmax", "min": "pmin", "all": "pmin",
}

// refuseMixed fails at the op that made a result neither the same on all devices nor
// row-wise, or at the result itself if that op has no place.
func (r *groupRunner) refuseMixed(at pos, n *graph.Node) {
	if n.Kind == graph.Param { // it is older than the draw, so its origin tells nothing
		at.refuse("each device draws its own random numbers, so they would disagree on a result; " +
			"combine the draws with a collective such as pmean, or give them as an input")
	}
	if line := n.Origin.Site.Line; line > 0 {
		at = pos(line - 1)
	}
	problem, hint := "works across", "use all_gather first, or shard other inputs"
	if n.Kind == graph.Map {
		problem, hint = "depends on positions among", "shard every input that has those rows, or use all_gather first"
	} else if name := collectiveHints[n.Origin.Name]; name != "" {
		hint = "put " + name + "(...) around it"
	}
	at.refuse("%s %s the rows of a sharded input (%s), and each device has only some; %s", n.Origin.Name, problem, r.shardedNames(), hint)
}

// resultAt returns the place of a result in the last line.
func (s *Script) resultAt(i int) pos {
	results := resultsOf(s.statements[len(s.statements)-1].value)
	return results[min(i, len(results)-1)].position()
}

// compare fails if a result depends on how many rows a device has, other than through a collective.
func (r *groupRunner) compare(whole, part sketch, deps []rows.Rows) {
	differs := whole.firstDifference(part)
	// A collective's result may rightly change with the number of devices. So in a script that has
	// one, the graphs must be alike only if the script also took the shape of a sharded array.
	mustBeAlike := differs >= 0 || !whole.exchanges()
	exchanged := whole.exchanged()
	for i, out := range whole.Outputs {
		want := deps[i].ShapeFor(out.Shape, r.share(deps[i].Count))
		anyShape := deps[i].Dependence == rows.Independent && exchanged[out.ID]
		if len(part.Outputs) == len(deps) && (anyShape || slices.Equal(part.Outputs[i].Shape, want)) && (!mustBeAlike || rows.Alike(out, part.Outputs[i])) {
			continue
		}
		at := r.program.script.resultAt(i)
		if differs >= 0 {
			at = whole.measured[differs].pos
		}
		at.refuse("a result depends on the number of rows of a sharded input (%s), and each device has only some; "+
			"psum(len(x)) counts all the rows of x, and -1 stands for them in a reshape", r.shardedNames())
	}
}

// firstDifference returns the first measurement on which two sketches disagree, or -1.
func (s sketch) firstDifference(other sketch) int {
	for i := range min(len(s.measured), len(other.measured)) {
		if !slices.Equal(s.measured[i].shape, other.measured[i].shape) {
			return i
		}
	}
	return -1
}

// exchanged tells for each node whether the result of a collective goes into it.
func (s sketch) exchanged() []bool {
	after := make([]bool, len(s.Nodes))
	for _, n := range s.Nodes {
		after[n.ID] = n.Kind == graph.Exchange || slices.ContainsFunc(n.Args, func(arg *graph.Node) bool { return after[arg.ID] })
	}
	return after
}
