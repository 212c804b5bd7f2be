package csv

import (
	"bytes"
	"slices"
	"strconv"
)

// mayBeLabels reports whether the first row of a table with no header looks like one
// after all. pandas labels columns 0, 1, 2 by default, and people label them with years.
//
// Data often starts with 0 or with 0,1 too, so those need a second sign: an index
// beside the table, or values below them that are of another kind or size.
func mayBeLabels(first row, below []row) bool {
	start := slices.Index(first.kinds, number) // what comes before it heads an index
	if start < 0 {
		return false
	}
	labels := first.integers(start)
	emptyCorner := start > 0 && first.named() == first.filled()-start
	switch {
	case labels == nil:
		return false
	case emptyCorner && (labels[0] == 0 && spacing(labels) == 1 || len(below) > 1 && countsFrom(0, below)):
		return true
	case len(below) == 0:
		return false
	case first.startsQuoted() && start == 0 && !slices.ContainsFunc(below, row.startsQuoted):
		return true
	}
	step := spacing(labels)
	if continues(labels, start, below) {
		return false
	}
	if n := len(labels); labels[0] == 0 && step == 1 {
		return n > 2 || (n == 2 || start == 0) && (anyColumnLacksIntegers(start, n, below) || standApart(labels, start, below))
	}
	areYears := 1800 <= labels[0] && labels[len(labels)-1] <= 2200
	return areYears && (len(labels) == 2 && step == 1 || len(labels) > 2 && step > 0)
}

// integers returns r's cells from start on, or nil unless all are plain integers.
func (r row) integers(start int) (values []int) {
	for _, cell := range r.cells[min(start, r.filled()):r.filled()] {
		n, err := strconv.Atoi(string(cell))
		if err != nil || strconv.Itoa(n) != string(cell) {
			return nil
		}
		values = append(values, n)
	}
	return values
}

// spacing returns the even step between values, or 0. That of a single value is 1.
func spacing(values []int) int {
	if len(values) == 1 {
		return 1
	}
	step := values[1] - values[0]
	for i := 2; i < len(values); i++ {
		if values[i]-values[i-1] != step {
			return 0
		}
	}
	return step
}

// continues reports whether the rows go on from first at an even pace, as 3,4,5 and
// 6,7,8 do from 0,1,2. One row shows that only if it counts on from first's end.
func continues(first []int, start int, rows []row) bool {
	pace := len(first)
	for i, r := range rows {
		values := r.integers(start)
		if len(values) != len(first) {
			return false
		}
		if i == 0 && len(rows) > 1 {
			pace = values[0] - first[0]
		}
		if !slices.EqualFunc(first, values, func(a, b int) bool { return b == a+(i+1)*pace }) {
			return false
		}
	}
	return true
}

// standApart reports whether each label is further below its column of integers
// than those are spread, as 0 is from 170, 182, 165 and 174.
func standApart(labels []int, start int, rows []row) bool {
	const fewest = 4 // cells that show a spread
	columns := make([][]int, len(labels))
	for _, r := range rows {
		values := r.integers(start)
		if len(values) != len(labels) {
			return false
		}
		for i, v := range values {
			columns[i] = append(columns[i], v)
		}
	}
	return len(rows)*len(labels) >= fewest && slices.EqualFunc(labels, columns, func(label int, column []int) bool {
		least := slices.Min(column)
		return least-label > slices.Max(column)-least+1
	})
}

// countsFrom reports whether the first cells of rows are n, n+1 and so on.
func countsFrom(n int, rows []row) bool {
	for i, r := range rows {
		if string(r.cells[0]) != strconv.Itoa(n+i) {
			return false
		}
	}
	return true
}

// anyColumnLacksIntegers reports whether one of n columns from start on has values, and
// none that is written as an integer. pandas writes a whole float as 2.0, so that
// a bare 0 above such a column is out of place.
func anyColumnLacksIntegers(start, n int, rows []row) bool {
	for column := start; column < start+n; column++ {
		hasValue := func(r row) bool { return column < len(r.cells) && r.kinds[column] != missing }
		hasInteger := func(r row) bool { return hasValue(r) && len(bytes.TrimLeft(r.cells[column], "-0123456789")) == 0 }
		if slices.ContainsFunc(rows, hasValue) && !slices.ContainsFunc(rows, hasInteger) {
			return true
		}
	}
	return false
}
