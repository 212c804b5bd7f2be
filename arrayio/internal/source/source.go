// Package source gives codecs their bytes. It hides whether those come from a
// file, a pipe or gzip, and it watches the context and reports progress.
//
// It may import internal/sys.
package source

import (
	"context"
	"fmt"
	"io"

	"github.com/weft/weft/internal/sys/fault"
)

// lookahead is how much of a stream's claim is checked before it is believed.
const lookahead = 1 << 20

// Source is an input. Unless it is gzipped, it takes no more from its reader
// than it is asked for, so that another array can follow.
type Source struct {
	input   *input
	content io.Reader // input, or what that expands to
	gzipped bool
	ahead   []byte // peeked at, and not yet read
	taken   int64
}

// New returns the source that reads r, or what r expands to if it is gzipped.
func New(ctx context.Context, r io.Reader) (*Source, error) {
	s := Plain(ctx, r)
	start, err := s.Peek(gzipHeader)
	if err != nil || !isGzip(start) {
		return s, err
	}
	content, err := gunzip(s.input, start)
	return &Source{input: s.input, content: content, gzipped: true}, err
}

// Plain returns the source that reads r, whatever it starts with.
func Plain(ctx context.Context, r io.Reader) *Source {
	in := newInput(ctx, r)
	return &Source{input: in, content: in}
}

// Watch has progress, unless it is nil, told the bytes taken from the reader so
// far and their total, or -1 if that is unknown.
func (s *Source) Watch(progress func(done, total int64)) {
	in := s.input
	if in.progress = progress; progress != nil && in.done > 0 {
		progress(in.done, in.size)
	}
}

// Read implements [io.Reader].
func (s *Source) Read(p []byte) (n int, err error) {
	if len(s.ahead) == 0 {
		n, err = s.content.Read(p)
	} else {
		n = copy(p, s.ahead)
		s.ahead = s.ahead[n:]
	}
	s.taken += int64(n)
	return n, err
}

// Taken returns how many bytes have been read.
func (s *Source) Taken() int64 { return s.taken }

// Remaining returns how many bytes are left in a plain file, and -1 for a stream.
func (s *Source) Remaining() int64 {
	if !s.IsFile() {
		return -1
	}
	return int64(len(s.ahead)) + s.input.remaining()
}

// Peek returns the next n bytes, or as many as there are, without consuming them.
func (s *Source) Peek(n int) ([]byte, error) {
	if held := len(s.ahead); held < n {
		s.ahead = append(s.ahead, make([]byte, n-held)...)
		more, err := ReadUpTo(s.content, s.ahead[held:])
		s.ahead = s.ahead[:held+more]
		return s.ahead, err
	}
	return s.ahead[:n], nil
}

// Require returns an error if the n bytes that a header promises cannot be
// there. That is certain only for a plain file: a stream may still end early.
func (s *Source) Require(n int64) error {
	if s.IsFile() {
		return missing(n, s.Remaining())
	}
	probe := int(min(n, lookahead))
	ahead, err := s.Peek(probe)
	switch size := s.input.size; {
	case err != nil:
		return err
	case len(ahead) < probe:
		return missing(n, int64(len(ahead)))
	case size >= 0 && n/MaxExpansion > size:
		return Truncated("%d more bytes are promised, which %d bytes of gzip cannot hold", n, size)
	}
	return nil
}

// Finish reads a gzipped source to its end, since only there is the checksum,
// and reports whether anything was left. It leaves a plain stream alone.
func (s *Source) Finish() (more bool, err error) {
	if !s.gzipped {
		return len(s.ahead) > 0 || s.Remaining() > 0, nil
	}
	n, err := io.Copy(io.Discard, s)
	return n > 0, err
}

// IsFile reports whether the source is a plain file, whose parts can be read in any order.
func (s *Source) IsFile() bool { return s.input.file != nil && !s.gzipped }

// ReadUpTo reads until p is full or r ends, which is no error. Unlike with
// [io.ReadFull], that cannot be mistaken for r's own [io.ErrUnexpectedEOF].
func ReadUpTo(r io.Reader, p []byte) (n int, err error) {
	for n < len(p) && err == nil {
		var more int
		more, err = r.Read(p[n:])
		n += more
	}
	if err == io.EOF {
		return n, nil
	}
	return n, err
}

// Truncated returns the error for an input that ends too soon.
func Truncated(format string, args ...any) error {
	return fault.New(errTruncated, "the file is truncated: "+format, args...)
}

var errTruncated = fmt.Errorf("%w: %w", fault.Argument, io.ErrUnexpectedEOF)

func missing(promised, found int64) error {
	if found >= promised {
		return nil
	}
	return Truncated("%d more bytes are promised, and only %d follow", promised, found)
}
