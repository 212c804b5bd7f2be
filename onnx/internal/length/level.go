package length

import (
	"math/bits"

	"github.com/weft/weft/internal/sys/intmath"
)

// Level says how closely a length is padded. Each starts out coarse, until a trace asks for a [Refinement].
type Level uint8

// The levels.
const (
	Coarse Level = iota // for a length that costs little, such as that of a cache of keys
	Fine                // for one that counts the rows of products with weights
	Exact               // it is not padded, and is no variable
)

// Capacity returns the size to which a length of n is padded in a batch of some size.
//
// That is a multiple of a unit. The coarse unit is 256. The fine one is 8 for a batch of 1, and halves as the
// batch doubles. Both grow for long axes, to at most a quarter and an eighth of n. So in a batch of 1,
// a length of 37 gets a coarse capacity of 256, and a fine one of 40.
func (l Level) Capacity(n, batch int) int {
	octave, unit := 1<<max(bits.Len(uint(n))-1, 0), 1
	switch l {
	case Coarse:
		unit = max(octave/4, 256)
	case Fine:
		unit = max(octave/8, 8>>min(bits.Len(uint(max(batch, 1)-1)), 3))
	}
	return intmath.RoundUp(n, unit)
}

// Refinement is the error that ends a trace in which some variables turn out to need another level.
// Functions panic with it, so that the arithmetic of shapes need not check for errors.
type Refinement struct {
	Level     Level
	Variables Set
}

func (Refinement) Error() string { return "a length must be padded less" }

// Require panics with a [Refinement], unless there are no variables.
func Require(l Level, variables Set) {
	if variables != 0 {
		panic(Refinement{l, variables})
	}
}
