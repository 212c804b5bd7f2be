package arrayio

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/weft/weft"
	"github.com/weft/weft/arrayio/internal/safetensors"
	"github.com/weft/weft/arrayio/internal/source"
	"github.com/weft/weft/arrayio/internal/stored"
	"github.com/weft/weft/internal/sys/fault"
)

// shard is one of the safetensors files that an index names. It is open only while
// it is read, since a checkpoint may have more shards than a process has descriptors.
type shard struct {
	name  string // as the index has it
	path  string
	stamp source.Stamp // from when its header was read
}

// indexShards reads the index that f.src holds, and the header of each shard.
func (f *File) indexShards(ctx context.Context) error {
	index, err := safetensors.ReadIndex(f.src)
	if err != nil {
		return err
	}
	if f.path == "/dev/stdin" || checkRegular(f.path) != nil {
		return fault.New(fault.Unsupported, "it is an index of safetensors shards, which can be found only if it is opened by its path")
	}
	// Links are not resolved. In Hugging Face's cache the index and the shards are each a
	// link into a folder of blobs, where they have other names.
	folder, _ := filepath.Split(f.path)
	f.sharded, f.metadata = true, index.Metadata
	for _, name := range slices.Sorted(maps.Keys(index.Shards)) {
		f.addShard(ctx, &shard{name: name, path: folder + name}, index.Shards[name])
		if err := context.Cause(ctx); err != nil {
			return err
		}
	}
	if len(f.metadata) == 0 {
		f.metadata = nil
	}
	return nil
}

// addShard adds the members that the index lists for s, and takes them out of listed.
func (f *File) addShard(ctx context.Context, s *shard, listed map[string]bool) {
	h, err := s.readHeader(ctx, f.config.float8)
	if err == nil {
		for key, value := range h.Metadata {
			f.metadata[key] = cmp.Or(f.metadata[key], value)
		}
		for _, t := range h.Tensors {
			if listed[t.Name] {
				f.add(t.Name, t.Array, t.Err).shard = s
				delete(listed, t.Name)
			} else if f.unlisted.Load() == nil {
				f.unlisted.Store(new(fmt.Sprintf("ignored what the index does not list for shard %.200q, such as %.80q", s.name, t.Name)))
			}
		}
		err = fault.New(fault.Argument, "it has no tensor of that name, though the index says so")
	}
	for _, name := range slices.Sorted(maps.Keys(listed)) {
		f.add(name, stored.Array{}, err).shard = s
	}
}

func (s *shard) readHeader(ctx context.Context, float8 weft.DType) (safetensors.Header, error) {
	file, err := s.open()
	if err != nil {
		return safetensors.Header{}, err
	}
	defer file.Close()
	s.stamp = source.StampOf(file)
	src, format, err := start(ctx, file, Safetensors)
	if err != nil {
		return safetensors.Header{}, err
	} else if format != Safetensors || !src.IsFile() {
		return safetensors.Header{}, fault.New(fault.Unsupported, "it is not a plain safetensors file, as a shard must be")
	}
	return safetensors.ReadHeader(src, float8)
}

// read may return an array with its error, for the caller to free.
func (s *shard) read(ctx context.Context, rt *weft.Runtime, part stored.Part, progress func(done, total int64)) (*weft.Array, error) {
	file, err := s.open()
	if err != nil {
		return nil, err
	}
	defer file.Close()
	src := source.Plain(ctx, part.Reader(file))
	src.Watch(progress)
	x, err := part.Read(rt, src)
	return x, cmp.Or(s.stamp.For(file).Check(), err) // a change explains a failure best
}

func (s *shard) open() (*os.File, error) {
	if err := checkRegular(s.path); err != nil { // opening a pipe could block for ever
		return nil, err
	}
	return os.Open(s.path)
}

func checkRegular(path string) error {
	info, err := os.Stat(path)
	if err == nil && !info.Mode().IsRegular() {
		return fault.New(fault.Argument, "it is not a regular file")
	}
	return err
}
