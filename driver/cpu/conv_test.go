//go:build unix

package cpu

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/weft/weft/driver/cpu/internal/kerneltest"
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/kernel"
)

// convProgram returns the program of a kernel that reads c's image, on whole numbers so small that floats add them exactly.
func convProgram(c kerneltest.Conv, k *kernel.Kernel) *program {
	r := rand.New(rand.NewPCG(3, 4))
	whole := k.Clone() // reaches exactly the image, so that a read of its padding hits the fence
	whole.Dims = append(whole.Dims, c.ImageElements())
	for i := range whole.Accesses {
		a := &whole.Accesses[i]
		if a.Strides = append(a.Strides, 0); a.Buffer == 0 {
			clear(a.Strides)
			a.Strides[len(k.Dims)] = 1
		}
	}
	p := programOf(whole, func(int, int) dtype.Scalar { return dtype.Int(r.Int64N(9) - 4) })
	p.Steps[0].Kernel = k
	return p
}

func randomConv(r *rand.Rand) kerneltest.Conv {
	pick := func(from ...int) int { return from[r.IntN(len(from))] }
	c := kerneltest.Conv{
		Images: pick(1, 1, 2), Channels: pick(1, 2, 3, 5), Filters: pick(1, 2, 7, 17), Groups: pick(1, 1, 1, 2, 9),
		Size: pick(1, 2, 3, 3, 3, 5), Stride: pick(1, 1, 2, 3), Dilation: pick(1, 1, 1, 2), Padding: pick(0, 1, 1, 1, 2, 6),
		ChannelsLast: r.IntN(2) == 0, Weights: []string{"gocij", "gijco", "goijc"}[r.IntN(3)],
		Type: []dtype.DType{dtype.Float32, dtype.Float32, dtype.Float32, dtype.Float64, dtype.Int8, dtype.Int32}[r.IntN(6)],
	}
	least := max(c.Dilation*(c.Size-1)+1-2*c.Padding, 1)
	c.Height, c.Width = least+pick(0, 1, 4), least+pick(0, 2, 7, 18)
	if c.Groups > 2 || c.Padding > 2 {
		c.Channels, c.Filters = 1, min(c.Filters, 2)
	}
	return c
}

func TestPaddedConvolutionsStayInsideTheirImage(t *testing.T) {
	f, r := newFence(t), rand.New(rand.NewPCG(5, 6))
	for range 60 {
		c := randomConv(r)
		t.Run(fmt.Sprintf("%+v", c), func(t *testing.T) {
			k := c.Kernel()
			if err := k.Check(); err != nil {
				t.Fatal(err)
			}
			p := convProgram(c, k)
			f.check(t, p, p.expected())
		})
	}
}
