package lang

import (
	"maps"
	"slices"
	"strings"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/layout"
)

// updater is a method of x.at[i].
type updater struct {
	at     func(*array, weft.Operand, ...weft.Index) *array
	masked func(*array, weft.Operand) *array // what each element becomes, for a mask to choose from; nil for the value
}

var updaters = map[string]updater{
	"set":      {(*array).SetAt, nil},
	"add":      {(*array).AddAt, (*array).Add},
	"subtract": {subtractAt, (*array).Sub},
	"multiply": {(*array).MulAt, (*array).Mul},
	"min":      {(*array).MinAt, (*array).Minimum},
	"max":      {(*array).MaxAt, (*array).Maximum},
}

// subtractAt adds the negative in x's type, where integers wrap to the right result.
func subtractAt(x *array, values weft.Operand, at ...weft.Index) *array {
	return x.AddAt(x.Runtime().Scalar(x.DType(), 0).Sub(values), at...)
}

// update reads what follows x.at.
func (p *parser) update(x expr) expr {
	open := p.advance()
	target := &subscript{open.pos, x, p.tuple(p.index)}
	p.close(open)
	expected := "expected a dot and one of the methods " + strings.Join(slices.Sorted(maps.Keys(updaters)), ", ") + ", as in x.at[i].set(0)"
	if !p.accept(".") || updaters[p.next.text].at == nil {
		p.unexpected(expected)
	}
	method := p.advance()
	if open = p.next; !p.accept("(") {
		p.unexpected(expected)
	}
	u := &update{method.pos, target, method.text, p.expression()}
	p.close(open)
	return u
}

func (e *evaluator) update(u *update) value {
	x := e.argument(u.target.base, "what is updated").array()
	index, v, method := e.argument(u.target.index, anIndex), e.argument(u.value, "a new value"), updaters[u.method]
	e.lines.place(u.pos)
	mask := index.mask(x, v)
	switch {
	case mask == nil:
		return u.checked(u.method, method.at(x, v.operand(x), e.entries(u.target, index)...))
	case method.masked == nil:
		return u.checked(u.method, weft.Where(mask, v.arrayOf(x.DType()), x))
	}
	return u.checked(u.method, weft.Where(mask, u.narrowed(u.checked(u.method, method.masked(x, v.operand(x))), x), x))
}

// store runs x[i] = v, or with merge x[i] += v, by giving the name x to an updated array.
func (e *evaluator) store(target *subscript, merge *link, v argument) {
	base, name := e.argument(target.base, "what is updated"), target.base.(*variable).name
	x, ok := base.value.(*array)
	if !ok {
		base.mustBe(weft.ErrArgument, "an array, such as array([1, 2])")
	}
	index := e.argument(target.index, anIndex)
	e.lines.place(target.pos)
	mask := index.mask(x, v)
	var entries []weft.Index
	if mask == nil {
		entries = e.entries(target, index)
	}
	if merge != nil && mask == nil && index.masksOnce() && mergers[merge.op.function] != nil && v.keeps(x) { // which needs no cut
		e.variables[name] = merge.checked(merge.op.function, mergers[merge.op.function](x, v.arrayOf(x.DType()), entries...))
		return
	}
	if merge != nil {
		old := target.checked("index", x.Slice(entries...))
		v.value = merge.narrowed(v.with(e.operate(*merge, base.with(old), v)).array(), x)
	}
	if mask == nil {
		x = x.SetAt(v.arrayOf(x.DType()), entries...)
	} else {
		x = weft.Where(mask, v.arrayOf(x.DType()), x)
	}
	e.variables[name] = target.checked("assignment", x)
}

// mergers has the updates that do what x[i] += v and the like do, if no position repeats.
var mergers = map[string]func(*array, weft.Operand, ...weft.Index) *array{"add": (*array).AddAt, "subtract": subtractAt, "multiply": (*array).MulAt}

// masksOnce reports whether an index is a tuple in which one mask is the only array with axes.
func (a argument) masksOnce() bool {
	if !isTuple(a.value) {
		return false
	}
	arrays := slices.DeleteFunc(slices.Clone(a.value.(*sequence).items), func(v value) bool {
		_, isSequence := v.(*sequence)
		return !isSequence && (!isArray(v) || v.(*array).Rank() == 0)
	})
	return len(arrays) == 1 && a.with(arrays[0]).indices().DType() == weft.Bool
}

// keeps reports whether arithmetic on x and this value has the type of x.
func (a argument) keeps(x *array) bool {
	if a.e.isScalar(a.value) {
		return a.typeBeside(x.DType()) == x.DType()
	}
	return dtype.Promote(a.array().DType(), x.DType()) == x.DType()
}

// narrowed returns a result in the type of x, which it is to be part of, unless that would drop its fractions.
func (p pos) narrowed(result, x *array) *array {
	if isFloat(result) && !isFloat(x) {
		p.fail(weft.ErrDType, "cannot merge %v into %v; cast one of them", result.DType(), x.DType())
	}
	return result.AsType(x.DType())
}

// mask returns an index that is an array of bools, lined up with the first axes
// of x, if v suits any number of selected items. The update then needs no cut. Otherwise it returns nil.
func (a argument) mask(x *array, v argument) *array {
	if !isArrayLike(a.value) {
		return nil
	}
	mask := a.indices()
	if mask.DType() != weft.Bool {
		return nil
	}
	rank := mask.Rank()
	if rank > x.Rank() || !slices.Equal(mask.Shape(), x.Shape()[:rank]) {
		a.fail(weft.ErrIndex, "a mask of shape %v does not match shape %v", layout.Shape(mask.Shape()), layout.Shape(x.Shape()))
	}
	each, shape := layout.Shape(x.Shape()[rank:]), layout.Shape{}
	if !isNumber(v.value) {
		shape = v.array().Shape()
	}
	if _, err := layout.BroadcastTo(shape, each); err != nil {
		return nil
	}
	return mask.ExpandDims(layout.Span(rank, x.Rank()-rank)...)
}
