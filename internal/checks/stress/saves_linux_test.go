package stress

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	pprof "github.com/google/pprof/profile"
	"golang.org/x/sys/unix"

	"github.com/weft/weft"
	"github.com/weft/weft/arrayio"
	"github.com/weft/weft/internal/backend/diskcache"
	"github.com/weft/weft/internal/backend/driver"
	"github.com/weft/weft/internal/run/profile"
	"github.com/weft/weft/internal/run/tune"
	"github.com/weft/weft/internal/testkit/testenv"
	"github.com/weft/weft/random"
)

// A saver writes version 1 or 2 of some files in a folder.
type saver struct {
	name string
	// Either save runs in a child, or command is one.
	save    func(rt *weft.Runtime, dir string, version int) error
	command func(t *testing.T, dir string, version int) *exec.Cmd
	// whole checks a file whose bytes differ from run to run.
	whole func(name, data string) error
	// lenient is for a cache, which reports no failure and clears up after the dead later.
	lenient bool
}

var savers = []saver{
	arraySaver("x.npy"), arraySaver("x.npz"), arraySaver("deflated.npz", arrayio.WithCompression()), arraySaver("x.safetensors"),
	arraySaver("x.csv"), arraySaver("x.tsv"), arraySaver("x.npy.gz"), arraySaver("x.csv.gz"),
	{name: "sink", save: saveInChunks},
	{name: "tuning", save: saveTuning},
	{name: "profile", save: saveProfile, whole: wholeProfile},
	{name: "kernel cache", save: saveKernel, lenient: true},
	{name: "weft run -o", command: runSaver("-o", "y.csv")},
	{name: "weft run --chunk -o", command: runSaver("--chunk", "2", "-o", "y.npy")},
	{name: "checkpoint", command: train, whole: wholeCheckpoint},
}

func noise(rt *weft.Runtime, version int) *weft.Array {
	return random.Normal(random.Key(rt, uint64(version)), weft.Float32, 1024, 32)
}

func arraySaver(name string, opts ...arrayio.Option) saver {
	return saver{name: name, save: func(rt *weft.Runtime, dir string, version int) error {
		return arrayio.Save(context.Background(), filepath.Join(dir, name), noise(rt, version), opts...)
	}}
}

func saveInChunks(rt *weft.Runtime, dir string, version int) error {
	sink, err := arrayio.NewSink(filepath.Join(dir, "x.npy"))
	if err != nil {
		return err
	}
	defer sink.Close()
	same := weft.Split(rt, func(in ...*weft.Array) arrays { return in }, weft.SplitConfig{ChunkSize: 16})
	if _, err := same.Stream(context.Background(), []weft.Source{noise(rt, version)}, []weft.Sink{sink}); err != nil {
		return err
	}
	return sink.Commit()
}

func saveTuning(_ *weft.Runtime, dir string, version int) error {
	c := new(tune.Context)
	for i := range 100 {
		p := tune.Problem{Body: strconv.Itoa(i), Device: "cpu:0", Implementation: driver.Generic}
		if err := c.Add(tune.Record{Problem: p, Params: driver.Params{}, Trials: version}); err != nil {
			return err
		}
	}
	return c.Save(filepath.Join(dir, "tuning.json"))
}

func saveProfile(rt *weft.Runtime, dir string, version int) error {
	p, err := rt.Profile(dir)
	if err != nil {
		return err
	}
	for range 100 {
		noise(rt, version).Free()
	}
	return p.Close()
}

func wholeProfile(name, data string) (err error) {
	switch {
	case name == profile.PprofFile:
		_, err = pprof.ParseData([]byte(data))
	case name == profile.TraceFile && !json.Valid([]byte(data)), name == profile.SummaryFile && !strings.Contains(data, "missed donations"):
		err = errors.New("it is cut short")
	}
	return err
}

func saveKernel(_ *weft.Runtime, dir string, version int) error {
	err := os.Setenv("WEFT_CACHE_DIR", dir)
	diskcache.Open("kernels").Put(diskcache.NewKey("source"), bytes.Repeat([]byte{byte(version)}, 1<<20))
	return err
}

func runSaver(flags ...string) func(*testing.T, string, int) *exec.Cmd {
	return func(t *testing.T, dir string, version int) *exec.Cmd {
		rt, input := open(), filepath.Join(t.TempDir(), "x.npy")
		if err := errors.Join(arrayio.Save(t.Context(), input, noise(rt, version)), rt.Close()); err != nil {
			t.Fatal(err)
		}
		cmd := command(t, "weft", append([]string{"run", "-e", "x + 1", "x=" + input}, flags...)...)
		cmd.Dir = dir
		return cmd
	}
}

// train's second version resumes from its first.
func train(t *testing.T, dir string, version int) *exec.Cmd {
	return command(t, "train", "-data", "../../../examples/digits.csv.gz", "-out", filepath.Join(dir, "net.safetensors"), "-every", "1", "-steps", strconv.Itoa(version*version*version))
}

func wholeCheckpoint(_, data string) error {
	rt := open()
	saved, err := arrayio.ReadAll(context.Background(), rt, strings.NewReader(data), arrayio.Safetensors)
	if err == nil && len(saved) != 5 {
		err = fmt.Errorf("it has %d arrays", len(saved))
	}
	return errors.Join(err, rt.Close())
}

// saveAsChild takes a saver's name, a folder and a version, and returns the exit status.
func saveAsChild(args []string) int {
	s := savers[slices.IndexFunc(savers, func(s saver) bool { return s.name == args[0] })]
	if err := s.save(open(), args[1], must(strconv.Atoi(args[2]))); err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	return 0
}

func (s saver) child(t *testing.T, dir string, version int) *exec.Cmd {
	if s.command != nil {
		return s.command(t, dir, version)
	}
	return self(t, "save", s.name, dir, strconv.Itoa(version))
}

// finish returns the files after a save that nothing disturbs.
func (s saver) finish(t *testing.T, dir string, version int) map[string]string {
	t.Helper()
	if out, err := s.child(t, dir, version).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return contents(dir)
}

func restore(t *testing.T, dir string, files map[string]string) {
	t.Helper()
	for name := range contents(dir) {
		if err := os.Remove(filepath.Join(dir, name)); err != nil {
			t.Fatal(err)
		}
	}
	for name, data := range files {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(data), 0o600); err != nil {
			t.Fatal(err)
		}
	}
}

// trial is a saver with its files before and after a save.
type trial struct {
	saver
	dir           string
	before, after map[string]string
	largest       int64 // of the files after
}

func (s saver) prepare(t *testing.T, dir string) trial {
	r := trial{saver: s, dir: dir, before: s.finish(t, dir, 1)}
	if r.after = s.finish(t, dir, 2); len(r.before) == 0 || maps.Equal(r.before, r.after) {
		t.Fatal("the two versions are the same")
	}
	for name, data := range r.after {
		r.largest = max(r.largest, int64(len(data)))
		if s.whole != nil && (s.whole(name, data) != nil || s.whole(name, data[:len(data)/2]) == nil) {
			t.Fatalf("the check cannot tell a whole %s from half of one", name)
		}
	}
	return r
}

// check requires each file to be the old one or a whole new one, and reports whether any is old.
func (r trial) check(t *testing.T, when string) (anyOld bool) {
	t.Helper()
	now := contents(r.dir)
	for name, old := range r.before {
		data, ok := now[name]
		switch delete(now, name); {
		case data == old:
			anyOld = true
		case !ok || data != r.after[name] && r.whole == nil:
			t.Errorf("%s, %s has %d bytes that are neither the old nor the new", when, name, len(data))
		case r.whole != nil:
			if err := r.whole(name, data); err != nil {
				t.Errorf("%s, %s is damaged: %v", when, name, err)
			}
		}
	}
	for name, data := range now {
		// A file is named just before it is renamed, and is whole by then.
		finished := r.whole != nil || slices.Contains(slices.Collect(maps.Values(r.after)), data)
		if when != killed || !finished && !r.lenient && hasUnnamedFiles(r.dir) {
			t.Errorf("%s, %s is left over with %d bytes", when, name, len(data))
		}
	}
	return anyOld
}

const killed = "after kill -9"

func hasUnnamedFiles(dir string) bool {
	fd, err := unix.Open(dir, unix.O_TMPFILE|unix.O_RDWR, 0o600)
	return err == nil && unix.Close(fd) == nil
}

func TestSavesThatAreCutShort(t *testing.T) {
	needProcesses(t)
	for _, s := range savers {
		t.Run(s.name, func(t *testing.T) {
			r := s.prepare(t, tempDir(t))
			t.Run("kill", r.kill)
			t.Run("file size limit", r.limitFileSize)
			t.Run("full disk", r.fillDisk)
		})
	}
}

// kill ends saves that have written some of a file, and then has another succeed.
func (r trial) kill(t *testing.T) {
	kills, early, want := 0, 0, testenv.Scale(1, 25)
	for tries := 0; kills < want && tries < 20*want; tries++ {
		restore(t, r.dir, r.before)
		p, enough := start(t, r.child(t, r.dir, 2)), 1+rand.N(r.largest/2)
		for p.written(r.dir) < enough && !p.hasEnded() { // a sleep would miss the short saves
			runtime.Gosched()
		}
		if p.kill(); !p.ProcessState.Exited() {
			kills++
		}
		if r.check(t, killed) {
			early++
		}
	}
	t.Logf("%d kills, of which %d left an old file", kills, early)
	// No lock outlives its process, and training resumes to the same parameters.
	now := r.finish(t, r.dir, 2)
	for name, data := range r.after {
		if now[name] != data && r.name != "profile" {
			t.Errorf("the save after a kill has made another %s", name)
		}
	}
	if kills == 0 {
		t.Skip("every save ended before it could be killed")
	}
}

// limitFileSize has writing fail at the start of a file, in its last block, and between.
func (r trial) limitFileSize(t *testing.T) {
	last := (r.largest - 1) / 512
	if r.name == "profile" { // whose size varies
		last /= 2
	}
	limits := []int64{0, last}
	for range testenv.Scale(0, 10) {
		limits = append(limits, rand.N(last))
	}
	for _, blocks := range limits {
		restore(t, r.dir, r.before)
		r.fail(t, limited(r.child(t, r.dir, 2), "-f", blocks), syscall.EFBIG)
	}
}

// fillDisk leaves room for a part of the file, if this process may mount a file system.
func (r trial) fillDisk(t *testing.T) {
	size := int64(64 << 10)
	for _, data := range r.before {
		size += int64(len(data))
	}
	mount := tempDir(t)
	if err := syscall.Mount("none", mount, "tmpfs", 0, fmt.Sprint("size=", size+2*r.largest)); err != nil {
		t.Skip("this process may not mount a file system:", err)
	}
	defer func() { _ = syscall.Unmount(mount, syscall.MNT_DETACH) }()
	r.dir = filepath.Join(mount, "files")
	for name := range r.before {
		if err := os.MkdirAll(filepath.Dir(filepath.Join(r.dir, name)), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	restore(t, r.dir, r.before)
	var disk syscall.Statfs_t
	err := syscall.Statfs(mount, &disk)
	if err == nil {
		err = os.WriteFile(filepath.Join(mount, "ballast"), make([]byte, int64(disk.Bavail)*int64(disk.Bsize)-r.largest/2), 0o600) //nolint:unconvert // their types vary
	}
	if err != nil {
		t.Fatal(err)
	}
	r.fail(t, r.child(t, r.dir, 2), syscall.ENOSPC)
}

// fail runs a save that must fail, and say why.
func (r trial) fail(t *testing.T, cmd *exec.Cmd, cause syscall.Errno) {
	t.Helper()
	out, _ := cmd.CombinedOutput()
	told := cmd.ProcessState.ExitCode() == 1 && strings.Contains(string(out), cause.Error())
	if !told && (!r.lenient || !cmd.ProcessState.Success()) {
		t.Errorf("with %q: %v\n%s", cause, cmd.ProcessState, out)
	}
	if !r.check(t, "with "+cause.Error()) {
		t.Errorf("with %q, no old file is left", cause)
	}
}
