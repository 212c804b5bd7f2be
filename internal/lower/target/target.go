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
	// MaxEpilogue, unless 0, is the same for the work on each result of a deep product. A product repeats
	// that code for each of its accumulators, so it would have too few of them. Costlier work gets its own kernel.
	MaxEpilogue int

	// VectorBytes is the size of a register whose lanes are best loaded from adjacent elements. The fuser
	// orders the axes of intermediates to suit it. If it is 0, they all stay row-major.
	VectorBytes int

	Loops  Loops
	Panels Panels
}

// Panels is the layout in which products read an operand that was packed ahead of
// their launch. Package pack describes it. The zero value packs nothing.
type Panels struct {
	// Widths lists how many columns a panel may have if the sums take 4 bytes each, the best first, and then zeros.
	Widths [3]int
	// FilterWidth, unless 0, takes the place of those for a convolution's deep filters, if it leaves none over.
	FilterWidth int
	// Group is, by the operand's type, how many neighbours along the depth lie together in each column.
	// It is set for the types that the target has dot products for, and applies if both operands are that narrow.
	Group [dtype.Count]uint8
	// MixesBytes says that its only dot product of bytes takes unsigned ones in one operand, and signed ones in the other.
	MixesBytes bool
	// Winograd says that the driver takes the offer of [kernel.Winograd].
	Winograd bool
}

// Width returns that of the panels for some columns, which are summed in a type. It prefers one that leaves no columns over.
func (p Panels) Width(columns int, sums dtype.DType) int {
	best := p.Widths[0] * 4 / max(sums.Size(), 4)
	for _, w := range p.Widths {
		if w > 0 && sums.Size() <= 4 && columns%w == 0 {
			return w
		}
	}
	if columns%best != 0 && columns < 2*best {
		return columns
	}
	return best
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

// NativeOnly returns the names of the routines that cannot be written as ordinary kernels.
// A target that lacks one cannot run the ops that need it.
func NativeOnly() []string {
	return []string{kernel.Sort{}.Name(), kernel.Tridiagonal{}.Name(), kernel.Bidiagonal{}.Name(), kernel.Eig{}.Name()}
}

// Complete returns the target that lacks nothing, for studying a plan that need not run.
func Complete() *Target {
	return &Target{DTypes: dtype.Reals(), Routines: NativeOnly(), Costs: Baseline()}
}

// Supports reports whether the target computes in a type. A complex type needs only that of its parts.
func (t *Target) Supports(d dtype.DType) bool { return slices.Contains(t.DTypes, dtype.RealOf(d)) }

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
