package source

import (
	"io"
	"io/fs"
	"os"

	"github.com/weft/weft/internal/sys/fault"
)

// Stamp is a file's size and time of modification at some moment.
type Stamp struct {
	file *os.File
	then fs.FileInfo // nil for a reader that has neither
}

// StampOf returns r's present stamp.
func StampOf(r io.Reader) (s Stamp) {
	if f, ok := r.(*os.File); ok {
		s.file = f
		s.then, _ = f.Stat()
	}
	return s
}

// For returns the stamp for checking f, which is the same path opened again.
func (s Stamp) For(f *os.File) Stamp { return Stamp{f, s.then} }

// Check returns an error if the file has been written to, or replaced, since.
func (s Stamp) Check() error {
	if s.then == nil {
		return nil
	}
	switch now, err := s.file.Stat(); {
	case err != nil:
		return err
	case now.Size() < s.then.Size():
		return Truncated("it shrank from %d to %d bytes after it was opened", s.then.Size(), now.Size())
	case now.Size() > s.then.Size() || !now.ModTime().Equal(s.then.ModTime()) || !os.SameFile(now, s.then):
		return fault.New(fault.Argument, "the file was changed after it was opened")
	}
	return nil
}
