package atomicfile

import (
	"errors"
	"io/fs"
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

// openUnnamed returns a file in dir that has no name, so that nothing is left of
// it if the process is killed. It returns nil where that cannot be had.
func openUnnamed(dir string, mode fs.FileMode) *os.File {
	f, err := os.OpenFile(dir, os.O_RDWR|unix.O_TMPFILE, mode)
	if err != nil {
		return nil
	}
	if _, err := os.Stat(descriptorPath(f)); err != nil { // without /proc it could never be named
		_ = f.Close()
		return nil
	}
	return f
}

func descriptorPath(f *os.File) string { return "/proc/self/fd/" + strconv.Itoa(int(f.Fd())) }

// link gives a name to a file from openUnnamed.
func link(f *os.File, name string) error {
	return os.NewSyscallError("linkat", unix.Linkat(unix.AT_FDCWD, descriptorPath(f), unix.AT_FDCWD, name, unix.AT_SYMLINK_FOLLOW))
}

// writeBack waits for the disk writes that its last call started, and then starts writing
// the pages that have been dirtied since.
func writeBack(f *os.File) error {
	err := unix.SyncFileRange(int(f.Fd()), 0, 0, unix.SYNC_FILE_RANGE_WAIT_BEFORE|unix.SYNC_FILE_RANGE_WRITE)
	if errors.Is(err, errors.ErrUnsupported) || errors.Is(err, unix.EPERM) || errors.Is(err, unix.EINVAL) { // as in a sandbox
		return nil
	}
	return os.NewSyscallError("sync_file_range", err) // which Sync would not report again
}
