package exec

import (
	"slices"

	"github.com/weft/weft/internal/backend/access"
	"github.com/weft/weft/internal/backend/event"
)

// inherit binds results to the buffers of the donated arguments that they can take.
func (p *Program) inherit(args []Value, table []access.Binding) {
	for i, arg := range args {
		if !arg.Donated {
			continue
		}
		b, heirs := arg.Buffer, p.heirs()[i]
		heir := slices.IndexFunc(heirs, func(output int) bool {
			slot := p.outputs[output]
			return table[slot].Buffer == nil && p.script.Sizes[slot-len(args)] == b.Size()
		})
		if heir >= 0 && arg.Offset == 0 && access.HAL.Holders(b) == 1 && b.Device() == p.device {
			table[p.outputs[heirs[heir]]].Buffer = b
		} else {
			access.HAL.Note(p.device, event.Event{Kind: event.MissedDonation, Name: arg.Layout.Type.String() + arg.Layout.Shape.String(), Bytes: arg.Layout.Bytes()})
		}
	}
}
