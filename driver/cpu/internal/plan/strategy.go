package plan

import "strings"

// Strategy is a named way of running a kernel, beyond plain tiles of plain blocks.
// Explain shows the names, and a tuning record uses them to turn strategies off.
type Strategy uint8

// The strategies, in the order in which the planner considers them.
const (
	// DotProducts multiplies and adds 2 or 4 narrow elements in each lane with one instruction.
	DotProducts Strategy = iota
	// WideBlocks computes several independent registers in each trip of a loop, to hide latency.
	WideBlocks
	// SmallLanes holds bytes and shorts in lanes of 8 or 16 bits, and not 32.
	SmallLanes
	// WinogradSquares computes a 3×3 convolution a square of results at a time, with fewer products. See [Winograd].
	WinogradSquares
	// Footprints copies the padded box of an image that a tile's windows cover.
	Footprints
	// Packed copies an operand's part of a tile to where the loops can read it in order.
	Packed
	// PackedPrologues computes the elementwise work on a product's operand while packing it.
	PackedPrologues
	// TransposedTiles copies a tile that is read across the direction in which it is written.
	TransposedTiles

	// OrderedScatter gives all the updates of a row to one task, which applies them in order.
	OrderedScatter
	// PeeledEdges gives the edges of a padded image code of their own, so that small windows need no masks and no copy.
	PeeledEdges
	// WindowRows gives a tile whole rows of a padded image, and the whole depth.
	WindowRows
	// ResidentRows packs some rows of a product once, and runs past them the panels that were packed ahead of the launch.
	ResidentRows
	// DepthBlocks takes a product's sums a few hundred terms at a time, so that its panels can be wide.
	DepthBlocks
	// Panels keeps whole columns of one operand of a product in the L2 cache, and runs the rows past them.
	Panels
	// CarriedScan scans down long columns a few rows at a time, and carries each column's total.
	CarriedScan
	// ColumnStrips reduces down long columns a few rows at a time, and a long stretch of each row.
	ColumnStrips

	// CascadedTotals merges a large reduction's partial results in each thread's memory, not in the workspace.
	CascadedTotals
	// InterleavedColumns reduces a few adjacent columns in memory order, and then separates the accumulators.
	InterleavedColumns
	// RowSegments reads several segments of a long row side by side, which keeps more memory requests in flight.
	RowSegments

	// Prefetched has the innermost loops prefetch a fixed distance ahead.
	Prefetched
	// NextRowPrefetch prefetches the next row during the second pass over a row.
	NextRowPrefetch
	// NextBlockPrefetch prefetches the rows of a later block of a product.
	NextBlockPrefetch
	// PanelPrefetch prefetches the panels of an operand that was packed ahead of the launch.
	PanelPrefetch
	// Streamed stores results with instructions that bypass the caches.
	Streamed

	// NarrowSums adds small integers in 32 bits although their sum has 64.
	NarrowSums
	// CachedRows stores the costly values of one pass over a row for a later pass.
	CachedRows

	strategyCount
)

// strategy is a row of the table of strategies.
type strategy struct {
	name string

	// tunable says that a tuning record can turn the strategy off, with a parameter of
	// its name. The others are required, or follow from the numeric options.
	tunable bool
	// tiling says that apply chooses the tiles. Only the first such strategy that applies is used.
	tiling bool

	// applies may look at all that earlier rows have decided. It is nil for the
	// strategies that rewrite a tile's body, which planner.variant tries.
	applies func(*scheduler) bool
	apply   func(*scheduler) // nil if the name only reports what the block or the options decided
}

var strategies = [strategyCount]strategy{
	DotProducts:     {name: "dot-products", applies: (*scheduler).usesDot},
	WideBlocks:      {name: "wide-blocks", applies: (*scheduler).hasWideBlock},
	SmallLanes:      {name: "small-lanes", tunable: true, applies: (*scheduler).fitsSmallLanes, apply: (*scheduler).useSmallLanes},
	WinogradSquares: {name: "winograd"},
	Footprints:      {name: "footprints", applies: (*scheduler).hasFootprints},
	Packed:          {name: "packed", applies: (*scheduler).hasPacks},
	PackedPrologues: {name: "packed-prologues", applies: (*scheduler).packsPrologue},
	TransposedTiles: {name: "transposed-tiles", applies: (*scheduler).packsTransposed, apply: (*scheduler).transposeTiles},

	OrderedScatter: {name: "ordered-scatter", tiling: true, applies: (*scheduler).scatters, apply: (*scheduler).cutScatter},
	PeeledEdges:    {name: "peeled-edges", tiling: true, applies: (*scheduler).peelsEdges, apply: (*scheduler).cutEdges},
	WindowRows:     {name: "window-rows", tiling: true, tunable: true, applies: (*scheduler).slidesWindows, apply: (*scheduler).cutWindows},
	ResidentRows:   {name: "resident-rows", tiling: true, tunable: true, applies: (*scheduler).packsOnlyRows, apply: (*scheduler).cutRows},
	DepthBlocks:    {name: "depth-blocks", tiling: true, tunable: true, applies: (*scheduler).needsDepthBlocks, apply: (*scheduler).cutDepth},
	Panels:         {name: "panels", tiling: true, applies: (*scheduler).hasProductBlock, apply: (*scheduler).cutPanels},
	CarriedScan:    {name: "carried-scan", tiling: true, tunable: true, applies: (*scheduler).scansLongColumns, apply: (*scheduler).cutCarried},
	ColumnStrips:   {name: "column-strips", tiling: true, tunable: true, applies: (*scheduler).reducesLongColumns, apply: (*scheduler).cutStrips},

	CascadedTotals:     {name: "cascaded-totals", applies: (*scheduler).hasTooManyPartials, apply: (*scheduler).cascade},
	InterleavedColumns: {name: "interleaved-columns", tunable: true, applies: (*scheduler).canInterleave, apply: (*scheduler).interleave},
	RowSegments:        {name: "row-segments", tunable: true, applies: (*scheduler).waitsForMemory, apply: (*scheduler).segmentRows},

	Prefetched:        {name: "prefetched", applies: (*scheduler).hasPrefetchDistance, apply: (*scheduler).prefetchAhead},
	NextRowPrefetch:   {name: "next-row-prefetch", tunable: true, applies: (*scheduler).rereadsRows, apply: (*scheduler).prefetchNextRow},
	NextBlockPrefetch: {name: "next-block-prefetch", tunable: true, applies: (*scheduler).readsShortRows, apply: (*scheduler).prefetchNextBlock},
	PanelPrefetch:     {name: "panel-prefetch", tunable: true, applies: (*scheduler).waitsForPanels, apply: (*scheduler).prefetchPanels},
	Streamed:          {name: "streamed", applies: (*scheduler).streamsStores},

	NarrowSums: {name: "narrow-sums"},
	CachedRows: {name: "cached-rows"},
}

// lastTiling is the row after which a kernel that has no tiles yet gets plain ones.
const lastTiling = ColumnStrips

// chooseStrategies goes through the table, and applies each strategy that suits the kernel.
func (s *scheduler) chooseStrategies() {
	tiled := false
	for id := range strategyCount {
		row := &strategies[id]
		excluded := s.options.Off.Has(id) || row.tiling && tiled
		if !excluded && row.applies != nil && row.applies(s) {
			s.Strategies, tiled = s.Strategies.With(id), tiled || row.tiling
			if row.apply != nil {
				row.apply(s)
			}
		}
		if id == lastTiling && !tiled {
			s.cutPlain()
		}
	}
}

// Strategies is a set of strategies.
type Strategies uint32

// Has reports whether s is in the set.
func (set Strategies) Has(s Strategy) bool { return set>>s&1 != 0 }

// With returns the set with s added.
func (set Strategies) With(s Strategy) Strategies { return set | 1<<s }

// String returns the names, separated by commas.
func (set Strategies) String() string {
	var names []string
	for s := range strategyCount {
		if set.Has(s) {
			names = append(names, strategies[s].name)
		}
	}
	return strings.Join(names, ", ")
}
