package csv

import (
	"bytes"
	"io"
	"slices"

	"github.com/weft/weft/arrayio/internal/source"
	"github.com/weft/weft/internal/sys/fault"
	"github.com/weft/weft/internal/sys/hostmem"
)

const (
	// blockSize keeps a block and its values in a core's own cache.
	blockSize = 256 << 10

	// A sample is a block, or more if that has fewer lines than this.
	minSampleLines = 8
)

// blocks hands out text in pieces that can be parsed on their own.
type blocks struct {
	r     io.Reader
	held  []byte // read, and not yet handed out
	line  int    // of held[0]
	ended bool
}

// fill reads until size bytes are held or the text ends, which it then does in "\n".
func (b *blocks) fill(size int) error {
	held := len(b.held)
	if b.ended || held >= size {
		return nil
	}
	if err := hostmem.Check(int64(size)); err != nil {
		return err
	}
	b.held = slices.Grow(b.held, size-held)
	n, err := source.ReadUpTo(b.r, b.held[held:size])
	b.held, b.ended = b.held[:held+n], held+n < size && err == nil
	if b.ended && len(b.held) > 0 && b.held[len(b.held)-1] != '\n' {
		b.held = append(b.held, '\n')
	}
	return err
}

// gather reads until measure finds a start of the held text that will do, and
// returns its length. At the end of the text, all of it will do.
func (b *blocks) gather(measure func(held []byte) int) (int, error) {
	for size := blockSize; ; size *= 2 {
		if err := b.fill(size); err != nil || b.ended {
			return len(b.held), err
		}
		if n := measure(b.held); n > 0 {
			return n, nil
		}
		if size >= maxRowBytes {
			return 0, fault.New(fault.Argument, "the row at line %d exceeds the limit of %s, or has a quote that is never closed", b.line, fault.Bytes(maxRowBytes))
		}
	}
}

// sample returns the first lines, without consuming them.
func (b *blocks) sample() ([]byte, error) {
	n, err := b.gather(func(held []byte) int {
		if countLines(held) < minSampleLines && len(held) < maxRowBytes {
			return 0
		}
		return bytes.LastIndexByte(held, '\n') + 1
	})
	return b.held[:n], err
}

// skipTo drops the lines before the given one.
func (b *blocks) skipTo(line int) error {
	for b.line < line && !b.exhausted() {
		var found bool
		if _, b.held, found = bytes.Cut(b.held, []byte{'\n'}); found {
			b.line++
		} else if err := b.fill(blockSize); err != nil {
			return err
		}
	}
	return nil
}

func (b *blocks) exhausted() bool { return b.ended && len(b.held) == 0 }

// next returns a splitter for some whole records. It keeps spare for later text.
func (b *blocks) next(delimiter byte, spare []byte) (splitter, error) {
	n, err := b.gather(func(held []byte) int { return wholeRecords(held, delimiter) })
	if err != nil {
		return splitter{}, err
	}
	block := splitter{text: b.held[:n], delimiter: delimiter, line: b.line}
	b.held, b.line = append(spare[:0], b.held[n:]...), b.line+countLines(block.text)
	return block, nil
}
