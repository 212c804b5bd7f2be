package hal

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/weft/weft/internal/sys/fault"
)

// PlacementSpec says what some work needs of a device. The zero value asks for
// the fastest one that works.
type PlacementSpec struct {
	Kind   Kind    // or 0 for any
	DTypes []DType // all of which it must support
	Memory int64   // bytes that must be free now, within its limit
	Prefer Preference
}

// Preference chooses among the devices that meet a [PlacementSpec].
type Preference uint8

// The preferences.
const (
	PreferFastest    Preference = iota // hardware before emulation, and then other kinds before CPUs
	PreferCPU                          // a CPU before other kinds
	PreferMostMemory                   // the most free memory
	PreferLeastBusy                    // the fewest unfinished batches
)

// ResolvePlacement returns the device that meets spec and that it prefers. Ties
// go to the faster device, as [PreferFastest] has it, and then to the lowest ID.
// If none meets it, the error is [ErrNotFound] and says what ruled each one out.
func (m *Manager) ResolvePlacement(spec PlacementSpec) (*Device, error) {
	if spec.Memory < 0 || spec.Kind > Accelerator || spec.Prefer > PreferLeastBusy {
		return nil, fault.New(fault.Argument, "a placement cannot have kind %d, memory %d and preference %d", spec.Kind, spec.Memory, spec.Prefer)
	}
	var best *Device
	var bestRank []int64
	reasons := []string{"no device meets the placement"}
	for _, d := range m.Devices() {
		if why := spec.rulesOut(d); why != "" {
			reasons = append(reasons, why)
		} else if rank := spec.Prefer.rank(d); best == nil || slices.Compare(rank, bestRank) < 0 {
			best, bestRank = d, rank
		}
	}
	if best != nil {
		return best, nil
	}
	return nil, fault.New(fault.NotFound, "%s: %s", reasons[0], cmp.Or(strings.Join(reasons[1:], "; "), listDevices(nil)))
}

func (spec PlacementSpec) rulesOut(d *Device) string {
	if err := d.Err(); err != nil {
		return err.Error()
	}
	var faults []string
	if spec.Kind != 0 && spec.Kind != d.Kind() {
		faults = append(faults, fmt.Sprintf("is of kind %v, not %v", d.Kind(), spec.Kind))
	}
	for _, t := range spec.DTypes {
		if !d.Supports(t) {
			faults = append(faults, fmt.Sprintf("lacks %v", t))
		}
	}
	if spec.Memory > 0 {
		if free := d.freeMemory(); free < spec.Memory {
			faults = append(faults, fmt.Sprintf("has %s free, not %s", fault.Bytes(free), fault.Bytes(spec.Memory)))
		}
	}
	if faults == nil {
		return ""
	}
	return d.String() + " " + strings.Join(faults, " and ")
}

// rank returns what to compare devices by. The lowest is preferred.
func (p Preference) rank(d *Device) []int64 {
	penalty := func(applies bool) int64 {
		if applies {
			return 1
		}
		return 0
	}
	var first int64
	switch p {
	case PreferCPU:
		first = penalty(d.Kind() != CPU)
	case PreferMostMemory:
		first = -d.freeMemory()
	case PreferLeastBusy:
		first = int64(d.backlog())
	}
	return []int64{first, penalty(d.IsEmulated()), penalty(d.Kind() == CPU)}
}

// freeMemory returns the bytes that the allocator could give now, as far as is known.
func (d *Device) freeMemory() int64 {
	stats, usage := d.allocator.Stats(), d.Memory()
	free := stats.Limit - stats.Active
	if usage.Total.Known && usage.Used.Known {
		// Whole steps keep the drift between two readings of one host from breaking a tie.
		const step = 64 << 20
		if unused := usage.Total.Value - usage.Used.Value + stats.Cached; unused < 16*step {
			free = min(free, unused)
		} else {
			free = min(free, unused/step*step)
		}
	}
	return max(free, 0)
}
