// Package fault holds the kinds of error that every layer shares.
//
// [New] takes a kind and a message, and returns an error that prints the message and
// matches the kind with errors.Is. The root package exports the kinds as ErrShape, ErrDType
// and so on.
//
// It imports no other package of weft.
package fault

import (
	"errors"
	"fmt"
	"math"
)

// The kinds of failure. The root package exports and documents them.
//
//nolint:staticcheck // fault.Shape reads as a kind, which is how New takes it
var (
	Shape       = errors.New("wrong shape")
	DType       = errors.New("wrong dtype")
	Index       = errors.New("index out of range")
	Argument    = errors.New("invalid argument")
	Device      = errors.New("wrong or unusable device")
	NotFound    = New(Device, "no such device")
	OutOfMemory = errors.New("out of memory")
	Freed       = errors.New("used after it was freed")
	Closed      = errors.New("used after Close")
	Tracer      = errors.New("misused tracer")
	Unsupported = errors.New("unsupported")
)

// The kinds of Argument that a matrix's values can be. Package linalg exports and documents them.
var (
	NotFinite           = New(Argument, "matrix is not finite")
	Singular            = New(Argument, "matrix is singular")
	NotPositiveDefinite = New(Argument, "matrix is not positive definite")
	NoConvergence       = New(Argument, "no convergence")
)

// New returns an error that matches kind with errors.Is and prints only the
// formatted message, which is expected to say more than the kind does.
func New(kind error, format string, args ...any) error {
	return &described{kind, fmt.Errorf(format, args...)}
}

// BadIndex returns the error for an index, found in an array, that is outside an axis of some length.
// One that is inside can only have been refused as the start of a window that does not fit.
// No array indexes an empty axis, so with a length of 0 the index is instead the code of a [Reason].
func BadIndex(index, length int64) error {
	if r := Reason(index >> DetailBits); length == 0 && r > 0 && int(r) < len(reasons) {
		return r.err(index << (64 - DetailBits) >> (64 - DetailBits))
	}
	if -length <= index && index < length {
		return New(Index, "the window that starts at index %d runs past the end of an axis of length %d", index, length)
	}
	var more string
	if index == math.MaxInt64 { // which also stands for the greater unsigned ones
		more = " or more"
	}
	return New(Index, "index %d%s is out of range for an axis of length %d", index, more, length)
}

type described struct{ kind, detail error }

func (e *described) Error() string   { return e.detail.Error() }
func (e *described) Unwrap() []error { return []error{e.kind, e.detail} }

// Bytes formats a size for people, in binary units.
func Bytes(n int64) string {
	if n < 1024 {
		return fmt.Sprintf("%d B", n)
	}
	size, unit := float64(n)/1024, 0
	for ; size >= 1024; size /= 1024 {
		unit++
	}
	return fmt.Sprintf("%.1f %ciB", size, "KMGTPE"[unit])
}
