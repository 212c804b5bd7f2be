package vec

import (
	"encoding/hex"
	"fmt"
	"strings"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/kernel"
)

// String returns the program as text, with an instruction on each line. Registers are named by
// their class: v for vectors, m for masks and s for scalars. A suffix gives the type and the lanes:
//
//	loop s4 = 64 times
//	  v5 = load.float32x16 arg0[s2+0]
//	  v3 = add.float32x16 v3, v5
//	  s2 = offset s2, 64
//	end
func (p *Program) String() string {
	var text strings.Builder
	depth := 0
	for i := range p.Code {
		in := &p.Code[i]
		if in.Op == End || in.Op == EndIf {
			depth--
		}
		text.WriteString(strings.Repeat("  ", depth))
		if in.Dst != 0 && in.Op != Loop {
			text.WriteString(p.name(in.Dst) + " = ")
		}
		text.WriteString(p.format(in) + "\n")
		if in.Op == Loop || in.Op == If {
			depth++
		}
	}
	return text.String()
}

var opNames = [...]string{
	Convert: "convert", Widen: "widen", Narrow: "narrow", SumBytes: "sum_bytes", Shuffle: "shuffle", Move: "move", Param: "param", Splat: "splat",
	Load: "load", LoadIf: "load_if", Gather: "gather", Store: "store", Stream: "stream", Check: "check", If: "if",
}

// format returns an instruction without its result.
func (p *Program) format(in *Instr) string {
	var args []string
	for _, r := range in.Operands() {
		args = append(args, p.name(r))
	}
	switch in.Op {
	case Loop:
		return fmt.Sprintf("loop %s = %d times", p.name(in.Dst), in.Imm)
	case End, EndIf:
		return "end"
	case Const:
		return "const " + formatConst(p.Consts[in.Imm])
	case Base:
		return "base " + bufferName(in.Buffer)
	case Origin:
		return fmt.Sprintf("offset %s, origin[%d]*%d", args[0], in.Imm, in.Stride)
	case Offset:
		return fmt.Sprintf("offset %s, %d", args[0], in.Imm)
	case Displace:
		return fmt.Sprintf("offset %s, %s*%d", args[0], args[1], in.Stride)
	case Prefetch:
		return fmt.Sprintf("prefetch %s[%s%+d]", bufferName(in.Buffer), args[0], in.Imm)
	}
	return p.formatVector(in, args)
}

// formatVector is format for the instructions that have a type and lanes.
func (p *Program) formatVector(in *Instr, args []string) string {
	name := opNames[in.Op]
	switch in.Op {
	case Compute:
		if name = in.Fn.String(); len(args) == 1 && (in.Fn == kernel.Shl || in.Fn == kernel.Shr) {
			args = append(args, fmt.Sprint(in.Imm))
		}
	case Widen, Param:
		args = append(args, fmt.Sprint(in.Imm))
	case Shuffle:
		args = append(args, fmt.Sprint(p.Shuffles[in.Imm]))
	case Load, LoadIf, Gather, Store, Stream:
		args[0] = fmt.Sprintf("%s[%s%+d]", bufferName(in.Buffer), args[0], in.Imm)
		if in.Fn != kernel.Invalid {
			name += "." + in.Fn.String()
		}
		if in.Stride != int64(in.From.Size()) {
			args = append(args, fmt.Sprint("stride ", in.Stride))
		}
	}
	if in.From != dtype.Invalid && in.From != in.Type {
		name += "." + in.From.String()
	}
	if in.Type != dtype.Invalid {
		name += fmt.Sprintf(".%vx%d", in.Type, in.Lanes)
	}
	return name + " " + strings.Join(args, ", ")
}

func (p *Program) name(r Reg) string { return fmt.Sprintf("%c%d", "vms"[p.Classes[r]], r) }

func bufferName(buffer int16) string {
	switch buffer {
	case Locals:
		return "locals"
	case NoBuffer:
		return "none"
	}
	return fmt.Sprint("arg", buffer)
}

// formatConst returns one lane if all are alike, and otherwise the register's bytes.
func formatConst(data string) string {
	for _, lane := range []dtype.DType{dtype.Uint32, dtype.Uint64} {
		if size := lane.Size(); strings.Repeat(data[:size], len(data)/size) == data {
			return fmt.Sprintf("0x%0*x in every lane", 2*size, dtype.Read(lane, []byte(data)).Bits)
		}
	}
	return hex.EncodeToString([]byte(data))
}
