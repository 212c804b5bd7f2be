package operators

import "github.com/weft/weft/onnx/internal/convert"

// The linear models of ai.onnx.ml.
var linearOps = []op{
	{Name: "LinearRegressor", Bind: bindLinearRegressor},
	{Name: "LinearClassifier", Outputs: exactly(2), Bind: bindLinearClassifier, Limits: "not a single class, or PROBIT with one score for two classes"},
}

// linearMap is the product of samples with a matrix, which an attribute lists row by row, with a row for each column of the result.
type linearMap struct {
	features int
	matrix   table
}

func readLinearMap(n *node, name string, rows int) linearMap {
	list := n.Floats(name)
	if rows < 1 || len(list) == 0 || len(list)%rows != 0 {
		n.Failf("the attribute %q must be %d rows of one length, but has %d items", name, rows, len(list))
	}
	return linearMap{len(list) / rows, newTable(n, list, rows, len(list)/rows)}
}

func (m linearMap) apply(c *call) *array {
	return samples(c, m.features).MatMul(m.matrix.in(c).Transpose())
}

// readAffine returns the function that computes some columns of scores from the coefficients and any intercepts.
func readAffine(n *node, columns int) func(*call) *array {
	m, list := readLinearMap(n, "coefficients", columns), n.Floats("intercepts")
	if needLength(n, "intercepts", len(list), columns, 0); len(list) == 0 {
		return m.apply
	}
	intercepts := newTable(n, list)
	return func(c *call) *array { return m.apply(c).Add(intercepts.in(c)) }
}

func bindLinearRegressor(n *node) convert.Func {
	score, t := readAffine(n, n.Int("targets", 1)), readTransform(n)
	return func(c *call) { c.Return(t.apply(score(c))) }
}

func bindLinearClassifier(n *node) convert.Func {
	n.Ignore("multi_class") // it says how the model was trained; the post_transform says what follows from that
	k, t := readClasses(n, "classlabels_ints"), readTransform(n)
	if len(k.Names) == 2 && len(n.Floats("intercepts")) == 1 {
		score, both := readAffine(n, 1), bothClasses(n, t, true)
		return func(c *call) {
			second := score(c)
			c.Return(k.at(c, second.Squeeze(1).Greater(0)), both(second))
		}
	} else if len(k.Names) == 1 {
		n.Lackf("a single class")
	}
	score := readAffine(n, len(k.Names))
	return func(c *call) {
		scores := score(c)
		c.Return(k.at(c, scores.ArgMax(1)), t.apply(scores))
	}
}
