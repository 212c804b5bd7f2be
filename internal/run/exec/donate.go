package exec

import (
	"slices"

	"github.com/weft/weft/internal/backend/access"
	"github.com/weft/weft/internal/backend/driver"
	"github.com/weft/weft/internal/backend/event"
	"github.com/weft/weft/internal/lower/fuse"
)

// bindDonated binds results to the buffers of the donated arguments that they can take.
// It returns the script to run, which leaves out any copy of such an argument onto itself.
func (p *Program) bindDonated(args []Value, table []access.Binding) *driver.Script {
	script := &p.script
	for i, arg := range args {
		if !arg.Donated {
			continue
		}
		b, donations := arg.Buffer, p.donations()[i]
		chosen := slices.IndexFunc(donations, func(d fuse.Donation) bool {
			slot := p.outputs[d.Output]
			return table[slot].Buffer == nil && p.script.Sizes[slot-len(args)] == b.Size()
		})
		if chosen < 0 || arg.Offset != 0 || !access.HAL.CanOverwrite(b) || b.Device() != p.device {
			if !slices.Contains(p.outputs, i) { // an argument that is also a result lives on as that
				access.HAL.Note(p.device, event.Event{Kind: event.MissedDonation, Name: arg.Layout.Type.String() + arg.Layout.Shape.String(), Bytes: arg.Layout.Bytes()})
			}
			continue
		}
		d := donations[chosen]
		if table[p.outputs[d.Output]].Buffer = b; d.Skips >= 0 {
			if script == &p.script {
				script = new(p.script)
				script.Launches = slices.Clone(script.Launches)
			}
			script.Launches[d.Skips].Executable = nil
		}
	}
	if script != &p.script {
		script.Launches = slices.DeleteFunc(script.Launches, func(l driver.Launch) bool { return l.Executable == nil && l.Control == nil })
	}
	return script
}
