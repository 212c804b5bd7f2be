package operators

import (
	"slices"

	"github.com/weft/weft"
	"github.com/weft/weft/onnx/internal/convert"
	"github.com/weft/weft/onnx/internal/length"
)

var fusedAttentionOps = []op{
	{
		Name: "Attention", Inputs: between(2, 7), Outputs: between(1, 2), Bind: bindProjectedAttention,
		Limits: "no do_rotary, shared buffer or mask of 4 axes",
	},
	{
		Name: "MultiHeadAttention", Inputs: between(1, 10), Outputs: between(1, 4), Bind: bindMultiHeadAttention,
		Limits: "no packed inputs, shared buffer, beams or qk output",
	},
	{
		Name: "GroupQueryAttention", Inputs: between(1, 14), Outputs: between(1, 4), Bind: bindGroupQueryAttention,
		Limits: "no quantised cache or qk output",
	},
}

// multiHead has the attributes that Attention, MultiHeadAttention and QAttention share.
type multiHead struct {
	heads   int
	causal  bool
	scale   float64
	penalty float64 // what a mask adds to the scores that it hides
}

func readMultiHead(n *node) multiHead {
	return multiHead{readExtent(n, "num_heads", 0), n.Bool("unidirectional", false), n.Float("scale", 0), n.Float("mask_filter_value", -10000)}
}

// attend takes queries, keys and values that are split into heads. The other tensors may be nil.
// It returns the result with its heads joined, and the keys and the values with their past.
func (m multiHead) attend(c *call, q, k, v, pastKeys, pastValues, mask, bias *value) (y, allKeys, allValues *value) {
	floats.check(c, q, k, v, bias)
	allKeys, allValues = appendToCache(c, pastKeys, k), appendToCache(c, pastValues, v)
	a := newAttention(c, q, allKeys, allValues, m.scale)
	if a.mask(bias); mask != nil {
		a.addBias(weft.Where(keptKeys(a, mask), c.Runtime().Zeros(weft.Float32), m.penalty))
	}
	if m.causal && q.Dim(2) != one { // ONNX Runtime lets a single query see all keys
		a.maskCausally(c.Length(allKeys.Dim(2).Minus(k.Dim(2)), weft.Int32))
	}
	return joinHeads(c, a.result()), allKeys, allValues
}

// keptKeys reads a mask of integers. A vector has where the keys of each member of the batch end, and then perhaps
// where they start. Otherwise it is positive for each key that is kept, and may have a row for each query.
func keptKeys(a *attention, mask *value) *array {
	c, dims := a.call, a.scoreDims()
	integers.check(c, mask)
	if batch := int(dims[0].Exact()); mask.Rank() == 1 {
		bounds := c.Array(mask).Reshape(-1, 1, 1, 1)
		kept := a.keyPositions().Less(convert.Resize(bounds, 0, batch))
		if bounds.Dim(0) == 2*batch {
			return kept.And(a.keyPositions().GreaterEqual(bounds.Slice(weft.From(batch))))
		}
		needDims(c, "a mask of lengths", mask, dims[0])
		return kept
	} else if mask.Rank() > 3 {
		c.Failf(weft.ErrUnsupported, "a mask of %d axes", mask.Rank())
	}
	needRank(c, "the mask", mask, 1, 2, 3)
	mask = c.Reshaped(mask, slices.Insert(mask.Dims(), 1, slices.Repeat([]length.Int{one}, 4-mask.Rank())...))
	return broadcastInto(c, "the mask", mask, dims).Greater(0)
}

// attendPacked is attend for one projection that has the queries, the keys and the values side by side, in some
// widths or else equal ones. The past and the present have the keys and the values along a first axis.
func (m multiHead) attendPacked(c *call, packed *value, widths []int, past, mask, bias *value) {
	needRank(c, "the input", packed, 3)
	if len(widths) == 0 {
		widths = slices.Repeat([]int{int(packed.Dim(2).Exact()) / 3}, 3)
	}
	parts := split(c, packed, 2, length.List(widths))
	for i := range parts {
		parts[i] = splitHeads(c, parts[i], m.heads)
	}
	var pasts [2]*value
	if needRank(c, "the past", past, 5); past != nil {
		for i, v := range split(c, past, 0, []length.Int{one, one}) {
			pasts[i] = c.Reshaped(v, v.Dims()[1:])
		}
	}
	y, k, v := m.attend(c, parts[0], parts[1], parts[2], pasts[0], pasts[1], mask, bias)
	if c.ReturnValue(y); c.Wants(1) {
		leading := func(v *value) *value { return c.Reshaped(v, slices.Insert(v.Dims(), 0, one)) }
		c.ReturnValue(concat(c, []*value{leading(k), leading(v)}, 0))
	}
}

// withBias adds a vector along the last axis of a tensor, unless that is nil.
func withBias(c *call, v, bias *value) *value {
	t := floats.check(c, v, bias)
	return c.Padded(as(plusFeatures(c, "the bias", c.Raw(v), v, bias), t), v.Dims())
}

func bindProjectedAttention(n *node) convert.Func {
	const pastLength = 6
	if n.Input(pastLength) != nil {
		n.Lackf("a buffer that the past and the present share")
	}
	return projectedAttention(n)
}

// projectedAttention reads the attributes of Attention or QAttention, and returns the function that takes the inputs of the first.
func projectedAttention(n *node) convert.Func {
	const input, weights, bias, mask, past, scoreBias = 0, 1, 2, 3, 4, 5
	m, widths := readMultiHead(n), n.Ints("qkv_hidden_sizes")
	switch {
	case n.Bool("do_rotary", false):
		n.Lackf("do_rotary")
	case n.Bool("past_present_share_buffer", false):
		n.Lackf("a buffer that the past and the present share")
	case len(widths) != 0 && len(widths) != 3:
		n.Failf("qkv_hidden_sizes has %d values, where 3 are needed", len(widths))
	}
	n.Ignore("rotary_embedding_dim") // it needs do_rotary
	return func(c *call) {
		needRank(c, "the weights", c.Value(weights), 2)
		packed := withBias(c, matMul(c, c.Value(input), c.Value(weights)), c.Value(bias))
		m.attendPacked(c, packed, widths, c.Value(past), c.Value(mask), c.Value(scoreBias))
	}
}

func bindMultiHeadAttention(n *node) convert.Func {
	const bias, mask, scoreBias, pastKeys, pastValues = 3, 4, 5, 6, 7
	m := readMultiHead(n)
	switch {
	case n.Input(1) == nil || n.Input(2) == nil:
		n.Lackf("packed queries, keys or values")
	case n.Inputs() > pastValues+1:
		n.Lackf("past_sequence_length and cache_indirection")
	case n.Output(3) != nil:
		n.Lackf("the output qk")
	}
	needBothOrNeither(n, pastKeys, pastValues, "past_key and past_value")
	return func(c *call) {
		parts, widths := []*value{c.Value(0), c.Value(1), c.Value(2)}, make([]length.Int, 3)
		needRank(c, "the query", parts[0], 3)
		for i, v := range parts {
			if needRank(c, "a key or a value", v, 3, 4); v.Rank() == 4 {
				widths[i] = v.Dim(1).Times(v.Dim(3))
			} else {
				widths[i] = v.Dim(2)
			}
		}
		biases := make([]*value, 3)
		if needRank(c, "the bias", c.Value(bias), 1); c.Has(bias) {
			biases = split(c, c.Value(bias), 0, widths)
		}
		for i, v := range parts {
			if v.Rank() == 3 { // one that is split already comes from a cache, and has its bias
				parts[i] = splitHeads(c, withBias(c, v, biases[i]), m.heads)
			}
		}
		c.ReturnValue(m.attend(c, parts[0], parts[1], parts[2], c.Value(pastKeys), c.Value(pastValues), c.Value(mask), c.Value(scoreBias)))
	}
}
