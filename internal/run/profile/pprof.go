package profile

import (
	"io"
	"maps"
	"slices"

	pprof "github.com/google/pprof/profile"

	"github.com/weft/weft/internal/backend/event"
	"github.com/weft/weft/internal/sys/site"
)

func sampleTypes() []*pprof.ValueType {
	return []*pprof.ValueType{
		{Type: "calls", Unit: "count"},
		{Type: "time", Unit: "nanoseconds"},
		{Type: "bytes", Unit: "bytes"},
		{Type: "flops", Unit: "count"},
		{Type: "allocated", Unit: "bytes"},
		{Type: "missed_donations", Unit: "count"},
	}
}

// values returns a number for each sample type, or nil if t belongs in no sample.
// Submits and waits are left out because they would count the work's time twice.
func values(kind event.Kind, t *tally) []int64 {
	if t.count == 0 {
		return nil
	}
	switch kind {
	case event.Kernel, event.Transfer, event.Host, event.Compile:
		return []int64{t.count, int64(t.time), t.bytes, t.flops, 0, 0}
	case event.Allocate:
		return []int64{0, 0, 0, 0, t.bytes, 0}
	case event.MissedDonation:
		return []int64{0, 0, 0, 0, 0, t.count}
	}
	return nil
}

// frames returns a sample's stack, innermost first: the work, the line that traced it, and
// the user's callers. The work appears as a function that is located at the first of those
// lines. So pprof -top groups by kernel, and with -lines by kernel and line.
func frames(l label, callers stack) []site.Site {
	frames := []site.Site{{}}
	if l.site != (site.Site{}) {
		frames = append(frames, l.site)
	}
	if frames = append(frames, site.Stack(callers.callers())...); len(frames) > 1 {
		frames[0] = frames[1]
	}
	frames[0].Function = l.title()
	return frames
}

func (r *Recorder) writePprof(w io.Writer) error {
	b := &builder{
		functions: make(map[site.Site]*pprof.Function),
		locations: make(map[site.Site]*pprof.Location),
		Profile: &pprof.Profile{
			SampleType:        sampleTypes(),
			DefaultSampleType: "time",
			PeriodType:        &pprof.ValueType{Type: "calls", Unit: "count"},
			Period:            1,
			TimeNanos:         r.start.UnixNano(),
			DurationNanos:     int64(r.elapsed),
			// This tells pprof that it need not look for a binary.
			Mapping: []*pprof.Mapping{{ID: 1, HasFunctions: true, HasFilenames: true, HasLineNumbers: true}},
		},
	}
	for _, l := range slices.SortedFunc(maps.Keys(r.rows), label.compare) {
		stacks := r.rows[l].stacks
		for _, callers := range slices.Sorted(maps.Keys(stacks)) {
			if v := values(l.kind, stacks[callers]); v != nil {
				b.addSample(l, frames(l, callers), v)
			}
		}
	}
	return b.Write(w)
}

// builder gives each function and each line one entry in a profile.
type builder struct {
	*pprof.Profile
	functions map[site.Site]*pprof.Function // with no line in the key
	locations map[site.Site]*pprof.Location
}

func (b *builder) addSample(l label, frames []site.Site, values []int64) {
	s := &pprof.Sample{Value: values, Label: map[string][]string{"kind": {kindNames[l.kind]}}}
	if l.device != "" {
		s.Label["device"] = []string{l.device}
	}
	for _, at := range frames {
		s.Location = append(s.Location, b.location(at))
	}
	b.Sample = append(b.Sample, s)
}

func (b *builder) location(at site.Site) *pprof.Location {
	if b.locations[at] == nil {
		line := pprof.Line{Function: b.function(at), Line: int64(at.Line)}
		b.locations[at] = &pprof.Location{ID: uint64(len(b.Location) + 1), Mapping: b.Mapping[0], Line: []pprof.Line{line}}
		b.Location = append(b.Location, b.locations[at])
	}
	return b.locations[at]
}

func (b *builder) function(at site.Site) *pprof.Function {
	if at.Line = 0; b.functions[at] == nil {
		b.functions[at] = &pprof.Function{ID: uint64(len(b.Function) + 1), Name: at.Function, Filename: at.File}
		b.Function = append(b.Function, b.functions[at])
	}
	return b.functions[at]
}
