package operators

import (
	"math"
	"strings"

	"github.com/weft/weft"
	"github.com/weft/weft/nn"
	"github.com/weft/weft/onnx/internal/convert"
	"github.com/weft/weft/onnx/internal/length"
)

// These are the layers of language models whose state has a fixed size, such as Mamba and gated DeltaNet.
var statefulOps = []op{
	{Name: "CausalConvWithState", Since: 27, Inputs: between(2, 4), Outputs: between(1, 2), Bind: bindCausalConv},
	{Name: "LinearAttention", Since: 27, Inputs: between(3, 6), Outputs: between(1, 2), Bind: bindLinearAttention},
}

func bindCausalConv(n *node) convert.Func {
	activates := n.Choice("activation", "none", "silu", "swish") != "none"
	return func(c *call) {
		v, filters, bias, past := c.Value(0), c.Value(1), c.Value(2), c.Value(3)
		t := floats.check(c, v, filters, bias, past)
		needRank(c, "the input", v, 3)
		needRank(c, "the weight", filters, 3)
		batch, channels, kept := int(v.Dim(0).Exact()), int(v.Dim(1).Exact()), int(filters.Dim(2).Exact())-1
		needDims(c, "the weight", filters, v.Dim(1), one, length.Of(max(kept+1, 1)))
		needDims(c, "past_state", past, v.Dim(0), v.Dim(1), length.Of(kept))
		if past == nil {
			past = convert.Of(c.Runtime().Zeros(t, batch, channels, kept))
		}
		all := concat(c, []*value{past, v}, 2)
		y := nn.Conv1d(widened(c.Raw(all)), widened(c.Array(filters)), widened(c.Array(bias)), nn.ConvConfig{Groups: channels})
		if activates {
			y = nn.SiLU(y)
		}
		c.ReturnValue(c.Padded(as(y, t), v.Dims()), sliceAxis(c, all, 2, v.Dim(2), length.Of(kept), 1))
	}
}

// linearAttention has the attributes of a LinearAttention. Each head of keys has a matrix for its state, with a row for each of their features.
type linearAttention struct {
	heads, sharedHeads int
	scale              float64
	decays, corrects   bool // the gated rule, and the delta rule
}

// The inputs of LinearAttention, after the queries, keys and values.
const (
	linearPast = 3 + iota
	linearDecay
	linearRate
)

func bindLinearAttention(n *node) convert.Func {
	rule := n.Choice("update_rule", "gated_delta", "linear", "gated", "delta")
	l := linearAttention{
		heads: readExtent(n, "q_num_heads", 0), sharedHeads: readExtent(n, "kv_num_heads", 0), scale: n.Float("scale", 0),
		decays: strings.HasPrefix(rule, "gated"), corrects: strings.HasSuffix(rule, "delta"),
	}
	n.Ignore("chunk_size") // it is a hint for another algorithm
	if l.heads%l.sharedHeads != 0 {
		n.Failf("the %d heads of queries are not a multiple of the %d heads of keys", l.heads, l.sharedHeads)
	} else if l.decays != (n.Input(linearDecay) != nil) || l.corrects != (n.Input(linearRate) != nil) {
		n.Failf("the rule is %q, but gated rules alone take a decay, delta rules alone take a beta, and each needs its own", rule)
	}
	return l.apply
}

func (l linearAttention) apply(c *call) {
	c.Traced()
	t := floats.check(c, c.Value(0), c.Value(1), c.Value(2), c.Value(linearDecay), c.Value(linearRate))
	q := splitHeads(c, c.Value(0), l.heads)
	batch, steps := int(q.Dim(0).Exact()), q.Dim(2)
	c.Costly(steps)
	// Each input gets the axes (steps, batch, heads, 1, features).
	byStep := func(name string, i, heads int, widths ...length.Int) *array {
		v := splitHeads(c, c.Value(i), heads)
		width := v.Dim(3)
		if len(widths) > 0 && width != widths[len(widths)-1] {
			width = widths[0]
		}
		needDims(c, name+", split into heads,", v, q.Dim(0), v.Dim(1), steps, width)
		return widened(c.Fit(v, []length.Int{steps, width})).MoveAxis(2, 0).ExpandDims(3)
	}
	queries, keys, values := byStep("the query", 0, l.heads), byStep("the key", 1, l.sharedHeads, q.Dim(3)), byStep("the value", 2, l.sharedHeads)
	xs := []*array{queries.Reshape(keys.Dim(0), batch, l.sharedHeads, l.heads/l.sharedHeads, keys.Dim(4)), keys, values}
	if l.decays {
		xs = append(xs, byStep("the decay", linearDecay, l.sharedHeads, q.Dim(3), one).Exp())
	}
	if needRank(c, "beta", c.Value(linearRate), 3); l.corrects && c.Value(linearRate).Dim(2) == one {
		xs = append(xs, byStep("beta", linearRate, 1, one))
	} else if l.corrects {
		xs = append(xs, byStep("beta", linearRate, l.sharedHeads, one))
	}

	state, stateType := c.Runtime().Zeros(keys.DType(), batch, l.sharedHeads, keys.Dim(4), values.Dim(4)), t
	if past := c.Value(linearPast); past != nil {
		needDims(c, "past_state", past, convert.Of(state).Dims()...)
		state, stateType = as(c.Array(past), keys.DType()), floats.check(c, past)
	}
	var running *array
	if steps.IsVariable() {
		running = c.Runtime().Arange(weft.Int64, keys.Dim(0)).Less(c.Length(steps, weft.Int64))
	}
	states, y := scanSteps(l.step, []*array{state}, xs, running, false)

	scale, width := l.scale, l.heads*values.Dim(4)
	if scale == 0 {
		scale = 1 / math.Sqrt(float64(max(keys.Dim(4), 1)))
	}
	y = y.Mul(scale).Reshape(keys.Dim(0), batch, width).SwapAxes(0, 1)
	c.ReturnValue(c.Padded(as(y, t), []length.Int{q.Dim(0), steps, length.Of(width)}), convert.Of(as(states[0], stateType)))
}

// step takes the queries, a key and a value as rows, and then the decay and the rate if the rule has those.
func (l linearAttention) step(states, x []*array) (next []*array, y *array) {
	state, queries, key, written, rest := states[0], x[0], x[1], x[2], x[3:]
	if l.decays {
		state, rest = state.Mul(rest[0].MatrixTranspose()), rest[1:]
	}
	if l.corrects {
		written = written.Sub(key.MatMul(state)).Mul(rest[0])
	}
	state = state.Add(key.MatrixTranspose().Mul(written))
	return []*array{state}, queries.MatMul(state)
}
