package exec

import (
	"fmt"
	"slices"
	"strings"

	"github.com/weft/weft/internal/backend/driver"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/lower/fuse"
	"github.com/weft/weft/internal/lower/pipeline"
	"github.com/weft/weft/internal/sys/fault"
)

// Explain describes the program's kernels and its memory, for people.
func (p *Program) Explain() string {
	var text strings.Builder
	kernels, plural := 0, "s"
	for step := range p.plan.All {
		if step.Kernel != nil {
			kernels++
		}
	}
	if kernels == 1 {
		plural = ""
	}
	fmt.Fprintf(&text, "%d kernel%s on %v, %s\n", kernels, plural, p.device, p.device.Description())
	text.WriteString(p.explainSteps(p.plan, p.script.Launches, new(0)))
	var results, temporary int64
	for i, size := range p.script.Sizes {
		if i < p.script.Results {
			results += size
		} else {
			temporary += size
		}
	}
	fmt.Fprintf(&text, "memory planned: %s (results %s, intermediates %s)\n",
		fault.Bytes(results+temporary), fault.Bytes(results), fault.Bytes(temporary))
	return text.String()
}

// explainSteps describes p's plan, or one that is nested in it. It counts the kernels on from those seen.
func (p *Program) explainSteps(plan *fuse.Plan, launches []driver.Launch, seen *int) string {
	var text strings.Builder
	for i, step := range plan.Steps {
		if step.Control != nil {
			fmt.Fprintf(&text, "%s: %v\n", operations(step), step.Control)
			for side, block := range step.Blocks() {
				if side > 0 {
					text.WriteString("or else:\n")
				}
				for line := range strings.Lines(p.explainSteps(block.Plan, launches[i].Control.Blocks[side].Launches, seen)) {
					text.WriteString("    " + line)
				}
			}
			continue
		}
		*seen++
		k := step.Kernel
		fmt.Fprintf(&text, "kernel %d: %s\n", *seen, k.Name)
		fmt.Fprintf(&text, "  fuses   %s\n", operations(step))
		fmt.Fprintf(&text, "  points  %v", layout.Shape(k.Dims[:k.Outer]))
		switch r := k.Recurrence; {
		case r != nil && r.While:
			text.WriteString("\n  loops   in one kernel while its condition holds")
		case r != nil:
			fmt.Fprintf(&text, "\n  loops   in one kernel for %d steps", k.Dims[k.Outer])
		case k.Outer < len(k.Dims):
			fmt.Fprintf(&text, ", each over a row of %v", layout.Shape(k.Dims[k.Outer:]))
		}
		if plan == p.plan && p.copiedInput(i) >= 0 {
			fmt.Fprintf(&text, "\n  skipped if argument %d is donated", p.copiedInput(i))
		}
		read, written := k.Traffic()
		fmt.Fprintf(&text, "\n  memory  reads %s, writes %s\n", fault.Bytes(read), fault.Bytes(written))
		e := launches[i].Executable
		if t, ok := e.(driver.Tunable); ok && len(k.Reductions) > 0 {
			implementation, _ := t.Choice()
			fmt.Fprintf(&text, "  runs as %s\n", implementation)
		}
		fmt.Fprintf(&text, "  code    %s\n", e.Describe())
	}
	return text.String()
}

// copiedInput returns the argument whose donation makes a step needless, or -1.
func (p *Program) copiedInput(step int) int {
	if !p.plan.Steps[step].Kernel.IsCopy() { // the table of donations grows as arguments times results
		return -1
	}
	input := p.plan.Steps[step].Buffers[0]
	if input < p.plan.Inputs-len(p.constants) && slices.ContainsFunc(p.donations()[input], func(d fuse.Donation) bool { return d.Skips == step }) {
		return input
	}
	return -1
}

// dump prints the stages that follow the pipeline: each kernel's code, and the launches.
func (p *Program) dump(kernels []driver.Launch) {
	for _, l := range kernels {
		if lister, ok := l.Executable.(driver.Lister); ok {
			pipeline.Dump(fmt.Sprintf("code of %s on %v", l.Event.Name, p.device), lister.Listing())
		}
	}
	pipeline.Dump("launches", p.Explain())
}

// operations lists a step's operations in order of first appearance, with counts.
func operations(step fuse.Step) string {
	var names []string
	counts := make(map[string]int)
	for _, o := range step.Origins {
		if counts[o.Name]++; counts[o.Name] == 1 {
			names = append(names, o.Name)
		}
	}
	for i, name := range names {
		if counts[name] > 1 {
			names[i] = fmt.Sprintf("%s ×%d", name, counts[name])
		}
	}
	if len(names) == 0 {
		return step.Kernel.Name
	}
	return strings.Join(names, ", ")
}
