package arrayio

import (
	"context"
	"errors"
	"io"
	"slices"
	"sync"

	"github.com/weft/weft"
	"github.com/weft/weft/arrayio/internal/npy"
	"github.com/weft/weft/arrayio/internal/stored"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/sys/atomicfile"
	"github.com/weft/weft/internal/sys/fault"
)

// Sink is a [weft.Sink] that writes a .npy file, with the bytes that [Save] would
// write. Its chunks go to a temporary file beside the path, which stays as it was
// until [Sink.Commit]. It is safe for concurrent use.
type Sink struct {
	path string

	mu   sync.Mutex
	file *atomicfile.File
	err  error // the first failure, or that the sink is closed

	// The first chunk sets these.
	dtype      weft.DType
	array      stored.Array
	axis, done int
}

// NewSink starts a file that is to replace the one at path. The caller must close
// the sink. For a format other than plain .npy, a pipe or a device the error is
// [weft.ErrUnsupported].
func NewSink(path string, opts ...Option) (*Sink, error) {
	c := newConfig(opts)
	format, err := c.formatOf(path)
	if err != nil {
		return nil, err
	}
	if _, gzipped := cutGzip(path); gzipped || format != NPY || len(c.metadata) > 0 {
		return nil, inFile("save", path, fault.New(fault.Unsupported, "only a plain .npy file, which has no metadata, can be written in chunks"))
	}
	file, err := atomicfile.Create(path)
	if errors.Is(err, atomicfile.ErrIrregular) {
		err = fault.New(fault.Unsupported, "only a regular file can be written in chunks")
	}
	if err != nil {
		return nil, inFile("save", path, err)
	}
	return &Sink{path: path, file: file}, nil
}

// Put implements [weft.Sink]. After a failure, every later Put and Commit fails too.
func (s *Sink) Put(ctx context.Context, chunk *weft.Array, axis, start, length int) error {
	return s.do(func() error {
		if err := chunk.Wait(ctx); err != nil {
			return err
		}
		axis, err := layout.Axis(axis, chunk.Rank())
		if err != nil {
			return err
		}
		shape, n := layout.Shape(chunk.Shape()), chunk.Dim(axis)
		shape[axis] = length
		if s.array.Shape == nil {
			if err := s.begin(ctx, chunk, shape, axis); err != nil {
				return err
			}
		}
		if err := s.checkNext(chunk.DType(), shape, axis, start); err != nil {
			return err
		}
		part, err := partOf(s.array, axis, start, n)
		if err != nil {
			return err
		}
		s.done += n
		return weft.WriteRaw(ctx, npy.Elements(watched{ctx, part.Writer(s.file)}, s.dtype), chunk)
	})
}

// begin writes the header of an array of this shape, and gives the file its size.
func (s *Sink) begin(ctx context.Context, first *weft.Array, shape layout.Shape, axis int) error {
	if err := shape.Check(); err != nil {
		return err
	}
	t, header := first.DType(), io.NewOffsetWriter(s.file, 0)
	if npy.Stored(t) != t {
		logFor(first.Runtime(), s.path).WarnContext(ctx, widened(t))
	}
	if _, err := npy.NewWriter(header, t, shape); err != nil {
		return err
	}
	offset, _ := header.Seek(0, io.SeekCurrent)
	s.dtype, s.axis, s.array = t, axis, stored.Array{DType: npy.Stored(t), Shape: shape, Offset: offset}
	return s.file.Truncate(offset + s.array.Bytes())
}

func (s *Sink) checkNext(t weft.DType, shape layout.Shape, axis, start int) error {
	switch {
	case t != s.dtype:
		return fault.New(fault.DType, "a chunk of %v follows one of %v", t, s.dtype)
	case axis != s.axis || !slices.Equal(shape, s.array.Shape):
		return fault.New(fault.Shape, "a chunk of shape %v along axis %d follows one of %v along axis %d", shape, axis, s.array.Shape, s.axis)
	case start != s.done:
		return fault.New(fault.Argument, "a chunk starts at %d, but the next is due at %d", start, s.done)
	}
	return nil
}

// Commit puts the file in its place and closes the sink. If a chunk failed or is
// missing, it discards the file and returns an error.
func (s *Sink) Commit() error {
	defer s.Close()
	return s.do(func() error {
		if s.array.Shape == nil {
			return fault.New(fault.Argument, "no chunk was written")
		}
		if length := s.array.Shape[s.axis]; s.done < length {
			return fault.New(fault.Argument, "only %d of %d positions along axis %d were written", s.done, length, s.axis)
		}
		return s.file.Commit()
	})
}

// Close discards the file, unless it was committed.
func (s *Sink) Close() error {
	_ = s.do(func() error { return fault.New(fault.Closed, "the sink is closed") })
	return nil
}

// do runs step unless an earlier one failed. A failure discards the file at once.
func (s *Sink) do(step func() error) error {
	if s == nil || s.file == nil {
		return fault.New(fault.Argument, "the sink did not come from NewSink")
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.err == nil {
		if s.err = inFile("save", s.path, step()); s.err != nil {
			s.file.Discard()
		}
	}
	return s.err
}

// watched is a writer that stops when its context ends.
type watched struct {
	ctx context.Context
	w   io.Writer
}

func (w watched) Write(p []byte) (int, error) {
	if err := context.Cause(w.ctx); err != nil {
		return 0, err
	}
	return w.w.Write(p)
}
