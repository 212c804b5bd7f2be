package lang

import (
	"math/big"
	"slices"

	"github.com/weft/weft"
)

// precedence orders Python's operators from the loosest to the tightest.
type precedence uint8

const (
	disjoining  precedence = iota // or
	conjoining                    // and
	negating                      // not
	comparing                     // == < …
	oring                         // |
	xoring                        // ^
	anding                        // &
	shifting                      // << >>
	adding                        // + -
	multiplying                   // * / // % @
	signing                       // -x +x ~x
	raising                       // **
)

// operator is a symbol between two operands.
type operator struct {
	precedence precedence
	function   string  // what it does to arrays and floats
	exact      exactOp // what it does to static integers
}

var operators = map[string]*operator{
	"or":  {precedence: disjoining},
	"and": {precedence: conjoining},
	"==":  {comparing, "equal", ordered(0)},
	"!=":  {comparing, "not_equal", ordered(-1, 1)},
	"<":   {comparing, "less", ordered(-1)},
	"<=":  {comparing, "less_equal", ordered(-1, 0)},
	">":   {comparing, "greater", ordered(1)},
	">=":  {comparing, "greater_equal", ordered(0, 1)},
	"|":   {oring, "bitwise_or", exactly((*big.Int).Or)},
	"^":   {xoring, "bitwise_xor", exactly((*big.Int).Xor)},
	"&":   {anding, "bitwise_and", exactly((*big.Int).And)},
	"<<":  {shifting, "left_shift", shift((*big.Int).Lsh)},
	">>":  {shifting, "right_shift", shift((*big.Int).Rsh)},
	"+":   {adding, "add", exactly((*big.Int).Add)},
	"-":   {adding, "subtract", exactly((*big.Int).Sub)},
	"*":   {multiplying, "multiply", exactly((*big.Int).Mul)},
	"/":   {multiplying, "divide", quotient},
	"//":  {multiplying, "floor_divide", exactly(floorDivide)},
	"%":   {multiplying, "remainder", exactly(remainder)},
	"@":   {multiplying, "matmul", nil},
	"**":  {raising, "pow", power},
}

func (op *operator) is(functions ...string) bool { return slices.Contains(functions, op.function) }

func (op *operator) isBitwise() bool { return oring <= op.precedence && op.precedence <= anding }

const anOperand = "an operand"

func (e *evaluator) prefixed(p *prefixed) value {
	x := e.argument(p.operand, anOperand)
	if p.symbol == "not" && !isArrayLike(x.value) {
		return !x.truth()
	}
	if n, ok := whole(x.value); ok {
		return map[string]*big.Int{"+": n, "-": new(big.Int).Neg(n), "~": new(big.Int).Not(n)}[p.symbol]
	}
	if v, ok := x.value.(float64); ok && p.symbol == "-" { // spares a literal a launch for each negative number
		return -v
	}
	if p.symbol != "not" {
		x = x.asInteger()
	}
	name := prefixes[p.symbol]
	return e.invoke(p.pos, name, functions[name], x)
}

var prefixes = map[string]string{"not": "logical_not", "+": "positive", "-": "negative", "~": "invert"}

func (e *evaluator) chain(c *chain) value {
	left := e.argument(c.first, anOperand)
	if c.precedence() == comparing {
		return e.compare(left, c.links)
	}
	for _, l := range c.links {
		switch c.precedence() {
		case disjoining:
			left.value = e.choose(l.pos, left, now(left), e.later(l.operand))
		case conjoining:
			left.value = e.choose(l.pos, left, e.later(l.operand), now(left))
		default:
			left.value = e.operate(l, left, e.argument(l.operand, anOperand))
		}
	}
	return left.value
}

// compare evaluates a < b < c as (a < b) & (b < c).
func (e *evaluator) compare(left argument, links []link) value {
	var all value = true
	for _, l := range links {
		right := e.argument(l.operand, anOperand)
		if holds := e.operate(l, left, right); all == true {
			all = holds
		} else {
			all = e.invoke(l.pos, l.op.function, functions["logical_and"], left.with(all), right.with(holds))
		}
		if left = right; all == false {
			break
		}
	}
	return all
}

// branch is an operand that is evaluated only if it is needed.
type branch func() argument

func now(a argument) branch { return func() argument { return a } }

func (e *evaluator) later(x expr) branch { return func() argument { return e.argument(x, anOperand) } }

// choose takes one branch if the condition is static, and otherwise chooses for each element.
func (e *evaluator) choose(at pos, condition argument, then, otherwise branch) value {
	switch x, _ := condition.value.(*array); {
	case x != nil && x.Rank() == 0 && (e.loops > 0 || e.isWeak(x)):
		return e.chooseOne(at, condition, then, otherwise)
	case isArrayLike(condition.value):
		return e.invoke(at, "where", functions["where"], condition, then(), otherwise())
	case condition.truth():
		return then().value
	}
	return otherwise().value
}

// operate applies an operator: NumPy's if an operand is an array, and else Python's.
func (e *evaluator) operate(l link, a, b argument) (result value) {
	defer func() { e.noteSum(l.op, a.value, b.value, result) }()
	if l.op.isBitwise() && (isFloat(a.value) || isFloat(b.value)) {
		l.fail(weft.ErrDType, "%s is not defined for floats; %s", l.op.function, bitwiseHint(l.op))
	}
	switch {
	case e.isWeak(a.value) && e.isScalar(b.value), isNumber(a.value) && e.isWeak(b.value):
		return e.onScalars(l, a, b)
	case isArrayLike(a.value) || isArrayLike(b.value):
	case isNumber(a.value) && isNumber(b.value):
		if v := l.onNumbers(a, b); v != nil {
			return v
		}
		a, b = a.inexact(), b.inexact()
	default:
		return l.onObjects(a, b)
	}
	fn, args := functions[l.op.function], []argument{a, b}
	for len(args) < len(fn.params) { // an operator leaves out its function's options, such as matmul's dtype
		args = append(args, argument{pos: l.pos, e: e, omitted: true})
	}
	return e.invoke(l.pos, l.op.function, fn, args...)
}

// onObjects applies an operator to tuples or dtypes.
func (l link) onObjects(a, b argument) value {
	tuples, equality := isTuple(a.value) && isTuple(b.value), l.op.is("equal", "not_equal")
	switch {
	case equality && (isDType(a.value) || isDType(b.value)):
		return (a.dtype() == b.dtype()) == l.op.is("equal")
	case equality && tuples:
		return slices.Equal(a.integers(), b.integers()) == l.op.is("equal")
	case l.op.is("add") && tuples:
		return a.e.sequence(l.pos, slices.Concat(a.value.(*sequence).items, b.value.(*sequence).items), false)
	case l.op.is("multiply") && isTuple(a.value) != isTuple(b.value):
		if isTuple(b.value) {
			a, b = b, a
		}
		times := min(max(b.integer(), 0), maxItems/max(a.length(), 1)+1) // enough to pass the limit
		return a.e.sequence(l.pos, slices.Repeat(a.value.(*sequence).items, times), false)
	}
	l.refuse("%s is not defined for %s and %s", l.op.function, describe(a.value), describe(b.value))
	return nil
}
