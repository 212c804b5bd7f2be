package kernel

import (
	"fmt"
	"slices"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/layout"
)

// Routine is work that no kernel body can express, such as sorting. A driver
// does it with code of its own, on whole dense arrays, and a target lists the
// routines that it has.
type Routine interface {
	// Name is what a target lists the routine under.
	Name() string
	// String returns the name and the options. Routines with equal text do the same.
	String() string
	// CoreAxes returns how many trailing axes of each array the routine works on.
	// The axes before those are a batch, which the arguments and results share.
	CoreAxes() int
	// Results returns the dense layout of each result, given those of the arguments.
	Results(args []*layout.Layout) []*layout.Layout
}

// Call is a routine with the arrays of one launch. The kernel that holds it has
// no body. Its buffers are the arguments, and then the results that are wanted.
type Call struct {
	Routine
	Args    []*layout.Layout
	Results []*layout.Layout // nil for one that is not wanted
}

// Kernel returns the kernel that makes the call. Its two dimensions are the
// batch, and the elements of the first argument in each member of the batch. A [Tiling] has its own.
func (c *Call) Kernel(name string) *Kernel {
	shape := c.Args[0].Shape
	batch := len(shape) - c.CoreAxes()
	k := &Kernel{Name: name, Dims: []int{shape[:batch].Size(), shape[batch:].Size()}, Outer: 1, Call: c}
	if t := k.Tiling(); t != nil {
		k.Dims, k.Outer = t.Dims, t.Outer
	}
	for _, l := range slices.Concat(c.Args, c.Results) {
		if l != nil {
			k.Buffers = append(k.Buffers, l.Type)
		}
	}
	return k
}

// totalBytes adds up the sizes of the arrays that are not nil.
func totalBytes(arrays []*layout.Layout) (total int64) {
	for _, l := range arrays {
		if l != nil {
			total += l.Bytes()
		}
	}
	return total
}

// Sort is the routine that orders each row of its argument. Its results are the
// first Keep elements of each sorted row, and their positions as Int64.
//
// Equal elements keep their order, in both directions. The zeros are equal, and
// NaN is greater than every number.
type Sort struct {
	Descending bool
	Keep       int
}

// Name implements [Routine].
func (Sort) Name() string { return "sort" }

// String implements [Routine].
func (s Sort) String() string {
	return fmt.Sprintf("sort(keep=%d, descending=%v)", s.Keep, s.Descending)
}

// CoreAxes implements [Routine].
func (Sort) CoreAxes() int { return 1 }

// Results implements [Routine].
func (s Sort) Results(args []*layout.Layout) []*layout.Layout {
	shape := slices.Clone(args[0].Shape)
	shape[len(shape)-1] = s.Keep
	return []*layout.Layout{layout.Dense(args[0].Type, shape), layout.Dense(dtype.Int64, shape)}
}
