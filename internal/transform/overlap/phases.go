package overlap

import (
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/sys/intmath"
)

// phases says which values reach each position along one axis of the result. Tap k of window w
// lies at Start + Step*w + Dilation*k. A position is Step*period + phase.
type phases struct {
	layout.Source
	periods, width int // the axis fits in periods × width positions
	runs           []run
	// From one term of a sum to the next, the tap goes up by tapStep and the window down by windowStep.
	tapStep, windowStep int
}

// run is neighbouring phases that take neighbouring taps of the same windows, so that one kernel can compute them.
type run struct {
	first, length int // phases
	terms         int // in each sum
	tap, window   int // of the first term, for the first phase of period 0
}

// phasesOf splits an axis of length n. A phase that no tap reaches is in no run.
//
// Take windows of 3 with a stride of 2. Position 2j is the sum of values[j, 0] and values[j-1, 2], and
// position 2j+1 is values[j, 1]. These are two runs, of two terms and of one. No term is a stuffed zero.
// Windows of 4 give both phases two terms, values[j, phase] and values[j-1, phase+2], and so one run.
func phasesOf(v *layout.View, axis, n int) phases {
	p, taps := phases{Source: v.From[axis]}, 1
	if p.Step == 0 {
		p.periods, p.width, p.runs = 1, n, []run{{first: p.Start, length: 1, terms: 1}}
		return p
	}
	if p.Dilation != 0 {
		// With equal steps, windows and taps can change places. That pays if there are few windows, and long ones.
		if p.Step == p.Dilation && 4*v.Shape[p.Axis] <= v.Shape[p.Tap] {
			p.Axis, p.Tap = p.Tap, p.Axis
		}
		taps = v.Shape[p.Tap]
	}
	p.periods, p.width = intmath.CeilDiv(n, p.Step), min(p.Step, n)
	common := intmath.GCD(p.Step, p.Dilation)
	p.tapStep, p.windowStep = p.Step/common, p.Dilation/common
	for tap := range min(taps, p.tapStep) {
		at := p.Start + p.Dilation*tap
		phase := (at%p.Step + p.Step) % p.Step
		r := run{first: phase, length: 1, terms: (taps - tap + p.tapStep - 1) / p.tapStep, tap: tap, window: (phase - at) / p.Step}
		switch last := len(p.runs) - 1; {
		case phase >= n:
		case last >= 0 && p.runs[last].leadsTo(r):
			p.runs[last].length++
		default:
			p.runs = append(p.runs, r)
		}
	}
	return p
}

// leadsTo reports whether next carries on where r ends.
func (r run) leadsTo(next run) bool {
	return next.first == r.first+r.length && next.tap == r.tap+r.length && next.terms == r.terms && next.window == r.window
}
