package plan

import (
	"math/bits"
	"slices"

	"github.com/weft/weft/driver/cpu/internal/lower"
	"github.com/weft/weft/internal/ir/kernel"
)

// A depthwise convolution or a pool does so little with each element that copying a footprint would take as
// long as the work. So its window is unrolled, and the blocks at the edges of the image are peeled from their
// loops. The first and last tiles along a padded dimension get routines of their own. Package lower then knows
// where each load is padding, and the loops read the image where it lies, with no masks.

// maxTaps is the most points in a window that is unrolled. With more, copying a footprint costs little beside the work.
const maxTaps = 25

// peeledAccumulators bounds a block's registers. Each corner and edge repeats the block's code, so a larger
// block takes much longer to compile, and runs no faster.
const peeledAccumulators = 8

// edges describes the padding of a kernel whose edges can be peeled.
type edges struct {
	bounds   []kernel.Bound
	interior []lower.Span // by dimension: the indices whose windows meet no padding
}

// findEdges returns nil unless k has padding, a small window or none, and only a few results at each edge that meet the padding.
func findEdges(k *kernel.Kernel) *edges {
	bounds, ok := lower.Bounds(k)
	_, taps := k.Points()
	if !ok || len(bounds) == 0 || taps > maxTaps || k.Outer == 0 || k.Scans() || k.Scatters() || k.Recurrence != nil {
		return nil
	}
	bare := withoutMasks(k)
	if passes, _ := k.Passes(k.Facts()); len(passes) > 1 || bare.Contraction() != nil {
		return nil
	}
	e, padded := &edges{bounds: bounds, interior: lower.Box(k)}, kernel.DimSet(0)
	for _, b := range bounds {
		dims := k.Accesses[k.Body.At(b.Index).Imm].Dims() & k.OuterDims()
		if padded |= dims; bits.OnesCount64(uint64(dims)) > 1 {
			return nil
		}
	}
	// Each corner, edge and face has code of its own.
	const mostPlaces, mostCode = 27, 1 << 15
	places := 1
	for _, d := range padded.List() {
		if e.interior[d], ok = lower.Interior(k, bounds, lower.Box(k), d, lower.MaxEdge); !ok {
			return nil
		}
		places *= k.Dims[d] - max(e.interior[d].End-e.interior[d].First-1, 0)
	}
	if places > mostPlaces || places*taps*bare.Cost() > mostCode {
		return nil
	}
	return e
}

// withoutMasks returns k as its inner loops will see it, for estimates. Values keep their numbers.
func withoutMasks(k *kernel.Kernel) *kernel.Kernel {
	bare := k.Clone()
	for i, in := range k.Body {
		if k.Body.IsMasked(&in) {
			bare.Body[i].Args = [3]kernel.Value{}
		} else if in.Op != kernel.Select {
			continue
		} else if _, ok := k.Bounds(in.Args[0]); ok {
			bare.Body[i] = kernel.Instr{Op: kernel.Bitcast, Type: in.Type, Args: [3]kernel.Value{in.Args[1]}}
		}
	}
	return withoutDeadValues(bare)
}

// hasSmallWindow reports whether the kernel's inner dimensions are a window that is worth unrolling whatever the options say.
func (c *costs) hasSmallWindow() bool {
	if c.edges != nil {
		return true
	}
	_, taps := c.k.Points()
	return c.product == nil && len(c.passes) == 1 && taps <= maxTaps && taps*c.body <= 2*maxCode && c.k.Outer > c.given &&
		slices.ContainsFunc(c.moves, func(m move) bool {
			least, greatest := m.Range(c.k.Dims)
			return m.Dims()&c.k.InnerDims() != 0 && int64(c.k.Footprint(m.Access)) > greatest-least+1
		})
}

func (s *scheduler) peelsEdges() bool { return s.edges != nil }

// cutEdges makes tiles that have whole windows. Only the first and the last along a dimension meet its padding.
func (s *scheduler) cutEdges() {
	s.Tile, s.Peeled, s.interior = s.wholeDepth(), true, s.edges.interior
	s.squareUp(s.target)
	if s.Jam != lower.None { // a tile with whole rows needs no variants for their ends
		s.grow([]int{s.Jam}, s.target)
	}
	s.grow(s.outerDims(), s.target)
	for d, inside := range s.interior[:s.k.Outer] {
		n := s.k.Dims[d]
		for s.Tile[d] < n && (s.Tile[d] < inside.First || (n-1)/s.Tile[d]*s.Tile[d] > inside.End) {
			s.Tile[d] = min(s.Tile[d]+s.step(d), n)
		}
	}
}

// markReadable tells package lower which part of each padded buffer it may read freely:
// that between the elements which the interior reads.
func (n nest) markReadable(interior []lower.Span) {
	if slices.ContainsFunc(interior, func(s lower.Span) bool { return s.First >= s.End }) {
		return
	}
	bounds, _ := lower.Bounds(n.Kernel)
	for _, b := range bounds { // one that depends on no outer dimension fails in the interior too
		if least, greatest := lower.Reach(&n.Accesses[n.Body.At(b.Index).Imm], interior); least < b.Lo || greatest >= b.Hi {
			return
		}
	}
	for i := range n.Body {
		if in := &n.Body[i]; n.Body.IsMasked(in) {
			a := &n.Accesses[in.Imm]
			least, greatest := lower.Reach(a, interior)
			n.places[a.Buffer].Readable.Least, n.places[a.Buffer].Readable.End = least, greatest+1
		}
	}
}

// origins returns the tiles that have some variant, along each dimension of Frame.Origin. It returns nil if there are none.
func (s *Stage) origins(variant int) []lower.Span {
	all := []lower.Span{{End: s.runs()}}
	for _, a := range s.Axes {
		tiles := lower.Span{End: a.Count}
		if variant&a.Start != 0 {
			tiles.End = 1
		} else if a.Start != 0 {
			tiles.First = 1
		}
		if variant&a.Edge != 0 {
			tiles.First = a.Count - 1
		} else if a.Edge != 0 {
			tiles.End = min(tiles.End, a.Count-1)
		}
		if tiles.First >= tiles.End {
			return nil
		}
		all = append(all, tiles)
	}
	return all
}
