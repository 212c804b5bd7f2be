package gpu

import "fmt"

// FormatUUID returns the text by which all drivers know a piece of hardware, or ""
// for the zeros that some runtimes give for all their devices.
func FormatUUID(id []byte) string {
	if len(id) != 16 || [16]byte(id) == [16]byte{} {
		return ""
	}
	return fmt.Sprintf("%x-%x-%x-%x-%x", id[:4], id[4:6], id[6:8], id[8:10], id[10:])
}
