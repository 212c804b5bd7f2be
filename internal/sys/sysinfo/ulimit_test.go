package sysinfo

import (
	"math"
	"os"
	"path/filepath"
	"testing"
)

func TestProcessRoom(t *testing.T) {
	for limits, want := range map[string]int64{
		"": math.MaxInt64,
		"Max data size  unlimited  unlimited  bytes\nMax stack size  8192  unlimited  bytes":      math.MaxInt64,
		"Max data size  102400  unlimited  bytes\nMax address space  unlimited  unlimited  bytes": 90 << 10,
		"Max data size  102400  102400  bytes\nMax address space  102400  204800  bytes":          70 << 10,
		"Max address space  1024  1024  bytes":                                                    0,
	} {
		root := t.TempDir()
		self := filepath.Join(root, "proc", "self")
		err := os.MkdirAll(self, 0o700)
		for name, text := range map[string]string{"limits": limits, "status": "VmSize:\t 30 kB\nVmData:\t 10 kB\n"} {
			if err == nil {
				err = os.WriteFile(filepath.Join(self, name), []byte(text), 0o600)
			}
		}
		if got := newHost(dir(root)).processRoom(); got != want || err != nil {
			t.Errorf("%q leaves %d, not %d (%v)", limits, got, want, err)
		}
	}
}
