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

// Options are the choices that a tuner can make for a kernel's first stage. The planner
// derives the rest, so any options that a Space accepts are safe and give the right results.
type Options struct {
	// The block: see lower.Block.
	Lane, Width, Jam, Rows int
	Unroll                 int
	// Prefetch is the distance in bytes for the strategy Prefetched, or 0.
	Prefetch int
	// Grain and Panel scale, as powers of two, the size of a task and that of the
	// part of a product's operand that stays in the cache.
	Grain, Panel int
	// Pack and Stream are 1 to allow packing, and stores that bypass the caches.
	Pack, Stream int
	// Threads is the most threads that share a launch, or 0 for all.
	Threads int
	// Off holds the tunable strategies that must not be used.
	Off Strategies
}

// knob is a numeric option, with the few values that it can take for any kernel.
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

// Params returns the options by name. A strategy that is off is a parameter with the
// value 0. The others are left out, so a record need not know of every strategy.
func (o Options) Params() driver.Params {
	params := make(driver.Params)
	for _, k := range o.knobs() {
		params[k.name] = *k.field
	}
	for s := range strategyCount {
		if o.Off.Has(s) {
			params[strategies[s].name] = 0
		}
	}
	return params
}

// Space is the options of one implementation for one kernel.
type Space struct {
	Implementation string
	Default        Options

	*costs
	form
	blocks []Schedule // with their costs, and no tiles
}

// NewSpace returns the space of the first accelerator that takes k, or else of the generic implementation.
func NewSpace(k *kernel.Kernel, m Machine, accelerators []string) *Space {
	space := cheapestForm(k, m)
	space.Implementation = driver.Implementation(accelerators, k, func() bool { return space.isProductBlock(&cheapest(space.blocks).Block) })
	space.blocks = slices.DeleteFunc(space.blocks, func(b Schedule) bool { return !space.has(&b.Block) })
	space.Default = space.withBlock(Options{Unroll: lower.MaxShuffledStride, Pack: 1}, cheapest(space.blocks).Block)
	if space.outgrowsCache() {
		space.Default.Stream = 1
	}
	return space
}

// has reports whether a block belongs to the space's implementation. Lanes along contiguous rows
// belong to the contiguous one, so the generic one has them only if there are too few rows to give each lane its own.
func (space *Space) has(b *lower.Block) bool {
	const tooFew = 4
	switch outer, _ := space.k.Points(); {
	case space.isProductBlock(b) != (space.Implementation == driver.Product):
		return false
	case space.Implementation == driver.Generic && space.k.ReducesContiguous() && b.Lane >= space.k.Outer:
		return outer < tooFew && b.Width == space.Lanes(4)
	}
	return true
}

func (*Space) withBlock(o Options, b lower.Block) Options {
	o.Lane, o.Width, o.Jam, o.Rows = b.Lane, b.Width, b.Jam, b.Rows
	return o
}

// Parse returns the options that params name, if they are in the space.
func (space *Space) Parse(params driver.Params) (o Options, err error) {
	for _, k := range o.knobs() {
		if *k.field = params[k.name]; k.values != nil && !slices.Contains(k.values, *k.field) {
			return o, fault.New(fault.Argument, "%s cannot be %d", k.name, *k.field)
		}
	}
	for id := range strategyCount {
		if _, named := params[strategies[id].name]; named && strategies[id].tunable {
			o.Off = o.Off.With(id)
		}
	}
	switch {
	case !maps.Equal(o.Params(), params):
		return o, fault.New(fault.Argument, "the parameters are not those of the CPU driver")
	case !slices.ContainsFunc(space.blocks, func(b Schedule) bool { return space.withBlock(o, b.Block) == o }):
		return o, fault.New(fault.Argument, "the %s implementation has no such block for the kernel", space.Implementation)
	case !space.demands(o).within(space.demands(space.Default), space.L2):
		return o, fault.New(fault.Argument, "the kernel's calls would be too long, or its scratch memory too large")
	}
	return o, nil
}

// shortlist returns the blocks that are worth a trial, from the cheapest.
func (space *Space) shortlist() []Schedule {
	const most = 12
	byCost := slices.SortedStableFunc(slices.Values(space.blocks), func(a, b Schedule) int { return cmp.Compare(a.Cost, b.Cost) })
	usual := slices.IndexFunc(byCost, func(b Schedule) bool { return space.withBlock(space.Default, b.Block) == space.Default })
	return byCost[:min(len(byCost), max(most, usual+1))]
}

// Near returns the options that differ from o in the block or in one other way. Some may
// lead to the same plan, or be refused by Parse. Threads stays below workers.
func (space *Space) Near(o Options, workers int) []Options {
	var blocks []Options
	for _, b := range space.shortlist() {
		if other := space.withBlock(o, b.Block); other != o {
			blocks = append(blocks, other)
		}
	}
	others := append(o.otherKnobs(workers), space.otherStrategies(o)...)

	var near []Options // the two lists take turns
	for i := range max(len(blocks), len(others)) {
		for _, list := range [][]Options{blocks, others} {
			if i < len(list) {
				near = append(near, list[i])
			}
		}
	}
	return near
}

// otherKnobs returns o with one knob changed: each knob's first value, then each one's second, and so on.
func (o Options) otherKnobs(workers int) (all []Options) {
	const mostValues = 7
	other := o
	for choice := range mostValues {
		for _, k := range other.knobs() {
			if choice < len(k.values) {
				if *k.field = k.values[choice]; other.Threads < workers && other != o {
					all = append(all, other)
				}
				other = o
			}
		}
	}
	return all
}

// otherStrategies returns o with one strategy turned off that it uses, or one allowed again that it has off.
func (space *Space) otherStrategies(o Options) (all []Options) {
	relevant := space.Schedule(o).Strategies | o.Off
	for id := range strategyCount {
		if other := o; strategies[id].tunable && relevant.Has(id) {
			other.Off ^= 1 << id
			all = append(all, other)
		}
	}
	return all
}
