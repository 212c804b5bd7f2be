package sysinfo

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

const (
	mib = 1 << 20
	gib = 1 << 30
)

// files maps names to their text.
type files map[string]string

// fakeHost writes the layers of files, each over the last, into a new root.
func fakeHost(t *testing.T, layers ...files) *host {
	t.Helper()
	if runtime.GOOS != "linux" {
		t.Skip("gopsutil reads files only on Linux")
	}
	h, all := newHost(dir(t.TempDir())), files{}
	for _, layer := range layers {
		maps.Copy(all, layer)
	}
	write(t, h, all)
	return h
}

func write(t *testing.T, h *host, all files) {
	t.Helper()
	for name, text := range all {
		name = h.root.join(name)
		if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(name, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
}

// machine has 128 GiB, of which it uses 28.
var machine = files{"proc/meminfo": "MemTotal: 134217728 kB\nMemFree: 1024 kB\nMemAvailable: 104857600 kB\n"}

func mounted(top, point, system, options string) string {
	return fmt.Sprintf("40 30 0:31 %s %s rw,nosuid shared:9 master:2 - %s cgroup %s\n", top, point, system, options)
}

// member puts the process in groups, with the given mounts. The names of the
// groups' own files start from /cg.
func member(groups, mounts string, own files) files {
	all := files{"proc/self/cgroup": groups, "proc/self/mountinfo": "1 0 8:1 / / rw - ext4 /dev/sda1 rw\n" + mounts}
	for name, text := range own {
		all["cg/"+name] = text + "\n"
	}
	return all
}

// inV2 and inV1 put the process in /pod/app.
func inV2(own files) files { return member("0::/pod/app\n", mounted("/", "/cg", "cgroup2", "rw"), own) }

func inV1(own files) files {
	return member("3:cpuset:/\n2:cpu,cpuacct:/pod/app\n1:memory:/pod/app\n", mounted("/", "/cg/set", "cgroup", "rw,cpuset")+
		mounted("/", "/cg/cpu", "cgroup", "rw,cpu,cpuacct")+mounted("/", "/cg/mem", "cgroup", "rw,memory"), own)
}

// procStat has a line for each core, given its busy and idle ticks.
func procStat(cores ...[2]int) string {
	var text strings.Builder
	text.WriteString("cpu  1 1 1 1 1 1 1 1 0 0\n")
	for i, c := range cores {
		fmt.Fprintf(&text, "cpu%d %d 0 0 %d 0 0 0 0 %[2]d 0\n", i, c[0], c[1])
	}
	return text.String() + "intr 0\n"
}
