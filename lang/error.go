package lang

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/weft/weft/internal/sys/fault"
)

// Error is a mistake at some place in a script. It matches one of weft's Err
// variables with [errors.Is]; for bad syntax or an unknown name that is ErrArgument.
type Error struct {
	Script string // the name given to Parse, or which string of a kernel it is, such as "mapExpr"
	Line   int    // from 1
	Column int    // from 1, in characters
	Source string // the text of that line
	Err    error
}

// Error returns the place and the cause, on one line.
func (e *Error) Error() string {
	return strings.TrimPrefix(fmt.Sprintf("%s:%d:%d: %v", e.Script, e.Line, e.Column, e.Err), ":")
}

// Unwrap returns the cause.
func (e *Error) Unwrap() error { return e.Err }

// Excerpt returns two lines: the source around the mistake, and a caret under it.
func (e *Error) Excerpt() string {
	const before, width, cut = 60, 90, "..."
	line := []rune(strings.Map(printable, e.Source))
	at := min(max(e.Column-1, 0), len(line))
	if at > before+len(cut) {
		line, at = append([]rune(cut), line[at-before:]...), before+len(cut)
	}
	if len(line) > width+len(cut) {
		line = append(line[:width], []rune(cut)...)
	}
	return fmt.Sprintf("    %s\n    %*s^", string(line), at, "")
}

// printable keeps tabs from moving the caret, and control codes from a terminal.
func printable(r rune) rune {
	if unicode.IsPrint(r) {
		return r
	}
	return ' '
}

// pos is a place in a script, as the offset of a byte.
type pos int

func (p pos) position() pos { return p }

// mistake carries an error from wherever it is found up to source.catch, so that
// the grammar and the functions read without a check on every line.
type mistake struct {
	at  pos
	err error
}

func (p pos) fail(kind error, format string, args ...any) {
	panic(mistake{p, fault.New(kind, format, args...)})
}

// refuse fails for a reason that no more specific sentinel describes.
func (p pos) refuse(format string, args ...any) { p.fail(fault.Argument, format, args...) }

// limit fails if n, which counts what, is more than most.
func (p pos) limit(n, most int, what string) {
	if n > most {
		p.fail(fault.Unsupported, "this exceeds the limit of %d %s", most, what)
	}
}

func (p pos) limitNesting(depth int) { p.limit(depth, maxNesting, "levels of nesting") }

// source is the text of a script, with "\n" for every line end.
type source struct{ name, text string }

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

func newSource(name, text string) source {
	return source{name, lineEnds.Replace(strings.TrimPrefix(text, "\uFEFF"))}
}

// catch runs f, and returns the mistake that it finds as an *Error.
func (s source) catch(f func()) error {
	m := attempt(f)
	if m == nil {
		return nil
	}
	start := strings.LastIndexByte(s.text[:m.at], '\n') + 1
	line, _, _ := strings.Cut(s.text[start:], "\n")
	return &Error{s.name, s.line(m.at), utf8.RuneCountInString(s.text[start:m.at]) + 1, line, m.err}
}

// attempt runs f, and returns the mistake that it finds.
func attempt(f func()) (found *mistake) {
	defer func() {
		switch r := recover().(type) {
		case nil:
		case mistake:
			found = &r
		default:
			panic(r)
		}
	}()
	f()
	return nil
}

func (s source) line(at pos) int { return strings.Count(s.text[:at], "\n") + 1 }

// quote returns a user's word for a message, shortened if it is long.
func quote(word string) string { return fmt.Sprintf("%.60q", word) }
