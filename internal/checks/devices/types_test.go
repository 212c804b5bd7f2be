package devices

import "github.com/weft/weft"

type (
	array  = weft.Array
	arrays = []*weft.Array
)
