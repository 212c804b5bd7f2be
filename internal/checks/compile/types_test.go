package compile

import "github.com/weft/weft"

type arrays = []*weft.Array
