package npz

import (
	"archive/zip"
	"context"
	"errors"
	"io"
	"io/fs"

	"github.com/weft/weft"
	"github.com/weft/weft/arrayio/internal/npy"
	"github.com/weft/weft/arrayio/internal/source"
	"github.com/weft/weft/arrayio/internal/stored"
	"github.com/weft/weft/internal/sys/fault"
)

// Member is a file in an archive.
type Member struct {
	Name string // without ".npy"
	stored.Array
	Err error // why it cannot be loaded

	file *zip.File
}

// readHeader also returns how many bytes it expanded, whether or not it fails.
func (m *Member) readHeader(ctx context.Context) (a stored.Array, expanded int64, err error) {
	r, err := m.open()
	if err != nil {
		return a, 0, err
	}
	defer r.Close()
	src := source.Plain(ctx, r)
	a, err = npy.ReadHeader(src)
	switch size, want := m.file.UncompressedSize64, uint64(a.Offset+a.Bytes()); {
	case err != nil:
	case size < want:
		err = source.Truncated("the member's header promises %d bytes, and it has only %d", want, size)
	case size > want:
		err = damaged("%d bytes follow the member's array", size-want)
	default:
		return a, src.Taken(), nil
	}
	return stored.Array{}, src.Taken(), err
}

// Read loads the member and verifies its checksum. Progress counts expanded bytes.
func (m *Member) Read(ctx context.Context, rt *weft.Runtime, progress func(done, total int64)) (*weft.Array, error) {
	r, err := m.open()
	if err != nil {
		return nil, err
	}
	defer r.Close()
	if _, err := io.CopyN(io.Discard, r, m.Offset); err != nil {
		return nil, err
	}
	src := source.Plain(ctx, r)
	src.Watch(progress)
	x, err := m.Array.Read(rt, src)
	if err == nil {
		_, err = io.Copy(io.Discard, r) // nothing is left, but only the end checks the sum
	}
	return x, err
}

var refusedMethods = map[uint16]string{9: "Deflate64", 12: "bzip2", 14: "LZMA", 93: "Zstandard", 95: "xz"}

func (m *Member) open() (io.ReadCloser, error) {
	const encrypted = 1
	f, most := m.file, m.file.CompressedSize64
	if f.Method == zip.Deflate {
		most *= source.MaxExpansion
	}
	switch name, named := refusedMethods[f.Method]; {
	case f.Flags&encrypted != 0:
		return nil, fault.New(fault.Unsupported, "it is encrypted, which weft does not load")
	case named:
		return nil, fault.New(fault.Unsupported, "it is compressed with %s, and weft loads only stored and deflated members", name)
	case f.Method != zip.Store && f.Method != zip.Deflate:
		return nil, fault.New(fault.Unsupported, "it is compressed with zip method %d, and weft loads only stored and deflated members", f.Method)
	case f.UncompressedSize64 > most:
		return nil, source.Truncated("the member claims %d bytes, which its %d in the archive cannot hold", f.UncompressedSize64, f.CompressedSize64)
	}
	r, err := f.Open()
	return explained{r}, explain(err)
}

// explained is a member's content, with errors that say what is wrong.
type explained struct{ io.ReadCloser }

func (e explained) Read(p []byte) (int, error) {
	n, err := e.ReadCloser.Read(p)
	if err == io.EOF {
		return n, err
	}
	return n, explain(err)
}

// explain takes any error that is not the file system's for damage, since package
// zip gives most of its own no type.
func explain(err error) error {
	_, system := errors.AsType[*fs.PathError](err)
	switch {
	case err == nil:
		return nil
	case errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF):
		return source.Truncated("a part of the archive ends early")
	case !system:
		return damaged("%w", err)
	}
	return err
}

func damaged(format string, args ...any) error {
	return fault.New(fault.Argument, "the archive is damaged: "+format, args...)
}
