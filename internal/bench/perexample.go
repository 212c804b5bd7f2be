package bench

import "github.com/weft/weft"

// perExample takes what trainStep does, and returns each example's gradient for each parameter.
func perExample(in ...*weft.Array) []*weft.Array {
	grad := weft.Grad(exampleLoss, weft.GradConfig{Args: []int{0, 1, 2, 3}})
	return weft.VMap(grad, weft.VMapConfig{InAxes: []int{weft.NoAxis, weft.NoAxis, weft.NoAxis, weft.NoAxis, 0, 0}})(in...)
}

func exampleLoss(in ...*weft.Array) []*weft.Array {
	w1, b1, w2, b2, x, target := in[0], in[1], in[2], in[3], in[4], in[5]
	scores := x.MatMul(w1).Add(b1).ReLU().MatMul(w2).Add(b2)
	return []*weft.Array{scores.LogSoftmax(0).Mul(target).Sum().Neg()}
}

func plainPerExample(in []tensor) expected {
	first, second, x, targets := layer{in[0].data, in[1].data}, layer{in[2].data, in[3].data}, in[4], in[5]
	var grads [4][]float64
	for i := range x.shape[0] {
		input := x.lane(1, i)
		hidden, inner, outer := propagate(first, second, input, targets.lane(1, i), 1)
		for j, grad := range [][]float64{outerProduct(input, inner), inner, outerProduct(hidden, outer), outer} {
			grads[j] = append(grads[j], grad...)
		}
	}
	return joined(grads[:]...)
}

func outerProduct(x, y []float64) (product []float64) {
	for _, a := range x {
		for _, b := range y {
			product = append(product, a*b)
		}
	}
	return product
}
