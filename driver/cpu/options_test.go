//go:build unix

package cpu

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"testing"

	"github.com/weft/weft/driver/cpu/internal/vec"
	"github.com/weft/weft/internal/backend/driver"
	"github.com/weft/weft/internal/front/ops"
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/sys/fault"
	"github.com/weft/weft/internal/testkit/plantest"
)

// draws returns how many sets of options to try for each kernel.
func draws() int {
	switch {
	case os.Getenv("WEFT_TEST_LONG") != "":
		return 40
	case testing.Short():
		return 1
	}
	return 3
}

// checkAtRandom is check with random options.
func (f *fence) checkAtRandom(t *testing.T, p *program, r *rand.Rand) {
	want := p.expected()
	for _, b := range backends() {
		for range draws() {
			var code []*tunable
			for _, step := range p.Steps {
				code = append(code, must(compileAtRandom(step.Kernel, b, r)))
			}
			for _, atEnd := range []bool{true, false} {
				f.reset(atEnd)
				if err := p.check(f.enclose(code), f.alloc, want); err != nil {
					t.Fatalf("%+v: %v", code[0].options, err)
				}
			}
		}
	}
}

func TestGuardPagesWithAnyOptions(t *testing.T) {
	shrinkCaches(t)
	f := newFence(t)
	for i, family := range families {
		r := rand.New(rand.NewPCG(uint64(i), 1))
		for _, shape := range [][2]int{{2, 1}, {3, 7}, {5, 16}, {17, 33}, {16, 64}, {7, 257}, {67, 129}, {2, 5003}} {
			types := typesBySize[r.IntN(len(typesBySize))]
			elem := types[r.IntN(len(types))]
			t.Run(fmt.Sprintf("%s/%v/%dx%d", family.name, elem, shape[0], shape[1]), func(t *testing.T) {
				f.checkAtRandom(t, newProgram(func(b *builder) node { return family.define(b, elem, shape[0], shape[1]) }), r)
			})
		}
	}
}

func TestGuardPagesMatMulWithAnyOptions(t *testing.T) {
	shrinkCaches(t)
	f, r := newFence(t), rand.New(rand.NewPCG(1, 1))
	for _, size := range [][3]int{{53, 67, 71}, {13, 1031, 19}} {
		m, k, n := size[0], size[1], size[2]
		for _, strides := range [][]int64{{int64(n), 1}, {1, int64(k)}} {
			t.Run(fmt.Sprint(size, strides), func(t *testing.T) {
				f.checkAtRandom(t, newProgram(func(b *builder) node {
					return b.do(ops.MatMul, b.input(dtype.Float32, m, k), b.strided(dtype.Float32, layout.Shape{k, n}, strides...))
				}), r)
			})
		}
	}
}

// Huge kernels are only compiled. The limits are a few milliseconds of instructions, and a few caches.
func TestAnyOptionsKeepCallsShortAndLocalsSmall(t *testing.T) {
	const mostInstructions, mostLocals = 16 << 20, 32 << 20
	callCost := func(e *tunable) float64 { return e.stages[0].Cost / float64(e.stages[0].Tiles*e.stages[0].Steps) }
	huge := func(b *builder, shape ...int) node { return b.Input(layout.Dense(dtype.Float32, shape)) }
	kernels := map[string]func(b *builder, m, n int) node{
		"elementwise":       func(b *builder, m, n int) node { return b.do(ops.Exp, b.do(ops.Sub, huge(b, m, n), huge(b, m, 1))) },
		"row sum":           func(b *builder, m, n int) node { return b.reduce(ops.Sum, huge(b, m, n), 1) },
		"column argmax":     func(b *builder, m, n int) node { return b.reduce(ops.ArgMax, huge(b, m, n), 0) },
		"passes along rows": func(b *builder, m, n int) node { return b.centre(huge(b, m, n), 1) },
		"passes down":       func(b *builder, m, n int) node { return b.centre(huge(b, m, n), 0) },
		"matmul":            func(b *builder, m, n int) node { return b.do(ops.MatMul, huge(b, m, n), huge(b, n, 1009)) },
	}
	onEachBackend(t, func(t *testing.T, backend *vec.Backend) {
		for name, define := range kernels {
			r := rand.New(rand.NewPCG(1, 2))
			for _, shape := range [][2]int{{5, 50_000_017}, {131, 4_000_037}, {20_011, 30_011}, {1009, 250_007}, {4_000_037, 131}} {
				b := new(builder)
				for _, step := range plantest.Of(&b.Graph, []node{define(b, shape[0], shape[1])}).Steps {
					all := []*tunable{must(generate(step.Kernel, backend, driver.Request{}))}
					for range draws() {
						all = append(all, must(compileAtRandom(step.Kernel, backend, r)))
					}
					for _, e := range all {
						if call := callCost(e); call > mostInstructions || e.locals > mostLocals {
							t.Errorf("%s %v, %s %+v: calls of %.0f instructions, and %d bytes of locals", name, shape, e.implementation, e.options, call, e.locals)
						}
					}
				}
			}
		}
	})
}

func TestOptionsOutsideTheSpaceAreRefused(t *testing.T) {
	k := newProgram(func(b *builder) node { return b.reduce(ops.Sum, b.input(dtype.Float32, 9, 70), 1) }).Steps[0].Kernel
	onEachBackend(t, func(t *testing.T, b *vec.Backend) {
		_, usual := must(compile(k, b, driver.Request{})).Choice()
		all := []driver.Params{{}, maps.Clone(usual)}
		all[1]["colour"] = 0
		for name := range usual {
			for _, value := range []int{-77, 77, math.MaxInt, math.MinInt} {
				all = append(all, maps.Clone(usual))
				all[len(all)-1][name] = value
			}
		}
		for _, params := range all {
			if _, err := compile(k, b, driver.Request{Params: params}); !errors.Is(err, fault.Argument) {
				t.Errorf("%v gives %v", params, err)
			}
		}
		if _, err := compile(k, b, driver.Request{Params: usual}); err != nil {
			t.Errorf("the default %v is refused: %v", usual, err)
		}
	})
}
