package bench

import (
	"slices"

	"github.com/weft/weft"
)

const learningRate = 0.5

// trainStep takes a network's four parameters, a batch and its targets, and
// returns the parameters after a step of gradient descent.
func trainStep(in ...*weft.Array) []*weft.Array {
	next := weft.Grad(crossEntropy, weft.GradConfig{Args: []int{0, 1, 2, 3}})(in...)
	for i, grad := range next {
		next[i] = in[i].Sub(grad.Mul(learningRate))
	}
	return next
}

func crossEntropy(in ...*weft.Array) []*weft.Array {
	w1, b1, w2, b2, x, targets := in[0], in[1], in[2], in[3], in[4], in[5]
	scores := x.MatMul(w1).Add(b1).ReLU().MatMul(w2).Add(b2)
	return []*weft.Array{scores.LogSoftmax(1).Mul(targets).Sum(1).Mean().Neg()}
}

// plainTrainStep propagates each row's error back by hand.
func plainTrainStep(in []tensor) expected {
	first, second, x, targets := layer{in[0].data, in[1].data}, layer{in[2].data, in[3].data}, in[4], in[5]
	nextFirst, nextSecond := first.clone(), second.clone()
	rows := x.shape[0]
	for i := range rows {
		input := x.lane(1, i)
		hidden, inner, outer := propagate(first, second, input, targets.lane(1, i), rows)
		nextFirst.descend(input, inner)
		nextSecond.descend(hidden, outer)
	}
	return joined(nextFirst.weights, nextFirst.biases, nextSecond.weights, nextSecond.biases)
}

// propagate returns one example's hidden values, and the gradients for the outputs of both
// layers. The loss is a mean over some number of examples.
func propagate(first, second layer, input, target []float64, examples int) (hidden, inner, outer []float64) {
	hidden = first.forward(input)
	for j, h := range hidden {
		hidden[j] = max(h, 0)
	}
	outer = second.forward(hidden)
	plainSoftmax(outer, nil)
	for j, p := range outer {
		outer[j] = (p*total(target) - target[j]) / float64(examples)
	}
	inner = second.backward(outer)
	for j, h := range hidden {
		if h == 0 {
			inner[j] = 0
		}
	}
	return hidden, inner, outer
}

// joined expects several results, as one vector.
func joined(results ...[]float64) expected {
	all := slices.Concat(results...)
	return expected{shape: []int{len(all)}, at: func(i int) float64 { return all[i] }}
}

// layer has a row of weights for each input, and a bias for each output.
type layer struct{ weights, biases []float64 }

func (l layer) clone() layer { return layer{slices.Clone(l.weights), slices.Clone(l.biases)} }

func (l layer) forward(in []float64) []float64 {
	out := slices.Clone(l.biases)
	for i, w := range l.weights {
		out[i%len(out)] += in[i/len(out)] * w
	}
	return out
}

// backward returns the gradient for the inputs, given that for the outputs.
func (l layer) backward(grad []float64) []float64 {
	in := make([]float64, len(l.weights)/len(grad))
	for i, w := range l.weights {
		in[i/len(grad)] += grad[i%len(grad)] * w
	}
	return in
}

// descend moves the layer against one row's gradient for its outputs.
func (l layer) descend(in, grad []float64) {
	for j, g := range grad {
		l.biases[j] -= learningRate * g
		for i, x := range in {
			l.weights[i*len(grad)+j] -= learningRate * x * g
		}
	}
}
