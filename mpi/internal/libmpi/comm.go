package libmpi

import (
	"encoding/binary"
	"errors"
	"strings"
	"unsafe"

	"github.com/weft/weft/internal/sys/dynlib"
)

// This package passes MPI two kinds of pointer. Handles, flags and texts are on Go's heap, which
// does not move, and MPI touches them only during the call. The buffers of messages are the
// caller's. MPI keeps those past the call and may register them with a network card, so they
// must not be on Go's heap, and may be unmapped only by [dynlib.Unmap].

// Comm is a communicator whose failures are returned. Its users must take turns.
type Comm struct {
	Rank, Size int
	lib        *Library
	handle     uintptr

	// The calls that are made all the time have their arguments and answers here, and so allocate nothing.
	args    [7]uintptr
	request Request
	flag    int32
}

// Init starts MPI, and returns a communicator of all its processes that nothing else uses.
// [Library.Finalize] must be called on the same thread.
func (l *Library) Init() (*Comm, error) {
	defer dynlib.KeepSignals()()
	answer := new(int32)
	if l.c.Initialized.Call(uintptr(unsafe.Pointer(answer))); *answer != 0 {
		return nil, errors.New("something else in this process has started MPI")
	}
	if err := l.check("Init_thread", l.c.Init_thread.Call(0, 0, uintptr(l.threadSerialized), uintptr(unsafe.Pointer(answer)))); err != nil {
		return nil, err
	}
	if *answer < l.threadSerialized {
		return nil, errors.New("the library can be called only on one thread, and goroutines need MPI_THREAD_SERIALIZED")
	}
	if err := l.check("Comm_set_errhandler", l.c.Comm_set_errhandler.Call(l.commWorld, l.errorsReturn)); err != nil {
		return nil, err
	}
	c := &Comm{lib: l}
	return c, c.describe(l.check("Comm_dup", l.c.Comm_dup.Call(l.commWorld, uintptr(unsafe.Pointer(&c.handle)))))
}

// Finalize ends MPI, and is the last call. It may wait for the other processes.
//
// Newer MPICH takes leave of the launcher in a handler for C's exit, which a Go program
// never runs. The launcher would take the end of this process for a crash. Unloading runs that handler.
func (l *Library) Finalize() error {
	defer dynlib.KeepSignals()()
	if err := l.check("Finalize", l.c.Finalize.Call()); err != nil || strings.Contains(l.Version, "Open MPI") {
		return err
	}
	return l.loaded.Close()
}

// describe fills in the rank and the size of a communicator, unless making that failed.
func (c *Comm) describe(err error) error {
	if err != nil {
		return err
	}
	l, rank, size := c.lib, new(int32), new(int32)
	err = errors.Join(
		l.check("Comm_rank", l.c.Comm_rank.Call(c.handle, uintptr(unsafe.Pointer(rank)))),
		l.check("Comm_size", l.c.Comm_size.Call(c.handle, uintptr(unsafe.Pointer(size)))))
	c.Rank, c.Size = int(*rank), int(*size)
	return err
}

// OnHost returns what each of the processes on this one's host gives, and its place among them.
// It waits for all. The values travel through buffer, and must have a fixed size in the sense of package binary.
func OnHost[T any](c *Comm, mine T, buffer []byte) (all []T, place int, err error) {
	l, host := c.lib, &Comm{lib: c.lib}
	result := l.c.Comm_split_type.Call(c.handle, uintptr(l.commTypeShared), uintptr(c.Rank), l.infoNull, uintptr(unsafe.Pointer(&host.handle)))
	if err := host.describe(l.check("Comm_split_type", result)); err != nil {
		return nil, 0, err
	}
	size, err := binary.Encode(buffer, binary.NativeEndian, mine)
	if err != nil {
		return nil, 0, err
	}
	all, gathered := make([]T, host.Size), buffer[size:][:host.Size*size]
	result = l.c.Allgather.Call(uintptr(unsafe.Pointer(&buffer[0])), uintptr(size), l.byteType, uintptr(unsafe.Pointer(&gathered[0])), uintptr(size), l.byteType, host.handle)
	_, err = binary.Decode(gathered, binary.NativeEndian, all)
	return all, host.Rank, errors.Join(l.check("Allgather", result), err, l.check("Comm_free", l.c.Comm_free.Call(uintptr(unsafe.Pointer(&host.handle)))))
}

// Request is a transfer that is under way.
type Request uintptr

// AnyRank stands for whichever rank has a message.
const AnyRank = -1

// Send starts sending data, whose length is from 1 to 2³¹-1. It must stay as it is until the request ends.
func (c *Comm) Send(data []byte, to, tag int) (Request, error) {
	err := c.lib.check("Isend", c.start(c.lib.c.Isend, data, to, tag))
	return c.request, err
}

// Receive starts receiving into data, whose length is from 1 to 2³¹-1.
func (c *Comm) Receive(data []byte, from, tag int) (Request, error) {
	err := c.lib.check("Irecv", c.start(c.lib.c.Irecv, data, from, tag))
	return c.request, err
}

func (c *Comm) start(f dynlib.Func, data []byte, rank, tag int) uintptr {
	if rank == AnyRank {
		rank = int(c.lib.anySource)
	}
	return c.call(f, uintptr(unsafe.Pointer(&data[0])), uintptr(len(data)), c.lib.byteType, uintptr(rank), uintptr(tag), c.handle, uintptr(unsafe.Pointer(&c.request)))
}

// Test lets all transfers progress, and reports whether one has ended. It is then no longer a request.
func (c *Comm) Test(r Request) (ended bool, err error) {
	c.request = r
	result := c.call(c.lib.c.Test, uintptr(unsafe.Pointer(&c.request)), uintptr(unsafe.Pointer(&c.flag)), c.lib.statusIgnore)
	return c.flag != 0, c.lib.check("Test", result)
}

// Probe reports whether any rank has sent a message with a tag.
func (c *Comm) Probe(tag int) (bool, error) {
	result := c.call(c.lib.c.Iprobe, uintptr(c.lib.anySource), uintptr(tag), c.handle, uintptr(unsafe.Pointer(&c.flag)), c.lib.statusIgnore)
	return c.flag != 0, c.lib.check("Iprobe", result)
}

func (c *Comm) call(f dynlib.Func, args ...uintptr) uintptr {
	return f.Call(c.args[:copy(c.args[:], args)]...)
}
