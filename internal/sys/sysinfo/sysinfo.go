// Package sysinfo reports what the machine, or the container, gives this process.
// A figure that the system does not tell, or tells in a malformed file, is -1.
//
// The machine's figures come from gopsutil. Its package process is used only on
// macOS and the BSDs: on Linux it would link programs to the C library, and on
// Windows importing it asks for the privilege to debug other processes.
//
// It imports nothing of weft's.
package sysinfo

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"

	"github.com/shirou/gopsutil/v4/common"
)

const unknown = -1

// A host is a system whose /proc and /sys are in the folder root.
type host struct {
	root    dir
	cgroups func() cgroups
}

var local = newHost("/")

func newHost(root dir) *host {
	return &host{root, sync.OnceValue(func() cgroups { return findCgroups(root) })}
}

// ask calls a function of gopsutil about h. Some of them panic on a short file.
func ask[T any](h *host, f func(context.Context) (T, error)) (answer T, err error) {
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("%v", p)
		}
	}()
	return f(context.WithValue(context.Background(), common.EnvKey, common.EnvMap{
		common.HostProcEnvKey: h.root.join("proc"),
		common.HostSysEnvKey:  h.root.join("sys"),
	}))
}

// status returns a field of the kernel's account of this process.
func (h *host) status(key string) string { return h.root.field("proc/self/status", key+":") }

// A dir is a folder of the kernel's small text files.
type dir string

func (d dir) join(name string) string { return filepath.Join(string(d), name) }

// text returns a file's text without the space around it, or "" if it cannot be read.
func (d dir) text(name string) string {
	data, err := os.ReadFile(d.join(name))
	if err != nil {
		return ""
	}
	return strings.TrimSpace(string(data))
}

// field returns the second word of the line whose first word is key, or "".
func (d dir) field(name, key string) string {
	for line := range strings.Lines(d.text(name)) {
		if !strings.HasPrefix(line, key) {
			continue
		}
		if words := strings.Fields(line); len(words) > 1 && words[0] == key {
			return words[1]
		}
	}
	return ""
}

// number returns the natural number that text spells, or unknown.
func number(text string) int64 {
	n, err := strconv.ParseInt(text, 10, 64)
	if err != nil || n < 0 {
		return unknown
	}
	return n
}
