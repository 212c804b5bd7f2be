package graph

import (
	"fmt"
	"strings"
)

// String prints the function, a node to a line, with the op that each came from:
//
//	v0 = input 0 : float32(4, 8)
//	v1 = map exp (v0) : float32(4, 8)  # exp
//	return v1
func (b Body) String() string {
	var text strings.Builder
	b.print(&text, "")
	return text.String()
}

func (b Body) print(text *strings.Builder, indent string) {
	for _, n := range b.Nodes {
		fmt.Fprintf(text, "%s%v\n", indent, n)
		for i, inner := range n.Bodies() {
			if i > 0 {
				fmt.Fprintf(text, "%s  else\n", indent)
			}
			inner.print(text, indent+"    ")
		}
	}
	fmt.Fprintf(text, "%sreturn %s\n", indent, names(b.Outputs))
}

// String returns the node's line in a printed graph.
func (n *Node) String() string {
	text := fmt.Sprintf("v%d = %v", n.ID, n.Kind)
	if n.attrs != nil {
		text += " " + n.attrs.String()
	}
	if len(n.Args) > 0 {
		text += " (" + names(n.Args) + ")"
	}
	if !n.IsTuple() {
		text += fmt.Sprintf(" : %v%v", n.Type, n.Shape)
	}
	if n.Rule != nil {
		text += fmt.Sprintf(" derived as %v(%s)", n.Rule.As, names(n.Rule.Args))
	}
	if n.Origin != nil && n.Works() {
		text += "  # " + n.Origin.Name
	}
	return text
}

func names(nodes []*Node) string {
	all := make([]string, len(nodes))
	for i, n := range nodes {
		all[i] = fmt.Sprint("v", n.ID)
	}
	return strings.Join(all, ", ")
}
