package mpi

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/weft/weft/internal/sys/dynlib"
	"github.com/weft/weft/internal/testkit/mpitest"
	"github.com/weft/weft/internal/testkit/testenv"
	"github.com/weft/weft/mpi/internal/libmpi"
)

// libraries has the library that goes with each launcher.
var libraries = map[string]string{mpitest.OpenMPI.Name: openMPINames[0], mpitest.MPICH.Name: mpichNames[0]}

// buildLibrary compiles a file of testdata to a shared library, and returns its path.
func buildLibrary(t *testing.T, name string, flags ...string) string {
	if _, err := exec.LookPath("gcc"); err != nil {
		testenv.Skip(t, "gcc is not installed")
	}
	path := filepath.Join(t.TempDir(), "lib"+name+".so")
	output(t, exec.Command("gcc", append([]string{"-shared", "-fPIC", "-Wall", "-o", path, "testdata/" + name + ".c"}, flags...)...))
	return path
}

// TestComponentsSeeTheLibrary also checks that dynlib.Open, which the drivers use, keeps a library's symbols to itself.
func TestComponentsSeeTheLibrary(t *testing.T) {
	mpitest.Each(t, func(t *testing.T, l mpitest.Launcher) {
		if !testenv.IsChild(t) {
			testenv.RunChild(t)
			return
		}
		component := buildLibrary(t, "component")
		if _, err := dynlib.Open(libraries[l.Name]); err != nil {
			t.Fatal(err)
		}
		if _, err := dynlib.Open(component); err == nil || !strings.Contains(err.Error(), "MPI_Initialized") {
			t.Fatalf("with the library loaded locally, loading a component gives %v", err)
		}
		if _, err := libmpi.Open(libraries[l.Name]); err != nil {
			t.Fatal(err)
		}
		if _, err := dynlib.Open(component); err != nil {
			t.Error(err)
		}
	})
}
