package operators

import (
	"slices"

	"github.com/weft/weft"
	"github.com/weft/weft/onnx/internal/convert"
	"github.com/weft/weft/onnx/internal/length"
)

// A sequence or an optional value exists only while the model is traced, as a list of values.
// So its length is always known, and it cannot be one of the model's inputs or outputs.
var containerOps = []op{
	{Name: "SequenceEmpty", Since: 11, Inputs: exactly(0), Bind: bindSequenceEmpty},
	{Name: "SequenceConstruct", Since: 11, Inputs: atLeast(1), Limits: sequenceLimit, Bind: plain(func(c *call) {
		c.ReturnValue(sequenceOf(c, c.Value(0).Type, c.Values(0)))
	})},
	{Name: "SequenceLength", Since: 11, Bind: plain(func(c *call) {
		c.ReturnValue(convert.Known(weft.Int64, 0, length.Of(len(sequenceInput(c).Items))))
	})},
	{Name: "SequenceAt", Since: 11, Inputs: exactly(2), Bind: plain(sequenceAt)},
	{Name: "SequenceInsert", Since: 11, Inputs: between(2, 3), Bind: plain(sequenceInsert), Limits: sequenceLimit},
	{Name: "SequenceErase", Since: 11, Inputs: between(1, 2), Bind: plain(sequenceErase)},
	{Name: "SplitToSequence", Since: 11, Inputs: between(1, 2), Bind: bindSplitToSequence, Limits: sequenceLimit},
	{Name: "ConcatFromSequence", Since: 11, Bind: bindConcatFromSequence},
	{Name: "SequenceMap", Since: 17, Inputs: atLeast(1), Outputs: atLeast(1), Bind: bindSequenceMap},
	{Name: "Optional", Since: 15, Inputs: between(0, 1), Bind: bindOptional},
	{Name: "OptionalHasElement", Since: 15, Inputs: between(0, 1), Bind: plain(func(c *call) {
		c.ReturnValue(convert.Known(weft.Bool, 0, truth(contentOf(c.Any(0)) != nil)))
	})},
	{Name: "OptionalGetElement", Since: 15, Bind: plain(optionalElement)},
}

const sequenceLimit = "at most 10,000 tensors"

func checkSequenceLength(c *call, n int) {
	if n > maxUnrolled {
		c.Failf(weft.ErrUnsupported, "a sequence exceeds the limit of %d tensors", maxUnrolled)
	}
}

// sequenceOf returns a sequence whose items must have some type.
func sequenceOf(c *call, t weft.DType, items []*value) *value {
	checkSequenceLength(c, len(items))
	for _, v := range items {
		if v.Kind != convert.Tensor || v.Type != t {
			c.Failf(weft.ErrDType, "a sequence of %v cannot hold %v of %v", t, v.Kind, v.Type)
		}
	}
	return convert.Container(convert.Sequence, t, items...)
}

func sequenceInput(c *call) *value {
	v := c.Any(0)
	if v.Kind != convert.Sequence {
		c.Failf(weft.ErrDType, "input 0 must be a sequence, but is %v", v.Kind)
	}
	return v
}

// itemPosition returns input i as a position in the sequence, from 0 up to last. That is also the default.
func itemPosition(c *call, i, last int) int {
	stated, n := c.Int(i, last), len(sequenceInput(c).Items)
	p := stated
	if p < 0 {
		p += n
	}
	if p < 0 || p > last {
		c.Failf(weft.ErrIndex, "position %d is out of range for a sequence of %d tensors", stated, n)
	}
	return p
}

func bindSequenceEmpty(n *node) convert.Func {
	t := n.Type("dtype", weft.Float32)
	return func(c *call) { c.ReturnValue(sequenceOf(c, t, nil)) }
}

func sequenceAt(c *call) {
	items := sequenceInput(c).Items
	c.ReturnValue(items[itemPosition(c, 1, len(items)-1)])
}

func sequenceInsert(c *call) {
	s := sequenceInput(c)
	p := itemPosition(c, 2, len(s.Items))
	c.ReturnValue(sequenceOf(c, s.Type, slices.Concat(s.Items[:p], []*value{c.Value(1)}, s.Items[p:])))
}

func sequenceErase(c *call) {
	s := sequenceInput(c)
	p := itemPosition(c, 1, len(s.Items)-1)
	c.ReturnValue(sequenceOf(c, s.Type, slices.Concat(s.Items[:p], s.Items[p+1:])))
}

func bindSplitToSequence(n *node) convert.Func {
	stated, keepsAxis := n.Int("axis", 0), n.Bool("keepdims", true)
	return func(c *call) {
		v := c.Value(0)
		axis, lengths := c.Axis(stated, v.Rank()), c.Lengths(1)
		if needRank(c, "split", c.Value(1), 0, 1); !c.Has(1) || c.Value(1).Rank() == 0 {
			size, left := positive(c, "split", c.Int(1, 1)), int(v.Dim(axis).Exact())
			checkSequenceLength(c, left/size)
			for lengths = nil; left > 0; left -= size {
				lengths = append(lengths, length.Of(min(size, left)))
			}
		}
		parts := split(c, v, axis, lengths)
		for i := 0; !c.Has(1) && !keepsAxis && i < len(parts); i++ {
			parts[i] = c.Reshaped(parts[i], slices.Delete(v.Dims(), axis, axis+1))
		}
		c.ReturnValue(sequenceOf(c, v.Type, parts))
	}
}

func bindConcatFromSequence(n *node) convert.Func {
	n.Require("axis")
	axis, stacks := n.Int("axis", 0), n.Bool("new_axis", false)
	return func(c *call) {
		items := slices.Clone(sequenceInput(c).Items)
		if len(items) == 0 {
			c.Failf(weft.ErrShape, "the sequence is empty")
		}
		for i, v := range items {
			if stacks {
				items[i] = c.Reshaped(v, slices.Insert(v.Dims(), c.Axis(axis, v.Rank()+1), one))
			}
		}
		c.ReturnValue(concat(c, items, axis))
	}
}

// bindSequenceMap traces its body for each item. The other inputs are sequences of the same length, or tensors that every step gets.
func bindSequenceMap(n *node) convert.Func {
	body := n.Graph("body")
	if len(body.Inputs) != n.Inputs() || len(body.Outputs) != n.Listed() {
		n.Failf("it has %d inputs and %d outputs, but its body has %d and %d", n.Inputs(), n.Listed(), len(body.Inputs), len(body.Outputs))
	}
	return func(c *call) {
		steps, results := len(sequenceInput(c).Items), make([][]*value, len(body.Outputs))
		for step := range steps {
			in := make([]*value, c.Inputs())
			for i := range in {
				switch v := c.Any(i); {
				case v == nil:
					c.Failf(weft.ErrArgument, "it lacks input %d", i)
				case v.Kind != convert.Sequence:
					in[i] = c.Value(i)
				case len(v.Items) != steps:
					c.Failf(weft.ErrShape, "its sequences have %d and %d tensors", steps, len(v.Items))
				default:
					in[i] = v.Items[step]
				}
			}
			for i, y := range run(c, body, in...) {
				results[i] = append(results[i], y)
			}
		}
		for i, items := range results {
			t, _ := body.Outputs[i].Type.DType()
			if steps > 0 {
				t = items[0].Type
			}
			c.ReturnValue(sequenceOf(c, t, items))
		}
	}
}

func bindOptional(n *node) convert.Func {
	n.Ignore("type") // no op can ask for that of an empty value
	return func(c *call) {
		if v := c.Any(0); v != nil {
			c.ReturnValue(convert.Container(convert.Optional, v.Type, v))
		} else {
			c.ReturnValue(convert.Container(convert.Optional, 0))
		}
	}
}

// contentOf returns what an optional value holds, or nil. Any other value stands for itself.
func contentOf(v *value) *value {
	if v == nil || v.Kind != convert.Optional {
		return v
	} else if len(v.Items) == 0 {
		return nil
	}
	return v.Items[0]
}

func optionalElement(c *call) {
	v := contentOf(c.Any(0))
	if v == nil {
		c.Failf(weft.ErrArgument, "the optional value is empty")
	}
	c.ReturnValue(v)
}
