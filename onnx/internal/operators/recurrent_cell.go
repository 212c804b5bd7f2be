package operators

import (
	"math"
	"slices"

	"github.com/weft/weft"
	"github.com/weft/weft/nn"
	"github.com/weft/weft/onnx/internal/convert"
)

// This file has one step of each recurrent layer. Package nn's layers are PyTorch's, which lack most of these options.

// cellKind is what tells RNN, GRU and LSTM apart.
type cellKind struct {
	gates, states int
	defaults      []string // the activations of one direction
	// keepsBiases is set if the hidden state's biases cannot be added to the input's before the loop.
	keepsBiases bool
	// step returns the next states, with the hidden one first. x is the input's share of each gate.
	step func(cell cell, x *array, states []*array) []*array
}

// cell has the parameters of one direction. Each matrix has a row for each element of each gate.
type cell struct {
	hidden                  int
	inputLayer, hiddenLayer func(x, bias *array) *array
	hiddenWeights           *array
	inputBias, hiddenBias   *array // or nil
	peepholes               *array // or nil
	functions               []gateFunction
	clip                    float64
}

// newCell takes the parameters of one direction from the inputs.
func (r recurrence) newCell(c *call, direction, hidden int) cell {
	own := func(i int) *array {
		if !c.Has(i) {
			return nil
		}
		return widened(c.In(i).Slice(weft.At(direction)))
	}
	layer := func(i int) func(x, bias *array) *array {
		if q, ok := c.Value(i).Note.(dynamicWeights); ok {
			return q.layer(c, direction)
		}
		weights := own(i)
		return func(x, bias *array) *array { return nn.Linear(x, weights, bias) }
	}
	cell := cell{
		hidden: hidden, inputLayer: layer(layerInputWeights), hiddenLayer: layer(layerHiddenWeights),
		hiddenWeights: own(layerHiddenWeights), peepholes: own(layerPeepholes), functions: r.functions[direction*len(r.defaults):], clip: r.clip,
	}
	if biases := own(layerBiases); biases != nil {
		cell.inputBias, cell.hiddenBias = cell.span(biases, 0, r.gates), cell.span(biases, r.gates, 2*r.gates)
		if !r.keepsBiases {
			cell.inputBias, cell.hiddenBias = cell.inputBias.Add(cell.hiddenBias), nil
		}
	}
	return cell
}

func (cell cell) fromInput(x *array) *array  { return cell.inputLayer(x, cell.inputBias) }
func (cell cell) fromHidden(h *array) *array { return cell.hiddenLayer(h, cell.hiddenBias) }

// span returns the part of x's last axis that belongs to some gates.
func (cell cell) span(x *array, from, to int) *array {
	return x.Slice(weft.Ellipsis(), weft.Range(from*cell.hidden, to*cell.hidden))
}

func (cell cell) gate(x *array, i int) *array { return cell.span(x, i, i+1) }

// activate applies activation i to a gate.
func (cell cell) activate(i int, x *array) *array {
	if !math.IsInf(cell.clip, 1) {
		x = x.Clip(-cell.clip, cell.clip)
	}
	return cell.functions[i](x)
}

func bindRNN(n *node) convert.Func {
	return bindRecurrence(n, cellKind{gates: 1, states: 1, defaults: []string{"Tanh"}, step: func(cell cell, x *array, states []*array) []*array {
		return []*array{cell.activate(0, x.Add(cell.fromHidden(states[0])))}
	}})
}

// bindGRU reads whether the reset gate scales the hidden state's product, as in PyTorch, or the state itself.
func bindGRU(n *node) convert.Func {
	const update, reset, candidate = 0, 1, 2
	resetsProduct := n.Int("linear_before_reset", 0) != 0
	step := func(cell cell, x *array, states []*array) []*array {
		h, split := states[0], candidate*cell.hidden
		var product *array
		if resetsProduct {
			product = cell.fromHidden(h)
		} else {
			product = nn.Linear(h, cell.hiddenWeights.Slice(weft.Until(split)), nil)
		}
		z := cell.activate(0, cell.gate(x, update).Add(cell.gate(product, update)))
		r := cell.activate(0, cell.gate(x, reset).Add(cell.gate(product, reset)))
		if resetsProduct {
			product = r.Mul(cell.gate(product, candidate))
		} else {
			product = nn.Linear(r.Mul(h), cell.hiddenWeights.Slice(weft.From(split)), nil)
		}
		fresh := cell.activate(1, cell.gate(x, candidate).Add(product))
		return []*array{weft.Sub(1, z).Mul(fresh).Add(z.Mul(h))}
	}
	return bindRecurrence(n, cellKind{gates: 3, states: 1, defaults: []string{"Sigmoid", "Tanh"}, keepsBiases: resetsProduct, step: step})
}

func bindLSTM(n *node) convert.Func {
	const input, output, forget, candidate = 0, 1, 2, 3
	coupled := n.Bool("input_forget", false)
	step := func(cell cell, x *array, states []*array) []*array {
		sums, memory := x.Add(cell.fromHidden(states[0])), states[1]
		open := func(gate int) *array {
			sum := cell.gate(sums, gate)
			if cell.peepholes != nil {
				sum = sum.Add(cell.gate(cell.peepholes, gate).Mul(memory))
			}
			return cell.activate(0, sum)
		}
		written, kept := open(input), open(forget)
		if coupled {
			kept = weft.Sub(1, written)
		}
		memory = kept.Mul(memory).Add(written.Mul(cell.activate(1, cell.gate(sums, candidate))))
		return []*array{open(output).Mul(cell.functions[2](memory)), memory}
	}
	return bindRecurrence(n, cellKind{gates: 4, states: 2, defaults: []string{"Sigmoid", "Tanh", "Tanh"}, step: step})
}

type gateFunction = func(*array) *array

// readGateFunctions returns the activations of all directions. Only those that have an alpha or a beta take the next one from its list.
func readGateFunctions(n *node, defaults []string, directions int) (functions []gateFunction) {
	names, lists := n.Strings("activations"), [2][]float32{n.Floats("activation_alpha"), n.Floats("activation_beta")}
	if len(names) == 0 {
		names = slices.Repeat(defaults, directions)
	} else if len(names) != len(defaults)*directions && len(names) != len(defaults)*2 { // RNN's own default lists both directions
		n.Failf("it names %d activations, where %d are needed", len(names), len(defaults)*directions)
	}
	for _, name := range names {
		a := findActivation(n, name)
		var parameters [2]float64
		for i := range copy(parameters[:], a.defaults) {
			if len(lists[i]) > 0 {
				parameters[i], lists[i] = float64(lists[i][0]), lists[i][1:]
			}
		}
		functions = append(functions, func(x *array) *array { return a.apply(x, parameters[0], parameters[1]) })
	}
	return functions
}
