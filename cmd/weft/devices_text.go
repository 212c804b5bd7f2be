package main

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"

	"github.com/weft/weft/hal"
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/sys/fault"
)

// plainWidth is the width of frames that do not go to a terminal.
const plainWidth = 80

// table has a row for each device.
func (s survey) table() string {
	var text strings.Builder
	w := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprintln(w, "device\tkind\tmemory used\tutilization\tdtypes\tdescription")
	for _, d := range s.devices {
		memory := d.memory()
		if d.MemoryPercent.Known {
			memory += " (" + orUnknown(d.MemoryPercent, percentText) + ")"
		}
		fmt.Fprintf(w, "%s\t%s\t%s\t%s\t%s\t%s\n", d.Name, d.Kind, memory, orUnknown(d.Utilization, percentText), d.dtypes(), d.title())
	}
	w.Flush()
	return text.String() + "\n" + s.counts() + "\n" + s.shortfalls() + s.troubles()
}

// bars has a pair of bars for each device, sized for the given width.
func (s survey) bars(width int) string {
	const besideBar = len("  utilization [] unknown  1023.9 MiB of 1023.9 MiB")
	cells := min(max(width-besideBar, 10), 50)
	var text strings.Builder
	fmt.Fprintf(&text, "%s  %s\n", s.time.Format(time.TimeOnly), s.counts())
	for _, d := range s.devices {
		fmt.Fprintf(&text, "%s  %s\n", d.Name, d.title())
		fmt.Fprintf(&text, "  memory      %s  %s\n", bar(d.MemoryPercent, cells), d.memory())
		fmt.Fprintf(&text, "  utilization %s\n", bar(d.Utilization, cells))
	}
	return text.String() + s.troubles()
}

func bar(percent hal.Reading[float64], cells int) string {
	full, rest := 0, " "
	if percent.Known {
		full, rest = min(max(int(math.Round(percent.Value/100*float64(cells))), 0), cells), "."
	}
	return fmt.Sprintf("[%s%s] %4s", strings.Repeat("#", full), strings.Repeat(rest, cells-full), orUnknown(percent, percentText))
}

func (s survey) counts() string {
	n := s.inventory
	text := fmt.Sprintf("cores: %s logical, %s physical, %d usable; GPUs: %d",
		orUnknown(n.LogicalCores, strconv.Itoa), orUnknown(n.PhysicalCores, strconv.Itoa), n.UsableCores, n.GPUs)
	if n.TPUs > 0 {
		text += fmt.Sprintf("; TPUs: %d", n.TPUs)
	}
	return text
}

// shortfalls has a line for each device that does less than the CPU, types aside.
func (s survey) shortfalls() string {
	var text strings.Builder
	for _, d := range s.devices {
		for _, lack := range d.Lacks {
			fmt.Fprintf(&text, "%s cannot %s\n", d.Name, lack)
		}
		if len(d.Deviations) > 0 {
			fmt.Fprintf(&text, "%s deviates in float32: %s\n", d.Name, strings.Join(d.Deviations, ", "))
		}
	}
	return text.String()
}

// troubles has a line for each device and driver that has failed.
func (s survey) troubles() string {
	var text strings.Builder
	for _, d := range s.devices {
		if d.Error != "" {
			fmt.Fprintf(&text, "%s has failed: %s\n", d.Name, oneLine(d.Error))
		}
	}
	for _, failure := range s.failures {
		fmt.Fprintln(&text, failure)
	}
	return text.String()
}

func (d deviceReport) title() string {
	title := d.Description
	if d.Model != nil {
		title += " " + *d.Model
	}
	if d.Emulated {
		title += " (emulated)"
	}
	return oneLine(title)
}

func (d deviceReport) memory() string {
	if !d.MemoryUsed.Known && !d.MemoryTotal.Known {
		return "unknown"
	}
	return orUnknown(d.MemoryUsed, fault.Bytes) + " of " + orUnknown(d.MemoryTotal, fault.Bytes)
}

// dtypes lists those that d has or those that it lacks, whichever are fewer.
func (d deviceReport) dtypes() string {
	var lacking []string
	for _, t := range dtype.Reals() {
		if !slices.Contains(d.DTypes, t.String()) {
			lacking = append(lacking, t.String())
		}
	}
	switch {
	case len(lacking) == 0:
		return "all"
	case len(d.DTypes) == 0:
		return "none"
	case len(lacking) < len(d.DTypes):
		return "all but " + strings.Join(lacking, ",")
	}
	return strings.Join(d.DTypes, ",")
}

func orUnknown[T int | int64 | float64](r hal.Reading[T], format func(T) string) string {
	if !r.Known {
		return "unknown"
	}
	return format(r.Value)
}

func percentText(percent float64) string { return fmt.Sprintf("%.0f%%", percent) }

// oneLine keeps a driver's words from breaking the layout or steering a terminal.
func oneLine(text string) string {
	return strings.Join(strings.FieldsFunc(text, func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) }), " ")
}
