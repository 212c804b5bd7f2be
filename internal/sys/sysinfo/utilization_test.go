package sysinfo

import (
	"context"
	"math"
	"testing"
	"time"
)

// TestMeter lets a second pass on four cores, which are 100%, 50%, 10% and 0%
// busy. The process has a quarter of a second of that, and its pod one second.
func TestMeter(t *testing.T) {
	mask := func(list string) files {
		return files{"proc/self/status": "Cpus_allowed:\tff\nCpus_allowed_list:\t" + list + "\n"}
	}
	quotaV1 := files{"cpu/pod/cpu.cfs_quota_us": "200000", "cpu/pod/cpu.cfs_period_us": "100000", "cpu/pod/app/tasks": ""}
	apart := member("2:cpu:/pod/app\n1:cpuacct:/pod\n",
		mounted("/", "/cg/cpu", "cgroup", "rw,cpu")+mounted("/", "/cg/acct", "cgroup", "rw,cpuacct"), quotaV1)
	uncounted := member("2:cpu:/pod/app\n1:cpuacct:/\n", apart["proc/self/mountinfo"], quotaV1)
	totals := func(seconds string, cores ...[2]int) files {
		return files{
			"proc/stat": procStat(cores...), "cg/pod/cpu.stat": "usage_usec " + seconds + "000000\nuser_usec 1\n",
			"cg/cpu/pod/cpuacct.usage": seconds + "000000000\n", "cg/acct/pod/cpuacct.usage": seconds + "000000000\n",
			"cg/acct/cpuacct.usage": "1\n",
		}
	}
	for _, c := range []struct {
		name            string
		layers          []files
		system, process float64
	}{
		{"no mask", nil, 40, 6.25},
		{"mask", []files{mask("1-2")}, 30, 12.5},
		{"mask with a gap", []files{mask("0,3")}, 50, 12.5},
		{"mask past the last core", []files{mask("0-255")}, 40, 6.25},
		{"mask of other cores", []files{mask("8-11")}, 40, 6.25},
		{"malformed mask", []files{mask("2-1")}, 40, 6.25},
		{"process above the ticks", []files{mask("2")}, 25, 25},
		{"v2 quota", []files{inV2(files{"pod/cpu.max": "200000 100000", "pod/app/tasks": ""})}, 50, 12.5},
		{"burst over the quota", []files{inV2(files{"pod/cpu.max": "50000 100000", "pod/app/tasks": ""})}, 100, 50},
		{"quota above the mask", []files{mask("1-2"), inV2(files{"pod/cpu.max": "300000 100000", "pod/app/tasks": ""})}, 30, 12.5},
		{"v1 quota", []files{inV1(quotaV1)}, 50, 12.5},
		{"v1 quota counted apart", []files{apart}, 50, 12.5},
		{"v1 quota not counted", []files{uncounted}, 40, 12.5},
	} {
		h := fakeHost(t, append(c.layers, totals("7", [2]int{5, 5}, [2]int{5, 5}, [2]int{5, 5}, [2]int{5, 5}))...)
		m := h.newMeter(4)
		a := m.sample()
		write(t, h, totals("8", [2]int{105, 5}, [2]int{55, 55}, [2]int{15, 95}, [2]int{5, 105}))
		b := m.sample()
		b.at, a.process, b.process = a.at.Add(time.Second), 0, time.Second/4
		if system, process := m.between(a, b); math.Abs(system-c.system) > 1e-9 || math.Abs(process-c.process) > 1e-9 {
			t.Errorf("%s: %v%% and %v%%, want %v%% and %v%%", c.name, system, process, c.system, c.process)
		}
	}
}

func TestMeterWithoutTicks(t *testing.T) {
	for _, stat := range []string{"", "cpu x\ncpu0 y\n", procStat([2]int{1, 2})} {
		m := fakeHost(t, files{"proc/stat": stat}).newMeter(1)
		if system, _ := m.between(m.sample(), m.sample()); system != unknown {
			t.Errorf("%q: %v%%, want unknown", stat, system)
		}
	}
}

func TestUtilizationWithoutWindow(t *testing.T) {
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	for window, ctx := range map[time.Duration]context.Context{0: t.Context(), -1: t.Context(), time.Hour: ended} {
		if system, process := Utilization(ctx, window); system != unknown || process != unknown {
			t.Errorf("%v: %v%% and %v%%, want unknown", window, system, process)
		}
	}
}
