package plan

import (
	"math"
	"slices"

	"github.com/weft/weft/driver/cpu/internal/lower"
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/sys/intmath"
)

// A recurrence has its members in the lanes, and its carries in registers. A tile is some steps of some
// members, so that no call is long however many steps there are. A task takes all the tiles of its
// members in order, and keeps their carries in the thread's memory from one to the next.

const (
	// loopCall is about how many instructions a tile of a recurrence has.
	loopCall = 4 * maxTask
	// maxCarriedBytes bounds the carries of a tile's members, which should stay in the L1 cache.
	maxCarriedBytes = 16 << 10
	// loopStripSteps is how many steps a tile has under ColumnStrips.
	loopStripSteps = 2 * stripRows
)

// Recurrence plans a kernel that has one. It has no options.
func Recurrence(k *kernel.Kernel, m Machine) *Plan {
	p := &planner{Plan: new(Plan), machine: m, workspace: len(k.Buffers)}
	n := nest{Kernel: p.expand(maskEnded(k))}
	for i := range k.Buffers {
		n.places = append(n.places, lower.Place{Buffer: i})
	}
	if n.Outer == 0 {
		n.Dims, n.Outer = slices.Insert(n.Dims, 0, 1), 1
		for i := range n.Accesses {
			n.Accesses[i].Strides = slices.Insert(n.Accesses[i].Strides, 0, 0)
		}
	}
	s := scheduleLoop(n.Kernel, m)
	if n.Recurrence.While {
		n.Dims[n.Outer] = s.Tile[n.Outer]
	}
	stage, facts := newStage(n.Kernel, s), n.Facts()
	if n.Recurrence.While {
		stage.Steps = math.MaxInt
	}
	stage.Run = stage.Steps
	for edges := range stage.shapes() {
		stage.Variants = append(stage.Variants, p.newTile(n, &stage, edges).loopVariant(&stage, facts))
	}
	p.Stages = []Stage{stage}
	return p.Plan
}

// maskEnded returns k, unless it is a while loop whose members end at different steps. They then run
// together until the last has ended, and a step must do nothing to one that ended earlier.
func maskEnded(k *kernel.Kernel) *kernel.Kernel {
	if !k.Recurrence.While {
		return k
	}
	if facts, flag := k.Facts(), k.Recurrence.Carries[0]; (facts[flag.Init].Varies|facts[flag.Next].Varies)&k.OuterDims() == 0 {
		return k
	}
	var b kernel.Builder
	running, renamed := b.Carried(dtype.Bool, 0), make([]kernel.Value, len(k.Body)+1)
	for i, in := range k.Body {
		for j, arg := range in.Args {
			in.Args[j] = renamed[arg]
		}
		if in.Op == kernel.Check {
			in.Args[0] = b.Implies(running, in.Args[0])
		}
		renamed[i+1] = b.Emit(in)
	}
	masked := k.Clone()
	for i, c := range k.Recurrence.Carries {
		next := renamed[c.Next]
		masked.Recurrence.Carries[i] = kernel.Carry{Init: renamed[c.Init], Next: b.Apply(kernel.Select, running, next, b.Carried(b.Type(next), i))}
	}
	for i, s := range k.Stores {
		masked.Stores[i].Value = renamed[s.Value]
	}
	masked.Body = b.Body
	return masked
}

// scheduleLoop chooses the block and the tiles of an expanded recurrence.
func scheduleLoop(k *kernel.Kernel, m Machine) Schedule {
	members, steps := k.Points()
	cost := k.StepCost()
	s := Schedule{Block: lower.Block{Lane: loopLane(k, m), Jam: lower.None, Rows: 1}, Tile: slices.Repeat([]int{1}, len(k.Dims))}
	s.Width = loopWidth(k, m, s.Lane, cost)
	length, unit := k.Dims[s.Lane], m.Lanes(4)
	if s.Width > unit {
		s.Strategies = s.Strategies.With(WideBlocks)
	}
	const usualSteps = 16 // a guess, for the size of a while loop's tasks
	if s.Cost = float64(members/length*intmath.CeilDiv(length, unit)) * float64(steps) * float64(cost); k.Recurrence.While {
		s.Cost, steps = math.MaxInt64, usualSteps
	}

	// A short loop needs many members in a tile to make up a task.
	blockCost, carried := cost*s.Width/unit, 0
	for _, c := range k.Recurrence.Carries {
		carried += k.Body.At(c.Init).Type.Size()
	}
	wanted, mostSteps := max(maxTask/blockCost/steps, 1)*s.Width, math.MaxInt
	if stepsDownColumns(k, m, &s) {
		s.Strategies = s.Strategies.With(ColumnStrips)
		wanted, mostSteps = intmath.CeilDiv(length, intmath.CeilDiv(max(m.Cores, 1), members/length)), loopStripSteps
		wanted = min(wanted+s.Width-1, stripBytes/4, loopCall/stripRows/blockCost*s.Width)
	}
	wanted = max(min(wanted, maxCarriedBytes/max(carried, 1)), s.Width)
	s.Tile[s.Lane] = balanced(length, wanted, s.Width)
	blocks := intmath.CeilDiv(s.Tile[s.Lane], s.Width)
	for d := k.Outer - 1; d >= 0 && s.Tile[s.Lane] == length; d-- {
		if d != s.Lane {
			s.Tile[d] = balanced(k.Dims[d], wanted/s.Width/blocks, 1)
			blocks *= s.Tile[d]
		}
	}

	const fewestSteps = 2 // so that a while loop has a counter
	if s.Tile[k.Outer] = min(max(loopCall/(blocks*blockCost), fewestSteps), mostSteps); !k.Recurrence.While {
		s.Tile[k.Outer] = evenRun(steps, s.Tile[k.Outer])
	}
	return s
}

// evenRun returns how many of n steps to take at a time, which is most or somewhat fewer.
// A divisor of n is best, since a shorter tile at the end needs a routine of its own.
func evenRun(n, most int) int {
	const tries = 1 << 12
	for run := min(n, most); run > max(min(n, most)/2, most-tries); run-- {
		if n%run == 0 {
			return run
		}
	}
	return min(n, most)
}

// loopLane returns the outer dimension along which the members fill the lanes best, and lie closest in memory.
func loopLane(k *kernel.Kernel, m Machine) (lane int) {
	least := math.Inf(1)
	for d, n := range k.Dims[:k.Outer] {
		cost := k.StepCost()
		for _, a := range k.Accesses {
			if a.Strides[k.Outer] != 0 && intmath.Abs(a.Strides[d]) > 1 {
				cost += min(n, m.Lanes(4))
			}
		}
		if each := float64(cost*intmath.CeilDiv(n, m.Lanes(4))) / float64(n); each <= least {
			lane, least = d, each
		}
	}
	return lane
}

// loopWidth returns the lanes of a block. Each step waits for the one before, so only
// more members can keep the processor busy. But their carries should stay in registers.
func loopWidth(k *kernel.Kernel, m Machine, lane, cost int) int {
	unit, registers := m.Lanes(4), 0
	if !m.Shuffles { // an interpreter gains nothing from more registers
		return unit
	}
	facts := k.Facts()
	for _, c := range k.Recurrence.Carries {
		if (facts[c.Init].Varies | facts[c.Next].Varies).Has(lane) {
			registers += k.Body.At(c.Init).Type.Size() / 4
		}
	}
	members, _ := k.Points()
	units := 1
	for units < wideRegisters && 2*units*registers <= m.Registers*3/4 && 2*units*cost <= 2*maxCode &&
		units*unit < k.Dims[lane] && 2*units*unit*max(m.Cores, 1) <= members {
		units *= 2
	}
	return units * unit
}

// stepsDownColumns reports whether a block that took all its steps at once would touch a narrow
// strip of many long rows, which no hardware prefetcher follows.
func stepsDownColumns(k *kernel.Kernel, m Machine, s *Schedule) bool {
	return k.Dims[s.Lane] > s.Width && k.Dims[k.Outer] > loopStripSteps && slices.ContainsFunc(k.Accesses, func(a kernel.Access) bool {
		along, down := intmath.Abs(a.Strides[s.Lane]), intmath.Abs(a.Strides[k.Outer])
		return a.Buffer != kernel.NoBuffer && along != 0 && along < down && k.Footprint(&a)*k.Buffers[a.Buffer].Size() > m.L2/4
	})
}

// loopVariant adds the routines for a tile of a recurrence. The first sets the carries in the
// thread's memory, the second takes the tile's steps, and the third stores the final results.
// The facts are those of the kernel before it was cut into tiles.
func (t *tile) loopVariant(stage *Stage, facts []kernel.Fact) (v Variant) {
	each, final := t.LoopStores()
	var inits, lasts []kernel.Store
	loads := make([]kernel.Instr, len(t.Recurrence.Carries))
	for i, c := range t.Recurrence.Carries {
		element := t.Body.At(c.Init).Type
		strides, size := t.layOut(t.OuterDims(), t.block.Lane)
		place := t.local(element, size)
		if i == 0 && t.Recurrence.While {
			stage.Running.Start, stage.Running.End = place.Offset, t.locals
		}
		access := t.addBuffer(element, place, strides)
		place.Uniform = !(facts[c.Init].Varies | facts[c.Next].Varies).Has(stage.Lane)
		loads[i] = t.load(t.addBuffer(element, place, strides))
		t.Body = append(t.Body, kernel.Instr{Op: kernel.Carried, Type: element, Imm: uint64(i)})
		inits, lasts = append(inits, kernel.Store{Access: access, Value: c.Init}), append(lasts, kernel.Store{Access: access, Value: kernel.Value(len(t.Body))})
	}
	t.Locals = max(t.Locals, t.locals)

	add := func(k *kernel.Kernel, stores []kernel.Store) int {
		k.Stores = stores
		k.Prune()
		return t.add(lower.Nest{Kernel: k, Places: t.places, Given: t.given, Block: t.block})
	}
	outsideLoop := func(stores []kernel.Store) []int {
		if len(stores) == 0 {
			return nil
		}
		k := t.Clone()
		for i, in := range k.Body {
			if in.Op == kernel.Carried {
				k.Body[i] = loads[in.Imm]
			}
		}
		k.Recurrence = nil
		k.Reorder(layout.Span(0, k.Outer), k.Outer)
		return []int{add(k, stores)}
	}
	v.Start, v.Finish = outsideLoop(inits), outsideLoop(final)
	for i, load := range loads {
		t.Body = append(t.Body, load)
		t.Recurrence.Carries[i].Init = kernel.Value(len(t.Body))
	}
	v.Main = add(t.Kernel, append(each, lasts...))
	return v
}
