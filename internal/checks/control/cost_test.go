package control_test

import (
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testkit/testdevice"
	"github.com/weft/weft/internal/testkit/testrt"
	. "github.com/weft/weft/internal/testkit/wefttest"
)

// peakOf returns the most bytes that one call of f takes, on a device of its own, beside its arguments.
func peakOf(t *testing.T, f func(...*weft.Array) arrays, shapes ...[]int) int64 {
	t.Helper()
	rt := testrt.Open(t)
	var args arrays
	for _, shape := range shapes {
		args = append(args, Ready(t, rt.Ones(weft.Float32, shape...)))
	}
	defer runtime.KeepAlive(args) // collecting one would hide as much of the call's memory
	pool := args[0].Device().Allocator()
	before := pool.Stats().Active
	Ready(t, Call(t, weft.Compile(rt, f), args...)[0])
	return pool.Stats().Peak - before
}

func TestLoopsTakeNoMoreMemoryThanTheyMust(t *testing.T) {
	const n, array = 512, 4 * 512 * 512
	repeat := func(f func(c, in arrays) *weft.Array) func(...*weft.Array) arrays {
		return func(in ...*weft.Array) arrays {
			final, _ := weft.Scan(func(c, _ arrays) (_, _ arrays) { return arrays{f(c, in), c[1].Add(1)}, nil },
				arrays{in[0], in[0].Runtime().Zeros(weft.Int32)}, nil, weft.ScanConfig{Length: 9})
			return final[:1]
		}
	}
	rows := func(in ...*weft.Array) *weft.Array {
		_, ys := weft.Scan(func(c, x arrays) (_, _ arrays) { return arrays{c[0].Sub(c[0].Mean()).Add(x[0])}, c }, arrays{in[0].Slice(weft.At(0))}, in, weft.ScanConfig{})
		return ys[0]
	}
	doubled := func(axis int) func(...*weft.Array) arrays {
		return func(in ...*weft.Array) arrays {
			p := weft.Split(in[0].Runtime(), Single(func(in ...*weft.Array) *weft.Array { return in[0].Mul(2) }), weft.SplitConfig{ChunkSize: 5, InputAxes: []int{axis}})
			return Call(t, p, in...)
		}
	}
	for name, c := range map[string]struct {
		f      func(...*weft.Array) arrays
		arrays int64
	}{
		"an elementwise carry": {repeat(func(c, _ arrays) *weft.Array { return c[0].Sin() }), 1},
		"an updated carry":     {repeat(func(c, _ arrays) *weft.Array { return c[0].AddAt(c[0].Take(c[1].Sub(1), 0), weft.By(c[1])) }), 1},
		"an update in a branch": {repeat(func(c, _ arrays) *weft.Array {
			return weft.Cond(c[1].Less(4), func(in ...*weft.Array) arrays { return arrays{in[0].SetAt(2, weft.By(c[1]))} }, same, c[0])[0]
		}), 1},
		"an update in a branch that closes over it": {repeat(func(c, _ arrays) *weft.Array {
			return weft.Cond(c[1].Less(4), func(...*weft.Array) arrays { return arrays{c[0].SetAt(c[0].Take(c[1], 1).Sort(0), weft.By(c[1]))} }, func(...*weft.Array) arrays { return c[:1] })[0]
		}), 1},
		"two updated carries": {func(in ...*weft.Array) arrays {
			final, _ := weft.Scan(func(c, _ arrays) (_, _ arrays) {
				row := c[0].Take(c[2], 1).Sort(0)
				return arrays{c[0].SetAt(row, weft.By(c[2])), c[1].AddAt(row, weft.By(c[2])), c[2].Add(1)}, nil
			}, arrays{in[0], in[0].Neg(), in[0].Runtime().Zeros(weft.Int32)}, nil, weft.ScanConfig{Length: 9})
			return final[:2]
		}, 2},
		"a carry that is read across": {repeat(func(c, _ arrays) *weft.Array { return c[0].Flip().Add(c[0]) }), 2},
		"a stack":                     {Single(rows), 1},
		"a transposed stack":          {Single(func(in ...*weft.Array) *weft.Array { return rows(in...).Transpose() }), 1},
		"a stack after its start":     {Single(func(in ...*weft.Array) *weft.Array { return weft.Concat(0, in[0].Slice(weft.Until(1)), rows(in...)) }), 1},
		"chunks of rows":              {doubled(0), 1},
		"chunks of columns":           {doubled(1), 1},
	} {
		if peak := peakOf(t, c.f, []int{n, n}); peak > c.arrays*array+array/2 {
			t.Errorf("%s takes %d bytes, for %d arrays of %d", name, peak, c.arrays, array)
		}
	}
}

func TestABodyIsTracedAndCompiledOnce(t *testing.T) {
	rt := testrt.Open(t)
	x, w := Counting(rt, 64, 64), Counting(rt, 64, 64)
	explain := func(steps int) string {
		traces := 0
		text, err := weft.Compile(rt, func(in ...*weft.Array) arrays {
			return joined(weft.Scan(func(c, _ arrays) (_, _ arrays) {
				traces++
				return arrays{c[0].MatMul(in[1].Exp().MatMul(in[1])).Tanh()}, nil
			}, in[:1], nil, weft.ScanConfig{Length: steps}))
		}).Explain(t.Context(), x, w)
		if err != nil || traces != 1 {
			t.Fatalf("%d traces, %v", traces, err)
		}
		return text
	}
	text := explain(7)
	if long := explain(7_000_000); strings.Replace(long, "7000000 steps", "7 steps", 1) != text {
		t.Errorf("the plans differ:\n%s\n%s", text, long)
	}
	before, body, _ := strings.Cut(text, "a loop of 7 steps")
	if !strings.Contains(before, "exp") || strings.Contains(body, "exp") || strings.Count(body, "kernel ") != 1 {
		t.Errorf("the work on the weights is not hoisted:\n%s", text)
	}
}

func TestTheHostStaysAheadOfACountedLoop(t *testing.T) {
	device := testdevice.New(testdevice.Config{})
	rt := testrt.On(t, testrt.Open(t), device)
	x := Ready(t, Counting(rt, 300).Copy())
	var enqueued atomic.Int64
	ahead := make(chan struct{})
	device.Hook(testdevice.Enqueue, func() error {
		if enqueued.Add(1) == 16 {
			close(ahead)
		}
		return nil
	})
	resume := device.Pause()
	defer resume()
	final, _ := weft.Scan(func(c, _ arrays) (_, _ arrays) { return arrays{c[0].Flip().Add(1)}, nil }, arrays{x}, nil, weft.ScanConfig{Length: 1001})
	<-ahead // though the device has not finished one step
	time.Sleep(20 * time.Millisecond)
	if n := enqueued.Load(); n > 40 {
		t.Errorf("%d launches are queued, and cancelling could not call them back", n)
	}
	resume()
	ExpectSame(t, final[0], x.Flip().Add(1001))
}

func TestCheckRowsSeesIntoLoops(t *testing.T) {
	rt := testrt.Open(t)
	x := Counting(rt, 6, 4).Mul(0.1)
	// recur scans along the columns, so that each row has a state of its own.
	recur := func(x *weft.Array, f func(h, column *weft.Array) *weft.Array) *weft.Array {
		_, ys := weft.Scan(func(c, x arrays) (_, _ arrays) { return arrays{f(c[0], x[0]), c[0]}, c[1:] },
			arrays{x.Runtime().Zeros(x.DType(), x.Dim(0)), x.Runtime().Ones(x.DType(), x.Dim(0))}, arrays{x.Transpose()}, weft.ScanConfig{})
		return ys[0].Transpose()
	}
	add := func(h, column *weft.Array) *weft.Array { return h.Add(column) }
	for name, c := range map[string]struct {
		f       func(x *weft.Array) *weft.Array
		mode    weft.SplitMode
		refusal string
	}{
		"a state for each row": {f: func(x *weft.Array) *weft.Array { return recur(x, add) }},
		"its sum":              {f: func(x *weft.Array) *weft.Array { return recur(x, add).Sum() }, mode: weft.SplitSum},
		"a shared branch": {f: func(x *weft.Array) *weft.Array {
			return weft.Cond(rt.Scalar(weft.Bool, true), same, func(in ...*weft.Array) arrays { return arrays{in[0].Neg()} }, x)[0]
		}},
		"a state that mixes rows": {f: func(x *weft.Array) *weft.Array {
			return recur(x, func(h, column *weft.Array) *weft.Array { return h.Flip().Add(column) })
		}, refusal: "flip"},
		"steps along the rows": {f: func(x *weft.Array) *weft.Array { return recur(x.Transpose(), add).Transpose() }, refusal: "scan"},
		"a body that counts rows": {f: func(x *weft.Array) *weft.Array {
			return recur(x, func(h, column *weft.Array) *weft.Array { return h.Add(column).Div(x.Dim(0)) })
		}, refusal: "number of rows"},
		"the sum of that": {f: func(x *weft.Array) *weft.Array {
			return recur(x, func(h, column *weft.Array) *weft.Array { return h.Add(column).Div(x.Dim(0)) }).Sum()
		}, mode: weft.SplitSum, refusal: "number of rows"},
		"a step for each row": {f: func(x *weft.Array) *weft.Array {
			return joined(weft.Scan(func(c, _ arrays) (_, _ arrays) { return arrays{c[0].Sin()}, nil }, arrays{x}, nil, weft.ScanConfig{Length: x.Dim(0)}))[0]
		}, refusal: "number of rows"},
		"a condition on all rows": {f: func(x *weft.Array) *weft.Array {
			return weft.While(func(s ...*weft.Array) *weft.Array { return s[0].Max().Less(9) }, func(s ...*weft.Array) arrays { return arrays{s[0].Add(1)} }, x)[0]
		}, refusal: "max"},
		"a branch on all rows": {f: func(x *weft.Array) *weft.Array { return weft.Cond(x.Sum().Less(3), same, same, x)[0] }, refusal: "sum"},
	} {
		t.Run(name, func(t *testing.T) {
			p := weft.Split(rt, func(in ...*weft.Array) arrays { return arrays{c.f(in[0])} }, weft.SplitConfig{Mode: c.mode, ChunkSize: 4, CheckRows: true})
			if c.refusal != "" {
				ExpectError(t, ErrorOf(p.Call(t.Context(), x)), weft.ErrArgument, c.refusal)
			} else {
				ExpectClose(t, Call(t, p, x), AsDoubles(t, c.f(x)), 1e-6)
			}
		})
	}
}
