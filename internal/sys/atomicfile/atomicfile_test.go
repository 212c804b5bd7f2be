//go:build unix

package atomicfile

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func text(s string) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := io.WriteString(w, s)
		return err
	}
}

// wantOnly requires that path holds contents and is alone in its directory.
func wantOnly(t *testing.T, path, contents string) {
	t.Helper()
	data, err := os.ReadFile(path)
	must(t, err)
	if entries, _ := os.ReadDir(filepath.Dir(path)); string(data) != contents || len(entries) != 1 {
		t.Errorf("the file holds %q, want %q; its directory holds %v", data, contents, entries)
	}
}

func wantMode(t *testing.T, path string, want fs.FileMode) {
	t.Helper()
	info, err := os.Stat(path)
	must(t, err)
	if info.Mode() != want {
		t.Errorf("the mode is %v, want %v", info.Mode(), want)
	}
}

func TestModes(t *testing.T) {
	defer syscall.Umask(syscall.Umask(0o027))
	path := filepath.Join(t.TempDir(), strings.Repeat("n", 255))
	must(t, Write(path, text("first")))
	wantMode(t, path, 0o640)
	must(t, os.Chmod(path, 0o606))
	must(t, Write(path, text("second")))
	wantMode(t, path, 0o606)
	wantOnly(t, path, "second")
}

func TestPermissions(t *testing.T) {
	path := filepath.Join(t.TempDir(), "file")
	must(t, os.WriteFile(path, []byte("old"), 0o444))
	if os.Geteuid() != 0 {
		if err := Write(path, text("new")); !errors.Is(err, fs.ErrPermission) {
			t.Errorf("replacing a read-only file: %v", err)
		}
		wantOnly(t, path, "old")
		return
	}
	must(t, os.Chown(path, 12, 34))
	must(t, Write(path, text("new")))
	var stat syscall.Stat_t
	if must(t, syscall.Stat(path, &stat)); stat.Uid != 12 || stat.Gid != 34 {
		t.Errorf("the owner is now %d:%d", stat.Uid, stat.Gid)
	}
}

func TestFailureLeavesTheOldFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "file")
	must(t, Write(path, text("old")))
	failure := errors.New("failure")
	if err := Write(path, func(w io.Writer) error { return errors.Join(text("half")(w), failure) }); !errors.Is(err, failure) {
		t.Errorf("the error is %v", err)
	}
	wantOnly(t, path, "old")

	defer func() {
		if recover() == nil {
			t.Error("the panic was swallowed")
		}
		wantOnly(t, path, "old")
	}()
	_ = Write(path, func(io.Writer) error { panic(failure) })
}

func TestErrorsNameThePath(t *testing.T) {
	dir := t.TempDir()
	loop := filepath.Join(dir, "loop")
	must(t, os.Symlink("loop", loop))
	for _, path := range []string{dir, loop, filepath.Join(dir, "absent", "file")} {
		if e, ok := errors.AsType[*fs.PathError](Write(path, text("new"))); !ok || e.Path != path {
			t.Errorf("writing %s: %v", path, e)
		}
	}
}

func TestLinksAreFollowed(t *testing.T) {
	t.Chdir(t.TempDir())
	must(t, os.MkdirAll("deep/inner", 0o777))
	must(t, os.Mkdir("deep/data", 0o777))
	must(t, os.Symlink("deep/inner", "short"))
	must(t, os.Symlink("../data/file", "deep/inner/link"))
	must(t, os.Symlink("short/../inner/link", "first"))
	for _, contents := range []string{"while the link dangles", "once it does not"} {
		must(t, Write("first", text(contents)))
		wantOnly(t, "deep/data/file", contents)
	}
}

func TestDescriptorIsAppendedTo(t *testing.T) {
	f, err := os.Create(filepath.Join(t.TempDir(), "log"))
	must(t, err)
	defer f.Close()
	must(t, text("old ")(f))
	must(t, Write(fmt.Sprint("/dev/fd/", f.Fd()), text("new")))
	wantOnly(t, f.Name(), "old new")
}

func TestReadersSeeWholeFiles(t *testing.T) {
	const size = 100000
	path := filepath.Join(t.TempDir(), "file")
	var writers sync.WaitGroup
	for _, letter := range []string{"a", "b", "c", "d"} {
		writers.Go(func() {
			for range 10 {
				err := Write(path, text(strings.Repeat(letter, size)))
				data, _ := os.ReadFile(path)
				if err != nil || len(data) != size || strings.Count(string(data), string(data[:1])) != size {
					t.Errorf("read a mixed or partial file of %d bytes after the error %v", len(data), err)
				}
			}
		})
	}
	writers.Wait()
}

func TestTemporaryFilesWithNames(t *testing.T) {
	tryUnnamed = func(string, fs.FileMode) *os.File { return nil }
	defer func() { tryUnnamed = openUnnamed }()
	t.Run("failure", TestFailureLeavesTheOldFile)
	t.Run("modes", TestModes)

	path := filepath.Join(t.TempDir(), "file")
	must(t, Write(path, text("old")))
	f, err := Create(path)
	must(t, err)
	if len(pending.files) != 1 {
		t.Errorf("%d files are pending", len(pending.files))
	}
	Abandon()
	pending.Unlock()
	wantOnly(t, path, "old")
	if f.Commit() == nil {
		t.Error("an abandoned file was committed")
	}
	f.Discard()
}
