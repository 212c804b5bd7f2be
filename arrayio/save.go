package arrayio

import (
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/sys/atomicfile"
	"github.com/weft/weft/internal/sys/fault"
)

// Save writes x to the file at path, as [Write] does, in the format that its
// extension names, and gzipped if it ends in ".gz".
//
// The file is replaced at once or not at all: after any failure an old file is as
// it was, and no new one is left. An old file keeps its mode, and a symbolic link
// is followed. A pipe or a device is simply written to.
func Save(ctx context.Context, path string, x *weft.Array, opts ...Option) error {
	return SaveAll(ctx, path, map[string]*weft.Array{unnamed: x}, opts...)
}

// SaveAll is [Save] for named arrays, which it writes as [WriteAll] does.
func SaveAll(ctx context.Context, path string, arrays map[string]*weft.Array, opts ...Option) error {
	c := newConfig(opts)
	f, err := c.formatOf(path)
	if err != nil {
		return err
	}
	e, err := prepare(ctx, f, arrays, c)
	if err != nil {
		return err
	}
	e.path = path
	return inFile("save", path, atomicfile.Write(path, func(w io.Writer) error {
		if _, gzipped := cutGzip(path); !gzipped {
			return e.encode(w)
		}
		z := gzip.NewWriter(w)
		if err := e.encode(z); err != nil {
			return err
		}
		return z.Close()
	}))
}

// Write waits for x and writes it to w in format f. An archive names it "arr_0".
//
// NumPy has no bfloat16, so .npy and .npz get those values as float32, with a
// warning. CSV and TSV take at most two axes, write one axis as a column, and have
// no header. Each float gets the digits that read back as exactly its value.
func Write(ctx context.Context, w io.Writer, f Format, x *weft.Array, opts ...Option) error {
	return WriteAll(ctx, w, f, map[string]*weft.Array{unnamed: x}, opts...)
}

// WriteAll is [Write] for named arrays. An archive takes any number of them, and
// another format exactly one. Equal arrays always give equal bytes.
func WriteAll(ctx context.Context, w io.Writer, f Format, arrays map[string]*weft.Array, opts ...Option) error {
	if w == nil {
		return fault.New(fault.Argument, "the writer is nil")
	}
	e, err := prepare(ctx, f, arrays, newConfig(opts))
	if err != nil {
		return err
	}
	return cause(e.encode(w))
}

// prepare waits for the arrays, so that nothing is written if one has failed.
func prepare(ctx context.Context, f Format, arrays map[string]*weft.Array, c *config) (*encoder, error) {
	switch err := f.check(); {
	case err != nil:
		return nil, err
	case !f.IsArchive() && len(arrays) != 1:
		return nil, fault.New(fault.Argument, "a .%v file holds one array, not %d; use .npz or .safetensors", f, len(arrays))
	case f != Safetensors && len(c.metadata) > 0:
		return nil, fault.New(fault.Unsupported, "a .%v file has no place for metadata; use .safetensors", f)
	}
	e := &encoder{ctx: ctx, config: c, format: f, arrays: arrays, names: slices.Sorted(maps.Keys(arrays))}
	for _, name := range e.names {
		x := arrays[name]
		if err := x.Wait(ctx); err != nil && len(arrays) > 1 {
			return nil, fmt.Errorf("array %q: %w", name, err)
		} else if err != nil {
			return nil, err
		}
		e.total += int64(x.Size()) * int64(x.DType().Size())
	}
	return e, nil
}
