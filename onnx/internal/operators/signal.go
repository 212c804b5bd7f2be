package operators

import "slices"

var signalOps = slices.Concat(recurrentOps, attentionOps, statefulOps)

var trainingOps = []op{}
