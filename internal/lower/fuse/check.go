package fuse

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/sys/meter"
)

// String prints the plan: each step with its buffers and its kernel or nested plans, and the outputs.
func (p *Plan) String() string {
	var text strings.Builder
	for i, step := range p.Steps {
		buffers := make([]string, len(step.Buffers))
		for j, b := range step.Buffers {
			buffers[j] = p.bufferName(b, step.Offsets[j])
		}
		fmt.Fprintf(&text, "step %d on %s: ", i+1, strings.Join(buffers, ", "))
		switch {
		case step.Collective != nil:
			fmt.Fprintln(&text, step.Collective)
		case step.Control != nil:
			fmt.Fprintln(&text, step.Control, "advancing by", step.Control.Advance)
			for _, block := range step.Blocks() {
				for line := range strings.Lines(fmt.Sprintf("%vswap %v\n", block.Plan, block.Swaps)) {
					text.WriteString("    " + line)
				}
			}
		default:
			fmt.Fprintln(&text, strings.TrimSuffix(step.Kernel.String(), "\n"))
		}
	}
	if p.Outputs == nil {
		return text.String()
	}
	outputs := make([]string, len(p.Outputs))
	for i, out := range p.Outputs {
		outputs[i] = p.bufferName(out.Buffer, out.Offset*int64(out.Layout.Type.Size()))
	}
	fmt.Fprintln(&text, "return", strings.Join(outputs, ", "))
	return text.String()
}

// bufferName returns "in0" for an input or "t0" for a buffer of the plan's own, with any offset in bytes.
func (p *Plan) bufferName(b int, offset int64) string {
	name := fmt.Sprint("in", b)
	if b >= p.Inputs {
		name = fmt.Sprint("t", b-p.Inputs)
	}
	if offset != 0 {
		name += fmt.Sprintf("%+d", offset)
	}
	return name
}

// Check returns an error if a kernel breaks the rules of its form, or a step
// writes an input, reads what nothing has written, or leaves one of the plan's own buffers.
// It also stops when m does.
func (p *Plan) Check(m *meter.Meter) error { return p.check(m, nil) }

// check is Check for a plan that may write some of its inputs, as a nested one does.
func (p *Plan) check(m *meter.Meter, writable []int) error {
	filled := make([]bool, p.Inputs+len(p.Homes))
	for i, step := range p.Steps {
		err := cmp.Or(m.Spend(1), p.checkBuffers(&step, filled, writable))
		if err == nil && step.Kernel != nil {
			err = step.Kernel.Check()
		}
		for _, block := range step.Blocks() {
			if !step.Control.Lockstep { // such a block is a whole plan, and was checked as one
				err = cmp.Or(err, block.check(m, step.Control.Written))
			}
		}
		if err != nil {
			return fmt.Errorf("step %d: %w", i+1, err)
		}
	}
	for i, out := range p.Outputs {
		if out.Buffer >= p.Inputs && !filled[out.Buffer] && out.Layout.Size > 0 {
			return fmt.Errorf("nothing writes output %d", i)
		}
	}
	return nil
}

// reach returns the bytes of a plan's buffer that the step touches as its j-th, apart from computed offsets and masked loads.
func (s *Step) reach(j int) (first, end int64) {
	k := s.Kernel
	if c := s.Control; c != nil {
		l := s.Operands[j].Layout
		low, n := l.Extent()
		first, travel := s.Offsets[j]+low*int64(l.Type.Size()), c.Advance[j]*int64(c.Steps-1)
		return first + min(travel, 0), first + n*int64(l.Type.Size()) + max(travel, 0)
	}
	if k == nil || k.Call != nil {
		return s.Offsets[j], s.Offsets[j] + s.Operands[j].Layout.Bytes()
	}
	masked := make([]bool, len(k.Accesses))
	for i, in := range k.Body {
		if k.Body.IsMasked(&k.Body[i]) {
			masked[in.Imm] = true
		}
	}
	for i, a := range k.Accesses {
		if a.Buffer == j && !masked[i] {
			size := int64(k.Buffers[j].Size())
			low, n := layout.New(k.Buffers[j], k.Dims, slices.Clone(a.Strides)).Extent()
			start := s.Offsets[j] + (a.Offset+low)*size
			first, end = min(first, start), max(end, start+n*size)
		}
	}
	return first, end
}

// checkBuffers also marks the buffers that the step writes as filled.
func (p *Plan) checkBuffers(step *Step, filled []bool, writable []int) error {
	if step.Kernel != nil && len(step.Kernel.Buffers) != len(step.Buffers) {
		return errors.New("it does not bind each of its kernel's buffers")
	}
	written := step.written()
	if slices.ContainsFunc(written, func(b int) bool { return b < p.Inputs && !slices.Contains(writable, b) }) {
		return errors.New("it writes an input")
	}
	for j, b := range step.Buffers {
		if b < p.Inputs {
			continue
		}
		home := p.Homes[b-p.Inputs]
		if !filled[b] && !slices.Contains(written, b) && home.Size > 0 {
			return fmt.Errorf("it reads %s before anything writes that", p.bufferName(b, 0))
		}
		if first, end := step.reach(j); step.Operands[j].Layout.Size > 0 && (first < 0 || end > home.Bytes()) {
			return fmt.Errorf("it leaves %s", p.bufferName(b, 0))
		}
	}
	for _, b := range written {
		filled[b] = true
	}
	return nil
}
