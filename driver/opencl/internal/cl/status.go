package cl

import "fmt"

// Status is the code of a failure. This package's errors wrap one.
type Status int32

// The failures that callers tell apart.
const (
	DeviceNotFound             Status = -1    // CL_DEVICE_NOT_FOUND
	DeviceNotAvailable         Status = -2    // CL_DEVICE_NOT_AVAILABLE
	MemObjectAllocationFailure Status = -4    // CL_MEM_OBJECT_ALLOCATION_FAILURE
	OutOfResources             Status = -5    // CL_OUT_OF_RESOURCES
	OutOfHostMemory            Status = -6    // CL_OUT_OF_HOST_MEMORY
	InvalidContext             Status = -34   // CL_INVALID_CONTEXT
	InvalidCommandQueue        Status = -36   // CL_INVALID_COMMAND_QUEUE
	InvalidBufferSize          Status = -61   // CL_INVALID_BUFFER_SIZE
	PlatformNotFoundKHR        Status = -1001 // CL_PLATFORM_NOT_FOUND_KHR
)

// statusNames has what this package's calls can give. It is indexed by the negated code.
var statusNames = [...]string{
	1: "DEVICE_NOT_FOUND", 2: "DEVICE_NOT_AVAILABLE", 3: "COMPILER_NOT_AVAILABLE", 4: "MEM_OBJECT_ALLOCATION_FAILURE",
	5: "OUT_OF_RESOURCES", 6: "OUT_OF_HOST_MEMORY", 7: "PROFILING_INFO_NOT_AVAILABLE", 8: "MEM_COPY_OVERLAP",
	11: "BUILD_PROGRAM_FAILURE", 12: "MAP_FAILURE", 14: "EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST",
	30: "INVALID_VALUE", 32: "INVALID_PLATFORM", 33: "INVALID_DEVICE", 34: "INVALID_CONTEXT",
	35: "INVALID_QUEUE_PROPERTIES", 36: "INVALID_COMMAND_QUEUE", 38: "INVALID_MEM_OBJECT", 42: "INVALID_BINARY",
	43: "INVALID_BUILD_OPTIONS", 44: "INVALID_PROGRAM", 45: "INVALID_PROGRAM_EXECUTABLE", 46: "INVALID_KERNEL_NAME",
	48: "INVALID_KERNEL", 49: "INVALID_ARG_INDEX", 50: "INVALID_ARG_VALUE", 51: "INVALID_ARG_SIZE",
	52: "INVALID_KERNEL_ARGS", 54: "INVALID_WORK_GROUP_SIZE", 55: "INVALID_WORK_ITEM_SIZE", 58: "INVALID_EVENT",
	59: "INVALID_OPERATION", 61: "INVALID_BUFFER_SIZE", 63: "INVALID_GLOBAL_WORK_SIZE",
}

func (s Status) Error() string {
	if i := -int64(s); i > 0 && i < int64(len(statusNames)) && statusNames[i] != "" {
		return "CL_" + statusNames[i]
	}
	return fmt.Sprint("OpenCL error ", int32(s))
}

// check turns the cl_int that a call gave into an error.
func check[T uintptr | Status](call string, result T) error {
	if s := Status(result); s != 0 {
		return fmt.Errorf("%s: %w", call, s)
	}
	return nil
}
