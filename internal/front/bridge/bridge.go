// Package bridge is how packages random, tree, nn, optim, lang, onnx and mpi reach the parts of the root package
// that are not for users. The root provides them when it is initialised, and each of
// those packages fetches them once:
//
//	var root = bridge.Get[weft.Runtime, weft.Array, weft.Reduction, weft.Group, weft.Axis]()
//
// The root's types are type parameters because the root imports this package. This one may
// import anything below the root.
package bridge

import (
	"context"

	"github.com/weft/weft/hal"
	"github.com/weft/weft/internal/front/ops"
	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/run/collective"
	"github.com/weft/weft/internal/sys/site"
)

// Root is what the root package provides.
type Root[Runtime, Array, Reduction, Group, Axis any] struct {
	// Apply runs or records op where its arrays are, or on rt if it has none.
	Apply func(rt *Runtime, op ops.Op, operands ...any) *Array
	// ApplyToOperands is Apply for an op that has an array among its operands.
	ApplyToOperands func(op ops.Op, operands ...any) *Array
	// ApplySeveral is ApplyToOperands for an op that has n results, and takes only arrays. If it fails, each carries the error.
	ApplySeveral func(op ops.Op, n int, arrays []*Array) []*Array
	// FailOn returns an array that carries err as the failure of an op on rt, or that
	// carries rt's own error if it has one.
	FailOn func(rt *Runtime, op string, err error) *Array

	// Place sets the site of the ops that are traced from now on through a tracer's
	// runtime, for a caller whose user writes something other than Go. The zero site undoes that.
	Place func(rt *Runtime, at site.Site)
	// Cut is Compile for a function whose shapes may depend on values. Where one does, the program
	// is cut, as package cut describes. The same shapes must always make f trace the same ops.
	// It keeps some number of traces, or the default if that is 0.
	Cut func(rt *Runtime, name string, traces int, f func(...*Array) []*Array) CutProgram[Array]
	// CanCut reports whether the ops on the tracers of some runtime are now those of such a program, and not of a loop or a branch in it.
	CanCut func(rt *Runtime) bool
	// Reveal returns the bytes of a small array. For a tracer it cuts the program, or is trace.ErrNoSize if it cannot.
	Reveal func(ctx context.Context, x *Array) ([]byte, error)
	// IsTracer reports whether x is one.
	IsTracer func(x *Array) bool
	// Home returns the runtime that results of some arrays belong to, or the first one's failure. It is a tracer's if any is one.
	Home func(arrays []*Array) (*Runtime, error)
	// Tracing reports whether the calling goroutine is in a function that rt is tracing, and returns the context of that call.
	Tracing func(rt *Runtime) (context.Context, bool)
	// Lift returns a tracer for x if rt is a tracer's runtime. Ops on it are recorded, where ops on x would be deferred.
	Lift func(rt *Runtime, x *Array) *Array
	// Enlarge returns x in row-major order, with zeros after the end of each axis, up to some shape. On a CPU it compiles nothing.
	Enlarge func(ctx context.Context, x *Array, shape []int) (*Array, error)
	// Consume ends the donated arguments of a call that has no more use for them.
	Consume func(rt *Runtime, args []*Array) error
	// Holds gives the trace of a tracer's runtime a way to list the arrays that its function
	// may still use, so that a cut need not repeat the work behind them.
	Holds func(rt *Runtime, list func() []*Array)
	// Identity returns a key that is equal for two tracers that the same ops made of the same operands.
	Identity func(x *Array) any
	// Sketch traces f as PMap would for some number of replicas, for a caller that
	// wants to study its graph and not to run it.
	Sketch func(rt *Runtime, f func(Axis, ...*Array) []*Array, replicas int, args []*layout.Layout) (graph.Body, error)

	// Define returns a custom kernel that calls body when it is traced. It has the
	// caching, the failures and the name of any reduction. No input of body has failed.
	Define func(name string, results int, body func(rt *Runtime, name string, axes []int, in []*Array) ([]*Array, error)) *Reduction
	// Fail returns an array that carries the failure of a custom kernel.
	Fail func(name string, err error) *Array
	// Bare returns a runtime with a CPU and no other device.
	Bare func() (*Runtime, error)

	// Span returns the group of the devices that each of a world's processes gives. If it
	// is given a failure, it tells that to the other processes instead.
	Span func(ctx context.Context, w *collective.World, rt *Runtime, devices []*hal.Device, failure error) (*Group, error)

	// CallVariant calls a program from Compile with v's body in place of its own, and sets v's Note.
	// If the call fails before there is a note, it runs the body on failed arrays to get one.
	CallVariant func(program any, v *Variant[Array], args []*Array) ([]*Array, error)
}

// ApplyToArrays is ApplyToOperands for arrays alone. A nil array is an error.
func (r *Root[Runtime, Array, Reduction, Group, Axis]) ApplyToArrays(op ops.Op, arrays ...*Array) *Array {
	operands := make([]any, len(arrays))
	for i, x := range arrays {
		operands[i] = x
	}
	return r.ApplyToOperands(op, operands...)
}

// Variant is one call of a compiled function that takes and returns more than arrays.
type Variant[Array any] struct {
	// Key stands for the other arguments. Calls share a trace only if their keys are equal.
	// No key may be the start of another.
	Key []byte
	// Body is the function with those arguments. It sets Note.
	Body func(...*Array) []*Array
	// Note stands for the other results. It is kept with the trace, for later calls that use that.
	Note any
}

// Program has the methods of the root's Program that a program from Cut has too.
type Program[Array any] interface {
	Call(ctx context.Context, args ...*Array) ([]*Array, error)
	Explain(ctx context.Context, args ...*Array) (string, error)
}

// CutProgram is a program from Cut.
type CutProgram[Array any] interface {
	Program[Array]
	// Prepare sets v's Note, and returns the program that runs v's trace, for arguments on the device of like.
	// If there is no trace for v's key, it makes one for some layouts. That trace cannot be cut. The key must
	// start with a zero byte, and differ for any other layouts.
	Prepare(ctx context.Context, like *Array, v *Variant[Array], layouts func() []*layout.Layout) (Program[Array], error)
	// Adopt hands over an array that only the program's body will use. It is freed as soon as it has a packed copy.
	Adopt(x *Array) error
}

var provided any

// Provide is for the root package to call, once.
func Provide[Runtime, Array, Reduction, Group, Axis any](root *Root[Runtime, Array, Reduction, Group, Axis]) {
	provided = root
}

// Get returns what was provided.
func Get[Runtime, Array, Reduction, Group, Axis any]() *Root[Runtime, Array, Reduction, Group, Axis] {
	return provided.(*Root[Runtime, Array, Reduction, Group, Axis])
}
