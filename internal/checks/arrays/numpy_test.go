package arrays

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/testkit/testenv"
	"github.com/weft/weft/internal/testkit/testrt"
	"github.com/weft/weft/internal/testkit/wefttest"
)

// The rules tested here are applied before any driver, so one instruction set is enough.

// wire is an array, or an error, as testdata/numpy_peer.py reads and writes it.
type wire struct {
	DType string
	Shape []int
	Data  []byte
	Error string
}

func toWire(t *testing.T, x *weft.Array) wire {
	var data bytes.Buffer
	if err := weft.WriteRaw(t.Context(), &data, x); err != nil {
		return wire{Error: err.Error()}
	}
	return wire{DType: x.DType().String(), Shape: x.Shape(), Data: data.Bytes()}
}

// comparison collects expressions with weft's results, to hold them to NumPy's.
type comparison struct {
	Arrays      map[string]wire
	Expressions []string

	t       *testing.T
	python  string
	results []wire
}

func newComparison(t *testing.T) *comparison {
	python := os.Getenv("WEFT_PYTHON")
	if python == "" {
		testenv.Skip(t, "WEFT_PYTHON does not name a Python with NumPy")
	}
	return &comparison{Arrays: make(map[string]wire), t: t, python: python}
}

// term is an operand with its spelling in Python.
type term struct {
	text  string
	value weft.Operand
}

func (c *comparison) name(name string, x *weft.Array) term {
	c.Arrays[name] = toWire(c.t, x)
	return term{name, x}
}

func (c *comparison) add(result *weft.Array, format string, args ...any) {
	c.Expressions, c.results = append(c.Expressions, fmt.Sprintf(format, args...)), append(c.results, toWire(c.t, result))
}

// ask returns NumPy's result for each expression.
func (c *comparison) ask() []wire {
	request, _ := json.Marshal(c)
	peer := exec.CommandContext(c.t.Context(), c.python, "testdata/numpy_peer.py")
	peer.Stdin, peer.Stderr = bytes.NewReader(request), c.t.Output()
	reply, err := peer.Output()
	var want []wire
	if err == nil {
		err = json.Unmarshal(reply, &want)
	}
	if err != nil {
		c.t.Fatal(err)
	}
	return want
}

func (c *comparison) check() {
	want := c.ask()
	for i, got := range c.results {
		if got.DType == "bool" && strings.Contains(want[i].Error, "too large to convert") {
			continue // weft compares any two integers, and tests any for truth
		}
		if difference := got.differsFrom(want[i]); difference != "" {
			c.t.Errorf("%s: %s", c.Expressions[i], difference)
		}
	}
}

// differsFrom takes every error for the same, and every NaN.
func (w wire) differsFrom(want wire) string {
	if w.DType != want.DType || !slices.Equal(w.Shape, want.Shape) {
		return fmt.Sprintf("got %s%v%s, want %s%v%s", w.DType, w.Shape, w.Error, want.DType, want.Shape, want.Error)
	}
	t, _ := weft.ParseDType(w.DType)
	for i := 0; i < len(w.Data); i += t.Size() {
		if x, y := dtype.Read(t, w.Data[i:]), dtype.Read(t, want.Data[i:]); x != y && x.String() != y.String() {
			return fmt.Sprintf("element %d is %v, want %v", i/t.Size(), x, y)
		}
	}
	return ""
}

// numpyTypes are those that NumPy has too.
var numpyTypes = slices.DeleteFunc(dtype.Reals(), func(t weft.DType) bool { return t == weft.BFloat16 })

// edges returns awkward values of type t.
func edges(rt *weft.Runtime, t weft.DType) *weft.Array {
	if t.IsFloat() {
		return weft.FromSlice(rt, []float64{0, 1, -1, 0.5, -2.5, 7, 0.1, 0x1p53, math.Inf(1), math.Inf(-1), math.NaN()}).AsType(t)
	}
	return weft.FromSlice(rt, []int64{0, 1, -1, 2, -7, 31, 64, 1<<53 + 1, dtype.Lowest(t).Int(), dtype.Highest(t).Int()}).AsType(t)
}

var pythonNumbers = []term{
	{"True", true}, {"3", 3}, {"-3", int8(-3)}, {"200", uint8(200)}, {"2**40", int64(1 << 40)},
	{"2**64-1", uint64(math.MaxUint64)}, {"0.1", 0.1}, {"-3.0", float32(-3)}, {"1e300", 1e300},
}

func TestBinaryOpsAgreeWithNumPy(t *testing.T) {
	c, rt := newComparison(t), testrt.Open(t)
	var columns, rows []term
	for _, typ := range numpyTypes {
		columns = append(columns, c.name(fmt.Sprint(typ, "_column"), edges(rt, typ).ExpandDims(1)))
		rows = append(rows, c.name(fmt.Sprint(typ, "_row"), edges(rt, typ)))
	}
	for name, method := range map[string]func(*weft.Array, weft.Operand) *weft.Array{
		"add": (*weft.Array).Add, "subtract": (*weft.Array).Sub, "multiply": (*weft.Array).Mul, "divide": (*weft.Array).Div,
		"floor_divide": (*weft.Array).FloorDiv, "remainder": (*weft.Array).Mod,
		"minimum": (*weft.Array).Minimum, "maximum": (*weft.Array).Maximum,
		"equal": (*weft.Array).Equal, "not_equal": (*weft.Array).NotEqual, "less": (*weft.Array).Less,
		"less_equal": (*weft.Array).LessEqual, "greater": (*weft.Array).Greater, "greater_equal": (*weft.Array).GreaterEqual,
		"logical_and": (*weft.Array).LogicalAnd, "logical_or": (*weft.Array).LogicalOr, "logical_xor": (*weft.Array).LogicalXor,
		"bitwise_and": (*weft.Array).And, "bitwise_or": (*weft.Array).Or, "bitwise_xor": (*weft.Array).Xor,
		"left_shift": (*weft.Array).ShiftLeft, "right_shift": (*weft.Array).ShiftRight,
	} {
		for _, x := range columns {
			for _, y := range slices.Concat(rows, pythonNumbers) {
				c.add(method(x.value.(*weft.Array), y.value), "np.%s(%s, %s)", name, x.text, y.text)
			}
		}
	}
	for _, x := range rows {
		for _, y := range pythonNumbers {
			c.add(weft.Sub(y.value, x.value), "(%s) - %s", y.text, x.text)
			c.add(weft.FloorDiv(y.value, x.value), "(%s) // %s", y.text, x.text)
		}
	}
	c.check()
}

// Only types are compared here, on operands for which every result is exact.
func TestResultTypesAgreeWithNumPy(t *testing.T) {
	c, rt := newComparison(t), testrt.Open(t)
	var ones []term
	for _, typ := range numpyTypes {
		ones = append(ones, c.name(fmt.Sprint(typ, "_ones"), rt.Ones(typ, 2, 2)))
	}
	for _, one := range ones {
		x := one.value.(*weft.Array)
		for _, y := range ones {
			c.add(x.MatMul(y.value.(*weft.Array)), "%s @ %s", one.text, y.text)
		}
		for _, y := range append(ones, term{"True", true}, term{"2", 2}, term{"0", 0}, term{"5", 5}, term{"0.5", 0.5}, term{"-1.0", -1.0}) {
			c.add(x.Pow(y.value), "np.power(%s, %s)", one.text, y.text)
			c.add(weft.Where(x, x, y.value), "np.where(%[1]s, %[1]s, %s)", one.text, y.text)
			c.add(weft.Where(x, 1, y.value), "np.where(%s, 1, %s)", one.text, y.text)
		}
		c.add(x.Pow(-1), "np.power(%s, -1)", one.text)
		c.add(x.Log(), "np.log(%s)", one.text)
		c.add(x.Exp().Floor(), "np.floor(np.exp(%s))", one.text)
		c.add(x.Tanh().Ceil(), "np.ceil(np.tanh(%s))", one.text)
		for name, reduce := range map[string]func(*weft.Array, ...int) *weft.Array{
			"sum": (*weft.Array).Sum, "prod": (*weft.Array).Prod, "mean": (*weft.Array).Mean, "max": (*weft.Array).Max, "min": (*weft.Array).Min,
			"argmax": (*weft.Array).ArgMax, "argmin": (*weft.Array).ArgMin, "all": (*weft.Array).All, "any": (*weft.Array).Any,
		} {
			c.add(reduce(x, -1), "%s.%s(axis=-1)", one.text, name)
		}
	}
	c.check()
}

func TestUnaryOpsAgreeWithNumPy(t *testing.T) {
	c, rt := newComparison(t), testrt.Open(t)
	for _, typ := range numpyTypes {
		x := c.name(fmt.Sprint(typ, "_row"), edges(rt, typ))
		for name, method := range map[string]func(*weft.Array) *weft.Array{
			"negative": (*weft.Array).Neg, "abs": (*weft.Array).Abs, "sqrt": (*weft.Array).Sqrt,
			"floor": (*weft.Array).Floor, "ceil": (*weft.Array).Ceil, "trunc": (*weft.Array).Trunc, "round": (*weft.Array).Round,
			"isnan": (*weft.Array).IsNaN, "isinf": (*weft.Array).IsInf, "isfinite": (*weft.Array).IsFinite,
			"invert": (*weft.Array).Not, "logical_not": (*weft.Array).LogicalNot,
		} {
			c.add(method(x.value.(*weft.Array)), "np.%s(%s)", name, x.text)
		}
	}
	c.check()
}

func TestIndexingAgreesWithNumPy(t *testing.T) {
	c, rt := newComparison(t), testrt.Open(t)
	x := wefttest.Counting(rt, 3, 4, 5, 2)
	c.name("x", x)
	entries := []term{
		{":", weft.All()}, {"None", weft.NewAxis()}, {"...", weft.Ellipsis()}, {"1", weft.At(1)}, {"-3", weft.At(-3)},
		{"1:3", weft.Range(1, 3)}, {"::-1", weft.All().Step(-1)}, {"-2::-2", weft.From(-2).Step(-2)},
		{":-9:-1", weft.Until(-9).Step(-1)}, {"-9:9:3", weft.Range(-9, 9).Step(3)},
	}
	for name, indices := range map[string]*weft.Array{
		"row": weft.FromSlice(rt, []int{1, -2, 0}), "column": weft.FromSlice(rt, []uint8{1, 0}, 2, 1),
		"scalar": rt.Scalar(weft.Int16, -1), "pair": weft.FromSlice(rt, []int32{3, 0}),
	} {
		c.name(name, indices)
		entries = append(entries, term{name, weft.By(indices)})
		for axis := -1; axis < 4; axis++ {
			c.add(x.Take(indices, axis), "x.take(%s, axis=%d)", name, axis)
		}
	}
	slices.SortFunc(entries, func(a, b term) int { return strings.Compare(a.text, b.text) })
	r := rand.New(rand.NewPCG(1, 2))
	for range 3000 {
		var texts []string
		var specs []weft.Index
		for range 1 + r.IntN(5) {
			e := entries[r.IntN(len(entries))]
			texts, specs = append(texts, e.text), append(specs, e.value.(weft.Index))
		}
		c.add(x.Slice(specs...), "x[%s]", strings.Join(texts, ", "))
	}
	c.check()
}

func TestRangesAgreeWithNumPy(t *testing.T) {
	c, rt := newComparison(t), testrt.Open(t)
	for _, start := range []float64{0, -3, 2.5} {
		for _, stop := range []float64{0, 7, -4.25} {
			for _, step := range []float64{1, 3, -2, 0.25} {
				c.add(rt.Arange(weft.Float64, start, stop, step), "np.arange(%v, %v, %v, 'float64')", start, stop, step)
				c.add(rt.Arange(weft.Int16, int(start), int(stop), int(4*step)), "np.arange(%d, %d, %d, 'int16')", int(start), int(stop), int(4*step))
			}
			for _, typ := range []weft.DType{weft.Int32, weft.Float32, weft.Float64} {
				c.add(rt.Linspace(typ, start, stop, 12), "np.linspace(%v, %v, 12, dtype='%v')", start, stop, typ)
			}
		}
	}
	c.check()
}
