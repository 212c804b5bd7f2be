package tree

import (
	"errors"
	"reflect"
	"slices"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/front/bridge"
	"github.com/weft/weft/internal/sys/fault"
)

var root = bridge.Get[weft.Runtime, weft.Array, weft.Reduction, weft.Group, weft.Axis]()

var errNoFunction = fault.New(fault.Argument, "the function is nil")

// Map returns a tree like the first, with f of the trees' leaves in place of each leaf.
// All that is not an array comes from the first tree.
//
// The trees must have arrays in the same places; their shapes are for f to judge. Otherwise
// f is not called. A pointer stays shared where all the trees share it.
func Map[T any](f func(leaves ...*weft.Array) *weft.Array, trees ...T) T {
	err := checkAlike(trees)
	if f == nil {
		err = errNoFunction
	}
	if err != nil {
		return failed(root.Fail("tree.Map", err), trees...)
	}
	w := &walker{copying: true, visit: func(x *weft.Array, others []reflect.Value) *weft.Array {
		leaves := append(make([]*weft.Array, 0, len(trees)), x)
		for _, other := range others {
			leaves = append(leaves, *leafAt(other))
		}
		return f(leaves...)
	}}
	return run(w, trees[0], trees[1:]...)
}

// checkAlike returns an error unless there are some trees, each is sound, and they match.
func checkAlike[T any](trees []T) error {
	if len(trees) == 0 {
		return fault.New(fault.Argument, "there are no trees")
	}
	for _, t := range trees[1:] { // so that a cycle in one is not reported as a mismatch
		if _, err := leavesOf(t); err != nil {
			return err
		}
	}
	w := &walker{visit: func(x *weft.Array, _ []reflect.Value) *weft.Array { return x }}
	run(w, trees[0], trees[1:]...)
	return w.err
}

// Flatten returns the leaves of t, for a function that takes a list of arrays, such as [weft.Scan].
// If t is no tree, each of them carries the error, and there is at least one.
func Flatten[T any](t T) []*weft.Array {
	leaves, err := leavesOf(t)
	if err != nil {
		return repeated(root.Fail("tree.Flatten", err), len(leaves))
	}
	return leaves
}

// Unflatten returns a copy of like that has the given leaves, which are in the order of [Flatten].
func Unflatten[T any](like T, leaves []*weft.Array) T {
	t, n, err := rebuild(like, leaves)
	if err == nil && n != len(leaves) {
		err = fault.New(fault.Argument, "the tree has %d leaves, but there are %d arrays", n, len(leaves))
		for _, x := range leaves { // a call that failed may not have known how many arrays to return
			if x != nil && hasFailed(x) {
				err = x.Err()
				break
			}
		}
	}
	if err != nil {
		return failed(root.Fail("tree.Unflatten", err), like)
	}
	return t
}

// Err returns the first error that a leaf of t carries, or the reason why t is no tree. Like
// [weft.Array.Err], it does not wait for work that is still running. The error has the leaf's path,
// unless all the leaves carry it.
func Err[T any](t T) error {
	var first error
	w, everywhere := new(walker), true
	w.visit = func(x *weft.Array, _ []reflect.Value) *weft.Array {
		err := x.Err()
		if err != nil && first == nil {
			first = err
			w.fail(err, "%w", err)
		}
		everywhere = everywhere && err != nil && errors.Is(err, first)
		return x
	}
	if run(w, t); first != nil && everywhere {
		return first
	}
	return blame("tree.Err", w.err)
}

// Free frees every leaf of t, as [weft.Array.Free] does.
func Free[T any](t T) {
	leaves, _ := leavesOf(t)
	for _, x := range leaves {
		x.Free()
	}
}

// Donate returns t with its leaves marked by [weft.Array.Donate], so that a call may reuse
// their storage for its results. It does not mark an array that is several leaves, which a call would refuse.
func Donate[T any](t T) T {
	uses := make(map[*weft.Array]int)
	for _, x := range Flatten(t) {
		uses[x]++
	}
	return Map(func(x ...*weft.Array) *weft.Array {
		if uses[x[0]] > 1 {
			return x[0]
		}
		return x[0].Donate()
	}, t)
}

// run walks t beside the others. It returns the copy, if w makes one.
func run[T any](w *walker, t T, others ...T) T {
	values := make([]reflect.Value, len(others))
	for i := range others {
		values[i] = reflect.ValueOf(&others[i]).Elem()
	}
	w.path = make([]step, 0, 4)
	w.walk(planOf(reflect.TypeFor[T]()), reflect.ValueOf(&t).Elem(), values, asTree)
	return t
}

// leavesOf returns the leaves of t. After an error it has those that it could reach.
func leavesOf[T any](t T) (leaves []*weft.Array, err error) {
	w := &walker{visit: func(x *weft.Array, _ []reflect.Value) *weft.Array {
		leaves = append(leaves, x)
		return x
	}}
	run(w, t)
	return leaves, w.err
}

// rebuild returns a copy of like with other leaves, and how many like has. If they are too few, the last is repeated.
func rebuild[T any](like T, leaves []*weft.Array) (t T, n int, err error) {
	w := &walker{copying: true, visit: func(x *weft.Array, _ []reflect.Value) *weft.Array {
		if n++; len(leaves) == 0 {
			return x
		}
		return leaves[min(n, len(leaves))-1]
	}}
	t = run(w, like)
	return t, n, w.err
}

// blame returns err, unless it is nil, as the failure of one of this package's functions.
func blame(function string, err error) error {
	if err == nil {
		return nil
	}
	return root.Fail(function, err).Err()
}

// repeated returns a failure n times, or once if n is 0.
func repeated(failure *weft.Array, n int) []*weft.Array {
	return slices.Repeat([]*weft.Array{failure}, max(n, 1))
}
