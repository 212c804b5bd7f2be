package pipeline

import (
	"fmt"
	"os"
	"strings"
	"sync/atomic"

	"github.com/weft/weft/internal/lower/target"
	"github.com/weft/weft/internal/sys/meter"
)

// Checking has the checkers run after every stage. Weft's tests set it.
var Checking atomic.Bool

// Dumping reports whether WEFT_DUMP asks for every stage to be checked and printed.
func Dumping() bool {
	value := os.Getenv("WEFT_DUMP")
	return value != "" && value != "0"
}

// Dump prints the outcome of a stage that follows the pipeline.
func Dump(stage, text string) { _, _ = os.Stderr.WriteString(section(stage, text)) }

func section(stage, text string) string { return fmt.Sprintf("=== %s\n%s", stage, text) }

// debugger checks and prints one compilation. Nil does neither.
type debugger struct {
	dump *strings.Builder // written at the end, so that compilations do not interleave; or nil
	last string
}

func startDebugging(t *target.Target) *debugger {
	switch {
	case Dumping():
		d := &debugger{dump: new(strings.Builder)}
		d.dump.WriteString(section("target", t.String()+"\n"))
		return d
	case Checking.Load():
		return new(debugger)
	}
	return nil
}

// after takes what a stage has left: the plan if there is one, or else the graph.
func (d *debugger) after(stage string, c *compilation) error {
	if d == nil {
		return nil
	}
	var form interface {
		fmt.Stringer
		Check(*meter.Meter) error
	} = c.body
	if c.Plan != nil {
		form = c.Plan
	}
	if d.dump != nil {
		if text := form.String(); text == d.last {
			d.dump.WriteString(section(stage+": no change", ""))
		} else {
			d.last = text
			d.dump.WriteString(section(stage, text))
		}
	}
	if err := form.Check(c.meter); err != nil {
		return fmt.Errorf("the check after stage %s failed: %w", stage, err)
	}
	return nil
}

func (d *debugger) flush() {
	if d != nil && d.dump != nil {
		_, _ = os.Stderr.WriteString(d.dump.String())
	}
}
