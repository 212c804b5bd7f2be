package gpu

import "github.com/weft/weft/internal/lower/target"

// Costs returns the baseline's, with the limits on a kernel that runs a loop. Its buffers fit the
// 1024 bytes of arguments that OpenCL promises, and a launch takes a fraction of a millisecond.
func Costs() target.Costs {
	c := target.Baseline()
	c.Loops = target.Loops{MaxStep: 1024, MaxBuffers: 56, MaxLaunch: 1 << 16}
	return c
}
