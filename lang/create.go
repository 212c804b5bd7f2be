package lang

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/ir/dtype"
)

var creations = table{
	"asarray array asanyarray ascontiguousarray": placed(definition{"obj|a|object, dtype?, *, copy?", asArray, false}),

	"astype":       placed(definition{"x, dtype, *, copy?", asType, false}),
	"bitcast view": {"x, dtype", bitcast, false},
	"bool":         conversion(weft.Bool, func(a argument) value { return a.truth() }),
	"int":          conversion(weft.Int64, truncate),
	"float":        conversion(weft.Float64, func(a argument) value { return a.float() }),
	"complex":      {"real, imag?", makeComplex, false},

	"arange":                placed(definition{"start, stop?, step?, dtype?", arange, false}),
	"linspace":              placed(definition{"start, stop, num?, endpoint?, *, dtype?", linspace, false}),
	"logspace":              {"start, stop, num?, endpoint?, base?, dtype?", logspace, false},
	"eye":                   placed(definition{"n_rows|N, n_cols|M?, k?, dtype?", eye, false}),
	"identity":              {"n, dtype?", identity, false},
	"zeros empty":           placed(filled(0)),
	"ones":                  placed(filled(1)),
	"full":                  placed(definition{"shape, fill_value, dtype?", full, false}),
	"zeros_like empty_like": placed(filledLike(0)),
	"ones_like":             placed(filledLike(1)),
	"full_like":             placed(definition{"x|a, fill_value, dtype?", fullLike, false}),
	"meshgrid":              {"*arrays, *, indexing?", meshGrid, false},
	"device":                ofArray(func(*array) value { return nil }),
	"to_device":             {"x, device", toDevice, false},
}

// placed adds the parameter device. A program has only one, for which None and x.device stand.
func placed(d definition) definition {
	if !strings.Contains(d.signature, "*") {
		d.signature += ", *"
	}
	run := func(rt *weft.Runtime, a []argument) value {
		a[len(a)-1].checkDevice()
		return d.run(rt, a)
	}
	return definition{d.signature + ", device?", run, false}
}

func (a argument) checkDevice() {
	if a.value != nil {
		a.refuse("a whole program runs on one device, which its caller chooses; leave this out")
	}
}

func toDevice(_ *weft.Runtime, a []argument) value {
	a[1].checkDevice()
	return a[0].array()
}

func asArray(_ *weft.Runtime, a []argument) value { return a[0].arrayOf(a[1].dtypeOr(0)) }

func asType(_ *weft.Runtime, a []argument) value { return a[0].array().AsType(a[1].dtype()) }

func bitcast(_ *weft.Runtime, a []argument) value { return a[0].array().Bitcast(a[1].dtype()) }

// cast defines a function such as float32, whose result is an array of type t.
func cast(t weft.DType) definition {
	return definition{"obj", func(_ *weft.Runtime, a []argument) value { return a[0].arrayOf(t) }, false}
}

// conversion defines one of Python's own types, which keeps a number static.
func conversion(t weft.DType, ofNumber func(argument) value) definition {
	run := func(_ *weft.Runtime, a []argument) value {
		if isNumber(a[0].value) {
			return ofNumber(a[0])
		}
		return a[0].arrayOf(t)
	}
	return definition{"obj", run, false}
}

func arange(rt *weft.Runtime, a []argument) value {
	bounds, t := []weft.Operand{0, a[0].number(), 1}, weft.Int64
	if a[1].value != nil {
		bounds[0], bounds[1] = bounds[1], a[1].number()
	}
	if a[2].value != nil {
		bounds[2] = a[2].number()
	}
	if slices.ContainsFunc(a[:3], func(bound argument) bool { return isFloat(bound.value) }) {
		t = weft.Float64
	}
	return rt.Arange(a[3].dtypeOr(t), bounds...)
}

func linspace(rt *weft.Runtime, a []argument) value { return spaced(rt, a[4].dtypeOr(0), a) }

func logspace(rt *weft.Runtime, a []argument) value {
	x := weft.Pow(a[4].floatOr(10), spaced(rt, 0, a))
	return x.AsType(a[5].dtypeOr(x.DType()))
}

// spaced takes the arguments start, stop, num and endpoint. If t is 0, the bounds choose the type.
func spaced(rt *weft.Runtime, t weft.DType, a []argument) *array {
	n := a[2].integerOr(50)
	between := func(t weft.DType, start, stop float64) *array {
		if a[3].omitted || a[3].flag() || n <= 0 || n == math.MaxInt {
			return rt.Linspace(t, start, stop, n)
		}
		return rt.Linspace(t, start, stop, n+1).Slice(weft.Until(n))
	}
	if t == 0 && (isComplex(a[0].value) || isComplex(a[1].value)) {
		t = weft.Complex128
	}
	if !t.IsComplex() {
		return between(cmp.Or(t, weft.Float64), a[0].float(), a[1].float())
	}
	start, stop, part := a[0].complex(), a[1].complex(), dtype.RealOf(t)
	return weft.Complex(between(part, real(start), real(stop)), between(part, imag(start), imag(stop)))
}

func eye(rt *weft.Runtime, a []argument) value {
	rows, k, t := a[0].integer(), a[2].integerOr(0), a[3].dtypeOr(weft.Float64)
	if k == 0 {
		return rt.Eye(t, rows, a[1].integerOr(rows))
	}
	return rt.Ones(t, rows, a[1].integerOr(rows)).Tril(k).Triu(k)
}

func identity(rt *weft.Runtime, a []argument) value {
	return rt.Eye(a[1].dtypeOr(weft.Float64), a[0].integer())
}

func meshGrid(_ *weft.Runtime, a []argument) value {
	vectors := mapped(a[0].arrays(), flat)
	if a[1].choice("xy", "ij") == 1 || len(vectors) < 2 {
		return a[0].tuple(weft.MeshGrid(vectors...)...)
	}
	return a[0].tuple(mapped(weft.MeshGrid(vectors...), func(x *array) *array { return x.SwapAxes(0, 1) })...)
}

func full(rt *weft.Runtime, a []argument) value {
	fill := a[1].arrayOf(a[2].dtypeOr(0))
	return rt.Full(fill.DType(), fill, a[0].integers()...)
}

func fullLike(rt *weft.Runtime, a []argument) value {
	x := a[0].array()
	t := a[2].dtypeOr(x.DType())
	return rt.Full(t, a[1].arrayOf(t), x.Shape()...)
}

func filled(fill int) definition {
	run := func(rt *weft.Runtime, a []argument) value {
		return rt.Full(a[1].dtypeOr(weft.Float64), fill, a[0].integers()...)
	}
	return definition{"shape, dtype?", run, false}
}

func filledLike(fill int) definition {
	run := func(rt *weft.Runtime, a []argument) value {
		x := a[0].array()
		return rt.Full(a[1].dtypeOr(x.DType()), fill, x.Shape()...)
	}
	return definition{"x|a, dtype?", run, false}
}
