package npz

import (
	"archive/zip"
	"io"
	"math"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/weft/weft/internal/sys/fault"
)

// Writer writes an archive, as zip64 where its sizes need that.
type Writer struct {
	zip    *zip.Writer
	method uint16
}

// NewWriter returns a writer for members with the given names, unless an archive
// cannot have those.
func NewWriter(w io.Writer, names []string, deflate bool) (*Writer, error) {
	if len(names) > maxMembers {
		return nil, fault.New(fault.Argument, "%d members exceed the limit of %d", len(names), maxMembers)
	}
	for _, name := range names {
		// Python cuts a name at a NUL, and readers skip what macOS adds to archives.
		if !utf8.ValidString(name) || strings.ContainsRune(name, 0) || strings.HasPrefix(name, macFolder) || len(name+suffix) > math.MaxUint16 {
			return nil, fault.New(fault.Argument, "a member of a .npz archive cannot be named %.80q", name)
		}
	}
	z := &Writer{zip.NewWriter(w), zip.Store}
	if deflate {
		z.method = zip.Deflate
	}
	return z, nil
}

// Create starts the next member, and returns the writer for its .npy file.
func (w *Writer) Create(name string) (io.Writer, error) {
	earliest := time.Date(1980, 1, 1, 0, 0, 0, 0, time.UTC) // so that equal arrays give equal files
	return w.zip.CreateHeader(&zip.FileHeader{Name: name + suffix, Method: w.method, Modified: earliest})
}

// Close ends the archive.
func (w *Writer) Close() error { return w.zip.Close() }
