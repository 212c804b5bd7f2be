package main

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/front/trace"
	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/run/split"
	"github.com/weft/weft/lang"
	"github.com/weft/weft/onnx"
)

// rowJob is a model that is to run on a part of some inputs' rows at a time: on chunks, or on each device's share.
// Either is allowed only if the row check of weft.Split shows that the parts give what one call would.
type rowJob struct {
	*modelJob
	model *onnx.Model
	verb  string // "split" or "shard"

	// The function closes over these, so that a setting such as a sample rate can still choose a branch or a shape.
	whole map[string]*weft.Array
	// The inputs that are cut, in the graph's order.
	sources []weft.Source
	axes    []int
	rows    int

	tracedRows int // in the latest trace
}

// batched returns the inputs whose first length may vary.
func (m *modelJob) batched() (names []string) {
	for _, p := range m.inputs {
		if p.Shape == nil || len(p.Shape) > 0 && p.Shape[0].Length < 0 {
			names = append(names, p.Name)
		}
	}
	return names
}

// newRowJob cuts some inputs, each along an axis.
func (m *modelJob) newRowJob(ctx context.Context, rt *weft.Runtime, model *onnx.Model, values lang.Inputs, verb string, axes map[string]int) (j *rowJob, err error) {
	j = &rowJob{modelJob: m, model: model, verb: verb}
	for _, p := range m.inputs {
		if axis, ok := axes[p.Name]; ok {
			if err := j.cut(p, values[p.Name].(weft.Source), axis); err != nil {
				return nil, fmt.Errorf("cannot %s %s: %w", verb, printable(p.Name), err)
			}
		}
	}
	if j.sources == nil {
		return nil, fmt.Errorf("there is nothing to %s: that needs an input with a length that the model leaves free, such as a batch", verb)
	}
	j.whole, err = m.readWhole(ctx, rt, values, axes)
	return j, err
}

func (j *rowJob) cut(p onnx.Port, source weft.Source, axis int) error {
	shape := source.Shape()
	axis, err := layout.Axis(axis, len(shape))
	switch {
	case err != nil:
		return err
	case len(p.Shape) == len(shape) && p.Shape[axis].Length >= 0:
		return fmt.Errorf("the model fixes the length of axis %d in %s", axis, p.Type())
	case j.sources != nil && shape[axis] != j.rows:
		return fmt.Errorf("it has %d rows, and an input before it has %d", shape[axis], j.rows)
	}
	j.sources, j.axes, j.rows = append(j.sources, source), append(j.axes, axis), shape[axis]
	return nil
}

// apply takes parts of the inputs that are cut, and returns the outputs that are wanted.
func (j *rowJob) apply(parts ...*weft.Array) (wanted []*weft.Array) {
	j.tracedRows = parts[0].Dim(j.axes[0])
	in := make([]*weft.Array, len(j.inputs))
	for i, p := range j.inputs {
		if in[i] = j.whole[p.Name]; in[i] == nil {
			in[i], parts = parts[0], parts[1:]
		}
	}
	out, names := j.model.Apply(in...), portNames(j.model.Outputs())
	for _, name := range j.Results() {
		wanted = append(wanted, out[slices.Index(names, name)])
	}
	return wanted
}

// checked calls use with a program from Split that checks its rows, and returns the axis along which each result has them.
// The check fails before any work is done. If it fails because a result has its rows on another axis, that is tried next.
func (j *rowJob) checked(rt *weft.Runtime, config weft.SplitConfig, use func(*weft.Program) error) (joins []int, err error) {
	config.CheckRows, config.InputAxes, config.OutputAxes = true, j.axes, make([]int, len(j.outputs))
	for {
		err := use(weft.Split(rt, j.apply, config))
		problem, ok := errors.AsType[*split.RowError](err)
		switch {
		case ok && problem.Problem == split.WrongAxis && config.OutputAxes[problem.Result] != problem.Axis:
			config.OutputAxes[problem.Result] = problem.Axis
		case ok:
			return nil, fmt.Errorf("cannot %s the rows: output %s %s", j.verb, printable(j.outputs[problem.Result].Name), describeRowError(problem))
		case errors.Is(err, trace.ErrNoSize):
			return nil, fmt.Errorf("cannot %s the rows: a shape in the model depends on their values, so each part would find its own", j.verb)
		case errors.Is(err, weft.ErrShape) && j.tracedRows != j.rows:
			return nil, fmt.Errorf("cannot %s the rows: the model fails on %d of the %d: %w", j.verb, j.tracedRows, j.rows, err)
		default:
			return config.OutputAxes, err
		}
	}
}

// describeRowError words the problem for a user of the command line, with the output as the subject.
func describeRowError(e *split.RowError) string {
	switch {
	case e.Problem == split.KeepsRows:
		return "keeps them, so its chunks cannot be added up; use concat mode"
	case e.Problem == split.IgnoresRows:
		return "does not depend on them, so each part would repeat it; --result chooses other outputs"
	case e.Mode == split.Sum:
		return "is not a sum over them"
	case e.Mode == split.Mean:
		return "is not a mean over them"
	case e.Problem != split.MixesRows:
		return "is computed in a way that depends on their number, and a part has only some"
	case e.Node.Kind == graph.Param:
		return "depends on random numbers, and each part would draw its own"
	}
	node := "a node"
	if origin := e.Node.Origin; origin != nil && origin.Site.Function != "" {
		node = fmt.Sprintf("node %q", origin.Site.Function)
	}
	return fmt.Sprintf("comes from %s, and weft cannot show that this takes each row by itself", node)
}

func (m *modelJob) stream(c *runCommand, rt *weft.Runtime, values lang.Inputs, config lang.StreamConfig, sinks []weft.Sink) ([]lang.Result, error) {
	model, err := m.open(c, rt)
	if err != nil {
		return nil, err
	}
	if config.Axes == nil {
		config.Axes = firstAxes(likeFirst(m.batched(), values))
	}
	j, err := m.newRowJob(c.Context(), rt, model, values, "split", config.Axes)
	if err != nil {
		return nil, err
	}
	var arrays []*weft.Array
	_, err = j.checked(rt, weft.SplitConfig{Mode: config.Mode, ChunkSize: config.ChunkSize, Progress: config.Progress}, func(p *weft.Program) (err error) {
		arrays, err = p.Stream(c.Context(), j.sources, sinks)
		return err
	})
	return m.named(arrays), err
}

func firstAxes(names []string) map[string]int {
	axes := make(map[string]int)
	for _, name := range names {
		axes[name] = 0
	}
	return axes
}
