package tree

import (
	"reflect"

	"github.com/weft/weft"
)

// failed returns a tree whose leaves all are the failure. It has the form of the first model that
// has a leaf. If none has, it is the first model with leaves added, as far as its type allows.
func failed[T any](failure *weft.Array, models ...T) (result T) {
	for i, model := range models {
		t, n, _ := rebuild(model, []*weft.Array{failure})
		if n > 0 {
			return t
		} else if i == 0 {
			result = t
		}
	}
	plant(planOf(reflect.TypeFor[T]()), reflect.ValueOf(&result).Elem(), failure, make(map[*plan]bool))
	return result
}

// plant puts x wherever v's type has a place for an array, and reports whether it has any. A slice or a map
// gets one element for that. Entered has the containers that were already tried.
func plant(p *plan, v reflect.Value, x *weft.Array, entered map[*plan]bool) (planted bool) {
	switch {
	case p.role == leaf:
		*leafAt(v) = x
		return true
	case p.role != composed || p.flat || p.sealed || entered[p]:
		return false
	case p.kind == reflect.Interface:
		if planted = reflect.TypeOf(x).Implements(p.typ); planted {
			v.Set(reflect.ValueOf(x))
		}
	case p.kind == reflect.Struct:
		for i, f := range p.fields {
			planted = !f.omitted && plant(f.plan, fieldOf(v, &p.fields[i]), x, entered) || planted
		}
	case p.kind == reflect.Array:
		for i := range v.Len() {
			planted = plant(p.elem, v.Index(i), x, entered)
		}
	default:
		entered[p] = true
		elem := reflect.New(p.elem.typ).Elem()
		if planted = plant(p.elem, elem, x, entered); planted {
			v.Set(containing(p, elem))
		}
	}
	return planted
}

// containing returns a pointer, a slice or a map that has just elem.
func containing(p *plan, elem reflect.Value) reflect.Value {
	switch p.kind {
	case reflect.Pointer:
		return elem.Addr()
	case reflect.Slice:
		return reflect.Append(reflect.Zero(p.typ), elem)
	}
	m := reflect.MakeMap(p.typ)
	m.SetMapIndex(reflect.Zero(p.key.typ), elem)
	return m
}
