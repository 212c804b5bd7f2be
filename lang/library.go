package lang

import (
	"maps"
	"math"
	"strings"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/ir/dtype"
)

type array = weft.Array

// table has a row for each function: its names, the Array API's first, and its definition.
type table = map[string]definition

// library is all the topics, each of which has a file.
var library = func() table {
	all := make(table)
	for _, topic := range []table{transforms, elementwise, reductions, statistics, scans, orderings, selections, creations, views, joins, products, matrixProducts, reflections, signals, solvers, spectra, typeQueries, collectives} {
		maps.Copy(all, topic)
	}
	return all
}()

// attributes gives the function that each attribute stands for.
var attributes = map[string]string{
	"T": "transpose", "mT": "matrix_transpose", "shape": "shape", "ndim": "ndim", "size": "size", "dtype": "dtype",
	"real": "real", "imag": "imag", "device": "device",
}

// functions holds the library under each name, and a cast for each dtype.
var functions = func() map[string]*function {
	byName := make(map[string]*function)
	for _, t := range dtype.All() {
		byName[t.String()] = newFunction(cast(t))
	}
	for names, d := range library {
		fn := newFunction(d)
		for name := range strings.FieldsSeq(names) {
			byName[name] = fn
		}
	}
	return byName
}()

// reserved holds the names that cannot be assigned.
var reserved = map[string]value{"True": true, "False": false, "None": nil}

// constants holds the values that names have unless they are assigned, or are inputs.
var constants = func() map[string]value {
	byName := map[string]value{
		"inf": math.Inf(1), "nan": math.NaN(), "pi": math.Pi, "e": math.E, "newaxis": nil,
		"int": weft.Int64, "float": weft.Float64, "complex": weft.Complex128,
	}
	for _, t := range dtype.All() {
		byName[t.String()] = t
	}
	return byName
}()
