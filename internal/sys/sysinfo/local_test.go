//go:build linux || darwin || windows

package sysinfo

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/weft/weft/internal/testkit/testenv"
)

func TestLocalMemory(t *testing.T) {
	_, _, before := Memory()
	block := make([]byte, 64*mib)
	for i := 0; i < len(block); i += 1024 {
		block[i] = 1
	}
	total, used, process := Memory()
	runtime.KeepAlive(block)
	if limit, ok := MemoryLimit(); !ok || limit != total || used <= 0 || used > total {
		t.Errorf("uses %d of %d bytes, with a limit of %d", used, total, limit)
	}
	if before <= 0 || process < 64*mib || process > total {
		t.Errorf("touching 64 MiB took the resident bytes from %d to %d", before, process)
	}
}

func TestLocalUtilization(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	go func() {
		for ctx.Err() == nil {
			runtime.Gosched()
		}
	}()
	if system, process := Utilization(ctx, 200*time.Millisecond); process <= 0 || system < process || system > 100 {
		t.Errorf("%v%% in all and %v%% for a busy process", system, process)
	}
}

func TestLocalWorkers(t *testing.T) {
	if logical, physical := Cores(); Workers() < 1 || Workers() > logical || physical == 0 || physical > logical {
		t.Errorf("%d workers on %d threads of %d cores", Workers(), logical, physical)
	}
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	if Workers() != 1 {
		t.Errorf("%d workers with GOMAXPROCS of 1", Workers())
	}
}

// TestAffinity runs itself again on one core.
func TestAffinity(t *testing.T) {
	if os.Getenv("WEFT_TEST_PINNED") != "" {
		fmt.Printf("%d workers, mask %v\n", Workers(), local.newMeter(99).mask)
		return
	}
	if runtime.GOOS != "linux" {
		t.Skip("taskset is Linux's")
	}
	if _, err := exec.LookPath("taskset"); err != nil {
		testenv.Skip(t, "%v", err)
	}
	core := parseCores(local.status("Cpus_allowed_list"))[0][1]
	cmd := exec.CommandContext(t.Context(), "taskset", "-c", fmt.Sprint(core), os.Args[0], "-test.run=^TestAffinity$")
	cmd.Env = append(os.Environ(), "WEFT_TEST_PINNED=1", "GOMAXPROCS=8")
	out, err := cmd.CombinedOutput()
	if want := fmt.Sprintf("1 workers, mask [[%d %[1]d]]\n", core); err != nil || !strings.Contains(string(out), want) {
		t.Errorf("got %q and %v, want %q", out, err, want)
	}
}

func BenchmarkWorkers(b *testing.B) {
	for b.Loop() {
		Workers()
	}
}

// BenchmarkMemoryLimit includes finding the cgroups, as the call at start-up does.
func BenchmarkMemoryLimit(b *testing.B) {
	defer func(h *host) { local = h }(local)
	for b.Loop() {
		local = newHost("/")
		MemoryLimit()
	}
}
