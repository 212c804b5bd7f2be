package linalg

import (
	"github.com/weft/weft"
	"github.com/weft/weft/internal/front/bridge"
	"github.com/weft/weft/internal/sys/fault"
)

// Each function is written once, in package ops, and only named here. This package may import
// the root and anything below it.

// The faults that a matrix's values can have, for use with [errors.Is]. Each also matches [weft.ErrArgument].
var (
	// ErrSingular is for a matrix with a pivot of exactly 0. One that is only nearly singular is no error.
	ErrSingular = fault.Singular
	// ErrNotPositiveDefinite is for a matrix that has no Cholesky factor.
	ErrNotPositiveDefinite = fault.NotPositiveDefinite
	// ErrNotFinite is for a NaN or an infinity among the elements that a function reads.
	ErrNotFinite = fault.NotFinite
	// ErrNoConvergence is for an iteration that reached its limit.
	ErrNoConvergence = fault.NoConvergence
)

var root = bridge.Get[weft.Runtime, weft.Array, weft.Reduction, weft.Group, weft.Axis]()

var apply = root.ApplyToArrays
