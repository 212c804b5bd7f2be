package opencl

import (
	"slices"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testkit/testenv"
	"github.com/weft/weft/internal/testkit/testrt"
)

func holds(t *testing.T, x *weft.Array, want []float32) {
	t.Helper()
	got, err := weft.ToSlice[float32](x)
	if succeeds(t, err); !slices.Equal(got, want) {
		t.Errorf("got %v…, want %v…", got[:min(len(got), 6)], want[:min(len(want), 6)])
	}
}

func ramp(n int, f func(i float32) float32) []float32 {
	data := make([]float32, n)
	for i := range data {
		data[i] = f(float32(i))
	}
	return data
}

func TestPMap(t *testing.T) {
	testHardware(t)
	rt := testrt.Open(t, weft.WithDefaultDevice("cpu"))
	cl, cpu := rt.Manager().DevicesOfDriver("opencl"), rt.DefaultDevice()
	if len(cl) < 2 {
		testenv.Skip(t, "there is only one OpenCL device")
	}
	// run gives x + Sum(y), with y donated, and the growth of the devices' memory.
	run := func(x, y []float32, devices ...*weft.Device) (_ *weft.Array, grown int64) {
		g, err := rt.Group(devices...)
		succeeds(t, err)
		xs, ys := g.Shard(weft.FromSlice(rt, x, len(devices), -1), 0), g.Shard(weft.FromSlice(rt, y, len(devices), -1), 0)
		succeeds(t, xs.Wait(t.Context()))
		succeeds(t, ys.Wait(t.Context()))
		cl[0].Allocator().ClearCache()
		grown = -cl[0].Allocator().Stats().Active
		out, err := weft.PMap(g, func(ax weft.Axis, in ...*weft.Array) []*weft.Array {
			return []*weft.Array{in[0].Add(ax.Sum(in[1]))}
		}).Call(t.Context(), xs, ys.Donate())
		succeeds(t, err)
		refuses(t, ys.Err(), weft.ErrFreed)
		grown += cl[0].Allocator().Stats().Active
		xs.Free()
		return out[0], grown
	}
	for _, pair := range [][]*weft.Device{cl[:2], {cpu, cl[0]}, {cl[0], cpu}} {
		sum, _ := run([]float32{0, 1, 4, 9, 16, 25}, []float32{0, 1, 2, 3, 4, 5}, pair...)
		holds(t, sum, []float32{3, 6, 11, 12, 21, 32})
		sum.Free()
	}

	const n = 3 << 14 // enough to be shared out
	sum, grown := run(make([]float32, 3*n), ramp(3*n, func(i float32) float32 { return i }), cpu, cl[0], cl[1])
	for _, shard := range sum.Shards() {
		holds(t, shard, ramp(n, func(i float32) float32 { return 3*i + 3*n }))
	}
	if grown != 0 {
		t.Errorf("the memory in use grew by %d bytes", grown)
	}
}

func TestCollectivesInLoops(t *testing.T) {
	testHardware(t)
	rt := testrt.Open(t, weft.WithDefaultDevice("cpu"))
	g, err := rt.Group(rt.Manager().DevicesOfDriver("opencl")[0], rt.DefaultDevice())
	succeeds(t, err)
	out, err := weft.PMap(g, func(ax weft.Axis, in ...*weft.Array) []*weft.Array {
		totals, running := weft.Scan(func(total, x []*weft.Array) (_, _ []*weft.Array) {
			next := []*weft.Array{total[0].Add(ax.Sum(x[0]))}
			return next, next
		}, []*weft.Array{in[0].Slice(weft.At(0))}, in, weft.ScanConfig{Reverse: true})
		return append(running, weft.While(func(x ...*weft.Array) *weft.Array { return ax.Max(x[0]).Less(100) },
			func(x ...*weft.Array) []*weft.Array {
				return []*weft.Array{ax.Permute(x[0], [2]int{0, 1}, [2]int{1, 0}).Mul(2)}
			}, totals...)...)
	}).Call(t.Context(), weft.FromSlice(rt, []float32{1, 2, 3, 4, 5, 6}, 2, 3))
	succeeds(t, err)
	holds(t, out[0], []float32{22, 17, 10, 25, 20, 13})
	holds(t, out[1], []float32{88, 100})
}

func TestDonationInPlace(t *testing.T) {
	rt, _ := openRuntime(t)
	const n = 10_001
	x := weft.FromSlice(rt, ramp(n, func(i float32) float32 { return i }))
	y := weft.FromSlice(rt, ramp(n, func(i float32) float32 { return 3 * i }))
	succeeds(t, rt.DefaultDevice().Synchronize(t.Context()))
	peak := rt.DefaultDevice().Allocator().Stats().Peak
	x, y = weft.JIT(rt, func(x, y *weft.Array) (_, _ *weft.Array) { return y.Sub(x), x.Add(y) })(x.Donate(), y.Donate())
	holds(t, x, ramp(n, func(i float32) float32 { return 2 * i }))
	holds(t, y, ramp(n, func(i float32) float32 { return 4 * i }))
	if now := rt.DefaultDevice().Allocator().Stats().Peak; now != peak {
		t.Errorf("the peak rose from %d to %d bytes", peak, now)
	}
}

// Each device has a context of its own, so code passes between them through the disk.
func TestIdenticalDevicesShareCode(t *testing.T) {
	t.Setenv("WEFT_CACHE_DIR", t.TempDir())
	for _, want := range []int{1, 0} {
		rt, impl := openRuntime(t)
		if succeeds(t, addTo(rt, 1001, 1)); int(impl.compiled.Load()) != want {
			t.Errorf("a device compiled %d programs, want %d", impl.compiled.Load(), want)
		}
	}
}
