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

// File is a temporary file that will replace the file at a path. Its errors name that path.
type File struct {
	file   *os.File
	path   string // as the caller gave it
	target string // path, with its symbolic links followed
	name   string // the temporary name, in the target's folder
	named  bool   // the file has had that name from the start; if not, Commit links it there

	mu        sync.Mutex
	end       int64 // the offset at which the last write ended
	unflushed int64 // bytes written in sequence up to end since the last writeBack
}

// maxUnflushed bounds how far the writer of a long file gets ahead of the disk. That keeps
// the flush in Commit short, which matters because nothing can interrupt it, not even
// exiting.
const maxUnflushed = 32 << 20

// tryUnnamed is a variable so that tests on Linux can take the path that other systems do.
var tryUnnamed = openUnnamed

// Create starts a file that is to replace the one at path, by the rules of [Write].
func Create(path string) (*File, error) {
	target, old, err := resolve(path)
	mode := fs.FileMode(0o666)
	switch {
	case err != nil:
		return nil, pathError(err, path)
	case old != nil && !old.Mode().IsRegular():
		return nil, pathError(ErrIrregular, path)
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
			return nil, pathError(err, path)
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
		err = f.throttle(n, atEnd)
	}
	return n, pathError(err, f.path)
}

// WriteAt implements [io.WriterAt].
func (f *File) WriteAt(p []byte, offset int64) (int, error) {
	n, err := f.file.WriteAt(p, offset)
	if err == nil {
		err = f.throttle(n, offset)
	}
	return n, pathError(err, f.path)
}

// atEnd is the offset of a write that follows the last.
const atEnd = -1

// throttle counts a write of n bytes, and starts writing back to the disk after each
// maxUnflushed bytes in sequence. Scattered writes restart the count, since they may dirty
// the same pages again.
func (f *File) throttle(n int, offset int64) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if offset != atEnd && offset != f.end {
		f.end, f.unflushed = offset, 0
	}
	if f.end, f.unflushed = f.end+int64(n), f.unflushed+int64(n); f.unflushed < maxUnflushed {
		return nil
	}
	f.unflushed = 0
	return writeBack(f.file)
}

// ReadAt reads back what was written. Reading past the end is an error like any other.
func (f *File) ReadAt(p []byte, offset int64) (int, error) {
	n, err := f.file.ReadAt(p, offset)
	return n, pathError(err, f.path)
}

// Truncate sets the file's size.
func (f *File) Truncate(size int64) error { return pathError(f.file.Truncate(size), f.path) }

// Commit puts the file in its place. It flushes it first, or a crash could leave
// the name on a file with no data.
func (f *File) Commit() error {
	if err := f.file.Sync(); err != nil && !errors.Is(err, errors.ErrUnsupported) {
		return pathError(err, f.path)
	}
	if !f.named {
		if _, err := track(f.name, func() (*os.File, error) { return f.file, link(f.file, f.name) }); err != nil {
			return pathError(err, f.path)
		}
	}
	if err := f.file.Close(); err != nil {
		return pathError(err, f.path)
	}
	if err := os.Rename(f.name, f.target); err != nil {
		return pathError(err, f.path)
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
