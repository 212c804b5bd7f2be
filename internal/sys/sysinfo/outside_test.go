package sysinfo

import (
	"os"
	"slices"
	"testing"

	"github.com/weft/weft/internal/testkit/testenv"
)

// These tests read the fixtures of automaxprocs and gopsutil.

func outside(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile(testenv.Data(t, "system", name))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestOutsideMounts(t *testing.T) {
	for _, c := range []struct {
		cgroup, mountinfo string
		memory, cpu       []string // folders, from /sys/fs/cgroup
	}{
		{"cgroups/cgroup", "cgroups/mountinfo", []string{"memory/large", "memory"}, []string{"cpu,cpuacct"}},
		{"v2/cgroup-root", "v2/mountinfo-v2", []string{""}, []string{""}},
		{"v2/cgroup-subdir", "v2/mountinfo-v2", []string{"Example", ""}, []string{"Example", ""}},
		{"v2/cgroup-root", "v2/mountinfo-v1-v2", []string{"unified"}, []string{"unified"}},
		{"untranslatable/cgroup", "untranslatable/mountinfo", nil, []string{"cpu/docker", "cpu"}},
		{"v2/cgroup-root", "v2/mountinfo", nil, nil},
		{"v2/cgroup-invalid", "v2/mountinfo-v2", nil, nil},
		{"v2/cgroup-no-match", "v2/mountinfo-v2", nil, nil},
		{"invalid-cgroup/cgroup", "invalid-mountinfo/mountinfo", nil, nil},
	} {
		all := files{
			"proc/self/cgroup":    outside(t, "automaxprocs/proc/"+c.cgroup),
			"proc/self/mountinfo": outside(t, "automaxprocs/proc/"+c.mountinfo),
		}
		for _, folder := range []string{"memory/large", "cpu,cpuacct", "Example", "unified", "cpu/docker", "cpuacct/docker"} {
			all["sys/fs/cgroup/"+folder+"/cgroup.procs"] = ""
		}
		h := fakeHost(t, all)
		at := func(g cgroup, folder string) bool { return string(g.dir) == h.root.join("sys/fs/cgroup/"+folder) }
		if got := h.cgroups(); !slices.EqualFunc(got.memory, c.memory, at) || !slices.EqualFunc(got.cpu, c.cpu, at) {
			t.Errorf("%s in %s: got %v, want %q and %q", c.cgroup, c.mountinfo, got, c.memory, c.cpu)
		}
	}
}

func TestOutsideQuotas(t *testing.T) {
	for name, want := range map[string]float64{
		"cpu": 6, "undefined": unknown, "undefined-period": unknown, "zero-period": unknown, "invalid": unknown, "empty": unknown,
	} {
		if got := (cgroup{dir: dir(testenv.Data(t, "system/automaxprocs/cgroups", name))}).quota(); got != want {
			t.Errorf("%s: %v cores, want %v", name, got, want)
		}
	}
	for name, want := range map[string]float64{
		"set": 2.5, "only-max": 5, "unset": unknown, "empty": unknown, "too-few-fields": unknown, "too-many-fields": unknown,
		"invalid-max": unknown, "invalid-period": unknown, "zero-period": unknown,
	} {
		h := fakeHost(t, files{"cpu.max": outside(t, "automaxprocs/cgroups/v2/"+name)})
		if got := (cgroup{dir: h.root, v2: true}).quota(); got != want {
			t.Errorf("v2/%s: %v cores, want %v", name, got, want)
		}
	}
}

func TestOutsideMachines(t *testing.T) {
	for name, kib := range map[string][2]int64{
		"intelcorei5": {16115528, 16115528 - 11225936}, "anonhugepages": {260799420, 260799420 - 127880216},
	} {
		h := fakeHost(t, files{"proc/meminfo": outside(t, "gopsutil/mem/virtualmemory/"+name+"/proc/meminfo")})
		if total, used := h.memory(); total != kib[0]<<10 || used != kib[1]<<10 {
			t.Errorf("%s: uses %d of %d bytes, want %v KiB", name, used, total, kib)
		}
	}
	for _, c := range []struct {
		name, file, model string
		logical           int
	}{
		{"1037", "cpuinfo", "Cortex-A53", 8},
		{"1958", "cpuinfo", "Hygon C86-4G (OPN:5435)", 1},
		{"424", "stat", "", 4},
		{"times_empty", "stat", "", unknown},
	} {
		h := fakeHost(t, files{"proc/" + c.file: outside(t, "gopsutil/cpu/"+c.name+"/proc/"+c.file)})
		if logical, _ := h.cores(); logical != c.logical || h.model() != c.model {
			t.Errorf("%s: %d of %q, want %d of %q", c.name, logical, h.model(), c.logical, c.model)
		}
	}
}
