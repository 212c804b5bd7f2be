// Package mpitest starts jobs under real MPI launchers, on the loopback interface only.
//
// [Launcher.Command] takes a program and a number of ranks, and returns the mpirun command
// for them. [Each] runs a test under both Open MPI and MPICH.
//
// Of weft's packages it may import only testenv.
package mpitest

import (
	"context"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/weft/weft/internal/testkit/testenv"
)

// Launcher is one implementation's mpirun.
type Launcher struct {
	Name, Path string
	Compiler   string // its mpicc
	args       []string
}

// The launchers, under the names that Debian gives them so that both can be installed.
var (
	OpenMPI = Launcher{Name: "openmpi", Path: "mpirun.openmpi", Compiler: "mpicc.openmpi"}
	MPICH   = Launcher{Name: "mpich", Path: "mpirun.mpich", Compiler: "mpicc.mpich", args: []string{"-hosts", "127.0.0.1", "-iface", "lo"}}
)

// settings are for both, since a test may pair one's launcher with the other's library.
var settings = []string{
	"UCX_NET_DEVICES=lo", "FI_TCP_IFACE=lo", "OMPI_MCA_oob_tcp_if_include=lo", "OMPI_MCA_btl_tcp_if_include=lo",
	"OMPI_ALLOW_RUN_AS_ROOT=1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1", "OMPI_MCA_rmaps_base_oversubscribe=1",
	// Looking for a cluster's fabrics, and a grace period for the ranks of a failed job, would take seconds.
	"OMPI_MCA_pml=ob1", "OMPI_MCA_btl=self,vader", "OMPI_MCA_osc=^ucx", "OMPI_MCA_odls_base_sigkill_timeout=0",
}

// Each runs f as a subtest for each launcher.
func Each(t *testing.T, f func(t *testing.T, l Launcher)) {
	t.Helper()
	for _, l := range []Launcher{OpenMPI, MPICH} {
		t.Run(l.Name, func(t *testing.T) { f(t, l.Find(t)) })
	}
}

// Find returns l, or skips the test if it is not installed.
func (l Launcher) Find(t testing.TB) Launcher {
	t.Helper()
	if _, err := exec.LookPath(l.Path); err != nil {
		testenv.Skip(t, "%s is not installed", l.Path)
	}
	return l
}

// Command returns the command that runs a program as some ranks.
func (l Launcher) Command(ctx context.Context, ranks int, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, l.Path, slices.Concat(l.args, []string{"-n", strconv.Itoa(ranks), program}, args)...)
	cmd.Env = slices.Concat(os.Environ(), settings)
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) } // so that it ends its ranks
	cmd.WaitDelay = 5 * time.Second
	return cmd
}
