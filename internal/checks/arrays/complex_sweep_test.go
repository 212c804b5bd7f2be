package arrays

import (
	"errors"
	"fmt"
	"math/cmplx"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/fft"
	"github.com/weft/weft/internal/testkit/testenv"
	"github.com/weft/weft/internal/testkit/testrt"
	"github.com/weft/weft/internal/testkit/wefttest"
	"github.com/weft/weft/linalg"
	"github.com/weft/weft/nn"
	"github.com/weft/weft/optim"
	"github.com/weft/weft/random"
)

// sweptFunctions returns the methods of Array that give arrays, and the functions of the public packages that do.
func sweptFunctions() map[string]reflect.Value {
	all := make(map[string]reflect.Value)
	for m := range arrayType.Methods() {
		if m.Type.NumOut() > 0 && m.Type.Out(0) == arrayType && !slices.Contains([]string{"Chunk", "Donate", "To", "Transfer"}, m.Name) {
			all[m.Name] = m.Func
		}
	}
	for _, f := range []any{
		weft.Atan2, weft.Complex, weft.CopySign, weft.Div, weft.FloorDiv, weft.Mod, weft.NextAfter, weft.Pow, weft.Quot, weft.Rem, weft.Sub, weft.Where,
		linalg.Cholesky, linalg.Cond, linalg.Det, linalg.EigvalsH, linalg.Inv, linalg.Lstsq, linalg.MatrixNorm, linalg.MatrixPower, linalg.MatrixRank,
		linalg.Norm, linalg.Pinv, linalg.QR, linalg.SLogDet, linalg.Solve, linalg.SolveTriangular, linalg.SVDVals, linalg.VectorNorm,
		fft.FFT, fft.FFT2, fft.FFTShift, fft.HFFT, fft.IFFT, fft.IHFFT, fft.IRFFT, fft.RFFT, fft.RFFTN,
		nn.AdaptiveAvgPool1d, nn.AdaptiveMaxPool1d, nn.AvgPool1d, nn.BatchNorm, nn.BinaryCrossEntropy, nn.BinaryCrossEntropyWithLogits, nn.Conv1d,
		nn.ConvTranspose1d, nn.CrossEntropy, nn.DequantizePerTensor, nn.Dropout, nn.ELU, nn.Embedding, nn.GLU, nn.GroupNorm, nn.GRUCell, nn.Hardsigmoid, nn.Hardswish,
		nn.Hardtanh, nn.HuberLoss, nn.Interpolate, nn.KLDiv, nn.L1Loss, nn.LayerNorm, nn.LeakyReLU, nn.Linear, nn.LogSigmoid, nn.LSTMCell, nn.MaxPool1d, nn.Mish, nn.MSELoss,
		nn.NLLLoss, nn.PReLU, nn.QuantizePerTensor, nn.ReLU6, nn.RMSNorm, nn.Rotary, nn.ScaledDotProductAttention, nn.SELU, nn.SiLU, nn.SmoothL1Loss, nn.Softplus,
		optim.ClipGradNorm[*weft.Array], optim.ClipGradValue[*weft.Array],
		random.Bernoulli, random.Bits, random.FoldIn, random.Normal, random.RandInt, random.Uniform,
	} {
		name := runtime.FuncForPC(reflect.ValueOf(f).Pointer()).Name()
		all[name[strings.LastIndex(name, "/")+1:]] = reflect.ValueOf(f)
	}
	return all
}

var arrayType, operandType, dtypeType = reflect.TypeFor[*weft.Array](), reflect.TypeFor[weft.Operand](), reflect.TypeFor[weft.DType]()

// plausibleArguments returns arguments for a function, and the places among them that hold an array or a dtype.
// A config is left empty, but such fields of it count as places.
func plausibleArguments(f reflect.Type, x *weft.Array) (args, places []reflect.Value) {
	for i := range f.NumIn() {
		if f.IsVariadic() && i == f.NumIn()-1 {
			break
		}
		v := reflect.New(f.In(i)).Elem()
		switch args = append(args, v); {
		case v.Type() == arrayType || v.Type() == operandType:
			v.Set(reflect.ValueOf(x))
			places = append(places, v)
		case v.Type() == dtypeType:
			v.Set(reflect.ValueOf(x.DType()))
			places = append(places, v)
		case v.Kind() == reflect.Float64:
			v.SetFloat(1)
		case v.Kind() == reflect.Struct:
			for _, field := range v.Fields() {
				if slices.Contains([]reflect.Type{arrayType, operandType, dtypeType}, field.Type()) {
					places = append(places, field)
				}
			}
		}
	}
	return args, places
}

// A complex operand with no imaginary part must give what the real one gives, or be refused as complex.
// Package lang compares those that are taken with NumPy, on operands that have imaginary parts.
func TestEveryFunctionTakesOrRefusesComplexOperands(t *testing.T) {
	rt := testrt.Open(t)
	matrix := wefttest.Doubles(rt, 0.75, 0.125, 0.125, 0.5).Reshape(2, 2)
	samples := []*weft.Array{matrix, wefttest.Doubles(rt, 0.25, 0.5, 0.75), matrix.ExpandDims(0)}
	for name, f := range sweptFunctions() {
		for _, x := range samples[:testenv.Scale(1, len(samples))] {
			_, places := plausibleArguments(f.Type(), x)
			for place := range places {
				for _, values := range [][2]any{{x, x.AsType(weft.Complex128)}, {0.5, 0.5 + 0i}, {weft.Float64, weft.Complex128}} {
					call := func(v any) (*weft.Array, error) {
						args, places := plausibleArguments(f.Type(), x)
						if strings.HasPrefix(name, "random.") {
							args[0].Set(reflect.ValueOf(random.Key(rt, 1)))
						}
						places[place].Set(reflect.ValueOf(v))
						y := f.Call(args)[0].Interface().(*weft.Array)
						return y, y.Wait(t.Context())
					}
					if typ := places[place].Type(); !reflect.TypeOf(values[0]).AssignableTo(typ) || typ == operandType && values[0] == weft.Float64 {
						continue
					}
					what := fmt.Sprintf("%s of shape %v with %T in place %d", name, x.Shape(), values[1], place)
					want, realErr := call(values[0])
					got, err := call(values[1])
					switch {
					case err != nil && strings.Contains(err.Error(), "internal"):
						t.Errorf("%s: %v", what, err)
					case realErr != nil: // the arguments do not suit it, so it only must not panic
					case err != nil && (!errors.Is(err, weft.ErrDType) || !strings.Contains(err.Error(), "complex")):
						t.Errorf("%s is not refused as complex: %v", what, err)
					case err == nil:
						g, w := wefttest.Elements[complex128](t, got.AsType(weft.Complex128)), wefttest.Elements[complex128](t, want.AsType(weft.Complex128))
						if !slices.EqualFunc(g, w, func(g, w complex128) bool { return g == w || cmplx.Abs(g-w) < 1e-12 || cmplx.IsNaN(w) }) {
							t.Errorf("%s gives %v, but %v for reals", what, g, w)
						}
					}
				}
			}
		}
	}
}
