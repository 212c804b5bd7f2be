package mpi

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/testkit/mpitest"
	"github.com/weft/weft/internal/testkit/testdevice"
	"github.com/weft/weft/internal/testkit/testenv"
	"github.com/weft/weft/internal/testkit/testrt"
	"github.com/weft/weft/random"
)

type arrays = []*weft.Array

func init() {
	launched["types"] = func(r rank) { r.everyType(1, dtype.All()...) }
	launched["pairs"] = func(r rank) { r.everyType(2, weft.Float32, weft.BFloat16) }
	launched["uneven"] = uneven
	launched["staged"] = staged
	launched["corners"] = corners
	launched["huge"] = huge
}

const healthy = "types,pairs,loops,solver,tangled,uneven,staged,corners,mismatches,wholeArguments,concurrent,signals,sharing"

func TestRealRanksMatchOneProcess(t *testing.T) {
	mpitest.Each(t, func(t *testing.T, l mpitest.Launcher) {
		for _, ranks := range []int{3, 2}[:testenv.Scale(1, 2)] {
			mustPass(t, launch(t, l, ranks, healthy), ranks)
		}
	})
}

// TestStandardABI needs an MPI-5 installation, such as MPICH 5's, whose prefix WEFT_TEST_MPI5 names.
func TestStandardABI(t *testing.T) {
	prefix := os.Getenv("WEFT_TEST_MPI5")
	if prefix == "" {
		testenv.Skip(t, "WEFT_TEST_MPI5 does not name an installation with the standard ABI")
	}
	l := mpitest.MPICH
	l.Path = prefix + "/bin/mpirun"
	mustPass(t, launch(t, l, 3, healthy, "WEFT_MPI_LIBRARY="+prefix+"/lib/libmpi_abi.so.1", "WEFT_TEST_LINGER=1"), 3)
	mustPass(t, launch(t, l, 2, "corners", "WEFT_MPI_LIBRARY="+prefix+"/lib/libmpi.so.12", "WEFT_TEST_LINGER=1"), 2) // which has MPICH's own
}

func TestMessagesAbove2GiB(t *testing.T) {
	testenv.SkipUnlessLong(t, "it takes 9 GiB")
	mpitest.Each(t, func(t *testing.T, l mpitest.Launcher) { mustPass(t, launch(t, l, 2, "huge"), 2) })
}

func TestManyRanksMatchOneProcess(t *testing.T) {
	for _, ranks := range []int{1, 4, 5, 7, 11} {
		inMemory(t, ranks, func(r rank) { r.everyType(1, weft.Float16) })
	}
	inMemory(t, 5, uneven)
}

// everything is each collective once, and two of some, which travel together if they are small.
func everything(ax weft.Axis, in ...*weft.Array) arrays {
	x, last := in[0], ax.Size()-1
	ring := make([][2]int, ax.Size())
	for i := range ring {
		ring[i] = [2]int{i, (i + 1) % ax.Size()}
	}
	fan := [][2]int{{last, 0}, {last, 1}, {0, last}}[:min(ax.Size(), 3)]
	return arrays{
		ax.Sum(x), ax.Sum(x.Flip()), ax.Mean(x), ax.Max(x.Real()), ax.Min(x.Real().Transpose()), ax.AllGather(x.Slice(weft.At(0)), 0),
		ax.ReduceScatter(x, 0), ax.ReduceScatter(x.Flip(), 0), ax.AllToAll(x, 0, 1), ax.Permute(x, ring...), ax.Permute(x, fan...),
		ax.Broadcast(x, ax.Size()/2), ax.Index(),
	}
}

func (r rank) everyType(devices int, types ...weft.DType) {
	rt, g := r.group(devices)
	for _, t := range types {
		for _, bytes := range []int{0, 200, 300 << 10} {
			r.matchesOneProcess(rt, g, everything, t, bytes, 0)
		}
	}
}

// uneven has other numbers of devices in each rank. That changes the order of a sum, so the terms are whole.
func uneven(r rank) {
	rt, g := r.group(3 - r.Rank()%3)
	for _, bytes := range []int{200, 300 << 10} {
		r.matchesOneProcess(rt, g, everything, weft.Float16, bytes, 1)
	}
}

// staged has devices whose memory the host cannot address, mixed with a CPU in rank 1.
func staged(r rank) {
	rt := testrt.Open(r)
	devices := []*weft.Device{rt.DefaultDevice(), testrt.On(r, rt, testdevice.New(testdevice.Config{})).DefaultDevice()}
	if r.Rank() != 1 {
		devices[0] = testrt.On(r, rt, testdevice.New(testdevice.Config{})).DefaultDevice()
	}
	g, err := r.Group(r.Context(), rt, devices...)
	r.must(err)
	r.matchesOneProcess(rt, g, everything, weft.Float32, 200, 0)
	r.matchesOneProcess(rt, g, func(ax weft.Axis, in ...*weft.Array) arrays { return arrays{ax.Sum(in[0])} }, weft.Float64, 130<<10, 0)
}

// matchesOneProcess compares the bits of the rank's shards with those from a group that is all in this process.
func (r rank) matchesOneProcess(rt *weft.Runtime, g *weft.Group, f func(weft.Axis, ...*weft.Array) arrays, t weft.DType, size int, step float64) {
	n := g.Size()
	shape := []int{n, n, (size/n + t.Size() - 1) / t.Size()}
	data, numbers := make([]float64, n*n*shape[2]), rand.New(rand.NewPCG(1, uint64(size)))
	for i := range data {
		switch data[i] = 30 * numbers.NormFloat64(); {
		case i%61 == 7:
			data[i] = math.NaN()
		case step > 0:
			data[i] = math.Round(data[i] / step)
		}
	}
	single, err := weft.Open(weft.WithCPUDevices(n))
	r.must(err)
	defer single.Close()
	all, err := single.Group(single.Devices()...)
	r.must(err)
	want, err := weft.PMap(all, f).Call(r.Context(), weft.FromSlice(single, data, shape...).AsType(t))
	r.must(err)

	mine := weft.Range(g.First(), g.First()+len(g.Devices()))
	got, err := weft.PMap(g, f).Call(r.Context(), weft.FromSlice(rt, data, shape...).AsType(t).Slice(mine))
	r.must(err)
	for i := range want {
		if expected := want[i].Slice(mine); !slices.Equal(got[i].Shape(), expected.Shape()) || !bytes.Equal(r.bits(got[i]), r.bits(expected)) {
			r.Errorf("rank %d of %d, %v%v, result %d: got\n%v\nwant\n%v", r.Rank(), r.Size(), t, shape, i, got[i], expected)
		}
	}
}

func (r rank) bits(x *weft.Array) []byte {
	var b bytes.Buffer
	r.must(weft.WriteRaw(r.Context(), &b, x))
	return b.Bytes()
}

func (r rank) expect(what string, x *weft.Array, want ...float64) {
	r.Helper()
	got, err := weft.ToSlice[float64](x.AsType(weft.Float64))
	if err != nil || fmt.Sprint(got) != fmt.Sprint(want) {
		r.Errorf("rank %d: %s is %v, %v; want %v", r.Rank(), what, got, err, want)
	}
}

// corners has values that are worked out by hand.
func corners(r rank) {
	rt, g := r.group(1)
	me, n := float64(r.Rank()), float64(r.Size())
	slope := func(ax weft.Axis, x *weft.Array) *weft.Array {
		loss := func(in ...*weft.Array) arrays { return arrays{ax.AllGather(in[0], 0).Square().Sum()} }
		return weft.Grad(loss, weft.GradConfig{Args: []int{0}})(x)[0]
	}
	out, err := weft.PMap(g, func(ax weft.Axis, in ...*weft.Array) arrays {
		x := in[0]
		column, nanInLast := x.Slice(weft.All(), weft.At(1)), weft.Where(ax.Index().Equal(ax.Size()-1), math.NaN(), x.Slice(weft.At(0)))
		draws := ax.AllGather(random.Bits(x.Runtime().NextKey(), weft.Uint64, 1), 0)
		return arrays{
			ax.Max(x.Runtime().Full(weft.Int32, -1)), ax.Sum(column), ax.Sum(column.Copy()), ax.Max(nanInLast), ax.Min(nanInLast),
			ax.Index().Add(10 * ax.Size()), slope(ax, column), draws.Equal(draws.ExpandDims(1)).Sum(),
			ax.Sum(weft.Where(ax.Index().Equal(0), 2048, 1).AsType(weft.Float16).Mul(ax.Index().Less(3))),
		}
	}).Call(r.Context(), weft.FromSlice(rt, []float64{1, me, 3, 2}, 1, 2, 2))
	r.must(err)
	r.expect("the greatest of -1s", out[0], -1)
	r.expect("the sum of a column", out[1], n*(n-1)/2, 2*n)
	r.expect("the sum of its copy", out[2], n*(n-1)/2, 2*n)
	r.expect("max", out[3], math.NaN(), math.NaN())
	r.expect("min", out[4], math.NaN(), math.NaN())
	r.expect("the index and size", out[5], me+10*n)
	r.expect("the gradient", out[6], 2*n*me, 2*n*2)
	r.expect("the number of equal draws", out[7], n)
	r.expect("a sum of halves", out[8], 2048+2*math.Floor(min(n, 3)/3)) // 2048 + 1 rounds down
}

func huge(r rank) {
	const size = 2<<30 + 4099
	rt, g := r.group(1)
	out, err := weft.PMap(g, func(ax weft.Axis, in ...*weft.Array) arrays {
		pattern := func(rank *weft.Array) *weft.Array {
			i := rank.Runtime().Arange(weft.Int64, size)
			return i.ShiftRight(20).Add(i).Add(rank).AsType(weft.Uint8)
		}
		arrived := ax.Permute(pattern(in[0]), [2]int{0, 1}, [2]int{1, 0})
		return arrays{arrived.Equal(pattern(weft.Sub(1, in[0]))).Sum()}
	}).Call(r.Context(), weft.FromSlice(rt, []int64{int64(r.Rank())}))
	r.must(err)
	r.expect("the number of right bytes", out[0], size)
}

// TestTraffic checks that a rank's devices reduce first, and that what it sends does not grow with the ranks.
func TestTraffic(t *testing.T) {
	const ranks, size = 6, 12 << 15
	for name, c := range map[string]struct {
		f    func(ax weft.Axis, x *weft.Array) *weft.Array
		most int
	}{
		"sum":            {weft.Axis.Sum, 2 * size},
		"reduce-scatter": {func(ax weft.Axis, x *weft.Array) *weft.Array { return ax.ReduceScatter(x, 0) }, size},
		"broadcast":      {func(ax weft.Axis, x *weft.Array) *weft.Array { return ax.Broadcast(x, 3) }, size + size/100},
	} {
		sent := inMemory(t, ranks, func(r rank) {
			rt, g := r.group(2)
			_, err := weft.PMap(g, func(ax weft.Axis, in ...*weft.Array) arrays { return arrays{c.f(ax, in[0])} }).Call(r.Context(), rt.Ones(weft.Uint8, 2, size))
			r.must(err)
		})
		if most := slices.Max(sent); most > c.most || most < c.most/2 {
			t.Errorf("%s of %d bytes: the ranks sent %v", name, size, sent)
		}
	}
}
