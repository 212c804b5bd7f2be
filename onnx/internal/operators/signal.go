package operators

import "slices"

// signalOps are the ops of the default domain for sequences, signals, searches and training.
var signalOps = slices.Concat(
	recurrentOps, attentionOps, statefulOps, spectrumOps, selectionOps, ngramOps, randomOps, lossOps, containerOps, extraNormOps,
)
