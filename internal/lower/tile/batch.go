package tile

import (
	"cmp"

	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/lower/fuse"
	"github.com/weft/weft/internal/sys/meter"
)

// PlanBatches returns b with a [kernel.Tiling] for each call of [graph.Tiles]. A thread then takes a tile
// through all the kernels of the body, which plan compiles. A tiling of this kind has one step, and no totals.
func PlanBatches(m *meter.Meter, b graph.Body, plan func(graph.Body) (*fuse.Plan, error)) (graph.Body, error) {
	if !b.Has(callsTiles) {
		return b, nil
	}
	wanted, live := make(map[node][]int), b.Live()
	for _, n := range b.Nodes {
		if live[n.ID] && n.Kind == graph.Result && callsTiles(n.Args[0]) {
			wanted[n.Args[0]] = append(wanted[n.Args[0]], n.Slot())
		}
	}
	var failure error
	b, err := b.Rewrite(m, graph.Rewrite{Expand: func(g *graph.Graph, n node, args []node) (results []node) {
		if callsTiles(n) && failure == nil {
			results, failure = planBatch(g, n, args, wanted[n], plan)
		}
		return results
	}})
	return b, cmp.Or(failure, err)
}

func callsTiles(n node) bool {
	if n.Kind != graph.Call {
		return false
	}
	_, ok := n.Routine().(*graph.Tiles)
	return ok
}

// planBatch adds the tiling that computes some results of a call, and returns them by slot.
func planBatch(g *graph.Graph, call node, args []node, slots []int, plan func(graph.Body) (*fuse.Plan, error)) ([]node, error) {
	tiles := call.Routine().(*graph.Tiles)
	t := &kernel.Tiling{Dims: []int{args[0].Shape[0], 1}, Tile: []int{tiles.Extent(), 1}, Outer: 1, States: kernel.NoBuffer, Idle: kernel.NoBuffer}
	add := func(l *layout.Layout, offset int64) place {
		size := int64(l.Type.Size())
		t.Strides = append(t.Strides, []int64{l.Strides[0] * size, 0})
		return place{buffer: len(t.Strides) - 1, offset: offset * size, strides: l.Strides}
	}
	var arrays []node
	var from, to []place
	for _, x := range args {
		array, l, offset := locate(x)
		arrays, from = append(arrays, array), append(from, add(l, offset))
	}
	for _, slot := range slots {
		t.Outputs, to = append(t.Outputs, call.Output(slot)), append(to, add(call.Output(slot), 0))
	}
	for _, generic := range tiles.Bodies {
		var layouts []*layout.Layout
		for i, x := range generic.Inputs {
			layouts = append(layouts, layout.New(x.Type, x.Shape, append([]int64(nil), from[i].strides...)))
		}
		body := graph.NewBody(layouts)
		outputs := body.Call(generic, body.Inputs, nil)
		body.Origin = call.Origin
		for i, x := range graph.Pick(outputs, slots) {
			body.Outputs = append(body.Outputs, body.Within(to[i].strides, x, i))
		}
		p, err := plan(body)
		if err != nil {
			return nil, err
		}
		t.Tasks = append(t.Tasks, kernel.Task{kernel.Step: link(t, p, 0, from, to)})
	}
	results := make([]node, len(tiles.Bodies[0].Outputs))
	for i, x := range g.CallRoutine(t, arrays...) {
		results[slots[i]] = x
	}
	return results, nil
}
