package plan

import (
	"testing"

	"github.com/weft/weft/driver/cpu/internal/lower"
	"github.com/weft/weft/driver/cpu/internal/vec"
)

func TestPeeledEdgesLeaveNoMasks(t *testing.T) {
	eachMachine(t, func(t *testing.T, m Machine) {
		for _, channelsLast := range []bool{false, true} {
			p := defaultPlan(depthwise(3, channelsLast), m)
			if p.Locals != 0 {
				t.Errorf("channels last %v: each thread copies %d bytes", channelsLast, p.Locals)
			}
			for _, n := range p.Routines {
				for _, in := range lower.Program(n, m.Target).Code {
					if in.Op == vec.LoadIf || in.Op == vec.Gather || in.Op == vec.If || in.Op == vec.Splat {
						t.Fatalf("channels last %v: a mask is computed at run time:\n%v", channelsLast, lower.Program(n, m.Target))
					}
				}
			}
		}
	})
}
