package devices

import (
	"testing"
	"time"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testkit/testrt"
)

// BenchmarkLoopOfCollectives gives the time of a small step with one sum on two CPU devices, in a
// Scan. "scan/calls" is that over the time of a call of a PMap that takes one such step.
func BenchmarkLoopOfCollectives(b *testing.B) {
	const steps = 1000
	rt := testrt.Open(b, weft.WithCPUDevices(2))
	g := groupOf(b, rt, rt.On(rt.Devices()[1]))
	step := func(ax weft.Axis, x *weft.Array) *weft.Array { return x.Sub(ax.Sum(x.Sum()).Mul(0.01)) }
	one := calling(b, mapped(g, step))
	all := calling(b, mapped(g, func(ax weft.Axis, x *weft.Array) *weft.Array {
		return repeat(steps, x, func(x *weft.Array) *weft.Array { return step(ax, x) })
	}))
	x := all(one(rt.Ones(weft.Float32, 2, 16))[0])[0]
	var inScan, inCalls time.Duration
	for b.Loop() {
		start := time.Now()
		x = all(x.Add(1))[0].Add(1)
		middle := time.Now()
		for range steps {
			x = one(x.Donate())[0]
		}
		inScan, inCalls = inScan+middle.Sub(start), inCalls+time.Since(middle)
	}
	b.ReportMetric(float64(inScan)/float64(b.N*steps), "ns/step")
	b.ReportMetric(float64(inScan)/float64(inCalls), "scan/calls")
}
