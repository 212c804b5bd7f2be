package plan

import (
	"slices"
	"testing"

	"github.com/weft/weft/driver/cpu/internal/amd64"
	"github.com/weft/weft/driver/cpu/internal/arm64"
	"github.com/weft/weft/driver/cpu/internal/kerneltest"
	"github.com/weft/weft/driver/cpu/internal/vec"
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/kernel"
)

// narrow returns out[i, j], the product of an array of type x and one of type y with the given axes.
func narrow(x, y dtype.DType, axes string, m, n, depth int) *kernel.Kernel {
	b, outer, rows, sum := kerneltest.New("ij", "k", m, n, depth), "ij", "ik", dtype.Int32
	if m == 1 {
		b, outer, rows = kerneltest.New("j", "k", n, depth), "j", "k"
	}
	if x.IsFloat() {
		sum = f32
	}
	return b.Store(b.Dot(b.Cast(b.Load(x, rows), sum), b.Cast(b.Load(y, axes), sum)), outer)
}

func extended(m Machine, b *vec.Backend) Machine {
	m.Target = &b.Target
	return m
}

// dotMachines lists the instruction that each machine should use for each pair of types.
var dotMachines = []struct {
	Machine
	signed, mixed, bfloat kernel.Op
}{
	{extended(machines[0], amd64.Extend(amd64.AVX512, amd64.Extensions{VNNI: true, BF16: true})), kernel.DotMixed, kernel.DotMixed, kernel.DotBFloat16},
	{extended(machines[1], amd64.Extend(amd64.AVX2, amd64.Extensions{VNNI: true})), kernel.DotMixed, kernel.DotMixed, kernel.MulAdd},
	{machines[0], kernel.DotInt16, kernel.DotInt16, kernel.MulAdd},
	{machines[1], kernel.DotInt16, kernel.DotInt16, kernel.MulAdd},
	{extended(machines[2], arm64.Extend(arm64.Extensions{DotProd: true, I8MM: true})), kernel.DotInt8, kernel.DotMixed, kernel.MulAdd},
}

func countOf(op kernel.Op, code []vec.Instr) (n int) {
	for _, in := range code {
		if in.Fn == op {
			n++
		}
	}
	return n
}

// Nobody can time every processor, so this checks that each gets the loop that its manuals
// recommend: accumulators in three quarters of the registers, and otherwise only plain loads.
func TestDotProductMicroKernels(t *testing.T) {
	for _, m := range dotMachines {
		for _, c := range []struct {
			x, y dtype.DType
			op   kernel.Op
		}{{dtype.Int8, dtype.Int8, m.signed}, {dtype.Uint8, dtype.Int8, m.mixed}, {dtype.BFloat16, dtype.BFloat16, m.bfloat}} {
			for _, axes := range []string{"kj", "jk"} {
				for _, depth := range []int{1024, 1023, 16384} {
					p := defaultPlan(narrow(c.x, c.y, axes, 960, 1536, depth), m.Machine)
					main := slices.IndexFunc(p.Stages, func(s Stage) bool { return s.Strategies.Has(Panels) || s.Strategies.Has(DepthBlocks) })
					p.Stages = p.Stages[main:]
					loop := hotLoop(p, m.Machine)
					other := slices.ContainsFunc(loop, func(in vec.Instr) bool {
						plainLoad := in.Op == vec.Load && in.From.Size() == 4 && (in.Stride == 0 || in.Stride == 4)
						return !plainLoad && in.Fn != c.op && in.Op != vec.Offset && (m.AddsDots || in.Fn != kernel.Add)
					})
					if n := countOf(c.op, loop); n < m.Registers*3/4 || other {
						t.Errorf("%s%v, %v × %v[%s] of depth %d: the loop has %d of %v in %d instructions", m.Name, m.Dots, c.x, c.y, axes, depth, n, c.op, len(loop))
					}
				}
			}
		}
	}
}
