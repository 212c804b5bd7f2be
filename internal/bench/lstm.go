package bench

import (
	"math"
	"slices"

	"github.com/weft/weft"
)

// lstm takes an LSTM's weights for its input and for its state, its biases, and a batch of sequences with time as the
// first axis. It returns the gradients for the three parameters, which have an axis for the four gates.
func lstm(in ...*weft.Array) []*weft.Array {
	return weft.Grad(lstmLoss, weft.GradConfig{Args: []int{0, 1, 2}})(in...)
}

func lstmLoss(in ...*weft.Array) []*weft.Array {
	xs, n := in[3], in[1].Dim(0)
	wx, wh, b := in[0].Reshape(-1, 4*n), in[1].Reshape(-1, 4*n), in[2].Reshape(-1)
	step := func(state, x []*weft.Array) (next, y []*weft.Array) {
		z := x[0].MatMul(wx).Add(state[0].MatMul(wh)).Add(b)
		gate := func(i int) *weft.Array { return z.Slice(weft.All(), weft.Range(i*n, (i+1)*n)) }
		c := gate(1).Sigmoid().Mul(state[1]).Add(gate(0).Sigmoid().Mul(gate(2).Tanh()))
		h := gate(3).Sigmoid().Mul(c.Tanh())
		return []*weft.Array{h, c}, []*weft.Array{h}
	}
	zeros := xs.Runtime().Zeros(xs.DType(), xs.Dim(1), n)
	_, hs := weft.Scan(step, []*weft.Array{zeros, zeros}, []*weft.Array{xs}, weft.ScanConfig{})
	return []*weft.Array{hs[0].Square().Mean()}
}

// plainLSTM propagates each sequence's error back through time by hand.
func plainLSTM(in []tensor) expected {
	xs, n := in[3], in[1].shape[0]
	steps, batch, width := xs.shape[0], xs.shape[1], xs.shape[2]
	weights := slices.Concat(in[0].data, in[1].data, in[2].data) // a row for each element of x, then of h, and then the biases
	grads := make([]float64, len(weights))
	sigmoid := func(x float64) float64 { return 1 / (1 + math.Exp(-x)) }
	for sequence := range batch {
		inputs, gates := make([][]float64, steps), make([][]float64, steps)
		hs, cs := [][]float64{make([]float64, n)}, [][]float64{make([]float64, n)}
		for t := range steps {
			inputs[t] = slices.Concat(xs.data[(t*batch+sequence)*width:][:width], hs[t], []float64{1})
			z, h, c := make([]float64, 4*n), make([]float64, n), make([]float64, n)
			for k, x := range inputs[t] {
				addScaled(z, x, weights[4*n*k:])
			}
			for j := range n {
				z[j], z[n+j], z[2*n+j], z[3*n+j] = sigmoid(z[j]), sigmoid(z[n+j]), math.Tanh(z[2*n+j]), sigmoid(z[3*n+j])
				c[j] = z[n+j]*cs[t][j] + z[j]*z[2*n+j]
				h[j] = z[3*n+j] * math.Tanh(c[j])
			}
			gates[t], hs, cs = z, append(hs, h), append(cs, c)
		}
		dh, dc, dz := make([]float64, n), make([]float64, n), make([]float64, 4*n)
		for t, z := range slices.Backward(gates) {
			for j := range n {
				i, f, g, o, squashed := z[j], z[n+j], z[2*n+j], z[3*n+j], math.Tanh(cs[t+1][j])
				dh[j] += 2 * hs[t+1][j] / float64(steps*batch*n)
				dc[j] += dh[j] * o * (1 - squashed*squashed)
				dz[j], dz[n+j], dz[2*n+j], dz[3*n+j] = dc[j]*g*i*(1-i), dc[j]*cs[t][j]*f*(1-f), dc[j]*i*(1-g*g), dh[j]*squashed*o*(1-o)
				dc[j] *= f
			}
			for k, x := range inputs[t] {
				addScaled(grads[4*n*k:][:4*n], x, dz)
			}
			for j := range dh {
				dh[j] = 0
				for k, w := range weights[4*n*(width+j):][:4*n] {
					dh[j] += w * dz[k]
				}
			}
		}
	}
	return joined(grads)
}

func addScaled(sum []float64, factor float64, terms []float64) {
	for i, x := range terms[:len(sum)] {
		sum[i] += factor * x
	}
}
