package ops

import (
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/sys/fault"
)

// Operand describes an operand: the type of an array, or the type and value of a weak
// scalar. A weak scalar is a Go number, which takes its type from the arrays beside it.
type Operand struct {
	dtype.Scalar
	Weak bool
}

// scalarRule says what type the weak scalars of an operation take.
type scalarRule uint8

const (
	weakPromoted scalarRule = iota // the arrays' type, unless a scalar is of a higher kind: int8 + 1 is int8
	weakFloat                      // as weakPromoted, but Float64 in place of an integer type: int8 / 300 is allowed
	weakCompared                   // as weakPromoted, but an integer that does not fit keeps its own type: int8 < 300 is allowed
	weakBranches                   // as weakPromoted, without the first operand, which is a condition
	weakAssigned                   // the first operand's type
	weakMerged                     // as weakAssigned, but a float stays a float beside integers, so that the op can refuse it
	weakOwn                        // the scalar's own type: Bool, Int64, Uint64 or Float64 for a Go number
)

// Resolve gives each weak scalar among the operands its type, in place.
func (d *definition) Resolve(operands []Operand) error {
	switch d.scalars {
	case weakOwn:
		return nil
	case weakBranches:
		operands = operands[1:]
	}
	t := ResultType(operands)
	if first := operands[0].Type; d.scalars == weakAssigned || d.scalars == weakMerged && (dtype.IsInexact(first) || !operands[1].Type.IsFloat()) {
		t = first
	}
	if d.scalars == weakFloat && !dtype.IsInexact(t) {
		t = dtype.Float64
	}
	for i := range operands {
		if o := &operands[i]; o.Weak {
			s, err := Convert(o.Scalar, t)
			if err == nil {
				o.Scalar = s
			} else if d.scalars != weakCompared {
				return err
			}
		}
	}
	return nil
}

// ResultType returns the type that the operands promote to. NumPy looks at floats
// first, which keeps int8, uint8 and float16 together at float16.
func ResultType(operands []Operand) dtype.DType {
	t := dtype.Invalid
	for _, o := range operands {
		if !o.Weak && (t == dtype.Invalid || o.Type.IsFloat()) {
			t = o.Type
		}
	}
	for _, o := range operands {
		if !o.Weak {
			t = dtype.Promote(t, o.Type)
		}
	}
	for _, o := range operands {
		if o.Weak {
			t = dtype.PromoteWeak(t, o.Scalar)
		}
	}
	return t
}

// Convert returns a user's number as type t. It is an error if t is an integer
// type that cannot hold the number's whole part, or if the number is complex and t is not.
func Convert(s dtype.Scalar, t dtype.DType) (dtype.Scalar, error) {
	if err := dtype.Check(t); err != nil {
		return s, err
	}
	if s.Type.IsComplex() && !t.IsComplex() && t != dtype.Bool {
		return s, fault.New(fault.DType, "%v cannot hold the complex number %v", t, s)
	}
	converted := s.To(t)
	if !t.IsInteger() || s.Type == dtype.Bool {
		return converted, nil
	}
	fits := s.Type.IsInteger() && s.Fits(t)
	if s.Type.IsFloat() {
		v, least := s.Float(), dtype.Lowest(t).Float()
		fits = (v >= least || v > least-1) && v < dtype.Highest(t).Float()+1
	}
	if !fits {
		return s, fault.New(fault.DType, "%v is out of range for %v", s, t)
	}
	return converted, nil
}
