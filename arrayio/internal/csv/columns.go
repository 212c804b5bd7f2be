package csv

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/weft/weft/internal/sys/fault"
)

// chooseColumns returns the positions of the chosen columns, or of all if none is.
// A row has the given number of cells, of which those past width look empty.
func chooseColumns(chosen []any, names []string, width, cells int) ([]int, error) {
	if len(chosen) == 0 {
		all := make([]int, width)
		for i := range all {
			all[i] = i
		}
		return all, nil
	}
	columns := make([]int, len(chosen))
	for i, column := range chosen {
		var err error
		switch column := column.(type) {
		case string:
			columns[i], err = columnNamed(column, names)
		case int:
			columns[i], err = columnAt(column, width, cells)
		}
		if err != nil {
			return nil, err
		}
	}
	return columns, nil
}

func columnAt(index, width, cells int) (int, error) {
	switch {
	case index < -width || index >= cells:
		return 0, fault.New(fault.Argument, "there is no column with index %d: the table has %s, counted from 0", index, plural(width, "column"))
	case index < 0:
		return index + width, nil
	}
	return index, nil
}

func columnNamed(name string, names []string) (int, error) {
	found := matches(name, names)
	switch len(found) {
	case 0:
		return 0, fault.New(fault.Argument, "no column is named %q; the names are %s", name, list(names))
	case 1:
		return found[0], nil
	}
	return 0, fault.New(fault.Argument, "the columns with indices %d and %d are both named %q; choose one by its index", found[0], found[1], name)
}

// matches returns where name is among names, in another letter case if need be.
func matches(name string, names []string) []int {
	var exact, folded []int
	name = strings.TrimSpace(name)
	for i, candidate := range names {
		if candidate == name {
			exact = append(exact, i)
		} else if strings.EqualFold(candidate, name) {
			folded = append(folded, i)
		}
	}
	if exact != nil {
		return exact
	}
	return folded
}

func list(names []string) string {
	const most = 12
	var quoted []string
	for _, name := range names[:min(len(names), most)] {
		quoted = append(quoted, quote(name))
	}
	if len(names) > most {
		quoted = append(quoted, "…")
	}
	return strings.Join(quoted, ", ")
}

// headerNaming returns the row that has the names among the chosen columns, or
// none if no column is chosen by name. It prefers a row as wide as the table.
func (sm *sample) headerNaming(chosen []any) (int, error) {
	var wanted []string
	for _, column := range chosen {
		if name, ok := column.(string); ok {
			wanted = append(wanted, name)
		}
	}
	if wanted == nil {
		return none, nil
	}
	header := none
	for i, r := range sm.rows {
		names := r.names()
		hasAll := !slices.ContainsFunc(wanted, func(name string) bool { return matches(name, names) == nil })
		if hasAll && (header == none || !sm.rows[header].canName(sm.width) && r.canName(sm.width)) {
			header = i
		}
		if r.isNumeric() {
			break // only now, since a header of years looks like data
		}
	}
	if header != none {
		return header, nil
	}
	data := slices.IndexFunc(sm.rows, func(r row) bool { return r.isData(sm.width, nil) })
	if data < 0 {
		data = len(sm.rows)
	}
	if header = sm.likeliestHeader(data); header == none {
		return none, fault.New(fault.Argument, "no header has a column named %q; choose columns by index", wanted[0])
	}
	return header, nil // it lacks a name, as choosing the columns will say
}

// numbered returns the first position of each name that reads as an integer, by its value.
func numbered(names []string) map[int]int {
	positions := make(map[int]int)
	for i, name := range slices.Backward(names) {
		if n, err := strconv.Atoi(name); err == nil {
			positions[n] = i
		}
	}
	return positions
}

// numberedHeader returns the row in which names that are numbers would be, or none. That is
// the first to fill half the table's width, unless it only groups a row of labels below it.
func (sm *sample) numberedHeader() int {
	first := slices.IndexFunc(sm.rows, func(r row) bool { return !r.comment && r.fits(sm.width) && 2*r.named() >= sm.width })
	if first == none {
		return none
	}
	if n := slices.IndexFunc(sm.rows[first:], func(r row) bool { return r.numerals() > 0 }); n > 0 && mayBeLabels(sm.rows[first+n], sm.rows[first+n+1:]) {
		return first + n
	}
	return first
}

// numbersAsNames returns the chosen columns, with a string for each number that is
// a name. A number is an index wherever it can be. One that cannot, such as 2019 in
// a table of three columns, is looked for in the header, which may be none if it
// is not known yet. If the header has all the numbers of such a list, all are names.
func (sm *sample) numbersAsNames(o Options, header int) ([]any, error) {
	sure := header != none || o.assertsHeader()
	if header == none {
		header = sm.numberedHeader()
	}
	if header == none || o.deniesHeader() || len(o.Columns) == 0 {
		return o.Columns, nil
	}
	r := sm.rows[header]
	names := r.names()
	positions := numbered(names)
	mixed, allNames := slices.Clone(o.Columns), slices.Clone(o.Columns)
	hasName, hasIndex := false, false
	for i, column := range o.Columns {
		n, isNumber := column.(int)
		if !isNumber {
			continue
		}
		at, isName := positions[n]
		if !isName {
			hasIndex = true
			continue
		}
		allNames[i] = names[at]
		if _, err := columnAt(n, sm.width, sm.cells); err == nil {
			continue
		} else if !sure && !r.isMostlyWords() {
			return nil, fmt.Errorf("%w; if line %d names the columns, set the header option", err, r.line)
		}
		mixed[i], hasName = names[at], true
	}
	if hasName && !hasIndex {
		return allNames, nil
	}
	return mixed, nil
}

// reportShadowedName warns of an index that is also the name of another column.
func (t top) reportShadowedName(warn func(string)) {
	names := t.names()
	positions := numbered(names)
	for i, column := range t.chosen {
		index, isIndex := column.(int)
		if !isIndex {
			continue
		}
		if at, isName := positions[index]; isName && at != t.columns[i] {
			warn(fmt.Sprintf("took %d in the columns option for an index; for the column with that name, write %q with its quotes, or %d", index, names[at], at))
			return
		}
	}
}
