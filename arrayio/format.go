package arrayio

import (
	"io"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/weft/weft/arrayio/internal/npy"
	"github.com/weft/weft/arrayio/internal/npz"
	"github.com/weft/weft/arrayio/internal/safetensors"
	"github.com/weft/weft/arrayio/internal/source"
	"github.com/weft/weft/internal/sys/fault"
)

// Format is a file format. Compression is no part of it. In reading, the zero
// value stands for whichever format the content has.
type Format uint8

// The formats.
const (
	NPY         Format = iota + 1 // NumPy's binary format for one array
	CSV                           // text, with commas between cells
	TSV                           // text, with tabs between cells
	NPZ                           // NumPy's archive of named arrays
	Safetensors                   // an archive of named arrays, with metadata
)

var extensions = [...]string{NPY: "npy", CSV: "csv", TSV: "tsv", NPZ: "npz", Safetensors: "safetensors"}

// String returns the format's extension, without the dot.
func (f Format) String() string {
	if f.check() != nil {
		return "Format(" + strconv.Itoa(int(f)) + ")"
	}
	return extensions[f]
}

// IsArchive reports whether the format holds any number of named arrays.
func (f Format) IsArchive() bool { return f == NPZ || f == Safetensors }

func (f Format) check() error {
	if f == 0 || int(f) >= len(extensions) {
		return fault.New(fault.Argument, "%d is not a format", uint8(f))
	}
	return nil
}

// FormatOf returns the format that path's extension names, in any letter case
// and before any ".gz". Another extension is [weft.ErrUnsupported].
func FormatOf(path string) (Format, error) {
	name, _ := cutGzip(path)
	for f := NPY; f.check() == nil; f++ {
		if strings.EqualFold(filepath.Ext(name), "."+f.String()) {
			return f, nil
		}
	}
	return 0, fault.New(fault.Unsupported, "%s has no known extension: use .%s, with or without .gz", path, strings.Join(extensions[NPY:], ", ."))
}

func cutGzip(path string) (name string, gzipped bool) {
	if ext := filepath.Ext(path); strings.EqualFold(ext, ".gz") {
		return strings.TrimSuffix(path, ext), true
	}
	return path, false
}

// foreign lists files that get mistaken for arrays, so as to refuse them by name.
var foreign = []struct {
	offset      int
	magic, name string
}{
	{0, "GGUF\x03", "a GGUF file"},
	{0, "version ht", "a Git LFS pointer in place of the data"},
	{0, "\x80\x02", "a Python pickle"},
	{0, "\x80\x03", "a Python pickle"},
	{0, "\x80\x04", "a Python pickle"},
	{0, "\x80\x05", "a Python pickle"},
	{0, "\x89HDF", "an HDF5 file"},
	{0, "PAR1\x15", "a Parquet file"},
	{0, "\xd0\xcf\x11\xe0", "an Office document, such as .xls"},
	{0, "\x1f\x8b", "gzipped twice"},
	{4, "1AY&SY", "compressed with bzip2"},
	{0, "\xfd7zXZ", "compressed with xz"},
	{0, "\x28\xb5\x2f\xfd", "compressed with Zstandard"},
}

// signatureSize covers every magic string, and is less than any .npy file.
const signatureSize = 10

// identify returns the format to read src as. Content counts for more than the
// format that was claimed for it, which may be zero.
func identify(src *source.Source, claimed Format) (Format, error) {
	peeked, err := src.Peek(signatureSize)
	start := string(peeked)
	switch {
	case err != nil:
		return 0, err
	case start == "":
		return 0, fault.New(fault.Argument, "the file is empty (%w)", io.EOF)
	case strings.HasPrefix(start, npy.Magic):
		return NPY, nil
	case len(start) > 4 && strings.HasPrefix(start[4:], "\x00\x00\x00\x00{"): // the upper half of the header's size, and its start
		return Safetensors, nil
	case strings.HasPrefix(start, npz.Magic) || strings.HasPrefix(start, npz.EmptyMagic):
		return NPZ, nil
	}
	for _, f := range foreign {
		if len(start) > f.offset && strings.HasPrefix(start[f.offset:], f.magic) {
			return 0, fault.New(fault.Unsupported, "it is %s, which weft does not load", f.name)
		}
	}
	if claimed == 0 {
		if isIndex, err := safetensors.IsIndex(src); isIndex || err != nil {
			return Safetensors, err
		}
		return CSV, nil
	}
	return claimed, claimed.check()
}
