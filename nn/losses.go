package nn

import (
	"github.com/weft/weft"
	"github.com/weft/weft/internal/front/ops"
)

// Reduction says how a loss combines its terms.
type Reduction int

// The reductions.
const (
	// ReductionMean takes the mean of the terms. It is the default.
	ReductionMean = Reduction(ops.MeanLoss)
	// ReductionSum adds them.
	ReductionSum = Reduction(ops.SumLoss)
	// ReductionNone returns them all.
	ReductionNone = Reduction(ops.EachLoss)
	// ReductionBatchMean divides their sum by the length of their first axis.
	ReductionBatchMean = Reduction(ops.BatchMeanLoss)
)

// loss applies a loss that may take some weights.
func loss(f ops.Family[ops.LossAttrs], a ops.LossAttrs, r Reduction, x, target *weft.Array, weights ...*weft.Array) *weft.Array {
	a.Reduction, a.Given = ops.LossReduction(r), given(weights...)
	return apply(f.With(a), append([]*weft.Array{x}, with(target, weights...)...)...)
}

// CrossEntropyConfig holds the options of [CrossEntropy].
type CrossEntropyConfig struct {
	// Weight scales each class's terms. With classes as targets, the mean divides by the sum of their weights.
	Weight *weft.Array
	// IgnoreIndex is a target whose examples do not count, as a Go integer. Nil stands for -100.
	IgnoreIndex weft.Operand
	// LabelSmoothing is the share of each target that is spread evenly over all the classes.
	LabelSmoothing float64
	Reduction      Reduction
}

// CrossEntropy returns -Σ target × log(softmax(logits)), with a term for each example. The logits have the
// axes (classes), (batch, classes) or (batch, classes, ...). So reshape a language model's to (-1, classes).
//
// A target of integers has each example's class, and so lacks the axis of classes. One that is out of range
// is [weft.ErrIndex]. A target of floats has the logits' shape, and holds probabilities.
// A logit of -Inf masks its class, and adds nothing where the target gives that class no share.
func CrossEntropy(logits, target *weft.Array, c CrossEntropyConfig) *weft.Array {
	return loss(ops.CrossEntropy, ops.LossAttrs{Ignore: ops.OptionOf(c.IgnoreIndex), Smoothing: c.LabelSmoothing}, c.Reduction, logits, target, c.Weight)
}

// NLLConfig holds the options of [NLLLoss], which are as in [CrossEntropyConfig].
type NLLConfig struct {
	Weight      *weft.Array
	IgnoreIndex weft.Operand
	Reduction   Reduction
}

// NLLLoss is [CrossEntropy] for an input that is log-probabilities already, and a target of classes.
func NLLLoss(x, target *weft.Array, c NLLConfig) *weft.Array {
	return loss(ops.NLLLoss, ops.LossAttrs{Ignore: ops.OptionOf(c.IgnoreIndex)}, c.Reduction, x, target, c.Weight)
}

// LossConfig holds the option of [MSELoss] and [L1Loss].
type LossConfig struct{ Reduction Reduction }

// MSELoss has the terms (x - target)². Here and in the other losses with a term for each element, the
// target must broadcast to x's shape. So a column (n, 1) against a vector (n) is an error, and not n² terms.
func MSELoss(x, target *weft.Array, c LossConfig) *weft.Array {
	return loss(ops.MSELoss, ops.LossAttrs{}, c.Reduction, x, target)
}

// L1Loss has the terms |x - target|. Where the two are equal, its slope is 0.
func L1Loss(x, target *weft.Array, c LossConfig) *weft.Array {
	return loss(ops.L1Loss, ops.LossAttrs{}, c.Reduction, x, target)
}

// HuberConfig holds the options of [HuberLoss].
type HuberConfig struct {
	// Delta is the difference at which the loss turns linear. The default is 1.
	Delta     float64
	Reduction Reduction
}

// HuberLoss has the terms d²/2 where d = |x - target| is below Delta, and Delta × (d - Delta/2) elsewhere.
func HuberLoss(x, target *weft.Array, c HuberConfig) *weft.Array {
	return loss(ops.HuberLoss, ops.LossAttrs{Threshold: c.Delta}, c.Reduction, x, target)
}

// SmoothL1Config holds the options of [SmoothL1Loss].
type SmoothL1Config struct {
	// Beta is the difference at which the loss turns linear. The default is 1. For a Beta of 0, use [L1Loss].
	Beta      float64
	Reduction Reduction
}

// SmoothL1Loss is [HuberLoss] with Beta as its Delta, divided by Beta.
func SmoothL1Loss(x, target *weft.Array, c SmoothL1Config) *weft.Array {
	return loss(ops.SmoothL1Loss, ops.LossAttrs{Threshold: c.Beta}, c.Reduction, x, target)
}

// BCEConfig holds the options of [BinaryCrossEntropy].
type BCEConfig struct {
	// Weight scales the terms, and broadcasts to their shape.
	Weight    *weft.Array
	Reduction Reduction
}

// BinaryCrossEntropy has the terms -target × log(p) - (1 - target) × log(1 - p). As in PyTorch, each logarithm
// is at least -100. An element of p or of the target that is outside [0, 1] is [weft.ErrArgument].
func BinaryCrossEntropy(p, target *weft.Array, c BCEConfig) *weft.Array {
	return loss(ops.BinaryCrossEntropy, ops.LossAttrs{}, c.Reduction, p, target, c.Weight)
}

// BCEWithLogitsConfig holds the options of [BinaryCrossEntropyWithLogits].
type BCEWithLogitsConfig struct {
	// Weight scales the terms, and PosWeight their part for a target of 1. Each broadcasts to their shape.
	Weight, PosWeight *weft.Array
	Reduction         Reduction
}

// BinaryCrossEntropyWithLogits is [BinaryCrossEntropy] of sigmoid(logits). It stays accurate where that rounds to 0 or 1.
func BinaryCrossEntropyWithLogits(logits, target *weft.Array, c BCEWithLogitsConfig) *weft.Array {
	return loss(ops.BinaryCrossEntropyWithLogits, ops.LossAttrs{}, c.Reduction, logits, target, c.Weight, c.PosWeight)
}

// KLDivConfig holds the options of [KLDiv].
type KLDivConfig struct {
	// LogTarget says that the target holds log-probabilities too.
	LogTarget bool
	// Reduction must be ReductionBatchMean for the mean divergence of a batch of distributions.
	Reduction Reduction
}

// KLDiv has the terms target × (log(target) - x) of the Kullback-Leibler divergence, where x holds
// log-probabilities. Where the target's probability is 0, so are the term and its slopes.
func KLDiv(x, target *weft.Array, c KLDivConfig) *weft.Array {
	return loss(ops.KLDiv, ops.LossAttrs{LogTarget: c.LogTarget}, c.Reduction, x, target)
}
