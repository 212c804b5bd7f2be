package collective

import (
	"context"
	"crypto/sha256"
	"encoding/binary"

	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/run/exec"
)

// LocalResults lists the unmapped results that each replica computes for itself, which saves a
// broadcast from replica 0. A model's updated weights are the usual example.
//
// That is right only if the replicated inputs that these results depend on are identical.
// Within one process they are. Several processes first compare digests of those inputs, and
// if the digests differ they fall back to [Call.BroadcastResults].
type LocalResults struct {
	Outputs   []int
	args      []int  // the replicated arguments that the results depend on
	constants []byte // a digest of the constants that they depend on
}

// findLocalResults finds the unmapped outputs that are the same on every replica only if
// the replicated inputs are, and which inputs those are.
func findLocalResults(ctx context.Context, engine *exec.Engine, t exec.Trace, isReplicated func(input int) bool, axes []int) (LocalResults, error) {
	var local LocalResults
	var dependent []*graph.Node
	independent := t.Uniform(func(int) bool { return false })
	for i, out := range t.Outputs {
		if axes[i] == graph.NoAxis && !independent[out.ID] {
			local.Outputs, dependent = append(local.Outputs, i), append(dependent, out)
		}
	}
	h, args := sha256.New(), len(t.Inputs)-len(t.Constants)
	for _, slot := range t.Reached(dependent, independent) {
		if !isReplicated(slot) { // it is reached only because a loop or a branch takes it for other results
			continue
		} else if slot < args {
			local.args = append(local.args, slot)
		} else if err := engine.Write(ctx, t.Constants[slot-args], h); err != nil {
			return LocalResults{}, err
		}
	}
	local.constants = h.Sum(nil)
	return local, nil
}

// Digest hashes the replicated inputs that the results depend on. An argument with a stamp
// other than 0 is the result of an earlier call, so the stamp is hashed in place of its
// elements, which need not be read.
func (r *LocalResults) Digest(ctx context.Context, engine *exec.Engine, args []exec.Value, stamp func(arg int) uint64) (uint64, error) {
	if len(r.Outputs) == 0 {
		return 0, nil
	}
	h := sha256.New()
	h.Write(r.constants)
	for _, j := range r.args {
		if s := stamp(j); s != 0 {
			h.Write(binary.LittleEndian.AppendUint64(nil, s))
		} else if err := engine.Write(ctx, args[j], h); err != nil {
			return 0, err
		}
	}
	return binary.LittleEndian.Uint64(h.Sum(nil)), nil
}
