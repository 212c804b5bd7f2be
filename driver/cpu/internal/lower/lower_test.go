package lower_test

import (
	"regexp"
	"slices"
	"testing"

	"github.com/weft/weft/driver/cpu/internal/amd64"
	"github.com/weft/weft/driver/cpu/internal/arm64"
	"github.com/weft/weft/driver/cpu/internal/kerneltest"
	"github.com/weft/weft/driver/cpu/internal/lower"
	"github.com/weft/weft/driver/cpu/internal/vec"
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/lower/expand"
)

// These tests read the vector code that each decision of the planner leads to. They run none, so they work on any host.

const f32 = dtype.Float32

// eachTarget calls test with each instruction set, and the float32 lanes in one of its registers.
func eachTarget(t *testing.T, test func(t *testing.T, target *vec.Target, lanes int)) {
	for _, b := range []*vec.Backend{amd64.AVX512, amd64.AVX2, arm64.NEON} {
		t.Run(b.Name, func(t *testing.T) { test(t, &b.Target, b.Lanes(4)) })
	}
}

func program(k *kernel.Kernel, b lower.Block, t *vec.Target, streamed bool) *vec.Program {
	n := lower.Nest{Kernel: expand.Kernel(k, expand.Target{}), Block: b}
	for i := range k.Buffers {
		n.Places = append(n.Places, lower.Place{Buffer: i, Streamed: streamed && i == len(k.Buffers)-1})
	}
	return lower.Program(n, t)
}

// row is a block of one row.
func row(lane, width int) lower.Block {
	return lower.Block{Lane: lane, Width: width, Jam: lower.None, Rows: 1, Chain: 1 << 20}
}

// loop is the body of an innermost loop.
type loop []vec.Instr

func innermostLoops(p *vec.Program) (loops []loop) {
	start := -1
	for i, in := range p.Code {
		if in.Op == vec.Loop {
			start = i + 1
		} else if in.Op == vec.End && start >= 0 {
			loops, start = append(loops, p.Code[start:i]), -1
		}
	}
	return loops
}

// offsets returns the Imm of each instruction with the given op.
func (l loop) offsets(op vec.Op) (all []int64) {
	for _, in := range l {
		if in.Op == op {
			all = append(all, in.Imm)
		}
	}
	return all
}

func (l loop) count(op vec.Op) int { return len(l.offsets(op)) }

func negation(axes string, rows, columns int) *kernel.Kernel {
	b := kerneltest.New("ij", "", rows, columns)
	return b.Store(b.Apply(kernel.Neg, b.Load(f32, axes)), "ij")
}

func TestTextOfASum(t *testing.T) {
	b := kerneltest.New("i", "k", 16, 64)
	got := program(b.Store(b.Sum(b.Cast(b.Load(dtype.Int8, "ki"), dtype.Int32)), "i"), row(0, 16), &amd64.AVX512.Target, false).String()
	const want = `v = const 0x00000000 in every lane
v = move.int32x16 v
s = base arg0
s = offset s, 0
loop s = 64 times
  v = load.int8.int32x16 arg0[s+0]
  v = add.int32x16 v, v
  s = offset s, 16
end
s = base arg1
store.int32.uint32x16 arg1[s+0], v
`
	if regexp.MustCompile(`\b([vs])\d+`).ReplaceAllString(got, "$1") != want {
		t.Errorf("but for the registers' numbers, want\n%sgot\n%s", want, got)
	}
}

func TestProductBlockSharesItsLoads(t *testing.T) {
	eachTarget(t, func(t *testing.T, target *vec.Target, lanes int) {
		block := lower.Block{Lane: 1, Width: 2 * lanes, Jam: 0, Rows: 6, Chain: 512}
		loops := innermostLoops(program(kerneltest.Product("ik", "kj", 12, 4*lanes, 100), block, target, false))
		if len(loops) != 1 || loops[0].count(vec.Load) != 6+2 || loops[0].count(vec.Compute) != 6*2 || loops[0].count(vec.Move) != 0 {
			t.Errorf("the loops are %+v", loops)
		}
	})
}

func TestInvariantWorkLeavesTheLoop(t *testing.T) {
	eachTarget(t, func(t *testing.T, target *vec.Target, lanes int) {
		b := kerneltest.New("ij", "", 10, 10*lanes)
		k := b.Store(b.Apply(kernel.Mul, b.Load(f32, "ij"), b.Apply(kernel.Exp, b.Load(f32, "i"))), "ij")
		if l := innermostLoops(program(k, row(1, lanes), target, false))[0]; l.count(vec.Load) != 1 || l.count(vec.Compute) != 1 {
			t.Errorf("the loop is %+v", l)
		}
	})
}

func TestChainBoundsEveryLoopOfASum(t *testing.T) {
	eachTarget(t, func(t *testing.T, target *vec.Target, lanes int) {
		block := row(0, lanes)
		block.Chain = 16
		for of, want := range map[dtype.DType][]int64{f32: {16, 16, 16}, dtype.Int32: {4096}} { // integers do not round
			if got := loop(program(kerneltest.Sums(of, "ki", lanes, 4096), block, target, false).Code).offsets(vec.Loop); !slices.Equal(got, want) {
				t.Errorf("%v: the loops have %v trips, want %v", of, got, want)
			}
		}
	})
}

func TestPrefetches(t *testing.T) {
	eachTarget(t, func(t *testing.T, target *vec.Target, lanes int) {
		product := lower.Block{Lane: 1, Width: lanes, Jam: 0, Rows: 4, Chain: 512}
		for name, c := range map[string]struct {
			k        *kernel.Kernel
			block    lower.Block
			prefetch lower.Prefetch
			want     [][]int64 // the offsets in bytes that each innermost loop prefetches
		}{
			"distance":   {negation("ij", 1, 1024), row(1, 32), lower.Prefetch{Distance: 1024}, [][]int64{{1024, 1024 + 64}}},
			"next row":   {kerneltest.Softmax(8, 1024), row(1, 16), lower.Prefetch{Pattern: lower.NextRow}, [][]int64{nil, {4096, 0}, nil}},
			"next block": {kerneltest.Product("ik", "kj", 400, lanes, 100), product, lower.Prefetch{Pattern: lower.NextBlock}, [][]int64{{4096}}},
			"next run":   {negation("i j", 8, 64), row(1, 16), lower.Prefetch{Pattern: lower.NextRun}, [][]int64{{2 * 65 * 4, 2 * 64 * 4}}},
		} {
			if n := loop(program(c.k, c.block, target, false).Code).count(vec.Prefetch); n > 0 {
				t.Errorf("%s: %d prefetches that nobody asked for", name, n)
			}
			c.block.Prefetch = c.prefetch
			var got [][]int64
			for _, l := range innermostLoops(program(c.k, c.block, target, false)) {
				got = append(got, l.offsets(vec.Prefetch))
			}
			if !slices.EqualFunc(got, c.want, slices.Equal) {
				t.Errorf("%s: got %v, want %v", name, got, c.want)
			}
		}
	})
}

func TestSegmentsAreReadSideBySide(t *testing.T) {
	eachTarget(t, func(t *testing.T, target *vec.Target, lanes int) {
		block := row(1, lanes)
		block.Segments = 4
		got := innermostLoops(program(kerneltest.Sums(f32, "ik", 1, 4096), block, target, false))[0].offsets(vec.Load)
		if want := []int64{0, 4096, 8192, 12288}; !slices.Equal(got, want) {
			t.Errorf("the loop loads at %v, want %v", got, want)
		}
	})
}

func TestInterleavedLoopHasNoShuffles(t *testing.T) {
	eachTarget(t, func(t *testing.T, target *vec.Target, lanes int) {
		for _, interleaved := range []bool{false, true} {
			block := lower.Block{Lane: 1, Width: lanes, Jam: 0, Rows: 3, Chain: 1 << 20, Interleaved: interleaved}
			l := innermostLoops(program(kerneltest.Sums(f32, "ki", 3, 4096), block, target, false))[0]
			if l.count(vec.Load) != 3 || (l.count(vec.Shuffle) == 0) != interleaved {
				t.Errorf("interleaved: %v, with %d loads and %d shuffles", interleaved, l.count(vec.Load), l.count(vec.Shuffle))
			}
		}
	})
}

// A store that bypasses the caches faults unless it is aligned, as rows of 65 floats are not.
func TestOnlyAlignedStoresAreStreamed(t *testing.T) {
	eachTarget(t, func(t *testing.T, target *vec.Target, lanes int) {
		for columns, want := range map[int]int{64: 1, 65: 0} {
			if got := loop(program(negation("ij", 8, columns), row(1, lanes), target, true).Code).count(vec.Stream); got != want {
				t.Errorf("rows of %d have %d streamed stores, want %d", columns, got, want)
			}
		}
	})
}

func TestTransposedLoadsAreWholeRegisters(t *testing.T) {
	eachTarget(t, func(t *testing.T, target *vec.Target, lanes int) {
		l := innermostLoops(program(negation("ji", 64, 64), lower.Block{Lane: 1, Width: lanes, Jam: 0, Rows: lanes}, target, false))[0]
		strided := func(in vec.Instr) bool { return in.Op == vec.Load && in.Stride != 4 }
		if l.count(vec.Load) != lanes || slices.ContainsFunc(l, strided) {
			t.Errorf("the loop is %+v", l)
		}
	})
}
