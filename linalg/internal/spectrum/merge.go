package spectrum

import (
	"cmp"
	"math"
	"slices"
	"time"
)

// negligible is the most by which a merge may change an element of a matrix whose largest is between 1 and 2.
const negligible = 0x1p-51

// rankOne is a block in the basis of its halves' vectors: D + z·zᵀ, or D² + z·zᵀ if it is squared.
//
// Not every position goes into the secular equation. Where z is negligible, d is a value of the block already,
// and the vector stays as it is. Where two d are nearly equal, a rotation makes one of their z zero. That is deflation.
type rankOne struct {
	d, z    []float64 // in multiples of unit
	unit    float64
	squared bool

	kept      []int // the positions that are not deflated, by ascending d; if squared, the first is the dense row's
	rotations []rotation
}

// rotation changes the basis in a plane, so that z[from] becomes zero.
type rotation struct {
	from, into int
	cos, sin   float64
	rightOnly  bool // it leaves the left singular vectors alone
}

const ascending, descending = 1, -1

// positions returns all positions in the order of their d. Equal ones keep their order.
func (m *rankOne) positions(direction int) []int {
	order := make([]int, len(m.d))
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(i, j int) int { return cmp.Or(direction*cmp.Compare(m.d[i], m.d[j]), i-j) })
	return order
}

// rotationInto returns the rotation, with a cosine that is not negative, that moves one z into another.
func (m *rankOne) rotationInto(from, into int) rotation {
	length := math.Copysign(math.Hypot(m.z[from], m.z[into]), m.z[into])
	return rotation{from: from, into: into, cos: m.z[into] / length, sin: m.z[from] / length}
}

func (m *rankOne) rotate(r rotation) {
	m.z[r.from], m.z[r.into] = 0, r.sin*m.z[r.from]+r.cos*m.z[r.into]
	m.rotations = append(m.rotations, r)
}

// keep adds a position to those that are kept, and deflates the one before if their d are too close.
func (m *rankOne) keep(i int) {
	if last := len(m.kept) - 1; last >= 0 {
		r := m.rotationInto(m.kept[last], i)
		if gap := m.d[i] - m.d[r.from]; math.Abs(gap*r.cos*r.sin) <= negligible { // what the rotation leaves off the diagonal
			m.d[r.from] += gap * r.sin * r.sin
			m.d[i] -= gap * r.sin * r.sin
			m.rotate(r)
			m.kept = m.kept[:last]
		}
	}
	m.kept = append(m.kept, i)
}

// solve finds the values and vectors of the block that m describes, and records them in place of those of its halves.
// It fails only if the call is cancelled.
func (m *rankOne) solve(b block, middle int) bool {
	eq := newSecular(m)
	n, k := len(m.d), len(m.kept)
	if !b.team.Share(k, time.Duration(10*k), eq.findRoots) || !b.team.Share(k, time.Duration(2*k), eq.fitWeights) {
		return false
	}
	rootAt := slices.Repeat([]int{deflated}, n)
	for j, i := range m.kept {
		rootAt[i], m.d[i] = j, eq.value(j)
	}
	direction := ascending
	if m.squared {
		direction = descending
	}
	order := m.positions(direction)
	first, last := slices.Clone(b.first[b.start:middle]), slices.Clone(b.last[middle:b.end])
	return b.team.Share(n, time.Duration(4*n), func(from, to int) {
		vector, compact := make([]float64, n), make([]float64, k)
		for rank := from; rank < to; rank++ {
			i := order[rank]
			if rootAt[i] != deflated {
				eq.vector(rootAt[i], compact)
			}
			m.expand(vector, i, rootAt[i], compact, false)
			b.storeVector(b.right, rank, 0, vector)
			at := b.start + rank
			b.values[at], b.first[at], b.last[at] = m.d[i]*m.unit, dot(first, vector), dot(last, vector[len(first):])

			if m.squared {
				if rootAt[i] != deflated {
					eq.toLeft(compact)
				}
				m.expand(vector, i, rootAt[i], compact, true)
				b.storeVector(b.left, rank, 0, vector)
			}
		}
	})
}

// deflated stands for the root at a position that has none.
const deflated = -1

// expand fills in the unit vector for position i, in the basis from before the rotations.
// Unless the position was deflated, compact has a multiple of its elements at the kept positions.
func (m *rankOne) expand(vector []float64, i, root int, compact []float64, left bool) {
	clear(vector)
	if root == deflated {
		vector[i] = 1
	} else {
		factor := 1 / math.Sqrt(dot(compact, compact))
		for j, at := range m.kept {
			vector[at] = compact[j] * factor
		}
	}
	for _, r := range slices.Backward(m.rotations) {
		if x, y := vector[r.from], vector[r.into]; !left || !r.rightOnly {
			vector[r.from], vector[r.into] = r.cos*x+r.sin*y, r.cos*y-r.sin*x
		}
	}
}

// dot takes as many elements of y as x has. Four sums keep the additions from waiting for each other.
func dot(x, y []float64) float64 {
	var a, b, c, d float64
	for ; len(x) >= 4 && len(y) >= 4; x, y = x[4:], y[4:] {
		a, b, c, d = a+x[0]*y[0], b+x[1]*y[1], c+x[2]*y[2], d+x[3]*y[3]
	}
	for i := range x {
		a += x[i] * y[i]
	}
	return (a + b) + (c + d)
}
