//go:build !static

package main

import (
	"debug/elf"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/weft/weft/internal/testkit/testenv"
)

// execWith runs a program with more in its environment, and returns all that it prints.
func execWith(t *testing.T, env []string, program string, args ...string) (string, error) {
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Env = append(cmd.Environ(), env...)
	out, err := cmd.CombinedOutput()
	return string(out), err
}

// runOnOpenCL checks what weft run prints on an OpenCL device that has float64.
func runOnOpenCL(t *testing.T, want string, args ...string) {
	t.Helper()
	env := []string{"WEFT_CACHE_DIR=off"}
	if out, err := execWith(t, env, "weft", "devices"); err != nil || !strings.Contains(out, "\nopencl:0 ") {
		testenv.Skip(t, "there is no OpenCL device: %v\n%s", err, out)
	}
	out, err := execWith(t, env, "weft", append([]string{"run", "--device", "opencl:0"}, args...)...)
	if strings.Contains(out, "has no float64") { // which CSV loads as
		testenv.Skip(t, "%s", out)
	} else if err != nil || out != want {
		t.Errorf("got %v and %q", err, out)
	}
}

func TestDigitsOnOpenCL(t *testing.T) {
	runOnOpenCL(t, "1776\n", "../../examples/digits.weft", "data=../../examples/digits.csv.gz")
}

func TestLoopAndCutOnOpenCL(t *testing.T) {
	runOnOpenCL(t, "[32 48]\n", "-e", "x = arange(4)", "-e", "while sum(x) < 50: x *= 2", "-e", "x[x > 16]")
}

func TestWithoutOpenCLLibrary(t *testing.T) {
	env := []string{"WEFT_OPENCL_LIBRARY=" + noLibrary}
	if out, err := execWith(t, env, "weft", "run", "-e", "1", "--device", "opencl"); err == nil || !strings.Contains(out, "no OpenCL library") {
		t.Errorf("got %v and %q", err, out)
	}
}

func TestCPURunLoadsNoOpenCL(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("LD_DEBUG is glibc's")
	}
	for device, loads := range map[string]bool{"cpu": false, "opencl": true} {
		out, _ := execWith(t, []string{"LD_DEBUG=files", "WEFT_OPENCL_LIBRARY=" + noLibrary}, "weft", "run", "-e", "1", "--device", device)
		if strings.Contains(out, "file="+noLibrary) != loads {
			t.Errorf("on %s, want the library to be looked for: %v\n%s", device, loads, out)
		}
	}
}

func TestStaticBuild(t *testing.T) {
	if runtime.GOOS != "linux" || testing.Short() {
		t.Skip("only Linux has static programs, and building one is slow")
	}
	program := filepath.Join(t.TempDir(), "weft")
	if out, err := execWith(t, []string{"CGO_ENABLED=0"}, "go", "build", "-buildvcs=false", "-tags", "static", "-o", program, "."); err != nil {
		t.Fatal(err, out)
	}
	file, err := elf.Open(program)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	if slices.ContainsFunc(file.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP }) {
		t.Error("the program is dynamically linked")
	}
	if out, err := execWith(t, nil, program, "run", "-e", "1", "--device", "opencl"); err == nil || !strings.Contains(out, "does not import the opencl driver") {
		t.Errorf("got %v and %q", err, out)
	}
	if out, err := execWith(t, nil, program, "run", "-e", "1", "--mpi"); err == nil || !strings.Contains(out, "this is a static build") {
		t.Errorf("got %v and %q", err, out)
	}
}
