package amd64

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"golang.org/x/arch/x86/x86asm"
)

// decode returns the first instruction in code.
func decode(t *testing.T, code []byte) x86asm.Inst {
	t.Helper()
	in, err := x86asm.Decode(code, 64)
	if in.Op == x86asm.VZEROUPPER { // the decoder takes the next byte for a ModRM
		in, err = x86asm.Decode(code[:3], 64)
	}
	if err != nil || in.Op == 0 {
		t.Fatalf("% x does not decode: %v", code[:min(len(code), 15)], err)
	}
	for i, arg := range in.Args {
		if m, ok := arg.(x86asm.Mem); ok {
			if m.Base == 0 { // it leaves RIP out of vector instructions
				m.Base = x86asm.RIP
			}
			if m.Index == 0 {
				m.Scale = 0
			}
			m.Disp = int64(int32(m.Disp)) // and does not extend the sign in the others
			in.Args[i] = m
		}
	}
	return in
}

// expect checks that code is exactly one instruction.
func expect(t *testing.T, code []byte, name string, args ...x86asm.Arg) x86asm.Inst {
	t.Helper()
	in := decode(t, code)
	var want x86asm.Args
	copy(want[:], args)
	if !strings.EqualFold(in.Op.String(), name) || in.Args != want || in.Len != len(code) {
		t.Fatalf("% x is %v of %d bytes, want %s %v", code, in, in.Len, name, args)
	}
	return in
}

func pick[T any](r *rand.Rand, from ...T) T { return from[r.IntN(len(from))] }

// randomAddress favours the displacements at the limits of the short form, in any unit.
func randomAddress(r *rand.Rand) operand {
	near := pick(r, -129, -128, -1, 1, 127, 128, r.Int32N(256)-128) << r.IntN(7)
	m := memory(r.IntN(16), pick(r, 0, near, near, near, near+1, int32(r.Uint32()), math.MinInt32, math.MaxInt32))
	if index := r.IntN(32); index < 16 && index != rsp {
		m.index, m.scale = index, 1<<r.IntN(4)
	}
	return m
}

func decodedAddress(m operand) x86asm.Mem {
	want := x86asm.Mem{Base: x86asm.RAX + x86asm.Reg(m.reg), Disp: int64(m.disp)}
	if m.scale != 0 {
		want.Index, want.Scale = x86asm.RAX+x86asm.Reg(m.index), uint8(m.scale)
	}
	return want
}

// addressBytes returns the fewest bytes that m needs after the ModRM.
func addressBytes(m operand, unit int) int {
	sib := bit(m.scale != 0 || m.reg%8 == rsp)
	switch disp := int(m.disp); {
	case m.reg == inPool:
		return 4
	case disp == 0 && m.reg%8 != rbp:
		return sib
	case disp%unit == 0 && -128*unit <= disp && disp <= 127*unit:
		return sib + 1
	}
	return sib + 4
}

// registersOf returns the first register of a kind that a form names, and how many there are.
func registersOf(kind byte, length int, evex bool) (x86asm.Reg, int) {
	switch kind {
	case 'd':
		return x86asm.EAX, 16
	case 'q':
		return x86asm.RAX, 16
	case 'k':
		return x86asm.K0, 8
	}
	size := map[byte]int{'v': length, 'h': max(length/2, 16), 'x': 16, 'y': 32}[kind]
	return []x86asm.Reg{x86asm.X0, x86asm.Y0, x86asm.Z0}[size/32], 16 << bit(evex)
}

const poolBytes = 1024

// misread has the conversions whose 16-byte EVEX form on registers the decoder
// takes for the one with rounding control, so that it names a YMM register where
// the manuals and GNU objdump have the XMM register of the same number.
var misread = []*opcode{vcvtdq2pd, vcvttpd2dq, vcvtps2pd, vcvtpd2ps, vcvtph2ps, vcvtps2ph}

// randomVector returns an instruction, and the operands that a decoder should find in it.
func randomVector(r *rand.Rand, o *opcode, length int, evex bool) (v vector, args []x86asm.Arg) {
	v, f := vector{opcode: o, bytes: length}, forms[o]
	inMemory := r.IntN(4) > 0 // if there is a choice
	for _, operand := range f.operands {
		switch place := operand[0]; {
		case place == 'i':
			v.imm = []byte{byte(r.Uint32())}
			if operand == "iv" {
				first, _ := registersOf('v', length, evex)
				args = append(args, first+x86asm.Reg(v.imm[0]>>4))
			} else {
				args = append(args, x86asm.Imm(v.imm[0]))
			}
		case place == 'a' || place == 'm' && inMemory:
			if v.rm = randomAddress(r); r.IntN(8) == 0 {
				v.rm = memory(inPool, r.Int32N(poolBytes))
			}
			args = append(args, decodedAddress(v.rm))
		default:
			kind := operand[1]
			if kind == 'k' && !evex && slices.Contains(vcmp[:], o) {
				kind = 'v'
			}
			if kind == 'h' && evex && length == 16 && slices.Contains(misread, o) && !inMemory {
				kind = 'y'
			}
			first, count := registersOf(kind, length, evex)
			n := r.IntN(count)
			*cmp.Or(map[byte]*int{'r': &v.reg, 's': &v.src}[place], &v.rm.reg) = n
			args = append(args, first+x86asm.Reg(n))
		}
	}
	if evex && f.masks && r.IntN(2) == 0 {
		_, stores := args[0].(x86asm.Mem)
		v.mask, v.zeroing = 1+r.IntN(7), !stores && f.operands[0] != "rk" && r.IntN(2) == 0
		args = slices.Insert(args, 1, x86asm.Arg(x86asm.K0+x86asm.Reg(v.mask)))
	}
	return v, args
}

func TestVectorInstructions(t *testing.T) {
	for i, o := range opcodes {
		t.Run(o.name, func(t *testing.T) {
			r, tried := rand.New(rand.NewPCG(1, uint64(i))), false
			for _, length := range forms[o].lengths {
				for _, avx512 := range []bool{false, true} {
					evex := avx512 && o.flags&vexOnly == 0
					if !evex && (length == 64 || o.flags&evexOnly != 0) {
						continue
					}
					for range 150 {
						tried = true
						checkVector(t, r, &assembler{evex: avx512}, o, length, evex)
					}
				}
			}
			if !tried {
				t.Error("it has no form")
			}
		})
	}
}

func checkVector(t *testing.T, r *rand.Rand, a *assembler, o *opcode, length int, evex bool) {
	v, args := randomVector(r, o, length, evex)
	before := r.IntN(20)
	a.code = make([]byte, before)
	a.emit(v)
	image := a.link(make([]byte, poolBytes))
	code, name := image[poolBytes+before:], o.name
	if v.rm.reg == inPool {
		at := slices.Index(args, x86asm.Arg(decodedAddress(v.rm)))
		args[at] = x86asm.Mem{Base: x86asm.RIP, Disp: int64(v.rm.disp) - int64(len(image))}
	}
	if evex {
		name = cmp.Or(evexNames[name], name)
	}
	in := expect(t, code, name, args...)
	if (code[0] == 0x62) != evex || in.Zeroing != v.zeroing || in.Broadcast || in.SAE {
		t.Fatalf("% x is %#v, want EVEX %v and zeroing %v", code, in, evex, v.zeroing)
	}

	shortest, unit := 3, 1
	if evex {
		shortest, unit = 4, in.MemBytes
	} else if o.space == map0F && o.flags&vexW == 0 && v.rm.reg < 8 && v.rm.index < 8 {
		shortest = 2
	}
	if shortest += 2 + len(v.imm); v.rm.isMem {
		if in.MemBytes != o.memoryBytes(length) {
			t.Fatalf("%v touches %d bytes, not %d", in, in.MemBytes, o.memoryBytes(length))
		}
		shortest += addressBytes(v.rm, unit)
	}
	if len(code) != shortest {
		t.Fatalf("% x is %v, which needs %d bytes", code, in, shortest)
	}
}

func assemble(emit func(*assembler)) []byte {
	var a assembler
	emit(&a)
	return a.code
}

func TestGeneralInstructions(t *testing.T) {
	r := rand.New(rand.NewPCG(2, 0))
	for range 3000 {
		size, reg, other, address, imm := pick(r, 4, 8), r.IntN(16), r.IntN(16), randomAddress(r), r.Int32()
		first := []x86asm.Reg{x86asm.EAX, x86asm.RAX}[size/8]
		rm, rmArg, regArg := address, x86asm.Arg(decodedAddress(address)), first+x86asm.Reg(reg)
		if r.IntN(4) == 0 {
			rm, rmArg = register(other), first+x86asm.Reg(other)
		}
		general := func(opcode, reg int, rm operand) []byte {
			return assemble(func(a *assembler) {
				if a.general(opcode, size, reg, rm); opcode == immediate {
					a.int32(imm)
				}
			})
		}
		for _, in := range []x86asm.Inst{
			expect(t, general(addLoad, reg, rm), "add", regArg, rmArg),
			expect(t, general(movStore, reg, rm), "mov", rmArg, regArg),
			expect(t, general(movLoad, reg, rm), "mov", regArg, rmArg),
			expect(t, general(imulLoad, reg, rm), "imul", regArg, rmArg),
			expect(t, general(immediate, digitAnd, rm), "and", rmArg, x86asm.Imm(imm)),
			expect(t, general(immediate, digitXor, rm), "xor", rmArg, x86asm.Imm(imm)),
			expect(t, general(unary, digitDec, rm), "dec", rmArg),
		} {
			if rm.isMem && in.MemBytes != size {
				t.Fatalf("%v touches %d bytes, want %d", in, in.MemBytes, size)
			}
		}
		in := expect(t, general(lea, reg, address), "lea", regArg, decodedAddress(address))
		if want := 3 + addressBytes(address, 1); in.Len != want {
			t.Fatalf("%v has %d bytes, want %d", in, in.Len, want)
		}
		expect(t, assemble(func(a *assembler) { a.prefetch(address) }), "prefetcht0", decodedAddress(address))
	}
	expect(t, assemble((*assembler).storeFence), "sfence")
	expect(t, assemble((*assembler).zeroUpper), "vzeroupper")
	expect(t, assemble((*assembler).ret), "ret")
}

func TestSet(t *testing.T) {
	for reg := range x86asm.Reg(16) {
		code := func(v int64) []byte { return assemble(func(a *assembler) { a.set(int(reg), v) }) }
		for _, v := range []int64{0, 1, math.MaxInt32, 1 << 31, math.MaxUint32} {
			expect(t, code(v), "mov", x86asm.EAX+reg, x86asm.Imm(int32(v))) // which clears the upper half
		}
		for _, v := range []int64{-1, math.MinInt32, 1 << 32, math.MinInt64, math.MaxInt64} {
			expect(t, code(v), "mov", x86asm.RAX+reg, x86asm.Imm(v))
		}
	}
}

func TestJump(t *testing.T) {
	const at = 70000
	for _, target := range []int{0, at - 200, at - 1, at} {
		a := assembler{code: make([]byte, at)}
		a.jumpUnlessZero(target)
		expect(t, a.code[at:], "jne", x86asm.Rel(target-len(a.code)))
	}
}

func TestSkip(t *testing.T) {
	for _, distance := range []int{0, 1, 200, 70000} {
		a := assembler{code: make([]byte, 3)}
		from := a.skipIfZero()
		a.code = append(a.code, make([]byte, distance)...)
		a.land(from)
		expect(t, a.code[3:from], "je", x86asm.Rel(distance))
	}
}

func TestAlign(t *testing.T) {
	for _, n := range []int{16, 32, 64} {
		for start := range 2*n + 1 {
			a := assembler{code: make([]byte, start)}
			if a.align(n); len(a.code) != (start+n-1)/n*n {
				t.Fatalf("aligning %d bytes to %d gives %d", start, n, len(a.code))
			}
			for padding := a.code[start:]; len(padding) > 0; {
				in := decode(t, padding)
				if in.Op != x86asm.NOP {
					t.Fatalf("the padding % x holds %v", a.code[start:], in)
				}
				padding = padding[in.Len:]
			}
		}
	}
}
