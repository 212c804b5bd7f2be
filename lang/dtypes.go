package lang

import (
	"maps"
	"math/big"
	"slices"
	"strings"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/ir/dtype"
)

var typeQueries = table{
	"dtype":                     {"x", func(_ *weft.Runtime, a []argument) value { return a[0].typeOf() }, false},
	"result_type promote_types": {"*arrays_and_dtypes", resultType, false},
	"can_cast":                  {"from_, to", func(_ *weft.Runtime, a []argument) value { return weft.CanCast(a[0].typeOf(), a[1].dtype()) }, false},
	"isdtype":                   {"dtype, kind", isOfKind, false},
	"iscomplexobj":              {"x", func(_ *weft.Runtime, a []argument) value { return a[0].array().DType().IsComplex() }, false},
	"isrealobj":                 {"x", func(_ *weft.Runtime, a []argument) value { return !a[0].array().DType().IsComplex() }, false},
	"finfo":                     {"type|dtype", floatInfo, false},
	"iinfo":                     {"type|int_type", intInfo, false},
}

// typeOf returns the dtype that a value names or has.
func (a argument) typeOf() weft.DType {
	switch v := a.value.(type) {
	case string, weft.DType:
		return a.dtype()
	case *record:
		return v.of
	}
	return a.array().DType()
}

func resultType(_ *weft.Runtime, a []argument) value {
	t, err := weft.ResultType(mapped(a[0].value.(*sequence).items, func(v value) weft.Operand {
		if isNumber(v) {
			return a[0].with(v).number()
		}
		return a[0].with(v).typeOf()
	})...)
	a[0].check(a[0].function, err)
	return t
}

// kinds holds the Array API's kinds of dtype.
var kinds = map[string]func(weft.DType) bool{
	"bool":             func(t weft.DType) bool { return t == weft.Bool },
	"signed integer":   weft.DType.IsSigned,
	"unsigned integer": weft.DType.IsUnsigned,
	"integral":         weft.DType.IsInteger,
	"real floating":    weft.DType.IsFloat,
	"complex floating": weft.DType.IsComplex,
	"numeric":          func(t weft.DType) bool { return t != weft.Bool },
}

func isOfKind(_ *weft.Runtime, a []argument) value {
	t, wanted, names := a[0].dtype(), []value{a[1].value}, slices.Sorted(maps.Keys(kinds))
	if s, ok := a[1].value.(*sequence); ok {
		wanted = s.items
	}
	a[1].e.spend(a[1].pos, len(wanted))
	return slices.Contains(mapped(wanted, func(kind value) bool {
		if _, isName := kind.(string); isName {
			return kinds[names[a[1].with(kind).choice(names...)]](t)
		}
		return a[1].with(kind).dtype() == t
	}), true)
}

// record is what finfo and iinfo return.
type record struct {
	of     weft.DType
	fields map[string]value
}

func floatInfo(_ *weft.Runtime, a []argument) value {
	t := dtype.RealOf(a[0].typeOf())
	info, err := weft.FloatInfoOf(t)
	a[0].check(a[0].function, err)
	return &record{t, map[string]value{
		"bits": integer(info.Bits), "min": info.Min, "max": info.Max, "eps": info.Epsilon,
		"smallest_normal": info.SmallestNormal, "tiny": info.SmallestNormal, "smallest_subnormal": info.SmallestSubnormal,
	}}
}

func intInfo(_ *weft.Runtime, a []argument) value {
	t := a[0].typeOf()
	info, err := weft.IntInfoOf(t)
	a[0].check(a[0].function, err)
	return &record{t, map[string]value{"bits": integer(info.Bits), "min": big.NewInt(info.Min), "max": new(big.Int).SetUint64(info.Max)}}
}

// fields holds, for each field that a record or a tuple may have, the function that reads it.
var fields = func() map[string]*function {
	byName := make(map[string]*function)
	const ofTypes, ofMatrices = "bits min max eps smallest_normal tiny smallest_subnormal ", "sign logabsdet Q R eigenvalues eigenvectors U S Vh"
	for _, name := range append(strings.Fields(ofTypes+ofMatrices), uniqueFields...) {
		byName[name] = newFunction(definition{"x", func(_ *weft.Runtime, a []argument) value { return a[0].field(name) }, false})
	}
	return byName
}()

func (a argument) field(name string) value {
	if s, ok := a.value.(*sequence); ok && slices.Contains(s.names, name) {
		return s.items[slices.Index(s.names, name)]
	}
	r, ok := a.value.(*record)
	switch {
	case !ok && functions[name] != nil:
		a.refuse("%q is a function; call it with parentheses", name)
	case !ok || r.fields[name] == nil:
		a.refuse("there is no attribute %q of %s", name, describe(a.value))
	}
	return r.fields[name]
}
