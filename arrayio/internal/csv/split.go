package csv

import (
	"bytes"
	"slices"

	"github.com/weft/weft/internal/sys/fault"
)

// spaces is the delimiter that stands for any run of spaces and tabs.
const spaces = ' '

// splitter cuts text into records, and those into cells. It copies nothing. Its
// text is empty or ends in "\n".
//
// A quote is special only at the start of a cell. From there to the next quote
// that is not doubled, delimiters and line ends are plain text.
type splitter struct {
	text      []byte
	delimiter byte
	at        int
	line      int // of text[at], from 1
}

// record is a row of text: one line, unless a quoted cell holds more.
type record struct {
	line  int
	text  []byte   // with its line end
	cells [][]byte // without their quotes and padding
}

func (s *splitter) more() bool { return s.at < len(s.text) }

// next returns the next record, with its cells in the storage of the given ones.
func (s *splitter) next(cells [][]byte) (record, error) {
	r, start := record{line: s.line, cells: cells[:0]}, s.at
	for {
		cell, err := s.cell()
		if err != nil {
			return r, err
		}
		if r.cells = append(r.cells, cell); len(r.cells) > maxColumns {
			return r, fault.New(fault.Shape, "line %d exceeds the limit of %d columns", r.line, maxColumns)
		}
		if s.delimiter == spaces {
			s.skipPadding()
		}
		if s.text[s.at] == '\n' {
			s.at, s.line = s.at+1, s.line+1
			r.text = s.text[start:s.at]
			return r, nil
		}
		if s.delimiter != spaces {
			s.at++
		}
	}
}

func isPadding(c, delimiter byte) bool { return c == ' ' || c == '\t' && delimiter != '\t' }

func endsCell(c, delimiter byte) bool {
	return c == delimiter || c == '\n' || c == '\t' && delimiter == spaces
}

func (s *splitter) skipPadding() {
	for isPadding(s.text[s.at], s.delimiter) {
		s.at++
	}
}

// cell moves to the end of the next cell and returns it.
func (s *splitter) cell() ([]byte, error) {
	s.skipPadding()
	start := s.at
	if s.text[start] != '"' {
		return s.plain(start), nil
	}
	closing := closingQuote(s.text, start)
	if closing < 0 {
		return nil, unclosedQuote(s.line)
	}
	inside := s.text[start+1 : closing]
	lines := countLines(inside)
	s.at = closing + 1
	switch after := s.plain(s.at); {
	case len(after) == 0:
		s.line += lines
		return trim(inside), nil
	case lines > 0: // a stray quote has swallowed rows, up to one that opens another cell
		return nil, unclosedQuote(s.line)
	}
	return trim(s.text[start:s.at]), nil
}

func (s *splitter) plain(start int) []byte {
	text, end := s.text, start
	for !endsCell(text[end], s.delimiter) {
		end++
	}
	s.at = end
	return trim(text[start:end])
}

func trim(cell []byte) []byte {
	for len(cell) > 0 && isPadding(cell[0], 0) {
		cell = cell[1:]
	}
	for len(cell) > 0 && isPadding(cell[len(cell)-1], 0) {
		cell = cell[:len(cell)-1]
	}
	return cell
}

func countLines(text []byte) int { return bytes.Count(text, []byte{'\n'}) }

func unclosedQuote(line int) error {
	return fault.New(fault.Argument, "line %d: a quote opens and is never closed", line)
}

// closingQuote returns the position of the quote that closes text[opening], or -1.
func closingQuote(text []byte, opening int) int {
	for i := opening + 1; ; i += 2 {
		n := bytes.IndexByte(text[i:], '"')
		if n < 0 {
			return -1
		}
		if i += n; i+1 == len(text) || text[i+1] != '"' {
			return i
		}
	}
}

// wholeRecords returns the length of the complete records that text starts with.
// It agrees with a splitter, and looks only at quotes.
func wholeRecords(text []byte, delimiter byte) int {
	whole := 0
	for at := 0; ; {
		unquoted, _, found := bytes.Cut(text[at:], []byte{'"'})
		if n := bytes.LastIndexByte(unquoted, '\n'); n >= 0 {
			whole = at + n + 1
		}
		if !found {
			return whole
		}
		if at += len(unquoted); startsCell(text[:at], delimiter) {
			if at = closingQuote(text, at); at < 0 {
				return whole
			}
		}
		at++
	}
}

// startsCell reports whether a cell starts after before, which ends outside quotes.
func startsCell(before []byte, delimiter byte) bool {
	for _, c := range slices.Backward(before) {
		if endsCell(c, delimiter) {
			return true
		}
		if !isPadding(c, delimiter) {
			return false
		}
	}
	return true
}

// filled returns the number of cells up to the last that is not empty.
func (r record) filled() int {
	n := len(r.cells)
	for n > 0 && len(r.cells[n-1]) == 0 {
		n--
	}
	return n
}

// fits reports whether r has width cells, or more that are empty.
func (r record) fits(width int) bool { return len(r.cells) >= width && r.filled() <= width }

// isBlank reports whether r holds nothing. A lone pair of quotes is something: it
// is how a table of one column has a missing value.
func (r record) isBlank() bool { return r.filled() == 0 && (len(r.cells) > 1 || r.text[0] != '"') }

// isComment reports whether r is a comment or a Markdown fence. If the first
// column may hold text, as in "#ff0000", a comment needs a space after its "#".
func (r record) isComment(textFirst bool) bool {
	switch line := trim(r.text); {
	case line[0] != '#':
		return bytes.HasPrefix(line, []byte("```"))
	case isPadding(line[1], 0) || line[1] == '\n':
		return true
	}
	return !textFirst && !isMissing(r.cells[0])
}
