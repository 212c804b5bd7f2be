//go:build unix

package cpu

import (
	"context"
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/weft/weft/driver/cpu/internal/kerneltest"
	"github.com/weft/weft/driver/cpu/internal/plan"
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/lower/fuse"
	"github.com/weft/weft/internal/lower/pack"
	"github.com/weft/weft/internal/lower/target"
	"github.com/weft/weft/internal/sys/pages"
	"github.com/weft/weft/internal/testkit/testenv"
)

// packedConv returns the program that packs a convolution's filters and then computes it. Its buffers
// are the image, the filters, the bias, the result and the packed copy. All the numbers are positive, so no sum cancels.
func packedConv(t *testing.T, c kerneltest.Conv, width int) *program {
	t.Helper()
	k, r := c.Kernel(), rand.New(rand.NewPCG(7, 8))
	p := convProgram(c, k)
	for _, data := range p.start[:3] {
		for at := 0; at < len(data); at += 4 {
			binary.LittleEndian.PutUint32(data[at:], math.Float32bits(1+r.Float32()))
		}
	}
	fused := &fuse.Plan{Inputs: 3, Homes: []*layout.Layout{layout.Dense(dtype.Float32, layout.Shape{len(p.start[3]) / 4})}, Steps: []fuse.Step{
		{Kernel: k, Buffers: []int{0, 1, 2, 3}, Offsets: make([]int64, 4), Operands: make([]fuse.Operand, 4)},
	}}
	packer := pack.New(fused, target.Panels{Widths: [3]int{width}, Winograd: true})
	form := packer.Find(1).Form
	packer.Use(1, form)
	packer.Finish()
	p.Steps, p.tolerance = nil, 1e-5
	p.start, p.offsets = append(p.start, make([]byte, form.Layout().Bytes())), append(p.offsets, 0)
	for _, s := range form.Packer().Steps {
		p.Steps = append(p.Steps, step{s.Kernel, []int{1, 4}})
	}
	for _, s := range fused.Steps {
		p.Steps = append(p.Steps, step{s.Kernel, []int{0, 4, 2, 3}})
	}
	return p
}

// compileWinograds is compile, but plans the one step that offers Winograd's algorithm for m. It also returns that step's tile.
func (p *program) compileWinograds(t *testing.T, m plan.Machine, backend int) (code []*tunable, tile int) {
	t.Helper()
	b := backends()[backend]
	code, m.Target = p.compileFor(b, machine(b)), &b.Target
	for i, s := range p.Steps {
		if plan.FitsWinograd(s.Kernel) {
			code[i], tile = &tunable{executable: must(newWinograd(s.Kernel, b, m)).executable}, s.Kernel.Winograd.Tile
			code[i].fallback = nil // which would hide a wrong result that is not finite
		}
	}
	if tile == 0 {
		t.Fatal("no step offers Winograd's algorithm")
	}
	return code, tile
}

func TestWinogradAgreesWithThePlainSums(t *testing.T) {
	f, r, tiles := newFence(t), rand.New(rand.NewPCG(9, 10)), map[int]bool{}
	pick := func(from ...int) int { return from[r.IntN(len(from))] }
	cases := []kerneltest.Conv{
		{Images: 1, Channels: 48, Filters: 48, Height: 6, Width: 6, Padding: 1},
		{Images: 1, Channels: 16, Filters: 16, Height: 8, Width: 78, Padding: 1, ChannelsLast: true},
		{Images: 1, Channels: 16, Filters: 16, Height: 4, Width: 150, Padding: 1},
		{Images: 5, Channels: 17, Filters: 35, Height: 7, Width: 8, Padding: 1},
		{Images: 1, Channels: 16, Filters: 16, Height: 13, Width: 17, Groups: 2},
		// These have too many weights to transform at once. The last has a prime number of channels.
		{Images: 1, Channels: 96, Filters: 48, Height: 13, Width: 11, Padding: 1},
		{Images: 2, Channels: 72, Filters: 70, Height: 7, Width: 9, Padding: 1, ChannelsLast: true, Weights: "gijco"},
		{Images: 1, Channels: 67, Filters: 64, Height: 12, Width: 12, Padding: 1},
	}
	for range testenv.Scale(1, 150) {
		cases = append(cases, kerneltest.Conv{
			Images: pick(1, 2, 3), Channels: pick(24, 25, 35), Filters: pick(24, 32, 41), Groups: pick(1, 1, 2), Height: 13 + r.IntN(6), Width: 13 + r.IntN(9),
			Padding: pick(0, 1, 1, 2), ChannelsLast: r.IntN(2) == 0, Weights: []string{"gocij", "gijco", "goijc", "gojic"}[r.IntN(4)],
		})
	}
	for _, c := range cases {
		if c.Size = 3; c.ChannelsLast { // with no padding, a row of taps and the channels would be one dimension, and get no offer
			c.Padding = max(c.Padding, 1)
		}
		t.Run(fmt.Sprintf("%+v", c), func(t *testing.T) {
			p := packedConv(t, c, 16)
			plain := p.compileFor(backends()[0], machine(backends()[0])) // other tests compare this with package naive, which would be slow here
			want := must(p.run(context.Background(), plain, pages.Aligned))
			for b := range backends() {
				var first [][]byte
				for _, m := range []plan.Machine{{L2: 4 << 20, L3: 32 << 20, Cores: 1}, {L2: 64 << 10, L3: 1 << 20, Cores: 64}} {
					code, tile := p.compileWinograds(t, m, b)
					tiles[tile] = true
					f.checkCode(t, p, code, want)
					got := must(p.run(context.Background(), code, pages.Aligned))
					if first == nil {
						first = got
					} else if err := compare(dtype.Float32, got[3], first[3], 0); err != nil {
						t.Errorf("the result depends on the tiles: %v", err)
					}
				}
			}
		})
	}
	if !tiles[2] || !tiles[4] {
		t.Errorf("only these tiles were tried: %v", tiles)
	}
}
