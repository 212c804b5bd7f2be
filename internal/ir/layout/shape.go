package layout

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/weft/weft/internal/sys/fault"
)

const (
	// MaxRank is the most axes that an array can have.
	MaxRank = 32

	// MaxSize is the most elements that an array can have, broadcast or not.
	// It leaves room to count their bytes, and to add such counts, in 64 bits.
	MaxSize = min(1<<53, math.MaxInt)
)

// KeepDims is the value of weft.KeepDims, which users write among a reduction's axes. It
// is not a valid axis, and is unlikely to come from a mistake in arithmetic.
const KeepDims int = -1<<30 - 1

// Shape holds the length of each axis.
type Shape []int

// String formats s as a Python tuple.
func (s Shape) String() string {
	parts := make([]string, len(s))
	for i, n := range s {
		parts[i] = strconv.Itoa(n)
	}
	if len(s) == 1 {
		return "(" + parts[0] + ",)"
	}
	return "(" + strings.Join(parts, ", ") + ")"
}

// Size returns the number of elements.
func (s Shape) Size() int {
	size := 1
	for _, n := range s {
		size *= n
	}
	return size
}

// Check returns an error if no array can have shape s.
func (s Shape) Check() error {
	if len(s) > MaxRank {
		return fault.New(fault.Shape, "%d axes exceed the limit of %d", len(s), MaxRank)
	}
	size := 1
	for _, n := range s {
		if n < 0 {
			return fault.New(fault.Shape, "shape %s has a negative length", s.String())
		}
		if n > MaxSize/size {
			return fault.New(fault.Shape, "shape %s exceeds the limit of %d elements: %w", s.String(), MaxSize, fault.OutOfMemory)
		}
		size *= max(n, 1)
	}
	return nil
}

// Pick returns the lengths of the given axes.
func (s Shape) Pick(axes []int) Shape { return ForAxes(s, axes) }

// ForAxes returns the elements of s for some axes, in the order of those.
func ForAxes[S ~[]E, E any](s S, axes []int) S {
	picked := make(S, len(axes))
	for i, a := range axes {
		picked[i] = s[a]
	}
	return picked
}

// Others returns, in order, the axes of s that are not listed.
func (s Shape) Others(axes []int) []int {
	others := make([]int, 0, len(s))
	for a := range s {
		if !slices.Contains(axes, a) {
			others = append(others, a)
		}
	}
	return others
}

// Axis resolves an axis that may count from the end.
func Axis(axis, rank int) (int, error) {
	if axis == KeepDims {
		return 0, fault.New(fault.Shape, "KeepDims is not an axis; only a method such as Sum or Mean takes it, and a ReduceConfig has a field for it")
	}
	if axis < -rank || axis >= rank {
		return 0, fault.New(fault.Shape, "axis %d is out of range for an array with %d axes", axis, rank)
	}
	if axis < 0 {
		axis += rank
	}
	return axis, nil
}

// AxisFor returns the axis of the ith of n arrays. The axes come from an option, such as
// InAxes, that gives either one axis for each array or one for all of them.
func AxisFor(option string, axes []int, i, n int) (int, error) {
	switch len(axes) {
	case 1:
		return axes[0], nil
	case n:
		return axes[i], nil
	}
	return 0, fault.New(fault.Argument, "%s has %d axes for %d arrays", option, len(axes), n)
}

// Axes resolves distinct axes that may count from the end, keeping their order.
func Axes(axes []int, rank int) ([]int, error) {
	resolved := make([]int, 0, len(axes))
	for _, axis := range axes {
		a, err := Axis(axis, rank)
		if err != nil {
			return nil, err
		}
		if slices.Contains(resolved, a) {
			return nil, fault.New(fault.Shape, "axis %d is given twice", a)
		}
		resolved = append(resolved, a)
	}
	return resolved, nil
}

// Broadcast returns the shape that all the given ones stretch to.
func Broadcast(shapes ...Shape) (Shape, error) {
	var common Shape
	for _, s := range shapes {
		for len(common) < len(s) {
			common = slices.Insert(common, 0, 1)
		}
		tail := common[len(common)-len(s):]
		for a, n := range s {
			if tail[a] == 1 {
				tail[a] = n
			} else if n != 1 && n != tail[a] {
				return nil, fault.New(fault.Shape, "shapes %s do not broadcast", List(shapes))
			}
		}
	}
	return common, common.Check()
}

// List formats shapes for a message.
func List(shapes []Shape) string {
	var list strings.Builder
	for i, s := range shapes {
		switch {
		case i == 0:
		case i == len(shapes)-1:
			list.WriteString(" and ")
		default:
			list.WriteString(", ")
		}
		list.WriteString(s.String())
	}
	return list.String()
}

// Reshaped returns to, with a length of -1 replaced by the one that gives it as
// many elements as from.
func Reshaped(from, to Shape) (Shape, error) {
	resolved := slices.Clone(to)
	open := slices.Index(to, -1)
	if open >= 0 {
		resolved[open] = 1
	}
	err := resolved.Check()
	if err == nil && open >= 0 && resolved.Size() > 0 {
		resolved[open] = from.Size() / resolved.Size()
	} else if open >= 0 {
		err = fault.Shape
	}
	if err != nil && len(to) > MaxRank {
		return nil, err
	}
	if err != nil || resolved.Size() != from.Size() {
		return nil, fault.New(fault.Shape, "cannot reshape %v into %s", from, to.String())
	}
	return resolved, nil
}
