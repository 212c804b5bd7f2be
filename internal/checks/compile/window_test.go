package compile

import (
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testkit/testrt"
	"github.com/weft/weft/internal/testkit/wefttest"
)

// windowWork has a matrix, and a function that gives a range of some length.
var windowWork = map[string]func(x *weft.Array, window func(length int) weft.Index) *weft.Array{
	"rows":    func(x *weft.Array, w func(int) weft.Index) *weft.Array { return x.Slice(w(100)).Mul(2).Add(1) },
	"columns": func(x *weft.Array, w func(int) weft.Index) *weft.Array { return x.Slice(weft.All(), w(100)).Mul(2) },
	"sum":     func(x *weft.Array, w func(int) weft.Index) *weft.Array { return x.Slice(weft.All(), w(300)).Sum(1) },
	"softmax": func(x *weft.Array, w func(int) weft.Index) *weft.Array { return x.Slice(weft.All(), w(300)).Softmax(1) },
	"scores": func(x *weft.Array, w func(int) weft.Index) *weft.Array {
		return x.Slice(w(300)).MatMul(x.Slice(weft.At(0)))
	},
	"product": func(x *weft.Array, w func(int) weft.Index) *weft.Array {
		return x.Slice(weft.Until(64)).MatMul(x.Slice(w(300)).Transpose())
	},
	"of a chain": func(x *weft.Array, w func(int) weft.Index) *weft.Array {
		return x.Mul(x.Slice(weft.At(0))).Tanh().Transpose().Slice(weft.All(), w(50)).Max(0)
	},
}

var windowUpdates = map[string]func(x *weft.Array, window func(length int) weft.Index) *weft.Array{
	"set rows":       func(x *weft.Array, w func(int) weft.Index) *weft.Array { return x.SetAt(1, w(100)) },
	"add to columns": func(x *weft.Array, w func(int) weft.Index) *weft.Array { return x.AddAt(1, weft.All(), w(100)) },
}

// fixedAndMoving returns f with a Range and with a RangeAt, as functions of a matrix and a start of 3.
func fixedAndMoving(f func(*weft.Array, func(int) weft.Index) *weft.Array) (fixed, moving func(...*weft.Array) arrays) {
	return func(in ...*weft.Array) arrays {
			return arrays{f(in[0], func(n int) weft.Index { return weft.Range(3, 3+n) })}
		}, func(in ...*weft.Array) arrays {
			return arrays{f(in[0], func(n int) weft.Index { return weft.RangeAt(in[1], n) })}
		}
}

func TestAWindowFusesAsARangeDoes(t *testing.T) {
	rt := testrt.Open(t)
	x, start := wefttest.Counting(rt, 512, 512).Mod(5), rt.Scalar(weft.Int32, 3)
	for name, f := range windowWork {
		t.Run(name, func(t *testing.T) {
			fixed, moving := fixedAndMoving(f)
			want, ofRange := measure(t, rt, func() arrays { return weft.JIT(rt, fixed)(x, start) })
			got, ofWindow := measure(t, rt, func() arrays { return weft.JIT(rt, moving)(x, start) })
			wefttest.ExpectClose(t, got, wefttest.AsDoubles(t, want[0]), 1e-6)
			if ofWindow.bytes > ofRange.bytes+16 { // it also reads the start
				t.Errorf("it moved %d bytes, and with a Range %d", ofWindow.bytes, ofRange.bytes)
			}
		})
	}
}

// BenchmarkWindow reports the time with a RangeAt over that with a Range. The target is 1.
func BenchmarkWindow(b *testing.B) {
	rt := testrt.Open(b)
	run := func(name string, f func(*weft.Array, func(int) weft.Index) *weft.Array, updates bool) {
		b.Run(name, func(b *testing.B) {
			fixed, moving := fixedAndMoving(f)
			ratio(b, func(form int) func() {
				compiled := weft.JIT(rt, []func(...*weft.Array) arrays{fixed, moving}[form])
				x, start := wefttest.Counting(rt, 512, 512).Sin(), rt.Scalar(weft.Int64, 3).Copy()
				if updates {
					return func() { x = compiled(x.Donate(), start)[0] }
				}
				return func() { compiled(x, start)[0].Free() }
			}, 0, 1)
		})
	}
	for name, f := range windowWork {
		run(name, f, false)
	}
	for name, f := range windowUpdates {
		run(name, f, true)
	}
}
