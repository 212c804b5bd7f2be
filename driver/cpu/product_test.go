//go:build unix

package cpu

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/weft/weft/driver/cpu/internal/kerneltest"
	"github.com/weft/weft/driver/cpu/internal/plan"
	"github.com/weft/weft/driver/cpu/internal/vec"
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/sys/pages"
)

const f32 = dtype.Float32

// tinyMachine has such small caches that kernels which package naive can check get panels and depth blocks.
var tinyMachine = plan.Machine{L2: 32 << 10, L3: 1 << 20, Cores: 2}

// smallIntegers gives whole numbers so small that floats add their products exactly, in any order.
func smallIntegers(seed uint64) func(int, int) dtype.Scalar {
	r := rand.New(rand.NewPCG(seed, 0))
	return func(int, int) dtype.Scalar { return dtype.Int(r.Int64N(9) - 4) }
}

// checkEverywhere compares a kernel with package naive between guard pages, with its default
// options on the tiny machine, where it must use the given strategies, and then with random options.
func checkEverywhere(t *testing.T, p *program, strategies ...plan.Strategy) {
	if err := p.Steps[0].Kernel.Check(); err != nil {
		t.Fatal(err)
	}
	f, want, r := newFence(t), p.expected(), rand.New(rand.NewPCG(1, 1))
	onEachBackend(t, func(t *testing.T, b *vec.Backend) {
		code := p.compileFor(b, tinyMachine)
		f.checkCode(t, p, code, want)
		if b.Shuffles {
			wantStrategies(t, strategiesOf(code...), strategies...)
		}
		for range draws() {
			f.checkCode(t, p, []*tunable{must(compileAtRandom(p.Steps[0].Kernel, b, r))}, want)
		}
	})
}

func TestProductsWithSeveralDimensions(t *testing.T) {
	shrinkCaches(t)
	for _, c := range []struct {
		outer, inner, x, y string
		lengths            []int
		tiling             plan.Strategy
	}{
		{"ad", "bc", "a b c", "c b d", []int{67, 147, 3, 5}, plan.Panels},
		{"ad", "bc", "a b c", "c b d", []int{17, 67, 11, 31}, plan.DepthBlocks},
		{"abcd", "k", "a b k", "k c d", []int{37, 2, 2, 147, 17}, plan.Panels},
		{"nabcd", "kl", "n a k b l", "n l c k d", []int{2, 7, 2, 2, 33, 9, 31}, plan.DepthBlocks},
	} {
		t.Run(c.x+","+c.y, func(t *testing.T) {
			b := kerneltest.New(c.outer, c.inner, c.lengths...)
			k := b.Store(b.Apply(kernel.Add, b.Dot(b.Load(f32, c.x), b.Load(f32, c.y)), b.Load(f32, "d")), c.outer)
			checkEverywhere(t, programOf(k, smallIntegers(1)), plan.Packed, c.tiling)
		})
	}
}

// prologues compute a float32 operand from buffers with the given axes, which are k and j in some order.
var prologues = map[string]func(b *kerneltest.Builder, axes string) kernel.Value{
	"constant scale": func(b *kerneltest.Builder, axes string) kernel.Value {
		return b.Apply(kernel.Mul, b.Cast(b.Load(dtype.Int8, axes), f32), b.Const(dtype.Float(0.01).To(f32)))
	},
	"scale and offset": func(b *kerneltest.Builder, axes string) kernel.Value {
		return b.Apply(kernel.Add, b.Apply(kernel.Mul, b.Cast(b.Load(dtype.Uint8, axes), f32), b.Load(f32, "j")), b.Load(f32, "k"))
	},
	"in half precision": func(b *kerneltest.Builder, axes string) kernel.Value {
		return b.Cast(b.Apply(kernel.Mul, b.Load(dtype.Float16, axes), b.Load(dtype.Float16, "j")), f32)
	},
	"narrowed": func(b *kerneltest.Builder, axes string) kernel.Value { return b.Cast(b.Load(dtype.Float64, axes), f32) },
	"masked by position": func(b *kerneltest.Builder, axes string) kernel.Value {
		return b.Apply(kernel.Select, b.Apply(kernel.Lt, b.Index("k"), b.Index("j")), b.Load(f32, axes), b.Load(f32, "j"))
	},
	"generated": func(b *kerneltest.Builder, axes string) kernel.Value {
		return b.Apply(kernel.Mul, b.Cast(b.Index(axes), f32), b.Load(f32, "j"))
	},
	"outer product": func(b *kerneltest.Builder, _ string) kernel.Value {
		return b.Apply(kernel.Mul, b.Load(f32, "k"), b.Load(f32, "j"))
	},
	"looked up": func(b *kerneltest.Builder, axes string) kernel.Value {
		code := b.Apply(kernel.And, b.Cast(b.Load(dtype.Uint8, axes), dtype.Int64), b.Const(dtype.Int(1).To(dtype.Int64)))
		entry := *b.Body.At(b.Load(f32, "j")) // the first nine columns take their own entry or the next, so all stay inside
		entry.Args[0] = b.Apply(kernel.Mul, code, b.Cast(b.Apply(kernel.Lt, b.Index("j"), b.Const(dtype.Int(9).To(dtype.Int32))), dtype.Int64))
		return b.Emit(entry)
	},
}

// Each row of x is one-hot, so that no sum rounds, and the result shows every bit of the other operand.
func TestPackedPrologues(t *testing.T) {
	shrinkCaches(t)
	for name, prologue := range prologues {
		for _, c := range []struct {
			axes    string
			m, n, k int
		}{{"kj", 19, 71, 37}, {"jk", 25, 63, 137}, {"kj", 2, 71, 37}} {
			t.Run(name+"/"+c.axes, func(t *testing.T) {
				b, r := kerneltest.New("ij", "k", c.m, c.n, c.k), rand.New(rand.NewPCG(2, 2))
				k := b.Store(b.Dot(b.Load(f32, "ik"), prologue(b, c.axes)), "ij")
				k.Prune()
				p := programOf(k, func(buffer, i int) dtype.Scalar {
					if buffer == 0 {
						return dtype.Truth(i%c.k == i/c.k*11%c.k)
					}
					return dtype.Float(1 + 100*r.Float64())
				})
				if c.m == 2 {
					checkEverywhere(t, p)
				} else {
					checkEverywhere(t, p, plan.PackedPrologues)
				}
			})
		}
	}
}

// The weights' load is needed by two values of one operand, and the scale by the epilogue too.
func TestProloguesThatShareValues(t *testing.T) {
	b := kerneltest.New("ij", "k", 29, 71, 37)
	x, w, scale := b.Apply(kernel.Abs, b.Load(f32, "ik")), b.Load(f32, "kj"), b.Load(f32, "j")
	first, second := b.Dot(x, b.Apply(kernel.Mul, w, scale)), b.Dot(x, b.Apply(kernel.Add, w, b.Load(f32, "kj")))
	k := b.Store(b.Apply(kernel.Add, first, b.Apply(kernel.Mul, second, scale)), "ij")
	checkEverywhere(t, programOf(k, smallIntegers(3)), plan.PackedPrologues)
}

// With depth blocks, the epilogue is a routine of its own. It reads an addend that is packed in panels as wide as the product's block.
func TestPackedEpilogueOperands(t *testing.T) {
	for columns, strategies := range map[int][]plan.Strategy{
		7:  {plan.DepthBlocks}, // packed with AVX2, but not with AVX-512
		13: {plan.DepthBlocks, plan.Packed},
	} {
		b := kerneltest.New("ij", "k", 150, columns, 144)
		sum := b.Apply(kernel.Add, b.Load(f32, "ij"), b.Dot(b.Load(f32, "ki"), b.Load(f32, "kj")))
		checkEverywhere(t, programOf(b.Store(sum, "ij"), smallIntegers(4)), strategies...)
	}
}

// With the same sums in the same order, a fused prologue gives the bits of a product with the stored operand.
func TestPackedPrologueEqualsStoredOperand(t *testing.T) {
	const m, n, depth = 96, 192, 700
	r := rand.New(rand.NewPCG(4, 4))
	fused := programOf(kerneltest.Quantized("kj", m, n, depth), func(int, int) dtype.Scalar { return dtype.Float(30 * r.NormFloat64()) })
	read := func(buffer, i int) dtype.Scalar {
		t := fused.Steps[0].Kernel.Buffers[buffer]
		return dtype.Read(t, fused.start[buffer][i*t.Size():])
	}
	stored := programOf(kerneltest.Product("ik", "kj", m, n, depth), func(buffer, i int) dtype.Scalar {
		if buffer != 1 {
			return read(0, i%(m*depth))
		}
		centred := float32(read(1, i).To(f32).Float()) - float32(read(2, i%n).Float())
		return dtype.Float(float64(centred * float32(read(3, i%n).Float())))
	})
	onEachBackend(t, func(t *testing.T, b *vec.Backend) {
		machine := plan.Machine{L2: 1 << 20, L3: 8 << 20, Cores: 2}
		code := fused.compileFor(b, machine)
		wantStrategies(t, strategiesOf(code...), plan.PackedPrologues)
		got, want := must(fused.run(t.Context(), code, pages.Aligned)), must(stored.run(t.Context(), stored.compileFor(b, machine), pages.Aligned))
		if err := compare(f32, got[4], want[2], 0); err != nil {
			t.Error(err)
		}
	})
}

// cascading returns the code of p for a machine whose workspace has room for the given number of runs.
func cascading(t *testing.T, p *program, b *vec.Backend, runs int) []*tunable {
	results, _ := p.Steps[0].Kernel.Points()
	m := tinyMachine
	m.MaxPartials = runs * results
	code := p.compileFor(b, m)
	if !b.Shuffles && len(code[0].stages) == 1 && code[0].stages[0].Steps == 1 {
		t.Skip("the interpreter takes these rows whole")
	}
	wantStrategies(t, strategiesOf(code...), plan.CascadedTotals)
	if stages := len(code[0].stages); stages != min(runs, 2) {
		t.Errorf("%d runs take %d stages", runs, stages)
	}
	return code
}

func TestCascadedTotals(t *testing.T) {
	two := kerneltest.New("i", "k", 131, 1301)
	x := two.Load(f32, "ki")
	f := newFence(t)
	for name, k := range map[string]*kernel.Kernel{
		"product":        kerneltest.Product("ik", "kj", 13, 37, 3001),
		"column sums":    kerneltest.Sums(f32, "ki", 259, 2003),
		"integer sums":   kerneltest.Sums(dtype.Int32, "ki", 259, 2003),
		"row sums":       kerneltest.Sums(f32, "ik", 2, 300_007),
		"two reductions": two.Store(two.Apply(kernel.Mul, two.Sum(x), two.Reduce(kernel.Max, x)), "i"),
	} {
		t.Run(name, func(t *testing.T) {
			p := programOf(k, smallIntegers(5))
			want := p.expected()
			onEachBackend(t, func(t *testing.T, b *vec.Backend) {
				for runs := 1; runs <= 2; runs++ {
					f.checkCode(t, p, cascading(t, p, b, runs), want)
				}
			})
		})
	}
}

// Each column has equal terms. That is the worst case for a chain of additions, since its rounding errors do not cancel.
func TestCascadedTotalsAreAccurate(t *testing.T) {
	const columns, terms = 512, 1 << 14
	term := func(column int) float64 { return float64(float32(1 + float64(column)/509)) }
	p := programOf(kerneltest.Sums(f32, "ki", columns, terms), func(_, i int) dtype.Scalar { return dtype.Float(term(i % columns)) })
	onEachBackend(t, func(t *testing.T, b *vec.Backend) {
		code := cascading(t, p, b, 1)
		worstError := func() (worst float64) {
			sums := must(p.run(t.Context(), code, pages.Aligned))[1]
			for i := range columns {
				worst = max(worst, math.Abs(dtype.Read(f32, sums[4*i:]).Float()/(terms*term(i))-1))
			}
			return worst
		}
		const bound = 14 * 0x1p-24 // of pairwise summation, for 2¹⁴ terms
		stage, cascaded := &code[0].stages[0], worstError()
		// To show that the test can tell, merge the levels only at the end of the run.
		stage.Cascade = slices.Repeat([]int{stage.Run}, len(stage.Cascade))
		if chained := worstError(); cascaded > bound || chained < 10*bound {
			t.Errorf("the relative error is %g, and %g with one chain of %d tiles", cascaded, chained, stage.Run)
		}
	})
}
