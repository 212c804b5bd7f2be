package hal

import "github.com/weft/weft/internal/backend/driver"

// Deviations is a set of flags that say how a device's float32 arithmetic falls
// short of IEEE 754. They affect the 16-bit floats too, which are computed as float32.
type Deviations uint8

// The deviations.
const (
	// FlushesSubnormals says that subnormal operands and results may become zero.
	FlushesSubnormals Deviations = Deviations(driver.FlushesSubnormals)
	// InexactDivision says that a quotient or a square root may be off by a few
	// units in the last place, and so may the functions that are built on them.
	InexactDivision Deviations = Deviations(driver.InexactDivision)
	// NoFMA says that the hardware has no fused multiply-add. The math functions
	// and matrix products then rely on its vendor's emulation, which is slow.
	NoFMA Deviations = Deviations(driver.NoFMA)
)

// Has reports whether d has all the given flags.
func (d Deviations) Has(flags Deviations) bool { return d&flags == flags }

// String lists the flags, as in "flushes-subnormals|no-fma", or is "none".
func (d Deviations) String() string {
	return listFlags(uint8(d), "flushes-subnormals", "inexact-division", "no-fma")
}
