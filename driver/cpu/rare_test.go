package cpu

import (
	"testing"

	"github.com/weft/weft/driver/cpu/internal/vec"
	"github.com/weft/weft/internal/backend/driver"
	"github.com/weft/weft/internal/front/ops"
	"github.com/weft/weft/internal/ir/dtype"
)

func sine(t dtype.DType, n int) *program {
	return newProgram(func(b *builder) node { return b.do(ops.Sin, b.input(t, n)) })
}

func TestRareCodeStaysInItsBranch(t *testing.T) {
	onEachBackend(t, func(t *testing.T, b *vec.Backend) {
		var inside, outside, branches int
		counting := &vec.Backend{Target: b.Target, Load: func(programs []*vec.Program) ([]vec.Routine, error) {
			count := &outside
			for _, in := range programs[0].Code {
				switch in.Op {
				case vec.If:
					count, branches = &inside, branches+1
				case vec.EndIf:
					count = &outside
				case vec.Compute:
					*count++
				}
			}
			return b.Load(programs)
		}}
		must(generate(sine(dtype.Float32, 1024).Steps[0].Kernel, counting, driver.Request{}))
		if branches == 0 || outside > 25*branches || inside < 100*branches {
			t.Errorf("%d branches hold %d instructions, and leave %d outside", branches, inside, outside)
		}
	})
}

func BenchmarkCompileSin(b *testing.B) {
	for _, t := range []dtype.DType{dtype.Float32, dtype.Float64} {
		b.Run(t.String(), func(b *testing.B) {
			k := sine(t, 100_003).Steps[0].Kernel
			for b.Loop() {
				must(generate(k, backends()[0], driver.Request{}))
			}
		})
	}
}
