package arrayio

import (
	"context"
	"io"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/weft/weft"
	"github.com/weft/weft/arrayio/internal/source"
	"github.com/weft/weft/internal/sys/fault"
	"github.com/weft/weft/internal/sys/hostmem"
)

// File is an open file in any format, of which only the headers have been read.
// It loads the members that are asked for, and does not read the others. A format
// that holds one array has one member, named "arr_0" as NumPy would name it.
//
// A File is safe for concurrent use. One that is a stream, such as a pipe or a
// gzipped file, can load each member only once, in the order of [File.Members].
type File struct {
	path     string // empty for a reader
	config   *config
	format   Format
	members  []member
	byName   map[string]int
	metadata map[string]string
	sharded  bool
	unlisted atomic.Pointer[string] // a warning for the first load, of tensors that an index omits

	src    *source.Source
	stamp  source.Stamp
	stream sync.Mutex // held while src moves
	close  func()
	closed atomic.Bool
}

// Member describes an array in a [File].
type Member struct {
	Name  string
	DType weft.DType
	Shape []int // nil for CSV and TSV, whose size is known only once they are loaded

	// Err says why this member cannot be loaded, such as that it holds strings or is
	// pickled. Its DType is then zero, and its Shape may be nil.
	Err error
}

// Open opens the file at path, whose format is found as [Load] finds it. The
// options apply to every load. If path names a pipe, ctx governs those loads too.
//
// The index of a sharded checkpoint, such as model.safetensors.index.json, opens as one
// safetensors archive. A shard is open only while it is being read, and must not change
// in between. If one is missing or damaged, only its own members have an error.
func Open(ctx context.Context, path string, opts ...Option) (*File, error) {
	return openPath(ctx, path, newConfig(opts), hostmem.Budget()/2)
}

// OpenReader is [Open] for r, which holds format f. It reads an [*os.File], a
// [*bytes.Reader], a [*strings.Reader] or an [*io.SectionReader] in any order, from
// its present position on, and any other reader as a stream. A stream of .npz is
// first taken into memory, because its index comes last.
func OpenReader(ctx context.Context, r io.Reader, f Format, opts ...Option) (*File, error) {
	return openReader(ctx, "", r, f, newConfig(opts), hostmem.Budget()/2)
}

// Here and below, limit is the most of a stream that may be taken into memory.
func openPath(ctx context.Context, path string, c *config, limit int64) (*File, error) {
	format, _ := c.formatOf(path) // if there is none, the content decides
	r, done, err := open(ctx, path)
	if err != nil {
		return nil, inFile("load", path, err)
	}
	file, err := openReader(ctx, path, r, format, c, limit)
	if err != nil {
		done()
		return nil, inFile("load", path, err)
	}
	file.close = done
	return file, nil
}

func openReader(ctx context.Context, path string, r io.Reader, f Format, c *config, limit int64) (*File, error) {
	stamp := source.StampOf(r)
	src, f, err := start(ctx, r, f)
	if err != nil {
		return nil, err
	}
	file, err := index(ctx, path, src, f, c, limit)
	if err == nil {
		file.stamp = stamp
	}
	return file, err
}

// Format returns the format that the file turned out to have.
func (f *File) Format() Format { return f.format }

// Members describes the arrays, in the order in which the file holds them.
func (f *File) Members() []Member {
	members := make([]Member, len(f.members))
	for i, m := range f.members {
		members[i] = m.Member
		members[i].Shape = slices.Clone(m.Shape)
	}
	return members
}

// Metadata returns the text that a safetensors file holds beside its arrays, or nil.
func (f *File) Metadata() map[string]string { return maps.Clone(f.metadata) }

// Close closes the file, but not a reader. Arrays that were loaded stay valid.
func (f *File) Close() error {
	if !f.closed.Swap(true) && f.close != nil {
		f.close()
	}
	return nil
}

// isStream reports whether the members can be read only once, in order.
func (f *File) isStream() bool { return !f.sharded && !f.src.IsFile() }

func (f *File) check() error {
	switch {
	case f.src == nil:
		return fault.New(fault.Argument, "the file was not opened")
	case f.closed.Load():
		return fault.New(fault.Closed, "the file is closed")
	}
	return nil
}
