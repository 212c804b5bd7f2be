//go:build linux && (amd64 || arm64)

package opencl

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"
	"unsafe"

	"github.com/ebitengine/purego"

	"github.com/weft/weft"
	"github.com/weft/weft/driver/opencl/internal/cl"
	"github.com/weft/weft/internal/sys/dynlib"
	"github.com/weft/weft/internal/testkit/testenv"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// clblast returns the function that multiplies x by itself with CLBlast, and one that reads the product.
func clblast(b *testing.B, d *device, x []float32, n int) (multiply func(), result func() []float32) {
	library, err := dynlib.Open("libclblast.so.1")
	if err != nil {
		testenv.Skip(b, "CLBlast is not installed: %v", err)
	}
	var sgemm func(layout, transposeA, transposeB int32, m, n, k int, alpha float32, a cl.Mem, aOffset, aPitch int,
		b cl.Mem, bOffset, bPitch int, beta float32, c cl.Mem, cOffset, cPitch int, queue *cl.Queue, event *cl.Event) int32
	purego.RegisterFunc(&sgemm, must(library.Symbol("CLBlastSgemm")))
	const rowMajor, asItIs = 101, 111

	bytesOf := func(s []float32) []byte { return unsafe.Slice((*byte)(unsafe.Pointer(&s[0])), 4*len(s)) }
	product := make([]float32, n*n)
	in, out, queue := must(d.context.NewBufferFrom(bytesOf(x))), must(d.context.NewBufferFrom(bytesOf(product))), must(d.context.NewQueue(d.id))
	b.Cleanup(func() { in.Release(); out.Release(); queue.Release() })
	multiply = func() {
		defer dynlib.KeepSignals()()
		if status := sgemm(rowMajor, asItIs, asItIs, n, n, n, 1, in, 0, n, in, 0, n, 0, out, 0, n, &queue, nil); status != 0 || queue.Finish() != nil {
			b.Fatalf("CLBlast failed with status %d", status)
		}
	}
	return multiply, func() []float32 {
		if err := await(queue.Read(bytesOf(product), out, 0)); err != nil {
			b.Fatal(err)
		}
		return product
	}
}

// BenchmarkMatMul1024 has weft and CLBlast take turns on one device, and reports their median times.
func BenchmarkMatMul1024(b *testing.B) {
	const n = 1024
	r, data := rand.New(rand.NewPCG(1, 2)), make([]float32, n*n)
	for i := range data {
		data[i] = r.Float32()
	}
	var impl *device
	rt, _ := onDevice(b, func(d *device) { impl = d })
	x := weft.FromSlice(rt, data, n, n)
	got := must(weft.ToSlice[float32](x.MatMul(x)))
	theirs, result := clblast(b, impl, data, n)
	theirs()
	if !slices.EqualFunc(got, result(), func(x, y float32) bool { return math.Abs(float64(x/y-1)) < 1e-4 }) {
		b.Fatal("the products differ")
	}
	ours := func() {
		y := x.MatMul(x)
		defer y.Free()
		if err := y.Wait(b.Context()); err != nil {
			b.Fatal(err)
		}
	}
	var times [2][]float64
	for b.Loop() {
		for i, run := range []func(){ours, theirs} {
			began := time.Now()
			run()
			times[i] = append(times[i], time.Since(began).Seconds())
		}
	}
	median := func(i int) float64 { return slices.Sorted(slices.Values(times[i]))[len(times[i])/2] }
	b.ReportMetric(1e3*median(0), "weft-ms")
	b.ReportMetric(1e3*median(1), "CLBlast-ms")
	b.ReportMetric(median(0)/median(1), "weft/CLBlast")
}
