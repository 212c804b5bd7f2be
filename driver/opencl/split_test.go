package opencl

import (
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testkit/testrt"
)

func TestSplit(t *testing.T) {
	testHardware(t)
	rt := testrt.Open(t, weft.WithDefaultDevice("cpu"))
	d := rt.Manager().DevicesOfDriver("opencl")[0]
	const rows, columns, chunk = 1001, 64, 50
	x := weft.FromSlice(rt, ramp(rows*columns, func(i float32) float32 { return float32(int(i) % 7) }), rows, columns)
	for _, mode := range []weft.SplitMode{weft.SplitSum, weft.SplitConcat} {
		f := func(in ...*weft.Array) []*weft.Array {
			if mode == weft.SplitSum {
				return []*weft.Array{in[0].Sum(0)}
			}
			return []*weft.Array{in[0].Square().Transpose()}
		}
		want, err := weft.ToSlice[float32](f(x)[0])
		succeeds(t, err)
		p := weft.Split(rt.On(d).Soft(), f, weft.SplitConfig{Mode: mode, ChunkSize: chunk, OutputAxes: []int{1}})
		out, err := p.Call(t.Context(), x)
		succeeds(t, err)
		if holds(t, out[0], want); out[0].Device() != d {
			t.Errorf("the result is on %v", out[0].Device())
		}
		if peak := d.Allocator().Stats().Peak; mode == weft.SplitSum && peak > 4*chunk*columns*4 {
			t.Errorf("chunks of %d bytes took %d", chunk*columns*4, peak)
		}
		holds(t, weft.JIT(rt.On(d), func(x *weft.Array) *weft.Array {
			out, err := p.Call(t.Context(), x)
			succeeds(t, err)
			return out[0]
		})(x.To(d)), want)
	}
}
