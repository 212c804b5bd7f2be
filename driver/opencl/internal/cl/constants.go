package cl

// Param names a property of an object.
type Param uintptr

// The properties.
const (
	PlatformName    Param = 0x0902 // CL_PLATFORM_NAME
	PlatformVersion Param = 0x0901 // CL_PLATFORM_VERSION

	DeviceType              Param = 0x1000 // CL_DEVICE_TYPE
	DeviceVendorID          Param = 0x1001 // CL_DEVICE_VENDOR_ID
	DeviceMaxWorkGroupSize  Param = 0x1004 // CL_DEVICE_MAX_WORK_GROUP_SIZE
	DeviceMaxWorkItemSizes  Param = 0x1005 // CL_DEVICE_MAX_WORK_ITEM_SIZES
	DeviceMaxMemAllocSize   Param = 0x1010 // CL_DEVICE_MAX_MEM_ALLOC_SIZE
	DeviceMaxParameterSize  Param = 0x1017 // CL_DEVICE_MAX_PARAMETER_SIZE
	DeviceSingleFPConfig    Param = 0x101B // CL_DEVICE_SINGLE_FP_CONFIG
	DeviceGlobalMemSize     Param = 0x101F // CL_DEVICE_GLOBAL_MEM_SIZE
	DeviceLocalMemSize      Param = 0x1023 // CL_DEVICE_LOCAL_MEM_SIZE
	DeviceEndianLittle      Param = 0x1026 // CL_DEVICE_ENDIAN_LITTLE
	DeviceAvailable         Param = 0x1027 // CL_DEVICE_AVAILABLE
	DeviceCompilerAvailable Param = 0x1028 // CL_DEVICE_COMPILER_AVAILABLE
	DeviceName              Param = 0x102B // CL_DEVICE_NAME
	DriverVersion           Param = 0x102D // CL_DRIVER_VERSION
	DeviceProfile           Param = 0x102E // CL_DEVICE_PROFILE
	DeviceVersion           Param = 0x102F // CL_DEVICE_VERSION
	DeviceExtensions        Param = 0x1030 // CL_DEVICE_EXTENSIONS
	DeviceHostUnifiedMemory Param = 0x1035 // CL_DEVICE_HOST_UNIFIED_MEMORY
	DeviceOpenCLCVersion    Param = 0x103D // CL_DEVICE_OPENCL_C_VERSION
	DeviceUUIDKHR           Param = 0x106A // CL_DEVICE_UUID_KHR

	KernelWorkGroupSize Param = 0x11B0 // CL_KERNEL_WORK_GROUP_SIZE
	KernelLocalMemSize  Param = 0x11B2 // CL_KERNEL_LOCAL_MEM_SIZE

	ProfilingCommandQueued Param = 0x1280 // CL_PROFILING_COMMAND_QUEUED
	ProfilingCommandStart  Param = 0x1282 // CL_PROFILING_COMMAND_START
	ProfilingCommandEnd    Param = 0x1283 // CL_PROFILING_COMMAND_END

	contextPlatform             Param = 0x1084 // CL_CONTEXT_PLATFORM
	programBinarySizes          Param = 0x1165 // CL_PROGRAM_BINARY_SIZES
	programBinaries             Param = 0x1166 // CL_PROGRAM_BINARIES
	programBuildLog             Param = 0x1183 // CL_PROGRAM_BUILD_LOG
	eventCommandExecutionStatus Param = 0x11D3 // CL_EVENT_COMMAND_EXECUTION_STATUS
)

// The bits of DeviceType and DeviceSingleFPConfig, and of other arguments.
const (
	DeviceTypeCPU = 0x2        // CL_DEVICE_TYPE_CPU
	DeviceTypeGPU = 0x4        // CL_DEVICE_TYPE_GPU
	deviceTypeAll = 0xFFFFFFFF // CL_DEVICE_TYPE_ALL

	FPDenorm                     = 0x1  // CL_FP_DENORM
	FPInfNaN                     = 0x2  // CL_FP_INF_NAN
	FPRoundToNearest             = 0x4  // CL_FP_ROUND_TO_NEAREST
	FPFMA                        = 0x20 // CL_FP_FMA
	FPCorrectlyRoundedDivideSqrt = 0x80 // CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT

	memReadWrite         = 0x1  // CL_MEM_READ_WRITE
	memAllocHostPtr      = 0x10 // CL_MEM_ALLOC_HOST_PTR
	memCopyHostPtr       = 0x20 // CL_MEM_COPY_HOST_PTR
	mapRead              = 0x1  // CL_MAP_READ
	mapWrite             = 0x2  // CL_MAP_WRITE
	queueProfilingEnable = 0x2  // CL_QUEUE_PROFILING_ENABLE
)
