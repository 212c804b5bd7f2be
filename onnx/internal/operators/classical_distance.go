package operators

import (
	"github.com/weft/weft"
	"github.com/weft/weft/onnx/internal/convert"
)

// distanceOps is the one op of com.microsoft that scikit-learn's exporter writes.
var distanceOps = []op{{Name: "CDist", Inputs: exactly(2), Bind: bindCDist, Limits: "only the metrics sqeuclidean and euclidean"}}

func bindCDist(n *node) convert.Func {
	takesRoot := n.Choice("metric", "sqeuclidean", "euclidean") == "euclidean"
	return func(c *call) {
		floats.check(c, c.Value(0), c.Value(1))
		a, b := c.In(0), c.In(1)
		if a.Rank() != 2 || b.Rank() != 2 || a.Dim(1) != b.Dim(1) {
			c.Failf(weft.ErrShape, "it takes two matrices with rows of one length, not %v and %v", c.Shape(c.Value(0).Dims()), c.Shape(c.Value(1).Dims()))
		}
		distances := squaredDistances(a, b)
		if takesRoot {
			distances = distances.Sqrt()
		}
		c.Return(distances)
	}
}

// squaredDistances returns those from each row of a to each of b. It subtracts first, since |a|² - 2ab + |b|² loses the digits of a short one.
func squaredDistances(a, b *array) *array { return a.ExpandDims(1).Sub(b).Square().Sum(2) }
