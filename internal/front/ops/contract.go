package ops

import (
	"math"
	"slices"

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

// contraction is a sum of products in the making.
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

// newFactor takes the diagonal of the axes that share a label.
func (c *contraction) newFactor(x node, labels []int) factor {
	var distinct []int
	for a, label := range labels {
		if x.Shape[a] != 1 && !slices.Contains(distinct, label) {
			distinct = append(distinct, label)
		}
	}
	return factor{c.arrange(factor{x, labels}, distinct), distinct}
}

// arrange returns f with an axis for each of the labels, which include its own.
func (c *contraction) arrange(f factor, labels []int) node {
	at, shape := make([]int, len(f.labels)), c.shape(labels)
	check(shape.Check())
	for a, label := range f.labels {
		at[a] = slices.Index(labels, label)
	}
	return c.View(f.node, layout.Place(f.Shape, shape, at))
}

// needed returns the labels of the output and of all factors but some.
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

// multiply makes a batched matrix product of two factors, where they are matrices at all.
func (c *contraction) multiply(x, y factor, needed []int) factor {
	both, rows := partition(x.labels, y.labels)
	_, columns := partition(y.labels, x.labels)
	batch, inner := partition(both, needed)
	labels := slices.Concat(batch, rows, columns)
	if inner == nil || rows == nil && columns == nil {
		all := slices.Concat(labels, inner)
		return c.sumOut(factor{c.Map(kernel.Mul, c.arrange(x, all), c.arrange(y, all)), all}, labels)
	}
	matrices := func(f factor, rows, columns []int) node {
		arranged := c.arrange(f, slices.Concat(batch, rows, columns))
		return c.Reshape(arranged, append(c.shape(batch), c.shape(rows).Size(), c.shape(columns).Size()))
	}
	check(c.shape(labels).Check())
	return factor{c.Reshape(c.MatMul(matrices(x, rows, inner), matrices(y, inner, columns)), c.shape(labels)), labels}
}
