package lang

import "github.com/weft/weft"

func (p *parser) expression() expr {
	defer p.ascend(p.descend())
	then := p.operation(disjoining)
	if !p.sees("if") {
		return then
	}
	c := &conditional{pos: p.advance().pos, then: then, condition: p.operation(disjoining)}
	if !p.accept("else") {
		p.unexpected(`expected "else"`)
	}
	c.otherwise = p.expression()
	return c
}

// operation reads an expression whose operators bind at least as tightly as level.
func (p *parser) operation(level precedence) expr {
	switch {
	case level == negating && p.sees("not"), level == signing && p.sees("-", "+", "~"):
		defer p.ascend(p.descend())
		p.refuseIncrement()
		t := p.advance()
		return &prefixed{t.pos, t.text, p.operation(level)}
	case level == raising:
		return p.power()
	}
	start := p.next.pos
	first := p.operation(level + 1)
	var links []link
	for op := operators[p.next.text]; op != nil && op.precedence == level; op = operators[p.next.text] {
		links = append(links, link{p.advance().pos, op, p.operation(level + 1)})
	}
	if links == nil {
		return first
	}
	if level == comparing {
		checkGrouping(links)
	}
	return &chain{pos: start, first: first, links: links}
}

// checkGrouping refuses x > 0 & y > 0, which Python reads as x > (0 & y) > 0.
// NumPy fails on that too, where a chain of comparisons would be silently wrong.
func checkGrouping(comparisons []link) {
	for _, l := range comparisons[:len(comparisons)-1] {
		if c, ok := l.operand.(*chain); ok && !c.parenthesized && c.links[0].op.isBitwise() {
			c.links[0].refuse("this binds more tightly than the comparisons beside it; put each in parentheses, as in (x > 0) & (x < 1)")
		}
	}
}

// power binds more tightly than a sign on its left, and less than one on its right.
func (p *parser) power() expr {
	defer p.ascend(p.depth)
	start := p.next.pos
	base := p.primary()
	if !p.sees("**") {
		return base
	}
	p.descend()
	return &chain{pos: start, first: base, links: []link{{p.advance().pos, operators["**"], p.operation(signing)}}}
}

// primary reads an atom with its subscripts, attributes and methods.
func (p *parser) primary() expr {
	defer p.ascend(p.depth)
	x := p.atom()
	for p.sees("[", ".") {
		p.descend()
		if t := p.advance(); t.text == "." {
			x = p.member(x)
		} else {
			x = &subscript{t.pos, x, p.tuple(p.index)}
			p.close(t)
		}
	}
	return x
}

func (p *parser) index() expr {
	s := &span{pos: p.next.pos}
	if !p.sees(":") {
		if s.lo = p.expression(); !p.sees(":") {
			return s.lo
		}
	}
	for _, part := range []*expr{&s.hi, &s.step} {
		if p.accept(":") && !p.sees(":", ",", "]") {
			*part = p.expression()
		}
	}
	return s
}

func (p *parser) atom() expr {
	switch t := p.next; {
	case t.kind == nameToken:
		return p.named()
	case t.kind == literalToken:
		return &literal{t.pos, p.advance().value}
	case p.accept("..."):
		return &literal{t.pos, weft.Ellipsis()}
	case p.accept("["):
		list := &display{t.pos, p.items(p.expression), true}
		p.close(t)
		return list
	case p.accept("("):
		return p.parenthesized(t)
	}
	p.unexpected("expected a value")
	return nil
}

func (p *parser) parenthesized(open token) expr {
	if p.accept(")") {
		return &display{pos: open.pos}
	}
	x := p.tuple(p.expression)
	p.close(open)
	if c, ok := x.(*chain); ok {
		c.parenthesized = true
	}
	return x
}

// named reads a variable, a constant or a call. Functions have a namespace of
// their own, so an input may be called "mean", and a new function breaks no script.
func (p *parser) named() expr {
	t := p.advance()
	if v, ok := reserved[t.text]; ok {
		return &literal{t.pos, v}
	}
	if p.kernel != nil && cudaHints[t.text] != "" {
		t.refuse("there is no %s; %s", t.text, cudaHints[t.text])
	}
	if t.text == "np" || t.text == "numpy" {
		return p.qualified()
	}
	if p.startsDraw(t) || p.startsDotted(t) {
		t.text += p.advance().text + p.identifier().text
		return p.call(t, nil)
	}
	if p.sees("(") {
		return p.call(t, nil)
	}
	v := &variable{t.pos, t.text}
	if p.used = append(p.used, v); !p.assigned[v.name] {
		p.free = append(p.free, v)
	}
	return v
}

// startsDotted reports whether the name just read begins one such as linalg.norm.
func (p *parser) startsDotted(t token) bool {
	ahead := p.scanner
	return p.sees(".") && (functions[t.text+"."+ahead.scan().text] != nil || (t.text == "linalg" || t.text == "fft") && !p.assigned[t.text])
}

// qualified reads what follows "np", which may have several dots.
func (p *parser) qualified() expr {
	if !p.accept(".") {
		p.unexpected("expected a dot and a function, as in np.sum(x)")
	}
	t := p.identifier()
	if v, ok := constants[t.text]; ok && !p.sees("(") {
		return &literal{t.pos, v}
	}
	if typ, err := weft.ParseDType(t.text); err == nil && functions[t.text] == nil { // such as np.double
		if t.text = typ.String(); !p.sees("(") {
			return &literal{t.pos, typ}
		}
	}
	if p.accept(".") {
		t.text += "." + p.identifier().text
	}
	if t.text == "lib.stride_tricks" && p.accept(".") {
		if name := p.identifier(); name.text == "sliding_window_view" { // NumPy keeps it there
			t = name
		} else {
			t.text += "." + name.text
		}
	}
	return p.call(t, nil)
}

func (p *parser) identifier() token {
	if p.next.kind != nameToken {
		p.unexpected("expected a name")
	}
	return p.advance()
}

// member reads the attribute or the method that follows x and a dot.
func (p *parser) member(x expr) expr {
	t := p.identifier()
	if fn := p.function(attributes[t.text]); fn != nil && !p.sees("(") {
		return fn.bind(t, []expr{x}, nil)
	}
	if t.text == "at" && p.sees("[") && p.kernel == nil {
		return p.update(x)
	}
	if fn := fields[t.text]; fn != nil && !p.sees("(") {
		return fn.bind(t, []expr{x}, nil)
	}
	if v, ok := x.(*variable); ok && foreignModules[v.name] && !p.assigned[v.name] {
		if functions[t.text] == nil && constants[t.text] == nil {
			v.refuse("there is no module %s, and %v is no function of weft's%s", v.name, t, functionHint(t.text))
		}
		v.refuse("there is no module %s; write %s or np.%[2]s", v.name, t.text)
	}
	if functions[t.text] == nil && !p.sees("(") && (p.kernel == nil || attributes[t.text] == "") {
		t.refuse("unknown attribute %v%s", t, suggestBuiltin(t.text, attributes))
	}
	return p.call(t, x)
}

// function returns the function that has this name here, or nil.
func (p *parser) function(name string) *function {
	if p.kernel != nil {
		return p.kernel.function(name)
	}
	return functions[name]
}

// call reads the arguments of a function, or of a method if there is a receiver.
func (p *parser) call(name token, receiver expr) expr {
	fn := p.function(name.text)
	switch {
	case fn == nil && p.kernel != nil && (functions[name.text] != nil || attributes[name.text] != ""):
		name.refuse("%v cannot be used in a kernel, whose text sees one element at a time", name)
	case fn == nil && p.assigned[name.text] && receiver == nil:
		name.refuse("%v is not a function; an array is indexed with brackets, as in x[0]", name)
	case fn == nil && absence(name.text) != "":
		name.fail(weft.ErrUnsupported, "%v is not supported: %s", name, absence(name.text))
	case fn == nil:
		name.refuse("unknown function %v%s", name, functionHint(name.text))
	case receiver != nil && !fn.isMethod():
		name.refuse("%v is not a method; write %s(...)", name, name.text)
	case !p.accept("("):
		name.refuse("%v is a function; call it with parentheses", name)
	}
	open := p.previous
	positional, named := p.arguments()
	p.close(open)
	if receiver != nil {
		positional = append([]expr{receiver}, positional...)
	}
	return fn.bind(name, positional, named)
}

func (p *parser) arguments() (positional []expr, named []keyword) {
	p.items(func() expr {
		start := p.next
		if ahead := p.scanner; start.kind == nameToken && ahead.scan().text == "=" {
			p.advance()
			p.advance()
			named = append(named, keyword{start, p.expression()})
		} else if positional = append(positional, p.expression()); named != nil {
			start.refuse("a positional argument cannot follow a keyword argument")
		}
		return nil
	})
	return positional, named
}
