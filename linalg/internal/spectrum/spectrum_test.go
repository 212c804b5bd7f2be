package spectrum

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"gonum.org/v1/gonum/mat"

	"github.com/weft/weft/internal/backend/host"
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/testkit/testenv"
)

// alone is a team of one thread.
type alone struct{}

func (alone) Share(n int, _ time.Duration, work func(from, to int)) bool {
	work(0, n)
	return true
}

// call runs a core on one matrix of float64s. Its results start as NaN, so that any which are not written show.
func call(t testing.TB, r kernel.Routine, d, e []float64, vectors bool) []host.Array {
	row := layout.Dense(dtype.Float64, layout.Shape{len(d)})
	arrays := func(layouts []*layout.Layout) (all []host.Array) {
		for _, l := range layouts {
			all = append(all, host.Array{Type: l.Type, Shape: l.Shape, Data: slices.Repeat([]byte{0xff}, int(l.Bytes())+16)[:l.Bytes()]})
		}
		return all
	}
	args, results := arrays([]*layout.Layout{row, row}), arrays(r.Results([]*layout.Layout{row, row}))
	store(args[0], 0, d)
	store(args[1], 0, e)
	if !vectors {
		clear(results[2:])
	}
	run, err := host.Find(r)
	if err != nil {
		t.Fatal(err)
	}
	run(alone{}, args, results)
	return results
}

// multiply returns the matrix of order n whose rows are the vectors that some factors stand for.
func multiply(factors []host.Array, n int) mat.Matrix {
	padded := kernel.Halve(n).Padded()
	product := mat.NewDense(padded, padded, nil)
	for level, f := range factors {
		size := f.Shape[1]
		for start := 0; start < padded; start += size {
			part, b := product.Slice(start, start+size, start, start+size).(*mat.Dense), mat.NewDense(size, size, host.Elements[float64](f)[start*size:][:size*size])
			if level == 0 {
				part.Copy(b)
			} else {
				part.Mul(b, mat.DenseCopyOf(part))
			}
		}
	}
	return product.Slice(0, n, 0, n)
}

// families give element i of the diagonal and of the off-diagonal, in a matrix of order n.
var families = map[string]func(r *rand.Rand, i, n float64) (d, e float64){
	"random":    func(r *rand.Rand, _, _ float64) (d, e float64) { return r.NormFloat64(), r.NormFloat64() },
	"reduced":   func(r *rand.Rand, i, n float64) (d, e float64) { return r.NormFloat64(), math.Sqrt(n - i) },
	"zero":      func(*rand.Rand, float64, float64) (d, e float64) { return 0, 0 },
	"identity":  func(*rand.Rand, float64, float64) (d, e float64) { return 1, 0 },
	"shift":     func(*rand.Rand, float64, float64) (d, e float64) { return 0, 1 },
	"ones":      func(*rand.Rand, float64, float64) (d, e float64) { return 1, 1 },
	"toeplitz":  func(*rand.Rand, float64, float64) (d, e float64) { return 2, -1 },
	"clement":   func(_ *rand.Rand, i, n float64) (d, e float64) { return 0, math.Sqrt((i + 1) * (n - i - 1)) },
	"legendre":  func(_ *rand.Rand, i, _ float64) (d, e float64) { return 0, (i + 1) / math.Sqrt(4*(i+1)*(i+1)-1) },
	"wilkinson": func(_ *rand.Rand, i, n float64) (d, e float64) { return math.Abs(i - (n-1)/2), 1 },
	"glued": func(r *rand.Rand, i, _ float64) (d, e float64) { // Wilkinson matrices of order 21
		if i = math.Mod(i, 21); i == 20 {
			return 10, math.Pow(10, -16*r.Float64())
		}
		return math.Abs(i - 10), 1
	},
	"clustered": func(r *rand.Rand, _, _ float64) (d, e float64) {
		return 1 + 1e-14*r.NormFloat64(), 1e-14 * r.NormFloat64()
	},
	"clusters": func(r *rand.Rand, _, _ float64) (d, e float64) {
		return float64(r.IntN(3)), math.Pow(10, -17*r.Float64())
	},
	"falling": func(r *rand.Rand, i, n float64) (d, e float64) {
		return math.Pow(1e-30, i/n), math.Pow(1e-30, i/n) * r.Float64()
	},
	"rising": func(r *rand.Rand, i, n float64) (d, e float64) {
		return math.Pow(1e300, i/n), math.Pow(1e300, i/n) * r.Float64()
	},
	"valley": func(_ *rand.Rand, i, n float64) (d, e float64) {
		return math.Pow(1e200, math.Abs(2*i/n-1)-1), math.Pow(1e200, math.Abs((2*i+1)/n-1)-1)
	},
	"scattered": func(r *rand.Rand, _, _ float64) (d, e float64) {
		return r.NormFloat64() * math.Pow(10, -20*r.Float64()), r.NormFloat64() * math.Pow(10, -20*r.Float64())
	},
	"underflowing": func(r *rand.Rand, _, _ float64) (d, e float64) {
		return r.NormFloat64() * math.Pow(10, -330*r.Float64()), r.NormFloat64() * math.Pow(10, -330*r.Float64())
	},
	"sparse": func(r *rand.Rand, _, _ float64) (d, e float64) { return float64(r.IntN(3) - 1), float64(r.IntN(3) - 1) },
	"low rank": func(r *rand.Rand, i, n float64) (d, e float64) {
		if i > n/3 {
			return 1e-16 * r.NormFloat64(), 1e-16 * r.NormFloat64()
		}
		return r.NormFloat64(), r.NormFloat64()
	},
}

func draw(family string, n int, seed uint64) (d, e []float64) {
	r := rand.New(rand.NewPCG(seed, uint64(n)))
	d, e = make([]float64, n), make([]float64, n)
	for i := range d {
		d[i], e[i] = families[family](r, float64(i), float64(n))
	}
	return d, e
}

// check holds a core to LAPACK's own test ratios: errors in the 1-norm, as multiples of n·ε and of the matrix's norm.
// LAPACK's suite accepts up to 30 for eigh and 50 for svd. Its QR iteration for singular values drops elements
// of about 50 ε, which only the smallest orders notice.
func check(t *testing.T, r kernel.Routine, d, e []float64) {
	n, levels := len(d), kernel.Halve(len(d)).Levels
	results, alone := call(t, r, d, e, true), call(t, r, d, e, false)
	if !host.Elements[bool](results[1])[0] || !host.Elements[bool](alone[1])[0] {
		t.Fatal("no convergence")
	}
	values, right := host.Elements[float64](results[0]), multiply(results[2:][:levels], n)
	left, a, ordered := right, mat.NewDense(n, n, nil), slices.Clone(values)
	for i := range n {
		if a.Set(i, i, d[i]); i > 0 {
			a.Set(i-1, i, e[i-1])
		}
		if i > 0 && r == (kernel.Tridiagonal{}) {
			a.Set(i, i-1, e[i-1])
		}
	}
	if r == (kernel.Bidiagonal{}) {
		left, ordered = multiply(results[2+levels:], n), append(ordered, 0)
		slices.Reverse(ordered)
	}
	if !slices.IsSorted(ordered) {
		t.Errorf("the values are out of order: %v", values)
	}
	norm := max(mat.Norm(a, 1), 1e-290)
	within := func(what string, got, want mat.Matrix, unit float64) {
		var difference mat.Dense
		difference.Sub(got, want)
		if ratio := mat.Norm(&difference, 1) / unit / 0x1p-52; !(ratio <= 50+3*float64(n)) {
			t.Errorf("%s is off by %.3g ε", what, ratio)
		}
	}
	var product, scaled mat.Dense
	scaled.Apply(func(i, _ int, x float64) float64 { return values[i] * x }, right)
	product.Mul(left.T(), &scaled)
	within("the product", &product, a, norm)
	within("a value found without vectors", mat.NewDense(1, n, host.Elements[float64](alone[0])), mat.NewDense(1, n, values), norm)
	for _, vectors := range []mat.Matrix{left, right} {
		product.Mul(vectors, vectors.T())
		within("orthogonality", &product, mat.NewDiagDense(n, slices.Repeat([]float64{1}, n)), 1)
	}
}

var cores = []kernel.Routine{kernel.Tridiagonal{}, kernel.Bidiagonal{}}

func TestHardMatrices(t *testing.T) {
	sizes := []int{1, 2, 3, 24, 25, 49, 97}
	for i, r := 0, rand.New(rand.NewPCG(1, 2)); i < testenv.Scale(1, 150); i++ {
		sizes = append(sizes, 4+r.IntN(testenv.Scale(100, 300)))
	}
	for _, r := range cores {
		for family := range families {
			for seed, n := range sizes {
				t.Run(fmt.Sprint(r, " ", family, " ", n), func(t *testing.T) {
					d, e := draw(family, n, uint64(seed))
					check(t, r, d, e)
				})
			}
		}
	}
}

// At this order there are 32 leaves of 13, of which the last two are all padding.
func TestBlocksOfPadding(t *testing.T) {
	for _, r := range cores {
		d, e := draw("reduced", 385, 1)
		check(t, r, d, e)
	}
}

func TestWhatIsNotFiniteFails(t *testing.T) {
	for _, r := range cores {
		for _, bad := range []float64{math.NaN(), math.Inf(-1)} {
			for _, vectors := range []bool{false, true} {
				d, e := draw("random", 40, 1)
				if e[7] = bad; host.Elements[bool](call(t, r, d, e, vectors)[1])[0] {
					t.Errorf("%v succeeded with %v", r, bad)
				}
			}
		}
	}
}

func TestAPanicIsAFailure(t *testing.T) {
	if succeeds(func() bool { return routines.Dsterf(-1, nil, nil) }) {
		t.Error("a call that panicked succeeded")
	}
}

// benchmarkOrder is not 256, at which gonum is several times slower still, because its columns share sets of the cache.
const benchmarkOrder = 255

// BenchmarkGonumAlone has gonum find all the vectors, by taking a whole matrix as one leaf.
func BenchmarkGonumAlone(b *testing.B) {
	const n = benchmarkOrder
	for i, leaf := range []func(block, []float64) bool{tridiagonalLeaf, bidiagonalLeaf} {
		b.Run(cores[i].String(), func(b *testing.B) {
			p, scratch := &problem{values: make([]float64, n), first: make([]float64, n), last: make([]float64, n)}, make([]float64, leafScratch(n))
			for b.Loop() {
				p.diagonal, p.offDiagonal = draw("reduced", n, 1)
				leaf(block{p, 0, 0, n}, scratch)
			}
		})
	}
}

func BenchmarkCores(b *testing.B) {
	for _, r := range cores {
		b.Run(r.String(), func(b *testing.B) {
			d, e := draw("reduced", benchmarkOrder, 1)
			for b.Loop() {
				call(b, r, d, e, true)
			}
		})
	}
}
