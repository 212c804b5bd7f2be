package main

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/spf13/cobra"

	"github.com/weft/weft/hal"
	"github.com/weft/weft/internal/backend/driver"
	"github.com/weft/weft/internal/ir/dtype"
)

// gauge is a device that does nothing but give figures.
type gauge struct {
	driver.Device
	info        driver.Info
	total, used int64
	busy        float64
	meet        func() // called while it measures
}

func (g gauge) Info() driver.Info                       { return g.info }
func (g gauge) NewStream() (driver.Stream, error)       { return nil, nil }
func (g gauge) Close() error                            { return nil }
func (g gauge) MemoryUse() (total, used, process int64) { return g.total, g.used, -1 }

func (g gauge) Utilization(context.Context, time.Duration) (system, process float64) {
	g.meet()
	return g.busy, -1
}

// gauges has a GPU that tells its figures, one that does not, and a broken driver.
func gauges(t *testing.T, meet func()) *hal.Manager {
	t.Helper()
	t.Setenv("WEFT_OPENCL_LIBRARY", noLibrary)
	talkative := driver.Info{
		Type: driver.Test, Kind: driver.KindGPU, Variant: "a", Handle: 1, Memory: 4 << 30, OnHost: true,
		DTypes: slices.DeleteFunc(slices.Clone(dtype.Reals()), func(t dtype.DType) bool { return t == dtype.Float64 }),
		Model:  func() string { return "Big\t\x1bOne\n" },
	}
	silent := talkative
	talkative.Routines, silent.Deviations = []string{"sort"}, driver.FlushesSubnormals|driver.NoFMA
	silent.Variant, silent.Handle, silent.Model, silent.Emulated, silent.DTypes = "b", 2, nil, true, []dtype.DType{dtype.Float32}
	t.Cleanup(driver.Register(driver.Driver{Type: driver.Test, Open: func() ([]driver.Device, error) {
		return []driver.Device{gauge{nil, talkative, 4 << 30, 1 << 30, 49.96, meet}, gauge{nil, silent, -1, -1, -1, meet}}, nil
	}}))
	t.Cleanup(driver.Register(driver.Driver{Type: driver.IPU, Open: func() ([]driver.Device, error) {
		return nil, errors.New("no library\nat all")
	}}))
	m := new(hal.Manager)
	if err := m.Discover(0); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { m.Close() })
	return m
}

func reportOn(t *testing.T, m *hal.Manager, json bool) (stdout, stderr string) {
	t.Helper()
	var out, errs strings.Builder
	c := devicesCommand{Command: new(cobra.Command), json: json, interval: time.Millisecond}
	c.SetOut(&out)
	c.SetErr(&errs)
	if err := c.report(t.Context(), m); err != nil {
		t.Fatal(err)
	}
	return out.String(), errs.String()
}

// wantLines ignores the spaces between columns.
func wantLines(t *testing.T, text string, lines ...string) {
	t.Helper()
	var got []string
	for line := range strings.Lines(text) {
		got = append(got, strings.Join(strings.Fields(line), " "))
	}
	for _, line := range lines {
		if !slices.Contains(got, line) {
			t.Errorf("no line %q in:\n%s", line, text)
		}
	}
}

func TestDevicesTable(t *testing.T) {
	out, _ := reportOn(t, gauges(t, func() {}), false)
	wantLines(t, out,
		"test:0 gpu 1.0 GiB of 4.0 GiB (25%) 50% all but float64 test<a> Big One",
		"test:1 gpu unknown unknown float32 test<b> (emulated)",
		"test:0 cannot find eigenvalues",
		"test:1 cannot sort",
		"test:1 deviates in float32: flushes-subnormals, no-fma",
		"driver ipu failed to load: no library at all")
	if strings.Contains(out, "cpu:0 cannot") || strings.Contains(out, "test:0 cannot sort") {
		t.Errorf("a device is said to lack what it has:\n%s", out)
	}
}

func TestDevicesJSON(t *testing.T) {
	out, errs := reportOn(t, gauges(t, func() {}), true)
	wantLines(t, errs, "warning: driver ipu failed to load: no library at all")
	var list []map[string]any
	if err := json.Unmarshal([]byte(out), &list); err != nil || len(list) < 2 {
		t.Fatal(err, out)
	}
	for i, want := range []map[string]any{
		{"name": "test:0", "driver": "test", "kind": "gpu", "memory_total": 4.0 * (1 << 30), "memory_percent": 25.0, "utilization": 50.0, "process_memory": nil},
		{"name": "test:1", "emulated": true, "sorts": false, "model": nil, "memory_total": nil, "memory_used": nil, "utilization": nil},
	} {
		device := list[len(list)-2+i]
		for key, value := range want {
			if got, ok := device[key]; !ok || got != value {
				t.Errorf("%s of %s is %v, want %v", key, want["name"], got, value)
			}
		}
	}
}

// TestDevicesBars would hang if the devices were not measured at the same time.
func TestDevicesBars(t *testing.T) {
	var both sync.WaitGroup
	both.Add(2)
	s, err := takeSurvey(t.Context(), gauges(t, func() { both.Done(); both.Wait() }), time.Millisecond)
	if err != nil {
		t.Fatal(err)
	}
	wantLines(t, s.bars(70),
		"memory [#####...............] 25% 1.0 GiB of 4.0 GiB",
		"utilization [##########..........] 50%",
		"utilization [ ] unknown",
		"driver ipu failed to load: no library at all")
}

func TestClip(t *testing.T) {
	const frame = "one\nÿÿÿÿÿÿÿÿÿÿÿÿÿÿÿÿ\nthree\n"
	for height, want := range map[int]string{
		9: "one|ÿÿÿÿÿÿÿÿÿÿÿÿ|three|", 3: "one|ÿÿÿÿÿÿÿÿÿÿÿÿ|three", 2: "one|(more below)", 1: "(more below)",
	} {
		if got := strings.Join(clip(frame, 13, height), "|"); got != want {
			t.Errorf("in %d lines: %q, want %q", height, got, want)
		}
	}
}

// TestWatching interrupts --watch once it has printed a few reports to a pipe.
func TestWatching(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows cannot send the signal")
	}
	for flag, isReport := range map[string]func(string) bool{
		"--json=false": func(line string) bool { return strings.HasPrefix(line, "cpu:0  cpu<") },
		"--json":       func(line string) bool { return strings.HasPrefix(line, `[{"name":"cpu:0"`) && json.Valid([]byte(line)) },
	} {
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		cmd := exec.CommandContext(ctx, "weft", "devices", "--watch", "--interval", "50ms", flag)
		stdout, err := cmd.StdoutPipe()
		if err == nil {
			err = cmd.Start()
		}
		if err != nil {
			t.Fatal(err)
		}
		var all strings.Builder
		reports := 0
		for lines := bufio.NewScanner(io.TeeReader(stdout, &all)); lines.Scan(); {
			if !isReport(lines.Text()) {
				continue
			}
			if reports++; reports == 3 {
				err = cmd.Process.Signal(os.Interrupt)
			}
		}
		if err := errors.Join(err, cmd.Wait()); err != nil || reports < 3 || strings.Contains(all.String(), "\x1b") {
			t.Errorf("%s: %v after %d reports: %q", flag, err, reports, all.String())
		}
	}
}
