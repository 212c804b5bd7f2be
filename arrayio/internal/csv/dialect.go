package csv

import (
	"bytes"
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/weft/weft/internal/sys/fault"
)

const (
	// maxSkip is more lines than any file has, and leaves room to count them.
	maxSkip = math.MaxInt / 2

	// Text has no zero byte among its first textProbe.
	textProbe = 4 << 10
)

// dialect is all that a parser needs to know about a file.
type dialect struct {
	delimiter byte
	notation
	start   int      // the line where the data begins
	width   int      // the cells in a row, less any empty ones at the end
	names   []string // from the header, if there is one
	columns []int    // those that are loaded, in order
	chosen  bool     // they are not simply all, and the others may hold text

	blankAbove tally // the blank lines above the data that could have been rows of it
}

// sniff works out the dialect from the first lines of b, and moves b to the data.
func sniff(b *blocks, o Options, warn func(string)) (*dialect, error) {
	text, err := preface(b, &o)
	if err != nil {
		return nil, err
	}
	t, err := findTop(takeSample(text, b.line, o), o)
	if err != nil {
		return nil, err
	}
	d := &dialect{
		delimiter:  t.delimiter,
		start:      t.rows[t.data].line,
		width:      max(t.width, slices.Max(t.columns)+1),
		names:      t.names(),
		columns:    t.columns,
		chosen:     len(o.Columns) > 0 || t.rowNames != noRowNames,
		blankAbove: t.blankAbove(),
	}
	if err := cmp.Or(t.checkHeader(), t.checkSplitNumbers(o)); err != nil {
		return nil, err
	}
	t.report(o, warn)
	if d.width < t.cells && t.header == none && !d.chosen {
		warn(fmt.Sprintf("ignored %s at the end of each row", plural(t.cells-d.width, "empty cell")))
	}
	d.findNotation(t.body(), o, warn)
	return d, b.skipTo(d.start)
}

// preface skips the lines that the options name, and one that declares the
// delimiter, and returns a sample of what follows.
func preface(b *blocks, o *Options) ([]byte, error) {
	if err := b.fill(textProbe); err != nil {
		return nil, err
	}
	if bytes.IndexByte(b.held, 0) >= 0 {
		return nil, fault.New(fault.Unsupported, "it is neither text nor a binary format that weft knows: it contains NUL characters")
	}
	if err := b.skipTo(b.line + min(o.SkipRows, maxSkip)); err != nil {
		return nil, err
	}
	text, err := b.sample()
	if err != nil {
		return nil, err
	}
	if declared, ok := declaredDelimiter(text); ok {
		o.Delimiter = cmp.Or(o.Delimiter, declared)
		_, text, _ = bytes.Cut(text, []byte{'\n'})
		err = b.skipTo(b.line + 1)
	}
	return text, err
}

// place names a cell for a message. Lines and columns count from 1, as in an editor.
func (d *dialect) place(line, column int) string {
	if column < len(d.names) && d.names[column] != "" {
		return fmt.Sprintf("line %d, column %d (%s)", line, column+1, quote(d.names[column]))
	}
	return fmt.Sprintf("line %d, column %d", line, column+1)
}

// quote makes text from a file safe and short enough for a message.
func quote(text string) string {
	if short := fmt.Sprintf("%.40s", text); len(short) < len(text) {
		text = short + "…"
	}
	return fmt.Sprintf("%q", text)
}

func (r record) quoted() string { return quote(decode(bytes.TrimSpace(r.text))) }
