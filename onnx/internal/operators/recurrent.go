package operators

import (
	"math"
	"slices"

	"github.com/weft/weft"
	"github.com/weft/weft/onnx/internal/convert"
	"github.com/weft/weft/onnx/internal/length"
)

// This file has what RNN, GRU and LSTM share. Their steps are in recurrent_cell.go.

var recurrentOps = []op{
	{Name: "RNN", Inputs: between(3, 6), Outputs: between(0, 2), Bind: bindRNN},
	{Name: "GRU", Inputs: between(3, 6), Outputs: between(0, 2), Bind: bindGRU},
	{Name: "LSTM", Inputs: between(3, 8), Outputs: between(0, 3), Bind: bindLSTM},
}

// The inputs of a recurrent layer.
const (
	layerInput = iota
	layerInputWeights
	layerHiddenWeights
	layerBiases
	layerLengths
	layerFirstStates // the hidden one, and then an LSTM's cell
	_
	layerPeepholes
)

// recurrence has the attributes of a layer.
type recurrence struct {
	cellKind
	hidden     int // 0 if the weights must say
	reversed   []bool
	batchFirst bool
	clip       float64
	functions  []gateFunction // those of the first direction, and then those of the second
}

func bindRecurrence(n *node, kind cellKind) convert.Func {
	r := recurrence{cellKind: kind, hidden: n.Int("hidden_size", 0), batchFirst: n.Bool("layout", false), clip: n.Float("clip", math.Inf(1))}
	r.reversed = map[string][]bool{
		"forward": {false}, "reverse": {true}, "bidirectional": {false, true},
	}[n.Choice("direction", "forward", "reverse", "bidirectional")]
	if r.hidden < 0 || r.clip <= 0 || math.IsNaN(r.clip) {
		n.Failf("hidden_size and clip must be positive, but are %d and %v", r.hidden, r.clip)
	}
	r.functions = readGateFunctions(n, kind.defaults, len(r.reversed))
	return r.apply
}

// check returns the size of the hidden state, given the lengths of the input with its steps first.
func (r recurrence) check(c *call, dims []length.Int) (hidden int) {
	needRank(c, "R", c.Value(layerHiddenWeights), 3)
	if hidden = r.hidden; hidden == 0 {
		hidden = int(c.Value(layerHiddenWeights).Dim(2).Exact())
	}
	directions, size, rows := length.Of(len(r.reversed)), length.Of(hidden), length.Of(r.gates*hidden)
	needDims(c, "R", c.Value(layerHiddenWeights), directions, rows, size)
	needDims(c, "W", c.Value(layerInputWeights), directions, rows, dims[2])
	needDims(c, "B", c.Value(layerBiases), directions, rows.Plus(rows))
	needDims(c, "P", c.Value(layerPeepholes), directions, length.Of(3*hidden))
	needDims(c, "sequence_lens", c.Value(layerLengths), dims[1])
	for i := range r.states {
		needDims(c, "a first state", r.batchSecond(c, c.Value(layerFirstStates+i)), directions, dims[1], size)
	}
	return hidden
}

// batchSecond converts between the node's layout and the one with the batch second.
func (r recurrence) batchSecond(c *call, v *value) *value {
	if v == nil || !r.batchFirst || v.Rank() != 3 {
		return v
	}
	return transposed(c, v, []int{1, 0, 2})
}

func (r recurrence) apply(c *call) {
	c.Traced()
	t := floats.check(c, c.Value(layerInput), c.Value(layerInputWeights), c.Value(layerHiddenWeights), c.Value(layerBiases),
		c.Value(layerFirstStates), c.Value(layerFirstStates+1), c.Value(layerPeepholes))
	needRank(c, "X", c.Value(layerInput), 3)
	input := r.batchSecond(c, c.Value(layerInput))
	steps, hidden, x := input.Dim(0), r.check(c, input.Dims()), widened(c.Rowwise(input, 1))
	c.Costly(steps)

	// A member of the batch takes the steps before its end. Padding is only one more reason for an early end.
	var ends, running *array
	if c.Has(layerLengths) {
		integers.check(c, c.Value(layerLengths))
		ends = checkedCounts(c, c.In(layerLengths), steps).ExpandDims(1)
	} else if steps.IsVariable() {
		ends = c.Length(steps, weft.Int64)
	}
	if ends != nil {
		running = c.Runtime().Arange(weft.Int64, x.Dim(0)).ExpandDims(1, 2).Less(ends)
	}

	var ys []*array
	finals := make([][]*array, r.states)
	for direction, reversed := range r.reversed {
		cell := r.newCell(c, direction, hidden)
		states := slices.Repeat([]*array{c.Runtime().Zeros(x.DType(), x.Dim(1), hidden)}, r.states)
		for i := range states {
			if c.Has(layerFirstStates + i) {
				states[i] = widened(c.Array(r.batchSecond(c, c.Value(layerFirstStates+i)))).Slice(weft.At(direction))
			}
		}
		states, y := scanSteps(func(states, x []*array) ([]*array, *array) {
			next := r.step(cell, x[0], states)
			return next, next[0]
		}, states, []*array{cell.fromInput(x)}, running, reversed)
		if c.Has(layerLengths) { // ONNX Runtime gives zeros for what has not run
			y = weft.Where(running, y, 0)
			for i := range states {
				states[i] = weft.Where(ends.Greater(0), states[i], 0)
			}
		}
		ys = append(ys, y)
		for i := range states {
			finals[i] = append(finals[i], states[i])
		}
	}

	y := as(weft.Stack(1, ys...), t)
	all := c.Padded(y, append([]length.Int{steps}, convert.Of(y).Dims()[1:]...))
	if r.batchFirst {
		all = transposed(c, all, []int{2, 0, 1, 3})
	}
	c.ReturnValue(all)
	for _, states := range finals {
		c.ReturnValue(r.batchSecond(c, convert.Of(as(weft.Stack(0, states...), t))))
	}
}

// scanSteps takes a step for each position along the first axis of xs. It returns the last states, and each step's y.
// Unless running is nil, a state stays as it is wherever that is false. A single step, as in streaming, needs no loop.
func scanSteps(step func(states, x []*array) (next []*array, y *array), states, xs []*array, running *array, reversed bool) ([]*array, *array) {
	if running != nil {
		xs = append(xs, running)
	}
	body := func(states, x []*array) (next, ys []*array) {
		next, y := step(states, x)
		for i := 0; running != nil && i < len(next); i++ {
			next[i] = weft.Where(x[len(x)-1], next[i], states[i])
		}
		return next, []*array{y}
	}
	if xs[0].Dim(0) != 1 {
		states, ys := weft.Scan(body, states, xs, weft.ScanConfig{Reverse: reversed})
		return states, ys[0]
	}
	for i, x := range xs {
		xs[i] = x.Squeeze(0)
	}
	states, ys := body(states, xs)
	return states, ys[0].ExpandDims(0)
}
