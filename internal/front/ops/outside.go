package ops

// The root package provides these to packages above it, such as random, whose
// operations are not methods of an array. Rt is a *weft.Runtime, and each
// returns a *weft.Array.
var (
	// Run runs or records op where its arrays are, or else on rt.
	Run func(rt any, op Op, operands ...any) any

	// Fail returns the array that carries err as a failure of the named op, or that
	// carries rt's own error if it has one.
	Fail func(rt any, op string, err error) any
)
