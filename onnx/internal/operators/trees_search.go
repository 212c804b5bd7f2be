package operators

import (
	"math"

	"github.com/weft/weft"
	"github.com/weft/weft/onnx/internal/convert"
	"github.com/weft/weft/onnx/internal/forest"
)

// search finds the leaf that each row reaches in each tree. Package forest explains the two ways, and their tables.
type search struct {
	features, trees, leaves int
	steps                   int  // the sum of the trees' depths
	isWide                  bool // whether the thresholds are float64

	// The columns.
	forms                         []forest.Form
	indicators                    int
	indicated, values, matchesNaN table

	// For a walk.
	links, thresholds table

	// For masks.
	words                                     int // in each tree, or 0 if there are no masks
	first, all, columns, maskThresholds, left table
}

const (
	// One step of a walk costs about as much as this many tests with masks.
	testsInStep = 40
	// Masks need this many rows to fill the lanes of a vector.
	leastRowsForMasks = 8
)

func newSearch(n *node, t trees, order []forest.Tree) search {
	s := search{forms: t.Forms, features: t.Features, trees: len(order), leaves: len(t.Leaves), isWide: t.hasWideThresholds}
	for _, tree := range order {
		s.steps += tree.Depth
	}
	if s.indicators = len(t.Indicators); s.indicators > 0 {
		features, values, matchesNaN := make([]int32, s.indicators), make([]float64, s.indicators), make([]bool, s.indicators)
		for i, d := range t.Indicators {
			features[i], values[i], matchesNaN[i] = d.Feature, d.Value, d.MatchesNaN
		}
		s.indicated, s.values, s.matchesNaN = newTable(n, features), reals{values, s.isWide}.table(n), newTable(n, matchesNaN)
	}
	w := t.Walk(order)
	s.links, s.thresholds = newTable(n, w.Links), reals{w.Thresholds, s.isWide}.table(n)
	if m := t.Masks(order, testsInStep*s.steps); m != nil {
		s.words = m.Words
		s.first, s.all = newTable(n, m.First, s.trees, m.Words, 1), newTable(n, m.All, s.trees, m.Words, 1)
		s.columns, s.left = newTable(n, m.Columns, s.trees, m.Words, m.Tests), newTable(n, m.Left, s.trees, m.Words, m.Tests, 1)
		s.maskThresholds = reals{m.Thresholds, s.isWide}.table(n, s.trees, m.Words, m.Tests, 1)
	}
	return s
}

// precision returns the type in which x is compared.
func (s *search) precision(x *array) weft.DType {
	if s.isWide || x.DType() == weft.Float64 {
		return weft.Float64
	}
	return weft.Float32
}

// bytesPerRow is about how much memory a search takes.
func (s *search) bytesPerRow() int {
	return 4 * (s.trees*max(s.words+1, 3) + len(s.forms)*s.features + s.indicators)
}

// finder returns the function that suits some number of rows. That gives a matrix of leaves, with a row for each tree.
func (s *search) finder(c *call, rows int) func(x *array) *array {
	if s.words > 0 && rows >= leastRowsForMasks {
		return func(x *array) *array { return s.byMasks(c, x) }
	}
	return func(x *array) *array { return s.byWalk(c, x) }
}

// columnsOf returns what the tests compare. The features of x lie along an axis, and so do the columns.
func (s *search) columnsOf(c *call, x *array, axis int) *array {
	x = as(convert.Resize(x, axis, s.features), s.precision(x))
	parts := make([]*array, len(s.forms))
	for i, form := range s.forms {
		if parts[i] = x; form.Negated {
			parts[i] = x.Neg()
		}
		if form.PassesNaN {
			parts[i] = weft.Where(x.IsNaN(), math.Inf(-1), parts[i])
		}
	}
	if s.indicators > 0 {
		picked, along := x.Take(s.indicated.in(c), axis), func(t table) *array { return t.in(c).ExpandDims(1 - axis) }
		parts = append(parts, picked.Equal(along(s.values)).Or(picked.IsNaN().And(along(s.matchesNaN))).AsType(x.DType()))
	}
	if len(parts) == 1 {
		return parts[0]
	}
	return weft.Concat(axis, parts...)
}

// byWalk takes all rows down all trees together, a level at a time. See [forest.Walk].
func (s *search) byWalk(c *call, x *array) *array {
	links, thresholds := s.links.in(c), s.thresholds.in(c)
	roots := func(table *array) *array { return table.Slice(weft.Until(s.trees)).BroadcastTo(x.Dim(0), s.trees) }
	state := []*array{roots(links), roots(thresholds)}
	if s.steps > 0 {
		columns := s.columnsOf(c, x, 1)
		step := func(state ...*array) []*array {
			link, threshold := state[0], state[1]
			passes := columns.TakeAlongAxis(link.And(math.MaxInt32), 1).LessEqual(threshold)
			next := link.ShiftRight(32).Add(passes.LogicalNot().AsType(weft.Int64)).Maximum(0)
			goesOn := link.GreaterEqual(0)
			return []*array{weft.Where(goesOn, links.Take(next, 0), link), weft.Where(goesOn, thresholds.Take(next, 0), threshold)}
		}
		state = weft.While(func(state ...*array) *array { return state[0].GreaterEqual(0).Any() }, step, state...)
	}
	return state[0].ShiftRight(32).Not().Transpose()
}

var unionOfBits = &weft.Reduction{
	Name:     "union",
	Combine:  func(a, b []*array) []*array { return []*array{a[0].Or(b[0])} },
	Identity: []weft.Operand{0},
}

// byMasks tries every test, and takes the first leaf that none rules out. See [forest.Masks].
func (s *search) byMasks(c *call, x *array) *array {
	columns := s.columnsOf(c, x.Transpose(), 0).Copy()
	passes := columns.Take(s.columns.in(c), 0).LessEqual(s.maskThresholds.in(c))
	ruledOut := unionOfBits.Apply([]int{2}, weft.Where(passes, 0, s.left.in(c)))[0]
	remaining := s.all.in(c).And(ruledOut.Not())
	// The position of the lowest bit is the exponent of that bit as a float.
	const fractionBits, exponentMask, bias = 23, 0xff, 127
	lowest := remaining.And(remaining.Neg()).AsType(weft.Float32).Bitcast(weft.Int32).ShiftRight(fractionBits).And(exponentMask).Sub(bias)
	return weft.Where(remaining.Equal(0), s.leaves, s.first.in(c).Add(lowest)).Min(1)
}
