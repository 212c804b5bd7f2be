package ops

import (
	"cmp"
	"fmt"
	"math"
	"strings"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/sys/fault"
)

// This file checks the numeric options of layers and optimisers. An error names an option as its config struct does.

// Option is a number that a user may leave out, where 0 cannot stand for that. The zero value is one that was left out.
type Option struct {
	Number dtype.Scalar
	Wrong  string // the type of what was given, if that is no real number
}

// OptionOf returns the option for a Go number or nil. The operation refuses anything else.
func OptionOf(v any) Option {
	s, ok := dtype.Weak(v)
	if v != nil && (!ok || s.Type == dtype.Bool || s.Type.IsComplex()) {
		return Option{Wrong: fmt.Sprintf("%T", v)}
	}
	return Option{Number: s}
}

// Or returns the number in the type of the usual one, or the usual one if it was left out. The name is for errors.
func (o Option) Or(name string, usual dtype.Scalar) (dtype.Scalar, error) {
	n := cmp.Or(o.Number, usual)
	switch {
	case strings.HasPrefix(o.Wrong, "complex"):
		return usual, fault.New(fault.DType, "%s must be real, not %s", name, o.Wrong)
	case o.Wrong != "":
		return usual, fault.New(fault.Argument, "%s must be a Go number, not %s", name, o.Wrong)
	case usual.Type.IsInteger() && (!n.Type.IsInteger() || !n.Fits(usual.Type)):
		return usual, fault.New(fault.Argument, "%s must be an integer that fits %v, not %v", name, usual.Type, n)
	}
	return n.To(usual.Type), nil
}

// needFraction returns an option, and refuses it unless it is from 0 to 1.
func needFraction(name string, v float64) float64 {
	if !(v >= 0 && v <= 1) {
		refuse(fault.Argument, "%s must be from 0 to 1, not %v", name, v)
	}
	return v
}

// NotNegative returns an error unless an option is finite and at least 0.
func NotNegative(name string, v float64) error {
	if !(v >= 0) || math.IsInf(v, 0) {
		return fault.New(fault.Argument, "%s must be finite and at least 0, not %v", name, v)
	}
	return nil
}

func needNotNegative(name string, v float64) float64 { return must(v, NotNegative(name, v)) }
