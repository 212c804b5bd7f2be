package plan

import (
	"slices"
	"testing"

	"github.com/weft/weft/driver/cpu/internal/kerneltest"
	"github.com/weft/weft/driver/cpu/internal/lower"
	"github.com/weft/weft/driver/cpu/internal/vec"
	"github.com/weft/weft/internal/backend/driver"
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/kernel"
)

// hotLoop returns the first innermost loop that has the most multiply-adds, in the routine for a full tile.
func hotLoop(p *Plan, m Machine) (best []vec.Instr) {
	code, start := lower.Program(p.Routines[p.Stages[0].Variants[0].Main], m.Target).Code, -1
	for i, in := range code {
		switch {
		case in.Op == vec.Loop:
			start = i + 1
		case in.Op == vec.End && start >= 0:
			if multiplyAdds(code[start:i]) > multiplyAdds(best) {
				best = code[start:i]
			}
			start = -1
		}
	}
	return best
}

func multiplyAdds(code []vec.Instr) (n int) {
	for _, in := range code {
		if in.Fn == kernel.MulAdd || in.Fn.IsDot() {
			n++
		}
	}
	return n
}

// wantMicroKernel checks that the hot loop fills three quarters of the registers
// with accumulators, and does nothing else but load whole registers and broadcast.
func wantMicroKernel(t *testing.T, name string, k *kernel.Kernel, m Machine) Stage {
	t.Helper()
	p := defaultPlan(k, m)
	loop := hotLoop(p, m)
	if got := NewSpace(k, m, nil).Implementation; got != driver.Product || multiplyAdds(loop) < m.Registers*3/4 {
		t.Errorf("%s: the %s implementation has %d multiply-adds in blocks of %+v", name, got, multiplyAdds(loop), p.Stages[0].Block)
	}
	for _, in := range loop {
		plainLoad := in.Op == vec.Load && in.From == f32 && (in.Stride == 0 || in.Stride == 4)
		if !plainLoad && in.Fn != kernel.MulAdd && in.Op != vec.Offset {
			t.Errorf("%s: the hot loop has %+v", name, in)
			break
		}
	}
	return p.Stages[0]
}

func einsum(outer, inner, x, y string, lengths ...int) *kernel.Kernel {
	b := kerneltest.New(outer, inner, lengths...)
	return b.Store(b.Dot(b.Load(f32, x), b.Load(f32, y)), outer)
}

func TestProductsWithSeveralDimensions(t *testing.T) {
	eachMachine(t, func(t *testing.T, m Machine) {
		for name, k := range map[string]*kernel.Kernel{
			"two depths":        einsum("ad", "bc", "a b c", "c b d", 600, 768, 24, 40),
			"two long depths":   einsum("ad", "bc", "a b c", "c b d", 600, 768, 150, 200),
			"two of each":       einsum("abcd", "k", "a b k", "k c d", 50, 12, 8, 192, 500),
			"short rows":        einsum("abc", "k", "a b k", "k c", 60, 6, 768, 20_000),
			"all and a batch":   einsum("nabcd", "kl", "n a k b l", "n l c k d", 2, 24, 30, 6, 192, 20, 30),
			"rows on the right": einsum("cdab", "k", "k a b", "c d k", 50, 12, 8, 192, 500),
		} {
			s, c := wantMicroKernel(t, name, k, m), k.Contraction()
			if !s.Strategies.Has(Packed) {
				t.Errorf("%s: nothing is packed: %v", name, s.Strategies)
			}
			// Each packed panel must serve many rows, in one tile or in consecutive ones.
			rows := 1
			for d, n := range s.Tile {
				if c.Crosses(d, s.Lane) {
					rows *= n
				}
			}
			for i := s.Outer - 1; i >= 0 && s.Strategies.Has(Panels) && c.Crosses(s.Axes[i].Dim, s.Lane); i-- {
				rows *= s.Axes[i].Count
			}
			if rows < fewRows/2 {
				t.Errorf("%s: %d rows share a panel, with tiles of %v", name, rows, s.Tile)
			}
		}
	})
}

func TestProloguesLeaveTheHotLoop(t *testing.T) {
	both := kerneltest.New("ij", "k", 600, 768, 500)
	x := both.Apply(kernel.Max, both.Cast(both.Load(dtype.BFloat16, "ik"), f32), both.Load(f32, "i"))
	w := both.Apply(kernel.Mul, both.Cast(both.Load(dtype.Int8, "kj"), f32), both.Const(dtype.Float(0.01).To(f32)))

	// Each group of 32 weights has its own scale, so the depth has two dimensions.
	grouped := kerneltest.New("ij", "gk", 600, 768, 16, 32)
	scaled := grouped.Apply(kernel.Mul, grouped.Cast(grouped.Load(dtype.Int8, "gkj"), f32), grouped.Load(f32, "gj"))

	generated := kerneltest.New("ij", "k", 600, 768, 500)
	triangle := generated.Cast(generated.Apply(kernel.Le, generated.Index("k"), generated.Index("j")), f32)

	kernels := map[string]*kernel.Kernel{
		"generated":     generated.Store(generated.Dot(generated.Load(f32, "ik"), triangle), "ij"),
		"quantized":     kerneltest.Quantized("kj", 600, 768, 500),
		"transposed":    kerneltest.Quantized("jk", 600, 768, 500),
		"deep":          kerneltest.Quantized("kj", 600, 768, 20_000),
		"both operands": both.Store(both.Dot(x, w), "ij"),
		"grouped":       grouped.Store(grouped.Dot(grouped.Load(f32, "igk"), scaled), "ij"),
	}
	eachMachine(t, func(t *testing.T, m Machine) {
		for name, k := range kernels {
			if s := wantMicroKernel(t, name, k, m); !s.Strategies.Has(PackedPrologues) {
				t.Errorf("%s has %v", name, s.Strategies)
			}
		}
	})
}

// With few rows each weight is used about once, so it is decoded in the loop, a register at a time.
func TestProloguesOfFewRowsAreInline(t *testing.T) {
	eachMachine(t, func(t *testing.T, m Machine) {
		for _, rows := range []int{1, 2, 4} {
			for _, w := range []string{"kj", "jk"} {
				k := kerneltest.Quantized(w, rows, 4096, 4096)
				k.Simplify()
				p := defaultPlan(k, m)
				weights := slices.DeleteFunc(hotLoop(p, m), func(in vec.Instr) bool { return in.From != dtype.Int8 })
				partial := func(in vec.Instr) bool { return in.Op != vec.Load || in.Stride != 1 || int(in.Lanes) != m.Lanes(4) }
				if s := p.Stages[0]; s.Strategies.Has(PackedPrologues) || len(weights) == 0 || slices.ContainsFunc(weights, partial) {
					t.Errorf("%d rows by w[%s]: %v in blocks of %+v, with the loads %+v", rows, w, s.Strategies, s.Block, weights)
				}
			}
		}
	})
}
