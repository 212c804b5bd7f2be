package arm64

import (
	"encoding/binary"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/arch/arm64/arm64asm"
)

// disassemble returns what an independent decoder makes of an instruction.
func disassemble(t *testing.T, o opcode) string {
	t.Helper()
	in, err := arm64asm.Decode(binary.LittleEndian.AppendUint32(nil, uint32(o)))
	if err != nil {
		t.Fatalf("%#08x: %v", o, err)
	}
	return strings.TrimSpace(arm64asm.GNUSyntax(in))
}

// words splits an instruction into its name and operands.
func words(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune(" ,[]{}#", r) })
}

// forms returns the text of every opcode, with D, N and M for its registers.
func forms() map[string]opcode {
	all := map[string]opcode{
		"mvn vD.16b, vN.16b": not, "tbl vD.16b, {vN.16b}, vM.16b": tbl, "scvtf sD, xN": scvtfGeneral,
		"mov xD, vN.d[0]": umov(0), "mov xD, vN.d[1]": umov(1), "dup vD.4s, wN": dupGeneral(4), "dup vD.2d, xN": dupGeneral(8),
		"add xD, xN, xM": addLeft(0), "add xD, xN, xM, lsl #3": addLeft(3), "madd xD, xN, xM, x21": madd(21),
		"orr xD, xN, xM, lsl #48": orLeft(48), "orr xD, xN, xM, lsr #32": orRight(32),
		"xtn vD.8b, vN.8h": xtn.of(1), "xtn vD.4h, vN.4s": xtn.of(2), "xtn vD.2s, vN.2d": xtn.of(4),
		"uaddlp vD.8h, vN.16b": uaddlp.of(1), "uaddlp vD.4s, vN.8h": uaddlp.of(2),
		"uaddlp vD.2d, vN.4s": uaddlp.of(4), "umlal vD.2d, vN.2s, vM.2s": umlal.of(4), "rev64 vD.4s, vN.4s": rev64.of(4),
		"fcvtl vD.4s, vN.4h": fcvtl.of(4), "fcvtl vD.2d, vN.2s": fcvtl.of(8), "fcvtl2 vD.2d, vN.4s": fcvtl.of(8) | upper,
		"fcvtn vD.4h, vN.4s": fcvtn.of(4), "fcvtn vD.2s, vN.2d": fcvtn.of(8), "fcvtn2 vD.4s, vN.2d": fcvtn.of(8) | upper,
		"sxtl vD.8h, vN.8b": extend(1, true), "sxtl vD.4s, vN.4h": extend(2, true), "sxtl2 vD.2d, vN.4s": extend(4, true) | upper,
		"uxtl vD.8h, vN.8b": extend(1, false), "uxtl vD.4s, vN.4h": extend(2, false), "uxtl vD.2d, vN.2s": extend(4, false),
	}
	put := func(o opcode, format string, args ...any) { all[fmt.Sprintf(format, args...)] = o }
	for name, o := range map[string]opcode{"and": and, "orr": orr, "eor": eor, "bsl": bsl, "bit": bit, "bif": bif} {
		put(o, "%s vD.16b, vN.16b, vM.16b", name)
	}
	for name, o := range map[string]integer{"mul": mul, "smax": smax, "smin": smin, "umax": umax, "umin": umin} {
		put(o.of(1), "%s vD.16b, vN.16b, vM.16b", name)
		put(o.of(2), "%s vD.8h, vN.8h, vM.8h", name)
		put(o.of(4), "%s vD.4s, vN.4s, vM.4s", name)
	}
	for size, shape := range map[int]string{1: "16b", 2: "8h", 4: "4s", 8: "2d"} {
		letter := shape[len(shape)-1:]
		put(loadAll(size), "ld1r {vD.%s}, [xN]", shape)
		for i := range width / size {
			put(loadLane(i*size, size), "ld1 {vD.%s}[%d], [xN]", letter, i)
			put(storeLane(i*size, size), "st1 {vD.%s}[%d], [xN]", letter, i)
			put(dup(size, i), "dup vD.%s, vN.%s[%d]", shape, letter, i)
			put(ext(i), "ext vD.16b, vN.16b, vM.16b, #%d", i)
			for j := range width / size {
				put(ins(size, i, j), "mov vD.%s[%d], vN.%[1]s[%[3]d]", letter, i, j)
			}
		}
		for name, o := range map[string]family{
			"add": add, "sub": sub, "cmeq": cmeq, "cmgt": cmgt, "cmge": cmge, "cmhi": cmhi, "cmhs": cmhs, "sshl": sshl, "ushl": ushl,
		} {
			put(o.of(size), "%s vD.%s, vN.%[2]s, vM.%[2]s", name, shape)
		}
		put(neg.of(size), "neg vD.%s, vN.%[1]s", shape)
		for name, o := range map[string]func(int, int) opcode{"shl": shl, "sshr": sshr, "ushr": ushr} {
			for n := 1; n < 8*size; n++ {
				put(o(size, n), "%s vD.%s, vN.%[2]s, #%d", name, shape, n)
			}
		}
		if size < 4 {
			continue
		}
		for name, o := range map[string]family{
			"zip1": zip1, "zip2": zip2, "uzp1": uzp1, "uzp2": uzp2, "trn1": trn1, "trn2": trn2,
			"fadd": fadd, "fsub": fsub, "fmul": fmul, "fdiv": fdiv, "fmla": fmla, "fcmeq": fcmeq, "fcmge": fcmge, "fcmgt": fcmgt,
		} {
			put(o.of(size), "%s vD.%s, vN.%[2]s, vM.%[2]s", name, shape)
		}
		for name, o := range map[string]family{
			"fsqrt": fsqrt, "frintn": frintn, "frintm": frintm, "frintp": frintp, "frintz": frintz, "scvtf": scvtf, "fcvtzs": fcvtzs,
		} {
			put(o.of(size), "%s vD.%s, vN.%[2]s", name, shape)
		}
		for name, o := range map[string]float{"fmul": fmulElement, "fmla": fmlaElement} {
			put(o.of(size), "%s vD.%s, vN.%[2]s, vM.%s[0]", name, shape, letter)
		}
	}
	return all
}

func TestOpcodes(t *testing.T) {
	for form, o := range forms() {
		for d := range 31 { // the last scalar register has other names
			n, m := (d+7)%31, (d+19)%31
			if !strings.Contains(form, "M") {
				m = 0
			}
			var a assembler
			a.op(o, d, n, m)
			want := strings.NewReplacer("D", strconv.Itoa(d), "N", strconv.Itoa(n), "M", strconv.Itoa(m)).Replace(form)
			if got := disassemble(t, a.code[0]); got != want {
				t.Errorf("got %s, want %s", got, want)
				break
			}
		}
	}
}

// The decoder predates these instructions, so the words are those that GNU as 2.40 makes of the text.
func TestDotProductOpcodes(t *testing.T) {
	for text, c := range map[string]struct{ o, want opcode }{
		"sdot v1.4s, v10.16b, v23.16b":    {sdot, 0x4e979541},
		"udot v1.4s, v10.16b, v23.16b":    {udot, 0x6e979541},
		"usdot v1.4s, v10.16b, v23.16b":   {usdot, 0x4e979d41},
		"sdot v1.4s, v10.16b, v23.4b[0]":  {sdotElement, 0x4f97e141},
		"udot v1.4s, v10.16b, v23.4b[0]":  {udotElement, 0x6f97e141},
		"usdot v1.4s, v10.16b, v23.4b[0]": {usdotElement, 0x4f97f141},
		"sudot v1.4s, v10.16b, v23.4b[0]": {sudotElement, 0x4f17f141},
	} {
		var a assembler
		if a.op(c.o, 1, 10, 23); a.code[0] != c.want {
			t.Errorf("%s is %#08x, want %#08x", text, a.code[0], c.want)
		}
	}
}

// machine follows the scalar registers through decoded instructions, and lists the accesses.
type machine struct {
	regs     map[string]int64
	accesses []string
}

func (m *machine) value(word string) int64 {
	if n, err := strconv.ParseUint(word, 0, 64); err == nil {
		return int64(n)
	}
	if n, err := strconv.ParseInt(word, 0, 64); err == nil {
		return n
	}
	return m.regs[word]
}

func (m *machine) run(t *testing.T, code []opcode) {
	for _, o := range code {
		w, shift := words(disassemble(t, o)), int64(0)
		if i := slices.Index(w, "lsl"); i > 0 {
			w, shift = w[:i], m.value(w[i+1])
		}
		w = append(w, "0")
		access := func(name, reg string, at int64) { m.accesses = append(m.accesses, fmt.Sprint(name, " ", reg, " ", at)) }
		switch name := w[0]; name {
		case "mov", "movz":
			m.regs[w[1]] = m.value(w[2]) << shift
		case "movk":
			m.regs[w[1]] = m.regs[w[1]]&^(0xffff<<shift) | m.value(w[2])<<shift
		case "add":
			m.regs[w[1]] = m.value(w[2]) + m.value(w[3])<<shift
		case "sub":
			m.regs[w[1]] = m.value(w[2]) - m.value(w[3])<<shift
		case "ldp", "stp":
			if name == "ldp" && w[1] == w[2] {
				t.Fatalf("%v is unpredictable", w)
			}
			access(name[:2], w[1], m.value(w[3])+m.value(w[4]))
			access(name[:2], w[2], m.value(w[3])+m.value(w[4])+width)
		case "ldr", "ldur", "str", "stur", "prfm", "prfum":
			access(name[:2], w[1], m.value(w[2])+m.value(w[3]))
		default:
			t.Fatalf("%v is unexpected", w)
		}
	}
}

// nearLimit returns a number that is close to a power of two or to its negative.
func nearLimit(r *rand.Rand) int64 {
	return (1-2*r.Int64N(2))<<r.IntN(34) + (r.Int64N(5)-2)<<r.IntN(5)
}

func TestSet(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	values := []int64{0, -1, math.MinInt64, math.MaxInt64, 0xffff0000, -0x10001}
	for range 1000 {
		values = append(values, nearLimit(r), int64(r.Uint64())>>r.IntN(64))
	}
	for _, v := range values {
		var a assembler
		m := machine{regs: map[string]int64{"x5": 0x1234_5678_9abc_def0}}
		a.Set(5, v)
		if m.run(t, a.code); m.regs["x5"] != v {
			t.Fatalf("%#x comes out as %#x", v, m.regs["x5"])
		}
	}
}

// TestAddresses mixes accesses at any distance with changes to their bases.
func TestAddresses(t *testing.T) {
	transfers := map[string]transfer{"ld x9": loadScalar, "st x9": storeScalar, "st w9": storeWord, "pr pldl1keep": prefetch}
	for size, letter := range map[int]string{1: "b", 2: "h", 4: "s", 8: "d", 16: "q"} {
		for _, reg := range []string{"9", "31"} {
			transfers["ld "+letter+reg], transfers["st "+letter+reg] = loadLow(size), storeLow(size)
		}
	}
	names := slices.Sorted(maps.Keys(transfers))
	r := rand.New(rand.NewPCG(3, 4))
	var a assembler
	var want []string
	bases, at := map[int]int64{3: 1 << 40, 4: 1 << 50}, address{3, 0}
	m := machine{regs: map[string]int64{"x3": bases[3], "x4": bases[4]}}
	for range 50_000 {
		switch r.IntN(8) {
		case 0:
			from, to := address{3 + r.IntN(2), nearLimit(r)}, 3+r.IntN(2)
			a.sum(to, from)
			bases[to] = bases[from.base] + from.offset
		case 1, 2:
			at = address{3 + r.IntN(2), nearLimit(r)}
		case 3:
			at.offset += nearLimit(r)
		default:
			at = at.plus(width)
		}
		name := names[r.IntN(len(names))]
		if r.IntN(2) == 0 {
			name = []string{"ld q9", "ld q31", "st q9", "st q31"}[r.IntN(4)]
		}
		reg, _ := strconv.Atoi(name[4:]) // 0 is also the kind of prefetch
		a.access(transfers[name], reg, at)
		want = append(want, fmt.Sprint(name, " ", bases[at.base]+at.offset))
	}
	m.run(t, a.code)
	for i := range want {
		if m.accesses[i] != want[i] {
			t.Fatalf("access %d is %s, want %s", i, m.accesses[i], want[i])
		}
	}
}

func TestNothingIsCarriedOverALabel(t *testing.T) {
	var a assembler
	a.access(loadLow(width), 1, address{3, 1 << 20})
	head := a.label()
	a.access(loadLow(width), 2, address{3, 1<<20 + width})
	m := machine{regs: map[string]int64{"x3": 1 << 30}}
	if m.run(t, a.code[head:]); !slices.Equal(m.accesses, []string{fmt.Sprint("ld q2 ", 1<<30+1<<20+width)}) {
		t.Errorf("a jump to the label gives %v", m.accesses)
	}
}

// target returns where the instruction at a position branches to, if it does.
func target(t *testing.T, code []opcode, at int) (to int, ok bool) {
	_, distance, ok := strings.Cut(disassemble(t, code[at]), ".+")
	n, _ := strconv.ParseUint(distance, 0, 64)
	return at + int(int64(n)/4), ok
}

func TestBranches(t *testing.T) {
	for _, n := range []int{0, 1, conditionalReach - 4, conditionalReach - 3, conditionalReach - 2, 3 * conditionalReach} {
		a := assembler{code: []opcode{nop}}
		head := a.Head()
		skip := a.skipIfZero(7)
		a.code = append(a.code, make([]opcode, n)...)
		a.Land(skip)
		end := len(a.code)
		a.CountDown(8)
		a.Repeat(head)

		type step struct {
			text string
			to   int
		}
		want := map[int]step{head: {"cbnz x7,", skip + 1}, skip: {"b ", end}, end + 1: {"b.ne ", head}}
		if end+1-head > conditionalReach {
			want[end+1], want[end+2] = step{"b.eq ", end + 3}, step{"b ", head}
		}
		for at, s := range want {
			if to, _ := target(t, a.code, at); to != s.to || !strings.HasPrefix(disassemble(t, a.code[at]), s.text) {
				t.Errorf("over %d instructions, number %d is %s, want %v", n, at, disassemble(t, a.code[at]), s)
			}
		}
		if got := disassemble(t, a.code[end]); got != "subs x8, x8, #0x1" {
			t.Errorf("counting is %s", got)
		}
	}
}
