package bench

import (
	"cmp"
	"math"
	"slices"

	"github.com/weft/weft"
	"github.com/weft/weft/nn"
)

// cnnStep returns a small convolutional network's parameters after a step of gradient descent. It takes the
// weight and bias of its linear layer, those of each convolution, channels-first images, and their labels.
// The linear layer's weight has the shape (classes, channels, height, width).
func cnnStep(in ...*weft.Array) []*weft.Array {
	next := weft.Grad(cnnLoss, weft.GradConfig{Args: []int{0, 1, 2, 3, 4, 5}})(in...)
	for i, grad := range next {
		next[i] = in[i].Sub(grad.Mul(learningRate))
	}
	return next
}

func cnnLoss(in ...*weft.Array) []*weft.Array {
	weight, bias, x, labels := in[0], in[1], in[6], in[7]
	for layer := range slices.Chunk(in[2:6], 2) {
		x = nn.Conv2d(x, layer[0], layer[1], nn.ConvConfig{Padding: []int{1}}).ReLU()
		x = nn.MaxPool2d(x, nn.PoolConfig{KernelSize: []int{2}})
	}
	scores := nn.Linear(x.Reshape(x.Shape()[0], -1), weight.Reshape(weight.Shape()[0], -1), bias)
	return []*weft.Array{nn.CrossEntropy(scores, labels, nn.CrossEntropyConfig{})}
}

// plainCNNStep propagates each image's error back by hand.
func plainCNNStep(in []tensor) expected {
	next, slack := make([][]float64, 6), make([][]float64, 6)
	for i := range next {
		next[i], slack[i] = slices.Clone(in[i].data), make([]float64, len(in[i].data))
	}
	images, labels := in[6], in[7].data
	each := len(images.data) / len(labels)
	for i, label := range labels {
		first := convBlock{weight: in[2], bias: in[3]}
		second := convBlock{weight: in[4], bias: in[5]}
		features := second.forward(first.forward(tensor{images.shape[1:], images.data[i*each:][:each]})).data

		scores := slices.Clone(in[1].data)
		for j, w := range in[0].data {
			scores[j/len(features)] += w * features[j%len(features)]
		}
		plainSoftmax(scores, nil)
		scores[int(label)]--

		grad := make([]float64, len(features))
		for class, score := range scores {
			score /= float64(len(labels))
			next[1][class] -= learningRate * score
			for j, x := range features {
				grad[j] += score * in[0].data[class*len(features)+j]
				next[0][class*len(features)+j] -= learningRate * score * x
			}
		}
		inner := second.backward(grad, next[4], next[5])
		first.backward(inner, next[2], next[3])
		first.doubt(inner, second.doubt(grad, make([]float64, len(grad)), slack[4], slack[5]), slack[2], slack[3])
	}
	want := joined(next...)
	want.slack = slices.Concat(slack...)
	return want
}

// convBlock is a padded 3×3 convolution of one image, a ReLU and a 2×2 max pool.
type convBlock struct {
	weight, bias tensor
	input        tensor
	windows      [][5]candidate // for each result, from the greatest
}

// candidate is what a pool's result may be: an element of the convolution, or the ReLU's zero, whose filter is -1.
type candidate struct {
	value               float64
	filter, row, column int
}

// taps visits each weight of a filter with the element of the input that it meets for a candidate.
func (b *convBlock) taps(at candidate, visit func(weight, element int)) {
	filter, row, column := at.filter, at.row, at.column
	channels, height, width := b.input.shape[0], b.input.shape[1], b.input.shape[2]
	for c := range channels {
		for r := max(row-1, 0); r < min(row+2, height); r++ {
			for s := max(column-1, 0); s < min(column+2, width); s++ {
				visit(((filter*channels+c)*3+r-row+1)*3+s-column+1, (c*height+r)*width+s)
			}
		}
	}
}

func (b *convBlock) forward(x tensor) tensor {
	b.input = x
	height, width := x.shape[1]/2, x.shape[2]/2
	out := tensor{shape: []int{len(b.bias.data), height, width}}
	for i := range size(out.shape) {
		window := [5]candidate{{filter: -1}}
		for corner := range 4 {
			c := candidate{b.bias.data[i/width/height], i / width / height, i/width%height*2 + corner/2, i%width*2 + corner%2}
			b.taps(c, func(w, at int) { c.value += b.weight.data[w] * x.data[at] })
			window[1+corner] = c
		}
		slices.SortStableFunc(window[:], func(c, d candidate) int { return cmp.Compare(d.value, c.value) })
		out.data, b.windows = append(out.data, window[0].value), append(b.windows, window)
	}
	return out
}

// backward moves a weight and a bias against the gradient for the block's results, and returns that for its input.
func (b *convBlock) backward(grad, weight, bias []float64) []float64 {
	before := make([]float64, len(b.input.data))
	for i, window := range b.windows {
		if winner := window[0]; winner.filter >= 0 {
			bias[winner.filter] -= learningRate * grad[i]
			b.taps(winner, func(w, at int) {
				weight[w] -= learningRate * grad[i] * b.input.data[at]
				before[at] += grad[i] * b.weight.data[w]
			})
		}
	}
	return before
}

// doubt bounds how far backward's results move if float32 breaks near ties another way. It takes the
// gradient with its own bounds, adds to those of the weight and the bias, and returns those for the input.
func (b *convBlock) doubt(grad, slack, weight, bias []float64) []float64 {
	const near = 2e-6
	before := make([]float64, len(b.input.data))
	for i, window := range b.windows {
		bound := slack[i]
		if window[0].value-window[1].value < near {
			bound += math.Abs(grad[i])
		}
		for _, c := range window {
			if bound == 0 || c.filter < 0 || window[0].value-c.value >= near {
				continue
			}
			bias[c.filter] += learningRate * bound
			b.taps(c, func(w, at int) {
				weight[w] += learningRate * bound * math.Abs(b.input.data[at])
				before[at] += bound * math.Abs(b.weight.data[w])
			})
		}
	}
	return before
}

// pool takes channels-first images, and the options size, stride, padding and average.
func pool(c Case) formula {
	side, stride, padding, average := c.Options["size"], c.Options["stride"], c.Options["padding"], c.Options["average"] != 0
	op, config := nn.MaxPool2d, nn.PoolConfig{KernelSize: []int{side}, Stride: []int{stride}, Padding: []int{padding}}
	if average {
		op = nn.AvgPool2d
	}
	return formula{func(x *weft.Array) *weft.Array { return op(x, config) }, func(in []tensor) expected {
		x := in[0]
		height, width := x.shape[2], x.shape[3]
		rows, columns := (height+2*padding-side)/stride+1, (width+2*padding-side)/stride+1
		return expected{shape: []int{x.shape[0], x.shape[1], rows, columns}, terms: side * side, at: func(i int) float64 {
			plane, top, left := i/columns/rows, i/columns%rows*stride-padding, i%columns*stride-padding
			sum, most := 0.0, math.Inf(-1)
			for r := max(top, 0); r < min(top+side, height); r++ {
				for _, v := range x.data[(plane*height+r)*width:][max(left, 0):min(left+side, width)] {
					sum, most = sum+v, max(most, v)
				}
			}
			if average {
				return sum / float64(side*side)
			}
			return most
		}}
	}}
}
