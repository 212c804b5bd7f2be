package cpu_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/driver/cpu"
	"github.com/weft/weft/driver/cpu/internal/plan"
	"github.com/weft/weft/internal/testkit/testrt"
)

// These tests check the results of the strategies for large arrays, and that those strategies really ran.

// smallCaches is a runtime that plans for small caches whatever the host's are, and notes the strategies that run.
type smallCaches struct {
	*weft.Runtime
	launched *plan.Strategies
}

// onSmallCaches runs test for each instruction set.
func onSmallCaches(t *testing.T, test func(*testing.T, smallCaches)) {
	testrt.EachISA(t, func(t *testing.T, rt *weft.Runtime) {
		launched := new(plan.Strategies)
		d, err := cpu.NewDescribedDevice(1, plan.Machine{L2: 256 << 10, L3: 1 << 20, Cores: 4}, launched)
		if err == nil {
			err = rt.Manager().Register(d)
		}
		if err != nil {
			t.Fatal(err)
		}
		test(t, smallCaches{rt.On(d), launched})
	}, weft.WithCPUDevices(1))
}

// using returns the elements of compute's result, and fails unless the strategy helped to compute them.
func using[T weft.Element](t *testing.T, rt smallCaches, s plan.Strategy, compute func() *weft.Array) []T {
	t.Helper()
	*rt.launched = 0
	got, err := weft.ToSlice[T](compute())
	if err != nil {
		t.Fatal(err)
	}
	if !rt.launched.Has(s) {
		t.Errorf("%v did not run, only: %v", plan.Strategies(0).With(s), *rt.launched)
	}
	return got
}

// skipInterpreter skips a test of a strategy that the interpreter's costs do not favour.
func skipInterpreter(t *testing.T) {
	if strings.HasSuffix(t.Name(), "/portable") {
		t.Skip("the interpreter does not choose this strategy here")
	}
}

// counting returns an array whose element i is i % 251.
func (rt smallCaches) counting(of weft.DType, shape ...int) *weft.Array {
	data := make([]int32, rt.Zeros(weft.Bool).BroadcastTo(shape...).Size())
	for i := range data {
		data[i] = int32(i % 251)
	}
	return weft.FromSlice(rt.Runtime, data, shape...).AsType(of)
}

func TestRowSegments(t *testing.T) {
	onSmallCaches(t, func(t *testing.T, rt smallCaches) {
		const n = 4_300_003
		want := int64(0)
		for i := range n {
			want += int64(i % 251)
		}
		x := rt.counting(weft.Int32, n)
		if got := using[int64](t, rt, plan.RowSegments, func() *weft.Array { return x.Sum() }); got[0] != want {
			t.Errorf("got %d, want %d", got, want)
		}
	})
}

func TestTransposedTiles(t *testing.T) {
	onSmallCaches(t, func(t *testing.T, rt smallCaches) {
		skipInterpreter(t)
		for _, c := range []struct {
			batch, rows, columns int
			of                   weft.DType
		}{{1, 521, 533, weft.Float32}, {3, 33, 1103, weft.Int64}, {2, 10001, 37, weft.Uint8}, {5, 300, 256, weft.BFloat16}} {
			t.Run(fmt.Sprint(c), func(t *testing.T) {
				x := rt.counting(c.of, c.batch, c.rows, c.columns).Transpose(0, 2, 1)
				for i, v := range using[int32](t, rt, plan.TransposedTiles, func() *weft.Array { return x.AsType(weft.Int32) }) {
					if want := (i/(c.rows*c.columns)*c.rows*c.columns + i%c.rows*c.columns + i/c.rows%c.columns) % 251; int(v) != want {
						t.Fatalf("element %d is %d, want %d", i, v, want)
					}
				}
			})
		}
	})
}

// Whether a table is prefetched or packed depends on how many vectors multiply it. With 32, every instruction set prefetches.
func TestNextBlockPrefetch(t *testing.T) {
	onSmallCaches(t, func(t *testing.T, rt smallCaches) {
		skipInterpreter(t)
		const rows, depth = 5003, 100
		table := rt.counting(weft.Float32, rows, depth)
		check := func(n int, got []float32) {
			for i := range n * rows {
				want := 0
				for k := range depth {
					want += (i/rows*depth + k) % 251 * ((i%rows*depth + k) % 251)
				}
				if got[i] != float32(want) {
					t.Fatalf("%d vectors: element %d is %v, want %d", n, i, got[i], want)
				}
			}
		}
		for _, n := range []int{3, 8, 19} {
			got, err := weft.ToSlice[float32](rt.counting(weft.Float32, n, depth).MatMul(table.Transpose()))
			if err != nil {
				t.Fatal(err)
			}
			check(n, got)
		}
		vectors := rt.counting(weft.Float32, 32, depth).Transpose().Add(0)
		check(32, using[float32](t, rt, plan.NextBlockPrefetch, func() *weft.Array { return table.MatMul(vectors).Transpose() }))
	})
}

// A long body gets a wide block when it has many points, and must give the same bits as in a narrow one.
func TestWideBlocks(t *testing.T) {
	const rows, columns, few = 1003, 21, 50
	long := func(x *weft.Array) *weft.Array { return x.Erfinv().Tanh().Log1p().Sin().Exp() }
	onSmallCaches(t, func(t *testing.T, rt smallCaches) {
		skipInterpreter(t)
		for name, define := range map[string]func(*weft.Array) *weft.Array{
			"max": func(x *weft.Array) *weft.Array { return long(x).Max(1) },
			"scan": func(x *weft.Array) *weft.Array {
				return long(x.Neg()).Accumulate(weft.ReduceMin, weft.AccumulateConfig{Axis: 1})
			},
		} {
			for _, of := range []weft.DType{weft.Float32, weft.Float64} {
				t.Run(fmt.Sprint(name, "/", of), func(t *testing.T) {
					x, f := rt.Linspace(of, -0.7, 0.7, rows*columns).Reshape(rows, columns), weft.JIT(rt.Runtime, define)
					got := using[float64](t, rt, plan.WideBlocks, func() *weft.Array { return f(x).AsType(weft.Float64) })
					*rt.launched = 0
					var want []float64
					for start := 0; start < rows; start += few {
						part, err := weft.ToSlice[float64](f(x.Slice(weft.Range(start, start+few))).AsType(weft.Float64))
						if want = append(want, part...); err != nil {
							t.Fatal(err)
						}
					}
					if rt.launched.Has(plan.WideBlocks) || !slices.Equal(got, want) {
						t.Errorf("the parts, which ran with %q, must be narrow and equal the whole", *rt.launched)
					}
				})
			}
		}
	})
}

func TestDepthBlocks(t *testing.T) {
	onSmallCaches(t, func(t *testing.T, rt smallCaches) {
		skipInterpreter(t)
		for _, c := range []struct {
			m, k, n    int
			transposed bool
			of         weft.DType
		}{
			{3, 1031, 1543, false, weft.Float32}, {17, 1200, 1100, false, weft.Float32}, {131, 777, 401, true, weft.Float32},
			{70, 5003, 67, false, weft.Float64}, {50, 1300, 170, true, weft.Int8},
		} {
			t.Run(fmt.Sprint(c), func(t *testing.T) {
				x, y := rt.counting(weft.Int32, c.m, c.k).Mod(7).AsType(c.of), rt.counting(weft.Int32, c.k, c.n).Mod(5).AsType(c.of)
				if c.transposed {
					x = x.Transpose().Add(0).Transpose()
				}
				got := using[int32](t, rt, plan.DepthBlocks, func() *weft.Array { return x.MatMul(y).AsType(weft.Int32) })
				for i := 0; i < len(got); i += 7 {
					var want int32
					for k := range c.k {
						want += int32((i/c.n*c.k + k) % 251 % 7 * ((k*c.n + i%c.n) % 251 % 5))
					}
					if c.of == weft.Int8 {
						want = int32(int8(want))
					}
					if got[i] != want {
						t.Fatalf("element %d is %d, want %d", i, got[i], want)
					}
				}
			})
		}
	})
}

// A tile of 2¹⁶ extreme values is the longest that 32 bits can add.
func TestNarrowSums(t *testing.T) {
	onSmallCaches(t, func(t *testing.T, rt smallCaches) {
		for of, value := range map[weft.DType]int{weft.Uint8: 255, weft.Int8: -128, weft.Uint16: 65535, weft.Int16: -32768, weft.Int32: -1 << 31, weft.Uint32: 1<<32 - 1} {
			for _, shape := range [][]int{{1, 9_000_001}, {40, 1 << 16}, {40, 1<<16 + 1}} {
				*rt.launched = 0
				got, err := weft.ToSlice[int64](rt.Full(of, value, shape...).Copy().Sum(1).AsType(weft.Int64))
				if err != nil || !slices.Equal(got, slices.Repeat([]int64{int64(value) * int64(shape[1])}, shape[0])) {
					t.Errorf("%v%v: got %v, %v", of, shape, got, err)
				}
				if shape[1] == 1<<16 && !rt.launched.Has(plan.NarrowSums) {
					t.Errorf("%v%v ran with only: %v", of, shape, *rt.launched)
				}
			}
		}
	})
}

func TestCarriedScan(t *testing.T) {
	onSmallCaches(t, func(t *testing.T, rt smallCaches) {
		const rows, columns = 301, 2311
		x, want := rt.counting(weft.Int32, rows, columns), make([]int64, columns)
		for i, v := range using[int64](t, rt, plan.CarriedScan, func() *weft.Array { return x.CumSum(0) }) {
			if want[i%columns] += int64(i % 251); v != want[i%columns] {
				t.Fatalf("element %d is %d, want %d", i, v, want[i%columns])
			}
		}
	})
}

func TestColumnStrips(t *testing.T) {
	onSmallCaches(t, func(t *testing.T, rt smallCaches) {
		skipInterpreter(t)
		const rows, columns = 701, 2311
		x, want := rt.counting(weft.Float32, rows, columns), make([]float32, columns)
		for i := range rows * columns {
			want[i%columns] += float32(i % 251)
		}
		if got := using[float32](t, rt, plan.ColumnStrips, func() *weft.Array { return x.Sum(0) }); !slices.Equal(got, want) {
			t.Error("the sums are wrong")
		}
	})
}

func TestInterleavedColumns(t *testing.T) {
	onSmallCaches(t, func(t *testing.T, rt smallCaches) {
		for columns := 2; columns <= 9; columns++ {
			of, rows := []weft.DType{weft.Float32, weft.Float64, weft.Uint8}[columns%3], 1000*columns*columns/4+3
			x := rt.counting(of, 2, rows, columns)
			*rt.launched = 0
			got, err := weft.ToSlice[int64](weft.JIT(rt.Runtime, func(x *weft.Array) *weft.Array { return x.Maximum(9).Sum(1).AsType(weft.Int64) })(x))
			want := make([]int64, 2*columns)
			for i := range x.Size() {
				want[i/(rows*columns)*columns+i%columns] += int64(max(i%251, 9))
			}
			if err != nil || !slices.Equal(got, want) {
				t.Errorf("%d columns of %v: got %v, %v, want %v", columns, of, got, err, want)
			}
			// For the other widths, the choice differs between instruction sets.
			if columns == 3 && !rt.launched.Has(plan.InterleavedColumns) {
				t.Errorf("3 columns ran with only: %v", *rt.launched)
			}
		}
	})
}

func TestExplainNamesTheStrategies(t *testing.T) {
	onSmallCaches(t, func(t *testing.T, rt smallCaches) {
		scan := weft.Compile(rt.Runtime, func(in ...*weft.Array) []*weft.Array { return []*weft.Array{in[0].CumSum(0)} })
		if text, err := scan.Explain(t.Context(), rt.counting(weft.Int32, 301, 2311)); !strings.Contains(text, ", carried-scan") {
			t.Errorf("got %s, %v", text, err)
		}
	})
}
