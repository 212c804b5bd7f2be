package tree

import (
	"bytes"
	"cmp"
	"reflect"
	"slices"
	"strings"
)

// entry is one of a map, in variables of its own.
type entry struct{ key, value reflect.Value }

// entries goes through a map in the order of its keys.
func (w *walker) entries(p *plan, v reflect.Value, others []reflect.Value, m mode) {
	all := sortedEntries(p, v)
	switch {
	case p.key.kind != reflect.String && slices.ContainsFunc(all, func(e entry) bool { return !v.MapIndex(e.key).IsValid() }):
		w.cut(v, m, "a key of the map is NaN")
		return
	case !p.key.flat && slices.ContainsFunc(all, func(e entry) bool { return isLeaf(e.key) }):
		w.cut(v, m, "a key of the map is an array")
		return
	}
	copying := w.copying && m == asTree
	if copying {
		v.Set(reflect.MakeMapWithSize(p.typ, len(all)))
	}
	for i, e := range all {
		w.path = append(w.path, step{key: &all[i].key})
		w.walk(p.key, e.key, nil, asAddress)
		w.walk(p.elem, e.value, each(others, func(other reflect.Value) reflect.Value { return addressable(other.MapIndex(e.key)) }), m)
		if w.path = w.path[:len(w.path)-1]; copying {
			v.SetMapIndex(e.key, e.value)
		}
	}
}

func isLeaf(v reflect.Value) bool {
	if v.Kind() == reflect.Interface {
		v = v.Elem()
	}
	return v.IsValid() && planOf(v.Type()).role == leaf && !v.IsNil()
}

func sortedEntries(p *plan, v reflect.Value) []entry {
	n := v.Len()
	keys, values := reflect.MakeSlice(reflect.SliceOf(p.key.typ), n, n), reflect.MakeSlice(reflect.SliceOf(p.elem.typ), n, n)
	all := make([]entry, 0, n)
	for at := v.MapRange(); at.Next(); {
		e := entry{keys.Index(len(all)), values.Index(len(all))}
		e.key.SetIterKey(at)
		e.value.SetIterValue(at)
		all = append(all, e)
	}
	slices.SortFunc(all, func(a, b entry) int { return compareKeys(p.key, a.key, b.key) })
	return all
}

// compareKeys orders strings and numbers as usual, and other keys in some way that is the same for all maps.
func compareKeys(p *plan, a, b reflect.Value) int {
	switch {
	case p.kind == reflect.String:
		return strings.Compare(a.String(), b.String())
	case a.CanInt():
		return cmp.Compare(a.Int(), b.Int())
	case a.CanUint():
		return cmp.Compare(a.Uint(), b.Uint())
	case a.CanFloat():
		return cmp.Compare(a.Float(), b.Float())
	}
	encoded := func(key reflect.Value) []byte {
		w := walker{keyed: true}
		w.walk(p, key, nil, asAddress)
		return w.key
	}
	return bytes.Compare(encoded(a), encoded(b))
}
