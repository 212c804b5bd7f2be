package extremes

import (
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/weft/weft"
)

// reduction is an operation along an axis, with a reference that cannot overflow.
type reduction struct {
	name string
	run  func(x, weights *weft.Array, axis int) *weft.Array
	draw func(r *rand.Rand, t table) (row []float64)
	// want returns the results for a row. The error in each may be steps roundings of it, or of a sum that cancels to it.
	want  func(x, weights []float64) (results []float64, cancelled float64)
	steps func(n int) int
}

func pairwise(int) int { return 40 }
func inTurn(n int) int { return n + 2 }

type plain = func(x *weft.Array, axes ...int) *weft.Array

func along(f plain) func(x, _ *weft.Array, axis int) *weft.Array {
	return func(x, _ *weft.Array, axis int) *weft.Array { return f(x, axis) }
}

func normOfOrder(name string, p int) reduction {
	run := func(x, _ *weft.Array, axis int) *weft.Array {
		return x.VectorNorm(float64(p), weft.ReduceConfig{Axes: []int{axis}})
	}
	return reduction{name, run, scattered, func(x, _ []float64) ([]float64, float64) { return []float64{norm(exact(x), p, 1)}, 0 }, func(int) int { return 400 }}
}

var reductions = []reduction{
	{"mean", along((*weft.Array).Mean), scattered, mean, pairwise},
	{"nanmean", along((*weft.Array).NanMean), withNaN, mean, pairwise},
	{"var", along((*weft.Array).Var), scattered, spread(2), pairwise},
	{"std", along((*weft.Array).Std), scattered, spread(1), pairwise},
	{"nanstd", along((*weft.Array).NanStd), withNaN, spread(1), pairwise},
	{"average", func(x, weights *weft.Array, axis int) *weft.Array {
		return x.Average(weights, weft.ReduceConfig{Axes: []int{axis}})
	}, scattered, average, pairwise},
	{"norm", along((*weft.Array).Norm), scattered, func(x, _ []float64) ([]float64, float64) { return []float64{norm(exact(x), 2, 1)}, 0 }, pairwise},
	normOfOrder("norm_3", 3),
	normOfOrder("norm_7", 7),
	normOfOrder("norm_-1", -1),
	{"prod", along((*weft.Array).Prod), balanced, func(x, _ []float64) ([]float64, float64) { return products(x)[len(x)-1:], 0 }, inTurn},
	{"cumprod", func(x, _ *weft.Array, axis int) *weft.Array { return x.CumProd(axis) }, balanced,
		func(x, _ []float64) ([]float64, float64) { return products(x), 0 }, inTurn},
	{"logsumexp", along((*weft.Array).LogSumExp), peaked, logSumExp, pairwise},
}

// test draws several arrays of each shape, which cost no more compiling. Half have only one row that
// is extreme, so that a driver which tries a quick form first must notice that row.
func (c reduction) test(t *testing.T, rt *weft.Runtime, r *rand.Rand, shapes int) {
	for range shapes {
		table := randomTable(r, 1, 2, 3, 7, 16, 33, 100, 257, 1000, 5000, 70_001)
		run := func(x, weights *weft.Array) *weft.Array { return c.run(x, weights, table.axis()) }
		if r.IntN(2) == 0 {
			run = weft.JIT(rt, run)
		}
		for range min(8, 1+20_000/(table.rows*table.length)) {
			var x, weights [][]float64
			odd := r.IntN(2 * table.rows)
			for i := range table.rows {
				own := table
				if odd < table.rows && i != odd {
					own.limit, own.least = 1, -1
				}
				x, weights = append(x, c.draw(r, own)), append(weights, scattered(r, own))
				for j, w := range weights[i] {
					x[i][j], weights[i][j] = table.round(x[i][j]), math.Abs(table.round(w))
				}
			}
			c.compare(t, table, x, weights, doubles(t, run(table.array(rt, x), table.array(rt, weights))))
		}
	}
}

func (c reduction) compare(t *testing.T, table table, x, weights [][]float64, got []float64) {
	for i := range x {
		results, cancelled := c.want(x[i], weights[i])
		for j, want := range results {
			have := got[i]
			if len(got) > table.rows {
				have = got[table.index(i, j)]
			}
			tolerance := float64(c.steps(table.length))*table.working()*max(math.Abs(want), cancelled) +
				math.Ldexp(math.Abs(want), -table.digits) + math.Ldexp(1, table.least+1)
			if have != table.round(want) && !near(have, want, tolerance) {
				t.Fatalf("%v: result %d of row %d is %v, want %v; the row starts with %v", table, j, i, have, want, x[i][:min(table.length, 8)])
			}
		}
	}
}

// scattered draws numbers whose exponents lie within some distance below one that is often extreme.
func scattered(r *rand.Rand, t table) []float64 {
	f, n := t.format, t.length
	top := []int{f.limit - 1, f.limit / 2, f.least / 2, f.least + f.digits, f.least + r.IntN(f.limit-f.least)}[r.IntN(5)]
	width, signs := []int{1, 8, f.limit - f.least}[r.IntN(3)], 1+r.IntN(2)
	x := make([]float64, n)
	for i := range x {
		x[i] = math.Ldexp((1+r.Float64()*0.99)*float64(1-2*r.IntN(signs)), max(top-r.IntN(width), f.least))
	}
	return x
}

func withNaN(r *rand.Rand, t table) []float64 {
	x, n := scattered(r, t), t.length
	for range n / 2 {
		x[r.IntN(n)] = math.NaN()
	}
	return x
}

// balanced draws factors in pairs that nearly cancel. Grouping, sorting or shuffling them makes a part of the product leave
// the range. In a large array only overflow is looked for, so there the order is one in which a part overflows before any underflows.
func balanced(r *rand.Rand, t table) []float64 {
	f, n := t.format, t.length
	x, most := make([]float64, n), 1+r.IntN(min(f.limit, -f.least))
	for i := range x {
		if x[i] = math.Ldexp(1+r.Float64(), r.IntN(2*most-1)-most+1) * float64(1-2*r.IntN(2)); i%2 == 1 {
			x[i] = 1 / x[i-1]
		}
		x[i] = min(max(x[i], -f.largest()), f.largest())
	}
	switch way := r.IntN(4); {
	case way < 2 && t.rows*n > 1<<14:
		slices.SortFunc(x, func(a, b float64) int { return math.Ilogb(b) - math.Ilogb(a) })
	case way == 0:
		r.Shuffle(n, func(i, j int) { x[i], x[j] = x[j], x[i] })
	case way == 1:
		slices.SortFunc(x, func(a, b float64) int { return math.Ilogb(a) - math.Ilogb(b) })
	case way == 2:
		x[r.IntN(n)] = 0
	}
	return x
}

// peaked draws one 0 among numbers whose exponentials are small.
func peaked(r *rand.Rand, t table) []float64 {
	x, depth := make([]float64, t.length), 60*r.Float64()
	for i := range x {
		x[i] = -depth - 5*r.Float64()
	}
	x[r.IntN(len(x))] = 0
	return x
}

func number(v float64) *big.Float { return new(big.Float).SetPrec(128).SetFloat64(v) }

func nearest(v *big.Float) float64 {
	f, _ := v.Float64()
	return f
}

// exact leaves out NaN.
func exact(x []float64) (numbers []*big.Float) {
	for _, v := range x {
		if !math.IsNaN(v) {
			numbers = append(numbers, number(v))
		}
	}
	return numbers
}

func meanOf(x []*big.Float) *big.Float {
	sum := number(0)
	for _, v := range x {
		sum.Add(sum, v)
	}
	return sum.Quo(sum, number(float64(len(x))))
}

func mean(x, _ []float64) ([]float64, float64) {
	numbers := exact(x)
	return []float64{nearest(meanOf(numbers))}, norm(numbers, 1, len(numbers))
}

func average(x, weights []float64) ([]float64, float64) {
	terms, weight := exact(x), meanOf(exact(weights))
	for i, v := range terms {
		v.Quo(v.Mul(v, number(weights[i])), weight)
	}
	return []float64{nearest(meanOf(terms))}, norm(terms, 1, len(terms))
}

// spread gives a power of the standard deviation. Rounding the mean moves it by up to as much as it moves the mean.
func spread(power float64) func(x, _ []float64) ([]float64, float64) {
	return func(x, _ []float64) ([]float64, float64) {
		deviations := exact(x)
		centre := meanOf(deviations)
		for _, v := range deviations {
			v.Sub(v, centre)
		}
		std := norm(deviations, 2, len(deviations))
		return []float64{math.Pow(std, power)}, min(math.Abs(nearest(centre))*math.Pow(std, power-1), math.MaxFloat64)
	}
}

// norm returns (Σ |x|^p / divisor)^(1/p).
func norm(x []*big.Float, p, divisor int) float64 {
	sum := number(0)
	for _, v := range x {
		power := number(1)
		for range max(p, -p) {
			power.Mul(power, v)
		}
		if p < 0 {
			power.Quo(number(1), power)
		}
		sum.Add(sum, power.Abs(power))
	}
	exponent := sum.Quo(sum, number(float64(divisor))).MantExp(sum)
	return math.Ldexp(math.Pow(math.Ldexp(nearest(sum), exponent%p), 1/float64(p)), exponent/p)
}

func products(x []float64) (running []float64) {
	product := number(1)
	for _, v := range x {
		running = append(running, nearest(product.Mul(product, number(v))))
	}
	return running
}

// logSumExp takes a row from peaked.
func logSumExp(x, _ []float64) ([]float64, float64) {
	rest, peak := number(0), slices.Index(x, 0)
	for i, v := range x {
		if i != peak {
			rest.Add(rest, number(math.Exp(v)))
		}
	}
	return []float64{math.Log1p(nearest(rest))}, 0
}
