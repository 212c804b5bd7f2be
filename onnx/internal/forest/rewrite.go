package forest

import (
	"math"
	"slices"
)

// Form is what is done to a feature before it is compared.
type Form struct {
	Negated bool
	// PassesNaN replaces NaN with -Inf, which is at most any threshold. Otherwise NaN fails every test.
	PassesNaN bool
}

// Indicator is a column that is 1 where a feature has some value, and 0 elsewhere.
type Indicator struct {
	Feature    int32
	Value      float64
	MatchesNaN bool
}

// test leads to the left, next[0], if a column is at most the threshold, and otherwise to the right.
type test struct {
	threshold float64
	form      int32 // or isIndicator
	index     int32 // of the feature, or of the indicator
	next      [2]Ref
}

const isIndicator = -1

func (f *Forest) column(t *test) int32 {
	if t.form == isIndicator {
		return int32(len(f.Forms)*f.Features) + t.index
	}
	return t.form*int32(f.Features) + t.index
}

// sides returns the children of a split in the order of the tests that replace it:
//
//	x ≤ t   x ≤ t              x > t   x ≤ t, swapped
//	x ≥ t   -x ≤ -t            x < t   -x ≤ -t, swapped
//	x ≠ t   (x = t) ≤ 0        x = t   (x = t) ≤ 0, swapped
//
// No number passes a comparison with NaN, so that becomes x ≤ +Inf, swapped.
func (s *Split) sides() (left, right Ref) {
	if s.Mode == NotEqual || (s.Mode == LessEqual || s.Mode == GreaterEqual) && !math.IsNaN(s.Threshold) {
		return s.True, s.False
	}
	return s.False, s.True
}

// rewrite adds the tests that stand for a split, whose children have been added.
func (b *builder) rewrite(s *Split) visit {
	first, second := s.sides()
	left, right := *b.at(first), *b.at(second)
	passesNaN := s.Mode == NotEqual || s.MissingTrue == (first == s.True)
	switch {
	case left == right:
		return left
	case s.Mode == Member && len(s.Members) > 0: // a chain, with a test for each
		for _, member := range s.Members {
			left = b.indicate(Indicator{int32(s.Feature), member, !passesNaN}, left, right)
		}
		return left
	case s.Mode == Member:
		return b.indicate(Indicator{int32(s.Feature), math.NaN(), !passesNaN}, left, right)
	case s.Mode == Equal || s.Mode == NotEqual:
		return b.indicate(Indicator{int32(s.Feature), s.Threshold, !passesNaN}, left, right)
	case math.IsNaN(s.Threshold):
		return b.compare(s, Form{false, passesNaN}, math.Inf(1), left, right)
	case s.Mode == Less || s.Mode == GreaterEqual:
		return b.compare(s, Form{true, passesNaN}, -s.Threshold, left, right)
	}
	return b.compare(s, Form{false, passesNaN}, s.Threshold, left, right)
}

func (b *builder) compare(s *Split, form Form, threshold float64, left, right visit) visit {
	i := slices.Index(b.Forms, form)
	if i < 0 {
		i, b.Forms = len(b.Forms), append(b.Forms, form)
	}
	return b.add(test{threshold: threshold, form: int32(i), index: int32(s.Feature)}, left, right)
}

func (b *builder) indicate(d Indicator, left, right visit) visit {
	i, ok := b.indicators[d]
	if !ok {
		i = int32(len(b.Indicators))
		b.indicators[d], b.Indicators = i, append(b.Indicators, d)
	}
	return b.add(test{form: isIndicator, index: i}, left, right)
}

func (b *builder) add(t test, left, right visit) visit {
	t.next = [2]Ref{left.ref, right.ref}
	b.tests = append(b.tests, t)
	return visit{done, 1 + max(left.depth, right.depth), Ref(len(b.tests) - 1)}
}
