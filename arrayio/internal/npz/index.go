// Package npz reads and writes NumPy's archives: zip files whose members are .npy.
//
// It may import arrayio's npy, source and stored, and internal/sys.
package npz

import (
	"archive/zip"
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/weft/weft/internal/sys/fault"
)

const (
	// Magic starts a zip file.
	Magic = "PK\x03\x04"

	// EmptyMagic starts one with no members.
	EmptyMagic = "PK\x05\x06"

	suffix     = ".npy"
	macFolder  = "__MACOSX/" // where macOS puts the attributes of what it zips
	maxMembers = 1 << 20

	// maxHeaders bounds the text that listing the members may expand.
	maxHeaders = 256 << 20
)

// ReadIndex lists the members, reading only the .npy header of each.
func ReadIndex(ctx context.Context, r *io.SectionReader) ([]Member, error) {
	files, err := readDirectory(r)
	if err != nil {
		return nil, err
	}
	members, seen := make([]Member, len(files)), make(map[string]bool)
	var headers int64
	for i, f := range files {
		m := &members[i]
		m.Name, m.file = strings.TrimSuffix(f.Name, suffix), f
		if seen[m.Name] {
			return nil, fault.New(fault.Argument, "two members are named %.80q", m.Name)
		}
		seen[m.Name] = true
		var expanded int64
		m.Array, expanded, m.Err = m.readHeader(ctx)
		if err := context.Cause(ctx); err != nil {
			return nil, err
		}
		if headers += expanded; headers > maxHeaders {
			return nil, fault.New(fault.Argument, "the members' headers together exceed the limit of %s", fault.Bytes(maxHeaders))
		}
	}
	return members, nil
}

// readDirectory returns the files that may be arrays.
func readDirectory(r *io.SectionReader) ([]*zip.File, error) {
	z, err := zip.NewReader(r, r.Size())
	if errors.Is(err, zip.ErrFormat) {
		return nil, fault.New(fault.Argument, "the file is truncated, or is no .npz archive: it does not end in a zip directory")
	} else if err != nil && !errors.Is(err, zip.ErrInsecurePath) { // names never become paths
		return nil, explain(err)
	}
	files := slices.DeleteFunc(z.File, func(f *zip.File) bool {
		return strings.HasSuffix(f.Name, "/") || strings.HasPrefix(f.Name, macFolder)
	})
	if len(files) > maxMembers {
		return nil, fault.New(fault.Argument, "%d members exceed the limit of %d", len(files), maxMembers)
	}
	// Members that share their bytes would let a small file expand without bound.
	left := uint64(r.Size())
	for _, f := range files {
		if f.CompressedSize64 > left {
			return nil, damaged("its members claim more than its %d bytes", r.Size())
		}
		left -= f.CompressedSize64
	}
	return files, refuseForeign(files)
}

// refuseForeign names the other things that are zip files.
func refuseForeign(files []*zip.File) error {
	var kind string
	for _, f := range files {
		switch {
		case strings.HasSuffix(f.Name, suffix):
			return nil
		case strings.HasSuffix(f.Name, ".pkl"):
			kind = "a Python pickle in a zip archive, as PyTorch saves"
		case strings.HasPrefix(f.Name, "xl/"):
			kind = "an Excel workbook (.xlsx)"
		}
	}
	if len(files) == 0 {
		return nil
	}
	return fault.New(fault.Unsupported, "it is %s, which weft does not load", cmp.Or(kind, "a zip archive with no .npy members"))
}
