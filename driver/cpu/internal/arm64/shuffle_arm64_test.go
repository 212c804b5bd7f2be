package arm64

import (
	"encoding/binary"
	"testing"

	"github.com/weft/weft/driver/cpu/internal/vec"
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/sys/pages"
)

func TestEveryShuffle(t *testing.T) {
	const choices = 2*lanes + 1
	const base, x, y vec.Reg = 1, 2, 3
	move := func(op vec.Op, dst, from vec.Reg, slot int) vec.Instr {
		return vec.Instr{Op: op, Type: dtype.Uint32, From: dtype.Uint32, Lanes: lanes, Dst: dst, Args: [3]vec.Reg{base, from}, Imm: int64(slot * width), Stride: 4}
	}
	p := &vec.Program{
		Classes: []vec.Class{base: vec.Scalar, x: vec.Vector, y: vec.Vector},
		Code:    []vec.Instr{{Op: vec.Base, Buffer: vec.Locals, Dst: base}, move(vec.Load, x, 0, 0), move(vec.Load, y, 0, 1)},
	}
	for n := range choices * choices * choices * choices {
		table, dst := make([]int16, lanes), vec.Reg(len(p.Classes))
		for i, rest := 0, n; i < lanes; i, rest = i+1, rest/choices {
			table[i] = int16(rest%choices) + vec.Any
		}
		p.Shuffles, p.Classes = append(p.Shuffles, table), append(p.Classes, vec.Vector)
		p.Code = append(p.Code, vec.Instr{Op: vec.Shuffle, Dst: dst, Args: [3]vec.Reg{x, y}, Imm: int64(n)}, move(vec.Store, 0, dst, 2+n))
	}
	routines, err := NEON.Load([]*vec.Program{p})
	if err != nil {
		t.Fatal(err)
	}
	f := &vec.Frame{Locals: pages.Aligned((2 + len(p.Shuffles)) * width), Spills: pages.Aligned(routines[0].Spills())}
	for i := range 2 * width {
		f.Locals[i] = byte(1 + i)
	}
	routines[0].Run(f)
	at := func(i int) uint32 { return binary.LittleEndian.Uint32(f.Locals[4*i:]) }
	for n, table := range p.Shuffles {
		for i, from := range table {
			if got := at((2+n)*lanes + i); from != vec.Any && got != at(int(from)) {
				t.Fatalf("lane %d of %v is %#x", i, table, got)
			}
		}
	}
}
