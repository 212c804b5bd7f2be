//go:build unix

package cpu

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"github.com/weft/weft/driver/cpu/internal/plan"
	"github.com/weft/weft/driver/cpu/internal/vec"
	"github.com/weft/weft/internal/front/ops"
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/sys/fault"
	"github.com/weft/weft/internal/sys/sysinfo"
	"github.com/weft/weft/internal/testkit/testenv"
)

// families are kernels on elements of type t, with n along the axis whose tail
// is under test and m along another.
var families = []struct {
	name   string
	define func(b *builder, t dtype.DType, m, n int) node
}{
	{"elementwise", func(b *builder, t dtype.DType, _, n int) node { return b.do(ops.Sub, b.input(t, n), b.input(t, n)) }},
	{"broadcast", func(b *builder, t dtype.DType, m, n int) node {
		return b.do(ops.Where, b.input(dtype.Bool, m, n), b.input(t, n), b.input(t, m, 1))
	}},
	{"cast", func(b *builder, t dtype.DType, m, n int) node {
		return b.Copy(b.Cast(b.input(t, n), dtype.Reals()[(m+n)%len(dtype.Reals())]))
	}},
	{"strided", func(b *builder, t dtype.DType, m, n int) node {
		return b.do(ops.Sub, b.strided(t, layout.Shape{n}, 2), b.strided(t, layout.Shape{n}, int64(m)))
	}},
	{"flipped", func(b *builder, t dtype.DType, _, n int) node {
		return b.do(ops.Sub, b.strided(t, layout.Shape{n}, -1), b.strided(t, layout.Shape{n}, -2))
	}},
	{"transposed", func(b *builder, t dtype.DType, m, n int) node {
		return b.Copy(b.strided(t, layout.Shape{m, n}, 1, int64(m)))
	}},
	{"row sum", func(b *builder, t dtype.DType, m, n int) node { return b.reduce(ops.Sum, b.input(t, m, n), 1) }},
	{"column max", func(b *builder, t dtype.DType, m, n int) node { return b.reduce(ops.Max, b.input(t, m, n), 0) }},
	{"row argmax", func(b *builder, t dtype.DType, m, n int) node { return b.reduce(ops.ArgMax, b.input(t, m, n), 1) }},
	{"column argmax", func(b *builder, t dtype.DType, m, n int) node { return b.reduce(ops.ArgMax, b.input(t, m, n), 0) }},
	{"three passes", func(b *builder, t dtype.DType, m, n int) node { return b.centre(b.input(t, m, n), 1) }},
	{"gather elements", func(b *builder, t dtype.DType, m, n int) node {
		return b.take(b.input(t, m), b.indices(n, m, -1, 0), 0)
	}},
	{"gather rows", func(b *builder, t dtype.DType, m, n int) node {
		return b.take(b.input(t, m, n), b.indices(3, m, -1, 0), 0)
	}},
	{"matmul", func(b *builder, t dtype.DType, m, n int) node {
		return b.do(ops.MatMul, b.input(t, m, 3), b.input(t, 3, n))
	}},
	{"matmul transposed", func(b *builder, t dtype.DType, m, n int) node {
		return b.do(ops.MatMul, b.input(t, m, n), b.strided(t, layout.Shape{n, 3}, 1, int64(n)))
	}},
}

var typesBySize = [][]dtype.DType{
	{dtype.Int8, dtype.Uint8},
	{dtype.Int16, dtype.Uint16, dtype.Float16, dtype.BFloat16},
	{dtype.Float32, dtype.Int32},
	{dtype.Float64, dtype.Int64},
}

func lengths() []int {
	if testing.Short() {
		return []int{1, 3, 8, 15, 17, 33, 67, 129}
	}
	return append(layout.Span(1, 70), 127, 128, 129, 255, 256, 257)
}

func TestGuardPages(t *testing.T) {
	f := newFence(t)
	for i, family := range families {
		r := rand.New(rand.NewPCG(uint64(i), 0))
		for _, types := range typesBySize {
			for _, n := range lengths() {
				elem, m := types[r.IntN(len(types))], []int{2, 3, 5, 7, 9, 17}[r.IntN(6)]
				t.Run(fmt.Sprintf("%s/%v/%dx%d", family.name, elem, m, n), func(t *testing.T) {
					p := newProgram(func(b *builder) node { return family.define(b, elem, m, n) })
					f.check(t, p, p.expected())
				})
			}
		}
	}
}

func TestGuardPagesSoftmax(t *testing.T) {
	f := newFence(t)
	for elem, epsilon := range map[dtype.DType]float64{dtype.Float32: 0x1p-23, dtype.Float64: 0x1p-52} {
		for _, n := range lengths() {
			t.Run(fmt.Sprintf("%v/%d", elem, n), func(t *testing.T) {
				p := newProgram(func(b *builder) node {
					x := b.do(ops.Div, b.input(elem, 3, n), b.number(elem, 8))
					x = b.do(ops.Exp, b.do(ops.Sub, x, b.reduce(ops.Max, x, 1)))
					return b.do(ops.Div, x, b.reduce(ops.Sum, x, 1))
				})
				p.tolerance = 8 * epsilon
				f.check(t, p, p.expected())
			})
		}
	}
}

// shrinkCaches has kernels of a modest size tiled, packed and streamed as huge ones are.
func shrinkCaches(t *testing.T) {
	actual := sysinfo.Caches
	sysinfo.Caches = func() (l2, l3 int) { return 128 << 10, 64 << 10 }
	executables.Clear()
	t.Cleanup(func() {
		sysinfo.Caches = actual
		executables.Clear()
	})
}

func TestGuardPagesLargeKernels(t *testing.T) {
	shrinkCaches(t)
	f, used := newFence(t), plan.Strategies(0)
	for _, family := range families {
		shapes := [][2]int{{2, 17003}, {131, 129}}
		if testing.Short() {
			shapes = shapes[:1]
		}
		for _, shape := range shapes {
			t.Run(fmt.Sprintf("%s/%dx%d", family.name, shape[0], shape[1]), func(t *testing.T) {
				p := newProgram(func(b *builder) node { return family.define(b, dtype.Float32, shape[0], shape[1]) })
				used |= f.check(t, p, p.expected())
			})
		}
	}
	wantStrategies(t, used, plan.Streamed, plan.Panels)
}

// A store that bypasses the caches faults unless it is aligned, as a buffer at the
// fence's end is only for some lengths.
func TestGuardPagesStreamedStores(t *testing.T) {
	shrinkCaches(t)
	f := newFence(t)
	for _, shape := range []layout.Shape{{8192}, {8193}, {8223}, {67, 128}, {67, 131}} {
		t.Run(shape.String(), func(t *testing.T) {
			p := newProgram(func(b *builder) node {
				return b.do(ops.Sub, b.input(dtype.Float64, shape...), b.input(dtype.Float64, shape[len(shape)-1]))
			})
			wantStrategies(t, f.check(t, p, p.expected()), plan.Streamed)
		})
	}
}

// Package naive would take too long over these, so three loops stand in for it.
func TestGuardPagesLargeMatMul(t *testing.T) {
	shrinkCaches(t)
	f, used := newFence(t), plan.Strategies(0)
	for _, size := range [][3]int{{67, 131, 97}, {13, 1031, 71}, {259, 33, 129}} {
		m, k, n := size[0], size[1], size[2]
		for _, strides := range [][]int64{{int64(n), 1}, {1, int64(k)}} {
			t.Run(fmt.Sprint(size, strides), func(t *testing.T) {
				p := newProgram(func(b *builder) node {
					return b.do(ops.MatMul, b.input(dtype.Float32, m, k), b.strided(dtype.Float32, layout.Shape{k, n}, strides...))
				})
				x, y, product := make([]float32, m*k), make([]float32, k*n), make([]float32, m*n)
				must(binary.Decode(p.start[0], binary.LittleEndian, x))
				must(binary.Decode(p.start[1], binary.LittleEndian, y))
				for i := range product {
					for j := range k {
						product[i] += x[i/n*k+j] * y[j*int(strides[0])+i%n*int(strides[1])]
					}
				}
				used |= f.check(t, p, [][]byte{p.start[0], p.start[1], must(binary.Append(nil, binary.LittleEndian, product))})
			})
		}
	}
	wantStrategies(t, used, plan.Packed, plan.Panels, plan.DepthBlocks)
}

func TestBadIndexTouchesNothing(t *testing.T) {
	const length = 5
	f := newFence(t)
	onEachBackend(t, func(t *testing.T, backend *vec.Backend) {
		for _, bad := range []int64{length, -length - 1, 1 << 32, math.MaxInt64, math.MinInt64} {
			for _, n := range []int{1, 7, 16, 37} {
				for _, columns := range []int{1, 19} {
					p := newProgram(func(b *builder) node {
						return b.take(b.input(dtype.Float32, length, columns), b.indices(n, length, append(make([]int64, n-1), bad)...), 0)
					})
					for _, atEnd := range []bool{true, false} {
						f.reset(atEnd)
						if _, err := p.run(t.Context(), p.compile(backend), f.alloc); !errors.Is(err, fault.Index) {
							t.Errorf("index %d as the last of %d gives %v", bad, n, err)
						}
					}
				}
			}
		}
	})
}

// TestGuardPagesCatchStrays has a child process give a kernel a buffer that is one byte short.
func TestGuardPagesCatchStrays(t *testing.T) {
	const variable = "WEFT_TEST_SHORT_BUFFER"
	if task := os.Getenv(variable); task != "" {
		launchShort(t, task)
		return
	}
	onEachBackend(t, func(t *testing.T, b *vec.Backend) {
		for _, task := range []string{"0 true", "0 false", "1 true", "1 false"} {
			child := testenv.Self(t, "-test.run=^TestGuardPagesCatchStrays$")
			child.Env = append(os.Environ(), variable+"="+b.Name+" "+task, "GOTRACEBACK=single")
			out, err := child.CombinedOutput()
			_, after, _ := strings.Cut(string(out), "launching")
			if err == nil || !strings.Contains(after, "SIGSEGV") && !strings.Contains(after, "SIGBUS") {
				t.Errorf("buffer and end %q: the child gave %v, and no fault:\n%s", task, err, out)
			}
		}
	})
}

func launchShort(t *testing.T, task string) {
	var name string
	var short int
	f := newFence(t)
	must(fmt.Sscan(task, &name, &short, &f.atEnd))
	t.Setenv("WEFT_CPU_ISA", name)
	p := newProgram(func(b *builder) node { return b.do(ops.Neg, b.input(dtype.Int8, 37)) })
	code, buffers := p.compile(must(chooseBackend())), p.buffers(f.alloc)

	// The slice keeps its length, so that no check in Go comes first.
	from := guardBytes - 1
	if f.atEnd {
		from = guardBytes + plotBytes - len(buffers[short]) + 1
	}
	buffers[short] = f.plots[short][from:][:len(buffers[short])]
	fmt.Println("launching")
	t.Log(p.launch(t.Context(), code, buffers, f.alloc))
}
