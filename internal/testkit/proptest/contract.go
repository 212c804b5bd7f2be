package proptest

import (
	"fmt"
	"slices"

	"github.com/weft/weft"
)

// contraction is a product of two arrays over any number of axes. Each axis has a label,
// as in einsum: "bikl,blkj->bij" has the batch axis b, the row i, the column j, and the
// depth axes k and l, which it sums over.
type contraction struct {
	x, y, result                []byte // the labels of each array's axes
	batch, rows, depth, columns []byte
	lengths                     map[byte]int
}

func (c contraction) shape(labels ...[]byte) []int {
	shape := []int{}
	for _, label := range slices.Concat(labels...) {
		shape = append(shape, c.lengths[label])
	}
	return shape
}

// axesOf returns where each of the wanted labels is among an array's.
func axesOf(labels []byte, wanted ...[]byte) (axes []int) {
	for _, label := range slices.Concat(wanted...) {
		axes = append(axes, slices.Index(labels, label))
	}
	return axes
}

// evaluate merges each kind of axis into one, which leaves a stack of matrix products.
func (c contraction) evaluate(in []tensor) expectation {
	stack := func(x tensor, labels, rows, columns []byte) tensor {
		return x.transpose(axesOf(labels, c.batch, rows, columns)).reshape([]int{size(c.shape(c.batch)), size(c.shape(rows)), size(c.shape(columns))})
	}
	product := matmul(stack(in[0], c.x, c.rows, c.depth), stack(in[1], c.y, c.depth, c.columns))
	labels := slices.Concat(c.batch, c.rows, c.columns)
	e := expectation{typ: product.typ, shape: c.shape(c.result)}
	for _, at := range numbered(c.shape(labels)).transpose(axesOf(labels, c.result)).data {
		e.data = append(e.data, product.data[at.Int()])
	}
	return e
}

// contract multiplies a node by another through Einsum or TensorDot. It mostly sums over
// two axes, which the operands have in different orders.
func (g *generator) contract() {
	x := g.recent()
	if len(x.shape) < 2 {
		x = g.reshape(x)
	}
	if len(x.shape) == 0 {
		return
	}
	if g.chance(2) {
		x = g.permute(x)
	}
	einsum := g.chance(2)
	c := g.contractionOf(x.shape, einsum)
	if !g.fits(c.shape(c.y)) || !g.fits(c.shape(c.result)) || size(c.shape(c.x, c.columns)) > maxWork*g.limit {
		return
	}
	x, y := g.withCheapWork(x, either(g.chance(2), g.transposed, g.withShape)(c.shape(c.y)))

	s := step{merges: true, want: c.evaluate}
	if einsum {
		subscripts := fmt.Sprintf("%s,%s->%s", c.x, c.y, c.result)
		s.text = "Einsum(" + subscripts + ", %s, %s)"
		s.run = func(in []weft.Operand) *weft.Array { return weft.Einsum(subscripts, arraysOf(in)...) }
	} else {
		xAxes, yAxes := g.spell(axesOf(c.x, c.depth), len(c.x)), g.spell(axesOf(c.y, c.depth), len(c.y))
		s.text = fmt.Sprintf("TensorDot(%%s, %%s, %v, %v)", xAxes, yAxes)
		s.run = func(in []weft.Operand) *weft.Array {
			return in[0].(*weft.Array).TensorDot(in[1].(*weft.Array), xAxes, yAxes)
		}
	}
	g.apply(s, x, y)
}

// contractionOf returns a random contraction whose first operand has the given shape.
// Only an einsum may have batch axes, or a result in any order.
func (g *generator) contractionOf(shape []int, einsum bool) contraction {
	c := contraction{lengths: make(map[byte]int)}
	label := func(length int) byte {
		next := 'a' + byte(len(c.lengths))
		c.lengths[next] = length
		return next
	}
	shuffled := func(labels ...[]byte) []byte {
		all := slices.Concat(labels...)
		g.Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] })
		return all
	}
	for _, n := range shape {
		c.x = append(c.x, label(n))
	}
	c.depth = shuffled(c.x)[:min(len(shape), pick(g, []int{1, 2, 2, 2, 3}))]
	for _, l := range c.x {
		switch {
		case slices.Contains(c.depth, l):
		case einsum && g.chance(3):
			c.batch = append(c.batch, l)
		default:
			c.rows = append(c.rows, l)
		}
	}
	room := g.limit / max(size(c.shape(c.batch, c.depth)), size(c.shape(c.batch, c.rows)), 1)
	for range pick(g, []int{0, 1, 1, 1, 2}) {
		n := min(g.length(), max(room, 1))
		c.columns, room = append(c.columns, label(n)), room/max(n, 1)
	}
	c.y = shuffled(c.batch, c.depth, c.columns)
	slices.SortFunc(c.columns, func(a, b byte) int { return slices.Index(c.y, a) - slices.Index(c.y, b) })
	if c.result = slices.Concat(c.batch, c.rows, c.columns); einsum && g.chance(2) {
		c.result = shuffled(c.result)
	}
	return c
}
