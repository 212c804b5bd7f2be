package compile

import (
	"fmt"
	"testing"
	"time"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testkit/testdevice"
	"github.com/weft/weft/internal/testkit/testrt"
	"github.com/weft/weft/internal/testkit/wefttest"
)

const tableRows, tableColumns = 2048, 32

// table returns small whole numbers, which every type holds exactly.
func table(rt *weft.Runtime, of weft.DType) *weft.Array {
	return wefttest.Counting(rt, tableRows, tableColumns).Mod(7).AsType(of)
}

// update changes a few rows of x. It gets a row of values, and three positions, of which two are equal.
type update = func(x, row, at *weft.Array) *weft.Array

var updates = map[string]update{
	"set a row":         func(x, row, _ *weft.Array) *weft.Array { return x.SetAt(row, weft.At(5)) },
	"set a column":      func(x, _, _ *weft.Array) *weft.Array { return x.SetAt(3, weft.Until(64), weft.At(2)) },
	"add to rows":       func(x, row, _ *weft.Array) *weft.Array { return x.AddAt(row, weft.Range(3, 9).Step(2)) },
	"max of a row":      func(x, row, _ *weft.Array) *weft.Array { return x.MaxAt(row, weft.At(-1)) },
	"set by index":      func(x, row, at *weft.Array) *weft.Array { return x.SetAt(row, weft.By(at)) },
	"add by index":      func(x, row, at *weft.Array) *weft.Array { return x.AddAt(row, weft.By(at)) },
	"mul by index":      func(x, row, at *weft.Array) *weft.Array { return x.MulAt(row, weft.By(at)) },
	"min by index":      func(x, row, at *weft.Array) *weft.Array { return x.MinAt(row, weft.By(at)) },
	"set along an axis": func(x, _, at *weft.Array) *weft.Array { return x.SetAlongAxis(1, at.ExpandDims(1), 0) },
	"set a window":      func(x, row, at *weft.Array) *weft.Array { return x.SetAt(row, fromFirst(at, 3)) },
	"add to a window":   func(x, _, at *weft.Array) *weft.Array { return x.AddAt(2, fromFirst(at, 3), fromFirst(at, 20)) },
}

// fromFirst returns the window that starts at the first of some positions.
func fromFirst(at *weft.Array, length int) weft.Index {
	return weft.RangeAt(at.Slice(weft.At(0)), length)
}

// selfUpdates read the array that they change, so they can run in place only when compiled.
var selfUpdates = map[string]update{
	"swap rows": func(x, _, _ *weft.Array) *weft.Array {
		return x.SetAt(x.Slice(weft.At(1)), weft.At(0)).SetAt(x.Slice(weft.At(0)), weft.At(1))
	},
	"shift rows": func(x, _, _ *weft.Array) *weft.Array { return x.SetAt(x.Slice(weft.Range(0, 8)), weft.Range(1, 9)) },
	"repeat a row": func(x, _, _ *weft.Array) *weft.Array {
		return x.SetAt(x.Slice(weft.At(2)).Flip(), weft.Range(0, 4))
	},
	"gather and scatter": func(x, _, at *weft.Array) *weft.Array { return x.SetAt(x.Take(at.Add(1), 0), weft.By(at)) },
	"shift a window": func(x, _, at *weft.Array) *weft.Array {
		return x.SetAt(x.Slice(fromFirst(at, 8)).Add(1), fromFirst(at.Add(1), 8))
	},
	"read a window of a view between updates": func(x, row, at *weft.Array) *weft.Array {
		x = x.SetAt(row, fromFirst(at, 2))
		return x.SetAt(x.Transpose().Slice(weft.All(), fromFirst(at, 4)).Max(1), weft.At(0))
	},
	"a recurrence": func(x, row, _ *weft.Array) *weft.Array {
		for i := range 6 {
			x = x.SetAt(x.Slice(weft.At(i)).Add(row), weft.At(i+1))
		}
		return x
	},
	"read the old value afterwards": func(x, row, at *weft.Array) *weft.Array {
		return x.SetAt(row, weft.By(at)).AddAt(x.Take(at.Sub(1).Add(1), 0), weft.Range(20, 23))
	},
	"through a reshape": func(x, row, _ *weft.Array) *weft.Array {
		return x.Reshape(-1).AddAt(row, weft.Range(7, 7+tableColumns)).Reshape(tableRows, -1)
	},
}

func onEachKindOfDevice(t *testing.T, test func(*testing.T, *weft.Runtime)) {
	rt := testrt.Open(t)
	t.Run("cpu", func(t *testing.T) { test(t, rt) })
	t.Run("own memory", func(t *testing.T) { test(t, testrt.On(t, rt, testdevice.New(testdevice.Config{}))) })
}

// The same update of an array that is not donated is the reference: random programs check that one.
func TestUpdatesCostWhatTheyTouch(t *testing.T) {
	onEachKindOfDevice(t, func(t *testing.T, rt *weft.Runtime) {
		for _, of := range []weft.DType{weft.Float32, weft.BFloat16, weft.Int8} {
			source, row, at := table(rt, of), wefttest.Counting(rt, tableColumns).Mod(3).AsType(of), weft.FromSlice(rt, []int64{9, 4, 9})
			check := func(name string, reference, f update) {
				want, x := wefttest.Ready(t, reference(source, row, at)), wefttest.Ready(t, source.Copy())
				settle(t, rt)
				got, w := measure(t, rt, func() arrays { return arrays{f(x.Donate(), row, at)} })
				wefttest.ExpectSame(t, got[0], want)
				if w.bytes == 0 || w.bytes > tableRows*tableColumns/8 {
					t.Errorf("%s, in %v, moved %d bytes", name, of, w.bytes)
				}
			}
			for name, f := range updates {
				check(name, f, f)
				check(name+" compiled", f, weft.JIT(rt, f))
			}
			for name, f := range selfUpdates {
				check(name, f, weft.JIT(rt, f))
			}
		}
	})
}

// On a GPU each call is queued while the last, which holds the same array, has yet to run.
func TestQueuedUpdatesNeedNotBeWaitedFor(t *testing.T) {
	onEachKindOfDevice(t, func(t *testing.T, rt *weft.Runtime) {
		x, row := wefttest.Ready(t, table(rt, weft.Float32).Copy()), wefttest.Ready(t, wefttest.Counting(rt, tableColumns))
		want := wefttest.Ready(t, x.AddAt(row.Mul(50), weft.At(3)))
		var seen arrays
		got, w := measure(t, rt, func() arrays {
			for range 50 {
				seen = append(seen, copyAndFree(x.Slice(weft.At(3), weft.At(1))))
				x = x.Donate().AddAt(row, weft.At(3))
			}
			return arrays{x}
		})
		wefttest.ExpectSame(t, got[0], want)
		for i, element := range seen { // each read saw the updates before it, and no other
			wefttest.Expect(t, element, float32((3*tableColumns+1)%7+i))
		}
		if w.bytes > int64(4*x.Size()) {
			t.Errorf("they moved %d bytes", w.bytes)
		}
	})
}

func copyAndFree(x *weft.Array) *weft.Array {
	defer x.Free()
	return x.Copy()
}

func TestAChainOfUpdatesCopiesOnce(t *testing.T) {
	rt := testrt.Open(t)
	x, row, at := table(rt, weft.Float32), wefttest.Counting(rt, tableColumns), weft.FromSlice(rt, []int64{9, 4, 9})
	chain := func(x, row, at *weft.Array) *weft.Array {
		for i := range 20 {
			x = x.AddAt(row, weft.At(i)).MaxAt(x.Slice(weft.At(i+1)), weft.By(at))
		}
		return x
	}
	got, w := measure(t, rt, func() arrays { return arrays{weft.JIT(rt, chain)(x, row, at)} })
	wefttest.ExpectSame(t, got[0], chain(x, row, at))
	wefttest.ExpectSame(t, x, table(rt, weft.Float32))
	if oneCopy := int64(2 * 4 * x.Size()); w.bytes > oneCopy*5/4 {
		t.Errorf("it moved %d bytes, and a copy moves %d", w.bytes, oneCopy)
	}
}

func TestAnArrayThatIsStillNeededIsNotOverwritten(t *testing.T) {
	rt := testrt.Open(t)
	for name, f := range map[string]func(x *weft.Array) (a, b *weft.Array){
		"as a result": func(x *weft.Array) (a, b *weft.Array) { return x.SetAt(-1, weft.At(0)), x },
		"by another update": func(x *weft.Array) (a, b *weft.Array) {
			return x.SetAt(-1, weft.At(0)), x.SetAt(-2, weft.At(1))
		},
		"beside the new one": func(x *weft.Array) (a, b *weft.Array) {
			y := x.SetAt(-1, weft.At(0))
			return y.Sub(x), y
		},
		"by a gather from a copy": func(x *weft.Array) (a, b *weft.Array) {
			at := x.Runtime().Arange(weft.Int64, 4*tableRows).Mod(5)
			return x.SetAt(x.ExpandDims(1).Slice(weft.By(at), weft.At(0)).Add(1), weft.By(at)), at
		},
		"by its own values": func(x *weft.Array) (a, b *weft.Array) {
			return x.AddAt(x.Slice(weft.Until(-1)), weft.From(1)), x.Sum()
		},
	} {
		for _, prepare := range []func(*weft.Array) *weft.Array{
			func(x *weft.Array) *weft.Array { return x },
			func(x *weft.Array) *weft.Array { return x.AddAt(1, weft.At(7)) }, // which makes it an intermediate
		} {
			t.Run(name, func(t *testing.T) {
				whole := func(x *weft.Array) (a, b *weft.Array) { return f(prepare(x)) }
				wantA, wantB := whole(table(rt, weft.Float32))
				a, b := weft.JIT(rt, whole)(table(rt, weft.Float32).Donate())
				wefttest.ExpectSame(t, a, wantA)
				wefttest.ExpectSame(t, b, wantB)
			})
		}
	}
}

// loops each take some steps, and touch one row of x in each.
var loops = map[string]func(x *weft.Array) *weft.Array{
	"unstack": func(x *weft.Array) *weft.Array {
		h := x.Slice(weft.At(0))
		for _, row := range x.Unstack(0) {
			h = h.Mul(row).Tanh()
		}
		return h
	},
	"take": func(x *weft.Array) *weft.Array {
		h := x.Slice(weft.At(0))
		for i := range x.Dim(0) {
			h = h.Add(x.Take(x.Runtime().Scalar(weft.Int64, i), 0)).Tanh()
		}
		return h
	},
	"set": func(x *weft.Array) *weft.Array {
		for i := range x.Dim(0) - 1 {
			x = x.SetAt(x.Slice(weft.At(i)).Tanh().Mul(x.Slice(weft.At(i+1))), weft.At(i+1))
		}
		return x
	},
	"set by index": func(x *weft.Array) *weft.Array {
		for i := range x.Dim(0) - 1 {
			x = x.SetAt(x.Slice(weft.At(i)).Tanh(), weft.By(x.Runtime().Scalar(weft.Int64, i+1)))
		}
		return x
	},
	"set a window": func(x *weft.Array) *weft.Array {
		for i := range x.Dim(0) - 1 {
			at := x.Runtime().Scalar(weft.Int64, i)
			x = x.SetAt(x.Slice(weft.RangeAt(at, 2)).Tanh(), weft.RangeAt(at, 2))
		}
		return x
	},
	"max by index": func(x *weft.Array) *weft.Array {
		for i := range x.Dim(0) - 1 {
			x = x.MaxAt(x.Slice(weft.At(i)).Tanh(), weft.By(x.Runtime().Scalar(weft.Int64, i+1)))
		}
		return x
	},
}

func TestGradientsOfLoopsOverRowsAreLinear(t *testing.T) {
	rt := testrt.Open(t)
	for name, loop := range loops {
		moved := func(steps int) int64 {
			x := wefttest.Counting(rt, steps, 1024).Sin()
			_, w := measure(t, rt, func() arrays { return arrays{weft.JIT(rt, wefttest.SlopeOf(loop))(x)} })
			return w.bytes
		}
		if few, many := moved(10), moved(80); many > 10*few {
			t.Errorf("%s: 8 times the steps move %.1f times the bytes", name, float64(many)/float64(few))
		}
	}
}

// BenchmarkUpdate reports the time to set one row of a donated table of 64 MiB, over that for one of 64 KiB. The target is 1.
func BenchmarkUpdate(b *testing.B) {
	rt := testrt.Open(b)
	row, at := wefttest.Counting(rt, 512), weft.FromSlice(rt, []int64{3})
	ratio(b, func(rows int) func() {
		k := rt.Zeros(weft.Float32, rows, 512).Copy()
		return func() { k = k.Donate().SetAt(row, weft.By(at)) }
	}, 32, 32768)
}

// BenchmarkLoopGradient reports the time of a gradient at 400 steps over that at 50. The target is 8.
func BenchmarkLoopGradient(b *testing.B) {
	rt := testrt.Open(b)
	for name, loop := range loops {
		b.Run(name, func(b *testing.B) {
			ratio(b, func(steps int) func() {
				x, f := wefttest.Counting(rt, steps, 16384).Sin(), weft.JIT(rt, wefttest.SlopeOf(loop))
				return func() { f(x).Free() }
			}, 50, 400)
		})
	}
}

// ratio times a call at two sizes in turn, after a first call of each.
func ratio(b *testing.B, prepare func(size int) func(), small, large int) {
	calls, spent := [2]func(){prepare(small), prepare(large)}, [2]time.Duration{}
	calls[0]()
	calls[1]()
	for b.Loop() {
		for i, call := range calls {
			began := time.Now()
			call()
			spent[i] += time.Since(began)
		}
	}
	b.ReportMetric(float64(spent[1])/float64(spent[0]), fmt.Sprintf("x(%d/%d)", large, small))
}
