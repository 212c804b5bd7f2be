package sysinfo

import (
	"context"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
)

const noneV1 = "9223372036854771712"

var containers = []struct {
	name        string
	files       files
	total, used int64
	workers     int // of 384 cores
}{
	{"no cgroups", nil, 128 * gib, 28 * gib, 384},
	{"v2", inV2(files{
		"pod/app/memory.max": "4294967296", "pod/app/memory.current": "3221225472",
		"pod/app/memory.stat": "active_file 5\ninactive_file_x 7\ninactive_file 1073741824", "pod/app/cpu.max": "800000 100000",
	}), 4 * gib, 2 * gib, 8},
	{"v1", inV1(files{
		"mem/pod/app/memory.limit_in_bytes": "4294967296", "mem/pod/app/memory.usage_in_bytes": "3221225472",
		"mem/pod/app/memory.stat":      "inactive_file 5\nhierarchical_memory_limit 4294967296\ntotal_inactive_file 1073741824",
		"cpu/pod/app/cpu.cfs_quota_us": "400000", "cpu/pod/app/cpu.cfs_period_us": "50000",
	}), 4 * gib, 2 * gib, 8},
	{"v2 parent", inV2(files{
		"pod/app/memory.max": "max", "pod/app/memory.current": "1", "pod/app/cpu.max": "max 100000",
		"pod/memory.max": "1073741824", "pod/memory.current": "1048576", "pod/cpu.max": "250000 100000",
	}), gib, mib, 3},
	{"v1 parent", inV1(files{
		"mem/pod/app/memory.limit_in_bytes": noneV1, "mem/pod/app/memory.usage_in_bytes": "1",
		"mem/pod/memory.limit_in_bytes": "1073741824", "mem/pod/memory.usage_in_bytes": "1048576", "mem/pod/memory.use_hierarchy": "1",
		"cpu/pod/app/cpu.cfs_quota_us": "-1", "cpu/pod/app/cpu.cfs_period_us": "100000",
		"cpu/pod/cpu.cfs_quota_us": "10000", "cpu/pod/cpu.cfs_period_us": "100000",
	}), gib, mib, 1},
	{"leaf tighter than parent", inV2(files{
		"pod/app/memory.max": "1073741824", "pod/app/memory.current": "1048576", "pod/app/cpu.max": "200000 100000",
		"pod/memory.max": "4294967296", "pod/memory.current": "7", "pod/cpu.max": "800000 100000",
	}), gib, mib, 2},
	{"equal limits", inV2(files{
		"pod/app/memory.max": "1073741824", "pod/app/memory.current": "7",
		"pod/memory.max": "1073741824", "pod/memory.current": "1048576",
	}), gib, mib, 384},
	{"v1 parent that binds no child", inV1(files{
		"mem/pod/app/memory.limit_in_bytes": noneV1, "mem/pod/app/memory.stat": "hierarchical_memory_limit " + noneV1,
		"mem/pod/memory.limit_in_bytes": "1073741824", "mem/pod/memory.use_hierarchy": "0",
	}), 128 * gib, 28 * gib, 384},
	{"v1 parent out of sight", member("1:memory:/task/app\n", mounted("/task/app", "/cg", "cgroup", "rw,memory"), files{
		"memory.limit_in_bytes": noneV1, "memory.usage_in_bytes": "1048576", "memory.stat": "hierarchical_memory_limit 1073741824",
	}), gib, mib, 384},
	{"limits above the machine's", inV2(files{
		"pod/app/memory.max": "274877906944", "pod/app/memory.current": "1", "pod/app/cpu.max": "9000000000000000000 1",
	}), 128 * gib, 28 * gib, 384},
	{"hybrid", member("1:memory:/a\n0::/b\n", mounted("/", "/cg/new", "cgroup2", "rw")+mounted("/", "/cg/mem", "cgroup", "rw,memory"), files{
		"mem/a/memory.limit_in_bytes": "1073741824", "new/b/memory.max": "5", "new/b/cpu.max": "400000 100000",
	}), gib, unknown, 4},
	{"namespace", member("0::/\n", mounted("/", "/cg", "cgroup2", "rw"), files{
		"memory.max": "1073741824", "cpu.max": "400000 100000",
	}), gib, unknown, 4},
	{"outside the namespace", member("0::/../other\n", mounted("/", "/cg/in", "cgroup2", "rw"), files{
		"in/memory.max": "5", "in/other/memory.max": "5", "other/memory.max": "5",
	}), 128 * gib, 28 * gib, 384},
	{"mounted from outside the namespace", member("0::/\n", mounted("/../..", "/cg", "cgroup2", "rw"), files{
		"memory.max": "5",
	}), 128 * gib, 28 * gib, 384},
	{"mount of a sibling", member("0::/pod2\n", mounted("/pod", "/cg", "cgroup2", "rw"), files{
		"memory.max": "5", "2/memory.max": "5",
	}), 128 * gib, 28 * gib, 384},
	{"mount over a mount", member("0::/pod/app\n", mounted("/", "/cg", "cgroup2", "rw")+mounted("/pod/app", "/cg", "cgroup2", "rw"), files{
		"memory.max": "1073741824", "pod/memory.max": "5",
	}), gib, unknown, 384},
	{"two mounts", member("0::/pod/app\n", mounted("/", "/cg/all", "cgroup2", "rw")+mounted("/pod/app", "/cg/own", "cgroup2", "rw"), files{
		"own/memory.max": "max", "all/pod/app/memory.max": "max", "all/pod/memory.max": "1073741824",
	}), gib, unknown, 384},
	{"odd names", member(`0::/a b\x2d/c:d`, mounted(`/a\040b\134x2d`, `/cg/e\040-\040f\134040`, "cgroup2", "rw"), files{
		`e - f\040/c:d/memory.max`: "1073741824",
	}), gib, unknown, 384},
	{"more cache than use", inV2(files{
		"pod/app/memory.max": "1073741824", "pod/app/memory.current": "1048576", "pod/app/memory.stat": "inactive_file 2000000",
	}), gib, mib, 384},
	{"malformed limits", inV2(files{
		"pod/app/memory.max": "0", "pod/memory.max": "4G", "memory.max": "99999999999999999999",
		"pod/app/cpu.max": "0 100000", "pod/cpu.max": "5 0", "cpu.max": "-3 -1",
	}), 128 * gib, 28 * gib, 384},
	{"no figures at all", files{"proc/meminfo": ""}, unknown, unknown, 384},
	{"only a total", files{"proc/meminfo": "MemTotal: 1024 kB\n"}, mib, unknown, 384},
	{"only the container's figures", files{
		"proc/meminfo": "MemTotal: lots\n", "proc/self/cgroup": "0::/", "proc/self/mountinfo": mounted("/", "/cg", "cgroup2", "rw"),
		"cg/memory.max": "1073741824",
	}, gib, unknown, 384},
	{"no limit and no machine", files{
		"proc/meminfo": "", "proc/self/cgroup": "1:memory:/", "proc/self/mountinfo": mounted("/", "/cg", "cgroup", "memory"),
		"cg/memory.limit_in_bytes": noneV1,
	}, unknown, unknown, 384},
}

func TestContainers(t *testing.T) {
	for _, c := range containers {
		t.Run(c.name, func(t *testing.T) {
			h := fakeHost(t, machine, c.files)
			if total, used := h.memory(); total != c.total || used != c.used {
				t.Errorf("uses %d of %d bytes, want %d of %d", used, total, c.used, c.total)
			}
			if got := h.workers(384, Sharing{Host: 1, Cores: 1}); got != c.workers {
				t.Errorf("%d workers on 384 cores, want %d", got, c.workers)
			}
			if got, want := h.workers(2, Sharing{Host: 1, Cores: 1}), min(c.workers, 2); got != want {
				t.Errorf("%d workers on 2 cores, want %d", got, want)
			}
			if got, want := h.workers(384, Sharing{Host: 4, Cores: 4}), (c.workers+3)/4; got != want {
				t.Errorf("%d workers for one of 4 ranks, want %d", got, want)
			}
			if got, want := h.workers(8, Sharing{Host: 4, Cores: 1}), min((c.workers+3)/4, 8); got != want {
				t.Errorf("%d workers for one of 4 ranks that is bound to 8 cores, want %d", got, want)
			}
		})
	}
}

func TestMemoryHigh(t *testing.T) {
	for name, c := range map[string]struct {
		files        files
		limit, total int64
	}{
		"alone":         {files{"pod/app/memory.high": "1073741824\n", "pod/app/memory.max": "max\n"}, gib, 128 * gib},
		"below max":     {files{"pod/app/memory.high": "1073741824", "pod/app/memory.max": "4294967296"}, gib, 4 * gib},
		"above max":     {files{"pod/app/memory.high": "4294967296", "pod/app/memory.max": "1073741824"}, gib, gib},
		"of a parent":   {files{"pod/app/memory.high": "4294967296", "pod/memory.high": "1073741824"}, gib, 128 * gib},
		"not set":       {files{"pod/app/memory.high": "max", "pod/app/memory.max": "4294967296"}, 4 * gib, 4 * gib},
		"above machine": {files{"pod/app/memory.high": "274877906944"}, 128 * gib, 128 * gib},
		"malformed":     {files{"pod/app/memory.high": "1G", "pod/memory.high": "0"}, 128 * gib, 128 * gib},
	} {
		h := fakeHost(t, machine, inV2(c.files))
		if total, _ := h.memory(); h.memoryLimit() != c.limit || total != c.total {
			t.Errorf("%s: the limit is %d of %d bytes, want %d of %d", name, h.memoryLimit(), total, c.limit, c.total)
		}
	}
}

// TestDamagedFiles cuts and garbles one file at a time.
func TestDamagedFiles(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, c := range containers[1:5] {
		all := files{
			"proc/stat": procStat([2]int{1, 2}, [2]int{3, 4}), "proc/self/status": "Cpus_allowed_list:\t0-1\n",
			"proc/cpuinfo": "processor : 0\nmodel name : Z80\n\n", "sys/devices/system/cpu/cpu0/topology/core_id": "0\n",
		}
		maps.Copy(all, machine)
		maps.Copy(all, c.files)
		root := fakeHost(t, all).root
		for _, name := range slices.Sorted(maps.Keys(all)) {
			for round := range 12 {
				const junk = " \n:/-\\09x\x00"
				text := []byte(all[name])
				switch at := random.IntN(len(text)); {
				case round == 0:
					text = nil
				case round%2 == 0:
					text = text[:at]
				default:
					text[at] = junk[random.IntN(len(junk))]
				}
				h := newHost(root)
				write(t, h, files{name: string(text)})
				total, used := h.memory()
				logical, physical := h.cores()
				m := h.newMeter(2)
				m.sample()
				h.model()
				if total == 0 || used == 0 || used > total || logical == 0 || physical == 0 || h.workers(384, Sharing{Host: 1, Cores: 1}) < 1 || !(m.capacity > 0) {
					t.Errorf("%s with %s of %q: %d of %d bytes, %d and %d cores, %d workers, capacity %v",
						c.name, name, text, used, total, logical, physical, h.workers(384, Sharing{Host: 1, Cores: 1}), m.capacity)
				}
			}
			write(t, newHost(root), files{name: all[name]})
		}
	}
}

func TestAskSurvivesPanic(t *testing.T) {
	if _, err := ask(local, func(context.Context) (int, error) { panic("short file") }); err == nil {
		t.Error("no error")
	}
}
