package stress

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
)

// childVariable is set in a process that a test has started to do its work.
const childVariable = "WEFT_STRESS_CHILD"

var binaries string // the folder of the programs that were built

func TestMain(m *testing.M) {
	if os.Getenv(childVariable) == "save" {
		os.Exit(saveAsChild(os.Args[1:]))
	}
	m.Run()
	if binaries != "" {
		_ = os.RemoveAll(binaries)
	}
}

func goTool(args ...string) error {
	if out, err := exec.Command("go", args...).CombinedOutput(); err != nil {
		return fmt.Errorf("go %v: %w\n%s", args, err, out)
	}
	return nil
}

var makeBinaries = sync.OnceFunc(func() { binaries = must(os.MkdirTemp("", "weft-stress")) })

var buildCommands = sync.OnceValue(func() error {
	makeBinaries()
	return goTool("build", "-race=false", "-buildvcs=false", "-ldflags=-s -w", "-o", binaries, "../../../cmd/weft", "../../../examples/train")
})

var buildSelf = sync.OnceValues(func() (string, error) {
	if info, _ := debug.ReadBuildInfo(); !slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		return os.Executable()
	}
	makeBinaries()
	path := filepath.Join(binaries, "stress.test")
	return path, goTool("test", "-c", "-race=false", "-o", path)
})

func needProcesses(t *testing.T) {
	t.Helper()
	if testing.Short() || os.Getenv("WEFT_TEST_EXEC") != "" {
		t.Skip("it starts other processes")
	}
}

// command returns a run of weft, or of the example train.
func command(t *testing.T, name string, args ...string) *exec.Cmd {
	t.Helper()
	if err := buildCommands(); err != nil {
		t.Fatal(err)
	}
	return exec.CommandContext(t.Context(), filepath.Join(binaries, name), args...)
}

// self returns a run of these tests in some role, without the race detector.
func self(t *testing.T, role string, args ...string) *exec.Cmd {
	t.Helper()
	path, err := buildSelf()
	if err != nil {
		t.Fatal(err)
	}
	cmd := exec.CommandContext(t.Context(), path, args...)
	cmd.Env = append(os.Environ(), childVariable+"="+role)
	return cmd
}

// limited has cmd run under the shell's ulimit with a flag.
func limited(cmd *exec.Cmd, flag string, value int64) *exec.Cmd {
	cmd.Path, cmd.Args = "/bin/sh", append([]string{"sh", "-c", fmt.Sprintf(`ulimit %s %d && exec "$@"`, flag, value), "sh"}, cmd.Args...)
	return cmd
}

// alone runs test in a process of its own, which may have at most so many bytes of data.
func alone(t *testing.T, bytes int64, test func()) {
	t.Helper()
	if os.Getenv(childVariable) == "test" {
		test()
		return
	}
	needProcesses(t)
	cmd := self(t, "test", "-test.v", "-test.run=^"+strings.ReplaceAll(t.Name(), "/", "$/^")+"$")
	out, err := limited(cmd, "-d", bytes>>10).CombinedOutput()
	if err != nil || !strings.Contains(string(out), "--- PASS: "+t.Name()) {
		t.Fatalf("%v\n%.4000s", err, out)
	}
	for line := range strings.Lines(string(out)) {
		if _, logged, ok := strings.Cut(line, "_test.go:"); ok {
			t.Log(strings.TrimSpace(strings.TrimLeft(logged, "0123456789:")))
		}
	}
	t.Logf("at most %d MiB were resident", cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss>>10)
}

// process is a command that has been started.
type process struct {
	*exec.Cmd
	stderr strings.Builder // which may be read once it has ended
	ended  chan struct{}
}

func start(t *testing.T, cmd *exec.Cmd) *process {
	t.Helper()
	p := &process{Cmd: cmd, ended: make(chan struct{})}
	cmd.Stderr = &p.stderr
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	go func() {
		defer close(p.ended)
		_ = cmd.Wait()
	}()
	return p
}

func (p *process) hasEnded() bool {
	select {
	case <-p.ended:
		return true
	default:
		return false
	}
}

func (p *process) kill() {
	_ = p.Process.Kill()
	<-p.ended
}

// written returns the bytes on disk of the largest file under dir that p has open for writing.
func (p *process) written(dir string) (most int64) {
	descriptors, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", p.Process.Pid))
	for _, fd := range descriptors {
		var link, file syscall.Stat_t
		path, _ := os.Readlink(fd)
		if strings.HasPrefix(path, dir+"/") && syscall.Lstat(fd, &link) == nil && link.Mode&syscall.S_IWUSR != 0 && syscall.Stat(fd, &file) == nil {
			most = max(most, file.Blocks*512)
		}
	}
	return most
}

// tempDir has no symbolic links, as /proc would not show them.
func tempDir(t *testing.T) string { return must(filepath.EvalSymlinks(t.TempDir())) }

// contents returns the files under dir, but for locks, which are empty and stay.
func contents(dir string) map[string]string {
	files := make(map[string]string)
	_ = filepath.WalkDir(dir, func(path string, e os.DirEntry, err error) error {
		if err == nil && e.Type().IsRegular() && !strings.HasSuffix(path, ".lock") {
			files[strings.TrimPrefix(path, dir+"/")] = string(must(os.ReadFile(path)))
		}
		return err
	})
	return files
}
