package hal

import (
	"strconv"
	"strings"

	"github.com/weft/weft/internal/backend/driver"
	"github.com/weft/weft/internal/sys/fault"
)

// ID is a device's name in compact form: its driver and its index. A name has
// the same ID in every process and release. The zero value names nothing.
type ID uint32

const (
	indexBits = 24
	maxIndex  = 1<<indexBits - 1
)

func newID(t driver.Type, index int) ID { return ID(t)<<indexBits | ID(index) }

// ParseID reads a name such as "cpu", "cuda:1" or "GPU:0", in any letter case.
// With no index it means index 0. The drivers' names are cpu, cuda, opencl,
// metal, tpu and ipu, and gpu stands for a GPU of any driver.
func ParseID(name string) (ID, error) {
	prefix, digits, indexed := strings.Cut(strings.TrimSpace(name), ":")
	t := parseDriver(prefix)
	if t == 0 {
		return 0, fault.New(fault.Argument, `a device's name looks like "cpu", "cpu:1", "gpu:0", "opencl:0" or "cuda:0", not %q`, name)
	}
	index, err := strconv.ParseUint(digits, 10, indexBits)
	if indexed && err != nil {
		return 0, fault.New(fault.Argument, "the index in %q must be a number from 0 to %d", name, maxIndex)
	}
	return newID(t, int(index)), nil
}

func parseDriver(name string) driver.Type {
	for t := driver.CPU; t.String() != ""; t++ {
		if strings.EqualFold(name, t.String()) {
			return t
		}
	}
	return 0
}

func (id ID) driver() driver.Type { return driver.Type(id >> indexBits) }

// Driver returns the part of the name before the colon, such as "cpu".
func (id ID) Driver() string { return id.driver().String() }

// Index returns the part of the name after the colon.
func (id ID) Index() int { return int(id & maxIndex) }

// String returns the canonical name, such as "cpu:0".
func (id ID) String() string {
	if id.Driver() == "" {
		return "no device"
	}
	return id.Driver() + ":" + strconv.Itoa(id.Index())
}

// MarshalText returns the canonical name, which is empty for the zero ID.
func (id ID) MarshalText() ([]byte, error) {
	switch {
	case id == 0:
		return []byte{}, nil
	case id.Driver() == "":
		return nil, fault.New(fault.Argument, "%#x is not a device's ID", uint32(id))
	}
	return []byte(id.String()), nil
}

// UnmarshalText is [ParseID], except that no text gives the zero ID.
func (id *ID) UnmarshalText(text []byte) error {
	parsed, err := ParseID(string(text))
	if err != nil && len(text) > 0 {
		return err
	}
	*id = parsed
	return nil
}

// Kind is a class of hardware.
type Kind uint8

// The kinds of device. A CPU that is driven through OpenCL is a CPU.
const (
	CPU         Kind = Kind(driver.KindCPU)
	GPU         Kind = Kind(driver.KindGPU)
	TPU         Kind = Kind(driver.KindTPU)
	Accelerator Kind = Kind(driver.KindAccelerator) // any other
)

// String returns "cpu", "gpu", "tpu" or "accelerator".
func (k Kind) String() string {
	if k < CPU || k > Accelerator {
		return "unknown"
	}
	return [...]string{CPU: "cpu", GPU: "gpu", TPU: "tpu", Accelerator: "accelerator"}[k]
}
