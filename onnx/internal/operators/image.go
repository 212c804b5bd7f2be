package operators

import "slices"

// imageOps are the ops on images, other than convolutions and pools.
var imageOps = slices.Concat(padOps)
