package operators

import (
	"slices"

	"github.com/weft/weft"
	"github.com/weft/weft/onnx/internal/convert"
)

// These ops move elements between an image's channels and blocks of its positions.
var blockOps = []op{
	{Name: "DepthToSpace", Bind: bindDepthToSpace},
	{Name: "SpaceToDepth", Bind: bindSpaceToDepth},
	{Name: "Col2Im", Since: 18, Inputs: exactly(3), Bind: bindCol2Im, Limits: spatialLimit},
}

func bindDepthToSpace(n *node) convert.Func {
	side, mode := readExtent(n, "blocksize", 0), n.Choice("mode", "DCR", "CRD")
	return func(c *call) {
		needRank(c, "the input", c.Value(0), 4)
		x := c.In(0)
		if x.Dim(1)%(side*side) != 0 {
			c.Failf(weft.ErrShape, "%d channels do not divide into blocks of %d×%d", x.Dim(1), side, side)
		}
		batch, channels, height, width := x.Dim(0), x.Dim(1)/(side*side), x.Dim(2), x.Dim(3)
		if mode == "DCR" {
			x = x.Reshape(batch, side, side, channels, height, width).Transpose(0, 3, 4, 1, 5, 2)
		} else {
			x = x.Reshape(batch, channels, side, side, height, width).Transpose(0, 1, 4, 2, 5, 3)
		}
		c.Return(x.Reshape(batch, channels, checkedSize(c, height, side), checkedSize(c, width, side)))
	}
}

func bindSpaceToDepth(n *node) convert.Func {
	side := readExtent(n, "blocksize", 0)
	return func(c *call) {
		needRank(c, "the input", c.Value(0), 4)
		x := c.In(0)
		if x.Dim(2)%side != 0 || x.Dim(3)%side != 0 {
			c.Failf(weft.ErrShape, "an image of %d×%d does not divide into blocks of %d×%d", x.Dim(2), x.Dim(3), side, side)
		}
		batch, channels, height, width := x.Dim(0), x.Dim(1), x.Dim(2)/side, x.Dim(3)/side
		x = x.Reshape(batch, channels, height, side, width, side).Transpose(0, 3, 5, 1, 2, 4)
		c.Return(x.Reshape(batch, checkedSize(c, side, side, channels), height, width))
	}
}

// bindCol2Im adds each block into a padded image, where a convolution would have read it as a window.
func bindCol2Im(n *node) convert.Func {
	w := readWindows(n)
	return func(c *call) {
		t, x, size, block := numbers.check(c, c.Value(0)), c.In(0), c.Ints(1), c.Ints(2)
		if len(block) != len(size) || !areExtents(1, size, block) {
			c.Failf(weft.ErrShape, "an image of shape %v cannot have blocks of shape %v", size, block)
		}
		needRank(c, "the input", c.Value(0), 3)
		elements := checkedSize(c, block...)
		padded := []int{x.Dim(0), x.Dim(1) / elements}
		p := w.place(c, slices.Concat(padded, size), block)
		counts := p.counts(c, size)
		needShape(c, "the input", c.Value(0), anyLength, padded[1]*elements, checkedSize(c, counts...))
		x = x.Reshape(slices.Concat(padded, block, counts)...)
		at, inside := make([]weft.Index, 2), make([]weft.Index, 2)
		for i, n := range size {
			padded = append(padded, p.before[i]+n+p.after[i])
			at, inside = append(at, weft.By(p.positions(c, i, counts))), append(inside, weft.Range(p.before[i], p.before[i]+n))
		}
		c.Return(as(c.Runtime().Zeros(widened(x).DType(), padded...).AddAt(x, at...).Slice(inside...), t))
	}
}
