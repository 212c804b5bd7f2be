package arrayio

import (
	"context"

	"github.com/weft/weft"
	"github.com/weft/weft/arrayio/internal/npy"
	"github.com/weft/weft/arrayio/internal/npz"
	"github.com/weft/weft/arrayio/internal/safetensors"
	"github.com/weft/weft/arrayio/internal/source"
	"github.com/weft/weft/arrayio/internal/stored"
	"github.com/weft/weft/internal/sys/fault"
)

// unnamed is the name of an array that has none.
const unnamed = "arr_0"

// member is a [Member] and where to find it.
type member struct {
	Member
	array  stored.Array // zero for text
	zipped *npz.Member  // nil outside .npz
	shard  *shard       // nil unless the file is an index of shards
}

// size returns the memory that m takes, or 0 if that is unknown.
func (m *member) size() int64 { return m.array.Bytes() * m.array.Growth() }

// index reads the headers of src, which holds the given format. The path is empty for a reader.
func index(ctx context.Context, path string, src *source.Source, format Format, c *config, limit int64) (*File, error) {
	f := &File{path: path, config: c, format: format, src: src, byName: make(map[string]int)}
	var err error
	switch format {
	case NPY:
		err = f.indexNPY()
	case NPZ:
		err = f.indexNPZ(ctx, limit)
	case Safetensors:
		err = f.indexSafetensors(ctx)
	default:
		f.add(unnamed, stored.Array{DType: weft.Float64}, nil).Shape = nil
	}
	if err != nil {
		return nil, err
	}
	return f, nil
}

func (f *File) add(name string, a stored.Array, err error) *member {
	m := member{Member: Member{Name: name, DType: a.DType, Shape: a.Shape, Err: err}, array: a}
	if m.Shape == nil && err == nil {
		m.Shape = []int{}
	}
	f.byName[name], f.members = len(f.members), append(f.members, m)
	return &f.members[len(f.members)-1]
}

func (f *File) indexNPY() error {
	a, err := npy.ReadHeader(f.src)
	if err != nil {
		return err
	}
	f.add(unnamed, a, nil)
	return f.src.Require(a.Bytes())
}

func (f *File) indexNPZ(ctx context.Context, limit int64) error {
	whole, err := f.src.Whole(limit)
	if err != nil {
		return err
	}
	f.src = source.Plain(ctx, whole)
	members, err := npz.ReadIndex(ctx, whole)
	for i, m := range members {
		f.add(m.Name, m.Array, m.Err).zipped = &members[i]
	}
	return err
}

func (f *File) indexSafetensors(ctx context.Context) error {
	if t := f.config.float8; t != 0 && !t.IsFloat() {
		return fault.New(fault.Argument, "the float8 option must be a float type, not %v", t)
	}
	if isIndex, err := safetensors.IsIndex(f.src); err != nil {
		return err
	} else if isIndex {
		return f.indexShards(ctx)
	}
	h, err := safetensors.ReadHeader(f.src, f.config.float8)
	for _, t := range h.Tensors {
		f.add(t.Name, t.Array, t.Err)
	}
	f.metadata = h.Metadata
	return err
}
