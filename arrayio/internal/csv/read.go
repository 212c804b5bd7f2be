package csv

import (
	"bytes"
	"cmp"
	"fmt"
	"math"
	"runtime"

	"github.com/weft/weft"
	"github.com/weft/weft/arrayio/internal/source"
	"github.com/weft/weft/arrayio/internal/stored"
	"github.com/weft/weft/internal/sys/fault"
	"github.com/weft/weft/internal/sys/hostmem"
)

// maxParsers is more than one reader can keep busy.
const maxParsers = 16

// Read reads a table as a float64 array with two axes. It needs twice the array's
// memory, since it learns the number of rows only at the end, and never holds more
// than a few blocks of the text.
func Read(rt *weft.Runtime, src *source.Source, o Options, warn func(string)) (*weft.Array, error) {
	if err := o.check(); err != nil {
		return nil, err
	}
	text, err := plainText(src)
	if err != nil {
		return nil, err
	}
	b := &blocks{r: text, line: 1}
	var warnings []string // held back, so that a failure is all that the user sees
	d, err := sniff(b, o, func(warning string) { warnings = append(warnings, warning) })
	if err != nil {
		return nil, err
	}
	t := &table{maxRows: cmp.Or(o.MaxRows, math.MaxInt), limit: stored.MemoryLimit(rt)}
	t.blank = d.blankAbove
	defer func() { hostmem.Return(t.size) }()
	if err := t.parse(b, d); err != nil {
		return nil, err
	}
	x := weft.FromRaw(rt, weft.Float64, []int{t.rows, len(d.columns)}, t.copyTo)
	if x.Err() == nil {
		for _, warning := range warnings {
			warn(warning)
		}
		t.report(warn)
	}
	return x, x.Err()
}

// table gathers the parsed blocks, in order.
type table struct {
	maxRows int
	limit   int64

	parts [][]byte
	size  int64 // of the parts, reserved from the host's budget
	rows  int
	oddities
}

// job is a parser at work on a block.
type job struct {
	*parser
	done chan struct{}
}

// parse reads blocks while parsers work on the earlier ones.
func (t *table) parse(b *blocks, d *dialect) error {
	var jobs []job
	defer func() {
		for _, j := range jobs {
			<-j.done
		}
	}()
	var readErr error
	idle := &parser{dialect: d}
	for depth := min(2*runtime.GOMAXPROCS(0), maxParsers); t.rows < t.maxRows; {
		if len(jobs) < depth && readErr == nil && !b.exhausted() {
			if idle.block, readErr = b.next(d.delimiter, idle.block.text); readErr == nil {
				jobs, idle = append(jobs, start(idle)), &parser{dialect: d}
			}
			continue
		}
		if len(jobs) == 0 {
			return readErr
		}
		<-jobs[0].done
		idle, jobs = jobs[0].parser, jobs[1:]
		if err := t.add(idle); err != nil {
			return err
		}
	}
	return nil
}

func start(p *parser) job {
	j := job{p, make(chan struct{})}
	go func() {
		defer close(j.done)
		p.parse(math.MaxInt)
	}()
	return j
}

// add takes what p has parsed, or as much of it as is wanted.
func (t *table) add(p *parser) error {
	if wanted := t.maxRows - t.rows; p.rows >= wanted {
		p.parse(wanted) // again, to forget what it found beyond them
	}
	t.rows += p.rows
	if p.err != nil {
		return t.explain(p)
	}
	if err := t.reserve(int64(len(p.values))); err != nil {
		return err
	}
	t.parts = append(t.parts, bytes.Clone(p.values))
	t.take(&p.oddities, p.rows > 0)
	return nil
}

// explain returns p's error, with the way past it if it looks like a footer.
func (t *table) explain(p *parser) error {
	if t.rows == 0 || !p.footer {
		return p.err
	}
	return fmt.Errorf("%w; if the table ends above that line, set the max-rows option to %d", p.err, t.rows)
}

func (t *table) reserve(size int64) error {
	if t.size+size > t.limit {
		return fault.New(fault.OutOfMemory, "out of memory: the first %d rows exceed the limit of %s", t.rows, fault.Bytes(t.limit))
	}
	// The array will need as much again as the parts, so stop when it could not be had.
	if err := hostmem.Check(t.size + 2*size); err != nil {
		return err
	}
	if !hostmem.Reserve(size) {
		return hostmem.Exceeded(size)
	}
	t.size += size
	return nil
}

func (t *table) copyTo(data []byte) error {
	for _, part := range t.parts {
		data = data[copy(data, part):]
	}
	return nil
}
