// Package plan decides how a kernel runs on a CPU, and rewrites it as the smaller
// kernels that carry that out.
//
// The kernel's box is cut into tiles, and a task computes one of them. Tiles at
// the far edges, which may be shorter, get code of their own, so that no routine
// has a length that is not a constant.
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
	return slices.ContainsFunc(p.Stages, func(s Stage) bool { return s.Stream })
}

// Stage is a grid of tiles. A task takes a tile of its outer axes, and a run of
// tiles of the others. Frame.Origin has the number of the run, and then the
// tile's position along each axis.
type Stage struct {
	Schedule
	Axes         []Axis // the last varies fastest
	Outer        int    // how many of them are outer
	Tiles, Steps int    // along the outer axes, and along the inner ones
	Variants     []Variant
}

// Axis is a dimension that has several tiles.
type Axis struct {
	Dim, Count int
	Edge       int // what its last tile adds to the number of the variant
}

// Tasks returns the number of tasks.
func (s *Stage) Tasks() int { return s.Tiles * s.runs() }

func (s *Stage) runs() int { return ceilDiv(s.Steps, s.Run) }

// Variant lists the routines for tiles of one shape, in order.
type Variant struct {
	Packs  []Pack
	Start  []int // before the first tile of a run
	Main   int
	Finish []int // after the last
}

// Pack is routines that need not run again until a tile's position changes along Varies.
type Pack struct {
	Routines []int
	Varies   kernel.DimSet // of Frame.Origin
}

// Plan plans the space's kernel. Its later stages, if it needs any, have their defaults.
func (s *Space) Plan(o Options) *Plan {
	p := &planner{Plan: new(Plan), machine: s.Machine, workspace: len(s.k.Buffers)}
	n := nest{Kernel: s.k.Clone()}
	for i := range s.k.Buffers {
		n.places = append(n.places, lower.Place{Buffer: i})
	}
	for n = p.addStage(n, s.Schedule(o)); n.Kernel != nil; {
		n.ensureDim(0)
		next := NewSpace(n.Kernel, s.Machine, nil)
		next.Default.Stream &= o.Stream
		n = p.addStage(n, next.Schedule(next.Default))
	}
	return p.Plan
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

// addBuffer adds a buffer with one access, and returns that.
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

// addStage returns the kernel that merges the stage's partial results, if it has any.
func (p *planner) addStage(n nest, s Schedule) (next nest) {
	stage := newStage(n.Kernel, s)
	for _, store := range n.Stores {
		n.places[n.Accesses[store.Access].Buffer].Streamed = s.Stream
	}
	if stage.runs() > 1 {
		n, next = p.split(n, stage.runs())
	}
	variants := 1
	for _, a := range stage.Axes {
		variants = max(variants, 2*a.Edge)
	}
	for edges := range variants {
		stage.Variants = append(stage.Variants, p.variant(n, &stage, edges))
	}
	p.Stages = append(p.Stages, stage)
	return next
}

func newStage(k *kernel.Kernel, s Schedule) Stage {
	stage, edge := Stage{Schedule: s, Tiles: 1, Steps: 1}, 1
	for d, n := range k.Dims {
		a := Axis{Dim: d, Count: ceilDiv(n, s.Tile[d])}
		if a.Count == 1 {
			continue
		}
		if n%s.Tile[d] != 0 {
			a.Edge, edge = edge, 2*edge
		}
		if stage.Axes = append(stage.Axes, a); d < k.Outer {
			stage.Outer, stage.Tiles = stage.Outer+1, stage.Tiles*a.Count
		} else {
			stage.Steps *= a.Count
		}
	}
	// Tasks that share a pack follow each other. That of the lanes is the larger.
	for _, i := range s.Packs {
		if strides := k.Accesses[i].Strides; strides[s.Lane] != 0 {
			slices.SortStableFunc(stage.Axes[:stage.Outer], func(a, b Axis) int {
				return cmp.Compare(min(abs(strides[b.Dim]), 1), min(abs(strides[a.Dim]), 1))
			})
		}
	}
	return stage
}

func (p *planner) variant(n nest, stage *Stage, edges int) Variant {
	t := p.newTile(n, stage, edges)
	var v Variant
	for _, access := range stage.Packs {
		v.Packs = append(v.Packs, t.pack(access))
	}
	if stage.Carried {
		v.Start = []int{t.addRoutine(t.carry())}
	} else if stage.Run > 1 && len(t.Reductions) > 0 {
		start, finish := t.accumulate()
		v.Start, v.Finish = []int{t.addRoutine(start)}, []int{t.addRoutine(finish)}
	}
	t.narrowSums()
	t.Kernel = p.expand(t.Kernel)
	t.keepRows()
	v.Main = p.add(lower.Nest{Kernel: t.Kernel, Places: t.places, Given: t.given, Block: t.block})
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
