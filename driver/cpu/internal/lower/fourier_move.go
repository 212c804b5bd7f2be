package lower

import (
	"github.com/weft/weft/driver/cpu/internal/vec"
	"github.com/weft/weft/internal/ir/dtype"
)

// Stretch is some consecutive elements of each line, and where an array has them.
type Stretch struct {
	First, Count int
	Parts        int  // 1 if the array has only the real parts
	Conjugate    bool // the array has the conjugates

	// Part p of element First+j of line l is the float at Offset + l×Line + j×Element + p×Part.
	Offset, Line, Element, Part int
}

// FourierMove loads a stretch of some lines from the array into a tile, or stores it.
type FourierMove struct {
	FourierTile
	Stretch
	Lines    int
	Stores   bool
	Scale    float64 // multiplies what it stores
	Ahead    int     // unless it is 0, rows are prefetched from that many floats further on
	Permuted bool    // the table has the place of each element in its group, in bytes, as an Int64
}

// Program implements [FourierStep].
func (m FourierMove) Program(t *vec.Target) *vec.Program {
	w := mover{newTileWriter(m.FourierTile, t), m.Stretch, m}
	if adjacent := max(m.Line, -m.Line) <= m.Parts; t.Shuffles && !adjacent && m.Element == m.Parts && m.Part == 1 {
		w.rows()
	} else {
		w.columns()
	}
	return w.finish()
}

type mover struct {
	*tileWriter
	Stretch
	move FourierMove
}

func (m mover) bytes(floats int) int { return floats * m.Float.Size() }

// slots is the place of some consecutive elements in a group.
type slots struct{ group, table cursor }

func (m mover) firstSlots(group cursor) slots {
	return slots{group.plus(m.First * m.SlotBytes()), m.start(TableBuffer)}
}

// moving returns slots that move on by some elements with each trip of a loop.
func (m mover) moving(s slots, along stepper, elements int) slots {
	if m.move.Permuted {
		return slots{s.group, along(s.table, 8*elements)}
	}
	return slots{along(s.group, elements*m.SlotBytes()), s.table}
}

// later returns the slots that are some elements further on.
func (m mover) later(s slots, elements int) slots {
	if m.move.Permuted {
		return slots{s.group, s.table.plus(8 * elements)}
	}
	return slots{s.group.plus(elements * m.SlotBytes()), s.table}
}

// slot returns the place of the j-th of those elements.
func (m mover) slot(s slots, j int) cursor {
	if !m.move.Permuted {
		return s.group.plus(j * m.SlotBytes())
	}
	load := m.access(vec.Load, s.table.plus(8*j), 1, 0, 0)
	load.Type, load.From = dtype.Int64, dtype.Int64
	offset := m.ordered(vec.Vector, load)
	s.group.pointer = m.ordered(vec.Scalar, vec.Instr{Op: vec.Displace, Args: [3]vec.Reg{s.group.pointer, offset}, Stride: 1})
	return s.group
}

// take returns the parts of a slot as the array is to have them.
func (m mover) take(slot cursor) []vec.Reg {
	z := m.load(slot, 0)
	parts := []vec.Reg{z.Re, z.Im}[:m.Parts]
	for p := range parts {
		if m.move.Scale != 1 {
			parts[p] = m.Mul(parts[p], m.Const(m.move.Scale))
		}
	}
	if m.Conjugate {
		parts[1] = m.Sub(m.Const(0), parts[1])
	}
	return parts
}

// put fills a slot, given the parts that the array has.
func (m mover) put(slot cursor, parts []vec.Reg) {
	z := complexReg{Re: parts[0], Im: m.Const(0)}
	if m.Conjugate {
		z.Im = m.Sub(z.Im, parts[1])
	} else if m.Parts == 2 {
		z.Im = parts[1]
	}
	m.store(slot, 0, z)
}

// rows is for lines whose floats are contiguous. It transposes squares of them.
func (m mover) rows() {
	tile, array := m.start(TileBuffer), m.start(ArrayBuffer).plus(m.bytes(m.Offset))
	whole, groupStride := m.move.Lines/m.Lanes, m.bytes(m.Lanes*m.Line)
	m.repeat(whole, func(along stepper) { m.rowGroup(along(tile, m.GroupBytes()), along(array, groupStride), m.Lanes) })
	if rest := m.move.Lines % m.Lanes; rest > 0 {
		m.rowGroup(tile.plus(whole*m.GroupBytes()), array.plus(whole*groupStride), rest)
	}
}

// rowGroup moves the lines of one group. It goes through a run of squares for each band of lines, which is usually all of both.
func (m mover) rowGroup(group, array cursor, lines int) {
	per, at := m.Lanes/m.Parts, m.firstSlots(group)
	whole, run, band := m.Count/per, max(m.Count/per, 1), m.Lanes
	if m.move.Stores && m.rowsCollide(lines) {
		const longestRun = 8 // whose slots are still in the cache for the second band
		run, band = min(run, longestRun), cacheWays
	}
	squares := func(at slots, array cursor, count int) {
		for first := 0; first < lines; first += band {
			m.repeat(count, func(along stepper) {
				m.square(m.moving(at, along, per), along(array, m.bytes(m.Lanes)), first, min(first+band, lines), per)
			})
		}
	}
	m.repeat(whole/run, func(along stepper) { squares(m.moving(at, along, run*per), along(array, m.bytes(run*m.Lanes)), run) })
	done := whole - whole%run
	squares(m.later(at, done*per), array.plus(m.bytes(done*m.Lanes)), whole-done)
	if rest := m.Count % per; rest > 0 {
		m.square(m.later(at, whole*per), array.plus(m.bytes(whole*m.Lanes)), 0, lines, rest)
	}
}

// The first-level cache of most processors has a set for each line of a page, with at least this many ways.
const cachePage, cacheWays = 4096, 8

// rowsCollide reports whether more rows share a set of the cache than it has ways, as 16 rows
// of 1024 floats do. If those were stored together, each cache line would be evicted while it is half written.
func (m mover) rowsCollide(lines int) bool {
	drift := m.bytes(m.Line) % cachePage
	return lines > cacheWays && m.bytes(m.Line) > cachePage/2 && min(drift, cachePage-drift) <= cacheLine/4
}

// square moves some elements of the lines from first up to end. They fill at most a register each.
func (m mover) square(s slots, array cursor, first, end, elements int) {
	for l := first; l < end && m.move.Ahead != 0; l++ {
		m.effect(m.access(vec.Prefetch, array.plus(m.bytes(l*m.Line+m.move.Ahead)), 1, 1, 0))
	}
	square := make([]vec.Reg, m.Lanes)
	if m.move.Stores {
		for j := range elements {
			copy(square[j*m.Parts:], m.take(m.slot(s, j)))
		}
		m.transpose(m.Float.Size(), square)
		for l := first; l < end; l++ {
			m.write(array.plus(m.bytes(l*m.Line)), elements*m.Parts, 1, square[l])
		}
		return
	}
	for l := first; l < end; l++ {
		square[l] = m.read(array.plus(m.bytes(l*m.Line)), elements*m.Parts, 1)
	}
	m.transpose(m.Float.Size(), square)
	for j := range elements {
		m.put(m.slot(s, j), square[j*m.Parts:])
	}
}

// columns moves one element of all the lines at a time. That is quick if the lines are side by side.
func (m mover) columns() {
	m.repeat(m.Count, func(along stepper) {
		slot := m.slot(m.moving(m.firstSlots(m.start(TileBuffer)), along, 1), 0)
		array := along(m.start(ArrayBuffer).plus(m.bytes(m.Offset)), m.bytes(m.Element))
		for first := 0; first < m.move.Lines; first += m.Lanes {
			m.column(slot.plus(first/m.Lanes*m.GroupBytes()), array.plus(m.bytes(first*m.Line)), min(m.Lanes, m.move.Lines-first))
		}
	})
}

func (m mover) column(slot, array cursor, lines int) {
	if m.target.Shuffles && lines == m.Lanes && m.Parts == 2 && m.Part == 1 && max(m.Line, -m.Line) == 2 {
		m.interleaved(slot, array)
		return
	}
	if m.move.Stores {
		for p, r := range m.take(slot) {
			m.write(array.plus(m.bytes(p*m.Part)), lines, m.Line, r)
		}
		return
	}
	parts := make([]vec.Reg, m.Parts)
	for p := range parts {
		parts[p] = m.read(array.plus(m.bytes(p*m.Part)), lines, m.Line)
	}
	m.put(slot, parts)
}

// interleaved moves a slot whose lines are adjacent complex numbers, in either direction. They fill two registers.
func (m mover) interleaved(slot, array cursor) {
	n, reversed := m.Lanes, m.Line < 0
	quad := n
	if m.target.Quads {
		quad = 16 / m.Float.Size()
	}
	// One round of shuffles moves whole quads, and the other stays within quads. For each float
	// of the array, these say where it is between the rounds, and where it is in the slot.
	inArray, between, inSlot := make([]int, 2*n), make([]int, 2*n), make([]int, 2*n)
	for i := range inArray {
		line, q := i/2, i/quad
		if reversed {
			line, q = n-1-line, 2*n/quad-1-q
		}
		inArray[i], between[i], inSlot[i] = i, q%2*n+q/2*quad+i%quad, i%2*n+line
	}
	if reversed {
		array = array.plus(m.bytes((n - 1) * m.Line))
	}
	second := array.plus(m.bytes(n))
	if m.move.Stores {
		regs := m.rearrange(m.rearrange(m.take(slot), inSlot, between), between, inArray)
		m.write(array, n, 1, regs[0])
		m.write(second, n, 1, regs[1])
		return
	}
	regs := []vec.Reg{m.read(array, n, 1), m.read(second, n, 1)}
	m.put(slot, m.rearrange(m.rearrange(regs, inArray, between), between, inSlot))
}

// rearrange moves the float at position from[i] of two registers to position to[i].
func (m mover) rearrange(regs []vec.Reg, from, to []int) []vec.Reg {
	lanes := make([]lane, len(from))
	for i, at := range from {
		lanes[to[i]] = lane{regs[at/m.Lanes], at % m.Lanes}
	}
	return []vec.Reg{m.assemble(m.Float.Size(), lanes[:m.Lanes]), m.assemble(m.Float.Size(), lanes[m.Lanes:])}
}
