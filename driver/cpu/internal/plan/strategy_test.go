package plan

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"testing"

	"github.com/weft/weft/driver/cpu/internal/amd64"
	"github.com/weft/weft/driver/cpu/internal/arm64"
	"github.com/weft/weft/driver/cpu/internal/kerneltest"
	"github.com/weft/weft/driver/cpu/internal/lower"
	"github.com/weft/weft/internal/backend/driver"
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/sys/fault"
)

// Nothing in this package's tests runs generated code, so they give the same answers on any host.
var machines = []Machine{
	{Target: &amd64.AVX512.Target, L2: 1 << 20, L3: 32 << 20, Cores: 8},
	{Target: &amd64.AVX2.Target, L2: 512 << 10, L3: 16 << 20, Cores: 8},
	{Target: &arm64.NEON.Target, L2: 1 << 20, L3: 8 << 20, Cores: 8},
}

const f32 = dtype.Float32

func eachMachine(t *testing.T, test func(*testing.T, Machine)) {
	for _, m := range machines {
		t.Run(m.Name, func(t *testing.T) { test(t, m) })
	}
}

func defaultPlan(k *kernel.Kernel, m Machine) *Plan {
	space := NewSpace(k, m, nil)
	return space.Plan(space.Default)
}

// elementwise returns the kernel that applies some functions in turn to n floats.
func elementwise(n int, ops ...kernel.Op) *kernel.Kernel {
	b := kerneltest.New("i", "", n)
	v := b.Load(f32, "i")
	for _, op := range ops {
		v = b.Apply(op, v)
	}
	return b.Store(v, "i")
}

func transpose(n int) *kernel.Kernel {
	b := kerneltest.New("ij", "", n, n)
	return b.Store(b.Apply(kernel.Add, b.Load(f32, "ij"), b.Load(f32, "ji")), "ij")
}

func scanDown(rows, columns int) *kernel.Kernel {
	b := kerneltest.New("i", "k", columns, rows)
	return b.Store(b.Scan(b.Load(f32, "ki")), "ki")
}

// scaledChains has the form of a vector times grouped weights, which lie in panels.
func scaledChains(width int) *kernel.Kernel {
	b := kerneltest.New("pj", "gw", 64, width, 32, 4)
	word, sum := b.Load(dtype.Int32, "pgwj"), b.Load(f32, "g")
	for i := range 4 {
		code := b.Cast(b.Apply(kernel.And, word, b.Const(dtype.Int(15<<(4*i)).To(dtype.Int32))), f32)
		sum = b.Apply(kernel.MulAdd, code, b.Load(f32, "gw"), sum)
	}
	return b.Store(b.Dot(sum, b.Load(f32, "pgj")), "pj")
}

func count(n int) *kernel.Kernel {
	b := kerneltest.New("", "k", n)
	return b.Store(b.Sum(b.Cast(b.Load(dtype.Uint8, "k"), dtype.Uint64)), "")
}

func scatter(n int) *kernel.Kernel {
	b := kerneltest.New("", "k", n)
	offset := b.Load(dtype.Int64, "k")
	k := b.Store(b.Load(f32, "k"), "")
	k.Stores[0].Offset = offset
	return k
}

func depthwise(size int, channelsLast bool) *kernel.Kernel {
	return kerneltest.Conv{
		Images: 1, Groups: 32, Channels: 1, Filters: 1, Height: 48, Width: 48, Size: size, Padding: size / 2, ChannelsLast: channelsLast, Weights: "oijcg",
	}.Kernel()
}

// choices gives the strategies of each kernel's first stage. Each large kernel
// has a neighbour that is too small, or of the wrong shape, for its strategy.
var choices = []struct {
	name string
	k    *kernel.Kernel
	want string
	neon string // if it differs
}{
	{name: "short map", k: elementwise(1000, kernel.Neg)},
	{name: "long map", k: elementwise(1<<17, kernel.Tanh), want: "wide-blocks"},
	{name: "long body", k: elementwise(1<<14, kernel.Erfinv, kernel.Log1p, kernel.Sin), want: "wide-blocks"},
	{name: "long body on few points", k: elementwise(1<<13, kernel.Erfinv, kernel.Log1p, kernel.Sin)},
	{name: "huge map", k: elementwise(1<<24, kernel.Neg), want: "wide-blocks, streamed"},
	{name: "small transpose", k: transpose(128)},
	{name: "large transpose", k: transpose(800), want: "wide-blocks, packed, transposed-tiles"},
	{name: "scatter", k: scatter(1 << 20), want: "ordered-scatter"},

	{name: "row sums", k: kerneltest.Sums(f32, "ik", 512, 512)},
	{name: "huge sum", k: kerneltest.Sums(f32, "ik", 1, 1<<24), want: "row-segments"},
	{name: "small column sums", k: kerneltest.Sums(f32, "ki", 256, 64)},
	{name: "column sums", k: kerneltest.Sums(f32, "ki", 4096, 4096), want: "column-strips"},
	{name: "huge column sums", k: kerneltest.Sums(f32, "ki", 1<<18, 8192), want: "column-strips, cascaded-totals"},
	{name: "sums of three columns", k: kerneltest.Sums(f32, "ki", 3, 1<<16), want: "interleaved-columns"},
	{name: "chains of multiply-adds", k: scaledChains(64), want: "wide-blocks, panel-prefetch"},
	{name: "count", k: count(1 << 16), want: "small-lanes, narrow-sums"},
	{name: "small scan", k: scanDown(64, 64)},
	{name: "scan down long columns", k: scanDown(2048, 512), want: "carried-scan"},
	{name: "small softmax", k: kerneltest.Softmax(16, 1024), want: "cached-rows"},
	{name: "large softmax", k: kerneltest.Softmax(512, 1024), want: "next-row-prefetch, cached-rows"},

	{name: "small product", k: kerneltest.Product("ik", "kj", 64, 64, 64), want: "panels"},
	{name: "product", k: kerneltest.Product("ik", "kj", 1024, 1024, 1024), want: "packed, panels", neon: "packed, panels, streamed"},
	{name: "deep product", k: kerneltest.Product("ik", "kj", 512, 512, 16384), want: "packed, depth-blocks"},
	{name: "product with few rows", k: kerneltest.Product("ik", "kj", 4, 2048, 2048), want: "depth-blocks"},
	{name: "product with a long table", k: kerneltest.Product("ik", "kj", 20_000, 32, 256), want: "panels, next-block-prefetch", neon: "panels, next-block-prefetch, streamed"},
	{name: "product of bytes", k: narrow(dtype.Int8, dtype.Int8, "jk", 256, 256, 512), want: "dot-products, packed, packed-prologues, panels", neon: "packed, panels"},
	{name: "product with few rows, packed beforehand", k: kerneltest.Panels(4, 64, 64, 1024), want: "panels, panel-prefetch"},
	{name: "quantized product", k: kerneltest.Quantized("kj", 256, 512, 512), want: "packed, packed-prologues, panels"},
	{name: "quantized product, transposed", k: kerneltest.Quantized("jk", 256, 512, 512), want: "packed, packed-prologues, panels"},
	{name: "quantized product with few rows", k: kerneltest.Quantized("kj", 3, 2048, 2048), want: "depth-blocks"},

	{name: "depthwise convolution", k: depthwise(3, false), want: "peeled-edges"},
	{name: "depthwise convolution, channels last", k: depthwise(3, true), want: "peeled-edges"},
	{name: "depthwise convolution with a large window", k: depthwise(7, false), want: "footprints, window-rows"},
	{name: "convolution with no padding", k: kerneltest.Conv{Images: 1, Channels: 16, Filters: 24, Height: 50, Width: 50, Size: 3}.Kernel(), want: "footprints, window-rows"},
	{name: "strided rows, packed beforehand", k: kerneltest.PanelsByColumns(66, 20, 32, 960), want: "packed, resident-rows, panel-prefetch"},
	{name: "convolution", k: kerneltest.Conv{Images: 1, Channels: 16, Filters: 24, Height: 48, Width: 48, Size: 3, Padding: 1}.Kernel(), want: "footprints, window-rows"},
}

func TestStrategies(t *testing.T) {
	eachMachine(t, func(t *testing.T, m Machine) {
		chosen := Strategies(0).With(Prefetched).With(WinogradSquares) // only a tuner chooses the first, and the second has its own plan
		if len(m.Dots) == 0 {
			chosen = chosen.With(DotProducts)
		}
		for _, c := range choices {
			want := c.want
			if m.Name == "neon" {
				want = cmp.Or(c.neon, want)
			}
			s := defaultPlan(c.k, m).Stages[0]
			if chosen |= s.Strategies; s.Strategies.String() != want {
				t.Errorf("%s: got %q with tiles of %v and %+v, want %q", c.name, s.Strategies, s.Tile, s.Block, want)
			}
		}
		if missed := (1<<strategyCount - 1) &^ chosen; missed != 0 {
			t.Errorf("no case has %v", missed)
		}
	})
}

func TestFewRowsReadEachPanelOnce(t *testing.T) {
	widths := map[string][]int{"avx512": {64, 48, 32}, "avx2": {16, 24}, "neon": {16}}
	eachMachine(t, func(t *testing.T, m Machine) {
		for _, width := range widths[m.Name] {
			for _, rows := range []int{1, 2, 4, 16} {
				k := kerneltest.Panels(rows, 12, width, 384)
				k.Simplify()
				p := defaultPlan(k, m)
				s := p.Stages[0]
				if s.Tile[k.Outer-1] != width || rows > 1 && s.Tile[0] != rows || rows == 1 && s.Width != width || s.Tasks() < 3 || len(p.Stages) > 1 {
					t.Errorf("%d rows by panels of %d: %d stages, the first with %d tiles of %v and %+v", rows, width, len(p.Stages), s.Tasks(), s.Tile, s.Block)
				}
			}
		}
	})
}

func TestStacksOfMatricesAreNotTakenForPanels(t *testing.T) {
	stack := func(left string, count, rows, columns, depth int) *kernel.Kernel {
		b := kerneltest.New("nij", "k", count, rows, columns, depth)
		k := b.Store(b.Dot(b.Load(f32, left), b.Load(f32, "nkj")), "nij")
		k.Simplify()
		return k
	}
	eachMachine(t, func(t *testing.T, m Machine) {
		for name, k := range map[string]*kernel.Kernel{
			"on both sides":            stack("nik", 8192, 8, 16, 8),
			"narrower than a register": stack("ik", 30000, 3, 3, 3),
		} {
			if c := newCosts(k, 0, m); c.readsPanelsWith(&lower.Block{Lane: k.Outer - 1}) {
				t.Errorf("a stack %s counts as panels", name)
			}
			if s := defaultPlan(k, m).Stages[0]; s.Tasks() > 512 {
				t.Errorf("a stack %s takes %d tasks", name, s.Tasks())
			}
		}
		if s := defaultPlan(stack("ik", 512, 1, 64, 64), m).Stages[0]; s.Lane != 1 {
			t.Errorf("a vector times a stack has the block %+v, whose lanes cut across the rows", s.Block)
		}
	})
}

func TestTunerCanTurnStrategiesOff(t *testing.T) {
	eachMachine(t, func(t *testing.T, m Machine) {
		var tried Strategies
		for _, c := range choices {
			space := NewSpace(c.k, m, nil)
			for _, o := range space.Near(space.Default, m.Cores) {
				if o.Off == 0 {
					continue
				}
				before, after := space.Schedule(space.Default), space.Schedule(o)
				if before.Strategies&o.Off == 0 || after.Strategies&o.Off != 0 || before.Block == after.Block && slices.Equal(before.Tile, after.Tile) {
					t.Errorf("%s: without %v, %+v becomes %+v", c.name, o.Off, before, after)
				}
				if parsed, err := space.Parse(o.Params()); err == nil && parsed == o {
					tried |= o.Off
				}
			}
		}
		for id := range strategyCount {
			if tried.Has(id) != strategies[id].tunable {
				t.Errorf("%s is tunable: %v, but a record that turns it off was accepted: %v", strategies[id].name, strategies[id].tunable, tried.Has(id))
			}
		}
	})
}

// The first release's records have these eleven parameters, and name no strategy.
func TestRecordsNeedNotNameStrategies(t *testing.T) {
	released := driver.Params{
		"lane": 0, "width": 64, "jam": -1, "rows": 1, "unroll": 4, "prefetch": 256, "grain": 1, "panel": 0, "pack": 1, "stream": 0, "threads": 2,
	}
	space := NewSpace(kerneltest.Sums(f32, "ki", 4096, 4096), machines[0], nil)
	o, err := space.Parse(released)
	if s := space.Schedule(o); err != nil || !maps.Equal(o.Params(), released) || s.Strategies.String() != "column-strips, prefetched" || s.Prefetch.Distance != 256 {
		t.Errorf("got %+v, %v", s, err)
	}
	for name, value := range map[string]int{"column-strips": 1, "panels": 0, "cascaded-totals": 0} {
		params := maps.Clone(released)
		params[name] = value
		if _, err := space.Parse(params); !errors.Is(err, fault.Argument) {
			t.Errorf("%s=%d gives %v", name, value, err)
		}
	}
}

// With more, the two sums that each register has would spill, and the kernel would take twice as long.
// The registers lie along one panel as far as they can, or two tasks would each read every other cache line of it.
func TestChainsOfOneRowGetFourRegisters(t *testing.T) {
	eachMachine(t, func(t *testing.T, m Machine) {
		for _, width := range []int{64, 32} {
			b, lanes := defaultPlan(scaledChains(width), m).Stages[0].Block, wideRegisters*m.Lanes(4)
			if b.Rows*b.Width != lanes || b.Width != min(width, lanes) {
				t.Errorf("for panels of %d, the block is %d×%d", width, b.Rows, b.Width)
			}
		}
	})
}
