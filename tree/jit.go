package tree

import (
	"reflect"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/front/bridge"
)

// JIT is [weft.JIT] for a function from one tree to another. The result is safe for concurrent use. If a
// call fails, each leaf of its result carries the error.
//
// A trace is for the leaves' shapes and types, and for the value of all else in the argument, including what
// is behind pointers, slices and maps. When any of that changes, f is traced again, and [weft.WithMaxTraces]
// bounds the traces that are kept. So a number that changes at each call, such as a step, is better an array.
//
// Some values are compared only by their address: funcs and channels, pointers to a library's objects
// that guard their own state, such as a logger, and the pointers, slices and maps in a field that is tagged
// `tree:"-"`. What changes behind those is not seen, just as with what f itself closes over.
func JIT[In, Out any](rt *weft.Runtime, f func(In) Out, opts ...weft.CompileOption) func(In) Out {
	var unused func(...*weft.Array) []*weft.Array // each call brings its own body, but Compile refuses nil as it should
	if f != nil {
		unused = func(...*weft.Array) []*weft.Array { return nil }
	}
	program := weft.Compile(rt, unused, opts...)
	return func(in In) Out {
		c := &call[In, Out]{f: f, in: in}
		results, err := root.CallVariant(program, &c.Variant, c.scan())
		var like Out
		if traced, ok := c.Note.(*outline[Out]); ok {
			like = traced.result
		}
		if err != nil {
			return failed(root.Fail("tree.JIT", err), like)
		}
		out, _, _ := rebuild(like, results)
		return out
	}
}

// call is one call of a compiled function.
type call[In, Out any] struct {
	bridge.Variant[weft.Array]
	f         func(In) Out
	in        In
	addresses []address
}

// outline is what is kept with a trace.
type outline[Out any] struct {
	result    Out       // with placeholders for leaves
	addresses []address // those in the trace's key, which must not be reused while it lasts
}

var placeholder = []*weft.Array{new(weft.Array)}

// scan sets the call's key and body, and returns its arguments.
func (c *call[In, Out]) scan() []*weft.Array {
	leaves := make([]*weft.Array, 0, 32)
	w := &walker{keyed: true, key: make([]byte, 0, 128), visit: func(x *weft.Array, _ []reflect.Value) *weft.Array {
		leaves = append(leaves, x)
		return x
	}}
	run(w, c.in)
	c.Key, c.Body, c.addresses = w.key, c.body, w.addresses
	if w.err != nil {
		return repeated(root.Fail("tree.JIT", w.err), len(leaves))
	}
	return leaves
}

// body calls f on a copy of the argument that has the given leaves, and returns those of its result.
func (c *call[In, Out]) body(leaves ...*weft.Array) []*weft.Array {
	in, _, _ := rebuild(c.in, leaves)
	out := c.f(in)
	result, _, _ := rebuild(out, placeholder)
	c.Note = &outline[Out]{result, c.addresses}
	return Flatten(out)
}
