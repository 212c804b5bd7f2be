// Package gradtest checks gradients where they are hard to get right: in the tails of a
// function, at the ends of a type's range, and beside masks and NaN. Any device can run it.
//
// It may import the root package and what is below it, and wefttest.
package gradtest

import (
	"encoding/binary"
	"math"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/testkit/wefttest"
)

type array = weft.Array

// Floats lists the types that have gradients.
var Floats = []weft.DType{weft.Float32, weft.Float64, weft.Float16, weft.BFloat16}

var inf, nan = math.Inf(1), math.NaN()

// format describes a float type.
type format struct {
	weft.DType
	epsilon  float64 // the gap between 1 and the next float
	least    float64 // the least subnormal
	greatest float64
}

func formatOf(t weft.DType) format {
	float := func(bits uint64) float64 { return dtype.Scalar{Type: t, Bits: bits}.Float() }
	return format{t, float(dtype.Float(1).To(t).Bits+1) - 1, float(1), float(dtype.Highest(t).Bits - 1)}
}

func (f format) round(v float64) float64 { return dtype.Float(v).To(f.DType).Float() }

// near reports whether got is within some units in the last place of want. For a half, which is computed in
// float32, those are float32's units, and one of its own is allowed for rounding the result.
func (f format) near(got, want, units float64) bool {
	tolerance := units * max(f.epsilon*math.Abs(want), f.least)
	if dtype.IsHalf(f.DType) {
		tolerance = max(f.epsilon*math.Abs(want), f.least) + units*0x1p-23*math.Abs(want)
	}
	return got == f.round(want) || math.IsNaN(got) && math.IsNaN(want) || !math.IsInf(want, 0) && math.Abs(got-want) <= tolerance
}

// upload rounds values to the type on the host, so that the device builds no kernel for that.
func (f format) upload(rt *weft.Runtime, values []float64) *array {
	return weft.FromRaw(rt, f.DType, []int{len(values)}, func(data []byte) error {
		for i, v := range values {
			copy(data[i*f.Size():], binary.LittleEndian.AppendUint64(nil, dtype.Float(v).To(f.DType).Bits)[:f.Size()])
		}
		return nil
	})
}

func (f format) download(t *testing.T, x *array) []float64 {
	t.Helper()
	if err := x.Err(); err != nil || x.DType() != f.DType {
		t.Fatalf("the gradient for %v is %v, with the error %v", f.DType, x.DType(), err)
	}
	data, values := wefttest.RawBytes(t, x), make([]float64, x.Size())
	for i := range values {
		values[i] = dtype.Read(f.DType, data[i*f.Size():]).Float()
	}
	return values
}
