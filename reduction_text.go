package weft

import (
	"github.com/weft/weft/internal/front/custom"
	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/sys/fault"
)

// textKernel stands in for the functions of a Reduction that package lang made.
// What its text means depends on the inputs' types, which only Map would see.
type textKernel struct {
	results int
	body    custom.Body[Runtime, Array]
}

// traceText records a kernel of text, all of whose ops go by its name.
func (r *Reduction) traceText(axes []int, in []*Array) ([]*Array, error) {
	if r.Map != nil || r.Combine != nil || r.Finish != nil || r.Identity != nil || r.Whole != nil || r.Indexed {
		return nil, fault.New(fault.Argument, "a reduction that was made from text can have no field set but Name")
	}
	t, err := traceOf(in)
	if err != nil {
		return nil, err
	}
	var first int
	if _, err := t.locked(func(g *graph.Graph) (*graph.Node, error) { first = len(g.Nodes); return nil, nil }); err != nil {
		return nil, err
	}
	results, err := r.text.body(t.rt, r.name(), axes, in)
	if err == nil {
		t.credit(r.name(), results, first)
	}
	return results, err
}

// credit makes one op of the nodes, from the one numbered first on, that lead to some results.
func (t *trace) credit(name string, results []*Array, first int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	outputs := mapSlice(results, func(x *Array) *graph.Node { return x.node })
	t.graph.Credit(&graph.Origin{Name: name, Site: t.site()}, outputs, first)
}
