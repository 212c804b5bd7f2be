package lang

import (
	"maps"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/ir/layout"
)

// raw is a parameter that a kernel looks values up in, by their row-major positions.
type raw struct{ whole *array }

func rawSize(_ *weft.Runtime, a []argument) value {
	r, ok := a[0].value.(raw)
	if !ok {
		a[0].refuse("only a raw parameter has a size; n is the number of elements")
	}
	return integer(r.whole.Size())
}

// lookUp evaluates a subscript in a kernel.
func (e *evaluator) lookUp(s *subscript, base argument) value {
	index := e.argument(s.index, anIndex)
	if _, ok := base.value.(*sequence); ok {
		return base.item(index.within(base.length()))
	}
	r, ok := base.value.(raw)
	if !ok {
		s.refuse("a single value cannot be indexed; declare an input as raw to look values up in it")
	}
	if !isArray(index.value) && !isNumber(index.value) {
		index.refuse("a raw parameter takes one integer, the row-major position, not %s", describe(index.value))
	}
	return s.checked("index", r.whole.Reshape(r.whole.Size()).Slice(index.entry()))
}

// instance is a kernel for one set of inputs.
type instance struct {
	*kernel
	host  *weft.Runtime
	types placeholders
	shape layout.Shape // of the inputs that are not raw, broadcast together
	n     int
}

func (k *kernel) instance(rt *weft.Runtime, in []*array) (*instance, error) {
	types, err := k.resolve(in)
	if err != nil {
		return nil, err
	}
	var shapes []layout.Shape
	for j, p := range k.in {
		if !p.isRaw {
			shapes = append(shapes, in[j].Shape())
		}
	}
	shape, err := layout.Broadcast(shapes...)
	if err == nil {
		err = shape.Check()
	}
	if err != nil {
		return nil, err
	}
	return &instance{k, hostOf(rt), types, shape, shape.Size()}, nil
}

// inputs returns the variables that stand for the inputs.
func (k *instance) inputs(in []*array) map[string]value {
	variables := make(map[string]value)
	for j, p := range k.in {
		if variables[p.name.text] = in[j]; p.isRaw {
			variables[p.name.text] = raw{in[j]}
		}
	}
	return variables
}

// evaluator returns one that has the placeholders and n, beside some variables.
func (k *instance) evaluator(rt *weft.Runtime, variables map[string]value) *evaluator {
	e := &evaluator{rt: rt, host: k.host, inKernel: true, variables: map[string]value{"n": integer(k.n)}}
	for letter, t := range k.types {
		e.variables[letter] = t
	}
	maps.Copy(e.variables, variables)
	return e
}

// values runs a part that ends with a value, and returns that, or its items if it is a tuple.
func (e *evaluator) values(p part, role string) (all []argument) {
	last := len(p.statements) - 1
	for _, s := range p.statements[:last] {
		e.execute(s)
	}
	for _, x := range resultsOf(p.statements[last].value) {
		all = append(all, e.argument(x, role))
	}
	if only := all[0]; len(all) == 1 && isTuple(only.value) && only.length() > 0 {
		return mapped(only.value.(*sequence).items, only.with)
	}
	return all
}

// outputs runs a part that assigns the outputs, and returns them with the given shape.
// As in C, an output is converted when it is assigned, and later statements read that.
func (k *instance) outputs(e *evaluator, p part, shape []int) (results []*array, err error) {
	err = p.catch(func() {
		for _, s := range p.statements {
			e.execute(s)
			for _, o := range k.out {
				if v, ok := e.variables[o.name.text]; ok {
					assigned := argument{pos: s.value.position(), value: v, e: e, role: "an output"}
					e.variables[o.name.text] = assigned.arrayOf(o.typeUnder(k.types))
				}
			}
		}
		for _, o := range k.out {
			results = append(results, e.variables[o.name.text].(*array).BroadcastTo(shape...))
		}
	})
	return results, err
}
