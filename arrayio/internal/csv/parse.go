package csv

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/weft/weft/internal/sys/fault"
)

// parser turns one block at a time into rows of values.
type parser struct {
	*dialect
	block splitter

	values []byte // float64s, as the array holds them
	rows   int
	oddities
	err    error // about the record after those rows
	footer bool  // that record starts with a word, as totals and notes do

	cells [][]byte
}

// parse reads the block from its start, up to a number of rows or the first error.
func (p *parser) parse(maxRows int) {
	p.values, p.rows, p.oddities, p.err = p.values[:0], 0, oddities{}, nil
	mayBePlain := !p.chosen && p.mark != p.delimiter
	for s := p.block; s.more() && p.rows < maxRows && p.err == nil; {
		if mayBePlain && p.plainRow(&s) {
			p.endRow()
		} else {
			p.err = p.anyRecord(&s)
		}
	}
	p.footer = p.err != nil && len(p.cells) > 0 && kindOf(p.cells[0]) == word
}

func (p *parser) endRow() {
	if p.rows++; p.trailing.count > 0 {
		p.blank.take(&p.trailing)
	}
}

// plainRow reads a row of nothing but numbers, as most are, in one pass over its
// text. If it meets anything else it reports false, and has changed nothing.
func (p *parser) plainRow(s *splitter) bool {
	text, values, delimiter := s.text[s.at:], p.values, p.delimiter
	for left := p.width; left > 0; left-- {
		for text[0] == ' ' {
			text = text[1:]
		}
		value, n := scanNumber(text, p.mark)
		if n == 0 || isLong(value) && isRounded(text[:n], value) {
			return false
		}
		if left == 1 {
			if text[n] == delimiter { // some programs end each cell with one
				n++
			}
			delimiter = '\n'
		}
		if text[n] != delimiter {
			return false
		}
		text, values = text[n+1:], appendValue(values, value)
	}
	p.values, s.at, s.line = values, len(s.text)-len(text), s.line+1
	return true
}

func appendValue(values []byte, value float64) []byte {
	return binary.LittleEndian.AppendUint64(values, math.Float64bits(value))
}

// anyRecord reads the next record, whatever it is.
func (p *parser) anyRecord(s *splitter) error {
	r, err := s.next(p.cells)
	p.cells = r.cells
	line := func() string { return "line " + strconv.Itoa(r.line) }
	switch {
	case err != nil:
		return err
	case r.isBlank():
		if p.trailing.note(line); len(r.cells) > 1 { // a row of empty cells counts even at the end
			p.blank.take(&p.trailing)
		}
		return nil
	case r.isComment(p.chosen):
		p.comments.note(line)
		return nil
	case !r.fits(p.width):
		return p.ragged(r)
	}
	for _, column := range p.columns {
		value, err := p.cell(r, column)
		if err != nil {
			return err
		}
		p.values = appendValue(p.values, value)
	}
	if p.chosen && isTotal(r.cells[0]) {
		p.totals.note(line)
	}
	p.endRow()
	return nil
}

func isTotal(label []byte) bool {
	return slices.ContainsFunc([]string{"total", "totals", "grand total", "sum"}, func(word string) bool {
		return len(label) == len(word) && bytes.EqualFold(label, []byte(word))
	})
}

func (p *parser) cell(r record, column int) (float64, error) {
	cell := r.cells[column]
	place := func() string { return p.place(r.line, column) }
	described := func() string { return place() + ": " + quote(decode(cell)) }
	value, reading := readNumber(cell, p.mark)
	switch {
	case reading == notNumber && isMissing(cell):
		p.missing.note(place)
		return nan, nil
	case reading == notNumber && complexNumber.Match(cell):
		return 0, fault.New(fault.Unsupported, "%s is a complex number, but a table is read as float64; give its real and imaginary parts columns of their own, or use .npy", described())
	case reading == notNumber:
		return 0, fault.New(fault.Argument, "%s is not a number%s", described(), p.advice(r, column))
	case reading == groupedNumber && p.basis == assumed && bytes.Contains(cell, []byte{','}):
		return 0, fault.New(fault.Argument, "%s may have a decimal comma or a thousands separator; set the decimal option to ',' or '.'", described())
	case reading == groupedNumber && p.basis != stated:
		p.grouped.note(described)
	case isLong(value) && isRounded(cell, value):
		p.rounded.note(described)
	}
	return value, nil
}

// advice names the options that could get past a cell that is not a number.
func (p *parser) advice(r record, column int) string {
	cell := r.cells[column]
	switch {
	case kindOf(cell) == number:
		return fmt.Sprintf(" with %q as the decimal mark; correct it, or set the decimal option", p.mark)
	case isAccounting(cell):
		return fmt.Sprintf("; if it is negative, write the minus sign first, or else leave out index %d with the columns option", column)
	case p.width == 1 && bytes.ContainsAny(cell, ",;\t|: "):
		return "; if it is several cells, set the delimiter option"
	}
	advice := fmt.Sprintf("; correct it, or leave out index %d with the columns option", column)
	switch {
	case r.line != p.start:
	case p.names == nil:
		advice += ", or set the header option if the line names the columns"
	case !p.chosen && !slices.ContainsFunc(r.cells, func(c []byte) bool { return kindOf(c) == number }):
		advice += fmt.Sprintf(", or set the skip-rows option to %d if the line is not data", r.line)
	}
	return advice
}

func (p *parser) ragged(r record) error {
	cells, advice := len(r.cells), ""
	if cells > p.width {
		cells = r.filled()
	}
	switch {
	case p.delimiter == ',' && cells+p.width == 3 && kindOf(bytes.TrimSpace(r.text)) == number:
		advice = "; if the table is one column with decimal commas, set the decimal option to ','"
	case r.line == p.start:
		advice = fmt.Sprintf("; if it is a title, set the skip-rows option to %d", r.line) + rowNamesAdvice(cells, p.width)
	}
	return fault.New(fault.Shape, "line %d has %s where the table has %d: %s%s", r.line, plural(cells, "cell"), p.width, r.quoted(), advice)
}
