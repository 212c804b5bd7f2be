package arrays

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/testkit/testrt"
)

// outline keeps of an approximate result what must equal NumPy's: its type, its
// sign, and whether it is zero, infinite or NaN.
func outline(x *weft.Array) *weft.Array {
	return weft.Where(x.IsFinite().And(x.NotEqual(0)), x.Sign(), x)
}

const numpyOutline = "(lambda x: np.where(np.isfinite(x) & (x != 0), np.sign(x), x))"

func TestFunctionsAgreeWithNumPy(t *testing.T) {
	c, rt := newComparison(t), testrt.Open(t)
	for _, typ := range numpyTypes {
		x := edges(rt, typ)
		for _, x := range []term{c.name(fmt.Sprint(typ, "_row"), x), c.name(fmt.Sprint(typ, "_negated"), x.Mul(rt.Scalar(weft.Int8, -1).AsType(typ)))} {
			array := x.value.(*weft.Array)
			for name, method := range map[string]func(*weft.Array) *weft.Array{
				"asin": (*weft.Array).Asin, "acos": (*weft.Array).Acos, "atan": (*weft.Array).Atan, "cbrt": (*weft.Array).Cbrt,
				"sinh": (*weft.Array).Sinh, "cosh": (*weft.Array).Cosh, "exp2": (*weft.Array).Exp2, "expm1": (*weft.Array).Expm1,
				"asinh": (*weft.Array).Asinh, "acosh": (*weft.Array).Acosh, "atanh": (*weft.Array).Atanh,
				"log2": (*weft.Array).Log2, "log10": (*weft.Array).Log10, "log1p": (*weft.Array).Log1p,
			} {
				c.add(outline(method(array)), "%s(np.%s(%s))", numpyOutline, name, x.text)
			}
			c.add(array.Sign(), "np.sign(%s)", x.text)
			c.add(array.SignBit(), "np.signbit(%s)", x.text)
			c.add(array.Square(), "np.square(%s)", x.text)
			c.add(weft.Where(array, array, true).Reciprocal(), "np.reciprocal(np.where(%[1]s, %[1]s, True))", x.text)
			c.add(array.Bitcast(dtype.Signed(typ.Size())), "%s.view(np.%v)", x.text, dtype.Signed(typ.Size()))
		}
	}
	c.check()
}

func TestFunctionsOfTwoAgreeWithNumPy(t *testing.T) {
	c, rt := newComparison(t), testrt.Open(t)
	others := slices.Clone(pythonNumbers)
	for _, typ := range numpyTypes {
		others = append(others, c.name(fmt.Sprint(typ, "_row"), edges(rt, typ)))
	}
	for _, typ := range numpyTypes {
		column := c.name(fmt.Sprint(typ, "_column"), edges(rt, typ).ExpandDims(1))
		x := column.value.(*weft.Array)
		for _, y := range others {
			both := column.text + ", " + y.text
			c.add(x.Rem(y.value), "np.fmod(%s)", both)
			c.add(x.CopySign(y.value), "np.copysign(%s)", both)
			c.add(x.NextAfter(y.value), "np.nextafter(%s)", both)
			c.add(x.Clip(y.value, nil), "np.clip(%s, None)", both)
			c.add(x.Clip(nil, y.value), "np.clip(%s, None, %s)", column.text, y.text)
			c.add(x.Clip(y.value, 5), "np.clip(%s, 5)", both)
			c.add(outline(x.Atan2(y.value)), "%s(np.atan2(%s))", numpyOutline, both)
			c.add(outline(x.Hypot(y.value)), "%s(np.hypot(%s))", numpyOutline, both)
			c.add(outline(x.LogAddExp(y.value)), "%s(np.logaddexp(%s))", numpyOutline, both)
		}
	}
	c.check()
}

func TestNextAfterVisitsEveryHalf(t *testing.T) {
	testrt.EachISA(t, func(t *testing.T, rt *weft.Runtime) {
		for _, typ := range []weft.DType{weft.Float16, weft.BFloat16} {
			bits := rt.Arange(weft.Uint16, dtype.Highest(typ).Bits) // from 0 to the greatest finite value
			x, next := bits.Bitcast(typ), bits.Add(1).Bitcast(typ)
			right := x.NextAfter(math.Inf(1)).Equal(next).And(next.NextAfter(0).Equal(x)).
				And(x.Neg().NextAfter(math.Inf(-1)).Equal(next.Neg())).And(next.Neg().NextAfter(1).Equal(x.Neg()))
			if ok, err := weft.Item[bool](right.All()); !ok {
				t.Errorf("a step of %v is wrong (error %v)", typ, err)
			}
		}
	})
}

func TestQuotGoesWithRem(t *testing.T) {
	rt := testrt.Open(t)
	x, y := weft.FromSlice(rt, []float64{1, -1, 7.5, -0.5, 1}), weft.FromSlice(rt, []float64{0.1, 0.1, -2, 3, 0})
	if got, want := fmt.Sprint(weft.ToSlice[float64](x.Quot(y))), "[9 -9 -3 -0 +Inf] <nil>"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestBitcastRefusesAnotherSize(t *testing.T) {
	x := testrt.Open(t).Ones(weft.Float32, 2)
	for _, typ := range []weft.DType{weft.Int64, weft.Bool, 0, 99} {
		if err := x.Bitcast(typ).Err(); !errors.Is(err, weft.ErrDType) {
			t.Errorf("a bitcast to %v gives %v", typ, err)
		}
	}
}
