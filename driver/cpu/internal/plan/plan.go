// Package plan decides how a kernel runs on a CPU. It takes a kernel, a [Machine] and
// [Options], and returns a [Plan]: stages of tasks, and the smaller kernels that those call,
// ready for package lower. It generates no code and knows nothing of the host. It may import
// lower and vec, the kernel form and its expansion, the driver interface, and intmath.
//
// The planner works in three steps:
//
//  1. It picks a block, which is what one trip of the innermost loop computes in
//     registers, by estimating the cost of each candidate (block.go, cost.go).
//  2. It goes through the table of strategies (strategy.go). Among other things these cut the
//     kernel's box into tiles, each of which is one call of generated code.
//  3. It rewrites the kernel for a tile (tile.go), and adds kernels that pack operands
//     (pack.go) and merge partial results (split.go).
//
// For example, the column sums of a (1000, 100) matrix could have blocks of 64 columns and tiles of
// 250 rows. A first stage would then leave four partial sums of each column, and a second would add them.
//
// A loop is planned by itself, in recurrence.go.
//
// Tiles at the far edges may be shorter. They get routines of their own, so that
// every length in a routine is a constant.
package plan

import (
	"cmp"
	"slices"

	"github.com/weft/weft/driver/cpu/internal/lower"
	"github.com/weft/weft/driver/cpu/internal/vec"
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/lower/expand"
)

// Plan is a kernel as stages that run one after the other.
type Plan struct {
	Stages    []Stage
	Routines  []lower.Nest
	Workspace int64 // bytes of the argument after the kernel's own
	Locals    int64 // bytes that each thread needs
}

// Streams reports whether any stage has stores that need aligned buffers.
func (p *Plan) Streams() bool {
	return slices.ContainsFunc(p.Stages, func(s Stage) bool { return s.Strategies.Has(Streamed) })
}

// Stage is a grid of tiles. A task takes one position along the outer axes, and a
// run of positions along the inner ones. Frame.Origin holds the number of the run,
// and then the tile's position along each axis.
type Stage struct {
	Schedule
	Axes         []Axis // the last varies fastest
	Outer        int    // how many of them are outer
	Tiles, Steps int    // along the outer axes, and along the inner ones
	Variants     []Variant

	// Running is set for a while loop, whose Steps have no limit. It is the bytes of
	// the thread's locals that are all zero once every member of the tile has ended.
	Running struct{ Start, End int64 }
}

// Axis is a dimension that has several tiles.
type Axis struct {
	Dim, Count  int
	Start, Edge int // what its first tile and its last add to the number of the variant
}

// Tasks returns the number of tasks.
func (s *Stage) Tasks() int { return s.Tiles * s.runs() }

func (s *Stage) runs() int { return (s.Steps-1)/s.Run + 1 }

// shapes returns how many shapes the tiles have, and so how many variants there are.
func (s *Stage) shapes() int {
	n := 1
	for _, a := range s.Axes {
		n = max(n, 2*a.Edge, 2*a.Start)
	}
	return n
}

// None is the Main of a variant that no tile has.
const None = -1

// Variant lists the routines for tiles of one shape, in order.
type Variant struct {
	Packs  []Pack
	Start  []int // before the first tile of a run
	Main   int
	Merges []int // for each level of Schedule.Cascade
	Finish []int // after the last
}

// Pack lists the routines that pack one operand. They need not run again until the tile's position changes along Varies.
type Pack struct {
	Routines []int
	Varies   kernel.DimSet // of Frame.Origin
}

// Plan plans the space's kernel. The options apply to its main stage, and any others get their defaults.
func (space *Space) Plan(o Options) *Plan {
	p := &planner{Plan: &Plan{Workspace: space.workspace}, machine: space.Machine, workspace: space.arguments}
	for _, n := range space.sums {
		p.addDefaultStages(n.clone(), 0)
	}
	p.addDefaultStages(p.addStage(space.main.clone(), space.Schedule(o)), o.Stream)
	return p.Plan
}

// PrefetchNext has the kernel prefetch for a later launch, which reads each argument some bytes further on.
func (space *Space) PrefetchNext(bytes []int64) {
	for i, p := range space.main.places {
		if 0 <= p.Buffer && p.Buffer < len(bytes) {
			space.main.places[i].Next = bytes[p.Buffer]
			space.fromMemory = space.fromMemory || bytes[p.Buffer] != 0
		}
	}
}

// addDefaultStages adds the stages for n, if it has a kernel. Stream limits their option of that name.
func (p *planner) addDefaultStages(n nest, stream int) {
	for n.Kernel != nil {
		n.ensureDim(0)
		next := NewSpace(n.Kernel, p.machine, nil)
		next.Default.Stream &= stream
		n = p.addStage(n, next.Schedule(next.Default))
	}
}

type planner struct {
	*Plan
	machine   Machine
	workspace int // its number among the arguments
}

// nest is a kernel with the places of its buffers.
type nest struct {
	*kernel.Kernel
	places []lower.Place
}

func (n nest) clone() nest { return nest{n.Clone(), slices.Clone(n.places)} }

// addBuffer adds a buffer with one access, and returns the access.
func (n *nest) addBuffer(t dtype.DType, at lower.Place, strides []int64) int {
	n.Buffers, n.places = append(n.Buffers, t), append(n.places, at)
	return n.AddAccess(kernel.Access{Buffer: len(n.Buffers) - 1, Strides: slices.Clone(strides)})
}

// ensureDim gives the lanes a dimension to lie along, if there is none after the given ones.
func (n *nest) ensureDim(given int) {
	if len(n.Dims) > given {
		return
	}
	n.Dims, n.Outer = append(n.Dims, 1), n.Outer+1
	for i := range n.Accesses {
		n.Accesses[i].Strides = append(n.Accesses[i].Strides, 0)
	}
}

// addStage adds the stage for n. It returns the kernel that merges the stage's partial results, if it leaves any.
func (p *planner) addStage(n nest, s Schedule) (next nest) {
	stage := newStage(n.Kernel, s)
	for _, store := range n.Stores {
		n.places[n.Accesses[store.Access].Buffer].Streamed = s.Strategies.Has(Streamed)
	}
	if stage.runs() > 1 {
		n, next = p.split(n, stage.runs())
	}
	if s.Peeled {
		n.markReadable(s.interior)
	}
	for edges := range stage.shapes() {
		stage.Variants = append(stage.Variants, p.variant(n, &stage, edges))
	}
	p.Stages = append(p.Stages, stage)
	return next
}

func newStage(k *kernel.Kernel, s Schedule) Stage {
	stage, edge := Stage{Schedule: s, Tiles: 1, Steps: 1}, 1
	for d, n := range k.Dims {
		a := Axis{Dim: d, Count: (n-1)/s.Tile[d] + 1}
		if a.Count == 1 {
			continue
		}
		if s.Peeled && s.interior[d].First > 0 {
			a.Start, edge = edge, 2*edge
		}
		if n%s.Tile[d] != 0 || s.Peeled && s.interior[d].End < n {
			a.Edge, edge = edge, 2*edge
		}
		if stage.Axes = append(stage.Axes, a); d < k.Outer {
			stage.Outer, stage.Tiles = stage.Outer+1, stage.Tiles*a.Count
		} else {
			stage.Steps *= a.Count
		}
	}
	// The operand that varies along the lanes has the larger packed copy. Put the axes that
	// it varies along first, so that consecutive tasks can share that copy. If there is none, they share the resident operand's.
	first := func(dims kernel.DimSet) {
		slices.SortStableFunc(stage.Axes[:stage.Outer], func(a, b Axis) int { return cmp.Compare(dims>>b.Dim&1, dims>>a.Dim&1) })
	}
	first(s.resident)
	for _, o := range s.packs {
		if o.varies.Has(s.Lane) {
			first(o.varies)
		}
	}
	return stage
}

// variant adds the routines for the tiles that are at the given edges.
func (p *planner) variant(n nest, stage *Stage, edges int) Variant {
	origins := stage.origins(edges)
	if origins == nil { // no tile is both the first and the last
		return Variant{Main: None}
	}
	t := p.newTile(n, stage, edges)
	v := Variant{Packs: t.packOperands(n)}
	if stage.Strategies.Has(CarriedScan) {
		v.Start = []int{t.addRoutine(t.carry())}
	} else if stage.Run > 1 && len(t.Reductions) > 0 {
		t.accumulate(&v, len(stage.Cascade))
	}
	if t.narrowSums() {
		stage.Strategies = stage.Strategies.With(NarrowSums)
	}
	if t.expandForLanes(); t.cacheRows() {
		stage.Strategies = stage.Strategies.With(CachedRows)
	}
	v.Main = p.add(lower.Nest{Kernel: t.Kernel, Places: t.places, Given: t.given, Origins: origins, Block: t.block})
	p.Locals = max(p.Locals, t.locals)
	return v
}

func (p *planner) expand(k *kernel.Kernel) *kernel.Kernel {
	return expand.Kernel(k, expand.Target{Convert64: p.machine.Convert64})
}

func (p *planner) add(n lower.Nest) int {
	p.Routines = append(p.Routines, n)
	return len(p.Routines) - 1
}

const cacheLine = 64

// reserve adds size bytes to a total, and returns their place, which starts a cache line.
func reserve(total *int64, buffer int, size int64) lower.Place {
	at := lower.Place{Buffer: buffer, Offset: *total}
	*total += (size + cacheLine - 1) / cacheLine * cacheLine
	return at
}

// local reserves room in the thread's memory for n elements.
func (t *tile) local(element dtype.DType, n int64) lower.Place {
	return reserve(&t.locals, vec.Locals, n*int64(element.Size()))
}
