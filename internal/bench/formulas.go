package bench

import (
	"math"
	"slices"

	"github.com/weft/weft"
	"github.com/weft/weft/fft"
	"github.com/weft/weft/linalg"
	"github.com/weft/weft/random"
)

// formula is a piece of array code, and the plain Go that says what it must give.
type formula struct {
	code      any // a function from one, two or three arrays to one, or from any number to any, a mappedCode or a statefulCode
	reference reference
}

// The code follows bench/formulas.py op for op: it is what a user would write, with
// no thought for the compiler.
var formulas = map[string]formula{
	"add":              {add, elementwise(func(v []float64) float64 { return v[0] + v[1] })},
	"affine":           {affine, plainAffine},
	"axpy":             {axpy, elementwise(func(v []float64) float64 { return 2.5*v[0] + v[1] })},
	"gelu":             {gelu, elementwise(plainGELU)},
	"blackscholes":     {blackScholes, elementwise(plainBlackScholes)},
	"sum":              {func(x *weft.Array) *weft.Array { return x.Sum() }, plainSum},
	"sum0":             {func(x *weft.Array) *weft.Array { return x.Sum(0) }, along(0, total)},
	"sum1":             {func(x *weft.Array) *weft.Array { return x.Sum(1) }, along(1, total)},
	"argmax1":          {func(x *weft.Array) *weft.Array { return x.ArgMax(1) }, plainArgMax(1)},
	"softmax":          {softmax, rowwise(plainSoftmax)},
	"layernorm":        {layerNorm, rowwise(plainLayerNorm)},
	"addT":             {func(a, b *weft.Array) *weft.Array { return a.Add(b.Transpose()) }, plainAddT},
	"nearest_direct":   {nearestDirect, plainNearest},
	"nearest_gemm":     {nearestGEMM, plainNearest},
	"matmul":           {(*weft.Array).MatMul, plainMatMul},
	"matmul_ATB":       {func(a, b *weft.Array) *weft.Array { return a.Transpose().MatMul(b) }, transposing(0, plainMatMul)},
	"matmul_ABT":       {func(a, b *weft.Array) *weft.Array { return a.MatMul(b.Transpose()) }, transposing(1, plainMatMul)},
	"int8_matmul":      {int8MatMul, plainMatMul},
	"quantised_linear": {quantisedLinear, plainQuantisedLinear},
	"sum_middle":       {func(x *weft.Array) *weft.Array { return x.Sum(1) }, along(1, total)},
	"max_middle":       {func(x *weft.Array) *weft.Array { return x.Max(1) }, along(1, slices.Max)},
	"stepped_add":      {steppedAdd, plainSteppedAdd},
	"stepped_sum":      {steppedSum, plainSteppedSum},
	"flipped_add":      {func(a, b *weft.Array) *weft.Array { return a.Add(b.Flip(0, 1)) }, plainFlippedAdd},
	"integer_axpy":     {integerAxpy, elementwise(func(v []float64) float64 { return 3*v[0] + v[1] })},
	"blend":            {blend, elementwise(func(v []float64) float64 { return math.Floor(v[0]/2) + math.Floor(v[1]/2) })},
	"difference":       {difference, elementwise(func(v []float64) float64 { return math.Abs(v[0] - v[1]) })},
	"gather":           {gather, plainGather},
	"gather_rows":      {gather, plainGather},
	"cumsum":           {func(x *weft.Array) *weft.Array { return x.CumSum(0) }, plainCumSum(0)},
	"cumsum0":          {func(x *weft.Array) *weft.Array { return x.CumSum(0) }, plainCumSum(0)},
	"cumsum1":          {func(x *weft.Array) *weft.Array { return x.CumSum(1) }, plainCumSum(1)},
	"sort":             {func(x *weft.Array) *weft.Array { return x.Sort(-1) }, plainSort},
	"argsort":          {func(x *weft.Array) *weft.Array { return x.ArgSort(0) }, plainArgSort},
	"top10":            {top10, plainTop10},
	"normal":           {normal, plainNormal},
	"attention":        {attention, plainAttention},
	"cnn_step":         {cnnStep, plainCNNStep},
	"train":            {trainStep, plainTrainStep},
	"per_example":      {perExample, plainPerExample},
	"lstm":             {lstm, plainLSTM},
	"runge_kutta":      {rungeKutta, plainRungeKutta},
	"runge_kutta_grad": {rungeKuttaGrad, plainRungeKuttaGrad},
	"solve":            {linalg.Solve, plainSolve},
	"cholesky":         {func(a *weft.Array) *weft.Array { return linalg.Cholesky(a) }, plainCholesky},
	"qr":               {qr, plainQR},
	"eigh":             {eigh, plainEigh},
	"svd":              {svd, plainSVD},
	"fft":              {func(x *weft.Array) *weft.Array { return fft.FFT(x) }, plainFFT},
	"rfft":             {func(x *weft.Array) *weft.Array { return fft.RFFT(x) }, plainRFFT},
	"complex_matmul":   {(*weft.Array).MatMul, plainComplexMatMul},
	"pmap":             {addSum, plainAddSum},
}

const (
	geluScale        = math.Sqrt2 / math.SqrtPi
	rate, volatility = 0.02, 0.30
	layerNormEpsilon = 1e-5
	topCount         = 10
)

func add(a, b *weft.Array) *weft.Array { return a.Add(b) }

func affine(w, x, b *weft.Array) *weft.Array { return w.MatMul(x).Add(b) }

func axpy(x, y *weft.Array) *weft.Array { return x.Mul(2.5).Add(y) }

func gelu(x *weft.Array) *weft.Array {
	inner := x.Add(x.Mul(0.044715).Mul(x).Mul(x)).Mul(geluScale)
	return x.Mul(0.5).Mul(inner.Tanh().Add(1))
}

func blackScholes(spot, strike, years *weft.Array) *weft.Array {
	cdf := func(d *weft.Array) *weft.Array { return d.Mul(1 / math.Sqrt2).Erf().Mul(0.5).Add(0.5) }
	v := years.Sqrt().Mul(volatility)
	d1 := spot.Div(strike).Log().Add(years.Mul(rate + 0.5*volatility*volatility)).Div(v)
	return spot.Mul(cdf(d1)).Sub(strike.Mul(years.Mul(-rate).Exp()).Mul(cdf(d1.Sub(v))))
}

var eachRow = weft.ReduceConfig{Axes: []int{-1}, KeepDims: true}

func softmax(x *weft.Array) *weft.Array {
	e := x.Sub(x.Reduce(weft.ReduceMax, eachRow)).Exp()
	return e.Div(e.Reduce(weft.ReduceSum, eachRow))
}

func layerNorm(x, gain, bias *weft.Array) *weft.Array {
	d := x.Sub(x.Reduce(weft.ReduceMean, eachRow))
	variance := d.Mul(d).Reduce(weft.ReduceMean, eachRow)
	return d.Div(variance.Add(layerNormEpsilon).Sqrt()).Mul(gain).Add(bias)
}

func nearestDirect(points, centres *weft.Array) *weft.Array {
	return points.ExpandDims(1).Sub(centres.ExpandDims(0)).Pow(2).Sum(2).ArgMin(1)
}

func nearestGEMM(points, centres *weft.Array) *weft.Array {
	p2, c2 := points.Mul(points).Sum(1), centres.Mul(centres).Sum(1)
	return p2.ExpandDims(1).Sub(points.MatMul(centres.Transpose()).Mul(2)).Add(c2).ArgMin(1)
}

func steppedAdd(x, y *weft.Array) *weft.Array {
	return x.Slice(weft.All().Step(2)).Add(y.Slice(weft.All().Step(2)))
}

func steppedSum(x *weft.Array) *weft.Array {
	return x.Slice(weft.All().Step(2), weft.All().Step(3)).Sum(1)
}

func integerAxpy(x, y *weft.Array) *weft.Array { return x.Mul(3).Add(y) }

func difference(x, y *weft.Array) *weft.Array { return x.Maximum(y).Sub(x.Minimum(y)) }

func blend(x, y *weft.Array) *weft.Array { return x.ShiftRight(1).Add(y.ShiftRight(1)) }

func gather(x, indices *weft.Array) *weft.Array { return x.Take(indices, 0) }

func top10(x *weft.Array) *weft.Array {
	_, indices := x.TopK(topCount, 1)
	return indices
}

// normal takes only a shape and a type from its argument.
func normal(like *weft.Array) *weft.Array {
	return random.Normal(like.Runtime().NextKey(), like.DType(), like.Shape()...)
}

func attention(q, k, v *weft.Array) *weft.Array {
	return softmax(q.MatMul(k.MatrixTranspose()).Div(math.Sqrt(float64(q.Dim(2))))).MatMul(v)
}
