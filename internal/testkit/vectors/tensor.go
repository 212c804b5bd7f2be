package vectors

import (
	"bytes"
	"context"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"math"
	"slices"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/ir/dtype"
)

type tensor struct {
	dtype weft.DType
	shape []int
	data  []byte
}

// UnmarshalJSON reads a type's name, a shape and bytes in hexadecimal.
func (x *tensor) UnmarshalJSON(text []byte) error {
	var fields struct {
		DType, Hex string
		Shape      []int
	}
	err := json.Unmarshal(text, &fields)
	if x.shape = fields.Shape; err == nil {
		x.dtype, err = weft.ParseDType(fields.DType)
	}
	if err == nil {
		x.data, err = hex.DecodeString(fields.Hex)
	}
	return err
}

func (x tensor) size() int { return len(x.data) / x.dtype.Size() }

func (x tensor) at(i int) dtype.Scalar { return dtype.Read(x.dtype, x.data[i*x.dtype.Size():]) }

func (x tensor) array(rt *weft.Runtime) *array {
	return weft.FromRaw(rt, x.dtype, x.shape, func(data []byte) error {
		copy(data, x.data)
		return nil
	})
}

// compare returns the first way in which a result fails a check against x.
func (x tensor) compare(ctx context.Context, result *array, check string) error {
	var raw bytes.Buffer
	if err := weft.WriteRaw(ctx, &raw, result); err != nil {
		return err
	}
	if result.DType() != x.dtype || !slices.Equal(result.Shape(), x.shape) {
		return fmt.Errorf("got %v%v, want %v%v", result.DType(), result.Shape(), x.dtype, x.shape)
	}
	got := tensor{x.dtype, x.shape, raw.Bytes()}
	for i := range x.size() {
		if !passes(check, got.at(i), x.at(i)) {
			return fmt.Errorf("element %d is %v, want %v by %s", i, got.at(i), x.at(i), check)
		}
	}
	return nil
}

// The tolerances of StableHLO's checks.
const (
	closeULP       = 3
	almostEqualGap = 0.001
)

func passes(check string, got, want dtype.Scalar) bool {
	if !want.Type.IsFloat() {
		return got == want
	}
	g, w := got.Float(), want.Float()
	switch {
	case g == w || math.IsNaN(g) && math.IsNaN(w):
		return true
	case math.IsInf(g-w, 0) || math.IsNaN(g-w):
		return false
	case check == "expect_close":
		return max(got.Bits, want.Bits)-min(got.Bits, want.Bits) <= closeULP
	}
	return check == "expect_almost_eq" && math.Abs(g-w) <= almostEqualGap
}
