package mpi

import (
	"errors"
	"os"
	"runtime"
	"strings"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/sys/hostmem"
	"github.com/weft/weft/internal/sys/sysinfo"
	"github.com/weft/weft/internal/testkit/testrt"
)

func init() { launched["sharing"] = sharing }

func sharing(r rank) {
	if r.LocalRank() != r.Rank() || r.LocalSize() != r.Size() {
		r.Errorf("rank %d of %d on one host is local rank %d of %d", r.Rank(), r.Size(), r.LocalRank(), r.LocalSize())
	}
	cores, _ := sysinfo.Cores()
	if workers := sysinfo.Workers(); workers > max(cores/r.Size(), 1) {
		r.Errorf("%d ranks on %d cores have %d workers each", r.Size(), cores, workers)
	}
	if limit, _ := sysinfo.MemoryLimit(); hostmem.Budget()*int64(r.Size()) > limit {
		r.Errorf("%d ranks may each take %d of %d bytes", r.Size(), hostmem.Budget(), limit)
	}
	_, err := Init(r.Context(), Config{})
	r.refuses(err, weft.ErrUnsupported, "only once")
}

func TestWorldOfOne(t *testing.T) {
	w, err := Init(t.Context(), Config{Library: "none"})
	if err != nil || w.Rank() != 0 || w.Size() != 1 || w.LocalRank() != 0 || w.LocalSize() != 1 {
		t.Fatal(w, err)
	}
	r := rank{t, w}
	corners(r)
	rt, g := r.group(3)
	if g.Size() != 3 || g.First() != 0 {
		t.Errorf("the group has %d replicas from %d", g.Size(), g.First())
	}
	r.must(errors.Join(w.Close(), w.Close()))
	_, err = weft.PMap(g, sum).Call(t.Context(), rt.Ones(weft.Int8, 3))
	r.refuses(err, weft.ErrClosed)
	if maps, _ := os.ReadFile("/proc/self/maps"); runtime.GOOS == "linux" && strings.Contains(string(maps), "libmpi") {
		t.Error("a library was loaded")
	}
}

func TestMisuse(t *testing.T) {
	r := rank{T: t}
	for _, w := range []*World{nil, {}} {
		_, err := w.Group(t.Context(), testrt.Open(t))
		r.refuses(err, weft.ErrArgument, "did not come from Init")
		r.must(w.Close())
	}
	_, err := Init(nil, Config{}) //nolint:staticcheck // that is the test
	r.refuses(err, weft.ErrArgument, "context")
	t.Setenv("WEFT_MPI_TIMEOUT", "90")
	_, err = Init(t.Context(), Config{})
	r.refuses(err, weft.ErrArgument, "WEFT_MPI_TIMEOUT", "mpi_test.go")
}

func TestLaunchers(t *testing.T) {
	for env, want := range map[string]struct {
		size    int
		library string
	}{
		"":                                   {},
		"SLURM_NTASKS=8":                     {}, // a batch script's own commands
		"OMPI_COMM_WORLD_SIZE=1 PMIX_RANK=0": {},
		"OMPI_COMM_WORLD_SIZE=4 SLURM_STEP_NUM_TASKS=2":       {4, openMPINames[0]},
		"PMI_SIZE=4 MPI_LOCALNRANKS=2 SLURM_STEP_NUM_TASKS=1": {4, mpichNames[0]},
		"SLURM_STEP_NUM_TASKS=8 PMIX_RANK=3":                  {8, openMPINames[0]},
		"SLURM_STEP_NUM_TASKS=8 PMI_SIZE=8":                   {8, mpichNames[0]},
		"SLURM_STEP_NUM_TASKS=8":                              {8, mpichNames[0]},
		"PMIX_RANK=0":                                         {0, openMPINames[0]},
	} {
		l, launched := findLauncher(func(name string) string {
			_, rest, _ := strings.Cut(" "+env, " "+name+"=")
			value, _, _ := strings.Cut(rest, " ")
			return value
		})
		if launched != (want.library != "") || launched && (l.size != want.size || l.libraries[0] != want.library) {
			t.Errorf("%q: got %+v, %t", env, l, launched)
		}
	}
}
