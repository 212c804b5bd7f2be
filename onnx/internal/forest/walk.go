package forest

// Walk has the tables for following each tree from its root. A step costs three look-ups at scattered places.
//
// The children of a test are adjacent entries. Each entry is a copy of the child's own test, so that a step need
// not look up where the child is. The first entries are the roots. So a step is:
//
//	next := link>>32 + (0 if columns[int32(link)] <= threshold, else 1)
//	link, threshold = Links[next], Thresholds[next]
//
// A leaf's link is negative: it has the complement of the leaf's number in its high half, and the column 0.
type Walk struct {
	Links      []int64
	Thresholds []float64
}

// Walk returns the tables for some of the forest's trees. Padding leads to the leaf after the last.
func (f *Forest) Walk(trees []Tree) Walk {
	size := len(trees) + 2*len(f.tests)
	w := Walk{make([]int64, size), make([]float64, size)}
	set := func(i int, r Ref) {
		if w.Links[i] = int64(r) << 32; r >= 0 {
			t := &f.tests[r]
			w.Links[i], w.Thresholds[i] = int64(len(trees)+2*int(r))<<32|int64(f.column(t)), t.threshold
		}
	}
	for i, t := range trees {
		set(i, f.rootOf(t))
	}
	for i, t := range f.tests {
		set(len(trees)+2*i, t.next[0])
		set(len(trees)+2*i+1, t.next[1])
	}
	return w
}

func (f *Forest) rootOf(t Tree) Ref {
	if t == (Tree{}) {
		return ^Ref(len(f.Leaves))
	}
	return t.root
}
