package atomicfile

import (
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
)

// ErrIrregular is the error of [Create] for what cannot be replaced, such as a pipe.
var ErrIrregular = errors.New("not a regular file")

// File is a temporary file that stands in for a path, which its errors name.
type File struct {
	file         *os.File
	path, target string
	name         string // beside the target, which it has from the start or takes at the end
	named        bool

	mu          sync.Mutex
	end, behind int64 // of the last write, and the bytes up to there that were written in a row since writeBack
}

// maxBehind bounds the bytes that a long file's writer gets ahead of the disk. The
// flush in Commit cannot be interrupted, not even by the end of the process.
const maxBehind = 32 << 20

// tryUnnamed is a variable for tests, which go the other systems' way too.
var tryUnnamed = openUnnamed

// Create starts a file that is to replace the one at path, by the rules of [Write].
func Create(path string) (*File, error) {
	target, old, err := resolve(path)
	mode := fs.FileMode(0o666)
	switch {
	case err != nil:
		return nil, renamed(err, path)
	case old != nil && !old.Mode().IsRegular():
		return nil, renamed(ErrIrregular, path)
	case old != nil:
		// A rename asks only the directory for permission, so ask the file here.
		if err := appendTo(path, func(io.Writer) error { return nil }); err != nil {
			return nil, err
		}
		mode = old.Mode().Perm()
	}
	// The name does not include the target's, which may be as long as a name can be.
	name := filepath.Join(filepath.Dir(target), ".weft-"+rand.Text()+".tmp")
	f := tryUnnamed(filepath.Dir(target), mode)
	named := f == nil
	if named {
		f, err = track(name, func() (*os.File, error) { return os.OpenFile(name, os.O_RDWR|os.O_CREATE|os.O_EXCL, mode) })
		if err != nil {
			return nil, renamed(err, path)
		}
	}
	if old != nil {
		// Some file systems have neither owners nor modes. The mode that the
		// file was created with is then no wider than the old one.
		copyOwner(f, old)
		_ = f.Chmod(mode)
	}
	return &File{file: f, path: path, target: target, name: name, named: named}, nil
}

// Write implements [io.Writer].
func (f *File) Write(p []byte) (int, error) {
	n, err := f.file.Write(p)
	if err == nil {
		err = f.wrote(n, atEnd)
	}
	return n, renamed(err, f.path)
}

// WriteAt implements [io.WriterAt].
func (f *File) WriteAt(p []byte, offset int64) (int, error) {
	n, err := f.file.WriteAt(p, offset)
	if err == nil {
		err = f.wrote(n, offset)
	}
	return n, renamed(err, f.path)
}

// atEnd is the offset of a write that follows the last.
const atEnd = -1

// wrote keeps pace with the disk, unless the writes are scattered and would touch its pages again.
func (f *File) wrote(n int, offset int64) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if offset != atEnd && offset != f.end {
		f.end, f.behind = offset, 0
	}
	if f.end, f.behind = f.end+int64(n), f.behind+int64(n); f.behind < maxBehind {
		return nil
	}
	f.behind = 0
	return writeBack(f.file)
}

// ReadAt reads back what was written. It takes the end of the file for a failure.
func (f *File) ReadAt(p []byte, offset int64) (int, error) {
	n, err := f.file.ReadAt(p, offset)
	return n, renamed(err, f.path)
}

// Truncate sets the file's size.
func (f *File) Truncate(size int64) error { return renamed(f.file.Truncate(size), f.path) }

// Commit puts the file in its place. It flushes it first, or a crash could leave
// the name on a file with no data.
func (f *File) Commit() error {
	if err := f.file.Sync(); err != nil && !errors.Is(err, errors.ErrUnsupported) {
		return renamed(err, f.path)
	}
	if !f.named {
		if _, err := track(f.name, func() (*os.File, error) { return f.file, link(f.file, f.name) }); err != nil {
			return renamed(err, f.path)
		}
	}
	if err := f.file.Close(); err != nil {
		return renamed(err, f.path)
	}
	if err := os.Rename(f.name, f.target); err != nil {
		return renamed(err, f.path)
	}
	forget(f.name)
	return nil
}

// Discard removes the file, unless it was committed.
func (f *File) Discard() {
	_ = f.file.Close()
	_ = os.Remove(f.name)
	forget(f.name)
}
