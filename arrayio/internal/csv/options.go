// Package csv reads and writes tables of numbers as delimited text.
//
// Reading has three stages. The text is brought to UTF-8 with plain line ends. A
// sample from its start gives the dialect: the delimiter, where the data begins,
// the columns and the notation of numbers. The rest is then cut into blocks of
// whole rows, which are parsed on all cores and checked against that dialect, so
// that a sample that misled gives an error and never a wrong value.
//
// It may import arrayio's decimal, source and stored, and internal/ir and internal/sys.
package csv

import (
	"strings"
	"unicode"

	"github.com/weft/weft/internal/sys/fault"
)

const (
	maxRowBytes = 64 << 20
	maxColumns  = 1 << 20
)

// Options holds what the user said about a file. A zero field is worked out.
// Package arrayio documents each.
type Options struct {
	Tabs      bool // the format is TSV
	Delimiter rune
	Decimal   rune
	Header    *bool
	SkipRows  int
	MaxRows   int
	Columns   []any
}

func (o Options) check() error {
	switch d := o.Delimiter; {
	case d != 0 && !canDelimit(d):
		return fault.New(fault.Argument, "%q cannot be the delimiter: it must be ASCII, and no letter, quote, line end or part of a number", d)
	case o.Decimal != 0 && o.Decimal != '.' && o.Decimal != ',':
		return fault.New(fault.Argument, "the decimal mark must be '.' or ',', not %q", o.Decimal)
	case o.SkipRows < 0 || o.MaxRows < 0:
		return fault.New(fault.Argument, "a number of rows cannot be %d", min(o.SkipRows, o.MaxRows))
	}
	for _, column := range o.Columns {
		switch column.(type) {
		case int:
		case string:
			if o.deniesHeader() {
				return fault.New(fault.Argument, "column %q cannot be chosen by name without a header", column)
			}
		default:
			return fault.New(fault.Argument, "a column is chosen by a string or an int, not by %T", column)
		}
	}
	return nil
}

func canDelimit(r rune) bool {
	return 0 < r && r <= unicode.MaxASCII && !unicode.IsLetter(r) && !strings.ContainsRune("0123456789+-.\"\r\n", r)
}

func (o Options) deniesHeader() bool  { return o.Header != nil && !*o.Header }
func (o Options) assertsHeader() bool { return o.Header != nil && *o.Header }

// usualDelimiter is the one to write, and to read where the text shows none.
func (o Options) usualDelimiter() byte {
	switch {
	case o.Delimiter != 0:
		return byte(o.Delimiter)
	case o.Tabs:
		return '\t'
	case o.Decimal == ',':
		return ';'
	}
	return ','
}
