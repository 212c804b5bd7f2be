package ops

import (
	"fmt"
	"slices"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/sys/fault"
)

// RecurrentAttrs is the attributes of the recurrent layers and their cells.
//
// Their operands are the input, each state, the lengths of the sequences, and then five for each direction of
// each layer: the weights for the input and for the state, the biases for both, and the projection.
// All but the input are optional here.
type RecurrentAttrs struct {
	Given                     Given
	Bidirectional, BatchFirst bool
}

// A cell returns its next states. A whole layer returns its outputs, and then its last states.
var (
	LSTMCell = defineSeveral("lstm_cell", lstm.oneStep)
	GRUCell  = defineSeveral("gru_cell", gru.oneStep)
	LSTM     = defineSeveral("lstm", lstm.sequences)
	GRU      = defineSeveral("gru", gru.sequences)
)

// cell is a kind of recurrent layer.
type cell struct {
	gates      int
	addsBiases bool     // only the sum of the two biases matters
	states     []string // their names; the first is also the output
	// next returns the next states, from each gate's share of the input's product and of the first state's.
	next func(b builder, x, h, states []node) []node
}

// The gates are in PyTorch's order.
var (
	lstm = cell{4, true, []string{"hidden state", "cell state"}, func(b builder, x, h, states []node) []node {
		sum := func(gate int) node { return b.add(x[gate], h[gate]) }
		input, forget, candidate, output := b.sigmoid(sum(0)), b.sigmoid(sum(1)), b.Map(kernel.Tanh, sum(2)), b.sigmoid(sum(3))
		c := b.add(b.mul(forget, states[1]), b.mul(input, candidate))
		return []node{b.mul(output, b.Map(kernel.Tanh, c)), c}
	}}
	gru = cell{3, false, []string{"hidden state"}, func(b builder, x, h, states []node) []node {
		reset, update := b.sigmoid(b.add(x[0], h[0])), b.sigmoid(b.add(x[1], h[1]))
		candidate := b.Map(kernel.Tanh, b.add(x[2], b.mul(reset, h[2])))
		return []node{b.add(candidate, b.mul(update, b.sub(states[0], candidate)))}
	}}
)

// cellWeights is the parameters of one direction of one layer. The biases and the projection may be nil.
type cellWeights struct{ input, state, inputBias, stateBias, projection node }

// recurrence is one call of a recurrent layer or of its cell.
type recurrence struct {
	builder
	cell
	x       node
	initial []node // nil stands for zeros
	lengths node   // may be nil
	weights []cellWeights
	hidden  int
	outputs int // the features of the first state, which are hidden unless it is projected
}

func (c cell) newRecurrence(b builder, in []node, a RecurrentAttrs) recurrence {
	n, all := len(c.states), b.widened(in, a.Given)
	r := recurrence{builder: b, cell: c, x: all[0], initial: all[1 : 1+n], lengths: a.Given.operands(in)[1+n]}
	for w := range slices.Chunk(all[2+n:], 5) {
		if w[0] == nil || w[1] == nil {
			refuse(fault.Argument, "weights %d must have both WeightIH and WeightHH", len(r.weights))
		} else if w[4] != nil && n == 1 {
			refuse(fault.Argument, "only an LSTM takes WeightHR")
		}
		r.weights = append(r.weights, cellWeights{w[0], w[1], w[2], w[3], w[4]})
	}
	if len(r.weights) == 0 {
		refuse(fault.Argument, "there are no weights")
	}
	shape := r.weights[0].state.Shape
	if len(shape) != 2 {
		refuse(fault.Shape, "WeightHH must have the axes (%d × hidden, hidden), but has shape %v", c.gates, shape)
	}
	r.hidden, r.outputs = shape[1], shape[1]
	if p := r.weights[0].projection; p != nil {
		if len(p.Shape) != 2 {
			refuse(fault.Shape, "WeightHR must have the axes (projected, hidden), but has shape %v", p.Shape)
		}
		r.hidden, r.outputs = p.Shape[1], p.Shape[0]
	}
	return r
}

// weightsFor returns the ith weights, and checks them against their input.
func (r recurrence) weightsFor(i int, x node) cellWeights {
	w, rows, features := r.weights[i], r.gates*r.hidden, x.Shape[len(x.Shape)-1]
	name := func(field string) string { return fmt.Sprintf("%s of weights %d", field, i) }
	meaning := fmt.Sprintf("%d gates of %d hidden features", r.gates, r.hidden)
	if (w.projection == nil) != (r.weights[0].projection == nil) {
		refuse(fault.Argument, "either all the weights must have WeightHR, or none")
	}
	needShape(name("WeightHR"), w.projection, layout.Shape{r.outputs, r.hidden}, "the features of weights 0")
	needShape(name("WeightHH"), w.state, layout.Shape{rows, r.outputs}, meaning)
	needShape(name("WeightIH"), w.input, layout.Shape{rows, features}, fmt.Sprintf("%s and %d input features", meaning, features))
	needShape(name("BiasIH"), w.inputBias, layout.Shape{rows}, meaning)
	needShape(name("BiasHH"), w.stateBias, layout.Shape{rows}, meaning)
	return w
}

// initialStates returns the states that were given, or else zeros. Each has some leading axes, and then its features.
func (r recurrence) initialStates(leading layout.Shape, meaning string) []node {
	states := slices.Clone(r.initial)
	for i, s := range states {
		shape := append(slices.Clone(leading), []int{r.outputs, r.hidden}[i])
		if needShape(r.states[i], s, shape, meaning); s == nil {
			states[i] = r.full(dtype.Scalar{Type: r.x.Type}, shape)
		}
	}
	return states
}

// advance takes one step, given the input's product with its weights.
func (c cell) advance(b builder, fromInput node, states []node, w cellWeights) []node {
	byGate := func(z node) (gates []node) {
		last := len(z.Shape) - 1
		for i, n := 0, z.Shape[last]/c.gates; i < c.gates; i++ {
			gates = append(gates, b.slice(z, last, i*n, n))
		}
		return gates
	}
	next := c.next(b, byGate(fromInput), byGate(b.linear(states[0], w.state, w.stateBias)), states)
	if w.projection != nil {
		next[0] = b.linear(next[0], w.projection, nil)
	}
	return next
}

func (c cell) oneStep(b builder, in []node, a RecurrentAttrs) []node {
	r := c.newRecurrence(b, in, a)
	rank := len(r.x.Shape)
	if rank != 1 && rank != 2 {
		refuse(fault.Shape, "the input must have the axes (batch, features) or (features), but has shape %v", r.x.Shape)
	}
	w := r.weightsFor(0, r.x)
	states := r.initialStates(r.x.Shape[:rank-1], "the input's batch and the hidden features")
	return b.castAll(in[0].Type, c.advance(b, b.linear(r.x, w.input, w.inputBias), states, w)...)
}

func (c cell) sequences(b builder, in []node, a RecurrentAttrs) []node {
	r := c.newRecurrence(b, in, a)
	x, rank, directions := r.x, len(r.x.Shape), 1+oneIf(a.Bidirectional)
	if rank != 2 && rank != 3 {
		refuse(fault.Shape, "the input must have the axes (steps, batch, features) or (steps, features), but has shape %v", x.Shape)
	} else if len(r.weights)%directions != 0 {
		refuse(fault.Argument, "a bidirectional layer needs weights for each direction, but there are %d in all", len(r.weights))
	}
	time := oneIf(a.BatchFirst && rank == 3)
	x = b.MoveAxis(x, time, 0)
	batch := x.Shape[1 : rank-1]
	initial := r.initialStates(slices.Concat(layout.Shape{len(r.weights)}, batch),
		"each direction of each layer, the input's batch and the hidden features")
	active := r.activeSteps(x.Shape[0], batch)

	final := make([][]node, len(initial))
	for layer := 0; layer < len(r.weights); layer += directions {
		var outputs []node
		for i := layer; i < layer+directions; i++ {
			states := make([]node, len(initial))
			for j, s := range initial {
				states[j] = b.View(s, layout.Pick(s.Shape, 0, i))
			}
			y, states := r.sweep(x, active, states, r.weightsFor(i, x), i > layer)
			for j, s := range states {
				final[j] = append(final[j], b.expandDims(s, []int{0}))
			}
			outputs = append(outputs, y)
		}
		x = b.concat(rank-1, outputs...)
	}
	results := []node{b.MoveAxis(x, 0, time)}
	for _, states := range final {
		results = append(results, b.concat(0, states...))
	}
	return b.castAll(in[0].Type, results...)
}

// activeSteps returns whether each step is within each sequence, with the axes (steps, batch..., 1). It is nil if all are.
func (r recurrence) activeSteps(steps int, batch layout.Shape) node {
	if r.lengths == nil {
		return nil
	} else if !r.lengths.Type.IsInteger() {
		refuse(fault.DType, "the lengths must be integers, not %v", r.lengths.Type)
	}
	needShape("lengths", r.lengths, batch, "one element for each sequence")
	lengths := r.providedBelow(r.asIndices(r.lengths), steps+1, fault.LengthOutsideSteps)
	step := r.expandDims(r.Iota(dtype.Int64, steps), layout.Span(1, len(batch)))
	return r.expandDims(r.elementwise(kernel.Lt, step, lengths), []int{-1})
}

// sweep runs one direction of one layer along the first axis of x. The input's
// products for all the steps are one large product before the loop.
func (r recurrence) sweep(x, active node, states []node, w cellWeights, reverse bool) (outputs node, final []node) {
	zero := r.constLike(x, 0)
	sliced := []node{x}
	if active != nil { // a NaN in the padding must not reach the weights' gradients
		x, sliced = r.elementwise(kernel.Select, active, x, zero), append(sliced, active)
	}
	if r.addsBiases && w.inputBias != nil && w.stateBias != nil { // so that no step has a bias, or its gradient
		w.inputBias, w.stateBias = r.add(w.inputBias, w.stateBias), nil
	}
	sliced[0] = r.linear(x, w.input, w.inputBias)
	args, n := slices.Concat(states, sliced, []node{w.state}), len(states)
	var given Given
	for _, optional := range []node{w.stateBias, w.projection} {
		if given = append(given, optional != nil); optional != nil {
			args = append(args, optional)
		}
	}
	inputs := graph.Layouts(args)
	for i, s := range sliced {
		inputs[n+i] = layout.Dense(s.Type, s.Shape[1:])
	}
	l := graph.Loop{Body: graph.NewBody(inputs), Carries: n, Slices: len(sliced), Steps: x.Shape[0], Reverse: reverse}

	b, closed := builder{l.Graph}, given.operands(l.Inputs[n+len(sliced):])
	b.Origin = r.Origin
	next := r.advance(b, l.Inputs[n], l.Inputs[:n], cellWeights{state: closed[0], stateBias: closed[1], projection: closed[2]})
	y := next[0]
	if active != nil {
		y = b.elementwise(kernel.Select, l.Inputs[n+1], y, b.constLike(y, 0))
		for i, s := range next {
			next[i] = b.elementwise(kernel.Select, l.Inputs[n+1], s, l.Inputs[i])
		}
	}
	l.Outputs = append(next, y)
	results := r.Loop(&l, args...)
	return results[n], results[:n]
}
