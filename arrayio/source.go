package arrayio

import (
	"cmp"
	"context"
	"io"
	"slices"

	"github.com/weft/weft"
	"github.com/weft/weft/arrayio/internal/source"
	"github.com/weft/weft/arrayio/internal/stored"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/sys/fault"
)

// Source returns the member with the given name as an input for [weft.Program.Stream].
// It stays in the file, which must stay open, so it may exceed the memory limit.
// Reading a chunk fails if the file has changed since it was opened.
//
// The file must be a plain .npy or safetensors file, or an index of shards. For another format, a pipe
// or a gzipped file the error is [weft.ErrUnsupported]; load those whole.
func (f *File) Source(name string) (weft.Source, error) {
	s, err := f.newSource(name)
	if err != nil {
		return nil, f.failure(err)
	}
	return s, nil
}

func (f *File) newSource(name string) (*fileSource, error) {
	if err := f.check(); err != nil {
		return nil, err
	}
	i, err := f.find(name)
	if err != nil {
		return nil, err
	}
	m := &f.members[i]
	switch {
	case m.Err != nil:
		return nil, f.inMember(m, m.Err)
	case f.format != NPY && f.format != Safetensors:
		return nil, fault.New(fault.Unsupported, "a .%v file cannot be read in chunks; use .npy or .safetensors", f.format)
	case f.isStream():
		return nil, fault.New(fault.Unsupported, "a pipe or a gzipped file cannot be read in chunks; save it as a plain file first")
	}
	if m.shard != nil {
		return &fileSource{f, m, nil}, nil
	}
	data, err := f.src.Whole(0)
	return &fileSource{f, m, data}, err
}

// fileSource reads chunks straight into the arrays' memory. It does not map the
// file, since mapped pages would count as the process's own.
type fileSource struct {
	file   *File
	member *member
	data   io.ReaderAt // nil for a shard, which is opened for each chunk
}

func (s *fileSource) Shape() []int      { return slices.Clone(s.member.Shape) }
func (s *fileSource) DType() weft.DType { return s.member.DType }

func (s *fileSource) Chunk(ctx context.Context, rt *weft.Runtime, axis, start, n int) (*weft.Array, error) {
	x, err := s.read(ctx, rt, axis, start, n)
	if err != nil {
		x.Free()
		return nil, s.file.failure(s.file.inMember(s.member, err))
	}
	return x, nil
}

// read may return an array with its error, for the caller to free.
func (s *fileSource) read(ctx context.Context, rt *weft.Runtime, axis, start, n int) (*weft.Array, error) {
	part, err := partOf(s.member.array, axis, start, n)
	if err = cmp.Or(err, s.file.check(), context.Cause(ctx)); err != nil {
		return nil, err
	}
	if shard := s.member.shard; shard != nil {
		return shard.read(ctx, rt, part, nil)
	}
	x, err := part.Read(rt, source.Plain(ctx, part.Reader(s.data)))
	return x, cmp.Or(s.file.stamp.Check(), err) // a change explains a failure best
}

// partOf checks a range along an axis, which may be negative or [weft.NoAxis].
func partOf(a stored.Array, axis, start, n int) (stored.Part, error) {
	if axis == weft.NoAxis {
		return a.Whole(), nil
	}
	axis, err := layout.Axis(axis, len(a.Shape))
	if err != nil {
		return stored.Part{}, err
	}
	if start < 0 || n < 0 || n > a.Shape[axis]-start {
		return stored.Part{}, fault.New(fault.Shape, "axis %d of shape %v has no %d positions from %d on", axis, a.Shape, n, start)
	}
	return a.Part(axis, start, n), nil
}
