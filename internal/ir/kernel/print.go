package kernel

import (
	"fmt"
	"slices"
	"strings"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/layout"
)

// String returns the kernel as text, with one instruction to a line. The package
// comment has an example.
//
// The outer indices are i0, i1, … and the inner ones k0, k1, …. Buffers are b0, b1, …,
// parameters p0, p1, … and values v1, v2, …. A contraction has a line with the roles
// of its dimensions, and a comment after each value with the parts that it is in.
// A reducer that is more than one instruction follows the kernel.
//
// A kernel that fails [Kernel.Check] is printed too, so that the damage can be seen.
func (k *Kernel) String() string {
	p := &printer{k: k}
	p.header()
	if k.Call != nil {
		p.call(k.Call)
		return p.text.String()
	}
	var parts map[Value][]string
	if k.Check() == nil {
		parts = p.contraction(k.Contraction())
	}
	p.body(k.Body, parts)
	for _, s := range k.Stores {
		p.store(s)
	}
	for _, r := range p.reducers {
		p.reducer(r)
	}
	if w := k.Winograd; w.Tile != 0 {
		p.line("  or by Winograd's F(%d×%[1]d, 3×3), with filters from b%d", w.Tile, w.Buffer)
	}
	if k.Quick != nil {
		p.text.WriteString("quick " + k.Quick.String())
	}
	return p.text.String()
}

type printer struct {
	k        *Kernel
	text     strings.Builder
	reducers []*Reducer // those whose functions are to follow
}

func (p *printer) line(format string, args ...any) { fmt.Fprintf(&p.text, format+"\n", args...) }

// list returns the text of each item, with commas between them.
func list[T any](items []T, text func(i int, item T) string) string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = text(i, item)
	}
	return strings.Join(texts, ", ")
}

func valueList(values []Value) string {
	return list(values, func(_ int, v Value) string { return fmt.Sprint("v", v) })
}

func (p *printer) header() {
	k := p.k
	p.line("kernel %s(%s)", k.Name, list(k.Buffers, func(i int, t dtype.DType) string { return fmt.Sprintf("b%d %v", i, t) }))
	outer := min(max(k.Outer, 0), len(k.Dims))
	if outer > 0 {
		p.line("  outer %s", list(k.Dims[:outer], func(d, n int) string { return fmt.Sprint(p.index(d), " < ", n) }))
	}
	inner := list(k.Dims[outer:], func(d, n int) string { return fmt.Sprint(p.index(outer+d), " < ", n) })
	switch r := k.Recurrence; {
	case r != nil && r.While && len(r.Carries) > 0:
		p.line("  steps if v%d, then while v%d", r.Carries[0].Init, r.Carries[0].Next)
	case r != nil:
		p.line("  steps %s", inner)
	case inner != "":
		p.line("  inner %s", inner)
	}
}

// index names the index along a dimension.
func (p *printer) index(d int) string {
	if d < p.k.Outer {
		return fmt.Sprint("i", d)
	}
	return fmt.Sprint("k", d-p.k.Outer)
}

func (p *printer) call(c *Call) {
	buffers := 0
	array := func(_ int, l *layout.Layout) string {
		if l == nil {
			return "_"
		}
		buffers++
		return fmt.Sprintf("b%d %v", buffers-1, l.Shape)
	}
	args := list(c.Args, array)
	p.line("  %s = call %v on %s", list(c.Results, array), c.Routine, args)
	if t := p.k.Tiling(); t != nil {
		for name, chain := range t.Chains {
			for _, l := range chain {
				for line := range strings.Lines(fmt.Sprintf("%s, on buffers %v and parameters %v: %v", name, l.Buffers, l.Params, l.Kernel)) {
					p.text.WriteString("    " + line)
				}
			}
		}
	}
}

// contraction prints the roles of the dimensions, and returns the parts that each value is in.
func (p *printer) contraction(c *Contraction) map[Value][]string {
	if c == nil {
		return nil
	}
	var roles []string
	for i, set := range []DimSet{c.Batch, c.Rows, c.Columns, c.Depth} {
		if set != 0 {
			indices := list(set.List(), func(_, d int) string { return p.index(d) })
			roles = append(roles, [...]string{"batch ", "rows ", "columns ", "depth "}[i]+indices)
		}
	}
	p.line("  contraction in %v: %s", c.Accumulator, strings.Join(roles, "; "))

	parts := make(map[Value][]string)
	for i, values := range [][]Value{c.Operands[0].Prologue, c.Operands[1].Prologue, c.Term, c.Epilogue} {
		for _, v := range values {
			parts[v] = append(parts[v], [...]string{"left", "right", "term", "epilogue"}[i])
		}
	}
	return parts
}

func (p *printer) body(b Body, parts map[Value][]string) {
	const commentColumn = 48
	for i := range b {
		v := Value(i + 1)
		text := fmt.Sprintf("  v%d %v = %s", v, b[i].Type, p.instrOf(b, &b[i]))
		if parts[v] != nil {
			text = fmt.Sprintf("%-*s // %s", commentColumn, text, strings.Join(parts[v], ", "))
		}
		p.line("%s", text)
	}
}

// instrOf is instr for an instruction of b, which may be a masked load.
func (p *printer) instrOf(b Body, in *Instr) string {
	if !b.IsMasked(in) {
		return p.instr(in)
	}
	offset, mask := b.LoadArgs(in)
	return fmt.Sprintf("%v %s if v%d", in.Op, p.access(int(in.Imm), offset), mask)
}

func (p *printer) instr(in *Instr) string {
	switch {
	case in.Op == Const && dtype.Valid(in.Type):
		return dtype.Scalar{Type: in.Type, Bits: in.Imm}.String()
	case in.Op == Param:
		return fmt.Sprint("p", in.Imm)
	case in.Op == Load || in.Op == Index:
		return fmt.Sprint(in.Op, " ", p.access(int(in.Imm), in.Args[0]))
	case in.Op == Check:
		return fmt.Sprintf("%v(%s) of %d", in.Op, valueList(in.Operands()), in.Imm)
	case in.Op == Reduced:
		return p.reduced(in.Reduction())
	case in.Op == Carried && in.Imm < uint64(len(p.k.carries())):
		c := p.k.carries()[in.Imm]
		return fmt.Sprintf("%v v%d, then v%d", in.Op, c.Init, c.Next)
	}
	return fmt.Sprintf("%v(%s)", in.Op, valueList(in.Operands()))
}

func (p *printer) reduced(i, accumulator int) string {
	if i < 0 || i >= len(p.k.Reductions) {
		return fmt.Sprintf("reduce ?%d", i)
	}
	r := &p.k.Reductions[i]
	text := fmt.Sprintf("%s(%s)", p.reducerName(r.Reducer), valueList(r.Inputs))
	if len(r.Inputs) > 1 || accumulator > 0 {
		text += fmt.Sprintf("[%d]", accumulator)
	}
	if r.Scan {
		return "scan " + text
	}
	return "reduce " + text
}

// reducerName returns r's name, and has r printed later unless the name says it all.
func (p *printer) reducerName(r *Reducer) string {
	if r == nil || r.Combine == nil {
		return "?"
	}
	body := r.Combine.Body
	if plain := !r.Custom && len(body) > 0 && r.Folds(body[len(body)-1].Op); !plain && !slices.Contains(p.reducers, r) {
		p.reducers = append(p.reducers, r)
	}
	return r.Name
}

// access returns text such as b0[8*i0 + k0 - 1], with a further offset unless that is 0.
func (p *printer) access(i int, offset Value) string {
	if i < 0 || i >= len(p.k.Accesses) {
		return fmt.Sprintf("?%d", i)
	}
	a := &p.k.Accesses[i]
	var terms []string
	for d, stride := range a.Strides {
		switch stride {
		case 0:
		case 1:
			terms = append(terms, p.index(d))
		case -1:
			terms = append(terms, "-"+p.index(d))
		default:
			terms = append(terms, fmt.Sprint(stride, "*", p.index(d)))
		}
	}
	if offset != 0 {
		terms = append(terms, fmt.Sprint("v", offset))
	}
	if a.Offset != 0 || terms == nil {
		terms = append(terms, fmt.Sprint(a.Offset))
	}
	position := strings.ReplaceAll(strings.Join(terms, " + "), "+ -", "- ")
	if a.Buffer == NoBuffer {
		return position
	}
	return fmt.Sprintf("b%d[%s]", a.Buffer, position)
}

func (p *printer) store(s Store) {
	switch place := p.access(s.Access, s.Offset); {
	case s.Merge != nil:
		p.line("  scatter %s = %s(%[1]s, v%[3]d)", place, p.reducerName(s.Merge), s.Value)
	case s.Offset != 0:
		p.line("  scatter %s = v%d", place, s.Value)
	default:
		p.line("  store %s = v%d", place, s.Value)
	}
}

func (p *printer) reducer(r *Reducer) {
	p.line("reducer %s, from (%s)", r.Name, list(r.Identity, func(_ int, s dtype.Scalar) string { return p.instr(&Instr{Op: Const, Type: s.Type, Imm: s.Bits}) }))
	p.body(r.Combine.Body, nil)
	p.line("  return %s", valueList(r.Combine.Results))
}
