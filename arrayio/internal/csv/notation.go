package csv

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/weft/weft/internal/sys/fault"
)

// notation is how a file writes numbers.
type notation struct {
	mark  byte // the decimal mark
	basis basis
}

// basis is what the choice of a decimal mark rests on.
type basis uint8

const (
	assumed basis = iota // nothing, so that 1,234 cannot be read
	shown                // a cell that can be read only one way
	stated               // the option
)

// findNotation takes the decimal mark that most cells show.
func (d *dialect) findNotation(data []row, o Options, warn func(string)) {
	if o.Decimal != 0 {
		d.notation = notation{byte(o.Decimal), stated}
		return
	}
	var points, commas int
	var doubt string // about the first cell, such as 1.234, whose point could be either
	for _, r := range data {
		for _, column := range d.columns {
			if column >= len(r.cells) || r.kinds[column] != number || !bytes.ContainsAny(r.cells[column], ".,") {
				continue
			}
			_, withPoint := readNumber(r.cells[column], '.')
			_, withComma := readNumber(r.cells[column], ',')
			switch {
			case withComma == notNumber:
				points++
			case withPoint == notNumber:
				commas++
			case withComma == groupedNumber && doubt == "":
				doubt = fmt.Sprintf("%s: %q", d.place(r.line, column), r.cells[column])
			}
		}
	}
	switch {
	case commas > points:
		d.notation = notation{',', shown}
	case points > 0:
		d.notation = notation{'.', shown}
	default:
		// Semicolons come mostly from countries where a point separates thousands.
		if d.notation = (notation{'.', assumed}); doubt != "" && d.delimiter == ';' {
			warn(doubt + " was read with a decimal point; if the point separates thousands, set the decimal option to ','")
		}
	}
}

// checkSplitNumbers refuses rows such as 1,5 or 1 234 that may well be one number
// each, because there is one name above them or the format is TSV.
func (t top) checkSplitNumbers(o Options) error {
	if t.delimiter != ',' && t.delimiter != spaces || t.width < 2 || t.header != none || o.Delimiter != 0 {
		return nil
	}
	above, found := t.adjacent()
	oneName := found && (len(above.cells) == 1 || t.delimiter == spaces)
	isSeveral := func(r row) bool { return kindOf(bytes.TrimSpace(r.text)) != number }
	if !oneName && !o.Tabs || slices.ContainsFunc(t.body(), isSeveral) {
		return nil
	}
	first := t.rows[t.data]
	return fault.New(fault.Argument, "line %d, column 1: %s may be one number or several; set the delimiter option to ';' for one, or to %q for several",
		first.line, first.quoted(), t.delimiter)
}
