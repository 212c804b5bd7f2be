// Package spectrum has the iterative cores of eigh, svd and eig: the host routines [kernel.Tridiagonal],
// [kernel.Bidiagonal] and [kernel.Eig], which importing it provides. It may import gonum, host and what lies below that.
//
// gonum's LAPACK does all of eig. For eigh and svd it finds values without vectors, and solves small matrices whole.
// It has no divide and conquer, and its QR iteration is too slow for the vectors of a larger matrix. At order 255 on a Zen 5, that
// alone takes 24 ms for eigh and 46 ms for svd, where all of MKL's take 4 and 10, and these cores 2 (BenchmarkGonumAlone, BenchmarkCores).
//
// So the merge is this package's own. A matrix is cut in halves until the leaves are small, and their solutions are merged in
// pairs. The method is Cuppen's divide and conquer, made stable by Gu and Eisenstat ("A divide-and-conquer algorithm for the
// symmetric tridiagonal eigenproblem" and "… for the bidiagonal SVD", SIAM J. Matrix Anal. Appl. 16, 1995).
// Residuals and the loss of orthogonality are of the order of n·ε, with the matrix's norm as the unit.
//
// A merge needs only the first and the last element of each vector of its halves. So this package never forms
// the vectors, and its work grows as n². It returns the factors that [kernel.Halving] describes.
// All arithmetic is in float64.
package spectrum

import (
	"math"
	"slices"
	"sync/atomic"
	"time"

	"gonum.org/v1/gonum/lapack/gonum"

	"github.com/weft/weft/internal/backend/host"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/sys/intmath"
)

func init() {
	host.Provide(kernel.Tridiagonal{}, core{tridiagonalValues, tridiagonalLeaf, tridiagonalMerge}.run)
	host.Provide(kernel.Bidiagonal{}, core{bidiagonalValues, bidiagonalLeaf, bidiagonalMerge}.run)
	host.Provide(kernel.Eig{}, eig)
}

var routines gonum.Implementation

// succeeds returns what a call of gonum reports, or false if it panics. gonum panics where LAPACK would return a
// status or go on with NaN, and a panic on one of the driver's threads would end the program.
func succeeds(call func() bool) (ok bool) {
	defer func() { ok = recover() == nil && ok }()
	return call()
}

// core is the steps in which the two routines differ. Each reports whether it succeeded.
type core struct {
	values func(p *problem) bool                  // finds all the values, and no vectors
	leaf   func(b block, scratch []float64) bool  // solves a block of level 0
	merge  func(b block, middle int) (u *rankOne) // describes a block in terms of its solved halves
}

// problem is one matrix of a batch, with what is known of its solution.
type problem struct {
	kernel.Halving
	team host.Team

	diagonal, offDiagonal []float64
	// For each block that has been solved, these have its values, and the ends of its right vectors.
	values, first, last []float64

	right, left []host.Array // the factors of each level, for the whole batch
	member      int
	scratch     []float64
}

// block is the rows and columns from start to end of a problem.
type block struct {
	*problem
	level, start, end int
}

// run implements [host.Func].
func (c core) run(team host.Team, args, results []host.Array) {
	n := args[0].Shape[len(args[0].Shape)-1]
	if n == 0 {
		return
	}
	h, factors := kernel.Halve(n), results[2:]
	wantsVectors := slices.ContainsFunc(factors, func(f host.Array) bool { return f.Data != nil })
	team.Share(args[0].Shape.Size()/n, time.Duration(50*n*n), func(from, to int) {
		p := &problem{Halving: h, team: team, right: factors[:h.Levels], left: factors[h.Levels:]}
		memory := make([]float64, 5*n+max(4*n, leafScratch(h.Leaf)))
		for _, part := range []*[]float64{&p.diagonal, &p.offDiagonal, &p.values, &p.first, &p.last} {
			*part, memory = memory[:n], memory[n:]
		}
		for p.member, p.scratch = from, memory; p.member < to; p.member++ {
			load(p.diagonal, args[0], p.member*n)
			load(p.offDiagonal, args[1], p.member*n)
			ok := c.solve(p, wantsVectors)
			if !ok {
				clear(p.values)
				p.clearFactors()
			}
			store(results[0], p.member*n, p.values)
			if results[1].Data != nil {
				host.Elements[bool](results[1])[p.member] = ok
			}
		}
	})
}

// solve finds the problem's values, and writes the factors of its vectors if they are wanted.
func (c core) solve(p *problem, wantsVectors bool) (ok bool) {
	n := len(p.diagonal)
	p.offDiagonal[n-1] = 0
	largest := max(largestOf(p.diagonal), largestOf(p.offDiagonal))
	if !(largest <= math.MaxFloat64) { // gonum would panic, or never stop
		return false
	}
	unit := unitFor(largest)
	scale(p.diagonal, 1/unit)
	scale(p.offDiagonal, 1/unit)
	// gonum rescales a part whose norm is below 2⁻⁴⁰⁵, and its Dsterf panics when it does. This leaves no such part.
	for i, e := range p.offDiagonal {
		if math.Abs(e) < 0x1p-400 {
			p.offDiagonal[i] = 0
		}
	}
	switch {
	case !wantsVectors:
		ok = succeeds(func() bool { return c.values(p) })
	case p.Levels == 1:
		ok = succeeds(func() bool { return c.leaf(block{p, 0, 0, n}, p.scratch) })
	default:
		ok = c.conquer(p)
	}
	scale(p.values, unit)
	return ok
}

// conquer solves the leaves, and then merges pairs of blocks until one is left.
func (c core) conquer(p *problem) bool {
	n := len(p.diagonal)
	if p.Padded() > n {
		p.clearFactors()
	}
	var failed atomic.Bool
	for level := range p.Levels {
		size := p.Block(level)
		finished := p.team.Share(intmath.CeilDiv(n, size), time.Duration(50*size*size), func(from, to int) {
			for i := from; i < to; i++ {
				if !c.solveBlock(block{p, level, i * size, min((i+1)*size, n)}) {
					failed.Store(true)
				}
			}
		})
		if !finished || failed.Load() {
			return false
		}
	}
	return true
}

func (c core) solveBlock(b block) bool {
	if b.level == 0 {
		return succeeds(func() bool { return c.leaf(b, make([]float64, leafScratch(b.Leaf))) })
	}
	if middle := b.start + b.Block(b.level-1); middle < b.end {
		return c.merge(b, middle).solve(b, middle)
	}
	for i := range b.end - b.start { // the second half is all padding
		b.storeVector(b.right, i, i, []float64{1})
		b.storeVector(b.left, i, i, []float64{1})
	}
	return true
}

// leafScratch returns the elements that a leaf needs: two matrices, and LAPACK's workspace.
func leafScratch(n int) int { return 2*n*n + 4*n }
