package plan

import (
	"slices"
	"sort"

	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/sys/intmath"
)

// tasksPerCore is how many tasks each core should have, for all to finish at about the same time.
const tasksPerCore = 6

func (s *scheduler) hasFootprints() bool { return len(s.footprints) > 0 }

// wholeDepth returns a tile that is one block, with all the inner dimensions.
func (s *scheduler) wholeDepth() []int {
	return append(slices.Clone(s.Tile[:s.k.Outer]), s.k.Dims[s.k.Outer:]...)
}

// slidesWindows reports whether there are footprints, and one block's share of them and of the other operand fit the cache.
func (s *scheduler) slidesWindows() bool {
	_, depth := s.k.Points()
	return s.hasFootprints() && !s.sumsOverImages() && s.footprintBytes(s.wholeDepth()) <= s.L2/2 && depth*s.Width*s.laneSize <= s.L2
}

// sumsOverImages reports whether a product's windows are longer than they are many, as in the gradient for a filter.
// The depth then runs over the images, and is cut so that many results share each footprint.
func (s *scheduler) sumsOverImages() bool {
	return s.hasProductBlock() && slices.ContainsFunc(s.footprints, func(f *footprint) bool {
		return slices.ContainsFunc(f.axes, func(w window) bool { return w.slides() && s.k.Dims[w.tap] > s.k.Dims[w.dim] })
	})
}

// cutWindows keeps the footprints while the filters change. The windows of neighbouring tiles
// overlap, and what they share is copied twice, so a tile has whole rows of the image if it can.
func (s *scheduler) cutWindows() {
	for _, f := range s.footprints {
		s.resident |= f.varies
	}
	s.cutResident()
}

// packsOnlyRows reports whether a product's columns lie in panels already, and its rows are packed from far apart.
func (s *scheduler) packsOnlyRows() bool {
	return s.hasProductBlock() && s.readsPanels() && s.gathersRows() && s.packedBytes(s.packs, s.wholeDepth()) <= s.L2/8 &&
		!slices.ContainsFunc(s.packs, func(o *operand) bool { return o.varies.Has(s.Lane) })
}

// cutRows keeps the packed rows while the panels change.
func (s *scheduler) cutRows() {
	for _, o := range s.packs {
		s.resident |= o.varies
	}
	s.cutResident()
}

// cutResident makes tiles with the whole depth. Each has as much of the resident operand, which is
// called the image here, as the cache holds and as leaves enough tasks. It has few of the other, the filters.
func (s *scheduler) cutResident() {
	image := s.resident
	imagePacks := slices.DeleteFunc(slices.Clone(s.packs), func(o *operand) bool { return o.varies&^image != 0 })
	packsFilters := slices.ContainsFunc(s.packs, func(o *operand) bool { return o.varies.Has(s.Lane) && !image.Has(s.Lane) })
	if packsFilters && s.hasProductBlock() {
		s.Tile = s.panel()
	}
	s.Tile = s.wholeDepth()

	// A product uses each element for every filter, and a large window for many results, so their footprints can wait in the L2 cache.
	// So can those of a window that is dilated or wide. A tile that fitted the L1 cache would copy little but its borders.
	budget, points := maxPackedBytes, s.pointsIn(maxCall/4)
	_, depth := s.k.Points()
	panel := depth * s.Width * s.laneSize
	if s.hasProductBlock() || depth > maxTaps || s.footprintBytes(s.Tile) > budget/4 {
		budget = s.L2 / 4
	}
	least, dims := s.pointsIn(minTask), s.imageDims(image)
	fits := func(tile []int) bool {
		tasks, _ := s.countTiles(tile)
		bytes := s.footprintBytes(tile) + s.packedBytes(imagePacks, tile)
		if s.hasProductBlock() && extent(tile, dims) <= fewRows { // each tile fetches its filters again, so it needs some rows to share them
			return bytes <= max(budget, s.L2*5/8-panel) && volume(tile) <= points && tasks >= tasksPerCore*s.Cores || volume(tile) <= least
		}
		return bytes <= budget && volume(tile) <= points && (tasks >= 2*tasksPerCore*s.Cores || volume(tile) <= least)
	}
	for _, d := range dims {
		if s.growWhile(d, fits); s.Tile[d] < s.k.Dims[d] && !s.isChannel(d) {
			break
		}
	}
	filters := slices.DeleteFunc(s.outerDims(), image.Has)
	s.grow(filters, least)
	if s.waitsForFilters(dims, filters) {
		s.resident = s.k.OuterDims() &^ image
	}
}

// waitsForFilters reports whether a product's tile has so few pixels that fetching its filters from beyond the L2 cache
// would take longer than using them, as with a small image on many cores. Threads had then better keep their filters, and copy more footprints.
func (s *scheduler) waitsForFilters(pixels, filters []int) bool {
	const fewPixels = 16
	_, depth := s.k.Points()
	own, all := extent(s.Tile, filters)*depth*s.laneSize, extent(s.k.Dims, filters)*depth*s.laneSize
	return s.hasProductBlock() && s.hasFootprints() && extent(s.Tile, pixels) < fewPixels && all > s.L2/2 && own <= s.L2/2 && 4*s.footprintBytes(s.Tile) < own
}

// isChannel reports whether the lanes lie along d, and no window does.
func (s *scheduler) isChannel(d int) bool { return d == s.Lane && !s.slidesAlong(d) }

func (s *scheduler) slidesAlong(d int) bool {
	return slices.ContainsFunc(s.footprints, func(f *footprint) bool {
		return slices.ContainsFunc(f.axes, func(w window) bool { return w.slides() && w.dim == d })
	})
}

// imageDims returns the outer dimensions of the footprints, from the innermost, and with those that windows slide along first.
func (s *scheduler) imageDims(image kernel.DimSet) []int {
	dims := slices.DeleteFunc(s.outerDims(), func(d int) bool { return !image.Has(d) })
	return append(slices.DeleteFunc(slices.Clone(dims), func(d int) bool { return !s.slidesAlong(d) }), slices.DeleteFunc(dims, s.slidesAlong)...)
}

// growWhile gives the tile the greatest extent along d that fits and cuts d evenly, or leaves it as it is.
func (s *scheduler) growWhile(d int, fits func(tile []int) bool) {
	tile, n, step := slices.Clone(s.Tile), s.k.Dims[d], s.step(d)
	most := sort.Search(intmath.CeilDiv(n, step), func(blocks int) bool {
		tile[d] = min((blocks+1)*step, n)
		return !fits(tile)
	})
	s.Tile[d] = max(s.Tile[d], balanced(n, most*step, step))
}
