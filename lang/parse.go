package lang

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// parser reads a script by recursive descent, with Python's grammar.
type parser struct {
	source
	scanner  scanner
	previous token
	next     token
	depth    int
	kernel   *kernel // whose text this is, if it is not a script

	assigned map[string]bool
	free     []*variable // each use of a name that had not been assigned yet

	used    []*variable        // the names in the present statement
	written []*variable        // those that it assigns
	unread  map[*variable]bool // those that it only assigns

	indent      string // of the line that the next token is on
	loops       int    // that the next token is within
	counted     pos    // see lineOfLoop
	linesBefore int
}

func newParser(s source) *parser {
	p := &parser{source: s, scanner: scanner{text: s.text}, assigned: make(map[string]bool), unread: make(map[*variable]bool), indent: indentation(s.text)}
	p.advance()
	return p
}

// advance returns the next token and moves past it.
func (p *parser) advance() token {
	p.previous, p.next = p.next, p.scanner.scan()
	if p.previous.text == "\n" {
		p.indent = indentation(p.text[p.previous.pos+1:])
	}
	return p.previous
}

// sees reports whether one of the symbols comes next.
func (p *parser) sees(symbols ...string) bool { return slices.Contains(symbols, p.next.text) }

func (p *parser) accept(symbol string) bool {
	found := p.sees(symbol)
	if found {
		p.advance()
	}
	return found
}

// unexpected fails at the next token, with a hint if the habit behind it is known.
func (p *parser) unexpected(otherwise string) {
	if open := p.scanner.open; p.next.kind == endToken && len(open) > 0 {
		last := open[len(open)-1]
		last.refuse("this %v is never closed", last)
	}
	p.next.refuse("unexpected %v; %s", p.next, cmp.Or(p.syntaxHint(), otherwise))
}

// close reads the bracket that matches open.
func (p *parser) close(open token) {
	closer := map[string]string{"(": ")", "[": "]"}[open.text]
	if p.accept(closer) {
		return
	}
	hint := fmt.Sprintf("expected a comma or %q", closer)
	if line := p.line(open.pos); line != p.line(p.next.pos) {
		hint += fmt.Sprintf(" to close the %v on line %d", open, line)
	}
	p.unexpected(hint)
}

// descend enters a level of nesting, which ascend leaves.
func (p *parser) descend() (outer int) {
	p.depth++
	p.next.limitNesting(p.depth)
	return p.depth - 1
}

func (p *parser) ascend(outer int) { p.depth = outer }

func (p *parser) endsStatement() bool { return p.next.kind == endToken || p.sees("\n", ";") }

// statements reads to the end of the text.
func (p *parser) statements() (all []statement) {
	for p.skipBlankLines(); p.next.kind != endToken; p.skipBlankLines() {
		all = append(all, p.restOfLine()...)
	}
	return all
}

func (p *parser) skipBlankLines() {
	for p.accept("\n") {
	}
}

// restOfLine reads the statements up to the end of a line. One that is a loop takes all the rest.
func (p *parser) restOfLine() (all []statement) {
	for p.next.kind != endToken && !p.sees("\n") {
		if p.accept(";") || p.acceptPass() {
			continue
		} else if p.sees("for", "while") {
			return append(all, p.loop())
		}
		if all = append(all, p.statement()); !p.endsStatement() {
			p.unexpected("expected an operator, or the end of the line")
		}
	}
	return all
}

// acceptPass skips Python's empty statement in a loop. Anywhere else, pass is a name.
func (p *parser) acceptPass() bool {
	if p.loops == 0 || !p.sees("pass") {
		return false
	}
	ahead := p.scanner
	after := ahead.scan()
	return (after.kind == endToken || after.text == "\n" || after.text == ";") && p.accept("pass")
}

func (p *parser) statement() (s statement) {
	known := len(p.free)
	s.value = p.tuple(p.expression)
	if _, isTuple := s.value.(*display); !isTuple && p.augmentation() != nil {
		op, at := p.augmentation(), p.next.pos
		p.advance()
		s.targets = []expr{s.value}
		l := link{at, op, p.tuple(p.expression)}
		if _, isSubscript := s.value.(*subscript); isSubscript { // whose index must be evaluated only once
			s.value, s.merge = l.operand, &l
		} else {
			s.value = &chain{pos: s.value.position(), first: s.value, links: []link{l}}
		}
	}
	for isPlain := s.targets == nil; isPlain && p.accept("="); {
		p.forget(s.value, known)
		s.targets, known = append(s.targets, s.value), len(p.free)
		s.value = p.tuple(p.expression)
	}
	for _, target := range s.targets {
		p.declare(target)
	}
	s.reads, s.writes = p.takeNames()
	return s
}

// takeNames returns the names that the statement which has just ended reads and assigns.
func (p *parser) takeNames() (reads []string, writes []*variable) {
	for _, v := range p.used {
		if !p.unread[v] {
			reads = append(reads, v.name)
		}
		delete(p.unread, v)
	}
	writes, p.used, p.written = p.written, nil, nil
	return reads, writes
}

// forget takes a target's names out of the free ones from known on, as they are
// not uses. Those in a subscript are.
func (p *parser) forget(target expr, known int) {
	for pending := []expr{target}; len(pending) > 0; pending = pending[1:] {
		if d, ok := pending[0].(*display); ok {
			pending = append(pending, d.items...)
		}
		if v, ok := pending[0].(*variable); ok {
			p.unread[v] = true
		}
	}
	p.free = p.free[:known+len(slices.DeleteFunc(p.free[known:], func(v *variable) bool { return p.unread[v] }))]
}

// augmentation returns the operator of the next token if that is one such as +=.
func (p *parser) augmentation() *operator {
	symbol, found := strings.CutSuffix(p.next.text, "=")
	if op := operators[symbol]; found && op != nil && op.precedence > comparing {
		return op
	}
	return nil
}

func (p *parser) declare(target expr) {
	switch target := target.(type) {
	case *variable:
		p.assigned[target.name], p.written = true, append(p.written, target)
	case *display:
		for _, item := range target.items {
			p.declare(item)
		}
	case *subscript:
		if _, ok := target.base.(*variable); !ok {
			target.refuse("only a name can be updated, and through one index, as in x[i, j] = value")
		}
		p.declare(target.base)
	default:
		target.position().refuse("only a name, or a tuple of names, can be assigned")
	}
}

// tuple reads items with commas between them. One item with no comma is itself.
func (p *parser) tuple(item func() expr) expr {
	start := p.next.pos
	first := item()
	if !p.accept(",") {
		return first
	}
	return &display{pos: start, items: append([]expr{first}, p.items(item)...)}
}

// items reads any number of items, each followed by a comma unless it is the last.
func (p *parser) items(item func() expr) (all []expr) {
	for !p.endsStatement() && !p.sees(")", "]", "=") {
		if all = append(all, item()); !p.accept(",") {
			break
		}
	}
	return all
}
