package torchtest

import (
	"hash/crc64"
	"math/rand/v2"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/ir/layout"
)

// Draw makes random inputs. They depend only on the test's name and on the order of the calls.
type Draw struct {
	*rand.Rand
	Runtime *weft.Runtime
	Type    weft.DType // of the floats; Float32 at first
}

// NewDraw returns a source of arrays on rt.
func NewDraw(t testing.TB, rt *weft.Runtime) *Draw {
	seed := crc64.Checksum([]byte(t.Name()), crc64.MakeTable(crc64.ISO))
	return &Draw{rand.New(rand.NewPCG(seed, 0)), rt, weft.Float32}
}

// Normal returns floats with mean 0 and variance 1.
func (d *Draw) Normal(shape ...int) *weft.Array {
	return fill(d.Runtime, shape, func() float32 { return float32(d.NormFloat64()) }).AsType(d.Type)
}

// Uniform returns floats between low and high.
func (d *Draw) Uniform(low, high float64, shape ...int) *weft.Array {
	return fill(d.Runtime, shape, func() float32 { return float32(low + (high-low)*d.Float64()) }).AsType(d.Type)
}

// Ints returns int64 from low up to, but not including, high.
func (d *Draw) Ints(low, high int, shape ...int) *weft.Array {
	return fill(d.Runtime, shape, func() int64 { return int64(low + d.IntN(high-low)) })
}

func fill[T weft.Element](rt *weft.Runtime, shape []int, next func() T) *weft.Array {
	values := make([]T, layout.Shape(shape).Size())
	for i := range values {
		values[i] = next()
	}
	return weft.FromSlice(rt, values).Reshape(shape...)
}
