package crender

import (
	"fmt"
	"maps"
	"math"

	"github.com/weft/weft/internal/backend/driver"
	"github.com/weft/weft/internal/sys/fault"
)

// Template is a way of mapping a kernel onto groups of threads.
type Template uint8

// The templates.
const (
	// Map is for a kernel with no inner dimensions.
	Map Template = iota + 1
	// Transpose is for one that also reads across the direction in which it writes.
	Transpose
	// Rows is for any other kernel: reductions, several passes over a row, scans and scatters.
	Rows
	// Product is for a sum that has the form of a matrix product.
	Product
)

// Schedule holds every choice about how a kernel runs. What a template does not use is zero.
type Schedule struct {
	Template Template
	// Group is the threads in a group. Like all that follow but Split, it is a power of two.
	Group int
	// Vector is how many adjacent points a thread takes at once, in Map and Rows.
	Vector int
	// Lanes is the threads that share a row in Rows, and that lie along one in Product.
	Lanes int
	// Across has neighbouring threads take neighbouring rows, in Rows.
	Across bool
	// Split is the groups that share a row, in Rows. If they reduce, a second stage merges their results.
	Split int
	// Tile is the side of Transpose's squares, and the terms that Product fetches at a time.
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

// side returns the rows, or the columns, of a product's tile.
func (s Schedule) side(columns int) int {
	return [2]int{s.Group / s.Lanes, s.Lanes}[columns] * s.Block[columns]
}

// panelPitch pads a product's panels, so that a column of one spreads over the banks.
func (s Schedule) panelPitch(columns int) int { return s.side(columns) + 4 }

// Limits on schedules, beyond the target's.
const (
	maxGroup  = 1024
	maxVector = 16
	maxSplit  = 4096
	maxTile   = 256
	maxBlock  = 256 // results for each thread
	// maxHeld bounds the points or results that a group's threads hold at once. A GPU
	// has no registers for more, and a CPU keeps them on a stack.
	maxHeld = 1 << 15
)

// checkSchedule returns why a schedule cannot run the kernel on its target, if that is so.
// Any that passes gives a safe program, and the right results.
func (k *Kernel) checkSchedule(s Schedule) error {
	if why := k.misfit(s); why != "" {
		return fault.New(fault.Argument, "the schedule %#v does not suit the kernel: %s", s, why)
	}
	return nil
}

func (k *Kernel) misfit(s Schedule) string {
	within := func(n, most int) bool { return n >= 1 && n <= most && n&(n-1) == 0 }
	vectorFits := s.Vector == 1 || within(s.Vector, maxVector) && len(k.Dims) > 0 && k.Dims[len(k.Dims)-1]%s.Vector == 0
	ordered, flat := k.Scans() || k.Scatters(), k.IsFlat()
	if !within(s.Group, min(k.target.MaxGroup, maxGroup)) {
		return "the size of its groups"
	}
	if (s.Template == Product) != (k.Implementation == driver.Product) || s.Vector > 1 && k.scalarRows() {
		return "it is not one of the " + k.Implementation + " implementation's"
	}
	if s != s.used() {
		return "it sets what its template does not use"
	}
	switch s.Template {
	case Map:
		if !flat || !vectorFits {
			return "its vectors, or the kernel's rows"
		}
	case Transpose:
		if loads, _ := k.crossed(); !flat || loads == nil || !within(s.Tile, min(s.Group, maxTile)) {
			return "its tiles, or what the kernel reads"
		}
	case Rows:
		if flat || !vectorFits || ordered && s.Vector > 1 || !within(s.Lanes, s.Group) {
			return "its vectors or lanes"
		}
		if s.Split < 1 || s.Split > maxSplit || s.Split > 1 && !k.splits() {
			return "its split"
		}
	case Product:
		if k.matrix == nil || !within(s.Lanes, s.Group) || !within(s.Tile, maxTile) ||
			!within(s.Block[0], maxBlock) || !within(s.Block[1], maxBlock/s.Block[0]) {
			return "its tiles, or the kernel's form"
		}
	default:
		return "its template"
	}
	if s.Group*max(s.Vector, s.Block[0]*s.Block[1]) > maxHeld {
		return "its private memory"
	}
	if k.localMemory(s) > k.target.LocalMemory {
		return "its local memory"
	}
	if outer, _ := k.Points(); s.Template == Rows && int64(ceilDiv(outer, s.Group/s.Lanes))*int64(s.Split) > math.MaxInt32 {
		return "the number of its groups"
	}
	return ""
}

// splits reports whether several groups can share a row.
func (k *Kernel) splits() bool {
	return k.Scatters() || len(k.passes) == 1 && len(k.Reductions) > 0 && !k.Scans()
}

// accumulators returns how many all the reductions have.
func (k *Kernel) accumulators() (n int) {
	for _, r := range k.Reductions {
		n += len(r.Inputs)
	}
	return n
}

// localMemory returns at least the bytes that a group needs.
func (k *Kernel) localMemory(s Schedule) (bytes int) {
	switch s.Template {
	case Transpose:
		loads, _ := k.crossed()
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
			return s.Group * 20
		} else if s.Lanes > 1 || s.Split > 1 {
			return s.Group * 8 * k.accumulators()
		}
	}
	return bytes
}
