package csv

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"

	"github.com/weft/weft/internal/sys/fault"
)

const none = -1

// top is the part of a sample above the data: titles, column names and units.
type top struct {
	*sample
	header   int  // the row of names, or none
	sure     bool // the options or the rows' names point to that row
	data     int  // the first row of data
	rowNames rowNames
	chosen   []any // the columns that the options choose, with each name as a string
	columns  []int // the positions of those that are loaded
}

// findTop tells the data from what is above it. Where it is in doubt it takes a
// row for data, so that the parser refuses it and the user decides.
func findTop(sm *sample, o Options) (top, error) {
	t := top{sample: sm}
	if err := t.findColumns(o); err != nil {
		return top{}, cmp.Or(sm.err, sm.lacksRows(none), err)
	}
	if o.deniesHeader() {
		t.data = sm.skipComments(0)
	} else if t.data = sm.firstData(t.header, t.columns); t.header == none {
		t.header = sm.likeliestHeader(t.data)
	}
	if t.header == none && o.assertsHeader() && t.data < len(sm.rows) {
		t.header, t.data = t.data, sm.firstData(t.data, t.columns)
	}
	if t.data == len(sm.rows) {
		return top{}, sm.noData(t.header)
	}
	return t, nil
}

// findColumns settles which columns are loaded. That finds the header too, if
// columns are chosen by name or the rows have names.
func (t *top) findColumns(o Options) (err error) {
	aboveNames, evidence := t.findRowNames(o)
	if t.chosen, err = t.numbersAsNames(o, aboveNames); err != nil {
		return err
	}
	if t.header, err = t.headerNaming(t.chosen); err != nil {
		return err
	}
	if t.header == none || t.header == aboveNames {
		t.header, t.rowNames = aboveNames, evidence
	}
	t.sure = t.header != none || o.assertsHeader()
	t.columns, err = chooseColumns(t.chosen, t.names(), t.width, t.cells)
	if t.rowNames != noRowNames && len(t.chosen) == 0 {
		t.columns = t.columns[1:]
	}
	return err
}

func (t top) names() []string {
	if t.header == none {
		return nil
	}
	return t.rows[t.header].names()
}

// body returns the rows of data.
func (t top) body() []row {
	return slices.DeleteFunc(slices.Clone(t.rows[t.data:]), func(r row) bool { return r.comment })
}

// adjacent returns the row on the line before the data, unless there is none or
// it is a comment.
func (t top) adjacent() (row, bool) {
	if t.data == 0 {
		return row{}, false
	}
	r := t.rows[t.data-1]
	return r, !r.comment && r.line+countLines(r.text) == t.rows[t.data].line
}

func (sm *sample) skipComments(i int) int {
	for i < len(sm.rows) && sm.rows[i].comment {
		i++
	}
	return i
}

// firstData returns the first row of data below header, which may be none. It
// finds a row that is plainly data, and then takes in the doubtful ones above it.
func (sm *sample) firstData(header int, columns []int) int {
	plain := header + 1
	for plain < len(sm.rows) && !sm.rows[plain].isData(sm.width, columns) {
		plain++
	}
	first, doubtful := plain, 0
	for i := plain - 1; i > header; i-- {
		r := sm.rows[i]
		if r.comment {
			continue
		}
		if doubtful == 0 && r.lacksValues(columns) && (r.count[word] == 0 || header != none || sm.followsHeader(i)) {
			first, plain = i, i
			continue
		}
		if !sm.mayBeData(i, header) {
			break
		}
		first, doubtful = i, doubtful+1
	}
	// One row that is mostly words, with no header above it, is a header itself.
	if doubtful == 1 && plain < len(sm.rows) && header == none && !sm.followsHeader(first) && sm.rows[first].isMostlyWords() {
		return plain
	}
	return first
}

// mayBeData reports whether row i, which is not plainly data, may be data with a flaw.
func (sm *sample) mayBeData(i, header int) bool {
	r := sm.rows[i]
	if r.numerals() > 0 {
		return r.fits(sm.width) || header != none || sm.followsHeader(i)
	}
	// Such as "5 kg" right below "weight".
	return r.hasDigitsThroughout() && sm.followsHeader(i) &&
		sm.rows[i-1].line+1 == r.line && !sm.rows[i-1].hasDigitsThroughout()
}

// followsHeader reports whether a row of nothing but names is anywhere above row i.
func (sm *sample) followsHeader(i int) bool {
	return slices.ContainsFunc(sm.rows[:i], func(r row) bool {
		return !r.comment && r.count[word] == r.named() && r.canName(sm.width)
	})
}

// likeliestHeader returns the row above the given one that can name the columns
// and has most words, or none. Of equals it takes the first, since units come
// below names, except in a single column, where titles look like names too.
func (sm *sample) likeliestHeader(above int) int {
	best := none
	for i, r := range sm.rows[:above] {
		if !r.canName(sm.width) {
			continue
		}
		if best == none || sm.rows[best].comment ||
			!r.comment && (r.count[word] > sm.rows[best].count[word] || sm.width == 1) {
			best = i
		}
	}
	return best
}

// noData explains why no data was found below header, which may be none.
func (sm *sample) noData(header int) error {
	if err := cmp.Or(sm.err, sm.lacksRows(header)); err != nil {
		return err
	}
	last := sm.rows[len(sm.rows)-1]
	return fault.New(fault.Argument, "found no row of numbers up to line %d (%s); if there are some, set the delimiter, columns or skip-rows option",
		last.line, last.quoted())
}

// looseDigit finds a digit that is no part of a name such as x1.
var looseDigit = regexp.MustCompile(`(^|[^\pL\d_])\d`)

// lacksRows returns an error if no delimiter or choice of columns could find a
// number below header, which may be none.
func (sm *sample) lacksRows(header int) error {
	if len(sm.rows) == 0 {
		return fault.New(fault.Argument, "it has no rows")
	}
	// With the wrong delimiter any row looks like one name, so only the first counts as that.
	if first := sm.skipComments(0); first < len(sm.rows) && sm.rows[first].numerals() == 0 && (header == none || sm.width == 1) {
		header = first
	}
	mayHaveNumbers := func(r row) bool { return !r.comment && (r.numerals() > 0 || looseDigit.Match(r.text)) }
	if slices.ContainsFunc(sm.rows[header+1:], mayHaveNumbers) {
		return nil
	}
	last := sm.rows[len(sm.rows)-1]
	return fault.New(fault.Argument, "it has a header but no rows of data: found no row of numbers up to line %d (%s)", last.line, last.quoted())
}

// checkHeader refuses names that do not match the columns below them, which is a
// sign that the cells were split wrongly or that the names are shifted.
func (t top) checkHeader() error {
	r, found := t.adjacent()
	if t.header != none {
		r = t.rows[t.header]
	} else if !found || r.count[word] < 2 || r.numerals() > 0 || t.delimiter == spaces {
		return nil
	}
	if r.fits(t.width) {
		return nil
	}
	return fault.New(fault.Shape, "line %d names %s, but the rows below have %d; to ignore it, set the skip-rows option to %d%s",
		r.line, plural(r.filled(), "column"), t.width, r.line, rowNamesAdvice(r.filled(), t.width))
}

// report warns of each line that was left out, except for a header that could be
// nothing else, and of each guess that the options could overrule.
func (t top) report(o Options, warn func(string)) {
	var skipped tally
	for i, r := range t.rows[:t.data] {
		if i != t.header || !t.sure && !r.isPlainlyHeader(t.width) {
			skipped.note(func() string { return fmt.Sprintf("line %d: %s", r.line, r.quoted()) })
		}
	}
	skipped.report(warn, "skipped %s above the data", "line")
	if rows := t.body(); t.header == none && o.Header == nil && mayBeLabels(rows[0], rows[1:]) {
		warn(fmt.Sprintf("line %d (%s) was read as data; if it names the columns, set the header option", rows[0].line, rows[0].quoted()))
	}
	t.reportRowNames(warn)
	t.reportShadowedName(warn)
}

// blankAbove counts the blank lines above the data. It passes over empty lines that
// only set off a title or start the file, unless the table has one column and no
// header: there an empty line is also how a missing value is written.
func (t top) blankAbove() (blank tally) {
	tableStart := t.rows[t.data].line
	if t.header != none {
		tableStart = t.rows[t.header].line
	} else if t.width == 1 {
		tableStart = 0
	}
	for _, b := range t.blanks {
		if b.line < t.rows[t.data].line && (b.hasCells || b.line > tableStart) {
			blank.note(func() string { return fmt.Sprintf("line %d", b.line) })
		}
	}
	return blank
}
