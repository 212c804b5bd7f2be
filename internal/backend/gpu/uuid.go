package gpu

import "fmt"

// FormatUUID returns a device's UUID as text, so that drivers can tell when they see the same
// hardware. It returns "" for the all-zero UUID that some runtimes give to every device.
func FormatUUID(id []byte) string {
	if len(id) != 16 || [16]byte(id) == [16]byte{} {
		return ""
	}
	return fmt.Sprintf("%x-%x-%x-%x-%x", id[:4], id[4:6], id[6:8], id[8:10], id[10:])
}
