package amd64

import (
	"slices"
	"testing"

	"golang.org/x/arch/x86/x86asm"

	"github.com/weft/weft/driver/cpu/internal/emit/emittest"
	"github.com/weft/weft/driver/cpu/internal/native"
	"github.com/weft/weft/driver/cpu/internal/vec"
)

// TestRoutines only reads the code, so it covers both instruction sets on any processor.
func TestRoutines(t *testing.T) {
	all := emittest.Kernels()
	for _, b := range []*vec.Backend{AVX512, AVX2} {
		t.Run(b.Name, func(t *testing.T) {
			seen := make(map[x86asm.Op]bool)
			for _, k := range all {
				for _, p := range emittest.Programs(k, &b.Target) {
					checkRoutine(t, generate(p, &b.Target), b == AVX512, seen)
				}
			}
			for _, op := range []x86asm.Op{x86asm.JNE, x86asm.VFMADD231PS, x86asm.VCVTPH2PS, x86asm.VPINSRB, x86asm.VPSADBW, x86asm.VPMAXUB, x86asm.VPMULLW, x86asm.JE} {
				if !seen[op] {
					t.Errorf("no routine holds %v", op)
				}
			}
		})
	}
}

func checkRoutine(t *testing.T, c native.Code, avx512 bool, seen map[x86asm.Op]bool) {
	if c.Entry%native.Alignment != 0 {
		t.Fatalf("the entry is at %d", c.Entry)
	}
	var starts, targets []int
	var done []x86asm.Op
	for at := c.Entry; at < len(c.Bytes); {
		in := decode(t, c.Bytes[at:])
		starts, done, seen[in.Op] = append(starts, at), append(done, in.Op), true
		if !avx512 && c.Bytes[at] == 0x62 {
			t.Fatalf("%v has an EVEX prefix", in)
		}
		at += in.Len
		for _, arg := range in.Args {
			switch arg := arg.(type) {
			case x86asm.Reg:
				if isStack(arg) || !avx512 && x86asm.K0 <= arg && arg <= x86asm.K7 {
					t.Fatalf("%v uses %v", in, arg)
				}
			case x86asm.Rel:
				targets = append(targets, at+int(arg))
			case x86asm.Mem:
				within := func(offset, size int) bool { return offset >= 0 && offset+in.MemBytes <= size }
				switch {
				case isStack(arg.Base) || isStack(arg.Index):
					t.Fatalf("%v addresses the stack", in)
				case arg.Base == x86asm.RIP && !within(at+int(arg.Disp), c.Entry):
					t.Fatalf("%v, which ends at %d, is outside a pool of %d bytes", in, at, c.Entry)
				case arg.Base == x86asm.RSI && !within(int(arg.Disp), c.Spills):
					t.Fatalf("%v is outside %d bytes of spills", in, c.Spills)
				}
			}
		}
	}
	for _, target := range targets {
		if !slices.Contains(starts, target) {
			t.Fatalf("a jump goes to %d, where no instruction starts", target)
		}
	}
	body, end := done[:len(done)-2], done[len(done)-2:]
	if !slices.Equal(end, []x86asm.Op{x86asm.VZEROUPPER, x86asm.RET}) {
		t.Fatalf("a routine ends with %v", end)
	}
	for _, op := range []x86asm.Op{x86asm.RET, x86asm.CALL, x86asm.PUSH, x86asm.POP, x86asm.ENTER, x86asm.LEAVE} {
		if slices.Contains(body, op) {
			t.Fatalf("a routine's body holds %v", op)
		}
	}
	if slices.Contains(body, x86asm.VMOVNTPS) && body[len(body)-1] != x86asm.SFENCE {
		t.Fatal("streamed stores have no fence after them")
	}
}

func isStack(r x86asm.Reg) bool {
	return r == x86asm.RSP || r == x86asm.RBP || r == x86asm.ESP || r == x86asm.EBP
}
