package main

import (
	"math"

	"github.com/weft/weft"
	"github.com/weft/weft/nn"
	"github.com/weft/weft/optim"
	"github.com/weft/weft/random"
	"github.com/weft/weft/tree"
)

const (
	hidden    = 256
	batchSize = 240 // over all the devices
)

// network has the weights and biases of two layers. A weight has the axes (inputs, outputs).
type network struct{ W1, B1, W2, B2 *weft.Array }

// state is a network with the progress of its training.
type state = optim.Optimizer[network]

// initial draws each weight at the scale that keeps a layer's outputs as large as its inputs.
func initial(key *weft.Array, t weft.DType) state {
	rt, keys := key.Runtime(), random.Split(key, 2)
	return optim.SGD(network{
		random.Normal(keys[0], t, pixels, hidden).Mul(math.Sqrt(2.0 / pixels)), rt.Zeros(t, hidden),
		random.Normal(keys[1], t, hidden, classes).Mul(math.Sqrt(2.0 / hidden)), rt.Zeros(t, classes),
	}, optim.SGDConfig{LearningRate: 0.5})
}

func (n network) scores(images *weft.Array) *weft.Array {
	return nn.Linear(nn.Linear(images, n.W1.Transpose(), n.B1).ReLU(), n.W2.Transpose(), n.B2)
}

// step is what each device does with its own share of a batch. All take the mean
// of their gradients, so their copies of the state stay equal.
func step(ax weft.Axis, s state, rows, key *weft.Array) state {
	// The batch depends only on the key and the step's number, whatever the number of devices.
	drawn := random.RandInt(random.FoldIn(key, s.Steps), weft.Int32, 0, rows.Dim(0), ax.Size(), batchSize/ax.Size())
	images, labels := columns(rows.Take(drawn.Take(ax.Index(), 0), 0))
	_, grads := tree.ValueAndGrad(func(n network) *weft.Array {
		return nn.CrossEntropy(n.scores(images), labels, nn.CrossEntropyConfig{})
	})(s.Params)
	return s.Step(tree.Map(func(g ...*weft.Array) *weft.Array { return ax.Mean(g[0]) }, grads))
}

// trainer returns a program that takes the leaves of a state like s, and returns them after one step.
func trainer(group *weft.Group, s state, rows, key *weft.Array) *weft.Program {
	return weft.PMap(group, func(ax weft.Axis, leaves ...*weft.Array) []*weft.Array {
		return tree.Flatten(step(ax, tree.Unflatten(s, leaves), rows, key))
	}, weft.InAxes(weft.NoAxis), weft.OutAxes(weft.NoAxis))
}
