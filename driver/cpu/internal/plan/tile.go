package plan

import (
	"slices"

	"github.com/weft/weft/driver/cpu/internal/lower"
	"github.com/weft/weft/internal/ir/kernel"
)

// tile is a stage's kernel, rewritten for one call. Its first dimensions choose the
// tile. They are "given": they have no loops, because their indices come from Frame.Origin.
// Its other dimensions run through the tile.
type tile struct {
	*planner
	nest
	given      int
	block      lower.Block
	strategies Strategies

	// full has the dimensions of a tile that is at no edge. Local buffers are
	// laid out for it, so that all variants agree on them.
	full   []int
	locals int64

	stage   *Stage
	extents []int // along each dimension of the stage's kernel
	from    []int // by dimension: the one of the stage's kernel that it runs along
}

// newTile rewrites n for the tiles that are last along the axes whose Edge bits are in edges.
func (p *planner) newTile(n nest, stage *Stage, edges int) *tile {
	t := &tile{planner: p, nest: n.clone(), given: 1 + len(stage.Axes), block: stage.Block, strategies: stage.Strategies}
	type source struct{ dim, scale int }
	sources, extents := []source{{0, 0}}, append([]int(nil), stage.Tile...)
	t.Dims = []int{stage.runs()}
	for _, a := range stage.Axes {
		sources, t.Dims = append(sources, source{a.Dim, stage.Tile[a.Dim]}), append(t.Dims, a.Count)
		if edges&a.Edge != 0 {
			extents[a.Dim] = n.Dims[a.Dim] - (a.Count-1)*stage.Tile[a.Dim]
		}
	}
	t.Outer, t.full = t.given, append(t.full, t.Dims...)
	for d, extent := range extents {
		switch d {
		case stage.Lane:
			t.block.Lane = len(t.Dims)
		case stage.Jam:
			t.block.Jam = len(t.Dims)
		default:
			if stage.Tile[d] == 1 && d != len(extents)-1 {
				continue
			}
		}
		sources, t.Dims, t.full = append(sources, source{d, 1}), append(t.Dims, extent), append(t.full, stage.Tile[d])
		if d < n.Outer {
			t.Outer++
		}
	}

	t.stage, t.extents = stage, extents
	for _, s := range sources {
		t.from = append(t.from, s.dim)
	}

	points, _ := n.Points()
	for i, a := range n.Accesses {
		strides := make([]int64, len(sources))
		for d, from := range sources {
			strides[d] = a.Strides[from.dim] * int64(from.scale)
		}
		if a.Buffer != kernel.NoBuffer && n.places[a.Buffer].Buffer == p.workspace && n.stores(a.Buffer) {
			strides[0] = int64(points) // each run has partial results of its own
		}
		t.Accesses[i].Strides = strides
	}
	return t
}

// inTile returns the strides of a buffer that holds one tile, given those along the dimensions of the stage's kernel.
func (t *tile) inTile(strides []int64) []int64 {
	own := make([]int64, t.given, len(t.Dims))
	for _, d := range t.from[t.given:] {
		own = append(own, strides[d])
	}
	return own
}

func (n nest) stores(buffer int) bool {
	for _, s := range n.Stores {
		if n.Accesses[s.Access].Buffer == buffer {
			return true
		}
	}
	return false
}

// layOut returns the strides that store some of a full tile's dimensions densely,
// with the given one innermost, and the number of elements.
func (t *tile) layOut(dims kernel.DimSet, innermost int) (strides []int64, size int64) {
	strides, size = make([]int64, len(t.Dims)), 1
	place := func(d int) {
		if dims.Has(d) && strides[d] == 0 {
			strides[d], size = size, size*int64(t.full[d])
		}
	}
	place(innermost)
	for d := len(t.Dims) - 1; d >= t.given; d-- {
		place(d)
	}
	return strides, size
}

// addRoutine plans a kernel that has no inner dimensions as one routine.
func (t *tile) addRoutine(n nest) int {
	n.Prune()
	n.ensureDim(t.given)
	c := newCosts(n.Kernel, t.given, t.machine)
	blocks := c.blocks(false)
	if slices.ContainsFunc(c.moves, func(m move) bool { return n.places[m.Buffer].Packed }) { // its panels fit only the tile's own lanes
		blocks = slices.DeleteFunc(blocks, func(s Schedule) bool { return s.Lane != t.block.Lane || s.Width != t.block.Width })
		blocks = append(blocks, c.costed(lower.Block{Lane: t.block.Lane, Width: t.block.Width, Jam: lower.None, Rows: 1}, lower.MaxShuffledStride, false))
	}
	block := cheapest(blocks).Block
	if t.strategies.Has(TransposedTiles) {
		block.Prefetch.Pattern = lower.NextRun
	}
	return t.add(lower.Nest{Kernel: t.expand(n.Kernel), Places: n.places, Given: t.given, Block: block})
}

// rewrite rebuilds the body, and calls replace for a new value in place of each Reduced
// instruction. Renamed maps the old values to the new ones, as far as they exist yet.
func (t *tile) rewrite(replace func(b *kernel.Builder, reduced kernel.Instr, renamed []kernel.Value) kernel.Value) {
	var b kernel.Builder
	renamed := make([]kernel.Value, len(t.Body)+1)
	for i, in := range t.Body {
		for j, arg := range in.Args {
			in.Args[j] = renamed[arg]
		}
		if in.Op == kernel.Reduced {
			renamed[i+1] = replace(&b, in, renamed)
		} else {
			renamed[i+1] = b.Emit(in)
		}
	}
	t.replaceBody(b.Body, renamed)
}

// replaceBody sets the body, and renames the values that the reductions and stores refer to.
func (t *tile) replaceBody(body kernel.Body, renamed []kernel.Value) {
	for _, r := range t.Reductions {
		for j, v := range r.Inputs {
			r.Inputs[j] = renamed[v]
		}
	}
	for i, s := range t.Stores {
		t.Stores[i].Value = renamed[s.Value]
	}
	t.Body = body
}
