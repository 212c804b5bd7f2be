package gradtest

import (
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testkit/wefttest"
)

const rowLength = 5

// rowSlopes is the gradient of one number that is made from each row of a matrix, with a reference for it.
type rowSlopes struct {
	name string
	call func(x *array) *array
	// want returns the gradient for a row, and each element's condition as in [slope].
	want func(row vector) (grad, condition vector)
}

func rowFunctions() []rowSlopes {
	first := func(x *array) *array { return x.Slice(weft.All(), weft.At(0)) }
	functions := []rowSlopes{
		{"logsumexp", func(x *array) *array { return x.LogSumExp(1) }, softmax},
		{"log_softmax", func(x *array) *array { return first(x.LogSoftmax(1)) }, logSoftmaxSlopes},
		{"softmax", func(x *array) *array { return first(x.Softmax(1)) }, func(row vector) (grad, condition vector) {
			p, _ := softmax(row)
			grad, condition = logSoftmaxSlopes(row)
			for i := range grad {
				grad[i], condition[i] = grad[i]*p[0], condition[i]+condition[0]
			}
			return grad, condition
		}},
		{"std", func(x *array) *array { return x.Std(1) }, stdSlopes},
		{"prod", func(x *array) *array { return x.Prod(1) }, prodSlopes},
	}
	for _, p := range []int{2, 3} {
		functions = append(functions, rowSlopes{
			fmt.Sprint("norm ", p),
			func(x *array) *array { return x.VectorNorm(float64(p), weft.ReduceConfig{Axes: []int{1}}) },
			func(row vector) (grad, condition vector) { return normSlopes(row, float64(p)) },
		})
	}
	return functions
}

// SweepRows is [Sweep] for the functions of a row. The rows have every scale and offset.
func SweepRows(t *testing.T, rt *weft.Runtime, typ weft.DType, rows int) {
	f, r := formatOf(typ), rand.New(rand.NewPCG(2, uint64(typ)))
	var values vector
	for len(values) < rows*rowLength {
		if row := f.drawRow(r); !slices.ContainsFunc(row, func(v float64) bool { return !isFinite(v) }) {
			values = append(values, row...)
		}
	}
	x := f.upload(rt, values).Reshape(rows, rowLength)
	for _, s := range rowFunctions() {
		got, failures := f.download(t, wefttest.SlopeOf(s.call)(x)), 0
		for at := 0; at < len(values) && failures < 3; at += rowLength {
			row, got := values[at:at+rowLength], got[at:at+rowLength]
			want, condition := s.want(row)
			for i := range row {
				if !f.near(got[i], want[i], sweepUnits*max(condition[i], 1)) {
					t.Errorf("the gradient of %s at %v is %v, want %v", s.name, row, got, want)
					failures++
					break
				}
			}
		}
	}
}

// drawRow returns unrelated numbers, or numbers of one scale, or numbers that are close together.
func (f format) drawRow(r *rand.Rand) vector {
	row, base, kind := make(vector, rowLength), f.draw(r), r.IntN(3)
	for i := range row {
		row[i] = f.round([]float64{f.draw(r), base * r.NormFloat64(), base + 20*r.NormFloat64()}[kind])
	}
	return row
}

func softmax(row vector) (p, condition vector) {
	total := 0.0
	for _, v := range row {
		total += exp(v - slices.Max(row))
	}
	for _, v := range row {
		p, condition = append(p, exp(v-slices.Max(row))/total), append(condition, min(slices.Max(row)-v, 1e3))
	}
	return p, condition
}

// logSoftmaxSlopes is the gradient of the first element. Its own slope 1 - p is the sum of the other weights.
func logSoftmaxSlopes(row vector) (grad, condition vector) {
	grad, condition = softmax(row)
	grad[0], condition[0] = 0, condition[0]+slices.Min(condition[1:])
	for i, p := range grad[1:] {
		grad[0], grad[1+i] = grad[0]+p, -p
	}
	return grad, condition
}

func normSlopes(row vector, p float64) (grad, condition vector) {
	peak, total := max(slices.Max(row), -slices.Min(row)), 0.0
	for _, v := range row {
		total += math.Pow(math.Abs(v/peak), p)
	}
	grad = make(vector, len(row))
	for i, v := range row {
		if peak != 0 {
			grad[i] = math.Copysign(math.Pow(math.Abs(v/peak), p-1), v) / math.Pow(total, 1-1/p)
		}
	}
	return grad, make(vector, len(row))
}

// stdSlopes is exact. Its condition is that of subtracting a rounded mean.
func stdSlopes(row vector) (grad, condition vector) {
	n, mean, squares := exact(float64(len(row))), exact(0), exact(0)
	for _, v := range row {
		mean.Add(mean, exact(v))
	}
	mean.Quo(mean, n)
	var deviations []*big.Float
	for _, v := range row {
		d := exact(v)
		deviations = append(deviations, d.Sub(d, mean))
		squares.Add(squares, new(big.Float).Mul(d, d))
	}
	grad, condition = make(vector, len(row)), make(vector, len(row))
	if squares.Sign() == 0 {
		return grad, condition
	}
	divisor := squares.SetPrec(128).Sqrt(squares.Mul(squares, n))
	for i, d := range deviations {
		condition[i] = min(max(slices.Max(row), -slices.Min(row))/math.Abs(rounded(d)), 1e18)
		grad[i] = rounded(d.Quo(d, divisor))
	}
	return grad, condition
}

func prodSlopes(row vector) (grad, condition vector) {
	for i := range row {
		others := exact(1)
		for _, v := range slices.Concat(row[:i], row[i+1:]) {
			others.Mul(others, exact(v))
		}
		grad = append(grad, rounded(others))
	}
	return grad, make(vector, len(row))
}
