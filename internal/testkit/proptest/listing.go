package proptest

import (
	"context"
	"fmt"
	"strings"

	"github.com/weft/weft"
)

// maxShown is the most elements that a listing shows of an array.
const maxShown = 24

// String returns the node's name in a listing.
func (n *node) String() string {
	if n.weak {
		return fmt.Sprintf("%T(%[1]v)", n.value)
	}
	return fmt.Sprint("v", n.id)
}

// line shows n's call and its eager result.
func (n *node) line() string {
	args := make([]any, len(n.args))
	for i, arg := range n.args {
		args[i] = arg
	}
	shown := fmt.Sprint(n.data[:min(len(n.data), maxShown)]) + either(len(n.data) > maxShown, "…", "")
	return fmt.Sprintf("%-52s // %v%v %s\n", n.String()+" = "+fmt.Sprintf(n.text, args...), n.typ, n.shape, shown)
}

// listing shows n with its operands, and the views that gave them their strides.
func (n *node) listing() string {
	var text strings.Builder
	for _, m := range ancestors([]*node{n}, func(m *node) bool { return m == n || m.view }) {
		text.WriteString(m.line())
	}
	return text.String()
}

// listing shows the program and its plan.
func (p program) listing(rt *weft.Runtime) string {
	var text strings.Builder
	live := p.live()
	for _, n := range ancestors(live, func(n *node) bool { return n.view }) {
		fmt.Fprintf(&text, "%-9s%s", p.label(n, live), n.line())
	}
	results, _ := p.results()
	fmt.Fprintln(&text, "return", results)
	text.WriteString(p.explain(rt))
	return text.String()
}

func (p program) label(n *node, live []*node) string {
	for _, m := range live {
		if m == n {
			return [...]string{traced: "", argument: "argument", captured: "captured"}[p.roles[n.id]]
		}
	}
	return "(eager)"
}

// explain returns nothing if planning is what fails.
func (p program) explain(rt *weft.Runtime) string {
	defer guard(new(error))
	compiled, args := p.compile(rt)
	plan, _ := compiled.Explain(context.Background(), args...)
	return plan
}
