package csv

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
)

// rowNames says whether a table's first column names its rows, and is no data.
// R's write.table leaves that column out of the header, and quotes every name:
//
//	"mpg" "cyl"
//	"Fiat 128" 32.4 4
//
// Its write.csv, and pandas, give the column an empty name instead.
type rowNames uint8

const (
	noRowNames     rowNames = iota
	likelyRowNames          // the header might instead lack another name, or be a title
	quotedRowNames          // which leave no doubt
)

// findRowNames returns the header of a table whose rows have names, or none. If that
// header is one name short it gets an empty first cell, which puts each name above its column.
func (sm *sample) findRowNames(o Options) (header int, found rowNames) {
	if o.deniesHeader() || sm.width < 2 {
		return none, noRowNames
	}
	for i, r := range sm.rows {
		short, emptyCorner := len(r.cells) == sm.cells-1, len(r.cells) == sm.cells && len(r.cells[0]) == 0
		if r.comment {
			continue
		}
		if (short || emptyCorner) && r.named() == sm.width-1 {
			if found = sm.rowNamesBelow(i, short, o); found != noRowNames {
				if short {
					sm.rows[i].cells = slices.Insert(r.cells, 0, nil)
					sm.rows[i].kinds = slices.Insert(r.kinds, 0, missing)
				}
				return i, found
			}
		}
		if len(r.cells) == sm.cells && (r.numerals() > 0 || r.named() == sm.width) {
			break // the data has begun, or every column has a name
		}
	}
	return none, noRowNames
}

// sentence matches a title such as "Test results", whose words are no names of columns.
var sentence = regexp.MustCompile(`^\s*\p{Lu}\p{Ll}+ \p{Ll}`)

// rowNamesBelow judges the first column below a row that may name all the other columns.
func (sm *sample) rowNamesBelow(header int, short bool, o Options) rowNames {
	head := sm.rows[header]
	rows := slices.DeleteFunc(slices.Clone(sm.rows[header+1:]), func(r row) bool { return r.comment || len(r.cells) != sm.cells })
	if len(rows) == 0 || !slices.ContainsFunc(rows[0].kinds[1:sm.width], func(k kind) bool { return k != word }) {
		return noRowNames // the next row is the header
	}
	all := func(holds func(row) bool) bool {
		return !slices.ContainsFunc(rows, func(r row) bool { return !holds(r) })
	}
	quoted := head.startsQuoted() && all(func(r row) bool { return r.startsQuoted() && bytes.Count(r.text, []byte{'"'}) < 2*sm.cells })
	areText := rows[0].kinds[0] != missing && all(func(r row) bool { return r.kinds[0] != number })
	areCounted := len(rows) > 1 && (countsFrom(0, rows) || countsFrom(1, rows))
	areStated := o.assertsHeader() && all(func(r row) bool { return leadingDigits(string(r.cells[0])) == len(r.cells[0]) })
	switch {
	case quoted && (short || areText):
		return quotedRowNames
	case areText && !short && len(o.Columns) == 0 && mayBeLabels(head, rows):
		return likelyRowNames
	case head.numerals() > 0 && !o.assertsHeader(), mayBeLabels(rows[0], rows[1:]) && !areCounted:
		return noRowNames
	case short && sm.width == 2:
		// One word above two columns is as often a title, or the name of numbers such as 1,5.
		if len(o.Columns) == 0 && (areText || areCounted && o.assertsHeader() && sm.delimiter != ',') {
			return likelyRowNames
		}
	case areText, short && (areStated || areCounted && !sentence.Match(head.text)):
		return likelyRowNames // but numbers under an empty name are data like any other
	}
	return noRowNames
}

func (t top) reportRowNames(warn func(string)) {
	if t.rowNames != likelyRowNames {
		return
	}
	line := t.rows[t.header].line
	warn(fmt.Sprintf("took column 1 for the rows' names, since line %d (%s) has a name for each of the others; if that line is no header, set the skip-rows option to %[1]d",
		line, t.rows[t.header].quoted()))
}

// rowNamesAdvice ends a message about a line of the given length above the data.
func rowNamesAdvice(cells, width int) string {
	if cells != width-1 || cells < 2 {
		return ""
	}
	return "; if the first column holds the rows' names, set the header option"
}
