package rows

import (
	"math"
	"slices"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/ir/layout"
)

// Sample is a function as it was traced on some number of rows, which is at least 2.
type Sample struct {
	graph.Body
	Count int
}

// AddsUp reports whether an output on all the rows is the sum of that output on any parts
// of them or, if mean is set, their mean weighted by length. If it is not, culprit is the
// node that mixes rows in another way than by adding, or nil if the output is not scaled as
// it should be by the number of rows. The samples must have different counts.
//
// It follows both traces from the output back, and writes each node as a power of the number
// of rows n times either a plain array or a sum over the rows. For mean(x*x) + 1:
//
//	x*x          n⁰ · plain
//	sum(x*x)     n⁰ · sum
//	the divisor  n¹ · plain, as the two traces' constants are in the ratio of their counts
//	the mean     n⁻¹ · sum
//	1            n⁰ · plain, which is also n⁻¹ times the sum of 1 over the rows
//
// A sum needs the power 0, and a mean -1. Like [Of], it errs towards no.
func AddsUp(a, b Sample, split func(slot int) bool, output int, mean bool) (ok bool, culprit *graph.Node) {
	out := a.Outputs[output]
	w := sumWalk{rows: table(a.Graph, split, out), counts: [2]int{a.Count, b.Count}, known: make(map[[2]*graph.Node]form)}
	f := w.formOf(out, b.Outputs[output])
	want := 0
	if mean {
		want = -1
	}
	return !w.failed && (f.zero || f.asSum().power == want), w.culprit
}

// form is how an array depends on the number of rows.
type form struct {
	summed bool // it is a sum over the rows, of terms that each depend on one
	power  int  // of the number of rows, as a factor
	zero   bool // it is all zeros, and so has any form
}

// asSum returns the form that an array which is independent of the rows has as a sum over them.
func (f form) asSum() form {
	if !f.summed {
		f.summed, f.power = true, f.power-1
	}
	return f
}

type sumWalk struct {
	rows    []Rows // of the first sample's nodes
	counts  [2]int
	known   map[[2]*graph.Node]form
	failed  bool
	culprit *graph.Node
}

// fail notes the first failure. The culprit is nil if that is a misuse of the number of rows.
func (w *sumWalk) fail(culprit *graph.Node) form {
	if !w.failed {
		w.failed, w.culprit = true, culprit
	}
	return form{}
}

// formOf takes the nodes that stand in the same place in the two samples.
func (w *sumWalk) formOf(a, b *graph.Node) form {
	if r := w.rows[a.ID]; r.Dependence == Mixed && w.rows[unshaped(a).ID].Dependence != Mixed {
		return w.fail(r.Fault)
	}
	pair := [2]*graph.Node{unshaped(a), unshaped(b)}
	f, ok := w.known[pair]
	if !ok && !w.failed {
		f = w.compare(pair[0], pair[1])
		w.known[pair] = f
	}
	return f
}

func (w *sumWalk) compare(a, b *graph.Node) form {
	if a.Kind != b.Kind || a.Type != b.Type || a.Op() != b.Op() || len(a.Args) != len(b.Args) {
		return w.fail(w.rows[a.ID].Fault)
	}
	if a.IsConst() {
		return w.constant(a.Scalar(), b.Scalar())
	}
	args := make([]form, len(a.Args))
	for i := range args {
		args[i] = w.formOf(a.Args[i], b.Args[i])
	}
	f := w.combine(a, args)
	switch sumsRows, mixes := w.sumsRows(a), w.rows[a.ID].Dependence == Mixed; {
	case sumsRows:
		f.summed = true
	case mixes && (!f.summed && !f.zero || slices.ContainsFunc(a.Args, w.isRowWise)):
		return w.fail(a)
	case slices.Equal(measures(a), measures(b)) && bodiesAlike(a, b):
	case isSum(a) && product(measures(a))*w.counts[1] == product(measures(b))*w.counts[0]:
		f.power++ // it adds up the same term once for each row
	default:
		return w.fail(nil)
	}
	return f
}

func (w *sumWalk) constant(a, b dtype.Scalar) form {
	if a == b {
		return form{zero: a.Float() == 0}
	}
	rounding := 1e-6
	if dtype.IsHalf(a.Type) {
		rounding = 1.0 / 64
	}
	ratio := float64(w.counts[0]) / float64(w.counts[1])
	power := math.Round(math.Log(a.Float()/b.Float()) / math.Log(ratio))
	if power != 0 && math.Abs(a.Float()/b.Float()/math.Pow(ratio, power)-1) <= rounding {
		return form{power: int(power)}
	}
	return w.fail(nil)
}

// combine returns the form of n from those of its arguments. Only an op that is linear
// in an argument lets a sum or a power through.
func (w *sumWalk) combine(n *graph.Node, args []form) form {
	linear := 0 // how many arguments, from first on, n adds up or chooses among
	first := 0
	switch op := n.Op(); {
	case op == kernel.Mul || n.Kind == graph.Contract:
		if args[0].summed && args[1].summed {
			return w.fail(n)
		}
		return form{summed: args[0].summed || args[1].summed, power: args[0].power + args[1].power}
	case op == kernel.Div && !args[1].summed:
		return form{summed: args[0].summed, power: args[0].power - args[1].power}
	case op == kernel.Select:
		first, linear = 1, 2
	case op == kernel.Add, op == kernel.Sub, op == kernel.Complex, n.Kind == graph.Scatter && isSum(n):
		linear = 2
	case n.Kind == graph.Assemble:
		linear = len(args)
	case op == kernel.Neg, op == kernel.Imag, n.Kind == graph.Pairs, op == kernel.Cast && (dtype.IsInexact(n.Type) || n.Type.IsInteger() && n.Args[0].Type.IsInteger()),
		n.Kind == graph.View, n.Kind == graph.Window && n.Fill().Complex() == 0, n.Kind == graph.OverlapAdd, n.Kind == graph.Gather, n.Kind == graph.Result, isSum(n):
		linear = 1
	}
	for i, arg := range args {
		switch {
		case i >= first && i < first+linear:
		case arg.summed:
			return w.fail(n)
		case arg.power != 0:
			return w.fail(nil)
		}
	}
	if linear == 0 {
		return form{}
	}
	return w.common(n, args[first:first+linear])
}

// common returns the one form that the terms of n must have.
func (w *sumWalk) common(n *graph.Node, terms []form) form {
	if n.Kind == graph.Scatter && w.sumsRows(n) {
		terms[1].summed = true
	}
	summed := slices.ContainsFunc(terms, func(f form) bool { return f.summed })
	common := form{zero: true}
	for _, term := range terms {
		if summed {
			term = term.asSum()
		}
		if common.zero {
			common = term
		} else if !term.zero && term != common {
			return w.fail(w.blameAmong(n, terms))
		}
	}
	return common
}

// blameAmong returns n if it adds something that is no sum to one that is, and else nil.
func (w *sumWalk) blameAmong(n *graph.Node, terms []form) *graph.Node {
	if slices.ContainsFunc(terms, func(f form) bool { return f.summed != terms[0].summed }) {
		return n
	}
	return nil
}

func (w *sumWalk) isRowWise(n *graph.Node) bool { return w.rows[n.ID].Dependence == RowWise }

// isSum reports whether n merges elements by adding them. Adding bools is a logical or, which is no sum.
func isSum(n *graph.Node) bool {
	if len(n.Args) > 0 && n.Args[0].Type == dtype.Bool {
		return false
	}
	if n.Kind != graph.Reduce && n.Kind != graph.Scatter {
		return n.Kind == graph.Contract
	}
	r := n.Reducer()
	return r != nil && !r.Custom && len(r.Identity) == 1 && r.Combine.Body.At(r.Combine.Results[0]).Op == kernel.Add
}

// sumsRows reports whether n adds up, over the rows, terms that each depend on one row.
func (w *sumWalk) sumsRows(n *graph.Node) bool {
	at := slices.IndexFunc(n.Args, w.isRowWise)
	if at < 0 || !isSum(n) {
		return false
	}
	r := w.rows[n.Args[at].ID]
	// linesUp reports whether x has the same rows along an axis, or is the same all along it.
	linesUp := func(x *graph.Node, axis int) bool {
		other := w.rows[x.ID]
		return other.Dependence == RowWise && other.Axis == axis && other.Count == r.Count ||
			other.Dependence == Independent && !other.varies.has(axis)
	}
	switch n.Kind {
	case graph.Contract:
		c := n.Contraction()
		starts := [2]int{len(n.Args[0].Shape) - c.Depth, c.Batch}
		depth := r.Axis - starts[at]
		return depth >= 0 && depth < c.Depth && linesUp(n.Args[1-at], starts[1-at]+depth)
	case graph.Scatter:
		placed := slices.ContainsFunc(n.View().From, func(s layout.Source) bool { return s.Step != 0 && s.Axis == r.Axis }) // by the row's position
		return at > 0 && !placed && w.rows[n.ID].Dependence == Mixed && !slices.ContainsFunc(n.Args[1:], func(x *graph.Node) bool {
			return !slices.Equal(x.Shape, n.View().Shape) || !linesUp(x, r.Axis)
		})
	}
	return slices.Contains(n.Axes(), r.Axis)
}

func product(lengths []int) int {
	p := 1
	for _, n := range lengths {
		p *= n
	}
	return p
}
