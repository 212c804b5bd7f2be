package lang

import (
	"strings"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/random"
)

// randomModule comes before a dot in the name of a draw.
const randomModule = "random"

// draws has a row for each function of that module. Each takes one key from the
// generator of the device that the program runs on.
var draws = map[string]definition{
	"rand":                 standard("size...?", unitUniform),
	"random random_sample": standard("size?", unitUniform),
	"randn":                standard("size...?", random.Normal),
	"standard_normal":      standard("size?", random.Normal),
	"uniform":              {"low?, high?, size?, *, dtype?", drawUniform, false},
	"normal":               {"loc?, scale?, size?, *, dtype?", drawNormal, false},
	"randint integers":     {"low, high?, size?, dtype?", drawIntegers, false},
	"bernoulli":            {"p, size?", drawBernoulli, false},
	"permutation":          {"x, axis?", drawPermutation, false},
}

func init() {
	for names, d := range draws {
		for name := range strings.FieldsSeq(names) {
			functions[randomModule+"."+name] = newFunction(d)
			functionHints[name] = "write random." + name
		}
	}
	for name, hint := range hints(map[string]string{
		"seed default_rng RandomState": "a program cannot seed itself; run it with --seed, and draw as in random.normal(size=3)",
		"shuffle":                      "arrays never change; write x = random.permutation(x)",
		"choice":                       "write x[random.randint(len(x), size=n)], or random.permutation(x)[:n] for no repeats",
	}) {
		functionHints[randomModule+"."+name] = hint
	}
}

// startsDraw reports whether the name just read begins one such as random.normal.
// Otherwise it is a variable, as in random.sum().
func (p *parser) startsDraw(t token) bool {
	if t.text != randomModule || !p.sees(".") {
		return false
	}
	ahead := p.scanner
	member := ahead.scan().text
	return functions[randomModule+"."+member] != nil || functions[member] == nil && attributes[member] == ""
}

// size returns the shape of a draw, which is nil if that was left out.
func (a argument) size() []int {
	if a.value == nil {
		return nil
	}
	return a.integers()
}

// parameterOr returns a parameter of a distribution, as a number or an array.
func (a argument) parameterOr(otherwise int) weft.Operand {
	if a.value == nil {
		return otherwise
	}
	return a.operand(nil)
}

// standard defines a draw that has no parameters.
func standard(size string, draw func(key *array, t weft.DType, shape ...int) *array) definition {
	run := func(rt *weft.Runtime, a []argument) value {
		return draw(rt.NextKey(), a[1].dtypeOr(weft.Float64), a[0].size()...)
	}
	return definition{size + ", *, dtype?", run, false}
}

func unitUniform(key *array, t weft.DType, shape ...int) *array {
	return random.Uniform(key, t, 0, 1, shape...)
}

func drawUniform(rt *weft.Runtime, a []argument) value {
	return random.Uniform(rt.NextKey(), a[3].dtypeOr(weft.Float64), a[0].parameterOr(0), a[1].parameterOr(1), a[2].size()...)
}

func drawNormal(rt *weft.Runtime, a []argument) value {
	if isNumber(a[1].value) && a[1].float() < 0 {
		a[1].mustBe(weft.ErrArgument, "at least 0")
	}
	t := a[3].dtypeOr(weft.Float64)
	loc, scale, shape := rt.Scalar(t, 0), rt.Scalar(t, 1), a[2].size()
	if a[0].value != nil {
		loc = a[0].arrayOf(t)
	}
	if a[1].value != nil {
		scale = a[1].arrayOf(t)
	}
	if shape == nil {
		var err error
		shape, err = layout.Broadcast(loc.Shape(), scale.Shape())
		a[1].check(a[1].function, err)
	}
	return random.Normal(rt.NextKey(), t, shape...).Mul(scale.BroadcastTo(shape...)).Add(loc.BroadcastTo(shape...))
}

func drawIntegers(rt *weft.Runtime, a []argument) value {
	low, high := a[0].operand(nil), a[1].parameterOr(0)
	if a[1].value == nil {
		low, high = high, low
	}
	return random.RandInt(rt.NextKey(), a[3].dtypeOr(weft.Int64), low, high, a[2].size()...)
}

func drawBernoulli(rt *weft.Runtime, a []argument) value {
	return random.Bernoulli(rt.NextKey(), a[0].operand(nil), a[1].size()...)
}

func drawPermutation(rt *weft.Runtime, a []argument) value {
	if isNumber(a[0].value) {
		return random.Permutation(rt.NextKey(), a[0].integer())
	}
	x, axis := a[0].array(), a[1].integerOr(0)
	return x.Take(random.Permutation(rt.NextKey(), x.Dim(axis)), axis)
}
