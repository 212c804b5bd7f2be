package proptest

import (
	"slices"
	"strings"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/testkit/testdevice"
	"github.com/weft/weft/internal/testkit/testenv"
	"github.com/weft/weft/internal/testkit/testrt"
)

func count(n int) int { return either(testing.Short(), n/10, n) }

func TestCPU(t *testing.T) {
	testrt.EachISA(t, func(t *testing.T, rt *weft.Runtime) { Run(t, rt, Config{Count: count(testenv.Scale(200, 2000))}) })
}

func TestMapped(t *testing.T) {
	Run(t, testrt.Open(t), Config{Seed: 70_000, Count: count(testenv.Scale(60, 200)), MaxSize: 20_000, Mapped: true})
}

func TestMappedControl(t *testing.T) {
	Run(t, testrt.Open(t), Config{Seed: 90_000, Count: count(testenv.Scale(30, 100)), MaxSize: 2000, Mapped: true, Control: true})
}

func TestControl(t *testing.T) {
	testrt.EachISA(t, func(t *testing.T, rt *weft.Runtime) {
		Run(t, rt, Config{Seed: 80_000, Count: count(testenv.Scale(30, 100)), MaxSize: 20_000, Control: true})
	})
	Run(t, testrt.Open(t), Config{Seed: 85_000, Count: count(testenv.Scale(20, 50)), MaxSize: 20_000, Control: true, Mapped: true})
}

// A seed that fails here too is the fault of the layers above the drivers.
func TestNaiveDevice(t *testing.T) {
	Run(t, testrt.On(t, testrt.Open(t), testdevice.New(testdevice.Config{})), Config{Count: count(testenv.Scale(100, 600)), MaxSize: 20_000})
}

func TestFlushingAllowsOnlyWhatIsDropped(t *testing.T) {
	row := func(values ...float64) (r []scalar) {
		for _, v := range values {
			r = append(r, dtype.Float(v).To(weft.Float32))
		}
		return r
	}
	for _, c := range []struct{ x, y, right, wrong []scalar }{
		{row(3, 0x1p-130), row(1, 0x1p127), row(3, 3.125), row(2.999, 3.126)},
		{row(0x1p-65, 0x1p-65), row(0x1p-65, 0x1p-65), row(0, 0x1p-129), row(0x1p-124, -0x1p-124)},
		{row(3, 0x1p-100), row(0, 2), row(0x1p-99), row(0)},
		{row(1+0x1p-8, 0x1p-130), row(0, 0x1p127), row(0.125), row(0)}, // which no bfloat16 holds
	} {
		exact := c.x[0].Float()*c.y[0].Float() + c.x[1].Float()*c.y[1].Float()
		allowed := allowFlushing(only(row(exact)[0]), c.x, c.y)
		if slices.ContainsFunc(c.right, func(s scalar) bool { return !allowed.holds(s) }) || slices.ContainsFunc(c.wrong, allowed.holds) {
			t.Errorf("%v · %v may be %v", c.x, c.y, allowed)
		}
	}
}

func TestFindsPlantedFaults(t *testing.T) {
	for _, c := range []struct {
		name, report string
		first        int // a seed just before one that finds it, to save time; the long form starts from 0
		tamper       func(k *kernel.Kernel, in *kernel.Instr)
	}{
		{"contraction", "compiled v", 500, func(k *kernel.Kernel, in *kernel.Instr) {
			if in.Op == kernel.Add && in.Type == dtype.Float32 && k.Body.At(in.Args[0]).Op == kernel.Mul {
				factors := k.Body.At(in.Args[0]).Args
				in.Op, in.Args = kernel.MulAdd, [3]kernel.Value{factors[0], factors[1], in.Args[1]}
			}
		}},
		{"another remainder", "eager v", 140, func(_ *kernel.Kernel, in *kernel.Instr) {
			if in.Op == kernel.Mod && in.Type.IsFloat() {
				in.Op = kernel.Rem
			}
		}},
		{"a lost tail", "eager v", 770, func(k *kernel.Kernel, in *kernel.Instr) {
			alone := len(k.Body) == 2 // a load and its reduction, as an eager op has
			if last := len(k.Dims) - 1; alone && in.Op == kernel.Reduced && in.Type.IsFloat() && last >= k.Outer && k.Dims[last] == 17 {
				k.Dims[last]--
			}
		}},
		{"a pass over stale values", "compiled v", 0, func(k *kernel.Kernel, in *kernel.Instr) {
			if in.Op == kernel.Reduced && len(k.Reductions) == 2 && k.Reductions[0].Reducer.Key() == k.Reductions[1].Reducer.Key() {
				in.Imm &= 0xffff
			}
		}},
	} {
		t.Run(c.name, func(t *testing.T) {
			rt := testrt.On(t, testrt.Open(t), testdevice.New(testdevice.Config{Tamper: func(k *kernel.Kernel) {
				for i := range k.Body {
					c.tamper(k, &k.Body[i])
				}
			}}))
			report, seed := "", testenv.Scale(c.first, 0)
			for end := seed + 2000; report == "" && seed < end; seed++ {
				report = try(rt, seed, Config{MaxSize: smallSize})
			}
			t.Logf("seed %d: %s", seed-1, report)
			if !strings.HasPrefix(report, c.report) || strings.Count(report, " = ") > 12 {
				t.Errorf("want a short report that starts with %q", c.report)
			}
		})
	}
}
