package lower

import (
	"github.com/weft/weft/driver/cpu/internal/vec"
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/sys/dft"
)

// FourierTile is the memory in which a thread transforms some lines, one in each lane. It has a group of slots for each
// register's worth of lines. A slot holds one element of all those: a register of real parts, and then one of imaginary parts.
// So the steps between loading and storing a tile are the scalar algorithm, and never move anything across lanes.
type FourierTile struct {
	Float         dtype.DType
	Lanes         int
	Groups, Slots int
}

// SlotBytes returns the size of a slot.
func (t FourierTile) SlotBytes() int { return 2 * t.Lanes * t.Float.Size() }

// GroupBytes returns the size of a group.
func (t FourierTile) GroupBytes() int { return t.Slots * t.SlotBytes() }

// The buffers of the code for a step.
const (
	TileBuffer  = iota
	TableBuffer // has complex numbers, unless the step says otherwise
	ArrayBuffer
	FourierBuffers
)

// FourierStep is a step that works on a tile. Equal steps have the same code.
type FourierStep interface {
	Program(t *vec.Target) *vec.Program
}

// FourierPass works in place on blocks of Radix×Span slots, each of which holds Radix transforms of length Span, and
// makes one transform of each block. That is decimation in time. Its table has w^(jq) for j < Span, and within that for 0 < q < Radix.
type FourierPass struct {
	FourierTile
	Length, Radix, Span int
	Transposed          bool // it is decimation in frequency, which multiplies after each butterfly, and takes the passes in reverse
	Inverse             bool
}

// Program implements [FourierStep].
func (p FourierPass) Program(t *vec.Target) *vec.Program {
	w := newTileWriter(p.FourierTile, t)
	w.swapped = p.Inverse
	butterfly := func(at, table cursor) {
		twiddled := func(z complexReg, q int, now bool) complexReg {
			if !now || q == 0 || p.Span == 1 {
				return z
			}
			return dft.Multiply(w, z, w.entry(table, q-1))
		}
		dft.Butterfly(w, p.Radix, func(q int) complexReg {
			return twiddled(w.load(at, q*p.Span), q, !p.Transposed)
		}, func(q int, z complexReg) {
			w.store(at, q*p.Span, twiddled(z, q, p.Transposed))
		})
	}
	w.eachGroup(func(group cursor) {
		w.repeat(p.Length/(p.Radix*p.Span), func(along stepper) {
			block := along(group, p.Radix*p.Span*w.SlotBytes())
			w.repeat(p.Span, func(along stepper) {
				butterfly(along(block, w.SlotBytes()), along(w.start(TableBuffer), (p.Radix-1)*w.entryBytes()))
			})
		})
	})
	return w.finish()
}

// FourierProduct multiplies the first Count slots by the entries of its table, or by their
// conjugates if it is for an inverse. It then clears the slots up to PadTo.
type FourierProduct struct {
	FourierTile
	Count, PadTo int
	ByLane       bool // each entry is first multiplied by a slot of the array, which has a factor for each lane
	Inverse      bool
}

// Program implements [FourierStep].
func (p FourierProduct) Program(t *vec.Target) *vec.Program {
	w := newTileWriter(p.FourierTile, t)
	w.eachGroup(func(group cursor) {
		w.repeat(p.Count, func(along stepper) {
			at, factor := along(group, w.SlotBytes()), w.entry(along(w.start(TableBuffer), w.entryBytes()), 0)
			if w.swapped = false; p.ByLane {
				factor = dft.Multiply(w, factor, w.load(along(w.start(ArrayBuffer), w.SlotBytes()), 0))
			}
			w.swapped = p.Inverse
			w.store(at, 0, dft.Multiply(w, w.load(at, 0), factor))
		})
		w.repeat(p.PadTo-p.Count, func(along stepper) {
			w.store(along(group, w.SlotBytes()), p.Count, complexReg{Re: w.Const(0), Im: w.Const(0)})
		})
	})
	return w.finish()
}

// FourierUntangle goes between the spectrum X of a real signal and that of the complex line that stands for the signal.
//
// For an even Length of 2m, the line is z[j] = x[2j] + i x[2j+1]. The sum of Z[k] and conj(Z[m-k]) is twice the transform of the even
// elements, and their difference is 2i times that of the odd ones. So, with the table's t[k] = -i w^k / 2 for 0 < k ≤ m/2:
//
//	X[k] = sum/2 + t[k] × difference        X[m-k] = conj(sum/2 - t[k] × difference)
//
// The inverse has the same form, with no halving and t[k] = i conj(w^k). For an odd Length, the line is the
// signal itself, and the inverse has only to fill in the mirror image.
type FourierUntangle struct {
	FourierTile
	Length  int
	Inverse bool
}

// Program implements [FourierStep].
func (u FourierUntangle) Program(t *vec.Target) *vec.Program {
	w := newTileWriter(u.FourierTile, t)
	w.eachGroup(func(group cursor) {
		if u.Length%2 == 0 {
			u.even(w, group)
		} else {
			u.odd(w, group)
		}
	})
	return w.finish()
}

func (u FourierUntangle) even(w *tileWriter, group cursor) {
	m, first := u.Length/2, w.load(group, 0)
	if u.Inverse {
		last := w.load(group, m)
		w.store(group, 0, complexReg{Re: w.Add(first.Re, last.Re), Im: w.Sub(first.Re, last.Re)})
	} else {
		w.store(group, 0, complexReg{Re: w.Add(first.Re, first.Im), Im: w.Const(0)})
		w.store(group, m, complexReg{Re: w.Sub(first.Re, first.Im), Im: w.Const(0)})
	}
	w.repeat(m/2, func(along stepper) {
		up, down := along(group, w.SlotBytes()), along(group, -w.SlotBytes())
		x, y := w.load(up, 1), w.load(down, m-1)
		sum := complexReg{Re: w.Add(x.Re, y.Re), Im: w.Sub(x.Im, y.Im)}
		if !u.Inverse {
			sum = complexReg{Re: w.Mul(sum.Re, w.Const(0.5)), Im: w.Mul(sum.Im, w.Const(0.5))}
		}
		difference := complexReg{Re: w.Sub(x.Re, y.Re), Im: w.Add(x.Im, y.Im)}
		turned := dft.Multiply(w, difference, w.entry(along(w.start(TableBuffer), w.entryBytes()), 0))
		w.store(up, 1, complexReg{Re: w.Add(sum.Re, turned.Re), Im: w.Add(sum.Im, turned.Im)})
		w.store(down, m-1, complexReg{Re: w.Sub(sum.Re, turned.Re), Im: w.Sub(turned.Im, sum.Im)})
	})
}

func (u FourierUntangle) odd(w *tileWriter, group cursor) {
	w.store(group, 0, complexReg{Re: w.load(group, 0).Re, Im: w.Const(0)})
	if u.Inverse {
		w.repeat(u.Length/2, func(along stepper) {
			z := w.load(along(group, w.SlotBytes()), 1)
			w.store(along(group, -w.SlotBytes()), u.Length-1, complexReg{Re: z.Re, Im: w.Sub(w.Const(0), z.Im)})
		})
	}
}

type complexReg = dft.Complex[vec.Reg]

// tileWriter writes the code of a step.
type tileWriter struct {
	builder
	FourierTile
	swapped bool // load and store exchange the parts, which makes the code between them that for the inverse
}

func newTileWriter(tile FourierTile, t *vec.Target) *tileWriter {
	w := &tileWriter{FourierTile: tile}
	w.init(t, tile.Lanes)
	return w
}

// cursor is a place in a buffer, some bytes beyond a pointer.
type cursor struct {
	buffer  int16
	pointer vec.Reg
	bytes   int
}

func (c cursor) plus(bytes int) cursor { return cursor{c.buffer, c.pointer, c.bytes + bytes} }

func (w *tileWriter) start(buffer int16) cursor {
	return cursor{buffer, w.pure(vec.Scalar, vec.Instr{Op: vec.Base, Buffer: buffer}), 0}
}

// stepper returns a cursor that begins at start, and moves on by some bytes with each trip of a loop.
type stepper func(start cursor, bytes int) cursor

// repeat writes a loop of count trips. There may be none.
func (w *tileWriter) repeat(count int, body func(along stepper)) {
	switch {
	case count == 1:
		body(func(start cursor, _ int) cursor { return start })
	case count > 1:
		w.loop(0, count, 0, func() {
			loop := w.top
			body(func(start cursor, bytes int) cursor {
				return cursor{start.buffer, w.follow(loop, start.pointer, int64(bytes)), start.bytes}
			})
		})
	}
}

func (w *tileWriter) eachGroup(body func(group cursor)) {
	w.repeat(w.Groups, func(along stepper) { body(along(w.start(TileBuffer), w.GroupBytes())) })
}

// access returns a memory op on some floats that are stride floats apart.
func (w *tileWriter) access(op vec.Op, at cursor, floats, stride int, stored vec.Reg) vec.Instr {
	return vec.Instr{
		Op: op, Type: w.Float, From: w.Float, Lanes: int16(floats), Buffer: at.buffer,
		Args: [3]vec.Reg{at.pointer, stored}, Imm: int64(at.bytes), Stride: int64(stride * w.Float.Size()),
	}
}

func (w *tileWriter) read(at cursor, floats, stride int) vec.Reg {
	return w.ordered(vec.Vector, w.access(vec.Load, at, floats, stride, 0))
}

func (w *tileWriter) write(at cursor, floats, stride int, r vec.Reg) {
	w.effect(w.access(vec.Store, at, floats, stride, r))
}

// halves returns where the two parts of a slot are.
func (w *tileWriter) halves(at cursor, slot int) dft.Complex[cursor] {
	at = at.plus(slot * w.SlotBytes())
	halves := dft.Complex[cursor]{Re: at, Im: at.plus(w.SlotBytes() / 2)}
	if w.swapped {
		return halves.Swapped()
	}
	return halves
}

func (w *tileWriter) load(at cursor, slot int) complexReg {
	h := w.halves(at, slot)
	return complexReg{Re: w.read(h.Re, w.Lanes, 1), Im: w.read(h.Im, w.Lanes, 1)}
}

func (w *tileWriter) store(at cursor, slot int, z complexReg) {
	h := w.halves(at, slot)
	w.write(h.Re, w.Lanes, 1, z.Re)
	w.write(h.Im, w.Lanes, 1, z.Im)
}

func (w *tileWriter) entryBytes() int { return 2 * w.Float.Size() }

// entry returns a number from a table, in every lane.
func (w *tileWriter) entry(table cursor, i int) complexReg {
	at := table.plus(i * w.entryBytes())
	return complexReg{Re: w.read(at, w.Lanes, 0), Im: w.read(at.plus(w.Float.Size()), w.Lanes, 0)}
}

func (w *tileWriter) op(op kernel.Op, args ...vec.Reg) vec.Reg {
	in := vec.Instr{Fn: op, Type: w.Float, Lanes: int16(w.Lanes)}
	copy(in.Args[:], args)
	return w.pure(vec.Vector, in)
}

// Const and the five methods after it implement [dft.Arithmetic].
func (w *tileWriter) Const(c float64) vec.Reg        { return w.scalar(dtype.Float(c).To(w.Float)).regs[0] }
func (w *tileWriter) Add(x, y vec.Reg) vec.Reg       { return w.op(kernel.Add, x, y) }
func (w *tileWriter) Sub(x, y vec.Reg) vec.Reg       { return w.op(kernel.Sub, x, y) }
func (w *tileWriter) Mul(x, y vec.Reg) vec.Reg       { return w.op(kernel.Mul, x, y) }
func (w *tileWriter) MulAdd(x, y, z vec.Reg) vec.Reg { return w.op(kernel.MulAdd, x, y, z) }
func (w *tileWriter) MulSub(x, y, z vec.Reg) vec.Reg { return w.Sub(z, w.Mul(x, y)) }
