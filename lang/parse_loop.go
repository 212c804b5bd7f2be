package lang

import (
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/weft/weft"
)

// indentation returns the space with which a line starts.
func indentation(line string) string {
	return line[:len(line)-len(strings.TrimLeftFunc(line, func(r rune) bool { return r != '\n' && unicode.IsSpace(r) }))]
}

// loop reads a for or a while, up to the statement that follows it.
func (p *parser) loop() statement {
	indent, keyword := p.indent, p.advance()
	if p.kernel != nil {
		keyword.fail(weft.ErrUnsupported, "a kernel has no loops, as its text sees one element at a time")
	}
	p.loops++
	keyword.limit(p.loops, maxLoops, "loops within each other")
	l := &loop{pos: keyword.pos, keyword: keyword.text, line: p.lineOfLoop(keyword.pos)}
	if keyword.text == "while" {
		l.condition = p.expression()
	} else {
		p.forHeader(l)
	}
	s := statement{loop: l}
	s.reads, s.writes = p.takeNames()
	if !p.accept(":") {
		p.unexpected("expected a colon at the end of the loop's first line")
	}
	if p.sees("\n") || p.next.kind == endToken {
		l.body = p.block(l, indent)
	} else {
		l.body = p.restOfLine()
	}
	l.survey(s)
	if p.skipBlankLines(); p.sees("else") {
		p.next.fail(weft.ErrUnsupported, "a loop cannot have an else; there is no break, so put its statements after the loop")
	}
	p.loops--
	return s
}

// lineOfLoop is line for positions that only increase. It counts each line end once.
func (p *parser) lineOfLoop(at pos) int {
	p.linesBefore, p.counted = p.linesBefore+strings.Count(p.text[p.counted:at], "\n"), at
	return p.linesBefore + 1
}

// iterationHints is for Python's functions that make something to loop over.
var iterationHints = hints(map[string]string{
	"enumerate zip": "write for i in range(len(x)), and index each array with i",
	"reversed":      "write range(n - 1, -1, -1), or x[::-1]",
})

// forHeader reads what stands between "for" and the colon.
func (p *parser) forHeader(l *loop) {
	known := len(p.free)
	const spelling = "a loop is written as in Python: for i in range(n):"
	if ahead := p.scanner; p.sees("(") && ahead.scan().kind == nameToken && !slices.Contains([]string{",", ")"}, ahead.scan().text) {
		p.next.refuse(spelling)
	}
	l.target = p.tuple(p.primary)
	p.forget(l.target, known)
	if !p.accept("in") {
		p.next.refuse("unexpected %v; %s", p.next, spelling)
	}
	ahead := p.scanner
	switch name, isCall := p.next, ahead.scan().text == "("; {
	case isCall && iterationHints[name.text] != "":
		name.fail(weft.ErrUnsupported, "%v is not supported; %s", name, iterationHints[name.text])
	case isCall && name.text == "range":
		p.advance()
		open := p.advance()
		bounds, named := p.arguments()
		if p.close(open); named != nil || len(bounds) < 1 || len(bounds) > 3 {
			name.refuse("range takes a stop, or a start, a stop and perhaps a step, all without names")
		}
		l.bounds = bounds
	default:
		l.items = p.tuple(p.expression)
		if _, isNumber := l.items.(*literal); isNumber {
			name.refuse(spelling)
		}
	}
	p.declare(l.target)
}

// block reads the lines that are indented further than a loop's first. As in Python, all have the same indentation.
func (p *parser) block(l *loop, outer string) (all []statement) {
	var inner string
	for p.skipBlankLines(); p.next.kind != endToken && !strings.HasPrefix(outer, p.indent); p.skipBlankLines() {
		if inner == "" {
			inner = p.indent
		}
		switch {
		case !strings.HasPrefix(p.indent, outer) || !strings.HasPrefix(p.indent, inner) && !strings.HasPrefix(inner, p.indent):
			p.next.refuse("this line and the loop on line %d are indented with different mixes of tabs and spaces", l.line)
		case p.indent != inner:
			p.next.refuse("this line is indented neither like the rest of the loop on line %d, nor like what is outside it", l.line)
		}
		all = append(all, p.restOfLine()...)
	}
	if inner == "" {
		l.refuse("this loop has no body; indent the lines that it repeats")
	}
	return all
}

// bareWord returns the name that is all of a statement, or "". Python's break and continue
// are no keywords here, so that they can be the names of variables.
func (s statement) bareWord() string {
	if v, ok := s.value.(*variable); ok && s.targets == nil {
		return v.name
	}
	return ""
}

// survey checks the statements of a loop's body, and notes which names they assign and which they may
// read before that. The header is the statement that the loop is.
func (l *loop) survey(header statement) {
	l.assigned, l.exposed = make(map[string]pos), make(map[string]bool)
	if l.condition == nil { // the bounds are read before the loop, and only once
		header.reads = nil
	}
	header.loop = nil
	written := make(map[string]bool)
	for i, s := range append([]statement{header}, l.body...) {
		switch word := s.bareWord(); {
		case word == "break":
			s.value.position().fail(weft.ErrUnsupported, "there is no break; write a while loop whose condition ends it, such as while i < n and not done")
		case word == "continue":
			s.value.position().fail(weft.ErrUnsupported, "there is no continue; keep a value as it is with x = new if condition else x")
		case i > 0 && s.isResult():
			s.value.position().refuse("this value is not used, as it is part of the loop on line %d; put the result on a line of its own, after the loop", l.line)
		}
		for _, name := range s.mayRead() {
			if !written[name] {
				l.exposed[name] = true
			}
		}
		if s.loop != nil { // which may take no steps, and so write nothing
			maps.Copy(l.assigned, s.loop.assigned)
			continue
		}
		for _, v := range s.writes {
			written[v.name], l.assigned[v.name] = true, v.pos
		}
	}
}

// mayRead returns the names whose values from before a statement it may read.
func (s statement) mayRead() []string {
	if s.loop == nil {
		return s.reads
	}
	return slices.AppendSeq(slices.Clone(s.reads), maps.Keys(s.loop.exposed))
}

// findLive goes backwards through some statements with the names that may be read after
// them, and tells each loop which of those it assigns.
func findLive(statements []statement, live map[string]bool) {
	for _, s := range slices.Backward(statements) {
		if l := s.loop; l != nil {
			for _, name := range slices.Sorted(maps.Keys(l.assigned)) {
				if live[name] {
					l.results = append(l.results, name)
				}
				if live[name] || l.exposed[name] {
					l.carried = append(l.carried, name)
				}
			}
			maps.Copy(live, l.exposed)
			findLive(l.body, live)
			for name := range l.assigned {
				_, live[name] = slices.BinarySearch(l.carried, name)
			}
		} else {
			for _, v := range s.writes {
				delete(live, v.name)
			}
		}
		for _, name := range s.reads {
			live[name] = true
		}
	}
}
