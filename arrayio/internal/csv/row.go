package csv

import (
	"bytes"
	"slices"
	"strings"
	"unicode"
)

// row is a record of the sample, with what each of its cells looks like.
type row struct {
	record
	kinds   []kind
	count   [word + 1]int // of each kind
	comment bool
}

func newRow(from record, delimiter byte, textFirst bool) row {
	r := row{record: from, comment: from.isComment(textFirst)}
	r.cells = slices.Clone(r.cells)
	if r.comment { // which is how numpy.savetxt writes a header
		if r.cells[0] = bytes.TrimLeft(r.cells[0], "# \t"); delimiter == spaces && len(r.cells[0]) == 0 && len(r.cells) > 1 {
			r.cells = r.cells[1:]
		}
	}
	r.kinds = make([]kind, len(r.cells))
	for i, cell := range r.cells {
		r.kinds[i] = kindOf(cell)
		r.count[r.kinds[i]]++
	}
	return r
}

// numerals counts the cells that look like data.
func (r row) numerals() int { return r.count[number] + r.count[figure] }

func (r row) isNumeric() bool { return !r.comment && r.count[number] > 0 && r.count[word] == 0 }

func (r row) isMostlyWords() bool { return r.count[word] > r.numerals() }

// lacksValues reports whether r's cells in the given columns are all missing
// values. Dashes are not that: they are a row of units that has none to give.
func (r row) lacksValues(columns []int) bool {
	return !slices.ContainsFunc(columns, func(c int) bool {
		return c >= len(r.cells) || r.kinds[c] != missing || string(r.cells[c]) == "-"
	})
}

// named counts the cells that are not empty.
func (r row) named() (n int) {
	for _, cell := range r.cells {
		n += min(len(cell), 1)
	}
	return n
}

func (r row) hasDigitsThroughout() bool {
	return !slices.ContainsFunc(r.cells[:r.filled()], func(cell []byte) bool { return !bytes.ContainsAny(cell, "0123456789") })
}

// isData reports whether r is plainly data: numbers and no words, or a row of the
// table with words only in columns that are not loaded.
func (r row) isData(width int, columns []int) bool {
	if r.comment || r.numerals() == 0 {
		return false
	}
	if !r.fits(width) {
		return r.isNumeric()
	}
	return !slices.ContainsFunc(columns, func(c int) bool { return c < len(r.kinds) && r.kinds[c] == word })
}

// canName reports whether r has a name for most columns of a table, or for all but
// the first, which is how an index is saved.
func (r row) canName(width int) bool {
	named := r.named()
	return r.fits(width) && r.count[word] > 0 && (2*named > width || named == width-1 && len(r.cells[0]) == 0)
}

// isPlainlyHeader reports whether r, which can name a table's columns, could not as
// well be flawed data, such as "5 kg" or "n.a.,n.a.".
func (r row) isPlainlyHeader(width int) bool {
	if r.comment || r.count[word] < r.named() || !bytes.ContainsFunc(r.text, unicode.IsLetter) {
		return false
	}
	if width == 1 {
		return !r.hasDigitsThroughout()
	}
	return len(slices.Compact(r.names())) > 1 || r.named() == 1
}

// startsQuoted reports whether r's first cell is in quotes.
func (r row) startsQuoted() bool { return trim(r.text)[0] == '"' }

// names returns the text of r's cells, up to the last that is not empty.
func (r row) names() []string {
	names := make([]string, r.filled())
	for i := range names {
		names[i] = strings.TrimSpace(strings.ReplaceAll(decode(r.cells[i]), `""`, `"`))
	}
	return names
}
