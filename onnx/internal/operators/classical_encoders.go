package operators

import (
	"math"
	"slices"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/onnx/internal/convert"
	"github.com/weft/weft/onnx/internal/format"
)

// The ops that look each element up in a list.
var encoderOps = []op{
	{Name: "OneHotEncoder", Bind: bindOneHotEncoder, Limits: "not on strings"},
	{Name: "LabelEncoder", Bind: bindLabelEncoder, Limits: "not from strings; to strings, it gives positions among the port's labels"},
}

// positionIn returns the last position of each element in a list, or else -1. NaN matches NaN.
func positionIn(c *call, x, list *array) *array {
	x = x.ExpandDims(-1)
	matches := x.Equal(list)
	if x.DType().IsFloat() {
		matches = matches.Or(x.IsNaN().And(list.IsNaN()))
	}
	return weft.Where(matches, c.Runtime().Arange(weft.Int32, list.Size()), -1).Max(-1)
}

func bindOneHotEncoder(n *node) convert.Func {
	if len(n.Strings("cats_strings")) > 0 {
		n.Lackf("categories that are strings")
	}
	list, allowsUnknown := n.Int64s("cats_int64s"), n.Bool("zeros", true)
	if len(list) == 0 {
		n.Failf("it has no categories")
	}
	categories := newTable(n, list)
	return func(c *call) {
		numbers.check(c, c.Value(0))
		x := c.In(0)
		at := positionIn(c, as(x, weft.Int64), categories.in(c))
		if x.DType().IsFloat() { // NaN would have become an integer
			at = weft.Where(x.IsNaN(), -1, at)
		}
		positions := c.Runtime().Arange(weft.Int32, len(list))
		if !allowsUnknown { // an unknown category fails as an index that is out of range
			at = positions.Take(weft.Where(at.Less(0), len(list), at), 0)
		}
		c.Return(at.ExpandDims(-1).Equal(positions).AsType(weft.Float32))
	}
}

// readList reads the one attribute that has a LabelEncoder's keys or its values.
func readList(n *node, role string) *format.Tensor {
	var lists []*format.Tensor
	if list := n.Int64s(role + "_int64s"); len(list) > 0 {
		lists = append(lists, format.TensorOf(list, len(list)))
	}
	if list := n.Floats(role + "_floats"); len(list) > 0 {
		lists = append(lists, format.TensorOf(list, len(list)))
	}
	if list := n.Strings(role + "_strings"); len(list) > 0 {
		lists = append(lists, &format.Tensor{Type: format.String, Shape: []int{len(list)}, Strings: list})
	}
	if n.Opset >= 4 && n.Has(role+"_tensor") {
		lists = append(lists, n.Tensor(role+"_tensor"))
	}
	if len(lists) != 1 || len(lists[0].Shape) != 1 || lists[0].Size() == 0 {
		n.Failf("it must have exactly one list of %s", role)
	}
	return lists[0]
}

// readDefault returns the value of an element that is not among the keys. Strings go by their position in the
// labels, which get one more for it.
func readDefault(n *node, values *format.Tensor) dtype.Scalar {
	integer, float, text := n.Int("default_int64", -1), n.Float("default_float", math.Copysign(0, -1)), n.String("default_string", "_Unused")
	var given *format.Tensor
	if n.Opset >= 4 {
		if given = n.Tensor("default_tensor"); given != nil && (given.Size() != 1 || given.Type != values.Type) {
			n.Failf("its default must be one element of type %v", values.Type)
		}
	}
	switch t, _ := values.Type.DType(); {
	case values.Type == format.String:
		if given != nil && len(given.Strings) == 1 {
			text = given.Strings[0]
		}
		n.Output(0).Labels = convert.Labels{Names: slices.Concat(values.Strings, []string{text}), Form: convert.AsStrings}
		return dtype.Int(int64(len(values.Strings)))
	case given != nil:
		return n.Scalars(given)[0]
	case t.IsFloat():
		return dtype.Float(float)
	}
	return dtype.Int(int64(integer))
}

func bindLabelEncoder(n *node) convert.Func {
	if n.Opset < 2 {
		n.Lackf("strings, which it always takes or gives before opset 2")
	}
	keyList, valueList := readList(n, "keys"), readList(n, "values")
	if keyList.Type == format.String {
		n.Lackf("keys that are strings")
	} else if keyList.Size() != valueList.Size() {
		n.Failf("it has %d keys, but %d values", keyList.Size(), valueList.Size())
	}
	otherwise, keys, values := readDefault(n, valueList), tableOf(n, keyList), tableOf(n, valueList)
	n.Input(int(values)).Labels = convert.Labels{} // any strings have become the result's
	return func(c *call) {
		numbers.check(c, c.Value(0), c.Value(int(keys)))
		at, list := positionIn(c, c.In(0), keys.in(c)), values.in(c)
		c.Return(weft.Where(at.Less(0), c.Runtime().Scalar(list.DType(), otherwise.To(list.DType())), list.Take(at, 0)))
	}
}
