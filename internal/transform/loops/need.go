package loops

import "github.com/weft/weft/internal/ir/graph"

// scope records which nodes of one body the function's outputs need. Unlike [graph.Body.Live]
// it looks into loops and branches: a result needs only the arguments that it comes from.
type scope struct {
	graph.Body
	needed []bool
	read   map[*graph.Node][]int    // for each loop or branch, the slots of its results that are needed
	inner  map[*graph.Node][]*scope // for each loop or branch, its bodies

	outer  *scope // nil for the function itself
	caller *graph.Node
}

func newScope(b graph.Body, outer *scope, caller *graph.Node) *scope {
	return &scope{b, make([]bool, len(b.Nodes)), make(map[*graph.Node][]int), make(map[*graph.Node][]*scope), outer, caller}
}

// need marks n, and all that it comes from.
func (s *scope) need(n *graph.Node) {
	if s.needed[n.ID] {
		return
	}
	s.needed[n.ID] = true
	switch {
	case n.Kind == graph.Input && s.outer != nil:
		s.needArgument(n.Slot())
	case n.Kind == graph.Result && n.Args[0].IsControl():
		s.need(n.Args[0])
		s.read[n.Args[0]] = append(s.read[n.Args[0]], n.Slot())
		for _, inner := range s.inner[n.Args[0]] {
			if inner.need(inner.Outputs[n.Slot()]); inner.carries(n.Slot()) {
				inner.need(inner.Inputs[n.Slot()])
			}
		}
	case n.IsControl():
		for _, body := range n.Bodies() {
			s.inner[n] = append(s.inner[n], newScope(body, s, n))
		}
		if body := s.inner[n][0]; n.Kind == graph.Branch {
			s.need(n.Args[0])
		} else if n.Loop().Steps == graph.Unbounded {
			body.need(body.Inputs[0])
		}
	default:
		for _, arg := range n.Args {
			s.need(arg)
		}
	}
}

// needArgument marks what gives an input of a nested body its value.
func (s *scope) needArgument(slot int) {
	s.outer.need(s.caller.BodyArgs()[slot])
	if s.carries(slot) {
		s.need(s.Outputs[slot])
	}
}

// carries reports whether an input, or an output, of a nested body is a carry.
func (s *scope) carries(slot int) bool {
	return s.caller.Kind == graph.Iterate && slot < s.caller.Loop().Carries
}
