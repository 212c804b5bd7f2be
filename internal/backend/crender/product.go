package crender

import (
	"fmt"
	"slices"

	"github.com/weft/weft/internal/ir/kernel"
)

// matrix is a contraction as the product template tiles it. Each array has an
// entry for the rows and one for the columns, which are called the two sides.
// The kernel's other outer dimensions are a batch.
type matrix struct {
	dims     [2]int
	operands [2]kernel.Operand // each is the same along the other side's dimension
}

// maxPanels bounds how many values of the operands go through local memory.
const maxPanels = 4

// suitsBlocks reports whether a thread can keep a whole block of r's accumulators in registers. Two
// separate ones are allowed for the sake of norms, whose quick form has a second to tell zeros by.
func suitsBlocks(r *kernel.Reducer) bool { return len(r.Identity) == 1 || len(r.SeparateFolds()) == 2 }

// matrixOf returns the matrix whose shorter side is longest, or nil if the
// product template cannot run k. The template has one reduction, and
// its term reads nothing but local memory.
func matrixOf(k *kernel.Kernel) *matrix {
	c := k.Contraction()
	if c == nil || len(k.Reductions) != 1 || !suitsBlocks(k.Reductions[0].Reducer) ||
		len(c.Unshared) > 0 || len(c.Operands[0].Values)+len(c.Operands[1].Values) > maxPanels {
		return nil
	}
	m, longest := &matrix{operands: c.Operands}, 0
	for column := k.Outer - 1; column > 0; column-- {
		for row := column - 1; row >= 0; row-- {
			if side := min(k.Dims[row], k.Dims[column]); c.Crosses(row, column) && side > longest {
				m.dims, longest = [2]int{row, column}, side
			}
		}
	}
	if c.Columns.Has(m.dims[0]) {
		slices.Reverse(m.operands[:])
	}
	return m
}

// productWriter writes the product template.
type productWriter struct {
	*stage
	*matrix
	reducer *kernel.Reducer
	depth   string      // how many terms each result has
	at      []string    // the group's indices along the batch
	corner  [2]string   // where the group's tile starts in the result
	offset  [2]string   // where the thread's block starts in the tile
	panels  [2][]string // an array in local memory for each of an operand's values
}

// product gives each group a tile of the result, and each thread a block of that
// tile in registers. The group goes along the depth in steps of Tile terms. At
// each step it computes both operands into panels in local memory, and then each
// thread adds the terms of its block from there. So a tile of 64×64 runs an
// operand's loads and prologue once for every 64 terms that use them.
//
// Several depth dimensions count as one, in row-major order. Only the filling of
// the panels turns a position along the depth back into indices.
func (s *stage) product() (groups int64) {
	_, terms := s.Points()
	w := &productWriter{stage: s, matrix: s.matrix, reducer: s.Reductions[0].Reducer}
	w.at, w.corner[0], w.corner[1], groups = s.tiles(w.dims[0], w.dims[1], s.side(0), s.side(1))
	w.offset = [2]string{s.index("THREAD / %d * %d", s.Lanes, s.Block[0]), s.index("THREAD %% %d * %d", s.Lanes, s.Block[1])}
	w.depth = s.count("depth", terms)
	for side, operand := range w.operands {
		for _, v := range operand.Values {
			w.panels[side] = append(w.panels[side], s.local(s.Body.At(v).Type, s.Tile*s.panelPitch(side)))
		}
	}

	// To limit the rounding error, each step is summed by itself before it joins the
	// total. A very long sum has a third level, for each run of steps.
	const run = 256
	total := w.newBlock()
	if terms <= 2*run*s.Tile || w.reducer.Exact {
		s.loop(0, w.depth, s.Tile, func(first string) { w.step(total, first) })
	} else {
		s.loop(0, w.depth, run*s.Tile, func(start string) {
			part := w.newBlock()
			s.loop(start, s.index("min(%s + %d, %s)", start, run*s.Tile, w.depth), s.Tile, func(first string) { w.step(part, first) })
			w.mergeBlock(total, part)
		})
	}
	w.epilogue(total)
	return groups
}

// cells names a two-dimensional array for each accumulator.
type cells []string

// at returns the accumulators of one result, given its subscript.
func (c cells) at(cell string) (places tuple) {
	for _, array := range c {
		places = append(places, array+cell)
	}
	return places
}

// newBlock declares the accumulators for each of the thread's results.
func (w *productWriter) newBlock() (block cells) {
	for _, identity := range w.reducer.Identity {
		array := w.name("block")
		w.line("%s %s[%d][%d];", w.ctype(identity.Type), array, w.Block[0], w.Block[1])
		w.eachCell(func(cell string, _ [2]string) { w.line("%s%s = %s;", array, cell, w.constant(identity)) })
		block = append(block, array)
	}
	return block
}

// eachCell writes a body for each result in a block, given its subscript such as [i][j] and the two indices.
func (w *productWriter) eachCell(body func(cell string, at [2]string)) {
	w.unrolled(w.Block[0], func(i string) {
		w.unrolled(w.Block[1], func(j string) { body(fmt.Sprintf("[%s][%s]", i, j), [2]string{i, j}) })
	})
}

func (w *productWriter) mergeBlock(into, from cells) {
	w.eachCell(func(cell string, _ [2]string) {
		w.assign(w.reducer, into.at(cell), w.merge(w.reducer.Combine, into.at(cell), from.at(cell)))
	})
}

// step adds Tile terms to each result in a block, starting at a position along the depth.
func (w *productWriter) step(into cells, first string) {
	w.fillPanels(0, first)
	w.fillPanels(1, first)
	w.barrier()
	part := w.newBlock()
	w.loop(0, w.index("min(%s - %s, (%s)%d)", w.depth, first, w.indexType(), w.Tile), 1, func(k string) {
		w.eachCell(func(cell string, at [2]string) {
			p := w.point(w.at, nil)
			for side, operand := range w.operands {
				for i, v := range operand.Values {
					p.known[v] = fmt.Sprintf("(%s + %s * %d + %s)[%s]", w.panels[side][i], k, w.panelPitch(side), w.offset[side], at[side])
				}
			}
			p.accumulate(part.at(cell), &w.Reductions[0])
		})
	})
	w.mergeBlock(into, part)
	w.barrier()
}

// fillPanels computes one operand, prologue and all, for the tile and for Tile
// terms. Neighbouring threads read neighbouring elements of memory.
func (w *productWriter) fillPanels(side int, first string) {
	operand, d, n := &w.operands[side], w.dims[side], w.side(side)
	alongDepth := slices.ContainsFunc(operand.Prologue, func(v kernel.Value) bool {
		in := w.Body.At(v)
		return in.Op == kernel.Load && w.Accesses[in.Imm].Strides[d] != 0 && w.Accesses[in.Imm].Strides[len(w.Dims)-1] == 1
	})
	w.loop("THREAD", n*w.Tile, w.threads, func(e string) {
		i, k := fmt.Sprint(e, " % ", n), fmt.Sprint(e, " / ", n)
		if alongDepth {
			i, k = fmt.Sprint(e, " / ", w.Tile), fmt.Sprint(e, " % ", w.Tile)
		}
		at := with(w.at, d, w.clamped(w.corner[side], i, w.length(d)))
		p := w.point(w.locate(at, w.InnerDims().List(), w.clamped(first, k, w.depth)), nil)
		for j, v := range operand.Values {
			w.line("%s[%s * %d + %s] = %s;", w.panels[side][j], k, w.panelPitch(side), i, p.value(v))
		}
	})
}

// epilogue computes and stores the thread's results. Its loops are not unrolled, to
// keep the code short. They index a copy, so that the accumulators can stay in registers.
func (w *productWriter) epilogue(total cells) {
	results := w.newBlock()
	w.eachCell(func(cell string, _ [2]string) { w.assign(w.reducer, results.at(cell), total.at(cell)) })
	w.loop(0, w.Block[0], 1, func(i string) {
		w.loop(0, w.Block[1], 1, func(j string) {
			row, column := w.index("%s + %s + %s", w.corner[0], w.offset[0], i), w.index("%s + %s + %s", w.corner[1], w.offset[1], j)
			p := w.point(with(with(w.at, w.dims[0], row), w.dims[1], column), []tuple{results.at(fmt.Sprintf("[%s][%s]", i, j))})
			p.storeAll(w.outer, fmt.Sprintf("%s < %s && %s < %s", row, w.length(w.dims[0]), column, w.length(w.dims[1])))
		})
	})
}
