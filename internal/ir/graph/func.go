package graph

import (
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/sys/fault"
)

// Func returns some outputs as a function of scalars, one for each of the first
// inputs. It is an error if they need more than elementwise ops on those.
func (g *Graph) Func(params int, outputs []*Node) (*kernel.Func, error) {
	needed := Body{g, outputs}.Live()
	var b kernel.Builder
	values := make([]kernel.Value, len(g.Nodes))
	for i, n := range g.Inputs[:params] {
		values[n.ID] = b.Param(n.Type, i)
	}
	for _, n := range g.Nodes {
		switch {
		case !needed[n.ID] || values[n.ID] != 0:
		case n.Kind == Input || n.Kind == Param:
			return nil, fault.New(fault.Unsupported, "it can use only its arguments and numbers, and no other array")
		case n.Kind == View && len(n.Shape)+len(n.Args[0].Shape) == 0:
			values[n.ID] = values[n.Args[0].ID]
		case len(n.Shape) > 0 || n.Kind != Const && n.Kind != Map:
			return nil, fault.New(fault.Unsupported, "it can use only elementwise ops on single values")
		case n.Kind == Const:
			values[n.ID] = b.Const(n.Scalar())
		default:
			args := make([]kernel.Value, len(n.Args))
			for i, arg := range n.Args {
				args[i] = values[arg.ID]
			}
			values[n.ID] = b.Typed(n.Op(), n.Type, args...)
		}
	}
	f := &kernel.Func{Body: b.Body}
	for _, n := range outputs {
		f.Results = append(f.Results, values[n.ID])
	}
	return f, nil
}

// Merge returns the merge of two tuples, one after the other, at each element of
// their one shape. The reducer is a user's, or else a fold.
func (g *Graph) Merge(r *kernel.Reducer, tuples ...*Node) []*Node {
	combine, custom := r.Traced.(Body)
	if !custom {
		return []*Node{g.Map(r.Combine.Body.At(r.Combine.Results[0]).Op, tuples...)}
	}
	in, live := make(Inlined, len(combine.Nodes)), combine.Kept()
	for _, n := range combine.Nodes {
		switch {
		case !live[n.ID]:
		case n.Kind == Input:
			in[n.ID] = tuples[n.Slot()]
		case n.Kind == Const:
			in[n.ID] = g.add(*n)
		case n.Kind == View: // with no axes, it can only hold a rule
			in[n.ID] = g.Marked(in[n.Args[0].ID], *n.Rule.in(in))
		case n.Rule != nil:
			in[n.ID] = g.Deriving(g.typed(n.Op(), n.Type, in.Of(n.Args)), n.Rule.As, in.Of(n.Rule.Args)...)
		default:
			in[n.ID] = g.typed(n.Op(), n.Type, in.Of(n.Args))
		}
	}
	merged := in.Of(combine.Outputs)
	for i, x := range merged {
		merged[i] = g.Broadcast(x, tuples[0].Shape)
	}
	return merged
}

// Ruled returns the nodes of a user's Combine that have rules, which the kernel's form of it lacks.
func Ruled(r *kernel.Reducer) (ids []int) {
	if combine, custom := r.Traced.(Body); custom {
		for _, n := range combine.Nodes {
			if n.Rule != nil {
				ids = append(ids, n.ID)
			}
		}
	}
	return ids
}
