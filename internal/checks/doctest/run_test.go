package doctest

import (
	"errors"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/weft/weft/internal/testkit/mpitest"
	"github.com/weft/weft/internal/testkit/testenv"
)

var (
	programName = regexp.MustCompile(`^# (\w+\.weft)\b`)
	launched    = regexp.MustCompile(`^mpirun -n (\d+) (.*)`)
	gpuDevice   = regexp.MustCompile(`\b(opencl|cuda|gpu):\d+`)
	prompt      = regexp.MustCompile(`(?m)^\$ `)
)

func TestBlocksRunAsShown(t *testing.T) {
	if testing.Short() {
		t.Skip("it builds two programs")
	}
	need(t, "go")
	pages, bin := manual(t), t.TempDir()
	sources, folder := program(pages), t.TempDir()
	for name, text := range sources {
		write(t, filepath.Join(folder, name), text)
	}
	names := slices.Sorted(maps.Keys(sources))
	for i, name := range names {
		names[i] = filepath.Join(folder, name)
	}
	build(t, filepath.Join(bin, "blocks"), names...)
	build(t, filepath.Join(bin, "weft"), "./cmd/weft")

	t.Setenv("PATH", bin+string(os.PathListSeparator)+os.Getenv("PATH"))
	t.Setenv("WEFT_DEVICE", "cpu") // one block imports a GPU's driver, and so does it for all
	t.Setenv("WEFT_CPU_DEVICES", "")
	t.Setenv("WEFT_CACHE_DIR", "off")
	for _, p := range pages {
		dir := t.TempDir()
		for _, name := range []string{"examples/digits.weft", "examples/digits.csv.gz", "examples/serve/digits.onnx"} {
			write(t, filepath.Join(dir, name), read(t, name))
		}
		write(t, filepath.Join(dir, "scores.onnx"), read(t, "onnx/testdata/scores.onnx"))
		for _, b := range p.blocks {
			switch b.language {
			case "go":
				t.Run(b.String(), func(t *testing.T) { runGo(t, dir, b) })
			case "console":
				t.Run(b.String(), func(t *testing.T) { runConsole(t, dir, b) })
			case "python":
				save(t, dir, p, b)
			}
		}
	}
}

func need(t *testing.T, command string) {
	t.Helper()
	if _, err := exec.LookPath(command); err != nil {
		testenv.Skip(t, "there is no %s command", command)
	}
}

func write(t *testing.T, name, text string) {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(name), 0o700), os.WriteFile(name, []byte(text), 0o600)); err != nil {
		t.Fatal(err)
	}
}

// build leaves out the symbols, which take much of a link's time.
func build(t *testing.T, binary string, sources ...string) {
	t.Helper()
	if filepath.Separator == '\\' {
		binary += ".exe"
	}
	cmd := exec.CommandContext(t.Context(), "go", append([]string{"build", "-buildvcs=false", "-ldflags=-s -w", "-o", binary}, sources...)...)
	cmd.Dir = root
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("go build: %v\n%s", err, output)
	}
}

// save writes a weft program where the page's commands find it.
func save(t *testing.T, dir string, p page, b block) {
	t.Helper()
	m := programName.FindStringSubmatch(b.text)
	if m == nil || !slices.ContainsFunc(p.blocks, func(c block) bool { return c.language == "console" && strings.Contains(c.text, m[1]) }) {
		t.Errorf("%v: a program must start with its file's name, and a command must run that", b)
		return
	}
	write(t, filepath.Join(dir, m[1]), b.text)
}

func runGo(t *testing.T, dir string, b block) {
	want := b.goOutput()
	if want == "" {
		t.Error("the block shows no result")
	}
	if got := run(t, dir, exec.CommandContext(t.Context(), "blocks", b.String()), 0); got != want {
		t.Errorf("it printed\n%sbut its comments say\n%s", got, want)
	}
}

func runConsole(t *testing.T, dir string, b block) {
	need(t, "sh")
	steps := prompt.Split(b.text, -1)
	if steps[0] != "" {
		t.Fatal("the block does not start with a command")
	}
	status := 0
	if b.mark == "fails" {
		status = 1
	}
	for _, step := range steps[1:] {
		line, want, _ := strings.Cut(step, "\n")
		if got := run(t, dir, command(t, line), status); got != want && b.mark != "varies" {
			t.Errorf("%s\nprinted\n%sbut the page shows\n%s", line, got, want)
		}
	}
}

// command skips the test if the line needs a device or a launcher that is missing.
func command(t *testing.T, line string) *exec.Cmd {
	t.Helper()
	line = strings.Replace(line, "go run ./cmd/weft ", "weft ", 1) // which is built already
	if device := gpuDevice.FindString(line); device != "" {
		if list := run(t, "", exec.CommandContext(t.Context(), "weft", "devices", "--json"), 0); !strings.Contains(list, strconv.Quote(device)) {
			testenv.Skip(t, "there is no device %s", device)
		}
	}
	if m := launched.FindStringSubmatch(line); m != nil {
		ranks, err := strconv.Atoi(m[1])
		if err != nil {
			t.Fatal(err)
		}
		return mpitest.MPICH.Find(t).Command(t.Context(), ranks, "sh", "-c", "exec "+m[2])
	}
	return exec.CommandContext(t.Context(), "sh", "-c", line)
}

// run returns all that a terminal would show.
func run(t *testing.T, dir string, cmd *exec.Cmd, status int) string {
	t.Helper()
	cmd.Dir = dir
	output, err := cmd.CombinedOutput()
	if got := cmd.ProcessState.ExitCode(); got != status {
		t.Fatalf("%v: the status is %d, want %d (%v)\n%s", cmd, got, status, err, output)
	}
	return string(output)
}
