// Package target describes a device to the compiler: what it supports, and what
// things cost on it. A driver fills in a target, and the passes and the fuser read it.
//
// It may import ir and sys.
package target

import (
	"fmt"
	"slices"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/kernel"
)

// Target is all that a plan depends on besides its graph. Devices with equal targets share plans.
type Target struct {
	DTypes   []dtype.DType
	Routines []string // the name of each kernel.Routine that it has
	Costs
}

// Costs are the limits and costs by which the fuser decides.
type Costs struct {
	// MaxNodes and MaxBuffers bound one kernel: its code, and its arguments.
	MaxNodes, MaxBuffers int

	// MaxRow is the longest contiguous row that a kernel passes over more than once, as
	// softmax does. A longer one is better stored and shared out among threads.
	// MaxStridedRow is the same for a row that is not contiguous.
	MaxRow, MaxStridedRow int

	// LaunchPoints is how many points of a kernel take as long as launching one.
	LaunchPoints int

	// MaxPrologue is how many instructions an operand of a product may take for each
	// element as it is packed. Costlier operands are stored first. Casts are always fused.
	MaxPrologue int

	// VectorBytes is the size of a register whose lanes are best loaded from adjacent elements. The fuser
	// orders the axes of intermediates to suit it. If it is 0, they all stay row-major.
	VectorBytes int

	Loops Loops
}

// Loops are the limits on a kernel that runs a loop by itself. The zero value allows none.
type Loops struct {
	// MaxStep and MaxBuffers bound the instructions in a step, and the kernel's arguments.
	MaxStep, MaxBuffers int
	// MaxLaunch bounds the instructions that a thread takes in one launch. It is 0
	// if a launch ends when its context does, so that it may be of any length.
	MaxLaunch int
}

// Baseline returns costs that suit any device. They serve one whose driver gives none,
// and a plan that several kinds of device must share.
func Baseline() Costs {
	return Costs{MaxNodes: 400, MaxBuffers: 32, MaxRow: 1 << 16, MaxStridedRow: 64, LaunchPoints: 1024}
}

// Complete returns the target that lacks nothing, for studying a plan that need not run.
func Complete() *Target {
	return &Target{DTypes: dtype.All(), Routines: []string{kernel.Sort{}.Name()}, Costs: Baseline()}
}

// Supports reports whether the target computes in a type.
func (t *Target) Supports(d dtype.DType) bool { return slices.Contains(t.DTypes, d) }

// Has reports whether the target has the routine with some name.
func (t *Target) Has(routine string) bool { return slices.Contains(t.Routines, routine) }

// Equal reports whether two targets get the same plans.
func (t *Target) Equal(other *Target) bool {
	return t.Costs == other.Costs && slices.Equal(t.DTypes, other.DTypes) && slices.Equal(t.Routines, other.Routines)
}

// Common returns a target whose plans run on both t and other.
func (t *Target) Common(other *Target) *Target {
	both := &Target{
		DTypes:   slices.DeleteFunc(slices.Clone(t.DTypes), func(d dtype.DType) bool { return !other.Supports(d) }),
		Routines: slices.DeleteFunc(slices.Clone(t.Routines), func(name string) bool { return !other.Has(name) }),
		Costs:    t.Costs,
	}
	if t.Costs != other.Costs {
		both.Costs = Baseline()
	}
	return both
}

// String lists the target's fields, for a dump.
func (t *Target) String() string {
	return fmt.Sprintf("types %v, routines %v, costs %+v", t.DTypes, t.Routines, t.Costs)
}
