package ops

import (
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/sys/fault"
)

// Operand is the type of an array, or a weak scalar with its value.
type Operand struct {
	dtype.Scalar
	Weak bool
}

// scalarRule says what type the weak scalars of an operation take.
type scalarRule uint8

const (
	promoted scalarRule = iota // that of the arrays, unless a scalar is of a higher kind
	floating                   // the same, but Float64 in place of an integer type
	compared                   // the same, but an integer that does not fit keeps its own
	selected                   // as promoted, leaving out the first operand
	assigned                   // that of the first operand
	merged                     // the same, but a float keeps its own beside integers
	exact                      // their own
)

// Resolve gives each weak scalar among the operands its type, in place.
func (d *definition) Resolve(operands []Operand) error {
	switch d.scalars {
	case exact:
		return nil
	case selected:
		operands = operands[1:]
	}
	t := ResultType(operands)
	if first := operands[0].Type; d.scalars == assigned || d.scalars == merged && (first.IsFloat() || !operands[1].Type.IsFloat()) {
		t = first
	}
	if d.scalars == floating && !t.IsFloat() {
		t = dtype.Float64
	}
	for i := range operands {
		if o := &operands[i]; o.Weak {
			s, err := Convert(o.Scalar, t)
			if err == nil {
				o.Scalar = s
			} else if d.scalars != compared {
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
// type that cannot hold the number's whole part.
func Convert(s dtype.Scalar, t dtype.DType) (dtype.Scalar, error) {
	if err := dtype.Check(t); err != nil {
		return s, err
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
