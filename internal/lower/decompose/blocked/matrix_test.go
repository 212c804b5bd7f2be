package blocked_test

import (
	"fmt"
	"math"
	"math/cmplx"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/run/exec"
	"github.com/weft/weft/internal/testkit/torchtest"
)

type node = *graph.Node

// matrix is one on the host, in the widest type.
type matrix [][]complex128

func fill(rows, columns int, at func(i, j int) complex128) matrix {
	m := make(matrix, rows)
	for i := range m {
		m[i] = make([]complex128, columns)
		for j := range m[i] {
			m[i][j] = at(i, j)
		}
	}
	return m
}

func (m matrix) mapped(f func(i, j int, v complex128) complex128) matrix {
	return fill(len(m), len(m[0]), func(i, j int) complex128 { return f(i, j, m[i][j]) })
}

// rounded returns m as a type holds it.
func (m matrix) rounded(t dtype.DType) matrix {
	return m.mapped(func(_, _ int, v complex128) complex128 { return dtype.Complex(v).To(t).To(dtype.Complex128).Complex() })
}

func (m matrix) abs() matrix {
	return m.mapped(func(_, _ int, v complex128) complex128 { return complex(cmplx.Abs(v), 0) })
}

func (m matrix) adjoint() matrix {
	return fill(len(m[0]), len(m), func(i, j int) complex128 { return cmplx.Conj(m[j][i]) })
}

// triangle keeps the lower or the upper triangle, and puts something else in the other.
func (m matrix) triangle(lower bool, other complex128) matrix {
	return m.mapped(func(i, j int, v complex128) complex128 {
		if i == j || j < i == lower {
			return v
		}
		return other
	})
}

func (m matrix) withDiagonal(d complex128) matrix {
	m = m.mapped(func(_, _ int, v complex128) complex128 { return v })
	for i := range min(len(m), len(m[0])) {
		m[i][i] = d
	}
	return m
}

func (m matrix) times(other matrix) matrix {
	product := fill(len(m), len(other[0]), func(int, int) complex128 { return 0 })
	for i, row := range m {
		for k, x := range row {
			for j, y := range other[k] {
				product[i][j] += x * y
			}
		}
	}
	return product
}

func identity(n int) matrix {
	return fill(n, n, func(int, int) complex128 { return 0 }).withDiagonal(1)
}

// trial is a type to compute in, with a source of matrices and a device.
type trial struct {
	*testing.T
	*rand.Rand
	typ    dtype.DType
	device *weft.Device
}

// eachType runs a test in the four types. The real ones take all the cases, and the complex ones, which are slower to compile, every other.
func eachType[Case any](t *testing.T, cases []Case, test func(t trial, c Case)) {
	device := torchtest.Open(t).Zeros(dtype.Float32).Device()
	for i, typ := range []dtype.DType{dtype.Float32, dtype.Float64, dtype.Complex64, dtype.Complex128} {
		for j, c := range cases {
			if typ.IsComplex() && i%2 != j%2 {
				continue
			}
			t.Run(fmt.Sprint(typ, c), func(t *testing.T) { test(trial{t, rand.New(rand.NewPCG(uint64(i), uint64(j))), typ, device}, c) })
		}
	}
}

func (t trial) epsilon() float64 {
	if dtype.RealOf(t.typ) == dtype.Float32 {
		return 0x1p-24
	}
	return 0x1p-53
}

func (t trial) normal(rows, columns int) matrix {
	return fill(rows, columns, func(int, int) complex128 { return complex(t.NormFloat64(), t.NormFloat64()) }).rounded(t.typ)
}

// graded returns a dense matrix whose singular values fall evenly, on a log scale, by about some factor.
func (t trial) graded(rows, columns int, condition float64) matrix {
	k := min(rows, columns)
	return t.normal(rows, k).mapped(func(_, j int, v complex128) complex128 {
		return v * complex(math.Pow(condition, -float64(j)/float64(k)), 0)
	}).times(t.normal(k, columns)).rounded(t.typ)
}

// compute runs f on stacks of matrices. A result with fewer axes comes back as rows.
func (t trial) compute(f func(g *graph.Graph, in []node) []node, args ...[]matrix) (results [][]matrix) {
	t.Helper()
	must := func(err error) {
		if t.Helper(); err != nil {
			t.Fatal(err)
		}
	}
	var values []exec.Value
	for _, stack := range args {
		l := layout.Dense(t.typ, layout.Shape{len(stack), len(stack[0]), len(stack[0][0])})
		v, err := exec.Create(t.Context(), t.device, l, func(data []byte) error {
			data = data[:0]
			for _, v := range slices.Concat(slices.Concat(stack...)...) {
				data = dtype.Complex(v).To(t.typ).Append(data)
			}
			return nil
		})
		must(err)
		values = append(values, v)
	}
	defer exec.ReleaseAll(values)
	body, engine := graph.NewBody(exec.Layouts(values)), exec.NewEngine()
	body.Outputs = f(body.Graph, body.Inputs)
	program, err := engine.Program(t.Context(), exec.Trace{Body: body}.Portable(), t.device)
	must(err)
	outputs := make([]exec.Value, len(body.Outputs))
	must(program.Run(t.Context(), values, nil, outputs))
	defer exec.ReleaseAll(outputs)
	for _, v := range outputs {
		data, shape := make([]byte, v.Layout.Bytes()), slices.Clone(v.Layout.Shape)
		must(engine.Read(t.Context(), v, data))
		for len(shape) < 3 {
			shape = slices.Insert(shape, 1, 1)
		}
		stack := make([]matrix, shape[0])
		for i := range stack {
			stack[i] = fill(shape[1], shape[2], func(int, int) complex128 {
				s := dtype.Read(v.Layout.Type, data)
				data = data[s.Type.Size():]
				return s.To(dtype.Complex128).Complex()
			})
		}
		results = append(results, stack)
	}
	return results
}

// expectWithin checks that each element of got is within some roundings of want's, as fractions of a scale.
func (t trial) expectWithin(what string, got, want matrix, roundings float64, scale func(i, j int) float64) {
	t.Helper()
	for i := range want {
		for j := range want[i] {
			if bound := roundings * t.epsilon() * scale(i, j); !(cmplx.Abs(got[i][j]-want[i][j]) <= bound) {
				t.Fatalf("%s is %v at (%d, %d), want %v within %.2g", what, got[i][j], i, j, want[i][j], bound)
			}
		}
	}
}

// expectProduct checks the bound that elimination has: |x·y - want| ≤ cε|x||y| in each element. In theory c
// is n. Roundings mostly cancel, so this asks for a multiple of √n, which also covers those of the check.
func (t trial) expectProduct(what string, x, y, want matrix) {
	t.Helper()
	scale := x.abs().times(y.abs())
	t.expectWithin(what, x.times(y), want, 4+2*math.Sqrt(float64(len(y))), func(i, j int) float64 { return real(scale[i][j]) })
}
