package arrayio

import (
	"io/fs"

	"github.com/weft/weft"
)

// cause strips the name of the weft op that a failure passed through, such as
// from_raw, which the user never called.
func cause(err error) error {
	if e, ok := err.(*weft.Error); ok { //nolint:errorlint // a wrapped one is someone else's
		return e.Err
	}
	return err
}

// inFile returns err, unless it is nil, as a failure of op that names path once.
func inFile(op, path string, err error) error {
	if err = causeIn(path, err); err == nil {
		return nil
	}
	return &fs.PathError{Op: op, Path: path, Err: err}
}

// causeIn is cause for a message that names path by itself.
func causeIn(path string, err error) error {
	if e, ok := cause(err).(*fs.PathError); ok && e.Path == path { //nolint:errorlint // as above
		return e.Err
	}
	return cause(err)
}
