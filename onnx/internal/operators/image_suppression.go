package operators

import (
	"math"

	"github.com/weft/weft"
	"github.com/weft/weft/onnx/internal/convert"
)

var suppressionOps = []op{
	{Name: "NonMaxSuppression", Since: 10, Inputs: between(2, 5), Bind: bindSuppression},
}

// ruledOut is the score of a box that cannot be selected any more.
var ruledOut = math.Inf(-1)

// suppression is one non-maximum suppression. Each class in each image has a list of scores, with one for each box.
type suppression struct {
	edges   *array // (image, 4, box): the low ends of both axes, and then the high ones
	scores  *array // (list, box)
	classes int
	limit   *array // on the boxes that one list selects
	overlap *array // the intersection over union above which a box suppresses another
}

func bindSuppression(n *node) convert.Func {
	hasCentres := n.Bool("center_point_box", false)
	return func(c *call) {
		c.Traced()
		t := floats.check(c, c.Value(0), c.Value(1), c.Value(3), c.Value(4))
		needShape(c, "the boxes", c.Value(0), anyLength, anyLength, 4)
		boxes, scores := widened(c.In(0)), widened(c.In(1))
		needShape(c, "the scores", c.Value(1), boxes.Dim(0), anyLength, boxes.Dim(1))
		most := 0 // that one list can select
		if c.Has(2) {
			integers.check(c, c.Value(2))
			most = boxes.Dim(1)
			if limit, ok := c.Value(2).Number(); ok {
				most = int(min(max(limit.Int(), 0), int64(most)))
			}
		}
		if most == 0 || scores.Size() == 0 {
			c.Return(c.Runtime().Zeros(weft.Int64, 0, 3))
			return
		}
		eligible := scores.IsNaN().LogicalNot()
		if c.Has(4) {
			eligible = scores.Greater(c.Array(c.Single(4)))
		}
		info, err := weft.FloatInfoOf(scores.DType())
		c.Check(err)
		s := suppression{
			edges:   boxEdges(boxes, hasCentres),
			scores:  weft.Where(eligible, scores.Maximum(-info.Max), ruledOut).Reshape(-1, boxes.Dim(1)),
			classes: scores.Dim(1), limit: c.Array(c.Single(2)), overlap: c.Runtime().Zeros(t),
		}
		if c.Has(3) {
			s.overlap = c.Array(c.Single(3)).Maximum(0) // boxes that do not meet never suppress each other
		}
		selected, count := s.selectAll(c, most)
		selected = selected.Slice(weft.Until(c.Count(count, selected)))
		list := selected.Quot(boxes.Dim(1))
		c.Return(weft.Stack(1, list.Quot(s.classes), list.Rem(s.classes), selected.Rem(boxes.Dim(1))))
	}
}

// boxEdges takes boxes as two opposite corners, or as a centre and a size.
func boxEdges(boxes *array, hasCentres bool) *array {
	boxes = boxes.MatrixTranspose()
	first, second := convert.Along(boxes, 1, weft.Until(2)), convert.Along(boxes, 1, weft.From(2))
	if hasCentres {
		return weft.Concat(1, first.Sub(second.Div(2)), first.Add(second.Div(2)))
	}
	return weft.Concat(1, first.Minimum(second), first.Maximum(second))
}

// selectAll returns the positions in the scores of the boxes that it selects, and how many there are. It takes each list that has
// a candidate in turn. So the work is one pass over the boxes for each such list and for each selected box, and there is no sort.
func (s suppression) selectAll(c *call, most int) (selected, count *array) {
	rt, pending := c.Runtime(), s.scores.Max(1).Greater(ruledOut)
	state := weft.While(func(state ...*array) *array { return state[2].Any() }, func(state ...*array) []*array {
		list := state[2].ArgMax()
		selected, count := s.selectList(c, list, state[0], state[1])
		return []*array{selected, count, state[2].SetAt(false, weft.By(list))}
	}, rt.Zeros(weft.Int64, pending.Size()*most), rt.Zeros(weft.Int64), pending)
	return state[0], state[1]
}

// selectList adds the boxes of one list to those that are selected. Each step takes the best that is left, and rules out those that overlap it.
func (s suppression) selectList(c *call, list, selected, before *array) (_, count *array) {
	row := func(x, i *array) *array { return x.Slice(weft.RangeAt(i, 1)).Squeeze(0) }
	scores, edges := row(s.scores, list), row(s.edges, list.Quot(s.classes))
	state := weft.While(func(state ...*array) *array {
		count, scores, best := state[1], state[2], state[3]
		return scores.Take(best, 0).Greater(ruledOut).And(count.Sub(before).Less(s.limit))
	}, func(state ...*array) []*array {
		selected, count, scores, best := state[0], state[1], state[2], state[3]
		selected = selected.SetAt(list.Mul(scores.Size()).Add(best), weft.By(count))
		isBest := c.Runtime().Arange(weft.Int64, scores.Size()).Equal(best) // a box with no area does not overlap itself
		scores = weft.Where(s.overlaps(edges, edges.Take(best, 1)).Or(isBest), ruledOut, scores)
		return []*array{selected, count.Add(1), scores, scores.ArgMax()}
	}, selected, before, scores, scores.ArgMax())
	return state[0], state[1]
}

// overlaps reports which boxes one box suppresses. Both have their edges along the first axis.
func (s suppression) overlaps(boxes, box *array) *array {
	area := func(edges []*array) *array { return edges[2].Sub(edges[0]).Mul(edges[3].Sub(edges[1])) }
	a, b := boxes.Unstack(0), box.Unstack(0)
	shared := func(axis int) *array { return a[2+axis].Minimum(b[2+axis]).Sub(a[axis].Maximum(b[axis])).Maximum(0) }
	intersection := shared(0).Mul(shared(1))
	return intersection.Div(area(a).Add(area(b)).Sub(intersection)).Greater(s.overlap)
}
