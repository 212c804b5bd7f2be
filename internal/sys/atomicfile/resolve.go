package atomicfile

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// maxLinks is the longest chain of symbolic links that is followed, as on Linux.
const maxLinks = 40

// resolve follows symbolic links from path to the name that a write would reach,
// and describes what is there, if anything. Unlike [filepath.EvalSymlinks], it
// accepts a link to a file that does not exist yet.
func resolve(path string) (string, fs.FileInfo, error) {
	for range maxLinks {
		dir, name := filepath.Split(path) // which leaves "link/.." uncleaned
		dir, err := filepath.EvalSymlinks(dir + ".")
		if err != nil {
			return "", nil, err
		}
		path = filepath.Join(dir, name)
		info, err := os.Lstat(path)
		switch {
		case errors.Is(err, fs.ErrNotExist):
			return path, nil, nil
		case err != nil:
			return "", nil, err
		case holdsDescriptors(dir):
			return path, descriptor{info}, nil
		case info.Mode()&fs.ModeSymlink == 0:
			return path, info, nil
		}
		if path, err = os.Readlink(path); err != nil {
			return "", nil, err
		}
		if !filepath.IsAbs(path) {
			path = dir + string(filepath.Separator) + path
		}
	}
	return "", nil, errors.New("too many levels of symbolic links")
}

func holdsDescriptors(dir string) bool {
	return dir == "/dev/fd" || strings.HasPrefix(dir, "/proc/") && strings.HasSuffix(dir, "/fd")
}

// descriptor describes an entry of /dev/fd as irregular, so that it is appended to. Even if
// a regular file is behind it, replacing that file would cut off whoever holds it open.
type descriptor struct{ fs.FileInfo }

func (descriptor) Mode() fs.FileMode { return fs.ModeIrregular }
