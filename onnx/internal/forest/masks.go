package forest

import "slices"

// wordBits is the most leaves in a word.
const wordBits = 32

// Masks has the tables for trying every test of every tree, as the QuickScorer algorithm does. That is more work
// than a walk, but all rows make the same tests in the same order, so a vector instruction serves many rows.
//
// A test that fails rules out all the leaves on its left. The row's leaf is the first that no test rules out:
//
//	   a           test  its mask   if a and c pass, but b fails
//	 b   c          a     0011
//	0 1 2 3         b     0001      only leaf 0 is ruled out, so the row reaches leaf 1
//	                c     0100
//
// A tree's leaves are cut into words, with a bit for each. A word lists the tests that can rule out any of its leaves.
// Every tree has the same number of words, and every word the same number of tests. Those that are padding have no bits.
type Masks struct {
	Words, Tests int
	// These have an element for each word: the number of its first leaf, and the bits of all that it has.
	First, All []int32
	// These have an element for each test of each word.
	Columns    []int32
	Thresholds []float64
	Left       []int32 // the bits of the leaves on the test's left
}

// word is the leaves from first to end-1.
type word struct{ first, end int32 }

// layout has what cutting trees into words needs. Between each two neighbouring leaves of a tree lies one test, or one chain.
type layout struct {
	after    []Ref   // for each leaf, the deepest test that follows it, or -1 at the end of a tree
	start    []int32 // for each test, the first leaf on its left
	end      []int32 // and the leaf after the last on its left
	above    []Ref   // for each test, the nearest that has it on the left, or -1
	maxTests int     // in a word
}

// isChained reports whether a test and its left child have the same right child, as those for the members of a set do.
// Each of them then rules out the same leaves.
func (f *Forest) isChained(t test) bool {
	return t.next[0] >= 0 && f.tests[t.next[0]].next[1] == t.next[1]
}

// sharesNodes reports whether several paths lead to a test or a leaf, other than through a chain.
func (f *Forest) sharesNodes() bool {
	edges := len(f.Trees) // each node has at least one
	for _, t := range f.tests {
		if edges += 2; f.isChained(t) {
			edges--
		}
	}
	return edges > len(f.tests)+len(f.Leaves)
}

func (f *Forest) layout() layout {
	n := len(f.tests)
	l := layout{slices.Repeat([]Ref{-1}, len(f.Leaves)), make([]int32, n), make([]int32, n), slices.Repeat([]Ref{-1}, n), wordBits * (1 + n/len(f.Leaves))}
	start := func(r Ref) int32 {
		if r < 0 {
			return int32(^r)
		}
		return l.start[r]
	}
	for i, t := range f.tests { // children come before their parents
		if l.start[i], l.end[i] = start(t.next[0]), start(t.next[1]); !f.isChained(t) {
			l.after[l.end[i]-1] = Ref(i)
		}
	}
	for i, t := range slices.Backward(f.tests) {
		if left := t.next[0]; left >= 0 {
			l.above[left] = Ref(i)
		}
		if right, above := t.next[1], l.above[i]; right >= 0 && (above < 0 || l.end[above] != l.end[i]) { // the top of any chain
			l.above[right] = above
		}
	}
	return l
}

// tests appends those that can rule out a leaf of w: the ones between its leaves, and the ones that have its
// last leaf on their left. It stops once there are too many.
func (l *layout) tests(list []Ref, w word) []Ref {
	for end := w.first + 1; end <= w.end; end++ {
		for r := l.after[end-1]; r >= 0 && (l.end[r] == end || end == w.end) && len(list) <= l.maxTests; r = l.above[r] {
			list = append(list, r)
		}
	}
	return list
}

// cut returns the words of a tree, each as long as it can be, and the most tests that one has. It returns nil if the tree is too deep.
func (l *layout) cut(t Tree) (words []word, tests int) {
	list := make([]Ref, 0, 2*wordBits)
	for first := int32(t.Start); first < int32(t.End); first = words[len(words)-1].end {
		w := word{first, min(first+wordBits, int32(t.End))}
		for w.end > first && len(l.tests(list, w)) > l.maxTests {
			w.end--
		}
		if w.end == first {
			return nil, 0
		}
		words, tests = append(words, w), max(tests, len(l.tests(list, w)))
	}
	return words, tests
}

// Masks returns the tables for some of the forest's trees, or nil if they would need over some number of tests in all.
// It is nil too if the trees share any nodes. Padding leads to no leaf.
func (f *Forest) Masks(trees []Tree, limit int) *Masks {
	if len(f.tests) > limit || f.sharesNodes() {
		return nil
	}
	l, m := f.layout(), &Masks{Words: 1, Tests: 1}
	words := make([][]word, len(trees))
	for i, t := range trees {
		var tests int
		if words[i], tests = l.cut(t); words[i] == nil && t != (Tree{}) {
			return nil
		}
		m.Words, m.Tests = max(m.Words, len(words[i])), max(m.Tests, tests)
	}
	if m.Words*m.Tests > limit/len(trees) {
		return nil
	}
	n := len(trees) * m.Words
	m.First, m.All = make([]int32, n), make([]int32, n)
	m.Columns, m.Thresholds, m.Left = make([]int32, n*m.Tests), make([]float64, n*m.Tests), make([]int32, n*m.Tests)
	list := make([]Ref, 0, 2*wordBits)
	for i := range trees {
		for j, w := range words[i] {
			at := i*m.Words + j
			m.First[at], m.All[at] = w.first, w.bits(w.first, w.end)
			for k, r := range l.tests(list, w) {
				k += at * m.Tests
				m.Columns[k], m.Thresholds[k], m.Left[k] = f.column(&f.tests[r]), f.tests[r].threshold, w.bits(l.start[r], l.end[r])
			}
		}
	}
	return m
}

// bits returns those of w's leaves that are in a range, which overlaps it.
func (w word) bits(start, end int32) int32 {
	return int32(int64(1)<<(min(end, w.end)-w.first) - int64(1)<<(max(start, w.first)-w.first))
}
