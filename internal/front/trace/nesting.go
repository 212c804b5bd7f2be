package trace

import (
	"sync"

	"github.com/weft/weft/internal/sys/fault"
	"github.com/weft/weft/internal/sys/goroutine"
)

// maxNesting bounds how deep loops and branches nest. Both sides of a branch are traced, so
// a function that calls itself through one would otherwise overflow the stack.
const maxNesting = 100

var errNesting = fault.New(fault.Unsupported, "loops and branches nest more than %d deep; both sides of a Cond are traced, so write a recursion as a While", maxNesting)

// nest is the loops and branches that one goroutine is inside.
type nest struct {
	depth int
	err   error // stays until the outermost ends, or a recursion with two calls would take 2^maxNesting tries
}

var nests sync.Map // of *nest, by goroutine.Key

// Nest notes that the calling goroutine is inside one more loop or branch, until it calls
// leave. It must call that even if there is an error.
func Nest() (leave func(), err error) {
	key := goroutine.Current()
	found, _ := nests.LoadOrStore(key, new(nest))
	n := found.(*nest)
	if n.depth++; n.depth > maxNesting {
		n.err = errNesting
	}
	return func() {
		if n.depth--; n.depth == 0 {
			nests.Delete(key)
		}
	}, n.err
}
