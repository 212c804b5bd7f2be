package main

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"weft": main}) }

// noLibrary keeps the machine's OpenCL devices out of a test.
const noLibrary = "/no/such/library"

func TestScripts(t *testing.T) {
	examples, err := filepath.Abs("../../examples")
	if err != nil {
		t.Fatal(err)
	}
	testscript.Run(t, testscript.Params{
		Dir:                 "testdata/script",
		RequireExplicitExec: true,
		Cmds:                map[string]func(*testscript.TestScript, bool, []string){"exits": exits, "truncate": truncate, "safetensors": safetensors, "models": models},
		Setup: func(env *testscript.Env) error {
			env.Setenv("EXAMPLES", examples)
			env.Setenv("WEFT_CPU_ISA", os.Getenv("WEFT_CPU_ISA"))
			env.Setenv("WEFT_OPENCL_LIBRARY", noLibrary)
			env.Setenv("GORACE", "atexit_sleep_ms=0")
			return nil
		},
	})
}

// exits runs "exits STATUS COMMAND ARG...".
func exits(ts *testscript.TestScript, _ bool, args []string) {
	err := ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); !ok || strconv.Itoa(exit.ExitCode()) != args[0] {
		ts.Fatalf("got %v, want exit status %s", err, args[0])
	}
}

// truncate runs "truncate FILE BYTES".
func truncate(ts *testscript.TestScript, _ bool, args []string) {
	size, err := strconv.ParseInt(args[1], 10, 64)
	ts.Check(err)
	ts.Check(os.Truncate(ts.MkAbs(args[0]), size))
}

// safetensors runs "safetensors FILE HEADER DATA".
func safetensors(ts *testscript.TestScript, _ bool, args []string) {
	size := binary.LittleEndian.AppendUint64(nil, uint64(len(args[1])))
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), append(size, args[1]+args[2]...), 0o666))
}

// TestStopping ends a run whose output would never end by itself.
func TestStopping(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has neither signal")
	}
	for message, stop := range map[string]func(*os.Process, io.ReadCloser) error{
		"broken pipe": func(_ *os.Process, stdout io.ReadCloser) error { return stdout.Close() },
		"interrupted": func(p *os.Process, _ io.ReadCloser) error { return p.Signal(os.Interrupt) },
	} {
		dir, stderr := t.TempDir(), new(strings.Builder)
		cmd := exec.CommandContext(t.Context(), "weft", "run", "-e", fmt.Sprintf("broadcast_to(x, (%d, 1))", 1<<30), "x=/dev/stdin", "--json", "-o", "out.npy")
		cmd.Dir, cmd.Stdin, cmd.Stderr = dir, strings.NewReader("7\n"), stderr
		stdout, err := cmd.StdoutPipe()
		if err == nil {
			err = cmd.Start()
		}
		if err == nil {
			_, err = stdout.Read(make([]byte, 1))
		}
		if err == nil {
			err = stop(cmd.Process, stdout)
		}
		if err != nil {
			t.Fatal(err, stderr)
		}
		_, _ = io.Copy(io.Discard, stdout)
		_ = cmd.Wait()
		left, _ := os.ReadDir(dir)
		if cmd.ProcessState.ExitCode() != statusFailure || !strings.Contains(stderr.String(), message) || len(left) > 0 {
			t.Errorf("%s: %v, with files %v and the message %q", message, cmd.ProcessState, left, stderr)
		}
	}
}
