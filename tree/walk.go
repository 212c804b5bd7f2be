package tree

import (
	"encoding/binary"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/sys/fault"
)

// The limits on a tree.
const (
	maxDepth      = 10_000
	maxContainers = 1 << 20
)

// walker goes through a tree, and through any others beside it that must match. It can copy
// the tree with other leaves, and can write a key that stands for all but the leaves.
//
// To copy, it starts on a shallow copy and replaces each pointer, slice, map and interface that it meets
// with another shallow copy. It goes on after an error, and leaves out only the part that was at fault.
type walker struct {
	// visit is called for each leaf, with those of the other trees. If the walker copies, it returns the new leaf.
	visit func(x *weft.Array, others []reflect.Value) *weft.Array
	// untie, unless nil, says whether a pointer that was met before is to be walked again.
	untie   func(p *plan, pointer reflect.Value) bool
	copying bool
	keyed   bool

	key       []byte
	addresses []address // those in the key
	err       error

	path       []step
	seen       map[place]visited
	depth      int
	containers int
}

// mode says how far a walk goes into a value.
type mode uint8

const (
	asTree     mode = iota
	asContents      // within a sealed value: nothing is copied, and pointers count by their address too
	asAddress       // within an omitted field or a map's key: no pointer, slice or map is followed
)

// step is one part of a path: a field, a map's key or else an index.
type step struct {
	field *field
	key   *reflect.Value
	index int
}

// place identifies a pointer, a slice or a map, together with those of the other trees.
type place struct {
	*plan
	at     address
	length int
	others string
	mode   mode
}

// isTracked reports whether a walk must remember a place: if it may be shared, or be on a cycle.
func (p place) isTracked() bool { return p.kind == reflect.Pointer || !p.elem.closed }

type visited struct {
	open bool // the walk is still inside it
	id   int
	copy reflect.Value
}

// pathName returns the path that the walk has reached, such as layers.0.weight.
func (w *walker) pathName() string {
	parts := make([]string, len(w.path))
	for i, s := range w.path {
		switch {
		case s.field != nil:
			parts[i] = s.field.name
		case s.key == nil:
			parts[i] = fmt.Sprint(s.index)
		case s.key.Kind() == reflect.String:
			parts[i] = s.key.String()
		default:
			parts[i] = fmt.Sprint(*s.key)
		}
	}
	return strings.Join(parts, ".")
}

// fail notes an error at the present path, unless there is one already.
func (w *walker) fail(kind error, format string, args ...any) {
	if w.err != nil {
		return
	}
	const longest = 200
	at := "the root"
	if name := []rune(w.pathName()); len(name) > longest {
		at = fmt.Sprintf("%q...", string(name[:longest]))
	} else if len(w.path) > 0 {
		at = fmt.Sprintf("%q", string(name))
	}
	w.err = fault.New(kind, "at %s: %w", at, fmt.Errorf(format, args...))
}

// cut fails at v, and leaves it out of the copy.
func (w *walker) cut(v reflect.Value, m mode, format string, args ...any) {
	if w.fail(fault.Argument, format, args...); w.copying && m == asTree {
		v.SetZero()
	}
}

func (w *walker) note(n int) {
	if w.keyed {
		w.key = binary.AppendVarint(w.key, int64(n))
	}
}

func (w *walker) noteAddress(v reflect.Value) {
	if w.keyed {
		w.addresses = append(w.addresses, addressIn(v))
		w.key = binary.LittleEndian.AppendUint64(w.key, uint64(uintptr(addressIn(v))))
	}
}

// walk goes through v, which is addressable and has p's type, as the others do.
func (w *walker) walk(p *plan, v reflect.Value, others []reflect.Value, m mode) {
	if p.flat && !w.keyed {
		return
	}
	switch p.role {
	case scalar:
		w.key = append(w.key, bytesOf(v, p.size)...)
	case identity:
		w.noteAddress(v)
	case lock:
		if w.copying && m == asTree {
			v.SetZero()
		}
	case unusable:
		w.cut(v, m, "a tree can hold a *weft.Array, but not a %v", p.typ)
	case leaf:
		w.leaf(v, others, m)
	case composed:
		w.composed(p, v, others, m)
	}
}

func (w *walker) leaf(v reflect.Value, others []reflect.Value, m mode) {
	x := leafAt(v)
	switch {
	case m == asAddress:
		w.noteAddress(v)
		return
	case m == asContents && *x != nil:
		w.fail(fault.Argument, "a library's type hides an array, which must be kept in a struct, a slice or a map")
		return
	}
	if slices.ContainsFunc(others, func(other reflect.Value) bool { return other.IsNil() != (*x == nil) }) {
		w.mismatch("one has an array and another nil")
		others = nil
	}
	if *x == nil {
		w.note(0)
		return
	}
	w.note(1)
	if replaced := w.visit(*x, others); w.copying {
		*x = replaced
	}
}

func (w *walker) composed(p *plan, v reflect.Value, others []reflect.Value, m mode) {
	switch p.kind {
	case reflect.String:
		w.note(v.Len())
		w.key = append(w.key, v.String()...)
	case reflect.Struct:
		w.fields(p, v, others, m)
	case reflect.Array:
		w.elements(p.elem, v, others, m)
	default:
		others = w.matching(p, v, others)
		if v.IsNil() {
			w.note(-1)
			return
		}
		if w.depth++; w.depth > maxDepth {
			w.cut(v, m, "the tree is more than %d steps deep", maxDepth)
		} else if p.kind == reflect.Interface {
			w.dynamic(v, others, m)
		} else {
			w.container(p, v, others, m)
		}
		w.depth--
	}
}

func (w *walker) fields(p *plan, v reflect.Value, others []reflect.Value, m mode) {
	if p.sealed {
		others, m = nil, max(m, asContents)
	}
	for i := range p.fields {
		f, depth := &p.fields[i], len(w.path)
		if f.flat && !w.keyed {
			continue
		} else if f.name != "" && m == asTree {
			w.path = append(w.path, step{field: f})
		}
		if f.omitted {
			w.walk(f.plan, fieldOf(v, f), nil, asAddress)
		} else {
			w.walk(f.plan, fieldOf(v, f), each(others, func(other reflect.Value) reflect.Value { return fieldOf(other, f) }), m)
		}
		w.path = w.path[:depth]
	}
}

func (w *walker) elements(elem *plan, v reflect.Value, others []reflect.Value, m mode) {
	if elem.flat && !w.keyed {
		return
	}
	for i := range v.Len() {
		w.path = append(w.path, step{index: i})
		w.walk(elem, v.Index(i), each(others, func(other reflect.Value) reflect.Value { return other.Index(i) }), m)
		w.path = w.path[:len(w.path)-1]
	}
}

// dynamic goes through the value in an interface.
func (w *walker) dynamic(v reflect.Value, others []reflect.Value, m mode) {
	inside := func(v reflect.Value) reflect.Value { return addressable(v.Elem()) }
	p, value := planOf(v.Elem().Type()), inside(v)
	// Copies of an interface share the struct or the array that it holds, so it counts as a pointer to that.
	if (p.kind == reflect.Struct || p.kind == reflect.Array) && !p.closed && !w.count(v, m) {
		return
	}
	w.note(int(p.id))
	if w.walk(p, value, each(others, inside), m); w.copying && m == asTree && !p.flat {
		v.Set(value)
	}
}

// container goes through a pointer, a slice or a map that is not nil.
func (w *walker) container(p *plan, v reflect.Value, others []reflect.Value, m mode) {
	here := place{plan: p, at: addressIn(v)}
	if p.kind != reflect.Pointer {
		here.length = v.Len()
	} else if p.elem.sealed || p.elem.role == lock {
		others, m = nil, max(m, asContents)
	}
	w.note(here.length)
	if m == asAddress || m == asContents && p.kind == reflect.Pointer {
		w.noteAddress(v)
	}
	if m == asAddress || p.kind == reflect.Pointer && p.elem.service {
		return
	}
	for _, other := range others {
		here.others += fmt.Sprint(addressIn(other))
	}
	if here.mode = m; !w.enter(here, v, m) {
		return
	}
	copying := w.copying && m == asTree
	switch p.kind {
	case reflect.Pointer:
		if copying {
			v.Set(addressable(v.Elem()).Addr())
		}
		w.walk(p.elem, v.Elem(), each(others, reflect.Value.Elem), m)
	case reflect.Slice:
		if copying { // a full slice moves when it grows, and this allocates less than MakeSlice does
			v.SetCap(v.Len())
			v.Grow(1)
			v.SetCap(v.Len())
		}
		w.elements(p.elem, v, others, m)
	default:
		w.entries(p, v, others, m)
	}
	if here.isTracked() {
		w.leave(here, v, copying)
	}
}

// count adds v to the containers, and reports whether they are still within the limit. If not, it cuts v.
func (w *walker) count(v reflect.Value, m mode) bool {
	if w.containers++; w.containers > maxContainers {
		w.cut(v, m, "the tree has more than %d pointers, slices and entries of maps", maxContainers)
	}
	return w.containers <= maxContainers
}

// enter reports whether to go into a container. If not, v is already what a copy should have there.
func (w *walker) enter(here place, v reflect.Value, m mode) bool {
	if here.kind == reflect.Map {
		w.containers += here.length
	}
	if !w.count(v, m) {
		return false
	}
	if !here.isTracked() {
		return true
	}
	before, met := w.seen[here]
	switch {
	case m == asTree && (before.open || met && here.kind != reflect.Pointer):
		w.cut(v, m, "the tree has a cycle: this %v contains itself", here.typ)
		return false
	case before.open, met && (m != asTree || w.untie == nil || !w.untie(here.plan, v)):
		if w.note(before.id); before.copy.IsValid() {
			v.Set(before.copy)
		}
		return false
	}
	if w.note(0); w.seen == nil {
		w.seen = make(map[place]visited)
	}
	w.seen[here] = visited{open: true, id: w.containers}
	return true
}

// leave ends the visit of a container. Only pointers stay shared, so it forgets any other. After an
// error it remembers them all, to be cut, or else it would try every way round a tangle of cycles.
func (w *walker) leave(here place, v reflect.Value, copied bool) {
	if here.kind != reflect.Pointer && w.err == nil {
		delete(w.seen, here)
		return
	}
	after := visited{id: w.seen[here].id}
	if copied && here.kind == reflect.Pointer {
		after.copy = v.Elem().Addr()
	}
	w.seen[here] = after
}

// addressable returns a shallow copy of v in a new variable.
func addressable(v reflect.Value) reflect.Value {
	variable := reflect.New(v.Type()).Elem()
	variable.Set(v)
	return variable
}

// each returns f of each value, and allocates nothing if there are none.
func each(values []reflect.Value, f func(reflect.Value) reflect.Value) (results []reflect.Value) {
	for _, v := range values {
		results = append(results, f(v))
	}
	return results
}
