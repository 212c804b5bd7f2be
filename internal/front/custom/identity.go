package custom

import (
	"math"
	"slices"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/ir/naive"
	"github.com/weft/weft/internal/sys/fault"
)

// Identity is the kind of failure of a reduction whose Identity is not an identity of its Combine.
var Identity = fault.New(fault.Argument, "wrong identity")

// sampleTuples returns the tuples that f makes of a few values of some types, leaving out
// any with a NaN. If indexed is set, f's last argument is a position.
func sampleTuples(f *kernel.Func, args []dtype.DType, indexed bool) (tuples [][]dtype.Scalar) {
	for _, v := range []int64{3, -5, 7} {
		values := make([]dtype.Scalar, len(args))
		for i, t := range args {
			if values[i] = dtype.Int(v + 2*int64(i)).To(t); t == dtype.Bool {
				values[i] = dtype.Truth(v > 0)
			}
		}
		if indexed {
			values[len(args)-1] = dtype.Int(v * v)
		}
		if tuple := naive.Call(f, values, nil); !slices.ContainsFunc(tuple, func(s dtype.Scalar) bool { return math.IsNaN(s.Float()) }) {
			tuples = append(tuples, tuple)
		}
	}
	return tuples
}

// checkIdentity merges r's identity with itself and with each of the samples. It
// allows for rounding, which a merge such as that of two means may bring.
func checkIdentity(r *kernel.Reducer, samples [][]dtype.Scalar) error {
	near := func(x, y dtype.Scalar) bool {
		const slack = 1e-5
		return x == y || x.Type.IsFloat() && math.Abs(x.Float()-y.Float()) <= slack*min(math.Abs(y.Float()), math.MaxFloat64)
	}
	for _, tuple := range append(samples, r.Identity) {
		for _, pair := range [][2][]dtype.Scalar{{r.Identity, tuple}, {tuple, r.Identity}} {
			if merged := naive.Call(r.Combine, pair[0], pair[1]); !slices.EqualFunc(merged, tuple, near) {
				return fault.New(Identity, "%v is no identity: merging %v with %v gives %v, so the result would depend on the launch",
					r.Identity, pair[0], pair[1], merged)
			}
		}
	}
	return nil
}
