package tree

import (
	"maps"
	"reflect"
	"slices"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/sys/fault"
)

// ToMap returns the leaves of t by their paths, such as "layers.0.weight", as arrayio.SaveAll takes them.
//
// A path has each field's name in snake case, or that of its tag, and each index and key. An embedded
// struct adds nothing to it. A tree that is just an array has the name "arr_0". What is behind
// a shared pointer appears once, under its first path. It is an error if two leaves have the same name.
func ToMap[T any](t T) (map[string]*weft.Array, error) {
	w := new(walker)
	named := w.collectNames()
	if run(w, t); w.err != nil {
		return nil, blame("tree.ToMap", w.err)
	}
	return named, nil
}

// FromMap is the inverse of [ToMap]. It returns a copy of like with the named arrays as its leaves.
//
// There must be an array for each leaf of like, with the same shape and type, and no other. A pointer
// that like shares stays shared, unless the map has arrays for its other paths too.
func FromMap[T any](like T, named map[string]*weft.Array) (T, error) {
	w, used := &walker{copying: true}, make(map[string]bool)
	w.visit = func(old *weft.Array, _ []reflect.Value) *weft.Array {
		name := w.leafName()
		x := named[name]
		switch {
		case used[name]:
			w.failTwice()
		case x == nil:
			w.fail(fault.Argument, "the map has no array named %q", name)
		case hasFailed(old):
			w.fail(fault.Argument, "%w", old.Err())
		case hasFailed(x):
			w.fail(fault.Argument, "%w", x.Err())
		case x.DType() != old.DType():
			w.fail(fault.DType, "the map's array is %v, but the tree's is %v", x.DType(), old.DType())
		case !slices.Equal(x.Shape(), old.Shape()):
			w.fail(fault.Shape, "the map's array has shape %v, but the tree's has %v", layout.Shape(x.Shape()), layout.Shape(old.Shape()))
		}
		used[name] = true
		return x
	}
	w.untie = func(p *plan, pointer reflect.Value) bool {
		below := &walker{path: slices.Clone(w.path)}
		names := below.collectNames()
		below.walk(p, pointer, nil, asTree)
		return slices.ContainsFunc(slices.Collect(maps.Keys(names)), func(name string) bool { return named[name] != nil })
	}
	t := run(w, like)
	for _, name := range slices.Sorted(maps.Keys(named)) {
		if !used[name] && w.err == nil {
			w.err = fault.New(fault.Argument, "the tree has no place for the array named %q", name)
		}
	}
	if w.err != nil {
		failure := root.Fail("tree.FromMap", w.err)
		return failed(failure, like), failure.Err()
	}
	return t, nil
}

// collectNames makes w put each leaf in the map that it returns.
func (w *walker) collectNames() map[string]*weft.Array {
	named := make(map[string]*weft.Array)
	w.visit = func(x *weft.Array, _ []reflect.Value) *weft.Array {
		name := w.leafName()
		if named[name] != nil {
			w.failTwice()
		}
		named[name] = x
		return x
	}
	return named
}

func (w *walker) leafName() string {
	if len(w.path) == 0 {
		return "arr_0" // as arrayio and NumPy call an array that has no name
	}
	return w.pathName()
}

func (w *walker) failTwice() {
	w.fail(fault.Argument, "two arrays have this name; change a key, or give a field a tag such as `tree:\"other\"`")
}
