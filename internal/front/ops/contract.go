package ops

import (
	"math"
	"slices"

	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/sys/fault"
)

// maxFactors bounds the operands of Einsum, whose ordering takes cubic time.
const maxFactors = 64

// Einsum sums products by subscripts such as "ij,jk->ik".
var Einsum = defineWith("einsum", weakOwn, func(b builder, in []node, subscripts string) node {
	if len(in) > maxFactors {
		refuse(fault.Argument, "%d arrays exceed the limit of %d", len(in), maxFactors)
	}
	inputs, output := parseSubscripts(subscripts, shapes(in))
	return b.contract(in, inputs, output)
})

// TensorDotAttrs pairs axes of the first operand with as many of the second.
type TensorDotAttrs struct{ Left, Right []int }

// TensorDot sums the products of its operands over pairs of axes.
var TensorDot = defineWith("tensordot", weakOwn, func(b builder, in []node, a TensorDotAttrs) node {
	x, y := in[0].Shape, in[1].Shape
	xAxes, yAxes := must(layout.Axes(a.Left, len(x))), must(layout.Axes(a.Right, len(y)))
	if !slices.Equal(x.Pick(xAxes), y.Pick(yAxes)) {
		refuse(fault.Shape, "axes %v of shape %v do not match axes %v of shape %v", layout.Shape(xAxes), x, layout.Shape(yAxes), y)
	}
	left, right, output := layout.Span(0, len(x)), layout.Span(len(x), len(y)), x.Others(xAxes)
	for i, a := range yAxes {
		right[a] = xAxes[i]
	}
	for _, a := range y.Others(yAxes) {
		output = append(output, right[a])
	}
	return b.contract(in, [][]int{left, right}, output)
})

// factor is an array with a label for each axis. No label repeats, and no axis has length 1.
type factor struct {
	node
	labels []int
}

// contraction is the state of an einsum: the factors that are still to be multiplied, two at a time.
type contraction struct {
	builder
	lengths map[int]int // by label
	factors []factor
	output  []int
}

// contract multiplies arrays whose axes have labels, and sums over the labels that
// the output lacks. The lengths of one label are equal, or 1.
func (b builder) contract(in []node, labels [][]int, output []int) node {
	t := commonType(in...)
	c := &contraction{builder: b, lengths: make(map[int]int), output: output}
	for i, x := range in {
		for a, label := range labels[i] {
			if n, known := c.lengths[label]; !known || n == 1 {
				c.lengths[label] = x.Shape[a]
			}
		}
	}
	check(c.shape(output).Check())
	for i, x := range in {
		c.factors = append(c.factors, c.newFactor(b.Cast(b.Cast(x, t), computeType(t)), labels[i]))
	}
	for i := range c.factors {
		c.factors[i] = c.sumOut(c.factors[i], c.needed(i))
	}
	for len(c.factors) > 1 {
		i, j := c.cheapestPair()
		c.factors[i] = c.multiply(c.factors[i], c.factors[j], c.needed(i, j))
		c.factors = slices.Delete(c.factors, j, j+1)
	}
	return b.Cast(c.arrange(c.factors[0], output), t)
}

func (c *contraction) shape(labels []int) layout.Shape {
	shape := make(layout.Shape, len(labels))
	for i, label := range labels {
		shape[i] = c.lengths[label]
	}
	return shape
}

// newFactor drops the axes of length 1, and takes the diagonal of those that share a label.
func (c *contraction) newFactor(x node, labels []int) factor {
	var distinct []int
	for a, label := range labels {
		if x.Shape[a] != 1 && !slices.Contains(distinct, label) {
			distinct = append(distinct, label)
		}
	}
	return factor{c.arrange(factor{x, labels}, distinct), distinct}
}

// arrange views f with one axis for each of the labels, and broadcasts it along those that it lacks.
func (c *contraction) arrange(f factor, labels []int) node {
	at, shape := make([]int, len(f.labels)), c.shape(labels)
	check(shape.Check())
	for a, label := range f.labels {
		at[a] = slices.Index(labels, label)
	}
	return c.View(f.node, layout.Place(f.Shape, shape, at))
}

// needed returns the labels that cannot be summed yet: those of the output, and of the factors other than except.
func (c *contraction) needed(except ...int) []int {
	labels := slices.Clone(c.output)
	for i, f := range c.factors {
		if !slices.Contains(except, i) {
			labels = append(labels, f.labels...)
		}
	}
	return labels
}

// partition returns the labels that are in a set, and the rest.
func partition(labels, set []int) (in, out []int) {
	for _, label := range labels {
		if slices.Contains(set, label) {
			in = append(in, label)
		} else {
			out = append(out, label)
		}
	}
	return in, out
}

// sumOut sums f over the labels that are not needed.
func (c *contraction) sumOut(f factor, needed []int) factor {
	kept, summed := partition(f.labels, needed)
	if summed == nil {
		return f
	}
	for i, label := range summed {
		summed[i] = slices.Index(f.labels, label)
	}
	return factor{c.fold(kernel.Add, f.node, summed), kept}
}

// cheapestPair returns the two factors, in order, whose product is the smallest.
func (c *contraction) cheapestPair() (first, second int) {
	least := math.NaN()
	for j, y := range c.factors {
		for i, x := range c.factors[:j] {
			_, own := partition(y.labels, x.labels)
			kept, _ := partition(append(own, x.labels...), c.needed(i, j))
			size := 1.0
			for _, n := range c.shape(kept) {
				size *= float64(n)
			}
			if !(size >= least) {
				first, second, least = i, j, size
			}
		}
	}
	return first, second
}

// multiply returns the product of two factors, summed over the labels that are not needed.
// In "bthd,bshd->bhts", b and h are the batch, t the rows, s the columns and d the depth.
// The operands are only viewed in that order, so strided ones are not copied.
func (c *contraction) multiply(x, y factor, needed []int) factor {
	both, rows := partition(x.labels, y.labels)
	_, columns := partition(y.labels, x.labels)
	batch, depth := partition(both, needed)
	labels := slices.Concat(batch, rows, columns)
	if depth == nil || rows == nil && columns == nil { // an elementwise or outer product, or dot products
		all := slices.Concat(labels, depth)
		return c.sumOut(factor{c.Map(kernel.Mul, c.arrange(x, all), c.arrange(y, all)), all}, labels)
	}
	check(c.shape(labels).Check())
	left, right := c.arrange(x, slices.Concat(batch, rows, depth)), c.arrange(y, slices.Concat(batch, depth, columns))
	return factor{c.Contract(graph.Contraction{Batch: len(batch), Depth: len(depth)}, x.Type, left, right), labels}
}
