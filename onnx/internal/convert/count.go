package convert

import "github.com/weft/weft"

// Count returns an integer with no axes that the op has computed, and that a shape depends on. It cuts the model as
// [Call.Scalars] does. The op names the arrays that it will still use, or else the work on those is done again after the cut.
func (c *Call) Count(n *weft.Array, used ...*weft.Array) int {
	root.Holds(c.walk.rt, func() []*weft.Array { return append(c.walk.liveArrays(), used...) })
	defer root.Holds(c.walk.rt, c.walk.liveArrays)
	return int(c.Scalars(Of(n))[0].Int())
}
