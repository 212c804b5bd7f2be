package pages

// MappedSize is the size from which a block is mapped. Below it the Go heap is
// faster, and the system's limit on the number of mappings would be near.
const MappedSize = 256 << 10

// hugeSize is the size from which a block uses huge pages. Below it the TLB can cover
// ordinary pages, which are the safer choice: under a hypervisor that reclaims its guest's
// free huge pages, the first touch of one takes milliseconds.
const hugeSize = 4 * HugePage

// AllocBlock returns size bytes that start at a cache line. A small block comes from the Go
// heap, and a large one is mapped.
func AllocBlock(size int) ([]byte, error) {
	if size < MappedSize {
		return Aligned(size), nil
	}
	data, err := alloc(size, size >= hugeSize)
	if err == nil {
		addTracked(data)
	}
	return data, err
}

// FreeBlock gives back what AllocBlock returned.
func FreeBlock(data []byte) {
	if len(data) >= MappedSize && !freeTracked(data) {
		Free(data)
	}
}
