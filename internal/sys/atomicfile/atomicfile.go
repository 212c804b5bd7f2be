// Package atomicfile writes a file so that readers see all of the old contents or all of
// the new, whatever fails on the way.
//
// It takes a path and the bytes to write. These go to a temporary file in the same folder,
// which is flushed and then renamed to the path. [Write] does all of that in one call, and
// [Create] is for a writer that needs to seek.
//
// It imports no other package of weft.
package atomicfile

import (
	"errors"
	"io"
	"io/fs"
	"os"
)

// Write replaces the file at path with what write writes, which is not buffered.
// If anything fails, or write panics, the old file stays and nothing else is left.
// On most of Linux's local file systems that holds even if the process is killed.
//
// A symbolic link is followed. A new file gets mode 0666 less the umask. An old
// one keeps its mode and, where that is allowed, its owner, and is refused if it
// is read-only. A pipe, a device or an open descriptor such as /dev/stdout cannot
// be replaced, so it is appended to.
//
// The error is write's own, or a [*fs.PathError] that names path.
func Write(path string, write func(io.Writer) error) error {
	f, err := Create(path)
	if errors.Is(err, ErrIrregular) {
		return appendTo(path, write)
	} else if err != nil {
		return err
	}
	defer f.Discard()
	if err := write(f); err != nil {
		return err
	}
	return f.Commit()
}

func appendTo(path string, write func(io.Writer) error) error {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	defer f.Close() // for a failure or a panic
	if err := write(f); err != nil {
		return err
	}
	return f.Close()
}

// pathError returns err as a failure to write path, whichever file it was about.
func pathError(err error, path string) error {
	if err == nil {
		return nil
	}
	if cause := errors.Unwrap(err); cause != nil {
		err = cause
	}
	return &fs.PathError{Op: "write", Path: path, Err: err}
}
