//go:build unix

package cpu

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/weft/weft/driver/cpu/internal/kerneltest"
	"github.com/weft/weft/driver/cpu/internal/plan"
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/testkit/testenv"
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

// windowKernels read a convolution's image through its windows.
var windowKernels = []func(kerneltest.Conv) *kernel.Kernel{
	kerneltest.Conv.Kernel,
	kerneltest.Conv.Kernel,
	func(c kerneltest.Conv) *kernel.Kernel { // a pool, with work under the padding and another fill
		b, x, inside := c.Start()
		x = b.Apply(kernel.Add, x, b.Load(b.Type(x), "gc"))
		if inside != 0 {
			x = b.Apply(kernel.Select, inside, x, b.Const(dtype.Int(-2).To(b.Type(x))))
		}
		return b.Finish(b.Apply(kernel.Add, b.Reduce(kernel.Max, x), b.Load(b.Type(x), "o")))
	},
	func(c kerneltest.Conv) *kernel.Kernel { // work on the padding too, which differs between channels
		b, x, _ := c.Start()
		return b.Finish(b.Dot(b.Apply(kernel.Sub, x, b.Load(b.Type(x), "gc")), b.Load(b.Type(x), c.Weights)))
	},
	func(c kerneltest.Conv) *kernel.Kernel { // the windows themselves
		b, x, _ := c.Start()
		return b.Unfold(x)
	},
}

func TestPaddedConvolutionsStayInsideTheirImage(t *testing.T) {
	f, r := newFence(t), rand.New(rand.NewPCG(5, 6))
	var used plan.Strategies
	for i := range testenv.Scale(60, 1500) {
		c := randomConv(r)
		t.Run(fmt.Sprintf("%+v", c), func(t *testing.T) {
			k := windowKernels[i%len(windowKernels)](c)
			if err := k.Check(); err != nil {
				t.Fatal(err)
			}
			p := convProgram(c, k)
			want := p.expected()
			used |= f.check(t, p, want)
			for _, b := range backends() {
				f.checkCode(t, p, []*tunable{must(compileAtRandom(k, b, r))}, want)
				f.checkCode(t, p, p.compileFor(b, plan.Machine{L2: 1 << (9 + i%4), L3: 1 << 20, Cores: 16}), want) // for small tiles
			}
		})
	}
	wantStrategies(t, used, plan.Footprints, plan.WindowRows)
}

// Strided loads share whole registers with their neighbours, but a masked neighbour may lie outside the buffer.
func TestALoadBesideAMaskedOneStaysInsideItsImage(t *testing.T) {
	const n = 8
	c := kerneltest.Conv{Images: 1, Channels: 1, Height: 1, Width: 3*n - 2, Type: f32}
	k, b := &kernel.Kernel{Dims: []int{n}, Outer: 1, Buffers: []dtype.DType{f32, f32}}, new(kernel.Builder)
	at := func(buffer int, offset, stride int64) int {
		return k.AddAccess(kernel.Access{Buffer: buffer, Offset: offset, Strides: []int64{stride}})
	}
	sum := b.Load(f32, at(0, 0, 3), 0, 0)
	for _, side := range []int64{-1, 1} {
		index := b.Emit(kernel.Instr{Op: kernel.Index, Type: dtype.Int32, Imm: uint64(at(kernel.NoBuffer, side, 3))})
		sum = b.Apply(kernel.Add, sum, b.Load(f32, at(0, side, 3), 0, b.Within(index, 0, int64(c.Width))))
	}
	k.Body, k.Stores = b.Body, []kernel.Store{{Access: at(1, 0, 1), Value: sum}}
	p := convProgram(c, k)
	newFence(t).check(t, p, p.expected())
}

func TestPeeledEdgesStayInsideTheirImage(t *testing.T) {
	f, r := newFence(t), rand.New(rand.NewPCG(7, 8))
	pick := func(from ...int) int { return from[r.IntN(len(from))] }
	peeled, count := 0, testenv.Scale(20, 600)
	for i := range count {
		c := randomConv(r)
		c.Channels, c.Filters, c.Groups = 1, 1, pick(1, 3, 8, 19)
		c.Size, c.Padding = pick(2, 3, 3, 3, 4), pick(1, 1, 1, 2)
		least := max(c.Dilation*(c.Size-1)+1-2*c.Padding, 1)
		c.Height, c.Width = least+pick(0, 1, 6, 21), least+pick(0, 1, 6, 7, 15, 40)
		t.Run(fmt.Sprintf("%+v", c), func(t *testing.T) {
			k := windowKernels[i%len(windowKernels)](c)
			p := convProgram(c, k)
			want := p.expected()
			if f.check(t, p, want).Has(plan.PeeledEdges) {
				peeled++
			}
			for _, b := range backends() {
				f.checkCode(t, p, []*tunable{must(compileAtRandom(k, b, r))}, want)
			}
		})
	}
	if 2*peeled < count {
		t.Errorf("only %d of %d kernels had their edges peeled", peeled, count)
	}
}

// With the lanes along the filters and the channels first, each block's sums are transposed on their way out.
func TestProductsStoreTransposedBlocks(t *testing.T) {
	f, r := newFence(t), rand.New(rand.NewPCG(1, 2))
	for _, pixels := range []int{9, 10, 11, 23} {
		for _, width := range []int{13, 16} {
			p := programOf(kerneltest.PanelsByColumns(pixels, 2, width, 5), func(int, int) dtype.Scalar { return dtype.Int(r.Int64N(9) - 4) })
			want := p.expected()
			for _, b := range backends() {
				k := p.Steps[0].Kernel
				space := newSpace(k, b, nil)
				for _, rows := range []int{4, 6, 11} {
					o := space.Default
					o.Lane, o.Width, o.Jam, o.Rows = 1, b.Lanes(4), 2, rows
					f.checkCode(t, p, []*tunable{{executable: must(build(k, b, space, o))}}, want)
				}
			}
		}
	}
}
