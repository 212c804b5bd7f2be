package stress

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/gofrs/flock"

	"github.com/weft/weft/internal/testkit/testenv"
)

// answerWithin is for a loaded machine. The aim is a second, and the log has each time.
const answerWithin = 5 * time.Second

// stat returns the fields of a process or a thread from the third, its state, on.
func stat(path string) []string {
	text, _ := os.ReadFile(path)
	return strings.Fields(string(text[bytes.LastIndexByte(text, ')')+1:]))
}

// A moment tells when a process, which writes in dir, has come to what is to be interrupted.
type moment func(p *process, dir string) bool

// busy is when it has used some processor time, and more of that in a soak.
func busy(p *process, _ string) bool {
	fields := stat(fmt.Sprintf("/proc/%d/stat", p.Process.Pid))
	return len(fields) > 12 && must(strconv.Atoi(fields[11]))+must(strconv.Atoi(fields[12])) >= testenv.Scale(10, 150) // hundredths of a second
}

// blocked is when all its threads go on sleeping.
func blocked(p *process, _ string) bool {
	for range 5 {
		threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/stat", p.Process.Pid))
		for _, path := range threads {
			if fields := stat(path); len(fields) == 0 || fields[0] != "S" {
				return false
			}
		}
		time.Sleep(10 * time.Millisecond)
	}
	return true
}

func writing(p *process, dir string) bool { return p.written(dir) >= int64(testenv.Scale(1, 256))<<20 }

// sparseTable writes a .npy file of zeros that takes no room on the disk.
func sparseTable(path string, rows, columns int64) error {
	header := fmt.Sprintf("\x93NUMPY\x01\x00\x76\x00%-117s\n", fmt.Sprintf("{'descr': '<f4', 'fortran_order': False, 'shape': (%d, %d), }", rows, columns))
	return errors.Join(os.WriteFile(path, []byte(header), 0o600), os.Truncate(path, int64(len(header))+4*rows*columns))
}

// Each run would last long, or for ever. Its standard input and output are pipes that nobody tends.
func TestCtrlC(t *testing.T) {
	needProcesses(t)
	root := tempDir(t)
	in := func(name string) string { return filepath.Join(root, name) }
	lock := flock.New(in("locked.json.lock"))
	t.Cleanup(func() { _ = lock.Close() })
	if err := errors.Join(
		sparseTable(in("huge.npy"), 1<<26, 16), sparseTable(in("small.npy"), 2, 16),
		os.WriteFile(in("long.csv.gz"), bytes.Repeat(gzipped(strings.Repeat("1.5,2.25,3.125,4.0625\n", 1<<15)), 1000), 0o600),
		os.WriteFile(in("long.weft"), []byte("x = arange(999.0)\n"+strings.Repeat("x=x-x.std()\n", 40000)+"x"), 0o600),
		syscall.Mkfifo(in("pipe.npy"), 0o600), lock.Lock(),
	); err != nil {
		t.Fatal(err)
	}
	const square = "x = sin(arange(2**24, dtype=float32)).reshape(4096, 4096); "
	const product = square + "y = x @ x @ x @ x @ x @ x @ x @ x @ x; sum(y @ x @ x @ x @ x @ x @ x @ x @ x)"
	for _, c := range []struct {
		name string
		when moment
		args []string // a run, unless the first is a command
	}{
		{"loading text", busy, []string{"-e", "sum(x)", "x=long.csv.gz"}},
		{"inspecting", busy, []string{"inspect", "long.csv.gz"}},
		{"compiling", busy, []string{"long.weft"}},
		{"multiplying", busy, []string{"-e", product}},
		{"reducing", busy, []string{"-e", "sum(sin(arange(2**36)))"}},
		{"sorting", busy, []string{"-e", "argsort(argsort(argsort(sin(arange(2**26, dtype=float32)))))[0]"}},
		{"scanning", busy, []string{"-e", "x = arange(2**26, dtype=float32)" + strings.Repeat("; x = cumsum(sin(x))", 100) + "; x[-1]"}},
		{"on two devices", busy, []string{"-e", "sum(sin(x[:, :1] + arange(2**36)), axis=1)", "x=small.npy", "--devices", "cpu:0,cpu:1"}},
		{"tuning", busy, []string{"-e", product, "--tune", "tuned.json"}},
		{"profiling", busy, []string{"-e", "sum(x)", "x=huge.npy", "--chunk", "1", "--chunk-mode", "sum", "--profile", "profile"}},
		{"chunking", writing, []string{"-e", "x + 1", "x=huge.npy", "--chunk", "1000", "-o", "y.npy"}},
		{"saving", writing, []string{"-e", "broadcast_to(x, (2**28, 2, 16))", "x=small.npy", "-o", "y.npy"}},
		{"compressing", busy, []string{"-e", square + "x", "-o", "y.csv.gz"}},
		{"waiting for an array", blocked, []string{"-e", "x", "x=/dev/stdin"}},
		{"waiting for the program", blocked, []string{"/dev/stdin"}},
		{"waiting to print", blocked, []string{"-e", "arange(2**20)", "--json"}},
		{"waiting for a reader", blocked, []string{"-e", "arange(3)", "-o", "pipe.npy"}},
		{"waiting for a lock", blocked, []string{"-e", "arange(3)", "--tune", "locked.json"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			if c.args[0] != "inspect" {
				c.args = append([]string{"run"}, c.args...)
			}
			t.Parallel()
			interrupt(t, root, c.when, c.args)
		})
	}
}

func interrupt(t *testing.T, root string, when moment, args []string) {
	dir := tempDir(t)
	if i := slices.Index(args, "-o"); i >= 0 && args[i+1] != "pipe.npy" {
		args[i+1] = filepath.Join(dir, args[i+1])
	}
	old := map[string]string{"y.npy": "old", "y.csv.gz": "old"}
	restore(t, dir, old)
	cmd := command(t, "weft", args...)
	must(cmd.StdinPipe())
	must(cmd.StdoutPipe())
	cmd.Dir, cmd.Env = root, append(os.Environ(), "WEFT_CPU_DEVICES=2")
	p := start(t, cmd)
	if !eventually(patience, func() bool { return p.hasEnded() || when(p, dir) }) || p.hasEnded() {
		p.kill()
		t.Fatalf("it did not get that far: %v\n%s", p.ProcessState, &p.stderr)
	}

	sent := time.Now()
	if err := p.Process.Signal(os.Interrupt); err != nil {
		t.Error(err)
	}
	eventually(answerWithin, p.hasEnded)
	t.Logf("answered in %d ms", time.Since(sent).Milliseconds())
	if p.kill(); p.ProcessState.ExitCode() != 1 || !strings.Contains(p.stderr.String(), "weft: interrupted\n") {
		t.Errorf("%v\n%s", p.ProcessState, &p.stderr)
	}
	if now := contents(dir); !maps.Equal(now, old) {
		t.Errorf("the old files have changed, or are not alone among the %d", len(now))
	}
}

func gzipped(text string) []byte {
	var file bytes.Buffer
	w := gzip.NewWriter(&file)
	must(w.Write([]byte(text)))
	_ = w.Close() // a buffer cannot fail
	return file.Bytes()
}
