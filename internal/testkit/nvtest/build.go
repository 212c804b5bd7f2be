package nvtest

import (
	"crypto/sha256"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/weft/weft/internal/testkit/testenv"
)

//go:embed testdata/*.cc testdata/*.h
var embedded embed.FS

// ErrUnavailable means that this machine lacks what the double is built from.
var ErrUnavailable = errors.New("the double of NVIDIA's libraries is unavailable")

// Toolkit returns the folders of NVIDIA's real headers and libraries, whose stubs are in lib/stubs.
// It skips the test unless WEFT_TEST_CUDA names a prefix that has them.
func Toolkit(t testing.TB) (include, lib string) {
	t.Helper()
	include, lib, err := toolkit()
	if errors.Is(err, ErrUnavailable) {
		testenv.Skip(t, "%v", err)
	} else if err != nil {
		t.Fatal(err)
	}
	return include, lib
}

func toolkit() (include, lib string, err error) {
	prefix := os.Getenv("WEFT_TEST_CUDA")
	if runtime.GOOS != "linux" {
		return "", "", fmt.Errorf("%w: it needs Linux", ErrUnavailable)
	}
	if prefix == "" {
		return "", "", fmt.Errorf("%w: WEFT_TEST_CUDA does not name a CUDA toolkit", ErrUnavailable)
	}
	target := map[string]string{"amd64": "x86_64-linux", "arm64": "sbsa-linux"}[runtime.GOARCH]
	root, err := filepath.Abs(filepath.Join(prefix, "targets", target))
	if err == nil {
		_, err = os.Stat(filepath.Join(root, "include", "cuda.h"))
	}
	if err != nil {
		return "", "", fmt.Errorf("WEFT_TEST_CUDA: %w", err)
	}
	return filepath.Join(root, "include"), filepath.Join(root, "lib"), nil
}

// Library returns the path of the double, which it builds unless the user's cache has it.
// The error is [ErrUnavailable] if tests should be skipped.
func Library() (path string, err error) { return library() }

var library = sync.OnceValues(func() (string, error) {
	include, lib, err := toolkit()
	if err != nil {
		return "", err
	}
	compiler, err := exec.LookPath("g++")
	if err != nil {
		return "", fmt.Errorf("%w: %w", ErrUnavailable, err)
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	sources, err := fs.Sub(embedded, "testdata")
	if err != nil {
		return "", err
	}
	// Fortification refuses the jumps between fibers.
	command := []string{
		compiler, "-std=c++20", "-O1", "-Wall", "-shared", "-fPIC", "-pthread", "-U_FORTIFY_SOURCE", "-Wl,-Bsymbolic",
		"-isystem", include, fmt.Sprintf("-DDOUBLE_COMPILER=%q", compiler), fmt.Sprintf("-DDOUBLE_NVRTC=%q", filepath.Join(lib, "libnvrtc.so")),
		"-o", libraryName, "-x", "c++", "-", "-ldl",
	}
	key, err := fingerprint(sources, command)
	if err != nil {
		return "", err
	}
	folder := filepath.Join(cache, "weft-nvtest", key)
	path := filepath.Join(folder, libraryName)
	if exists(path) {
		return path, nil
	}
	// Another process may win the race to put its folder in place.
	if err := build(folder, sources, command); err != nil && !exists(path) {
		return "", err
	}
	return path, nil
})

const libraryName = "libdouble.so"

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func fingerprint(sources fs.FS, command []string) (string, error) {
	names, err := fs.Glob(sources, "*")
	if err != nil {
		return "", err
	}
	all := fmt.Appendf(nil, "%q", command)
	for _, name := range names {
		text, err := fs.ReadFile(sources, name)
		if err != nil {
			return "", err
		}
		all = fmt.Appendf(all, "%s %q", name, text)
	}
	return fmt.Sprintf("%.12x", sha256.Sum256(all)), nil
}

// build makes a folder with the sources, the library, and room for the kernels that it compiles.
func build(folder string, sources fs.FS, command []string) error {
	if err := os.MkdirAll(filepath.Dir(folder), 0o750); err != nil {
		return err
	}
	draft, err := os.MkdirTemp(filepath.Dir(folder), "draft")
	if err != nil {
		return err
	}
	defer os.RemoveAll(draft)
	units, err := fs.Glob(sources, "*.cc")
	if err := errors.Join(err, os.CopyFS(draft, sources), os.Mkdir(filepath.Join(draft, "kernels"), 0o750)); err != nil {
		return err
	}
	// As one unit, the headers are read only once.
	compile := exec.Command(command[0], command[1:]...)
	compile.Dir = draft
	compile.Stdin = strings.NewReader(`#include "` + strings.Join(units, "\"\n#include \"") + "\"\n")
	if output, err := compile.CombinedOutput(); err != nil {
		return fmt.Errorf("building the double: %w\n%s", err, output)
	}
	return os.Rename(draft, folder)
}

// Env returns the settings that make weft load the double at path for each of NVIDIA's libraries.
func Env(path string) []string {
	return []string{"WEFT_CUDA_LIBRARY=" + path, "WEFT_NVRTC_LIBRARY=" + path, "WEFT_CUBLAS_LIBRARY=" + path, "WEFT_NVML_LIBRARY=" + path}
}
