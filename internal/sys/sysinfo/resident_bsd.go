//go:build darwin || freebsd || openbsd

package sysinfo

import (
	"os"

	"github.com/shirou/gopsutil/v4/process"
)

func resident() int64 {
	self := process.Process{Pid: int32(os.Getpid())}
	m, err := ask(local, self.MemoryInfoWithContext)
	if err != nil || m.RSS == 0 {
		return unknown
	}
	return int64(m.RSS)
}
