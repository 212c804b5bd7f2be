package compile

import (
	"math/rand/v2"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testkit/testrt"
	"github.com/weft/weft/internal/testkit/wefttest"
)

func TestGradientsOfSignalsAndCovariances(t *testing.T) {
	rt := testrt.Open(t)
	for name, c := range map[string]struct {
		f      formula
		shapes [][]int
	}{
		"convolve":  {func(in ...*weft.Array) *weft.Array { return in[0].Convolve(in[1], weft.ConvolveFull) }, [][]int{{9}, {4}}},
		"correlate": {func(in ...*weft.Array) *weft.Array { return in[0].Correlate(in[1], weft.ConvolveSame) }, [][]int{{4}, {7}}},
		"interp": {func(in ...*weft.Array) *weft.Array {
			return in[0].Sub(0.3).Mul(5).Interp(in[1].CumSum(0), in[2], weft.InterpConfig{Left: in[3]})
		}, [][]int{{2, 9}, {4}, {4}, {}}},
		"periodic interp": {func(in ...*weft.Array) *weft.Array {
			return in[0].Mul(3).Interp(in[1], in[2], weft.InterpConfig{Period: in[3]})
		}, [][]int{{9}, {3}, {3}, {}}},
		"cov": {func(in ...*weft.Array) *weft.Array {
			return in[0].Cov(weft.CovConfig{Y: in[1], AWeights: in[2], FWeights: rt.Arange(weft.Int32, 5)})
		}, [][]int{{2, 5}, {5}, {5}}},
		"corrcoef": {func(in ...*weft.Array) *weft.Array { return in[0].CorrCoef(weft.CovConfig{Columns: true}) }, [][]int{{6, 3}}},
		"cross":    {func(in ...*weft.Array) *weft.Array { return in[0].Cross(in[1], -2) }, [][]int{{2, 3, 2}, {3, 1}}},
		"complex correlate": {func(in ...*weft.Array) *weft.Array {
			return weft.Complex(in[0], in[1]).Correlate(weft.Complex(in[2], in[3]), weft.ConvolveFull).Mul(1 + 2i).Real()
		}, [][]int{{5}, {5}, {3}, {3}}},
		"complex corrcoef": {func(in ...*weft.Array) *weft.Array {
			return weft.Complex(in[0], in[1]).CorrCoef(weft.CovConfig{AWeights: in[2]}).Mul(1 + 2i).Real()
		}, [][]int{{2, 5}, {2, 5}, {5}}},
		"complex interp and cross": {func(in ...*weft.Array) *weft.Array {
			z := weft.Complex(in[1], in[2])
			return in[0].Interp(rt.Linspace(weft.Float64, 0, 2, 3), z, weft.InterpConfig{}).Cross(z, 0).Abs()
		}, [][]int{{3}, {3}, {3}}},
		"kron": {func(in ...*weft.Array) *weft.Array { return in[0].Kron(in[1]) }, [][]int{{2, 3}, {2}}},
	} {
		t.Run(name, func(t *testing.T) {
			r := rand.New(rand.NewPCG(1, 1))
			var args arrays
			for _, shape := range c.shapes {
				args = append(args, wefttest.Drawn(rt, r, shape...))
			}
			checkGradients(t, r, c.f, args...)
		})
	}
}
