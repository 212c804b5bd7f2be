package cpu_test

import (
	"slices"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/sys/sysinfo"
	"github.com/weft/weft/internal/testkit/testrt"
)

// These arrays outgrow the caches, and so get schedules that small ones never do.

func counting(rt *weft.Runtime, shape ...int) *weft.Array {
	data := make([]int32, rt.Zeros(weft.Bool).BroadcastTo(shape...).Size())
	for i := range data {
		data[i] = int32(i % 251)
	}
	return weft.FromSlice(rt, data, shape...)
}

func TestSumInStreams(t *testing.T) {
	_, l3 := sysinfo.Caches()
	n, want := min(l3, 64<<20)/8+100_003, int64(0)
	for i := range n {
		want += int64(i % 251)
	}
	if got, err := weft.Item[int64](counting(testrt.Open(t), n).Sum()); err != nil || got != want {
		t.Errorf("got %d, %v, want %d", got, err, want)
	}
}

func TestCrossedTiles(t *testing.T) {
	rt := testrt.Open(t)
	for _, c := range []struct {
		batch, rows, columns int
		of                   weft.DType
	}{{1, 1021, 1033, weft.Float32}, {3, 33, 11003, weft.Int64}, {2, 70001, 37, weft.Uint8}, {5, 700, 640, weft.BFloat16}} {
		x := counting(rt, c.batch, c.rows, c.columns).AsType(c.of).Transpose(0, 2, 1)
		got, err := weft.ToSlice[int32](x.AsType(weft.Int32))
		if err != nil {
			t.Fatal(err)
		}
		for i, v := range got {
			if want := (i/(c.rows*c.columns)*c.rows*c.columns + i%c.rows*c.columns + i/c.rows%c.columns) % 251; int(v) != want {
				t.Fatalf("%+v: element %d is %d, want %d", c, i, v, want)
			}
		}
	}
}

func TestProductsWithALongTable(t *testing.T) {
	const depth = 100
	_, l3 := sysinfo.Caches()
	rt, rows := testrt.Open(t), min(l3, 64<<20)/8/depth+1001
	table := counting(rt, rows, depth).AsType(weft.Float32)
	for _, n := range []int{3, 8, 19} {
		got, err := weft.ToSlice[float32](counting(rt, n, depth).AsType(weft.Float32).MatMul(table.Transpose()))
		if err != nil {
			t.Fatal(err)
		}
		for i := len(got) - 1; i >= 0; i -= 37 {
			want := 0
			for k := range depth {
				want += (i/rows*depth + k) % 251 * ((i%rows*depth + k) % 251)
			}
			if got[i] != float32(want) {
				t.Fatalf("%d rows: element %d is %v, want %d", n, i, got[i], want)
			}
		}
	}
}

// A long body gets a wider block when it has many points, and must give the same bits as in a narrow one.
func TestLongBodiesAbreast(t *testing.T) {
	const rows, columns, few = 1003, 21, 50
	rt := testrt.Open(t)
	for _, of := range []weft.DType{weft.Float32, weft.Float64} {
		x := rt.Linspace(of, -0.9999, 0.9999, rows*columns).Reshape(rows, columns)
		long := func(x *weft.Array) *weft.Array { return x.Erfinv().Tanh().Log1p().Sin().Exp() }
		f := weft.JIT(rt, func(x *weft.Array) (*weft.Array, *weft.Array) {
			return long(x).Max(1), long(x.Neg()).Accumulate(weft.ReduceMin, weft.AccumulateConfig{Axis: 1})
		})
		peaks, lows := f(x)
		for start := 0; start < rows; start += few {
			part := weft.Range(start, start+few)
			wantPeaks, wantLows := f(x.Slice(part))
			same := peaks.Slice(part).Equal(wantPeaks).All().And(lows.Slice(part).Equal(wantLows).All())
			if ok, err := weft.Item[bool](same); !ok {
				t.Fatalf("%v: the rows from %d differ, %v", of, start, err)
			}
		}
	}
}

func TestProductsByDepth(t *testing.T) {
	rt := testrt.Open(t)
	for _, c := range []struct {
		m, k, n    int
		transposed bool
		of         weft.DType
	}{
		{3, 1031, 1543, false, weft.Float32}, {17, 1200, 1100, false, weft.Float32}, {131, 777, 401, true, weft.Float32},
		{70, 5003, 67, false, weft.Float64}, {50, 300, 70, true, weft.Int8},
	} {
		x, y := counting(rt, c.m, c.k).Mod(7).AsType(c.of), counting(rt, c.k, c.n).Mod(5).AsType(c.of)
		if c.transposed {
			x = x.Transpose().Add(0).Transpose()
		}
		got, err := weft.ToSlice[int32](x.MatMul(y).AsType(weft.Int32))
		if err != nil {
			t.Fatal(err)
		}
		for i := 0; i < len(got); i += 7 {
			var want int32
			for k := range c.k {
				want += int32((i/c.n*c.k + k) % 251 % 7 * ((k*c.n + i%c.n) % 251 % 5))
			}
			if c.of == weft.Int8 {
				want = int32(int8(want))
			}
			if got[i] != want {
				t.Fatalf("%+v: element %d is %d, want %d", c, i, got[i], want)
			}
		}
	}
}

func TestNarrowSumsDoNotOverflow(t *testing.T) {
	rt := testrt.Open(t)
	for of, value := range map[weft.DType]int{weft.Uint8: 255, weft.Int8: -128, weft.Uint16: 65535, weft.Int16: -32768, weft.Int32: -1 << 31, weft.Uint32: 1<<32 - 1} {
		for _, shape := range [][]int{{1, 9_000_001}, {40, 1 << 16}, {40, 1<<16 + 1}} {
			sums := rt.Full(of, value, shape...).Copy().Sum(1).AsType(weft.Int64)
			if got, err := weft.ToSlice[int64](sums); err != nil || got[len(got)-1] != int64(value)*int64(shape[1]) {
				t.Errorf("%v%v: got %v, %v", of, shape, got, err)
			}
		}
	}
}

func TestScanDownLongColumns(t *testing.T) {
	const rows, columns = 301, 2311
	got, err := weft.ToSlice[int64](counting(testrt.Open(t), rows, columns).CumSum(0))
	if err != nil {
		t.Fatal(err)
	}
	want := make([]int64, columns)
	for i, v := range got {
		if want[i%columns] += int64(i % 251); v != want[i%columns] {
			t.Fatalf("element %d is %d, want %d", i, v, want[i%columns])
		}
	}
}

func TestSumsDownFewColumns(t *testing.T) {
	testrt.EachISA(t, func(t *testing.T, rt *weft.Runtime) {
		for columns := 2; columns <= 9; columns++ {
			of, rows := []weft.DType{weft.Float32, weft.Float64, weft.Uint8}[columns%3], 1000*columns*columns/4+3
			x := counting(rt, 2, rows, columns).AsType(of)
			got, err := weft.ToSlice[int64](weft.JIT(rt, func(x *weft.Array) *weft.Array { return x.Maximum(9).Sum(1).AsType(weft.Int64) })(x))
			want := make([]int64, 2*columns)
			for i := range x.Size() {
				want[i/(rows*columns)*columns+i%columns] += int64(max(i%251, 9))
			}
			if err != nil || !slices.Equal(got, want) {
				t.Errorf("%d columns of %v: got %v, %v, want %v", columns, of, got, err, want)
			}
		}
	})
}
