package random

import (
	"github.com/weft/weft"
	"github.com/weft/weft/internal/front/bridge"
	"github.com/weft/weft/internal/front/ops"
	"github.com/weft/weft/internal/front/threefry"
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/sys/fault"
)

var root = bridge.Get[weft.Runtime, weft.Array, weft.Reduction, weft.Group, weft.Axis]()

// maxSplit is the most keys that Split gives, each of which is a handle.
const maxSplit = 1 << 20

// Key returns the key for a seed, on rt's device.
func Key(rt *weft.Runtime, seed uint64) *weft.Array {
	word := func(i int) dtype.Scalar { return dtype.Int(int64(threefry.Words(seed)[i])).To(weft.Uint32) }
	return root.Apply(rt, ops.Key, word(0), word(1))
}

// Split derives n independent keys from key, which should not be used again. If it
// fails, each carries the error. Unless n is from 0 to 1,048,576, the result is one
// failed array.
func Split(key *weft.Array, n int) []*weft.Array {
	if n < 0 || n > maxSplit {
		return []*weft.Array{fail(key, ops.SplitKey.Name, fault.New(fault.Argument, "a key splits into 0 to %d keys, not %d", maxSplit, n))}
	}
	rows := run(key, ops.SplitKey.With(n))
	defer rows.Free()
	keys := make([]*weft.Array, n)
	for i := range keys {
		keys[i] = rows.Slice(weft.At(i))
	}
	return keys
}

// FoldIn derives a key from key and an integer such as a step's number, which may be
// an array with no axes. It equals Split(key, n)[data], so use one or the other on a key.
func FoldIn(key *weft.Array, data weft.Operand) *weft.Array { return run(key, ops.FoldIn, data) }

func run(key *weft.Array, op ops.Op, parameters ...weft.Operand) *weft.Array {
	return root.Apply(key.Runtime(), op, append([]weft.Operand{key}, parameters...)...)
}

func fail(key *weft.Array, op string, err error) *weft.Array {
	return root.FailOn(key.Runtime(), op, err)
}
