package operators

import (
	"slices"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/sys/hostmem"
	"github.com/weft/weft/onnx/internal/convert"
)

var svmOps = []op{
	{Name: "SVMRegressor", Bind: bindSVMRegressor},
	{Name: "SVMClassifier", Outputs: exactly(2), Bind: bindSVMClassifier, Limits: "only with support vectors; not PROBIT with one score for two classes"},
}

// readKernel returns the function that compares each sample with each of some number of support vectors.
func readKernel(n *node, count int) func(*call) *array {
	vectors, kind, parameters := readLinearMap(n, "support_vectors", count), n.Choice("kernel_type", "LINEAR", "POLY", "RBF", "SIGMOID"), n.Floats("kernel_params")
	if needLength(n, "kernel_params", len(parameters), 3, 0); len(parameters) == 0 {
		parameters = make([]float32, 3)
	}
	gamma, offset, degree := float64(parameters[0]), float64(parameters[1]), float64(parameters[2])
	return func(c *call) *array {
		switch kind {
		case "POLY":
			return vectors.apply(c).Mul(gamma).Add(offset).Pow(degree)
		case "SIGMOID":
			return vectors.apply(c).Mul(gamma).Add(offset).Tanh()
		case "RBF":
			return squaredDistances(samples(c, vectors.features), vectors.matrix.in(c)).Mul(-gamma).Exp()
		}
		return vectors.apply(c)
	}
}

func bindSVMRegressor(n *node) convert.Func {
	count, rho, t, isOneClass := n.Int("n_supports", 0), n.Floats("rho"), readTransform(n), n.Bool("one_class", false)
	needLength(n, "rho", len(rho), 1)
	coefficients := readLinearMap(n, "coefficients", 1)
	score := coefficients.apply
	if count == 0 {
		n.Ignore("kernel_type", "kernel_params", "support_vectors") // the model is linear
	} else {
		needLength(n, "coefficients", coefficients.features, count)
		kernel := readKernel(n, count)
		score = func(c *call) *array { return kernel(c).MatMul(coefficients.matrix.in(c).Transpose()) }
	}
	return func(c *call) {
		y := score(c).Add(float64(rho[0]))
		if isOneClass {
			y = as(y.Greater(0), weft.Float32).Mul(2).Sub(1)
		}
		c.Return(t.apply(y))
	}
}

// contests are the pairs of a one-against-one classifier, which sets each class against each later one: (0, 1), (0, 2), …, (1, 2), …
type contests struct {
	classes, count int
	// The matrix of support vectors by contests has the coefficients of the two classes' vectors, and zeros elsewhere.
	coefficients, rho table
	// between has the contest of each two classes. Its diagonal is 0.
	between table
}

func readContests(n *node, sizes []int, vectors int) contests {
	k := len(sizes)
	list, rho := n.Floats("coefficients"), n.Floats("rho")
	needLength(n, "rho", len(rho), k*(k-1)/2)
	needLength(n, "coefficients", len(list), (k-1)*vectors)
	n.Check(hostmem.Check(8 * int64(vectors) * int64(len(rho))))
	between, contest := make([]int32, k*k), int32(0)
	for i := range k {
		for j := i + 1; j < k; j, contest = j+1, contest+1 {
			between[i*k+j], between[j*k+i] = contest, contest
		}
	}
	// The file has a row of coefficients for each opponent of a vector's class.
	matrix, v := make([]float32, vectors*len(rho)), 0
	for class, size := range sizes {
		for end := v + size; v < end; v++ {
			for row, contest := range slices.Concat(between[class*k:][:class], between[class*k:][class+1:k]) {
				matrix[v*len(rho)+int(contest)] = list[row*vectors+v]
			}
		}
	}
	return contests{k, len(rho), newTable(n, matrix, vectors, len(rho)), newTable(n, rho), newTable(n, between, k, k)}
}

// spread turns a column for each contest into a matrix for each row, whose element (i, j) is that for class i against
// class j. A contest's own value is that of the earlier class, and a function gives that of the later. The diagonal is 0.
func (t contests) spread(c *call, x *array, opposite func(*array) *array) *array {
	x, side := x.Take(t.between.in(c), 1), diagonals(c, t.classes, t.classes)
	return weft.Where(side.Greater(0), x, weft.Where(side.Less(0), opposite(x), 0))
}

func complement(p *array) *array { return weft.Sub(1, p) }

func bindSVMClassifier(n *node) convert.Func {
	k, t, sizes, vectors := readClasses(n, "classlabels_ints"), readTransform(n), n.Ints("vectors_per_class"), 0
	for _, size := range sizes {
		if vectors += size; size < 0 || size > len(n.Floats("support_vectors")) {
			n.Failf("a class cannot have %d support vectors", size)
		}
	}
	if vectors == 0 {
		n.Lackf("a classifier without support vectors")
	} else if len(k.Names) < 2 {
		n.Failf("it needs at least 2 classes")
	}
	needLength(n, "vectors_per_class", len(sizes), len(k.Names))
	kernel, pairs := readKernel(n, vectors), readContests(n, sizes, vectors)
	finish := func(_ *call, margins *array) *array { return t.apply(margins) }
	if a, b := n.Floats("prob_a"), n.Floats("prob_b"); len(a)+len(b) > 0 {
		needLength(n, "prob_a", len(a), pairs.count)
		needLength(n, "prob_b", len(b), pairs.count)
		slopes, offsets := newTable(n, a), newTable(n, b)
		finish = func(c *call, margins *array) *array {
			const least = 1e-7
			wins := margins.Mul(slopes.in(c)).Add(offsets.in(c)).Neg().Sigmoid().Clip(least, 1-least)
			return t.apply(coupleProbabilities(c, pairs.spread(c, wins, complement)))
		}
	} else if pairs.classes == 2 {
		both := bothClasses(n, t, t != noTransform)
		finish = func(_ *call, margins *array) *array { return both(margins) }
	} else {
		n.Output(1).Labels = convert.Labels{} // its columns are the contests
	}
	return func(c *call) {
		margins := kernel(c).MatMul(pairs.coefficients.in(c)).Add(pairs.rho.in(c))
		votes := pairs.spread(c, as(margins.Greater(0), weft.Float32), complement).Sum(2)
		c.Return(k.at(c, votes.ArgMax(1)), finish(c, margins))
	}
}

// coupleProbabilities returns the probability of each class, given r(i, j), the probability that class i beats class j, for each row.
//
// This is the second method of Wu, Lin and Weng (2004), which minimises p·Qp for p that sum to 1, a class at a time.
// libsvm and ONNX Runtime stop it early, so each row takes just the sweeps that it would there.
func coupleProbabilities(c *call, r *array) *array {
	const maxSweeps, tolerance = 100, 0.005
	c.Traced()
	rt, rows, k := c.Runtime(), r.Dim(0), r.Dim(1)
	r = r.Transpose(1, 2, 0) // the rows come last, to fill the lanes of a vector
	diagonal := r.Square().Sum(0)
	q := weft.Where(diagonals(c, k, k).Equal(0).ExpandDims(2), diagonal, r.Mul(r.SwapAxes(0, 1)).Neg())
	classes := rt.Arange(weft.Int32, k)
	improve := func(state, class []*array) (_, _ []*array) { //nolint:unparam // Scan takes a function with two results
		p, row, own, isOwn := state[0], class[0], class[1], classes.Equal(class[2]).ExpandDims(1)
		qp := q.Mul(p).Sum(1)
		change := p.Mul(qp).Sum(0).Sub(row.Mul(p).Sum(0)).Div(own)
		return []*array{weft.Where(isOwn, p.Add(change), p).Div(change.Add(1))}, nil
	}
	isUnconverged := func(p *array) *array {
		qp := q.Mul(p).Sum(1)
		return qp.Sub(p.Mul(qp).Sum(0)).Abs().Max(0).GreaterEqual(tolerance / float64(k))
	}
	start := rt.Full(weft.Float32, 1/float64(k), k, rows)
	final := weft.While(func(state ...*array) *array { return state[1].Any().And(state[2].Less(maxSweeps)) }, func(state ...*array) []*array {
		swept, _ := weft.Scan(improve, state[:1], []*array{q, diagonal, classes}, weft.ScanConfig{})
		p := weft.Where(state[1], swept[0], state[0])
		return []*array{p, isUnconverged(p), state[2].Add(1)}
	}, start, isUnconverged(start), rt.Scalar(weft.Int32, 0))
	return weft.Where(diagonal.IsNaN(), diagonal, final[0]).Transpose()
}
