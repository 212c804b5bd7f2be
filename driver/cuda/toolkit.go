package cuda

import (
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"github.com/weft/weft/driver/cuda/internal/cublas"
	"github.com/weft/weft/driver/cuda/internal/nvrtc"
	"github.com/weft/weft/internal/sys/dynlib"
)

// release has the names of the libraries in a major version of CUDA's toolkit.
type release struct {
	major         int
	nvrtc, cublas []string
}

var releases = []release{
	{13, []string{"libnvrtc.so.13", "nvrtc64_130_0.dll"}, []string{"libcublas.so.13", "cublas64_13.dll"}},
	{12, []string{"libnvrtc.so.12", "nvrtc64_120_0.dll"}, []string{"libcublas.so.12", "cublas64_12.dll"}},
	{11, []string{"libnvrtc.so.11.2", "nvrtc64_112_0.dll"}, []string{"libcublas.so.11", "cublas64_11.dll"}},
}

// folders hold a toolkit's libraries: on Linux, on Windows, and under conda on Windows.
var folders = []string{"lib64", "lib", "bin", "bin/x64", "Library/bin", "Library/bin/x64"}

// libraryPaths returns where to look for a library. That is what an environment variable names, if
// it is set. Otherwise it is the system's search path, and then the usual folders of a toolkit.
func libraryPaths(variable string, names []string) []string {
	all := names
	for _, home := range []string{os.Getenv("CUDA_HOME"), os.Getenv("CUDA_PATH"), os.Getenv("CONDA_PREFIX"), "/usr/local/cuda"} {
		for _, folder := range folders {
			for _, name := range names {
				if path := filepath.Join(home, folder, name); filepath.IsAbs(home) && exists(path) {
					all = append(all[:len(all):len(all)], path)
				}
			}
		}
	}
	return dynlib.Named(variable, all...)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// compilers has a loader for each version of NVRTC whose code the driver can run, newest first.
// An older one is loaded only for a GPU that the newer ones no longer support.
type compilers []func() (*nvrtc.Library, error)

func findCompilers(driverVersion int) (all compilers, err error) {
	for _, r := range releases {
		if r.major <= driverVersion/1000 {
			all = append(all, sync.OnceValues(func() (*nvrtc.Library, error) {
				l, err := nvrtc.Open(libraryPaths("WEFT_NVRTC_LIBRARY", r.nvrtc)...)
				if err == nil && l.Major > driverVersion/1000 {
					return nil, fmt.Errorf("NVRTC %d is newer than the driver, which has CUDA %d", l.Major, driverVersion/1000)
				}
				return l, err
			}))
		}
	}
	for i, load := range all {
		if _, failure := load(); failure == nil {
			return all[i:], nil
		} else if i == 0 {
			err = failure
		}
	}
	return nil, fmt.Errorf("NVRTC, the compiler in CUDA's toolkit, is not installed, or WEFT_NVRTC_LIBRARY must name it: %w", err)
}

// choose returns the newest compiler that supports a compute capability.
func (all compilers) choose(capability int) (l *nvrtc.Library, arch nvrtc.Arch, err error) {
	for _, load := range all {
		if l, failure := load(); failure == nil {
			if arch, err = l.ArchFor(capability); err == nil {
				return l, arch, nil
			}
		}
	}
	return nil, "", err
}

var blas struct {
	sync.Once
	loaded bool
}

// loadBLAS loads cuBLAS, and reports whether it is installed. The library is large, so this is
// not called until the first product.
func loadBLAS(driverVersion int) bool {
	blas.Do(func() {
		for _, r := range releases {
			if !blas.loaded && r.major <= driverVersion/1000 && os.Getenv("WEFT_CUBLAS_LIBRARY") != "off" {
				blas.loaded = cublas.Load(libraryPaths("WEFT_CUBLAS_LIBRARY", r.cublas)...) == nil
			}
		}
	})
	return blas.loaded
}
