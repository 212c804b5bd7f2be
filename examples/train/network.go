package main

import (
	"context"
	"math"

	"github.com/weft/weft"
	"github.com/weft/weft/random"
	"github.com/weft/weft/tree"
)

const (
	hidden       = 256
	batchSize    = 240 // over all the devices
	learningRate = 0.5
)

// network has the weights and biases of two layers.
type network struct{ W1, B1, W2, B2 *weft.Array }

// initial returns a new network.
func initial(key *weft.Array, t weft.DType) network {
	rt, keys := key.Runtime(), random.Split(key, 2)
	return network{
		weights(keys[0], t, pixels, hidden), rt.Zeros(t, hidden),
		weights(keys[1], t, hidden, classes), rt.Zeros(t, classes),
	}
}

// weights draws a layer's weights, at the scale that keeps its outputs as large as its inputs.
func weights(key *weft.Array, t weft.DType, inputs, outputs int) *weft.Array {
	return random.Normal(key, t, inputs, outputs).Mul(math.Sqrt(2 / float64(inputs)))
}

// trainer returns a function that consumes a network, and returns it after step
// number i. That step's batch of the rows depends only on the key and on i.
func trainer(group *weft.Group, rows, key *weft.Array) func(ctx context.Context, net network, i int) (network, error) {
	rows = group.Replicate(rows) // once, and not at every step
	program := weft.PMap(group, func(ax weft.Axis, in ...*weft.Array) []*weft.Array {
		return tree.Flatten(step(ax, network{in[0], in[1], in[2], in[3]}, in[4], in[5]))
	}, weft.InAxes(weft.NoAxis), weft.OutAxes(weft.NoAxis))
	return func(ctx context.Context, net network, i int) (network, error) {
		// The new parameters take the storage of the old.
		next, err := program.Call(ctx, append(tree.Flatten(tree.Donate(net)), rows, random.FoldIn(key, i))...)
		if err != nil {
			return network{}, err
		}
		return tree.Unflatten(net, next), nil
	}
}

// step is what each device does with its own share of a batch. All take the mean
// of their gradients, so their copies of the network stay equal.
func step(ax weft.Axis, net network, rows, key *weft.Array) network {
	// The same rows are drawn for any number of devices, and then dealt out.
	drawn := random.RandInt(key, weft.Int32, 0, rows.Dim(0), ax.Size(), batchSize/ax.Size()).Take(ax.Index(), 0)
	images, labels := columns(rows.Take(drawn, 0))
	_, grads := tree.ValueAndGrad(func(net network) *weft.Array { return net.loss(images, labels) })(net)
	return tree.Map(func(x ...*weft.Array) *weft.Array { return x[0].Sub(ax.Mean(x[1]).Mul(learningRate)) }, net, grads)
}

// loss is the mean cross-entropy of a batch.
func (n network) loss(images, labels *weft.Array) *weft.Array {
	targets := labels.ExpandDims(1).Equal(labels.Runtime().Arange(labels.DType(), classes))
	return n.scores(images).LogSoftmax(1).Mul(targets).Sum(1).Mean().Neg()
}

func (n network) scores(images *weft.Array) *weft.Array {
	return images.MatMul(n.W1).Add(n.B1).ReLU().MatMul(n.W2).Add(n.B2)
}
