package lang

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/front/bridge"
)

// root is the parts of package weft that are not for users.
var root = bridge.Get[weft.Runtime, weft.Array, weft.Reduction, weft.Group, weft.Axis]()

// kernel is the parameters of a custom kernel, elementwise or reducing.
type kernel struct{ in, out []kernelParam }

// part is one of the strings that define a kernel.
type part struct {
	source
	statements []statement
	usesIndex  bool // it reads i
}

// read runs parse on the string that has this role among a kernel's.
func (k *kernel) read(role, text string, parse func(*parser)) (source, error) {
	s := newSource(role, text[:min(len(text), maxKernelText)])
	err := s.catch(func() {
		pos(len(s.text)).limit(len(text), maxKernelText, "bytes in a string of a kernel")
		p := newParser(s)
		p.kernel = k
		parse(p)
	})
	// A C comment parses as a division, so the mistake is found somewhere after it.
	if e, ok := errors.AsType[*Error](err); ok && strings.Contains(string([]rune(e.Source)[:e.Column-1]), "//") {
		e.Err = fmt.Errorf("%w (// divides; a comment starts with #)", e.Err)
	}
	return s, err
}

// readPart parses statements that can use the given names, and checks their form.
func (k *kernel) readPart(role, text string, names []string, check func([]statement, *parser)) (made part, err error) {
	made.source, err = k.read(role, text, func(p *parser) {
		made.statements = p.statements()
		known := maps.Clone(constants)
		for _, name := range names {
			known[name] = nil
		}
		for _, v := range p.free {
			if _, ok := known[v.name]; !ok && !k.hasPlaceholder(v.name) {
				k.unknown(v, names, known)
			}
			made.usesIndex = made.usesIndex || v.name == "i"
		}
		for _, s := range made.statements {
			for _, target := range s.targets {
				k.checkTarget(target)
			}
		}
		check(made.statements, p)
	})
	return made, err
}

func (k *kernel) unknown(v *variable, names []string, known map[string]value) {
	if slices.Contains(namesOf(k.out), v.name) {
		v.refuse("the output %s has no value here", quote(v.name))
	}
	maps.Copy(known, reserved)
	hint := suggest(v.name, known)
	if nameHints[v.name] != "" {
		hint = "; " + nameHints[v.name]
	} else if hint == "" {
		hint = fmt.Sprintf("; this string can use %.200s", strings.Join(names, ", "))
	}
	v.refuse("unknown name %s%s", quote(v.name), hint)
}

func (k *kernel) checkTarget(target expr) {
	switch target := target.(type) {
	case *display:
		for _, item := range target.items {
			k.checkTarget(item)
		}
	case *subscript:
		target.refuse("a kernel assigns only to names; an output needs no index")
	case *variable:
		if k.hasPlaceholder(target.name) {
			target.refuse("%s is a type, and cannot be assigned", target.name)
		}
	}
}

func namesOf(params []kernelParam) []string {
	return mapped(params, func(p kernelParam) string { return p.name.text })
}

// givesValue requires a string to end with a value, as a script does.
func givesValue(statements []statement, _ *parser) {
	if len(statements) == 0 {
		pos(0).refuse("this string is empty, but must give a value")
	}
	checkResult(statements)
}

// setsOutputs requires a string to have only assignments, among them one to each output.
func (k *kernel) setsOutputs(statements []statement, p *parser) {
	for _, s := range statements {
		if s.targets == nil {
			s.value.position().refuse("this value is not used; assign it to an output, such as %v", k.out[0].name)
		}
	}
	for _, o := range k.out {
		if !p.assigned[o.name.text] {
			p.next.refuse("the output %v is never assigned", o.name)
		}
	}
}

// kernelFunctions holds the functions that make sense for single values.
var kernelFunctions = func() map[string]*function {
	byName := map[string]*function{
		"min": functions["minimum"], "max": functions["maximum"],
		"size": newFunction(definition{"x", rawSize, false}), "len": newFunction(definition{"obj", rawSize, false}),
	}
	rows := slices.Concat(slices.Collect(maps.Keys(elementwise)), slices.Collect(maps.Keys(typeQueries)), []string{"astype"})
	for name := range set(strings.Join(rows, " ")) {
		byName[name] = functions[name]
	}
	for name, v := range constants {
		if isDType(v) {
			byName[name] = functions[name]
		}
	}
	delete(byName, "allclose")
	delete(byName, "array_equal")
	return byName
}()

// function returns what a name calls in k's text, or nil.
func (k *kernel) function(name string) *function {
	if !k.hasPlaceholder(name) {
		return kernelFunctions[name]
	}
	run := func(_ *weft.Runtime, a []argument) value { return a[0].arrayOf(a[0].e.variables[name].(weft.DType)) }
	return newFunction(definition{"obj", run, false})
}

// refusal returns a mistake that was found while the named kernel was built.
func refusal(name string, err error) error { return root.Fail(name, err).Err() }
