//go:build !unix && !windows

package sysinfo

import "time"

func processTime() time.Duration { return unknown }
