package operators

import (
	"slices"

	"github.com/weft/weft"
	"github.com/weft/weft/onnx/internal/convert"
	"github.com/weft/weft/onnx/internal/length"
)

var rotaryOps = []op{{Name: "RotaryEmbedding", Since: 23, Inputs: between(3, 4), Bind: bindRotaryEmbedding}}

// fusedRotaryOps has the older form in com.microsoft.
var fusedRotaryOps = []op{{Name: "RotaryEmbedding", Inputs: exactly(4), Bind: bindFusedRotary, Limits: "no scale or packed batches"}}

// rotary has the attributes of a rotary embedding.
type rotary struct {
	heads       int // if the input has them joined
	width       int // how many features of a head are rotated, or 0 for all
	interleaved bool
}

func readRotary(n *node) rotary {
	return rotary{n.Int("num_heads", 0), n.Int("rotary_embedding_dim", 0), n.Bool("interleaved", false)}
}

func bindRotaryEmbedding(n *node) convert.Func {
	r := readRotary(n)
	return func(c *call) {
		cos, sin := c.Value(1), c.Value(2)
		if c.Has(3) {
			cos, sin = anglesAt(c, cos, sin, c.Value(3))
		}
		c.ReturnValue(r.apply(c, c.Value(0), cos, sin))
	}
}

// bindFusedRotary differs from the standard op in the order of its inputs. One position may stand for
// a run that starts there, and the tables can tell the size of a head.
func bindFusedRotary(n *node) convert.Func {
	stated := readRotary(n)
	if n.Float("scale", 1) != 1 {
		n.Lackf("a scale")
	} else if n.Bool("is_packed_batching", false) {
		n.Lackf("packed batches")
	}
	return func(c *call) {
		r, v, positions := stated, c.Value(0), c.Value(1)
		needRank(c, "the input", v, 3, 4)
		needRank(c, "cos_cache", c.Value(2), 2)
		if pairs := int(c.Value(2).Dim(1).Exact()); r.heads == 0 && pairs > 0 {
			r.heads = int(v.Dim(-1).Exact()) / (2 * pairs)
		}
		if integers.check(c, positions); positions.Rank() < 2 {
			run := positionRow(c, v.Dim(-2))
			positions = c.Padded(c.Raw(run).Add(c.Array(c.Single(1))), run.Dims())
		}
		cos, sin := anglesAt(c, c.Value(2), c.Value(3), positions)
		c.ReturnValue(r.apply(c, v, cos, sin))
	}
}

// anglesAt looks up some positions in the tables of cosines and of sines.
func anglesAt(c *call, cos, sin, positions *value) (_, _ *value) {
	needRank(c, "cos_cache", cos, 2)
	needDims(c, "sin_cache", sin, cos.Dims()...)
	return rowsAt(c, cos, positions), rowsAt(c, sin, positions)
}

// apply turns each pair of features by an angle. The cosines and sines have the axes (batch, positions, pairs).
func (r rotary) apply(c *call, v, cos, sin *value) *value {
	t := floats.check(c, v, cos, sin)
	if needRank(c, "the input", v, 3, 4); v.Rank() == 3 {
		return joinHeads(c, r.apply(c, splitHeads(c, v, r.heads), cos, sin))
	}
	x, width := widened(c.Rowwise(v, 3)), r.width
	if width == 0 {
		width = x.Dim(3)
	}
	if width < 0 || width%2 != 0 || width > x.Dim(3) {
		c.Failf(weft.ErrShape, "it cannot rotate %d of a head's %d features in pairs", width, x.Dim(3))
	}
	table := func(name string, angles *value) *array {
		needRank(c, name, angles, 3)
		needDims(c, name, angles, angles.Dim(0), angles.Dim(1), length.Of(width/2))
		return widened(broadcastInto(c, name, angles, []length.Int{v.Dim(0), v.Dim(2), angles.Dim(2)})).ExpandDims(1)
	}
	cosines, sines := table("the table of cosines", cos), table("the table of sines", sin)

	// With an axis for the two members of a pair, (a, b) becomes (a, b) × cos + (b, a) × (-sin, sin).
	outer, member, pairs := x.Shape()[:3], 3, []int{2, width / 2}
	signs := c.Runtime().Arange(x.DType(), -1, 2, 2)
	if r.interleaved {
		member, pairs = 4, []int{width / 2, 2}
	} else {
		signs = signs.ExpandDims(1)
	}
	y := convert.Resize(x, 3, width).Reshape(slices.Concat(outer, pairs)...)
	y = y.Mul(cosines.ExpandDims(member)).Add(y.Flip(member).Mul(sines.ExpandDims(member).Mul(signs)))
	if y = y.Reshape(append(outer, width)...); width < x.Dim(3) {
		y = weft.Concat(3, y, convert.Along(x, 3, weft.From(width)))
	}
	return c.Padded(as(y, t), v.Dims())
}
