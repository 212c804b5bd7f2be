package cpu

import (
	"fmt"
	"slices"
	"strings"

	"github.com/weft/weft/driver/cpu/internal/lower"
	"github.com/weft/weft/driver/cpu/internal/plan"
	"github.com/weft/weft/driver/cpu/internal/vec"
	"github.com/weft/weft/internal/ir/layout"
)

// Describe returns the line that Explain shows: the instruction set, and each stage's tiles, block and strategies.
func (e *executable) Describe() string {
	parts := make([]string, len(e.stages))
	for i := range e.stages {
		parts[i] = describeStage(&e.stages[i])
	}
	return e.backend.Name + ": " + strings.Join(parts, "; then ")
}

func describeStage(s *plan.Stage) string {
	text := fmt.Sprintf("tiles of %v in blocks of %d×%d", layout.Shape(s.Tile), s.Rows, s.Width)
	if s.Tasks() > 1 {
		text = fmt.Sprintf("%d tasks, %s", s.Tasks(), text)
	}
	if s.Strategies != 0 {
		text += ", " + s.Strategies.String()
	}
	if s.Threads > 0 {
		text += fmt.Sprintf(", threads: %d", s.Threads)
	}
	return text
}

// Listing returns the stages, and each routine's vector instructions and machine code.
// An executable keeps none of that text, so Listing plans and lowers the kernel again.
func (t *tunable) Listing() string {
	return listing(t.space().Plan(t.options), t.backend, t.implementation)
}

func listing(p *plan.Plan, b *vec.Backend, implementation string) string {
	var text strings.Builder
	fmt.Fprintf(&text, "%s, %s implementation, %d bytes of workspace, %d bytes for each thread\n",
		b.Name, implementation, p.Workspace, p.Locals)
	for i := range p.Stages {
		fmt.Fprintf(&text, "stage %d: %s\n", i, describeStage(&p.Stages[i]))
		for j, v := range p.Stages[i].Variants {
			if v.Main != plan.None {
				fmt.Fprintf(&text, "  tile shape %d: %s\n", j, describeVariant(v))
			}
		}
	}
	for i, n := range p.Routines {
		program := lower.Program(n, &b.Target)
		fmt.Fprintf(&text, "\nroutine %d:\n", i)
		for line := range strings.Lines(program.String()) {
			text.WriteString("  " + line)
		}
		if b.Assemble == nil {
			continue
		}
		const bytesPerLine = 32
		code := b.Assemble(program)
		fmt.Fprintf(&text, "machine code of routine %d, %d bytes:\n", i, len(code))
		for line := range slices.Chunk(code, bytesPerLine) {
			fmt.Fprintf(&text, "  % x\n", line)
		}
	}
	return text.String()
}

// describeVariant says which routine does what, in the order in which they run.
func describeVariant(v plan.Variant) string {
	var parts []string
	add := func(job string, routines ...int) {
		for _, r := range routines {
			parts = append(parts, fmt.Sprintf("routine %d %s", r, job))
		}
	}
	for _, p := range v.Packs {
		add("packs", p.Routines...)
	}
	add("starts", v.Start...)
	add("computes", v.Main)
	add("merges totals", v.Merges...)
	add("finishes", v.Finish...)
	return strings.Join(parts, ", ")
}
