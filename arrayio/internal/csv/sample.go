package csv

import (
	"bytes"
	"cmp"
)

// maxSampleRows is the most rows of data that the dialect is worked out from.
const maxSampleRows = 1000

// sample is the start of a file, split at one delimiter.
type sample struct {
	delimiter byte
	rows      []row       // without the blank ones
	blanks    []blankLine // in order
	cells     int         // in each of the rows that hold most of the numbers
	width     int         // the same, less the cells at the end that all those leave empty
	err       error       // why the rows stop short of the text, if they do
}

// blankLine is a line with no values.
type blankLine struct {
	line     int
	hasCells bool // it has delimiters, so it is a row whose cells are all empty
}

func newSample(s splitter, o Options) *sample {
	sm := &sample{delimiter: s.delimiter}
	var r record
	wanted := min(cmp.Or(o.MaxRows, maxSampleRows), maxSampleRows) // what follows those may be another table
	if o.assertsHeader() || len(o.Columns) > 0 {
		wanted++ // the header may be numbers
	}
	for rows, numeric := 0, 0; s.more() && rows < maxSampleRows && numeric < wanted; {
		if r, sm.err = s.next(r.cells); sm.err != nil {
			break
		}
		if r.isBlank() {
			sm.blanks = append(sm.blanks, blankLine{r.line, len(r.cells) > 1})
			continue
		}
		added := newRow(r, s.delimiter, len(o.Columns) > 0)
		if sm.rows = append(sm.rows, added); added.comment {
			continue
		}
		if rows++; added.isNumeric() {
			numeric++
		}
	}
	sm.measure()
	return sm
}

// measure sets cells and width.
func (sm *sample) measure() {
	numbers, filled := make(map[int]int), make(map[int]int) // by the length of the row
	for _, r := range sm.rows {
		if n := len(r.cells); !r.comment {
			numbers[n], filled[n] = numbers[n]+r.count[number], max(filled[n], r.filled())
			if sm.cells == 0 || numbers[n] > numbers[sm.cells] {
				sm.cells = n
			}
		}
	}
	sm.width = max(filled[sm.cells], 1)
}

// score is higher the more of the text the delimiter turns into numbers, and the
// more rows it gives the same length. It is 0 unless it gives several columns.
func (sm *sample) score() int64 {
	var rows, covered int64
	for _, r := range sm.rows {
		if len(r.cells) != sm.cells || sm.cells < 2 || r.comment {
			continue
		}
		rows++
		for i, cell := range r.cells {
			if r.kinds[i] == number {
				covered += int64(len(cell))
			}
		}
	}
	return rows * covered
}

// takeSample splits text, which starts at the given line, at the delimiter that
// makes the best table of it.
func takeSample(text []byte, line int, o Options) *sample {
	split := func(delimiter byte) *sample {
		return newSample(splitter{text: text, delimiter: delimiter, line: line}, o)
	}
	best := split(o.usualDelimiter())
	if o.Delimiter != 0 {
		return best
	}
	for _, delimiter := range []byte{'\t', ';', '|', ',', spaces} {
		// Beside decimal commas, a comma delimits only cells that are quoted.
		if delimiter == o.usualDelimiter() || bytes.IndexByte(text, delimiter) < 0 ||
			delimiter == ',' && o.Decimal == ',' && bytes.IndexByte(text, '"') < 0 {
			continue
		}
		toBeat := best.score()
		if delimiter == spaces { // which also pad cells and part words, so they must win clearly
			toBeat *= 4
		}
		if candidate := split(delimiter); candidate.score() > toBeat {
			best = candidate
		}
	}
	return best
}

// declaredDelimiter reads Excel's first line "sep=;", if text starts with one.
func declaredDelimiter(text []byte) (rune, bool) {
	line, _, _ := bytes.Cut(text, []byte{'\n'})
	line = bytes.Trim(line, `"`)
	const key = "sep="
	if len(line) != len(key)+1 || !bytes.EqualFold(line[:len(key)], []byte(key)) {
		return 0, false
	}
	return rune(line[len(key)]), canDelimit(rune(line[len(key)]))
}
