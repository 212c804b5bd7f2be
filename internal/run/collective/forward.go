package collective

import (
	"slices"

	"github.com/weft/weft/internal/backend/access"
	"github.com/weft/weft/internal/lower/fuse"
	"github.com/weft/weft/internal/run/exec"
)

// copiedFrom recognises a last phase that only copies the results of exchanges to the
// outputs, as when a function returns an all-reduce. It returns the buffer that each output
// is copied from, or nil if the phase does anything else.
func copiedFrom(last fuse.Phase, inputs int) (sources []int) {
	if len(last.Plan.Steps) != len(last.Plan.Outputs) {
		return nil
	}
	for _, out := range last.Plan.Outputs {
		i := slices.IndexFunc(last.Plan.Steps, func(s fuse.Step) bool {
			return s.Kernel != nil && s.Kernel.IsCopy() && s.Buffers[1] == out.Buffer && s.Offsets[0] == 0 && s.Buffers[0] < len(last.Inputs) &&
				s.Kernel.Dims[0] == out.Layout.Size && out.Layout.Dense && out.Offset == 0
		})
		if i < 0 || last.Inputs[last.Plan.Steps[i].Buffers[0]] < inputs {
			return nil
		}
		sources = append(sources, last.Inputs[last.Plan.Steps[i].Buffers[0]])
	}
	return sources
}

// forward skips a phase that only copies, and returns the results of the exchanges as the
// replica's outputs. Each must be on the replica's device, and be the only user of its
// whole buffer. Otherwise forward returns nil, and the phase must run.
func (r *replica) forward(last *phase) []exec.Value {
	if last.copies == nil || last.stacked != nil || slices.ContainsFunc(r.buffers, func(v exec.Value) bool { return v.Donated }) {
		return nil
	}
	for i, b := range last.copies {
		v := r.buffers[b]
		if v.Buffer.Device() != r.device || access.HAL.Holders(v.Buffer) > 1 || v.Buffer.Size() != last.Plan.Outputs[i].Layout.Bytes() {
			return nil
		}
	}
	outputs := make([]exec.Value, len(last.copies))
	for i, b := range last.copies {
		outputs[i] = r.buffers[b].Again()
		outputs[i].Layout = last.Plan.Outputs[i].Layout
	}
	return outputs
}
