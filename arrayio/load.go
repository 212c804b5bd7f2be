package arrayio

import (
	"context"
	"io"
	"log/slog"

	"github.com/weft/weft"
	"github.com/weft/weft/arrayio/internal/csv"
	"github.com/weft/weft/arrayio/internal/npy"
	"github.com/weft/weft/arrayio/internal/source"
	"github.com/weft/weft/arrayio/internal/stored"
	"github.com/weft/weft/internal/sys/fault"
)

// Load reads the array in the file at path onto rt's default device. The path may
// name a pipe, such as /dev/stdin. Gzip and the binary formats are known by their
// content, and a file with an unknown extension is otherwise read as CSV.
//
// An archive must hold exactly one array. [Open] loads one of several.
func Load(ctx context.Context, rt *weft.Runtime, path string, opts ...Option) (*weft.Array, error) {
	f, err := openPath(ctx, path, newConfig(opts), stored.MemoryLimit(rt))
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return f.loadOnly(ctx, rt)
}

// LoadAll reads every array in the file at path, as [File.LoadAll] does.
func LoadAll(ctx context.Context, rt *weft.Runtime, path string, opts ...Option) (map[string]*weft.Array, error) {
	f, err := openPath(ctx, path, newConfig(opts), stored.MemoryLimit(rt))
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return f.LoadAll(ctx, rt)
}

// ReadAll is [LoadAll] for r, which it reads as [OpenReader] does.
func ReadAll(ctx context.Context, rt *weft.Runtime, r io.Reader, f Format, opts ...Option) (map[string]*weft.Array, error) {
	file, err := openReader(ctx, "", r, f, newConfig(opts), stored.MemoryLimit(rt))
	if err != nil {
		return nil, err
	}
	return file.LoadAll(ctx, rt)
}

// Read is [Load] for r, which holds format f and may be gzipped. It takes no more
// from a plain .npy stream than the one array, so further calls read further
// arrays, until the error matches [io.EOF].
//
// The end of ctx cannot interrupt a call of r's Read that is blocked.
func Read(ctx context.Context, rt *weft.Runtime, r io.Reader, f Format, opts ...Option) (x *weft.Array, err error) {
	c := newConfig(opts)
	src, f, err := start(ctx, r, f)
	if err != nil {
		return nil, err
	}
	if f.IsArchive() {
		file, err := index(ctx, "", src, f, c, stored.MemoryLimit(rt))
		if err != nil {
			return nil, err
		}
		return file.loadOnly(ctx, rt)
	}
	if src.Watch(c.progress); f == NPY {
		x, err = readNext(rt, src)
	} else {
		x, err = readText(ctx, rt, src, f, c, rt.Logger())
	}
	if err != nil {
		x.Free()
		return nil, cause(err)
	}
	return x, nil
}

// start returns r's content and its format.
func start(ctx context.Context, r io.Reader, claimed Format) (*source.Source, Format, error) {
	if r == nil {
		return nil, 0, fault.New(fault.Argument, "the reader is nil")
	}
	src, err := source.New(ctx, r)
	if err != nil {
		return nil, 0, err
	}
	f, err := identify(src, claimed)
	return src, f, err
}

// readNext reads a .npy array and, unlike a [File], moves the reader past it.
func readNext(rt *weft.Runtime, src *source.Source) (*weft.Array, error) {
	a, err := npy.ReadHeader(src)
	if err != nil {
		return nil, err
	}
	x, err := a.Read(rt, src)
	if err == nil {
		_, err = src.Finish()
	}
	return x, err
}

func readText(ctx context.Context, rt *weft.Runtime, src *source.Source, f Format, c *config, log *slog.Logger) (*weft.Array, error) {
	o := c.csv
	o.Tabs = f == TSV
	return csv.Read(rt, src, o, func(warning string) { log.WarnContext(ctx, warning) })
}
