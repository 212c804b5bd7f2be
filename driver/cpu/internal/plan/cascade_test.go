package plan

import (
	"slices"
	"testing"

	"github.com/weft/weft/driver/cpu/internal/kerneltest"
	"github.com/weft/weft/driver/cpu/internal/lower"
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/sys/intmath"
)

// hugeReductions have both large results and long rows. They are only planned.
func hugeReductions() map[string]*kernel.Kernel {
	b := kerneltest.New("i", "k", 3_000_000, 40_000_000)
	return map[string]*kernel.Kernel{
		"product":               kerneltest.Product("ik", "kj", 20_000, 20_000, 50_000),
		"transposed product":    kerneltest.Product("ki", "jk", 20_000, 20_000, 50_000),
		"deep product":          kerneltest.Product("ik", "kj", 1000, 1000, 5_000_000),
		"product with few rows": kerneltest.Product("ik", "kj", 4, 500_000, 20_000),
		"column sums":           kerneltest.Sums(f32, "ki", 100_000, 100_000),
		"integer column sums":   kerneltest.Sums(dtype.Int32, "ki", 100_000, 100_000),
		"sums of long rows":     b.Store(b.Sum(b.Apply(kernel.Max, b.Load(f32, "i"), b.Load(f32, "k"))), "i"),
	}
}

func TestWorkspaceDoesNotGrowWithResultTimesDepth(t *testing.T) {
	const mostWorkspace, mostLocals = 17 << 20, 8 << 20
	eachMachine(t, func(t *testing.T, m Machine) {
		for name, k := range hugeReductions() {
			p := defaultPlan(k, m)
			s := p.Stages[0]
			if !s.Strategies.Has(CascadedTotals) || p.Workspace > mostWorkspace || p.Locals > mostLocals || s.Tasks() < minTasks {
				t.Errorf("%s: %v takes %d bytes of workspace and %d for each thread, in %d tasks", name, s.Strategies, p.Workspace, p.Locals, s.Tasks())
			}
			if k.Reductions[0].Reducer.Exact {
				continue
			}
			below := 1
			for _, period := range append(s.Cascade, s.Run) {
				if intmath.CeilDiv(period, below) > 4*chain {
					t.Errorf("%s: runs of %d tiles with the cascade %v make a long chain of merges", name, s.Run, s.Cascade)
				}
				below = period
			}
		}
	})
}

// The blocks, the tiles along the inner dimensions, the runs and the cascade are all that decides how a sum is rounded.
func TestCoresDoNotChangeTheOrderOfSums(t *testing.T) {
	kernels := hugeReductions()
	for _, c := range choices {
		if len(c.k.Reductions) > 0 && !c.k.Scans() { // a scan always adds in order
			kernels[c.name] = c.k
		}
	}
	eachMachine(t, func(t *testing.T, m Machine) {
		for name, k := range kernels {
			schedule := func(cores int) Schedule {
				m.Cores = cores
				space := NewSpace(k, m, nil)
				s := space.Schedule(space.Default)
				s.Prefetch = lower.Prefetch{} // which follows the tile's rows, and adds nothing
				return s
			}
			want := schedule(1)
			for _, cores := range []int{2, 7, 192} {
				got := schedule(cores)
				if got.Block != want.Block || got.Run != want.Run || !slices.Equal(got.Cascade, want.Cascade) || !slices.Equal(got.Tile[k.Outer:], want.Tile[k.Outer:]) {
					t.Errorf("%s: %d cores get %+v, and one gets %+v", name, cores, got, want)
				}
			}
		}
	})
}
