package plan

import (
	"cmp"
	"maps"
	"slices"

	"github.com/weft/weft/driver/cpu/internal/lower"
	"github.com/weft/weft/internal/backend/driver"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/sys/fault"
)

// Options are the choices that a tuner can make for a kernel's first stage. The
// planner derives the rest, so any that a Space accepts is safe and right.
type Options struct {
	// The block, which is the strategy: see lower.Block.
	Lane, Width, Jam, Rows int
	Unroll                 int
	Prefetch               int
	// Grain and Panel scale, as powers of two, the size of a task and that of the
	// part of a product's operand that stays in the cache.
	Grain, Panel int
	// Pack and Stream are 1 to allow those.
	Pack, Stream int
	// Threads is the most that share a launch, or 0 for all.
	Threads int
}

// knob is an option that takes one of a few values whatever the kernel is.
type knob struct {
	name   string
	field  *int
	values []int // nil for the parts of the block
}

func (o *Options) knobs() []knob {
	return []knob{
		{"lane", &o.Lane, nil}, {"width", &o.Width, nil}, {"jam", &o.Jam, nil}, {"rows", &o.Rows, nil},
		{"stream", &o.Stream, []int{0, 1}},
		{"threads", &o.Threads, []int{0, 1, 2, 4, 8, 16, 32}},
		{"grain", &o.Grain, []int{0, 2, -2, 1, -1, 3, -3}},
		{"pack", &o.Pack, []int{0, 1}},
		{"prefetch", &o.Prefetch, []int{0, 1024, 256, 4096}},
		{"panel", &o.Panel, []int{0, 1, -1, -2}},
		{"unroll", &o.Unroll, []int{0, 4, lower.MaxShuffledStride}},
	}
}

// Params returns the options by name.
func (o Options) Params() driver.Params {
	params := make(driver.Params)
	for _, k := range o.knobs() {
		params[k.name] = *k.field
	}
	return params
}

// Space is the options of one implementation for one kernel.
type Space struct {
	Implementation string
	Default        Options

	*costs
	blocks []Schedule // with their costs, and no tiles
}

// NewSpace returns that of the first accelerator that takes k, or else the generic one.
func NewSpace(k *kernel.Kernel, m Machine, accelerators []string) *Space {
	n := nest{Kernel: k.Clone()}
	n.ensureDim(0)
	s := &Space{costs: newCosts(n.Kernel, 0, m)}
	s.blocks = s.costs.blocks(true)
	s.Implementation = driver.Implementation(accelerators, k, func() bool { return s.multiplies(&cheapest(s.blocks).Block) })
	s.blocks = slices.DeleteFunc(s.blocks, func(b Schedule) bool { return !s.has(&b.Block) })
	s.Default = s.withBlock(Options{Unroll: lower.MaxShuffledStride, Pack: 1}, cheapest(s.blocks).Block)
	if s.outgrowsCache() {
		s.Default.Stream = 1
	}
	return s
}

// has reports whether the implementation works in blocks of a shape. The generic
// one gives each lane a row of its own, unless the rows are too few or are not
// what the contiguous one is for.
func (s *Space) has(b *lower.Block) bool {
	const tooFew = 4
	switch outer, _ := s.k.Points(); {
	case s.multiplies(b) != (s.Implementation == driver.Product):
		return false
	case s.Implementation == driver.Generic && s.k.ReducesContiguous() && b.Lane >= s.k.Outer:
		return outer < tooFew && b.Width == s.Lanes(4)
	}
	return true
}

func (*Space) withBlock(o Options, b lower.Block) Options {
	o.Lane, o.Width, o.Jam, o.Rows = b.Lane, b.Width, b.Jam, b.Rows
	return o
}

// Parse returns the options that params name, if they are in the space.
func (s *Space) Parse(params driver.Params) (o Options, err error) {
	for _, k := range o.knobs() {
		if *k.field = params[k.name]; k.values != nil && !slices.Contains(k.values, *k.field) {
			return o, fault.New(fault.Argument, "%s cannot be %d", k.name, *k.field)
		}
	}
	switch {
	case !maps.Equal(o.Params(), params):
		return o, fault.New(fault.Argument, "the parameters are not those of the CPU driver")
	case !slices.ContainsFunc(s.shortlist(), func(b Schedule) bool { return s.withBlock(o, b.Block) == o }):
		return o, fault.New(fault.Argument, "the %s implementation has no such block for the kernel", s.Implementation)
	case !s.demands(o).within(s.demands(s.Default), s.L2):
		return o, fault.New(fault.Argument, "the kernel's calls would be too long, or its scratch memory too large")
	}
	return o, nil
}

// shortlist returns the blocks that options can have, from the cheapest.
func (s *Space) shortlist() []Schedule {
	const most = 12
	byCost := slices.SortedStableFunc(slices.Values(s.blocks), func(a, b Schedule) int { return cmp.Compare(a.Cost, b.Cost) })
	usual := slices.IndexFunc(byCost, func(b Schedule) bool { return s.withBlock(s.Default, b.Block) == s.Default })
	return byCost[:min(len(byCost), max(most, usual+1))]
}

// Near returns the options that differ from o in the block or in one other way.
// Some may come to the same plan, or be refused by Parse. Threads stays below workers.
func (s *Space) Near(o Options, workers int) []Options {
	var lanes [2][]Options // other blocks and other knobs, which then take turns
	for _, b := range s.shortlist() {
		lanes[0] = append(lanes[0], s.withBlock(o, b.Block))
	}
	other := o
	for choice := range 7 {
		for _, k := range other.knobs() {
			if choice < len(k.values) {
				if *k.field = k.values[choice]; other.Threads < workers {
					lanes[1] = append(lanes[1], other)
				}
				other = o
			}
		}
	}
	var near []Options
	for i := range lanes {
		lanes[i] = slices.DeleteFunc(lanes[i], func(other Options) bool { return other == o })
	}
	for i := range max(len(lanes[0]), len(lanes[1])) {
		for _, lane := range lanes {
			if i < len(lane) {
				near = append(near, lane[i])
			}
		}
	}
	return near
}

// Schedule returns what the options come to.
func (s *Space) Schedule(o Options) Schedule {
	schedule := s.sized(lower.Block{Lane: o.Lane, Width: o.Width, Jam: o.Jam, Rows: o.Rows}, o.Unroll, o.Pack == 1)
	schedule.Prefetch, schedule.Stream, schedule.Threads = o.Prefetch, o.Stream == 1 && !s.k.Scatters(), o.Threads
	schedule.Ahead = s.waitsForRows(&schedule.Block)
	schedule.NextRows = s.sweepsRows(&schedule)
	schedule.Crossed = slices.ContainsFunc(s.moves, func(m move) bool { return slices.Contains(schedule.Packs, m.index) && s.crosses(&schedule.Block, &m) })
	s.cut(&schedule, o.Grain, o.Panel)
	schedule.Interleaved = s.interleaves(&schedule)
	schedule.Streams = s.streams(&schedule)
	if outer, inner := s.tiles(&schedule); outer == 1 && inner <= schedule.Run {
		schedule.Threads = 0 // there is one task
	}
	return schedule
}
