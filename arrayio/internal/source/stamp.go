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

// Check returns an error if the file has been written to since.
func (s Stamp) Check() error {
	if s.then == nil {
		return nil
	}
	switch now, err := s.file.Stat(); {
	case err != nil:
		return err
	case now.Size() < s.then.Size():
		return Truncated("it shrank from %d to %d bytes after it was opened", s.then.Size(), now.Size())
	case now.Size() > s.then.Size() || !now.ModTime().Equal(s.then.ModTime()):
		return fault.New(fault.Argument, "the file was changed after it was opened")
	}
	return nil
}
