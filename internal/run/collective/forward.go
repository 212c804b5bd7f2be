package collective

import (
	"slices"

	"github.com/weft/weft/internal/backend/access"
	"github.com/weft/weft/internal/lower/fuse"
	"github.com/weft/weft/internal/run/exec"
)

// copiedFrom returns the buffer that each of a last phase's outputs is a copy of,
// or nil if the phase does more than copy what has arrived.
func copiedFrom(last fuse.Phase, inputs int) (sources []int) {
	if len(last.Plan.Steps) != len(last.Plan.Outputs) {
		return nil
	}
	for _, out := range last.Plan.Outputs {
		i := slices.IndexFunc(last.Plan.Steps, func(s fuse.Step) bool {
			return s.Kernel.IsCopy() && s.Buffers[1] == out.Buffer && s.Offsets[0] == 0 && s.Buffers[0] < len(last.Inputs) &&
				s.Kernel.Dims[0] == out.Layout.Size && out.Layout.Dense && out.Offset == 0
		})
		if i < 0 || last.Inputs[last.Plan.Steps[i].Buffers[0]] < inputs {
			return nil
		}
		sources = append(sources, last.Inputs[last.Plan.Steps[i].Buffers[0]])
	}
	return sources
}

// forward returns what has arrived as the replica's outputs, if it is as good as a copy:
// on the replica's device, and in storage of its own.
func (r *replica) forward(last *phase) []exec.Value {
	if last.copies == nil || slices.ContainsFunc(r.buffers, func(v exec.Value) bool { return v.Donated }) {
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
