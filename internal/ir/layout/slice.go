package layout

import "github.com/weft/weft/internal/sys/fault"

// SpecKind tells the entries of an index expression apart.
type SpecKind uint8

// The kinds of entry, with their spelling in Python.
const (
	Range    SpecKind = iota // lo:hi:step
	At                       // lo
	NewAxis                  // None
	Ellipsis                 // ...
	Indexed                  // an array of indices
	Window                   // start:start+Hi, where start is an array with no axes
)

// Spec is one entry of an index expression. The zero value takes a whole axis.
type Spec struct {
	Kind                  SpecKind
	Lo, Hi, Step          int
	HasLo, HasHi, HasStep bool
}

// Slice returns the view that NumPy's basic indexing gives. An Indexed axis is kept whole,
// for the caller to gather from, and a Window starts at 0, for the caller to move.
func Slice(s Shape, specs []Spec) (*View, error) {
	var counts [Window + 1]int
	for _, spec := range specs {
		if spec.HasStep && spec.Kind != Range {
			return nil, fault.New(fault.Argument, "only a range can have a step, and only if its bounds are numbers")
		}
		counts[spec.Kind]++
	}
	unnamed := len(s) - counts[Range] - counts[At] - counts[Indexed] - counts[Window]
	if unnamed < 0 {
		return nil, fault.New(fault.Shape, "%d indices are too many for shape %v", len(s)-unnamed, s)
	}
	if counts[Ellipsis] > 1 {
		return nil, fault.New(fault.Argument, "an index can have only one ellipsis")
	}

	v := &View{Shape: make(Shape, 0, len(s)+counts[NewAxis]), From: make([]Source, 0, len(s))}
	keep := func(start, step, n int) {
		v.From = append(v.From, Source{Axis: len(v.Shape), Start: start, Step: step})
		v.Shape = append(v.Shape, n)
	}
	for _, spec := range specs {
		switch axis := len(v.From); spec.Kind {
		case NewAxis:
			v.Shape = append(v.Shape, 1)
		case Ellipsis:
			for _, n := range s[axis : axis+unnamed] {
				keep(0, 1, n)
			}
		case At:
			n := s[axis]
			if spec.Lo < -n || spec.Lo >= n {
				return nil, fault.New(fault.Index, "index %d is out of range for axis %d of shape %v", spec.Lo, axis, s)
			}
			v.From = append(v.From, Source{Start: (spec.Lo + n) % n})
		case Range, Indexed:
			if spec.HasStep && spec.Step == 0 {
				return nil, fault.New(fault.Argument, "the step along axis %d is zero", axis)
			}
			keep(spec.resolve(s[axis]))
		case Window:
			if spec.Hi < 0 {
				return nil, fault.New(fault.Argument, "the window along axis %d has the negative length %d", axis, spec.Hi)
			} else if spec.Hi > s[axis] {
				return nil, fault.New(fault.Index, "a window of length %d does not fit axis %d of shape %v", spec.Hi, axis, s)
			}
			keep(0, 1, spec.Hi)
		}
	}
	for _, n := range s[len(v.From):] {
		keep(0, 1, n)
	}
	return v, v.Shape.Check()
}

// resolve applies a range to an axis of length n as Python does: bounds count
// from the end if negative, and are clipped.
func (spec Spec) resolve(n int) (start, step, count int) {
	step = 1
	if spec.HasStep {
		step = min(max(spec.Step, -n-1), n+1)
	}
	start, stop := 0, n
	if step < 0 {
		start, stop = n-1, -1
	}
	least, most := min(start, stop), max(start, stop)
	clip := func(i int) int {
		if i < 0 {
			i += n
		}
		return min(max(i, least), most)
	}
	if spec.HasLo {
		start = clip(spec.Lo)
	}
	if spec.HasHi {
		stop = clip(spec.Hi)
	}
	if step < 0 {
		return start, step, max((start-stop-step-1)/-step, 0)
	}
	return start, step, max((stop-start+step-1)/step, 0)
}
