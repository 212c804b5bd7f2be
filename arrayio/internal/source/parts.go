package source

import (
	"context"
	"io"

	"github.com/weft/weft/internal/sys/fault"
	"github.com/weft/weft/internal/sys/hostmem"
)

// Part returns a source of the size bytes at offset, or of all from there on if
// size is negative. Parts of a plain file are independent of each other. A stream
// only moves forward, and is its own part.
func (s *Source) Part(ctx context.Context, offset, size int64) (*Source, error) {
	if in := s.input; s.IsFile() {
		if size < 0 {
			size = in.size - offset
		}
		return Plain(ctx, io.NewSectionReader(in.file, in.start+offset, min(size, in.size-offset))), nil
	}
	if offset < s.taken {
		return nil, fault.New(fault.Argument, "a pipe or a gzipped file is read only once, in order, and is already past this array")
	}
	s.input.ctx = ctx
	gap := offset - s.taken
	n, err := io.Copy(io.Discard, io.LimitReader(s, gap))
	if err != nil {
		return nil, err
	}
	return s, missing(gap, n)
}

// Whole returns all of a source of which nothing has been read, for reading in
// any order. A stream is taken into memory, up to limit bytes.
func (s *Source) Whole(limit int64) (*io.SectionReader, error) {
	if in := s.input; s.IsFile() {
		return io.NewSectionReader(in.file, in.start, in.size), nil
	}
	var held pieces
	for size := int64(0); ; {
		if err := hostmem.Check(size + heldPiece); err != nil {
			return nil, err
		}
		piece := make([]byte, heldPiece)
		n, err := ReadUpTo(s, piece)
		held, size = append(held, piece[:n]), size+int64(n)
		switch {
		case err != nil:
			return nil, err
		case size > limit:
			return nil, fault.New(fault.OutOfMemory, "out of memory: the stream exceeds the limit of %s; save it as a plain file first", fault.Bytes(limit))
		case n < heldPiece:
			return io.NewSectionReader(held, 0, size), nil
		}
	}
}

const heldPiece = 256 << 10

// pieces holds a stream without ever moving it. All but the last are full.
type pieces [][]byte

// ReadAt relies on a section reader to keep within the stream.
func (h pieces) ReadAt(p []byte, offset int64) (n int, err error) {
	for n < len(p) {
		at := offset + int64(n)
		n += copy(p[n:], h[at/heldPiece][at%heldPiece:])
	}
	return n, nil
}
