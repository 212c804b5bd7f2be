//go:build unix && !static

package main

import (
	"bytes"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/weft/weft/internal/testkit/mpitest"
	"github.com/weft/weft/internal/testkit/onnxtest"
)

// outcome is how a command ended.
type outcome struct {
	stdout, stderr string
	err            error
}

// folder is where a test's commands run.
type folder struct {
	*testing.T
	path string
}

// newFolder has x.npy, with 6 rows, the archive odd.safetensors, whose x has 7, and w.csv.
func newFolder(t *testing.T) folder {
	f := folder{t, t.TempDir()}
	f.alone("-e", "sin(arange(24.0)).reshape(6, 4)", "-o", "x.npy")
	f.alone("-e", "x = sin(arange(28.0)).reshape(7, 4); x", "-o", "odd.safetensors")
	f.alone("-e", "cos(arange(8.0)).reshape(4, 2)", "-o", "w.csv")
	return f
}

func (f folder) run(cmd *exec.Cmd) outcome {
	var stdout, stderr strings.Builder
	cmd.Dir, cmd.Stdout, cmd.Stderr = f.path, &stdout, &stderr
	err := cmd.Run()
	return outcome{stdout.String(), stderr.String(), err}
}

// alone returns what weft run prints without a launcher.
func (f folder) alone(args ...string) string {
	o := f.run(exec.CommandContext(f.Context(), "weft", append([]string{"run"}, args...)...))
	if o.err != nil {
		f.Errorf("%q: %+v", args, o)
	}
	return o.stdout
}

// launch runs a command on some ranks, and fails if it hangs.
func (f folder) launch(l mpitest.Launcher, ranks int, command ...string) outcome {
	ctx, cancel := context.WithTimeout(f.Context(), time.Minute)
	defer cancel()
	o := f.run(l.Command(ctx, ranks, command[0], command[1:]...))
	if ctx.Err() != nil {
		f.Errorf("%q hangs: %+v", command, o)
	}
	return o
}

func (f folder) mpi(l mpitest.Launcher, ranks int, args ...string) outcome {
	return f.launch(l, ranks, append([]string{"weft", "run", "--mpi"}, args...)...)
}

func (f folder) read(name string) []byte {
	data, err := os.ReadFile(filepath.Join(f.path, name))
	if err != nil {
		f.Error(err)
	}
	return data
}

func TestMPIAgreesWithOneProcess(t *testing.T) {
	t.Parallel()
	collected := []string{"--json", "--seed", "5", "x=x.npy", "w=w.csv", "k=2", "-e",
		"m = psum(sum(x, axis=0)); m, (x - m) @ w * k, x.T > 0, all_gather(random.normal(size=2))"}
	uneven := []string{"--json", "x=odd.safetensors#x", "w=w.csv", "-e", "x @ w, x.T, x.reshape(-1), sum(w)"}
	mpitest.Each(t, func(t *testing.T, l mpitest.Launcher) {
		f := newFolder(t)
		f.alone("-e", "x[:, :2]", "odd.safetensors", "-o", "pairs.npy")
		model := onnxtest.Model{Opset: 17, Graph: testGraphs()["two"]}.Save(t)
		for _, c := range []struct {
			ranks     int
			each, all string
			args      []string
		}{
			{2, "--device=cpu", "cpu:0,cpu:1", collected},
			{3, "--shard=x", "cpu:0,cpu:1,cpu:2", collected},
			// The last rank has nothing but padding.
			{3, "--devices=cpu:0,cpu:1", "cpu:0,cpu:1,cpu:2,cpu:3,cpu:4,cpu:5", uneven},
			{2, "--device=cpu", "cpu:0,cpu:1", []string{model, "x=pairs.npy", "--json"}},
		} {
			want := f.alone(append(slices.Clip(c.args), "--devices", c.all)...)
			if got := f.mpi(l, c.ranks, append(slices.Clip(c.args), c.each)...); got.err != nil || got.stdout != want {
				t.Errorf("%+v gives %+v, but in one process\n%s", c, got, want)
			}
		}
	})
}

func TestMPIRanksReadOnlyTheirRows(t *testing.T) {
	t.Parallel()
	mpitest.Each(t, func(t *testing.T, l mpitest.Launcher) {
		f := folder{t, t.TempDir()}
		f.alone("-e", "(arange(3000 * 500) % 1009).reshape(-1, 500)", "-o", "x.npy") // 12 MB
		args := []string{"-e", "sum(x, axis=1)", "x=x.npy", "unused=1"}
		f.alone(append(args, "-o", "want.npy")...)

		args = append(args, "--memory-limit", "8MB", "-o", "got.npy", "--explain", "--profile", "profile")
		if o := f.run(exec.CommandContext(t.Context(), "weft", append([]string{"run", "--mpi"}, args...)...)); !strings.Contains(o.stderr, "out of memory") {
			t.Errorf("the whole file fits in one rank: %+v", o)
		}
		o := f.mpi(l, 2, args...)
		if o.err != nil || !bytes.Equal(f.read("got.npy"), f.read("want.npy")) {
			t.Fatalf("the result is not that of one process: %+v", o)
		}
		if strings.Count(o.stdout, "2 replicas") != 1 || strings.Count(o.stderr, "does not use input") != 1 || strings.Count(o.stderr, "Saved") != 1 {
			t.Errorf("not only rank 0 prints: %+v", o)
		}
		f.read("profile/rank-0/trace.json")
		f.read("profile/rank-1/trace.json")
	})
}

func TestMPIFailures(t *testing.T) {
	t.Parallel()
	// These mostly wait for the launcher, so they all run at once.
	mpitest.Each(t, func(t *testing.T, l mpitest.Launcher) {
		t.Parallel()
		var jobs sync.WaitGroup
		for want, command := range map[string]string{
			"put psum(...) around it":          `-e 'sum(x)' x=x.npy`,
			"not standard input":               `-e x x=/dev/stdin`,
			"weft: rank 1: input x: x1.npy is": `-e x x=x$OMPI_COMM_WORLD_RANK$PMI_RANK.npy`,
			"out of range":                     `-e 'arange(5)[i]' i=i.npy`, // only in the last row
		} {
			f := folder{t, t.TempDir()}
			for _, name := range []string{"x.npy", "x0.npy", "i.npy"} {
				f.alone("-e", "arange(6)", "-o", name)
			}
			jobs.Go(func() {
				o := f.launch(l, 2, "sh", "-c", "exec weft run --mpi -o out.npy "+command)
				if left, _ := os.ReadDir(f.path); o.err == nil || strings.Count(o.stderr, want) != 1 || len(left) != 3 {
					t.Errorf("%s gives %+v and leaves %v; want %q once", command, o, left, want)
				}
			})
		}
		jobs.Wait()
	})
}

func TestMPIWithoutALauncher(t *testing.T) {
	t.Setenv("WEFT_MPI_LIBRARY", noLibrary)
	f := newFolder(t)
	args := []string{"-e", "x @ w, psum(sum(x))", "x=x.npy", "w=w.csv", "--json"}
	if got, want := f.alone(append(args, "--mpi")...), f.alone(args...); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if o := f.run(exec.CommandContext(t.Context(), "weft", "run", "-e", "x", "x=x.npy", "--mpi", "--chunk", "2")); !strings.Contains(o.stderr, "--chunk or --mpi") {
		t.Errorf("got %+v", o)
	}
}
