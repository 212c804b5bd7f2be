//go:build unix

package main

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/weft/weft"
	"github.com/weft/weft/arrayio"
	"github.com/weft/weft/internal/testkit/mpitest"
)

// asProgram in the environment makes the test binary the example itself.
const asProgram = "WEFT_TEST_AS_TRAIN"

func TestMain(m *testing.M) {
	if os.Getenv(asProgram) != "" {
		main()
		return
	}
	m.Run()
}

// checkLikeOneRun compares a checkpoint with that of an unbroken run in one process.
func checkLikeOneRun(t *testing.T, path string, devices, steps int) {
	t.Helper()
	rt := open(t)
	c := config{data: digits, out: filepath.Join(t.TempDir(), "want.safetensors"), steps: steps, every: steps, dtype: weft.Float32}
	must(run(t.Context(), rt, groupOf(rt, devices), c))
	if !bytes.Equal(must(os.ReadFile(path)), must(os.ReadFile(c.out))) {
		t.Errorf("after %d steps the checkpoint differs from that of one run on %d devices", steps, devices)
	}
}

func TestResumesAlone(t *testing.T) {
	out := filepath.Join(t.TempDir(), "digits.safetensors")
	for i, steps := range []string{"7", "12"} {
		cmd := exec.CommandContext(t.Context(), must(os.Executable()), "-data", digits, "-out", out, "-every", "5", "-steps", steps)
		cmd.Env = append(cmd.Environ(), asProgram+"=1")
		if text, err := cmd.CombinedOutput(); err != nil || strings.Contains(string(text), "resuming after step 7\n") != (i == 1) {
			t.Fatalf("run %d: %v\n%s", i, err, text)
		}
	}
	checkLikeOneRun(t, out, 2, 12)
}

func TestResumesAfterARankIsKilled(t *testing.T) {
	mpitest.Each(t, func(t *testing.T, l mpitest.Launcher) {
		t.Parallel()
		for ranks, victim := range map[int]int{2: 1, 3: 0} {
			dir := t.TempDir()
			out, text := filepath.Join(dir, "digits.safetensors"), new(bytes.Buffer)
			start := func(steps int) *exec.Cmd {
				cmd := l.Command(t.Context(), ranks, "sh", "-c", `echo $$ >"$0/pid$OMPI_COMM_WORLD_RANK$PMI_RANK" && exec "$@"`, dir,
					must(os.Executable()), "-data", digits, "-out", out, "-devices", "1", "-every", "3", "-steps", strconv.Itoa(steps))
				cmd.Env, cmd.Stdout, cmd.Stderr = append(cmd.Env, asProgram+"=1"), text, text
				if err := cmd.Start(); err != nil {
					t.Fatal(err)
				}
				return cmd
			}

			job, ended := start(1<<30), make(chan error, 1)
			go func() { ended <- job.Wait() }()
			for _, err := os.Stat(out); err != nil; _, err = os.Stat(out) {
				select {
				case err := <-ended:
					t.Fatalf("the job ended with no checkpoint: %v\n%s", err, text)
				case <-time.After(time.Millisecond):
				}
			}
			pid := must(strconv.Atoi(strings.TrimSpace(string(must(os.ReadFile(filepath.Join(dir, fmt.Sprint("pid", victim))))))))
			if err := syscall.Kill(pid, syscall.SIGKILL); err != nil {
				t.Fatal(err)
			}
			if <-ended == nil {
				t.Fatalf("the job succeeded without rank %d:\n%s", victim, text)
			}

			done := int(must(weft.Item[int64](must(arrayio.LoadAll(t.Context(), open(t), out))["steps"])))
			text.Reset()
			err := start(done + 4).Wait()
			if got := text.String(); err != nil || strings.Count(got, fmt.Sprintf("resuming after step %d\n", done)) != 1 || strings.Count(got, "are right") != 1 {
				t.Fatalf("on %d ranks after step %d: %v\n%s", ranks, done, err, got)
			}
			checkLikeOneRun(t, out, ranks, done+4)
		}
	})
}
