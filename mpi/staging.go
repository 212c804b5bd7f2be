package mpi

import (
	"github.com/weft/weft/internal/sys/dynlib"
	"github.com/weft/weft/internal/sys/hostmem"
	"github.com/weft/weft/internal/sys/pages"
)

// Which memory MPI may see.
//
// A network card reads and writes physical pages. An MPI library registers a buffer's pages
// with the card, and caches the registration under the buffer's address. It drops that entry
// when it sees the C library unmap the address. Go does not use the C library: its runtime
// drops heap pages, and its munmap unmaps them, by bare system calls. So the cache would go
// stale, and the card would send the old pages or receive into them, with no error.
//
// MPI is therefore given only the blocks that package pages tracks, which are unmapped through
// the C library. Those hold the large arrays that weft allocates. Everything else, such as a
// small array, a vote or a borrowed slice, is copied through the staging memory.

const (
	ringSize    = 4 * pieceSize
	alarmSize   = 1024
	stagingSize = 2*ringSize + 2*alarmSize
)

// staging is one tracked block, cut into its uses. Transfers that have failed may still be
// using it, so it is freed only when the job ends well.
type staging struct {
	sendRing, receiveRing []byte
	ownAlarm, heardAlarm  []byte

	// free stops the tracking, and returns the block to the system and to the host's budget.
	free func()
}

// newStaging starts the tracking of blocks, and takes the staging memory from the host's budget.
func newStaging() (*staging, error) {
	if !hostmem.Reserve(stagingSize) {
		return nil, hostmem.Exceeded(stagingSize)
	}
	stopTracking := pages.Track(dynlib.Unmap)
	block, err := pages.AllocBlock(stagingSize)
	free := func() {
		pages.FreeBlock(block)
		stopTracking()
		hostmem.Return(stagingSize)
	}
	if err != nil {
		free()
		return nil, err
	}
	rings, alarms := block[:2*ringSize], block[2*ringSize:]
	return &staging{rings[:ringSize], rings[ringSize:], alarms[:alarmSize], alarms[alarmSize:], free}, nil
}
