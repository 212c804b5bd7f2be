package operators

import (
	"slices"

	"github.com/weft/weft"
	"github.com/weft/weft/onnx/internal/convert"
	"github.com/weft/weft/onnx/internal/length"
)

var gatherOps = []op{
	{Name: "Gather", Inputs: exactly(2), Bind: movingLabels(bindGather)},
	{Name: "GatherElements", Since: 11, Inputs: exactly(2), Bind: bindGatherElements},
	{Name: "GatherND", Since: 11, Inputs: exactly(2), Bind: bindGatherND},
	{Name: "Scatter", Since: 9, Inputs: exactly(3), Bind: bindScatterElements},
	{Name: "ScatterElements", Since: 11, Inputs: exactly(3), Bind: bindScatterElements},
	{Name: "ScatterND", Since: 11, Inputs: exactly(3), Bind: bindScatterND},
}

func bindGather(n *node) convert.Func {
	axis := n.Int("axis", 0)
	return func(c *call) { c.ReturnValue(gather(c, c.Value(0), c.Value(1), axis)) }
}

func gather(c *call, v, indices *value, axis int) *value {
	integers.check(c, indices)
	axis = c.Axis(axis, v.Rank())
	n, dims := v.Dim(axis), slices.Replace(v.Dims(), axis, axis+1, indices.Dims()...)
	positions, isKnown := indices.Known()
	positions = slices.Clone(positions)
	for i, p := range positions {
		if !c.AtMost(zero, p) {
			positions[i] = p.Plus(n)
		}
		if !c.AtMost(zero, positions[i]) || c.AtMost(n, positions[i]) {
			c.Failf(weft.ErrIndex, "index %d is out of range for axis %d of shape %v", p.At(&c.Frame.Values), axis, c.Shape(v.Dims()))
		}
	}
	if e, ok := v.Note.(encoding); ok {
		return e.gather(c, indices, axis, v.Type)
	}
	if known, ok := v.Known(); ok && isKnown {
		for i, p := range positions {
			positions[i] = known[p.Exact()]
		}
		return convert.Known(v.Type, indices.Rank(), positions...)
	} else if len(positions) == 1 {
		return c.Reshaped(sliceAxis(c, v, axis, positions[0], one, 1), dims)
	}
	return c.Padded(c.Raw(v).Take(withWrapping(c, indicesOf(c, indices), n), axis), dims)
}

// checkElements checks the indices of an op that has one for each element, and returns their axis.
func checkElements(c *call, v, indices *value, axis int) int {
	axis = c.Axis(axis, v.Rank())
	fits := indices.Rank() == v.Rank()
	for i := 0; fits && i < v.Rank(); i++ {
		fits = i == axis || c.AtMost(indices.Dim(i), v.Dim(i))
	}
	if !fits {
		c.Failf(weft.ErrShape, "indices of shape %v do not suit data of shape %v", c.Shape(indices.Dims()), c.Shape(v.Dims()))
	}
	return axis
}

func bindGatherElements(n *node) convert.Func {
	stated := n.Int("axis", 0)
	return func(c *call) {
		v, indices := c.Value(0), c.Value(1)
		axis, x, at := checkElements(c, v, indices, stated), c.Raw(v), indicesOf(c, indices)
		for i := range v.Rank() {
			if i != axis {
				x = convert.Resize(x, i, at.Dim(i))
			}
		}
		c.ReturnRows(indices, x.TakeAlongAxis(withWrapping(c, at, v.Dim(axis)), axis))
	}
}

// selection picks parts of a tensor. It has an array of positions for each of the first axes, and those broadcast to some lengths.
type selection struct {
	positions []*array
	dims      []length.Int
}

// index returns the expression that selects from v, and the lengths of what that gives.
func (s selection) index(c *call, v *value) (at []weft.Index, dims []length.Int) {
	for axis, p := range s.positions {
		at = append(at, weft.By(withWrapping(c, p, v.Dim(axis))))
	}
	return at, slices.Concat(s.dims, v.Dims()[len(at):])
}

// tuples is for indices whose last axis holds a position along each of several axes of v.
// Those follow some leading axes, which v and the indices share.
func tuples(c *call, v, indices *value, shared int) selection {
	needMinRank(c, indices, 1)
	rank, width := indices.Rank()-1, int(indices.Dim(-1).Exact())
	if shared < 0 || shared > rank || shared+width > v.Rank() || width == 0 || !slices.EqualFunc(v.Dims()[:shared], indices.Dims()[:shared], c.Equal) {
		c.Failf(weft.ErrShape, "indices of shape %v do not suit data of shape %v", c.Shape(indices.Dims()), c.Shape(v.Dims()))
	}
	all, s := indicesOf(c, indices), selection{dims: indices.Dims()[:rank]}
	for axis := range shared {
		s.positions = append(s.positions, positionsAlong(c, int(indices.Dim(axis).Exact()), axis, rank))
	}
	for i := range width {
		s.positions = append(s.positions, column(all, i))
	}
	return s
}

func bindGatherND(n *node) convert.Func {
	shared := n.Int("batch_dims", 0)
	return func(c *call) {
		v := c.Value(0)
		at, dims := tuples(c, v, c.Value(1), shared).index(c, v)
		c.ReturnValue(c.Padded(c.Raw(v).Slice(at...), dims))
	}
}

var updates = map[string]func(x *array, values weft.Operand, at ...weft.Index) *array{
	"none": (*array).SetAt, "add": (*array).AddAt, "mul": (*array).MulAt, "max": (*array).MaxAt, "min": (*array).MinAt,
}

// bindUpdate returns the op that writes or merges the third input into the first, where a function of the call says.
func bindUpdate(n *node, locate func(c *call) selection) convert.Func {
	update := updates[n.Choice("reduction", "none", "add", "mul", "max", "min")]
	return func(c *call) {
		v, values, s := c.Value(0), c.Value(2), locate(c)
		c.SameType(v, values)
		x := c.Raw(v)
		at, dims := s.index(c, v)
		needDims(c, "the updates", values, dims...)
		if length.Variables(s.dims...) != 0 {
			x, at = convert.Resize(x, 0, x.Dim(0)+1), s.divertPadding(c, v, x.Dim(0))
		}
		c.ReturnValue(c.Padded(update(x, c.Fit(values, dims), at...), v.Dims()))
	}
}

// divertPadding is index for updates that are padded. It sends their padding to a spare position on the first axis of v.
func (s selection) divertPadding(c *call, v *value, spare int) (at []weft.Index) {
	for axis, p := range s.positions {
		fill := 0
		if axis == 0 {
			p, fill = wrappedOr(c, p, v.Dim(0), int64(spare+1)), spare
		} else {
			p = withWrapping(c, p, v.Dim(axis))
		}
		at = append(at, weft.By(c.Masked(c.Padded(p.BroadcastTo(c.Capacities(s.dims)...), s.dims), fill)))
	}
	return at
}

func bindScatterND(n *node) convert.Func {
	return bindUpdate(n, func(c *call) selection { return tuples(c, c.Value(0), c.Value(1), 0) })
}

func bindScatterElements(n *node) convert.Func {
	stated := n.Int("axis", 0)
	return bindUpdate(n, func(c *call) selection {
		indices := c.Value(1)
		s := selection{dims: indices.Dims()}
		for axis, n := range c.Capacities(s.dims) {
			s.positions = append(s.positions, positionsAlong(c, n, axis, indices.Rank()))
		}
		s.positions[checkElements(c, c.Value(0), indices, stated)] = indicesOf(c, indices)
		return s
	})
}
