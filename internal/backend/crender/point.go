package crender

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/kernel"
)

// tuple has an expression for each accumulator of a reduction.
type tuple []string

// point writes the code for a body's values at one set of indices. It writes each value once,
// when it is first asked for. Hoisting invariants out of loops is left to the C compiler.
type point struct {
	*stage
	code    kernel.Body
	at      []string
	known   map[kernel.Value]string
	reduced []tuple  // by reduction
	carried tuple    // by carry of a recurrence
	params  []string // if the body is a function's
}

func (s *stage) point(at []string, reduced []tuple) *point {
	return &point{stage: s, code: s.Body, at: at, known: make(map[kernel.Value]string), reduced: reduced}
}

func (p *point) values(vs []kernel.Value) tuple {
	t := make(tuple, len(vs))
	for i, v := range vs {
		t[i] = p.value(v)
	}
	return t
}

func (p *point) value(v kernel.Value) string {
	if name, ok := p.known[v]; ok || v == 0 {
		return name
	}
	p.known[v] = p.compute(p.code.At(v))
	return p.known[v]
}

func (p *point) compute(in *kernel.Instr) string {
	ctype := p.valueType(in.Type)
	switch in.Op {
	case kernel.Const:
		return p.constant(dtype.Scalar{Type: in.Type, Bits: in.Imm})
	case kernel.Param:
		if p.params != nil {
			return p.params[in.Imm]
		}
		name := fmt.Sprint("param", in.Imm)
		p.declare("u64", name, Arg{Kind: paramArg, Index: int(in.Imm)})
		return p.let(ctype, "as_%s((%s)%s)", ctype, p.ctype(dtype.Unsigned(in.Type.Size())), name)
	case kernel.Load:
		offset, mask := p.code.LoadArgs(in)
		element := p.element(int(in.Imm), p.at, p.value(offset))
		if mask != 0 {
			return p.let(ctype, "%s ? (%s)%s : (%[2]s)0", p.value(mask), ctype, element)
		}
		return p.let(ctype, "%s", element)
	case kernel.Index:
		return p.let(ctype, "(%s)(%s)", ctype, p.position(int(in.Imm), p.at))
	case kernel.Reduced:
		r, accumulator := in.Reduction()
		return p.reduced[r][accumulator]
	case kernel.Carried:
		return p.carried[in.Imm]
	case kernel.Check:
		if p.fallback != nil { // which will report a bad index too
			p.line("if (!%s) %s = 1;", p.value(in.Args[0]), p.flag(true))
			return p.value(in.Args[1])
		}
		p.declare("GLOBAL i64 *", "status", Arg{Kind: Status})
		ok, slot, index := p.value(in.Args[0]), p.slotFor(int64(in.Imm)), p.value(in.Args[2])
		if p.Recurrence != nil { // later steps must not replace the first bad index
			ok = fmt.Sprintf("(%s || status[%d])", ok, slot)
		}
		p.line("if (!%s) status[%d] = %s;", ok, slot, index)
		return p.value(in.Args[1])
	case kernel.Rarely:
		v := p.let(ctype, "%s", p.value(in.Args[2]))
		p.when(p.value(in.Args[0]), func() {
			inside := *p
			inside.known = maps.Clone(p.known)
			p.line("%s = %s;", v, inside.value(in.Args[1]))
		})
		return v
	}
	return p.let(ctype, "%s", p.expression(in, p.values(in.Operands())))
}

// store writes a value to its place.
func (p *point) store(st kernel.Store) {
	p.put(st, p.element(st.Access, p.at, p.value(st.Offset)), p.value(st.Value))
}

// put writes a store's value to a place, or merges it with what is there.
func (s *stage) put(st kernel.Store, place, value string) {
	if st.Merge != nil {
		value = s.merge(st.Merge.Combine, tuple{place}, tuple{value})[0]
	}
	s.line("%s = %s;", place, value)
}

// merge writes a call of a reducer's function on two tuples, inline, and returns the result.
func (s *stage) merge(f *kernel.Func, x, y tuple) tuple {
	p := &point{stage: s, code: f.Body, known: make(map[kernel.Value]string), params: slices.Concat(x, y)}
	return p.values(f.Results)
}

// variablesFor declares a variable for each accumulator of r, with the given
// values or, if they are nil, the identity.
func (s *stage) variablesFor(r *kernel.Reducer, values tuple) tuple {
	t := make(tuple, len(r.Identity))
	for i, identity := range r.Identity {
		v := s.constant(identity)
		if values != nil {
			v = values[i]
		}
		t[i] = s.let(s.ctype(identity.Type), "%s", v)
	}
	return t
}

// assign writes the assignment of a tuple of r's accumulators. The values may refer to the
// variables that are assigned, so a tuple of several goes through temporaries.
func (s *stage) assign(r *kernel.Reducer, into, values tuple) {
	if len(into) > 1 {
		values = s.variablesFor(r, values)
	}
	for i, v := range into {
		s.line("%s = %s;", v, values[i])
	}
}

// accumulate merges this point's terms into a reduction's accumulators, which must hold only
// earlier points. A sum of float products uses a fused multiply-add.
func (p *point) accumulate(into tuple, r *kernel.Reduction) {
	folds := r.Reducer.SeparateFolds()
	if folds == nil || r.Scan {
		p.assign(r.Reducer, into, p.merge(cmp.Or(r.Reducer.Step, r.Reducer.Combine), into, p.values(r.Inputs)))
		return
	}
	for j, fold := range folds {
		if term := p.code.At(r.Inputs[j]); term.Op == kernel.Mul && term.Type.IsFloat() && fold.Op == kernel.Add {
			p.line("%s = fma(%s, %s, %[1]s);", into[j], p.value(term.Args[0]), p.value(term.Args[1]))
		} else {
			p.line("%s = %s;", into[j], p.expression(fold, tuple{into[j], p.value(r.Inputs[j])}))
		}
	}
}
