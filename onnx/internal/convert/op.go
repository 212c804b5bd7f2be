// Package convert turns an ONNX graph into calls of weft's ops. It computes nothing itself, and
// knows no op: a [Table] gives it those. There are three steps.
//
//  1. [Link] resolves names, inlines functions and sorts the nodes. It then binds each node, which
//     is when an op reads its attributes from a [Node]. All that weft lacks is found here.
//  2. [Program.Load] reads the constants that nodes still use, and puts them on a device.
//  3. [Program.Trace] takes the nodes in order, inside a function that weft is tracing. Each op gets
//     a [Call] with its inputs as [Value]s, and applies weft's ops to them.
//
// A value is usually a tracer. Lengths and other small integers are instead known on the host, so
// the arithmetic of shapes leaves nothing in the compiled function. Some lengths are variables: see package length.
//
// An op refuses by panicking, through methods such as [Call.Failf]. This package turns that into an error
// that names the node.
//
// It may import format, length, the root package and what is below that.
package convert

import (
	"math"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/front/bridge"
)

var root = bridge.Get[weft.Runtime, weft.Array, weft.Reduction, weft.Group, weft.Axis]()

// Op is a row of the table of ops.
type Op struct {
	Name string
	// Since is the first opset of its domain that has the op. 0 stands for the domain's oldest.
	Since int
	// Inputs and Outputs say how many a node may have.
	Inputs, Outputs Arity
	// Bind reads a node's attributes, and returns the function that traces it. An attribute that it does not read is refused.
	Bind func(n *Node) Func
	// Limits says, for the docs, which uses of the op weft refuses.
	Limits string
}

// Func applies an op to the inputs of a call, and gives that its results.
type Func func(c *Call)

// Arity is the least and the most inputs or outputs. The first Min must be given. The zero value stands for exactly one.
type Arity struct {
	min, max int
	stated   bool
}

// Exactly returns the arity n.
func Exactly(n int) Arity { return Between(n, n) }

// Between returns the arity whose first least are required, and the rest optional.
func Between(least, most int) Arity { return Arity{least, most, true} }

// AtLeast returns an arity with no upper limit.
func AtLeast(n int) Arity { return Between(n, math.MaxInt) }

func (a Arity) bounds() (least, most int) {
	if !a.stated {
		return 1, 1
	}
	return a.min, a.max
}

// Domain is a family of ops with versions of its own.
type Domain struct {
	// Oldest and Newest are the opsets that weft knows.
	Oldest, Newest int
	Ops            map[string]*Op
}

// NewDomain returns the domain that has some lists of ops.
func NewDomain(oldest, newest int, lists ...[]Op) Domain {
	d := Domain{oldest, newest, make(map[string]*Op)}
	for _, list := range lists {
		for i, op := range list {
			d.Ops[op.Name] = &list[i]
		}
	}
	return d
}

// Table has each domain by its name. The default one is "".
type Table map[string]Domain

// refusal is what an op panics with.
type refusal struct{ error }
