package lang

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/sys/fault"
)

// StreamConfig configures [Program.Stream].
type StreamConfig struct {
	// Axes names the inputs to split, each with its axis. The others are passed whole.
	// If it is empty, every array that has an axis is split along its first.
	Axes map[string]int

	// These are as in [weft.SplitConfig].
	Mode      weft.SplitMode
	ChunkSize int
	Progress  func(done, total int)
}

// Stream runs the program on chunks of its inputs, as [weft.Program.Stream] does, so
// an input may be any [weft.Source]. A result that has a sink goes there, and its
// Array is nil.
//
// In concat mode each result is joined along the axis where it has the rows. One
// that would differ from that of [Program.Call], as x - mean(x, axis=0) would, is
// an [*Error]. The other modes add or average whatever the chunks give.
func (p *Program) Stream(ctx context.Context, inputs Inputs, c StreamConfig, sinks ...weft.Sink) ([]Result, error) {
	switch {
	case p == nil:
		return nil, errNoScript
	case p.sharing != nil:
		return nil, fault.New(fault.Unsupported, "a program that runs on a group cannot be split into chunks")
	}
	s, err := p.newSplit(inputs, c.Axes)
	if err != nil {
		return nil, err
	}
	joins, err := s.study(c.Mode)
	if err != nil {
		return nil, err
	}
	arrays, err := weft.Split(p.rt, p.body(s.binding, func(*evaluator) {}), weft.SplitConfig{
		Mode: c.Mode, ChunkSize: c.ChunkSize, Progress: c.Progress, InputAxes: s.axes, OutputAxes: joins,
	}).Stream(ctx, s.sources, sinks)
	if located, ok := errors.AsType[*Error](err); ok {
		return nil, located
	} else if err != nil {
		return nil, err
	}
	return p.script.named(arrays), nil
}

// split is a script with inputs that are to be cut into chunks.
type split struct {
	program *Program
	binding
	sources []weft.Source
	axes    []int    // of each source, from 0, or weft.NoAxis
	names   []string // of those that are cut
	rows    int      // their length along their axes
}

func (p *Program) newSplit(inputs Inputs, axes map[string]int) (s *split, err error) {
	s = &split{program: p}
	if s.binding, s.sources, err = bind(p.script, inputs); err != nil {
		return nil, err
	}
	if _, err := s.choose("split", slices.Sorted(maps.Keys(axes))); err != nil {
		return nil, err
	}
	for i, name := range s.arrays {
		if x, ok := s.sources[i].(*array); ok && x.Err() != nil {
			return nil, x.Err()
		}
		shape := layout.Shape(s.sources[i].Shape())
		axis, named := axes[name]
		if !named && (len(axes) > 0 || len(shape) == 0) {
			s.axes = append(s.axes, weft.NoAxis)
		} else if err := s.cut(name, shape, axis); err != nil {
			return nil, err
		}
	}
	if s.names == nil {
		return nil, fault.New(fault.Argument, "there is nothing to split: no input is an array with an axis")
	}
	return s, nil
}

// cut notes that the next source is split along an axis.
func (s *split) cut(name string, shape layout.Shape, axis int) error {
	axis, err := layout.Axis(axis, len(shape))
	if err != nil {
		return fault.New(fault.Shape, "cannot split %s of shape %v: %w", name, shape, err)
	}
	if s.names != nil && shape[axis] != s.rows {
		return fault.New(fault.Shape, "cannot split %s and %s together, as their lengths are %d and %d; name the inputs to split",
			s.names[0], name, s.rows, shape[axis])
	}
	s.axes, s.names, s.rows = append(s.axes, axis), append(s.names, name), shape[axis]
	return nil
}
