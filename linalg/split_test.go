package linalg_test

import (
	"math/rand/v2"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testkit/wefttest"
	"github.com/weft/weft/linalg"
)

// To choose a chunk size, Split plans the function, and so must know of the routines that iterate.
func TestSplitChoosesChunksOfSpectra(t *testing.T) {
	rt, r := openCPU(t), rand.New(rand.NewPCG(7, 1))
	a := drawArray(rt, r, weft.Float64, 5, 3, 3)
	f := func(in ...*weft.Array) []*weft.Array {
		return all(linalg.EigvalsH(in[0]), linalg.SVDVals(in[0]), linalg.Eigvals(in[0]))
	}
	got := wefttest.Call(t, weft.Split(rt, f, weft.SplitConfig{}), a)
	for i, want := range f(a) {
		expectAgree(t, "values", got[i], want, 1e-13)
	}
}

func TestSplitRightSidesOfOneMatrix(t *testing.T) {
	rt, r := openCPU(t), rand.New(rand.NewPCG(7, 2))
	a, b := drawBenign(rt, r, weft.Float64, false, 3, 3), drawArray(rt, r, weft.Float64, 7, 3, 2)
	f := func(in ...*weft.Array) []*weft.Array {
		return all(linalg.Solve(in[0], in[1]), linalg.SolveTriangular(in[0], in[1]))
	}
	split := func(axes ...int) *weft.Program {
		return weft.Split(rt, f, weft.SplitConfig{ChunkSize: 2, InputAxes: axes, CheckRows: true})
	}
	got := wefttest.Call(t, split(weft.NoAxis, 0), a, b)
	for i, want := range f(a, b) {
		expectAgree(t, "solutions", got[i], want, 1e-13)
	}
	_, err := split(0, 1).Call(t.Context(), a, b)
	wefttest.ExpectError(t, err, weft.ErrArgument, "solve")
}

func TestAFaultNamesItsChunk(t *testing.T) {
	rt := openCPU(t)
	a := rt.Eye(weft.Float32, 2, 2).BroadcastTo(11, 2, 2).SetAt(0, weft.At(9))
	inverse := func(in ...*weft.Array) []*weft.Array { return all(linalg.Inv(in[0])) }
	_, err := weft.Split(rt, inverse, weft.SplitConfig{ChunkSize: 4}).Call(t.Context(), a)
	wefttest.ExpectError(t, err, linalg.ErrSingular, "in the chunk of rows 8 to 10: matrix 1 of the batch")
}
