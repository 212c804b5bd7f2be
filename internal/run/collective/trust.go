package collective

import (
	"context"
	"crypto/sha256"
	"encoding/binary"

	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/run/exec"
)

// Trust is what a plan takes for granted when it leaves a result that is replica 0's
// to each replica to compute: that the arrays which they all get whole are the same.
// In one process they are. Several compare digests, and if those differ, they send the results after all.
type Trust struct {
	Results   []int
	args      []int
	constants []byte // their digest
}

// trustIn returns the trust in a function whose outputs lie along some axes.
func trustIn(ctx context.Context, engine *exec.Engine, t exec.Trace, axes []int) (Trust, error) {
	var given Trust
	var doubtful []*graph.Node
	sure := t.Uniform(func(int) bool { return false })
	for i, out := range t.Outputs {
		if axes[i] == graph.NoAxis && !sure[out.ID] {
			given.Results, doubtful = append(given.Results, i), append(doubtful, out)
		}
	}
	h, args := sha256.New(), len(t.Inputs)-len(t.Constants)
	for _, slot := range t.Reached(doubtful, sure) {
		if slot < args {
			given.args = append(given.args, slot)
		} else if err := engine.Write(ctx, t.Constants[slot-args], h); err != nil {
			return Trust{}, err
		}
	}
	given.constants = h.Sum(nil)
	return given, nil
}

// Digest stands for the trusted arrays of a call. An argument whose stamp is not 0
// is an earlier call's result, and goes by that, unread.
func (t *Trust) Digest(ctx context.Context, engine *exec.Engine, args []exec.Value, stamp func(arg int) uint64) (uint64, error) {
	if len(t.Results) == 0 {
		return 0, nil
	}
	h := sha256.New()
	h.Write(t.constants)
	for _, j := range t.args {
		if s := stamp(j); s != 0 {
			h.Write(binary.LittleEndian.AppendUint64(nil, s))
		} else if err := engine.Write(ctx, args[j], h); err != nil {
			return 0, err
		}
	}
	return binary.LittleEndian.Uint64(h.Sum(nil)), nil
}
