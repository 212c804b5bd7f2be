package csv

import (
	"fmt"
	"strconv"
)

// tally counts one kind of oddity and describes the first, so that a million
// empty cells make one warning.
type tally struct {
	count int
	first string
}

func (t *tally) note(describe func() string) {
	if t.count++; t.count == 1 {
		t.first = describe()
	}
}

// take moves what later has counted into t.
func (t *tally) take(later *tally) {
	if t.count == 0 {
		t.first = later.first
	}
	t.count += later.count
	*later = tally{}
}

// report warns if there is anything to say. The format's verb takes the count,
// with its noun.
func (t tally) report(warn func(string), format, noun string) {
	where := ", at "
	if t.count > 1 {
		where = ", the first at "
	}
	if t.count > 0 {
		warn(fmt.Sprintf(format, plural(t.count, noun)) + where + t.first)
	}
}

func plural(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}

// oddities is all that a stretch of rows gives cause to warn of.
type oddities struct {
	missing, grouped, rounded, totals, comments tally

	blank    tally // rows of empty cells, and empty lines that a row follows
	trailing tally // empty lines that none has followed yet, and that do no harm
}

// take adds the oddities of the next stretch, and clears them.
func (o *oddities) take(next *oddities, hasRows bool) {
	o.missing.take(&next.missing)
	o.grouped.take(&next.grouped)
	o.rounded.take(&next.rounded)
	o.totals.take(&next.totals)
	o.comments.take(&next.comments)
	if hasRows || next.blank.count > 0 {
		o.blank.take(&o.trailing)
	}
	o.blank.take(&next.blank)
	o.trailing.take(&next.trailing)
}

func (o *oddities) report(warn func(string)) {
	o.comments.report(warn, "skipped %s", "comment line")
	o.blank.report(warn, "skipped %s", "blank line")
	o.missing.report(warn, "read %s as NaN", "missing value")
	o.grouped.report(warn, "took the separator in %s for thousands", "number")
	o.rounded.report(warn, "rounded %s that float64 cannot hold", "integer")
	o.totals.report(warn, "read %s of totals as data", "row")
}
