package crender

import (
	"fmt"
	"maps"
	"math"

	"github.com/weft/weft/internal/backend/driver"
	"github.com/weft/weft/internal/sys/fault"
	"github.com/weft/weft/internal/sys/intmath"
)

// Template is a way of mapping a kernel onto groups of threads.
type Template uint8

// The templates.
const (
	// Map is for a kernel with no inner dimensions.
	Map Template = iota + 1
	// Transpose is for such a kernel that reads along one dimension and writes along another.
	Transpose
	// Rows is for any other kernel: reductions, several passes over a row, scans and scatters.
	Rows
	// Product is for a contraction, such as a matrix product.
	Product
	// Steps is for a recurrence.
	Steps
)

// Schedule holds every choice about how a kernel runs. The fields that its template does
// not use are zero. All the numbers but Split are powers of two.
type Schedule struct {
	Template Template
	// Group is the number of threads in a group.
	Group int
	// Vector is how many adjacent points a thread takes at once, in Map and Rows.
	Vector int
	// Lanes is how many threads share a row in Rows, and how many lie along a row of the tile in Product.
	Lanes int
	// Across gives neighbouring threads neighbouring rows, in Rows. That coalesces the loads of a sum of columns.
	Across bool
	// Split is how many groups share a row, in Rows. If they reduce it, a second stage merges their results.
	Split int
	// Tile is the side of a square in Transpose, and the number of terms in each step of Product.
	Tile int
	// Block is the rows and columns of each thread's results, in Product.
	Block [2]int
}

// String describes the schedule for people.
func (s Schedule) String() string {
	switch s.Template {
	case Map:
		return fmt.Sprintf("groups of %d threads, %d points each", s.Group, s.Vector)
	case Transpose:
		return fmt.Sprintf("groups of %d threads, transposing tiles of %d×%[2]d", s.Group, s.Tile)
	case Steps:
		return fmt.Sprintf("groups of %d threads, one to a member", s.Group)
	case Product:
		return fmt.Sprintf("groups of %d threads, tiles of %d×%d×%d in blocks of %d×%d", s.Group, s.side(0), s.side(1), s.Tile, s.Block[0], s.Block[1])
	}
	text := fmt.Sprintf("groups of %d threads, %d to a row", s.Group, s.Lanes)
	if s.Across {
		text += ", across rows"
	}
	if s.Vector > 1 {
		text += fmt.Sprintf(", %d points each", s.Vector)
	}
	if s.Split > 1 {
		text += fmt.Sprintf(", each row split %d ways", s.Split)
	}
	return text
}

// Params returns the fields by name.
func (s Schedule) Params() driver.Params {
	p := driver.Params{
		"template": int(s.Template), "group": s.Group, "vector": s.Vector, "lanes": s.Lanes, "across": 0,
		"split": s.Split, "tile": s.Tile, "rows": s.Block[0], "columns": s.Block[1],
	}
	if s.Across {
		p["across"] = 1
	}
	return p
}

// ScheduleOf undoes [Schedule.Params]. The result is still to be checked.
func ScheduleOf(p driver.Params) (Schedule, error) {
	s := Schedule{
		Template: Template(p["template"]), Group: p["group"], Vector: p["vector"], Lanes: p["lanes"], Across: p["across"] == 1,
		Split: p["split"], Tile: p["tile"], Block: [2]int{p["rows"], p["columns"]},
	}
	if !maps.Equal(s.Params(), p) {
		return s, fault.New(fault.Argument, "the parameters are not those of a GPU's schedule")
	}
	return s, nil
}

// used returns s without what its template does not use.
func (s Schedule) used() Schedule {
	used := Schedule{Template: s.Template, Group: s.Group}
	switch s.Template {
	case Map:
		used.Vector = s.Vector
	case Transpose:
		used.Tile = s.Tile
	case Rows:
		used.Vector, used.Lanes, used.Across, used.Split = s.Vector, s.Lanes, s.Across, s.Split
	case Product:
		used.Lanes, used.Tile, used.Block = s.Lanes, s.Tile, s.Block
	}
	return used
}

// side returns the number of rows in a product's tile if which is 0, and of columns if it is 1.
func (s Schedule) side(which int) int {
	return [2]int{s.Group / s.Lanes, s.Lanes}[which] * s.Block[which]
}

// panelPitch is the padded length of a panel's rows. The padding avoids bank conflicts in local memory.
func (s Schedule) panelPitch(which int) int { return s.side(which) + 4 }

// Limits on schedules, beyond the target's.
const (
	maxGroup  = 1024
	maxVector = 16
	maxSplit  = 4096
	maxTile   = 256
	maxBlock  = 256 // results for each thread
	// maxPrivate bounds the points or results that a group's threads hold at once. A GPU
	// has no registers for more, and a CPU keeps them on a stack.
	maxPrivate = 1 << 15
)

// checkSchedule returns an error unless the schedule can run the kernel on its target. A
// schedule may come from a tuning file, so any that passes must give a safe and correct program.
func (k *Kernel) checkSchedule(s Schedule) error {
	if why := k.whyUnsuitable(s); why != "" {
		return fault.New(fault.Argument, "the schedule %#v does not suit the kernel: %s", s, why)
	}
	return nil
}

// whyUnsuitable names what is wrong with a schedule, or returns "" if it suits the kernel.
func (k *Kernel) whyUnsuitable(s Schedule) string {
	within := func(n, most int) bool { return n >= 1 && n <= most && n&(n-1) == 0 }
	vectorFits := s.Vector == 1 || within(s.Vector, maxVector) && len(k.Dims) > 0 && k.Dims[len(k.Dims)-1]%s.Vector == 0
	ordered, flat := k.Scans() || k.Scatters(), k.IsFlat()
	if !within(s.Group, min(k.target.MaxGroup, maxGroup)) {
		return "the size of its groups"
	}
	if (s.Template == Product) != (k.Implementation == driver.Product) || s.Vector > 1 && k.scalarRows() {
		return "it is not one of the " + k.Implementation + " implementation's"
	}
	if (s.Template == Steps) != (k.Recurrence != nil) {
		return "only the template for steps runs a recurrence"
	}
	if s != s.used() {
		return "it sets what its template does not use"
	}
	switch s.Template {
	case Map:
		if !flat && !k.storesWindow() || !vectorFits {
			return "its vectors, or the kernel's rows"
		}
	case Transpose:
		if loads, _ := k.transposedLoads(); !flat || loads == nil || !within(s.Tile, min(s.Group, maxTile)) {
			return "its tiles, or what the kernel reads"
		}
	case Rows:
		if flat || !vectorFits || ordered && s.Vector > 1 || !within(s.Lanes, s.Group) {
			return "its vectors or lanes"
		}
		if s.Split < 1 || s.Split > maxSplit || s.Split > 1 && !k.canSplit() {
			return "its split"
		}
	case Product:
		if k.matrix == nil || !within(s.Lanes, s.Group) || !within(s.Tile, maxTile) ||
			!within(s.Block[0], maxBlock) || !within(s.Block[1], maxBlock/s.Block[0]) {
			return "its tiles, or the kernel's form"
		}
	case Steps:
	default:
		return "its template"
	}
	if s.Group*max(s.Vector, s.Block[0]*s.Block[1]) > maxPrivate {
		return "its private memory"
	}
	if k.localMemory(s) > k.target.LocalMemory {
		return "its local memory"
	}
	if outer, _ := k.Points(); s.Template == Rows && int64(intmath.CeilDiv(outer, s.Group/s.Lanes))*int64(s.Split) > math.MaxInt32 {
		return "the number of its groups"
	}
	return ""
}

// storesWindow reports whether the kernel is elementwise but for one offset, by which all its stores are moved.
func (k *Kernel) storesWindow() bool {
	return k.Scatters() && k.Outer == len(k.Dims) && k.Fixed()[k.Stores[0].Offset]
}

// canSplit reports whether several groups can share a row.
func (k *Kernel) canSplit() bool {
	return k.Scatters() || len(k.passes) == 1 && len(k.Reductions) > 0 && !k.Scans()
}

// accumulators returns the total number of accumulators in the kernel's reductions.
func (k *Kernel) accumulators() (n int) {
	for _, r := range k.Reductions {
		n += len(r.Inputs)
	}
	return n
}

// localMemory returns an upper bound on the bytes of local memory that a group needs.
func (k *Kernel) localMemory(s Schedule) (bytes int) {
	switch s.Template {
	case Transpose:
		loads, _ := k.transposedLoads()
		for _, v := range loads {
			bytes += s.Tile * (s.Tile + 1) * k.Body.At(v).Type.Size()
		}
	case Product:
		for side, operand := range k.matrix.operands {
			for _, v := range operand.Values {
				bytes += s.Tile * s.panelPitch(side) * k.Body.At(v).Type.Size()
			}
		}
	case Rows:
		if k.Scatters() {
			return s.Group * (4 + 8 + 8) // an owner, an offset and a value for each thread
		} else if s.Lanes > 1 || s.Split > 1 {
			return s.Group * 8 * k.accumulators()
		}
	}
	return bytes
}
