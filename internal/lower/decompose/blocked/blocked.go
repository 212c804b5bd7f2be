// Package blocked writes LU, Cholesky, QR and triangular solves in terms of the graph's products, loops and
// updates. It takes stacks of matrices, real or complex, and leaves nearly all the arithmetic to products.
//
// Every shape in a graph is fixed, but the part of a matrix that is left shrinks at each column. Kernels for every
// size would take too long to compile, and kernels for the full size would triple the work. So the columns are cut three ways:
//
//	a stage    has kernels of its own, for the size that is left when it starts; there are only a few
//	a block    is one step of a loop over a stage's columns, and is updated by products
//	a column   is one step of a loop over a block
//
// Inside a stage, rows that are not computed yet hold zeros, so that a product over all of them gives the sum so far.
// A block's columns are kept as rows, so that each is contiguous. Nothing here multiplies by the inverse of a
// block: each algorithm only reorders the sums of its textbook form, and has that form's error bound.
//
// No function fails or loops for ever, whatever the values. The caller finds a singular matrix by its diagonal.
// No array may be empty. The package may import ir and sys.
package blocked

import "github.com/weft/weft/internal/sys/intmath"

// stage is some consecutive columns, which a loop takes in blocks of equal width.
type stage struct{ start, blocks, block int }

func (s stage) width() int { return s.blocks * s.block }
func (s stage) end() int   { return s.start + s.width() }

// stages cuts n columns into whole blocks, and those into stages. The columns that fill no block are a last stage.
// With blocks of 16 and stages of 64, 150 columns become stages of 64, 64, 16 and 6.
func stages(n, block, width int) (all []stage) {
	blocks := n / block
	each := max(width/block, intmath.CeilDiv(blocks, maxStages), 1)
	for first := 0; first < blocks; first += each {
		all = append(all, stage{first * block, min(each, blocks-first), block})
	}
	if rest := n % block; rest > 0 {
		all = append(all, stage{n - rest, 1, rest})
	}
	return all
}

const maxStages = 16
