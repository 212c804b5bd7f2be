package arm64

import (
	"encoding/binary"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/weft/weft/driver/cpu/internal/emit/emittest"
	"github.com/weft/weft/driver/cpu/internal/native"
	"github.com/weft/weft/internal/front/ops"
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/layout"
)

// These tests only read the code, so they run on any processor.

func instructions(c native.Code) (code []opcode) {
	for word := range slices.Chunk(c.Bytes[c.Entry:], 4) {
		code = append(code, opcode(binary.LittleEndian.Uint32(word)))
	}
	return code
}

func TestRoutines(t *testing.T) {
	seen, decoded := make(map[string]bool), make(map[opcode][]string)
	for _, k := range emittest.Kernels() {
		for _, p := range emittest.Programs(k, &NEON.Target) {
			c := generate(p)
			code := instructions(c)
			if c.Entry%native.Alignment != 0 || slices.Index(code, ret) != len(code)-1 {
				t.Fatalf("the entry is at %d, and instruction %d of %d returns", c.Entry, slices.Index(code, ret), len(code))
			}
			for at, o := range code {
				if decoded[o] == nil {
					decoded[o] = words(disassemble(t, o))
				}
				w := decoded[o]
				seen[w[0]] = true
				checkInstruction(t, c, w)
				if strings.HasPrefix(w[len(w)-1], ".+") {
					if to, _ := target(t, code, at); to < 0 || to >= len(code) {
						t.Fatalf("%v leaves the routine", w)
					}
				}
			}
		}
	}
	for _, name := range []string{"b.ne", "cbnz", "fmla", "fcvtl", "ld1", "st1", "ldp", "umlal"} {
		if !seen[name] {
			t.Errorf("no routine holds %s", name)
		}
	}
}

func checkInstruction(t *testing.T, c native.Code, w []string) {
	for i, word := range w {
		switch word {
		case "sp", "wsp", "x18", "w18", "x28", "w28", "x29", "w29", "x30", "w30", "msr", "bl", "blr", "br":
			t.Fatalf("%v uses %s", w, word)
		case "x1", "x2":
			if size := map[string]int{"x1": c.Spills, "x2": c.Entry}[word]; i > 1 && slices.Contains([]string{"ldr", "str", "ldp", "stp"}, w[0]) {
				offset, _ := strconv.Atoi(w[len(w)-1])
				if offset < 0 || offset+(i-1)*width > size {
					t.Fatalf("%v is outside %d bytes", w, size)
				}
			}
		}
	}
}

func TestProductLoop(t *testing.T) {
	for _, elem := range []dtype.DType{dtype.Float32, dtype.Float64} {
		for _, n := range []int{256, 1024, 4096} {
			square := layout.Dense(elem, layout.Shape{n, n})
			var best map[string]int
			for _, p := range emittest.Programs(emittest.Fused(ops.MatMul, square, square)[0], &NEON.Target) {
				for _, loop := range innermostLoops(t, instructions(generate(p))) {
					if loop["fmla"] > best["fmla"] {
						best = loop
					}
				}
			}
			// A block of 6×4 or 4×6 registers, whose vectors load in pairs. All else is scalar, or asks for the next rows.
			if best["fmla"] != 24 || 2*best["ldp"]+best["ldr"] != 10 || best["ldr"] > 6 || best["add"] > 7 || best["prfm"] > 1 || len(best) != 6+best["prfm"] {
				t.Errorf("the inner loop for %d×%[1]d %v has %v", n, elem, best)
			}
		}
	}
}

// innermostLoops counts the instructions of each by name.
func innermostLoops(t *testing.T, code []opcode) (loops []map[string]int) {
	for end := range code {
		if head, ok := target(t, code, end); ok && head < end {
			counts := make(map[string]int)
			for _, o := range code[head : end+1] {
				counts[words(disassemble(t, o))[0]]++
			}
			if counts["b.ne"] == 1 {
				loops = append(loops, counts)
			}
		}
	}
	return loops
}
