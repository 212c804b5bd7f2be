package gpu

import (
	"encoding/binary"

	"github.com/weft/weft/internal/backend/crender"
	"github.com/weft/weft/internal/sys/fault"
)

// StatusSize is the size in bytes of a launch's [crender.Status] buffer.
const StatusSize = 8 * crender.StatusSlots

// Bounds has, for each slot of a status buffer, the length that its indices were checked against.
type Bounds []int64

// Err returns the error for a bad index in the status buffer of a finished launch, if it has one.
func (b Bounds) Err(status []byte) error {
	for slot, length := range b {
		if index := int64(binary.LittleEndian.Uint64(status[8*slot:])); index != 0 {
			return fault.BadIndex(index, length)
		}
	}
	return nil
}
