package lang

import (
	"cmp"
	"context"
	"slices"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/ir/dtype"
)

// maxTrials is enough for every choice of types for two placeholders.
const maxTrials = 200

// try traces a kernel, without running it, until some types of inputs suit it. If
// none do, the mistake is the text's, and the one for the first types is returned.
func (k *kernel) try(defined *weft.Reduction) (first error) {
	rt, err := root.Bare()
	if err != nil {
		return nil //nolint:nilerr // the trial is a courtesy, and a call finds the same mistakes
	}
	defer rt.Close()
	program := weft.Compile(rt, func(in ...*array) []*array { return defined.Apply(nil, in...) })
	for trial := range maxTrials {
		args, ok := k.trialInputs(trial)
		if !ok {
			return first
		}
		if _, err = program.Support(context.Background(), args...); err == nil {
			return nil
		}
		first = cmp.Or(first, err)
	}
	return nil
}

// trialTypes starts with the types that most kernels are for.
var trialTypes = slices.Concat([]weft.DType{weft.Float32, weft.Int64},
	slices.DeleteFunc(slices.Clone(dtype.Reals()), func(t weft.DType) bool { return t == weft.Float32 || t == weft.Int64 }))

// trialInputs returns the inputs with the nth choice of types, if there are that many.
func (k *kernel) trialInputs(nth int) (args []weft.ArraySpec, ok bool) {
	// Any type holds the one as a number, and any likely index is within the other.
	const length, rawLength = 101, 1 << 30
	types := make(placeholders)
	for _, p := range k.in {
		if p.typeUnder(types) == 0 {
			types[p.typeName.text], nth = trialTypes[nth%len(trialTypes)], nth/len(trialTypes)
		}
		arg := weft.ArraySpec{DType: p.typeUnder(types), Shape: []int{length}}
		if p.isRaw {
			arg.Shape[0] = rawLength
		}
		args = append(args, arg)
	}
	return args, nth == 0
}
