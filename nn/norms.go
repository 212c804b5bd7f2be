package nn

import (
	"github.com/weft/weft"
	"github.com/weft/weft/internal/front/ops"
)

// NormConfig holds the options of [LayerNorm] and [RMSNorm].
type NormConfig struct {
	// Shape is that of the last axes, which are normalised together. The default
	// is the shape of the weight or the bias, or else the last axis alone.
	Shape []int
	// Eps is added under the root. The default is 1e-5 for LayerNorm. For RMSNorm
	// it is the epsilon of float32, or that of float64 for such an input.
	Eps float64
}

// LayerNorm returns (x - mean) / √(variance + eps) × weight + bias, with the mean and the biased
// variance taken along the last axes. The weight and the bias may be nil. The result has x's type.
func LayerNorm(x, weight, bias *weft.Array, c NormConfig) *weft.Array {
	attrs := ops.NormaliseAttrs{Given: given(weight, bias), Shape: c.Shape, Eps: c.Eps}
	return apply(ops.LayerNorm.With(attrs), with(x, weight, bias)...)
}

// RMSNorm returns x / √(mean(x²) + eps) × weight, with the mean taken along the last axes.
// The weight may be nil. The result has x's type.
func RMSNorm(x, weight *weft.Array, c NormConfig) *weft.Array {
	return apply(ops.RMSNorm.With(ops.NormaliseAttrs{Given: given(weight), Shape: c.Shape, Eps: c.Eps}), with(x, weight)...)
}

// GroupNormConfig holds the options of [GroupNorm].
type GroupNormConfig struct {
	// Eps is added to the variance. The default is 1e-5.
	Eps float64
	// ChannelsLast takes an input with the axes (batch, ..., channels).
	ChannelsLast bool
}

// GroupNorm divides the channels of x (batch, channels, ...) into groups, and normalises each group of each
// example as [LayerNorm] does. The weight and the bias have an element for each channel, or are nil.
// With a group for each channel it is an instance norm.
func GroupNorm(x *weft.Array, groups int, weight, bias *weft.Array, c GroupNormConfig) *weft.Array {
	attrs := ops.NormaliseAttrs{Given: given(weight, bias), Groups: groups, Eps: c.Eps, ChannelsLast: c.ChannelsLast}
	return apply(ops.GroupNorm.With(attrs), with(x, weight, bias)...)
}

// BatchNormConfig holds the options of [BatchNorm].
type BatchNormConfig struct {
	// Training normalises by the batch's own statistics, and moves the running ones towards them.
	Training bool
	// Momentum is the batch's share in the next running statistics, as a Go number. Nil stands for 0.1.
	Momentum weft.Operand
	// Eps is added to the variance. The default is 1e-5.
	Eps float64
	// ChannelsLast takes an input with the axes (batch, ..., channels).
	ChannelsLast bool
}

// BatchNorm returns (x - mean) / √(variance + eps) × weight + bias for each channel of x (batch, channels, ...).
// The other arrays have an element for each channel. The weight and the bias may be nil.
//
// It also returns the next running statistics, where PyTorch would update them in place. Outside training
// they are unchanged. In training they carry no gradient, and the variance that joins them is the unbiased
// one. Both may then be nil, which returns the batch's own.
func BatchNorm(x, runningMean, runningVar, weight, bias *weft.Array, c BatchNormConfig) (y, nextMean, nextVar *weft.Array) {
	optional := []*weft.Array{weight, bias, runningMean, runningVar}
	attrs := ops.NormaliseAttrs{
		Given: given(optional...), Training: c.Training, Momentum: ops.OptionOf(c.Momentum), Eps: c.Eps, ChannelsLast: c.ChannelsLast,
	}
	out := root.ApplySeveral(ops.BatchNorm.With(attrs), 3, with(x, optional...))
	return out[0], out[1], out[2]
}
