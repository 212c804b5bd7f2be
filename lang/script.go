package lang

import (
	"maps"
	"strconv"

	"github.com/weft/weft/internal/sys/fault"
)

// Script is a parsed program. It is safe for concurrent use.
type Script struct {
	source
	statements []statement
	assigned   map[string]bool
	free       []*variable     // the first use of each name that is used before it is assigned
	isFree     map[string]bool // those names
}

var errNoScript = fault.New(fault.Argument, "the script is nil, or did not come from Parse")

// Parse reads the text of a script, and checks its syntax and its calls. The
// name, such as a file's, is for errors to show.
func Parse(name, text string) (*Script, error) {
	s := &Script{source: newSource(name, text[:min(len(text), MaxText)])}
	err := s.catch(func() {
		pos(len(s.text)).limit(len(text), MaxText, "bytes in a program")
		p := newParser(s.source)
		s.statements, s.assigned = p.statements(), p.assigned
		checkResult(s.statements)
		findLive(s.statements, make(map[string]bool))
		s.isFree = make(map[string]bool)
		for _, v := range p.free {
			if !s.isFree[v.name] {
				s.isFree[v.name], s.free = true, append(s.free, v)
			}
		}
	})
	if err != nil {
		return nil, err
	}
	return s, nil
}

// checkResult requires the last statement, and no other, to be a bare expression.
func checkResult(statements []statement) {
	if len(statements) == 0 {
		pos(0).refuse("the program is empty")
	}
	for i, s := range statements {
		switch isLast := i == len(statements)-1; {
		case isLast && s.loop != nil:
			s.loop.refuse("the program has no result; after this loop, add a line with the value to return, and do not indent it")
		case isLast && s.targets != nil:
			s.targets[0].position().refuse("the program has no result; after this assignment, add a line with the value to return")
		case !isLast && s.isResult():
			s.value.position().refuse("this value is not used; assign it to a name, as only the last line is the result")
		}
	}
}

func (s *Script) isParsed() bool { return s != nil && s.statements != nil }

// Inputs returns the names that the script needs values for, in order of first use.
func (s *Script) Inputs() (names []string) {
	if !s.isParsed() {
		return nil
	}
	for _, v := range s.free {
		if _, ok := constants[v.name]; !ok {
			names = append(names, v.name)
		}
	}
	return names
}

// Reads reports whether the script would use an input of this name. That holds
// for its Inputs, and for constants such as e, which an input overrides.
func (s *Script) Reads(name string) bool {
	return s.isParsed() && s.isFree[name]
}

// Check returns the [*Error] that a call would give for an unknown name if it had
// inputs with these names. It lets a caller fail before it loads them.
func (s *Script) Check(inputs ...string) error {
	if !s.isParsed() {
		return errNoScript
	}
	known := maps.Clone(constants)
	for _, name := range inputs {
		known[name] = nil
	}
	for _, v := range s.free {
		if _, ok := known[v.name]; !ok {
			return s.catch(func() { s.unknown(v, known) })
		}
	}
	return nil
}

func (s *Script) unknown(v *variable, known map[string]value) {
	maps.Copy(known, reserved)
	for name := range s.assigned {
		known[name] = nil
	}
	delete(known, v.name)
	if reason := absentType(v.name); reason != "" {
		v.fail(fault.Unsupported, "%s is not an input, and is not supported as a dtype: %s", quote(v.name), reason)
	}
	hint := suggest(v.name, known)
	switch {
	case nameHints[v.name] != "":
		hint = "; " + nameHints[v.name]
	case hint != "":
	case functions[v.name] != nil:
		hint = "; call the function with parentheses, or give an input of that name"
	default:
		hint = "; assign it first, or give an input of that name"
	}
	v.refuse("unknown name %s%s", quote(v.name), hint)
}

// Results returns the names of the results. One that is a bare name keeps it, and
// the others are out0, out1 and so on. A call has more results than this only if
// the script ends with one expression that turns out to be a tuple of arrays.
func (s *Script) Results() []string {
	if !s.isParsed() {
		return nil
	}
	return nameResults(resultsOf(s.statements[len(s.statements)-1].value))
}

// resultsOf returns the expressions that a script's last line lists.
func resultsOf(x expr) []expr {
	if d, ok := x.(*display); ok && !d.isList && len(d.items) > 0 {
		return d.items
	}
	return []expr{x}
}

// nameResults gives each result a name of its own, so that an archive can hold them.
func nameResults(results []expr) []string {
	names, taken := make([]string, len(results)), map[string]bool{"": true}
	for i, x := range results {
		if v, ok := x.(*variable); ok && !taken[v.name] {
			names[i], taken[v.name] = v.name, true
		}
	}
	for i, n := 0, 0; i < len(names); i++ {
		for ; names[i] == ""; n++ {
			if name := "out" + strconv.Itoa(n); !taken[name] {
				names[i] = name
			}
		}
	}
	return names
}
