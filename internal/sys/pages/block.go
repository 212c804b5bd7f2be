package pages

// MappedSize is the size from which a block is mapped. Below it the Go heap is
// faster, and the system's limit on the number of mappings would be near.
const MappedSize = 256 << 10

// hugeSize is the size from which a block has huge pages. Below it the TLB covers
// small ones, and those are the safer choice: a hypervisor that takes back its
// guest's free huge pages makes touching one cost milliseconds.
const hugeSize = 4 * HugePage

// AllocBlock returns size bytes that start at a cache line, from wherever suits their size.
func AllocBlock(size int) ([]byte, error) {
	if size < MappedSize {
		return Aligned(size), nil
	}
	return alloc(size, size >= hugeSize)
}

// FreeBlock gives back what AllocBlock returned.
func FreeBlock(data []byte) {
	if len(data) >= MappedSize && !isStranded(data) {
		Free(data)
	}
}
