package vmap

import (
	"fmt"
	"slices"

	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/sys/fault"
)

// Batch says how a call's arguments divide into members.
type Batch struct {
	Size    int              // the number of members
	Members []*layout.Layout // each argument as one member sees it

	axes []int // by argument, or NoAxis
}

// NewBatch checks a user's InAxes against the arguments.
func NewBatch(inAxes []int, args []*layout.Layout) (*Batch, error) {
	batch, first := &Batch{Members: slices.Clone(args), axes: make([]int, len(args))}, -1
	for i, l := range args {
		axis, err := layout.AxisFor("InAxes", inAxes, i, len(args))
		if err != nil {
			return nil, err
		}
		if batch.axes[i] = axis; axis == graph.NoAxis {
			continue
		}
		if axis, err = layout.Axis(axis, len(l.Shape)); err != nil {
			return nil, fmt.Errorf("argument %d: %w; with NoAxis in InAxes, each member gets all of it", i, err)
		}
		if first < 0 {
			first, batch.Size = i, l.Shape[axis]
		} else if l.Shape[axis] != batch.Size {
			return nil, fault.New(fault.Shape, "the mapped axes have different lengths: %d in argument %d, and %d in argument %d", batch.Size, first, l.Shape[axis], i)
		}
		batch.axes[i], batch.Members[i] = axis, layout.Dense(l.Type, l.Shape.Pick(l.Shape.Others([]int{axis})))
	}
	if first < 0 {
		return nil, fault.New(fault.Argument, "no argument is mapped, so the batch has no length")
	}
	return batch, nil
}

// In returns the values of the arguments. Any nodes after those are shared.
func (batch *Batch) In(g *graph.Graph, args []*graph.Node) []Value {
	values := Shared(args)
	for i, axis := range batch.axes {
		if axis != graph.NoAxis {
			values[i] = Value{batcher{Graph: g}.moveAxis(args[i], axis, 0), true}
		}
	}
	return values
}

// Out returns the results with their members along a user's OutAxes.
func (batch *Batch) Out(g *graph.Graph, outAxes []int, results []Value) ([]*graph.Node, error) {
	b, nodes := batcher{Graph: g, size: batch.Size}, nodesOf(results)
	for i, v := range results {
		axis, err := layout.AxisFor("OutAxes", outAxes, i, len(results))
		switch {
		case err != nil:
			return nil, err
		case axis == graph.NoAxis && v.Batched:
			return nil, fault.New(fault.Argument, "result %d depends on the member, so its axis in OutAxes cannot be NoAxis", i)
		case axis == graph.NoAxis:
			continue
		}
		shape := b.batchShape(v.memberShape())
		if axis, err = layout.Axis(axis, len(shape)); err == nil {
			err = shape.Check()
		}
		if err != nil {
			return nil, fmt.Errorf("result %d: %w", i, err)
		}
		nodes[i] = b.moveAxis(b.stack(v), 0, axis)
	}
	return nodes, nil
}
