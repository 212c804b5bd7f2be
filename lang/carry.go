package lang

import (
	"slices"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/sys/fault"
)

// unassigned stands for the value of a variable that has none.
type unassigned struct{}

func (e *evaluator) valueOf(name string) value {
	if v, ok := e.variables[name]; ok {
		return v
	} else if v, ok := constants[name]; ok {
		return v
	}
	return unassigned{}
}

// save returns the values of some variables, for restore.
func (e *evaluator) save(names map[string]pos) map[string]value {
	saved := make(map[string]value, len(names))
	for name := range names {
		saved[name] = e.valueOf(name)
	}
	return saved
}

func (e *evaluator) restore(saved map[string]value) {
	for name, v := range saved {
		e.variables[name] = v
	}
}

// state is some variables that pass through a loop or a branch, which takes and returns only arrays.
// A variable's form is its value with each number and list made an array. A tuple may hold several
// arrays. Anything else, such as None or a dtype, is static, and has to stay as it is.
type state struct {
	e     *evaluator
	at    pos
	names []string
	forms []value
	line  int // of the loop, for the failure of a variable that it never assigned
}

// stateOf returns the state that has the present values of some variables.
func (e *evaluator) stateOf(at pos, names []string) state {
	s := state{e: e, at: at, names: names}
	for _, name := range names {
		s.forms = append(s.forms, s.eachLeaf(e.valueOf(name), func(v value) value {
			switch {
			case isNumber(v):
				return e.weaken(s.argument(v).array())
			case isArrayLike(v):
				return s.argument(v).array()
			}
			return v
		}))
	}
	return s
}

func (s state) argument(v value) argument {
	return argument{pos: s.at, value: v, e: s.e, role: "a variable of a loop"}
}

// eachLeaf returns v with f of each part that is not a tuple.
func (s state) eachLeaf(v value, f func(value) value) value {
	if !isTuple(v) {
		return f(v)
	}
	tuple := s.e.sequence(s.at, mapped(v.(*sequence).items, func(item value) value { return s.eachLeaf(item, f) }), false)
	tuple.names = v.(*sequence).names
	return tuple
}

// arrays returns those of the forms, in order.
func (s state) arrays() (all []*array) {
	for _, form := range s.forms {
		s.eachLeaf(form, func(v value) value {
			if x, ok := v.(*array); ok {
				all = append(all, x)
			}
			return v
		})
	}
	s.at.limit(len(all), maxStacked, "arrays and numbers that one loop carries")
	return all
}

// load assigns the variables, with other arrays in place of those of their forms.
func (s state) load(arrays []*array) {
	for i, name := range s.names {
		s.e.variables[name] = s.eachLeaf(s.forms[i], func(v value) value {
			if !isArray(v) {
				return v
			}
			x := arrays[0]
			if arrays = arrays[1:]; s.e.isWeak(v) {
				return s.e.weaken(x)
			}
			return x
		})
	}
}

// latitude says how far a number may be converted to suit a form.
type latitude uint8

const (
	sameType  latitude = iota // it suits only a number of its own type
	promoted                  // it also suits anything with no axes whose type is of its kind or a higher one
	stretched                 // and of any shape; so does a variable that has no value, which fails the call if it is used
)

// gather returns the arrays of the variables' present values, in the state's forms. If some have other forms, it
// returns one of those changes, and prefers that of a fixed variable. Those can always be promoted.
func (s state) gather(fixed map[string]bool, allowed latitude) (arrays []*array, changed *change) {
	for i, name := range s.names {
		var ok bool
		v, allowed := s.e.valueOf(name), allowed
		if fixed[name] {
			allowed = max(allowed, promoted)
		}
		if arrays, ok = s.fit(arrays, v, s.forms[i], allowed); !ok && (changed == nil || fixed[name] && !fixed[changed.name]) {
			changed = &change{s.e, name, s.forms[i], v}
		}
	}
	return arrays, changed
}

// fit appends the arrays of v, if it has some form.
func (s state) fit(arrays []*array, v, form value, allowed latitude) (_ []*array, ok bool) {
	like, isLeaf := form.(*array)
	stretch := allowed == stretched
	isMissing := stretch && v == unassigned{}
	switch {
	case isTuple(form) && (isMissing || isTuple(v) && s.argument(v).length() == s.argument(form).length()):
		for i, item := range form.(*sequence).items {
			part := v
			if !isMissing {
				part = s.argument(v).item(i)
			}
			if arrays, ok = s.fit(arrays, part, item, allowed); !ok {
				return arrays, false
			}
		}
		return arrays, true
	case !isLeaf:
		return arrays, v == form || isMissing
	case isMissing:
		return append(arrays, s.e.require(s.e.rt.Scalar(weft.Bool, false), s.e.rt.Zeros(like.DType(), like.Shape()...), fault.NoSteps, s.line)), true
	case isNumber(v) || s.e.isWeak(v):
		t := like.DType()
		isSame := s.e.isWeak(like) && s.argument(v).typeBeside(weft.Bool) == t
		if isSame || s.argument(v).typeBeside(t) == t && (stretch || allowed == promoted && like.Rank() == 0) {
			return append(arrays, s.argument(v).arrayOf(t).BroadcastTo(like.Shape()...)), true
		}
	case isArrayLike(v):
		x := s.argument(v).array()
		return append(arrays, x), (stretch || !s.e.isWeak(like)) && x.DType() == like.DType() && slices.Equal(x.Shape(), like.Shape())
	}
	return arrays, false
}

// change is a variable whose form a loop does not keep.
type change struct {
	e             *evaluator
	name          string
	before, after value
}

// refuse fails at the variable's last assignment in a loop. The cause goes before "the loop" in the message.
func (c *change) refuse(l *loop, cause string) {
	kind, hint := weft.ErrShape, "make it at its full size before the loop, and update it with x[i] = value"
	x, _ := c.before.(*array)
	if y, _ := c.after.(*array); x != nil && y != nil && slices.Equal(x.Shape(), y.Shape()) {
		kind, hint = weft.ErrDType, "convert it with astype, before the loop or here"
	}
	l.assigned[c.name].fail(kind, "%s must keep its shape and dtype, but %s the loop on line %d changes it from %s to %s; %s",
		quote(c.name), cause, l.line, c.e.describe(c.before), c.e.describe(c.after), hint)
}
