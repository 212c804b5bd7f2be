package tree

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/sys/fault"
)

// matching returns the other trees' values if they have the form of v, a pointer, a slice, a map or
// an interface. If not it returns none, and fails unless no array is concerned.
func (w *walker) matching(p *plan, v reflect.Value, others []reflect.Value) []reflect.Value {
	for _, other := range others {
		if how := difference(p, v, other); how != "" {
			if hasLeaves(p, v) || slices.ContainsFunc(others, func(other reflect.Value) bool { return hasLeaves(p, other) }) {
				w.mismatch(how)
			}
			return nil
		}
	}
	return others
}

func (w *walker) mismatch(how string) { w.fail(fault.Argument, "the trees do not match: %s", how) }

// difference says how two values differ at their top level, or is empty if they do not.
func difference(p *plan, a, b reflect.Value) string {
	switch {
	case p.kind == reflect.Map:
		for _, maps := range [][2]reflect.Value{{a, b}, {b, a}} {
			for _, e := range sortedEntries(p, maps[0]) {
				if !maps[1].MapIndex(e.key).IsValid() {
					return fmt.Sprintf("one has the key %#v and another does not", e.key)
				}
			}
		}
	case p.kind == reflect.Slice:
		if a.Len() != b.Len() {
			return fmt.Sprintf("one has %d elements and another %d", a.Len(), b.Len())
		}
	case a.IsNil() != b.IsNil():
		return "one is nil and another is not"
	case p.kind == reflect.Interface && !a.IsNil() && a.Elem().Type() != b.Elem().Type():
		return fmt.Sprintf("one has a %v and another a %v", a.Elem().Type(), b.Elem().Type())
	}
	return ""
}

func hasLeaves(p *plan, v reflect.Value) (found bool) {
	w := walker{visit: func(*weft.Array, []reflect.Value) *weft.Array { found = true; return nil }}
	w.walk(p, v, nil, asTree)
	return found
}
