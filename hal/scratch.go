package hal

// A function that is called with many shapes asks for intermediates of many sizes. If each size had its own idle
// blocks, those would soon fill the pool's slack. So an intermediate may borrow a larger block that another has
// left, and a new block replaces one that it has outgrown. The pool then keeps little more than the largest call needs.
//
// A buffer that outlasts its call never borrows, since it might keep the extra bytes for ever.

// canServe reports whether a block of some size is close enough above what is wanted.
func canServe(size, wanted int64) bool {
	const mostTimes, mostUnused = 4, 16 << 20
	return wanted <= size && size/mostTimes <= wanted && size-wanted <= mostUnused
}

// findRoomy returns the smallest idle scratch block that can serve for a size, and is at most spare bytes larger, or -1.
func (p *pool) findRoomy(size, spare int64) int {
	best := -1
	for i, b := range p.idle {
		if b.scratch && canServe(b.size, size) && b.size-size <= spare && (best < 0 || b.size <= p.idle[best].size) {
			best = i
		}
	}
	return best
}

// trimOutgrown gives up, for each of r's new scratch blocks, the largest idle one that it can serve for.
func (p *pool) trimOutgrown(r *request) (surplus []*block) {
	for _, grown := range r.blocks[r.kept:] {
		if grown.exists() {
			continue
		}
		best := -1
		for i, b := range p.idle {
			if b.scratch && canServe(grown.size, b.size) && (best < 0 || b.size > p.idle[best].size) {
				best = i
			}
		}
		if best >= 0 {
			surplus = append(surplus, p.trimAt(best))
		}
	}
	return surplus
}
