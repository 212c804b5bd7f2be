package govalue

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/sys/fault"
	"github.com/weft/weft/internal/sys/hostmem"
	"github.com/weft/weft/internal/sys/pages"
)

// FromJSON reads an array from an object with the fields that format.JSON writes, of which
// only data is needed, or from such data alone. Data is a number, a bool, or nested lists of them.
func FromJSON(text []byte) (Data, error) {
	var object struct {
		DType *string
		Shape *[]int
		Data  json.RawMessage
	}
	var into any = &object.Data
	if bytes.HasPrefix(bytes.TrimSpace(text), []byte("{")) {
		into = &object
	}
	if err := json.Unmarshal(text, into); err != nil {
		return Data{}, fault.New(fault.Argument, "%w", err)
	}
	if object.Data == nil {
		return Data{}, fault.New(fault.Argument, `the object has no field "data"`)
	}

	t := dtype.Invalid
	shape, err := eachValue(object.Data, func(value []byte) error {
		t = max(t, typeOfValue(value))
		return nil
	})
	if t == dtype.Invalid {
		t = dtype.Float64
	}
	if err == nil && object.DType != nil {
		t, err = dtype.Parse(*object.DType)
	}
	if err == nil && t.IsComplex() {
		shape, err = withoutPairs(shape, t)
	}
	if err == nil && object.Shape != nil {
		shape, err = statedShape(shape, *object.Shape)
	}
	if err != nil {
		return Data{}, err
	}
	return readValues(object.Data, t, shape)
}

// withoutPairs returns the shape of complex data, whose innermost lists each have a real and an imaginary part.
func withoutPairs(found layout.Shape, t dtype.DType) (layout.Shape, error) {
	switch last := len(found) - 1; {
	case last >= 0 && found[last] == 2:
		return found[:last], nil
	case last >= 0 && found[last] == 0: // there are no elements
		return found, nil
	}
	return nil, fault.New(fault.Shape, "each element of %v must be a list of its real and imaginary parts, but the data has shape %v", t, found)
}

// statedShape returns the shape that an object gives, if its data is flat or has that shape too.
func statedShape(found, stated layout.Shape) (layout.Shape, error) {
	if err := stated.Check(); err != nil {
		return nil, err
	}
	if found.Size() != stated.Size() || len(found) > 1 && !slices.Equal(found, stated) {
		return nil, fault.New(fault.Shape, "the data has shape %v, which does not make shape %v", found, stated)
	}
	return stated, nil
}

// readValues converts the values of valid data.
func readValues(data []byte, t dtype.DType, shape layout.Shape) (Data, error) {
	size := shape.Size() * t.Size()
	if err := hostmem.Check(int64(size)); err != nil {
		return Data{}, err
	}
	out := pages.Aligned(size + 8)[:0] // each value is written as 8 bytes
	part := dtype.RealOf(t)
	_, err := eachValue(data, func(value []byte) error {
		s, err := parseValue(value, part)
		if err != nil {
			return fault.New(fault.DType, "element %d is %.40s, which %w", len(out)/t.Size(), value, err)
		}
		out = binary.LittleEndian.AppendUint64(out, s.Bits)[:len(out)+part.Size()]
		return nil
	})
	return Data{t, shape, out}, err
}

// typeOfValue returns the type that NumPy would give a value by itself.
func typeOfValue(value []byte) dtype.DType {
	switch {
	case value[0] == 't' || value[0] == 'f':
		return dtype.Bool
	case bytes.ContainsAny(value, `.eE"n`):
		return dtype.Float64
	}
	return dtype.Int64
}

// nonFinite has the strings that stand for the floats that JSON lacks.
var nonFinite = map[string]float64{`"NaN"`: math.NaN(), `"Infinity"`: math.Inf(1), `"-Infinity"`: math.Inf(-1)}

// parseValue returns a value as type t. Its error completes a sentence about the value.
func parseValue(value []byte, t dtype.DType) (s dtype.Scalar, err error) {
	text := string(value)
	switch {
	case t == dtype.Bool && (text == "true" || text == "false"):
		return dtype.Truth(text == "true"), nil
	case t == dtype.Bool:
		err = strconv.ErrSyntax
	case t.IsFloat():
		s, err = parseFloat(text, t)
	default:
		s, err = parseInteger(text, t)
	}
	switch {
	case err == nil:
		return s, nil
	case errors.Is(err, strconv.ErrRange):
		return s, fmt.Errorf("is out of range for %v", t)
	}
	return s, fmt.Errorf("is not a value of %v", t)
}

func parseFloat(text string, t dtype.DType) (dtype.Scalar, error) {
	if v, ok := nonFinite[text]; ok {
		return dtype.Float(v).To(t), nil
	}
	bits := 64
	if t == dtype.Float32 { // so that it is rounded only once
		bits = 32
	}
	v, err := strconv.ParseFloat(text, bits)
	s := dtype.Float(v).To(t)
	if math.IsInf(s.Float(), 0) {
		err = strconv.ErrRange
	}
	return s, err
}

func parseInteger(text string, t dtype.DType) (dtype.Scalar, error) {
	v, err := strconv.ParseInt(text, 10, 64)
	s := dtype.Int(v)
	if errors.Is(err, strconv.ErrRange) && v > 0 {
		s.Type = dtype.Uint64
		s.Bits, err = strconv.ParseUint(text, 10, 64)
	}
	if errors.Is(err, strconv.ErrSyntax) { // some programs write every number as a float, such as 3.0
		if f, floatErr := strconv.ParseFloat(text, 64); floatErr == nil && f == math.Trunc(f) && math.Abs(f) < 1<<53 {
			s, err = dtype.Int(int64(f)), nil
		}
	}
	if err == nil && !s.Fits(t) {
		err = strconv.ErrRange
	}
	return s.To(t), err
}

// eachValue visits what is in the nested lists of valid JSON, and returns their shape. It does
// not use a json.Decoder, which would allocate for every number.
func eachValue(text []byte, visit func(value []byte) error) (layout.Shape, error) {
	rank := 0
	for rest := skipSpace(text); rest[0] == '['; rest = skipSpace(rest[1:]) {
		rank++
	}
	if rank > layout.MaxRank {
		return nil, fault.New(fault.Shape, "the lists are nested more than %d deep", layout.MaxRank)
	}
	w := listWalker{rest: text, shape: slices.Repeat(layout.Shape{-1}, rank), visit: visit}
	return w.shape, w.item(make([]int, 0, rank))
}

// listWalker goes through nested lists.
type listWalker struct {
	rest  []byte
	shape layout.Shape // -1 until the first list at that depth has ended
	visit func(value []byte) error
}

// skipSpace also skips commas.
func skipSpace(text []byte) []byte {
	for text[0] <= ' ' || text[0] == ',' {
		text = text[1:]
	}
	return text
}

// item reads the list or the value at a path.
func (w *listWalker) item(path []int) error {
	w.rest = skipSpace(w.rest)
	axis := len(path)
	switch isList := w.rest[0] == '['; {
	case w.rest[0] == '{':
		return fault.New(fault.DType, "data%s is an object, and not a list or a value", subscripts(path))
	case isList != (axis < len(w.shape)):
		return fault.New(fault.Shape, "the data is ragged: item %s is not nested as deep as the first, or is nested deeper", subscripts(path))
	case !isList:
		return w.visit(w.value())
	}
	n := 0
	for w.rest = skipSpace(w.rest[1:]); w.rest[0] != ']'; w.rest, n = skipSpace(w.rest), n+1 {
		if err := w.item(append(path, n)); err != nil {
			return err
		}
	}
	if w.rest = w.rest[1:]; w.shape[axis] < 0 {
		w.shape[axis] = n
	} else if n != w.shape[axis] {
		return ragged(path, n, w.shape[axis])
	}
	return nil
}

// value takes the string, number or word at the start of the text.
func (w *listWalker) value() []byte {
	n, quoted := 0, false
	for ; n < len(w.rest) && (quoted || w.rest[n] > ' ' && w.rest[n] != ',' && w.rest[n] != ']'); n++ {
		switch w.rest[n] {
		case '"':
			quoted = !quoted
		case '\\':
			n++
		}
	}
	value := w.rest[:n]
	w.rest = w.rest[n:]
	return value
}
