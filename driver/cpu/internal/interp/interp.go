// Package interp runs vector programs in plain Go, on any processor. Its
// registers are long, so that decoding an instruction costs little for each lane.
// Of the CPU driver, it imports only vec.
package interp

import (
	"math"
	"slices"
	"unsafe"

	"github.com/weft/weft/driver/cpu/internal/vec"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/sys/pages"
)

const registerBytes = 512

// dots leaves out DotBFloat16, which would lose subnormals and gain no speed. Tests add it.
var dots = []kernel.Op{kernel.DotInt8, kernel.DotUint8, kernel.DotMixed, kernel.DotInt16}

// Backend is the interpreter.
var Backend = For(vec.Target{Name: "portable", Bytes: registerBytes, Registers: 8, Convert64: true, Dots: dots})

// For returns an interpreter that gets the same plans and vector code as another target, so that tests can run those on any
// processor. There are two exceptions: it has no small lanes, and its dot products always take an accumulator.
func For(t vec.Target) *vec.Backend {
	t.Small, t.AddsDots = false, true
	return &vec.Backend{Target: t, Load: func(programs []*vec.Program) ([]vec.Routine, error) {
		routines := make([]vec.Routine, len(programs))
		for i, p := range programs {
			routines[i] = load(p, t.Bytes)
		}
		return routines, nil
	}}
}

type routine struct {
	width    int // of the target's registers, in bytes; each still takes registerBytes here
	steps    []step
	consts   []byte
	shuffles [][]int16
	slots    int
}

// step is an instruction with the places of its result and its operands.
type step struct {
	vec.Instr
	places [4]place
	other  int // for an End, its Loop; for an If, its EndIf
}

// place is a register's slot in Frame.Spills, or if it is negative, the
// complement of a constant's number.
type place int32

func load(p *vec.Program, width int) *routine {
	r := &routine{width: width, consts: pages.Aligned(len(p.Consts) * registerBytes), shuffles: p.Shuffles}
	for i, data := range p.Consts {
		copy(r.consts[i*registerBytes:], data)
	}
	var live vec.Liveness
	live.Find(p)
	places, expiring := make([]place, len(live.Ranges)), make([][]place, len(p.Code))
	var vacant []place
	var heads []int
	for i, in := range p.Code {
		switch life := live.Ranges[in.Dst]; {
		case in.Op == vec.Const:
			places[in.Dst] = ^place(in.Imm)
			continue
		case in.Dst != 0 && int(life.First) == i:
			if len(vacant) == 0 {
				vacant, r.slots = append(vacant, place(r.slots)), r.slots+1
			}
			places[in.Dst], vacant = vacant[len(vacant)-1], vacant[:len(vacant)-1]
			expiring[life.Last] = append(expiring[life.Last], places[in.Dst])
		}
		s := step{Instr: in, places: [4]place{places[in.Dst], places[in.Args[0]], places[in.Args[1]], places[in.Args[2]]}}
		switch in.Op {
		case vec.Loop, vec.If:
			heads = append(heads, len(r.steps))
		case vec.End:
			s.other, heads = heads[len(heads)-1], heads[:len(heads)-1]
		case vec.EndIf:
			r.steps[heads[len(heads)-1]].other, heads = len(r.steps), heads[:len(heads)-1]
		}
		r.steps, vacant = append(r.steps, s), append(vacant, expiring[i]...)
	}
	return r
}

func (r *routine) Spills() int { return r.slots * registerBytes }

// register is the bytes of a vector, a mask or, in its first eight, a scalar.
type register = *[registerBytes]byte

// lanes views a register as n numbers. That is sound because registers are
// aligned, and the bound is checked.
func lanes[T number](r register, n int16) []T {
	var zero T
	return unsafe.Slice((*T)(unsafe.Pointer(r)), registerBytes/unsafe.Sizeof(zero))[:n]
}

func scalar(r register) *int64 { return &lanes[int64](r, 1)[0] }

func (r *routine) Run(f *vec.Frame) {
	at := func(p place) register {
		if p < 0 {
			return register(r.consts[^p*registerBytes:])
		}
		return register(f.Spills[p*registerBytes:])
	}
	for i := 0; i < len(r.steps); i++ {
		s := &r.steps[i]
		dst, x, y, z := at(s.places[0]), at(s.places[1]), at(s.places[2]), at(s.places[3])
		switch s.Op {
		case vec.Compute:
			compute(&s.Instr, dst, x, y, z)
		case vec.Convert, vec.Widen, vec.Narrow:
			convert(&s.Instr, r.width, dst, x, y)
		case vec.Shuffle:
			shuffle(r.shuffles[s.Imm], r.width, dst, x, y)
		case vec.Move:
			copy(dst[:int(s.Lanes)*s.Type.Size()], x[:])
		case vec.Param:
			fill(&s.Instr, dst, f.Params[s.Imm])
		case vec.Splat:
			fill(&s.Instr, dst, uint64(*scalar(x)))
		case vec.Load, vec.Gather:
			read(&s.Instr, r.width, buffer(f, s.Buffer), *scalar(x), dst, y, z)
			if s.Fn == kernel.WidenPair {
				widenPair(&s.Instr, dst, dst)
			}
		case vec.LoadIf:
			readIf(&s.Instr, buffer(f, s.Buffer), *scalar(x), dst, y)
		case vec.Store, vec.Stream:
			write(&s.Instr, buffer(f, s.Buffer), *scalar(x), y)
		case vec.Check:
			if lane := slices.Index(lanes[uint32](x, s.Lanes*int16(s.Type.Size()/4)), 0); lane >= 0 && f.Failed == 0 {
				if f.Failed, f.Length = 1, s.Imm; s.Type.Size() == 8 { // a narrower check is not of indices
					f.Indices[0] = lanes[int64](y, s.Lanes)[lane/2]
				}
			}
		case vec.Base:
			if *scalar(dst) = 0; s.Buffer >= 0 {
				*scalar(dst) = f.Args[s.Buffer].Offset
			}
		case vec.Origin:
			*scalar(dst) = *scalar(x) + f.Origin[s.Imm]*s.Stride
		case vec.Offset:
			*scalar(dst) = *scalar(x) + s.Imm
		case vec.Displace:
			*scalar(dst) = *scalar(x) + *scalar(y)*s.Stride
		case vec.Loop:
			*scalar(dst) = s.Imm
		case vec.End:
			if *scalar(x)--; *scalar(x) > 0 {
				i = s.other
			}
		case vec.If:
			if !slices.Contains(lanes[uint32](x, s.Lanes*int16(s.Type.Size()/4)), math.MaxUint32) {
				i = s.other
			}
		}
	}
}

func shuffle(table []int16, width int, dst, x, y register) {
	n := int16(width / 4)
	out, first, second := lanes[uint32](dst, n), lanes[uint32](x, n), lanes[uint32](y, n)
	for i, from := range table {
		if from >= n {
			out[i] = second[from-n]
		} else if from != vec.Any {
			out[i] = first[from]
		}
	}
}

func fill(in *vec.Instr, dst register, bits uint64) {
	if in.Type.Size() == 8 {
		repeat(lanes[uint64](dst, in.Lanes), bits)
	} else {
		repeat(lanes[uint32](dst, in.Lanes), uint32(bits))
	}
}

func repeat[T any](out []T, v T) {
	for i := range out {
		out[i] = v
	}
}
