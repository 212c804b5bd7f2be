package operators

import (
	"strings"

	"github.com/weft/weft/nn"
)

// This file has the activations that an attribute of a recurrent layer or of a fused op can name.

// namedActivation is a function that an attribute of another op can name.
type namedActivation struct {
	defaults []float64 // of alpha and beta, if it takes those
	apply    func(x *array, alpha, beta float64) *array
}

func withoutParameters(f func(*array) *array) namedActivation {
	return namedActivation{apply: func(x *array, _, _ float64) *array { return f(x) }}
}

func withAlpha(f func(*array, float64) *array, otherwise float64) namedActivation {
	return namedActivation{[]float64{otherwise}, func(x *array, alpha, _ float64) *array { return f(x, alpha) }}
}

// namedActivations has them in lower case, since exporters differ.
var namedActivations = map[string]namedActivation{
	"relu":            withoutParameters((*array).ReLU),
	"tanh":            withoutParameters((*array).Tanh),
	"sigmoid":         withoutParameters((*array).Sigmoid),
	"softsign":        withoutParameters(softsign),
	"softplus":        withoutParameters(nn.Softplus),
	"leakyrelu":       withAlpha(nn.LeakyReLU, 0.01),
	"thresholdedrelu": withAlpha(thresholded, 1),
	"elu":             withAlpha(nn.ELU, 1),
	"hardsigmoid":     {[]float64{0.2, 0.5}, hardSigmoid},
	"affine":          {[]float64{1, 0}, func(x *array, alpha, beta float64) *array { return x.Mul(alpha).Add(beta) }},
	"scaledtanh":      {[]float64{1, 1}, func(x *array, alpha, beta float64) *array { return x.Mul(beta).Tanh().Mul(alpha) }},
}

func findActivation(n *node, name string) namedActivation {
	a, ok := namedActivations[strings.ToLower(name)]
	if !ok {
		n.Lackf("the activation %q", name)
	}
	return a
}
