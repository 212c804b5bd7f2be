package crender

import (
	"fmt"
	"slices"
	"strings"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/kernel"
)

// stage writes one C kernel function. It declares each argument when the body first uses it.
// Indices and values are passed around as the text of C expressions.
type stage struct {
	*renderer
	threads int

	signature []string
	args      []Arg
	named     map[string]bool // the arguments that are declared
	sizes     int             // how many of those are sizes

	head, body strings.Builder // head has what must be at the function's outermost scope
	indent     int
	variables  int
}

func (s *stage) line(format string, args ...any) {
	s.body.WriteString(strings.Repeat("\t", s.indent))
	fmt.Fprintf(&s.body, format, args...)
	s.body.WriteByte('\n')
}

// block writes a statement with a body in braces. With no header, it writes just the body.
func (s *stage) block(header string, body func()) {
	if header == "" {
		body()
		return
	}
	s.line("%s {", header)
	s.indent++
	body()
	s.indent--
	s.line("}")
}

// when writes an if statement. With an empty condition, it writes just the body.
func (s *stage) when(condition string, body func()) {
	if condition != "" {
		condition = "if (" + condition + ")"
	}
	s.block(condition, body)
}

// loop writes a body for each index from first up to end.
func (s *stage) loop(first, end, step any, body func(i string)) {
	i := s.name("n")
	s.block(fmt.Sprintf("for (%s %s = %v; %s < %v; %s += %v)", s.indexType(), i, first, i, end, i, step), func() { body(i) })
}

// unrolled writes a loop over n indices that the compiler should unroll, so that the arrays
// it indexes can stay in registers.
func (s *stage) unrolled(n int, body func(i string)) {
	s.line("UNROLL")
	s.loop(0, n, 1, body)
}

// name returns a new name for a variable. The prefix must not make it that of a type, as i would in i32.
func (s *stage) name(prefix string) string {
	s.variables++
	return fmt.Sprint(prefix, s.variables)
}

// let declares a variable with an initial value, and returns its name.
func (s *stage) let(ctype, format string, args ...any) string {
	v := s.name("v")
	s.line("%s %s = %s;", ctype, v, fmt.Sprintf(format, args...))
	return v
}

// index is let for a variable of the index type.
func (s *stage) index(format string, args ...any) string {
	return s.let(s.indexType(), format, args...)
}

// indexType returns the C type that counts points. It has 32 bits if those are enough, because
// GPUs divide them far faster. Addresses always have 64 bits.
func (s *stage) indexType() string {
	if outer, inner := s.Points(); int64(max(outer, inner)) < 1<<30 {
		return "u32"
	}
	return "u64"
}

// local declares an array that the group shares.
func (s *stage) local(t dtype.DType, n int) string {
	v := s.name("shared")
	fmt.Fprintf(&s.head, "\tLOCAL %s %s[%d];\n", s.ctype(t), v, n)
	return v
}

func (s *stage) barrier() { s.line("BARRIER;") }

// declare adds an argument, unless there is one of its name, and reports whether it did.
func (s *stage) declare(ctype, name string, a Arg) bool {
	if s.named[name] {
		return false
	}
	s.named[name], s.signature, s.args = true, append(s.signature, ctype+" "+name), append(s.args, a)
	return true
}

// size returns the name of an argument that holds v, so that the source does not depend on v.
// If there is no room for another argument, it returns v as a literal.
func (s *stage) size(name string, v int64) string {
	reserved := 2*(len(s.Buffers)+s.accumulators()) + s.Kernel.Params + 2 // for the status or the flag
	if !s.named[name] && 8*(reserved+s.sizes+1) > s.target.ArgBytes {
		return fmt.Sprintf("(i64)(%d)", v)
	}
	if s.declare("i64", name, Arg{Kind: sizeArg, value: v}) {
		s.sizes++
	}
	return name
}

// count is size for a number of points, converted to the index type.
func (s *stage) count(name string, n int) string {
	return fmt.Sprintf("(%s)%s", s.indexType(), s.size(name, int64(n)))
}

func (s *stage) length(d int) string { return s.count(fmt.Sprint("length", d), s.Dims[d]) }

// pointer declares an argument that points to elements of type t, start bytes into a region.
func (s *stage) pointer(name string, t dtype.DType, region int, start int64, written bool) string {
	ctype := "GLOBAL " + s.ctype(t) + " *"
	if !s.IsFlat() {
		ctype += "RESTRICT"
	}
	if !written {
		ctype = "const " + ctype
	}
	if s.declare(ctype, name, Arg{Kind: Memory, Index: region}) {
		s.declare("i64", name+"_start", Arg{Kind: offsetArg, Index: region, value: start, unit: int64(t.Size())})
		fmt.Fprintf(&s.head, "\t%s += %s_start;\n", name, name)
	}
	return name
}

// position returns where an access is at some indices, in elements.
func (s *stage) position(access int, at []string) string {
	a := &s.Accesses[access]
	var terms []string
	if a.Offset != 0 {
		terms = append(terms, s.size(fmt.Sprint("offset", access), a.Offset))
	}
	for d, stride := range a.Strides {
		if stride == 1 {
			terms = append(terms, "(i64)"+at[d])
		} else if stride != 0 {
			terms = append(terms, fmt.Sprintf("(i64)%s * %s", at[d], s.size(fmt.Sprintf("stride%d_%d", access, d), stride)))
		}
	}
	if terms == nil {
		return "0"
	}
	return strings.Join(terms, " + ")
}

// element returns the element that an access reaches at some indices, plus an offset unless that is empty.
func (s *stage) element(access int, at []string, offset string) string {
	buffer := s.Accesses[access].Buffer
	written := slices.ContainsFunc(s.Stores, func(st kernel.Store) bool { return s.Accesses[st.Access].Buffer == buffer })
	if offset != "" {
		offset = " + " + offset
	}
	return fmt.Sprintf("%s[%s%s]", s.pointer(fmt.Sprint("buffer", buffer), s.Buffers[buffer], buffer, 0, written), s.position(access, at), offset)
}

// locate turns a row-major position among some dimensions into an index for each, and returns
// a copy of at with those set. For example, position 7 among lengths of 3 and 5 is (1, 2).
func (s *stage) locate(at []string, dims []int, position string) []string {
	at = append(slices.Clone(at), make([]string, len(s.Dims)-len(at))...)
	for i, d := range slices.Backward(dims) {
		if at[d] = position; i > 0 {
			at[d] = s.index("%s %% %s", position, s.length(d))
			position = s.index("%s / %s", position, s.length(d))
		}
	}
	return at
}

// with returns a copy of at that has another index along dimension d.
func with(at []string, d int, index string) []string {
	at = slices.Clone(at)
	at[d] = index
	return at
}

// clamped returns the index start + by, or the last index if that is not below length.
// So a thread beyond an edge repeats the edge's work, and only its stores need a condition.
func (s *stage) clamped(start, by, length string) string {
	return s.index("min((%s)(%s + %s), %s - 1)", s.indexType(), start, by, length)
}
