//go:build cgo && linux

package driver

// #cgo LDFLAGS: -ldl
// #include <stdlib.h>
// #include "shim.h"
import "C"

import (
	"cmp"
	"fmt"
	"runtime"
	"sync"
	"unsafe"
)

// Values of CUdevice_attribute.
const (
	attributeMultiprocessors = 16
	attributeMajor           = 75
	attributeMinor           = 76
	attributeDoubleRatio     = 87 // SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO
	attributeSharedMemory    = 97 // for a block that opts in
)

const (
	attributeDynamicShared = 8 // the CUfunction_attribute that limits dynamic shared memory
	streamNonBlocking      = 1 // of CUstream_flags
	captureRelaxed         = 2 // of CUstreamCaptureMode
)

type libcuda struct{}

var start = sync.OnceValue(func() error {
	runtime.LockOSThread() // the loader's message belongs to the thread
	defer runtime.UnlockOSThread()
	var found C.int
	switch message := C.openDriver(&found); {
	case message == nil:
		return check("starting the NVIDIA driver", C.cuInit(0))
	case found == 0:
		return fmt.Errorf("%w: the driver does not load (%s); install it, or give the container the GPU", ErrAbsent, C.GoString(message))
	default:
		return fmt.Errorf("the NVIDIA driver is too old (%s); update it", C.GoString(message))
	}
})

// Open loads and starts the driver, the first time that it is called.
func Open() (Driver, error) {
	if err := start(); err != nil {
		return nil, err
	}
	return libcuda{}, nil
}

func check(doing string, code C.int) error {
	if code == 0 {
		return nil
	}
	var name, text *C.char
	if C.cuGetErrorName(code, &name) != 0 || C.cuGetErrorString(code, &text) != 0 { //nolint:gocritic // it misreads cgo's pointer checks
		return &Error{Doing: doing, Code: Code(code)}
	}
	return &Error{doing, Code(code), C.GoString(name), C.GoString(text)}
}

func (libcuda) Version() (int, error) {
	var version C.int
	err := check("reading the driver's version", C.cuDriverGetVersion(&version))
	return int(version), err
}

func (libcuda) Devices() ([]Properties, error) {
	var count C.int
	if err := check("counting GPUs", C.cuDeviceGetCount(&count)); err != nil {
		return nil, err
	}
	if count == 0 {
		return nil, check("counting GPUs", C.int(noDevice))
	}
	var devices []Properties
	for ordinal := range count {
		var name [256]C.char
		var device, major, minor, multiprocessors, shared, ratio C.int
		var memory C.size_t
		code := cmp.Or(
			C.cuDeviceGet(&device, ordinal),
			C.cuDeviceGetName(&name[0], C.int(len(name)), device),
			C.cuDeviceGetAttribute(&major, attributeMajor, device),
			C.cuDeviceGetAttribute(&minor, attributeMinor, device),
			C.cuDeviceGetAttribute(&multiprocessors, attributeMultiprocessors, device),
			C.cuDeviceGetAttribute(&shared, attributeSharedMemory, device),
			C.cuDeviceGetAttribute(&ratio, attributeDoubleRatio, device),
			C.cuDeviceTotalMem_v2(&memory, device))
		if err := check("querying a GPU", code); err != nil {
			return nil, err
		}
		devices = append(devices, Properties{C.GoString(&name[0]), int(major), int(minor), int(multiprocessors), int64(memory), int(shared), int(ratio)})
	}
	return devices, nil
}

func (libcuda) Retain(ordinal int) (Context, error) {
	var device C.int
	var context C.handle
	if err := check("finding the GPU", C.cuDeviceGet(&device, C.int(ordinal))); err != nil {
		return 0, err
	}
	err := check("opening the GPU", C.cuDevicePrimaryCtxRetain(&context, device))
	return Context(context), err
}

func (libcuda) Release(ordinal int) error {
	var device C.int
	if err := check("finding the GPU", C.cuDeviceGet(&device, C.int(ordinal))); err != nil {
		return err
	}
	return check("closing the GPU", C.cuDevicePrimaryCtxRelease_v2(device))
}

func (libcuda) Push(c Context) error {
	return check("selecting the GPU", C.cuCtxPushCurrent_v2(C.handle(c)))
}

func (libcuda) Pop() error { return check("leaving the GPU", C.cuCtxPopCurrent_v2(nil)) }

func (libcuda) Alloc(bytes int) (Ptr, error) {
	var p C.address
	if code := C.cuMemAlloc_v2(&p, C.size_t(bytes)); code != 0 {
		return 0, check(fmt.Sprintf("allocating %d bytes on the GPU", bytes), code)
	}
	return Ptr(p), nil
}

func (libcuda) FreeMemory() (int, error) {
	var unused, total C.size_t
	err := check("measuring the GPU's free memory", C.cuMemGetInfo_v2(&unused, &total))
	return int(unused), err
}

func (libcuda) Free(p Ptr) error { return check("freeing GPU memory", C.cuMemFree_v2(C.address(p))) }

func (libcuda) Locate(p Ptr) (int, error) {
	var device C.int
	err := check("looking up an address", C.locate(C.address(p), &device))
	return int(device), err
}

func (libcuda) AllocHost(bytes int) ([]byte, error) {
	var p unsafe.Pointer
	code := C.cuMemHostAlloc(&p, C.size_t(bytes), 0) //nolint:gocritic // it misreads cgo's pointer checks
	if code != 0 {
		return nil, check("allocating pinned memory", code)
	}
	return unsafe.Slice((*byte)(p), bytes), nil
}

func (libcuda) FreeHost(memory []byte) error {
	return check("freeing pinned memory", C.cuMemFreeHost(unsafe.Pointer(&memory[0])))
}

func (libcuda) Register(memory []byte) error {
	return check("pinning memory", C.cuMemHostRegister_v2(unsafe.Pointer(&memory[0]), C.size_t(len(memory)), 0))
}

func (libcuda) Unregister(memory []byte) error {
	return check("unpinning memory", C.cuMemHostUnregister(unsafe.Pointer(&memory[0])))
}

func (libcuda) NewStream() (Stream, error) {
	var s C.handle
	err := check("creating a stream", C.cuStreamCreate(&s, streamNonBlocking))
	return Stream(s), err
}

func (libcuda) DestroyStream(s Stream) error {
	return check("destroying a stream", C.cuStreamDestroy_v2(C.handle(s)))
}

func (libcuda) ContextOf(s Stream) (Context, error) {
	var context C.handle
	err := check("looking up a stream", C.cuStreamGetCtx(C.handle(s), &context))
	return Context(context), err
}

func (libcuda) Synchronize(s Stream) error {
	return check("waiting for the GPU", C.cuStreamSynchronize(C.handle(s)))
}

func (libcuda) Upload(s Stream, dst Ptr, src []byte) error {
	return check("copying to the GPU", C.cuMemcpyHtoDAsync_v2(C.address(dst), unsafe.Pointer(&src[0]), C.size_t(len(src)), C.handle(s)))
}

func (libcuda) Download(s Stream, dst []byte, src Ptr) error {
	return check("copying from the GPU", C.cuMemcpyDtoHAsync_v2(unsafe.Pointer(&dst[0]), C.address(src), C.size_t(len(dst)), C.handle(s)))
}

func (libcuda) Copy(s Stream, dst, src Ptr, bytes int) error {
	return check("copying on the GPU", C.cuMemcpyDtoDAsync_v2(C.address(dst), C.address(src), C.size_t(bytes), C.handle(s)))
}

func (libcuda) Fill(s Stream, dst Ptr, value byte, bytes int) error {
	return check("filling GPU memory", C.cuMemsetD8Async(C.address(dst), C.uchar(value), C.size_t(bytes), C.handle(s)))
}

func (libcuda) BeginCapture(s Stream) error {
	return check("capturing a graph", C.cuStreamBeginCapture_v2(C.handle(s), captureRelaxed))
}

func (libcuda) IsCapturing(s Stream) (bool, error) {
	var status C.int
	err := check("asking about a capture", C.cuStreamIsCapturing(C.handle(s), &status))
	return status != 0, err
}

func (libcuda) EndCapture(s Stream) (Graph, error) {
	var graph, executable C.handle
	if err := check("capturing a graph", C.cuStreamEndCapture(C.handle(s), &graph)); err != nil {
		return 0, err
	}
	code := cmp.Or(C.cuGraphInstantiateWithFlags(&executable, graph, 0), C.cuGraphDestroy(graph))
	return Graph(executable), check("preparing a graph", code)
}

func (libcuda) LaunchGraph(s Stream, g Graph) error {
	return check("launching a graph", C.cuGraphLaunch(C.handle(g), C.handle(s)))
}

func (libcuda) DestroyGraph(g Graph) error {
	return check("destroying a graph", C.cuGraphExecDestroy(C.handle(g)))
}

func (libcuda) Load(fatbin []byte) (Module, error) {
	var m C.handle
	err := check("loading kernels", C.cuModuleLoadData(&m, unsafe.Pointer(&fatbin[0])))
	return Module(m), err
}

func (libcuda) Unload(m Module) error {
	return check("unloading kernels", C.cuModuleUnload(C.handle(m)))
}

func (libcuda) Function(m Module, name string) (Function, error) {
	text := C.CString(name)
	defer C.free(unsafe.Pointer(text))
	var f C.handle
	err := check("loading kernel "+name, C.cuModuleGetFunction(&f, C.handle(m), text))
	return Function(f), err
}

func (libcuda) AllowShared(f Function, bytes int) error {
	return check("reserving shared memory", C.cuFuncSetAttribute(C.handle(f), attributeDynamicShared, C.int(bytes)))
}

func (libcuda) Occupancy(f Function, s Shape) (int, error) {
	var blocks C.int
	code := C.cuOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, C.handle(f), C.int(s.Threads), C.size_t(s.Shared))
	return int(blocks), check("sizing a launch", code)
}

func (libcuda) Launch(on Stream, f Function, s Shape, args []uint64) error {
	code := C.launch(C.handle(on), C.handle(f), C.uint(s.Blocks), C.uint(s.Threads), C.uint(s.Shared), C.bool(s.Cooperative),
		(*C.uint64_t)(&args[0]), C.int(len(args)))
	return check("launching a kernel", code)
}

func (libcuda) NewEvent() (Event, error) {
	var e C.handle
	err := check("creating an event", C.cuEventCreate(&e, 0))
	return Event(e), err
}

func (libcuda) DestroyEvent(e Event) error {
	return check("destroying an event", C.cuEventDestroy_v2(C.handle(e)))
}

func (libcuda) Record(s Stream, e Event) error {
	return check("recording an event", C.cuEventRecord(C.handle(e), C.handle(s)))
}

func (libcuda) Await(e Event) error {
	return check("waiting for the GPU", C.cuEventSynchronize(C.handle(e)))
}

func (libcuda) Elapsed(start, end Event) (float32, error) {
	var ms C.float
	err := check("reading events", C.cuEventElapsedTime(&ms, C.handle(start), C.handle(end)))
	return float32(ms), err
}
