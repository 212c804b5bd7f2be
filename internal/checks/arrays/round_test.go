package arrays

import (
	"math"
	"math/big"
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testkit/testrt"
	"github.com/weft/weft/internal/testkit/wefttest"
)

// Each number is parsed from a whole number of up to 19 digits times a power of ten.
// None is subnormal, as the last bit of one of those can change.
func TestRoundToKeepsWhatIsRounded(t *testing.T) {
	rt, r := testrt.Open(t), rand.New(rand.NewPCG(1, 2))
	for dtype, all := range map[weft.DType][]int{weft.Float32: {-20, -3, -1, 1, 2, 7, 15, 37}, weft.Float64: {-280, -25, -2, 1, 2, 15, 30, 307}} {
		for _, decimals := range all {
			values := make([]float64, 4000)
			for i := range values {
				text := strconv.FormatInt(int64(r.Uint64())>>r.IntN(63), 10) + "e" + strconv.Itoa(-decimals)
				values[i], _ = strconv.ParseFloat(text, 8*dtype.Size()) // one that overflows is infinite
			}
			for i, got := range wefttest.AsDoubles(t, weft.FromSlice(rt, values).AsType(dtype).RoundTo(decimals)) {
				if got != values[i] {
					t.Fatalf("%v %v rounded to %d decimals is %v", dtype, values[i], decimals, got)
				}
			}
		}
	}
}

func TestRoundToIsExactForIntegers(t *testing.T) {
	testrt.EachISA(t, func(t *testing.T, rt *weft.Runtime) {
		r := rand.New(rand.NewPCG(3, 4))
		for _, digits := range []int{1, 2, 9, 16, 18, 19, 20, 400} {
			unit := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(digits)), nil)
			values := []int64{math.MinInt64, math.MaxInt64, 5e18, -5e18, 15e17, 25e17, 1<<62 + 1, 1<<62 + 11}
			for range 500 {
				values = append(values, int64(r.Uint64())>>r.IntN(63))
			}
			for i, got := range wefttest.Elements[int64](t, weft.FromSlice(rt, values).RoundTo(-digits)) {
				want, rest := new(big.Int).DivMod(big.NewInt(values[i]), unit, new(big.Int))
				if side := rest.Lsh(rest, 1).Cmp(unit); side > 0 || side == 0 && want.Bit(0) == 1 {
					want.Add(want, big.NewInt(1))
				}
				if want.Mul(want, unit); !want.IsInt64() {
					want.SetInt64([]int64{math.MinInt64, 0, math.MaxInt64}[want.Sign()+1])
				}
				if got != want.Int64() {
					t.Fatalf("%d rounded to %d decimals is %d, want %v", values[i], -digits, got, want)
				}
			}
		}
	})
}
