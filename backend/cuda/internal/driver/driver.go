// Package driver reaches NVIDIA's CUDA driver, which it opens at run time. It holds the only cgo
// in the program; without cgo, or off Linux, Open says so.
package driver

// Ptr is an address in device memory.
type Ptr uint64

type (
	// Context is a CUcontext.
	Context uintptr
	// Module is a CUmodule.
	Module uintptr
	// Function is a CUfunction.
	Function uintptr
	// Event is a CUevent.
	Event uintptr
	// Stream is a CUstream.
	Stream uintptr
	// Graph is a CUgraphExec.
	Graph uintptr
)

// Properties describes a device.
type Properties struct {
	Name            string
	Major, Minor    int // compute capability
	Multiprocessors int
	Memory          int64 // bytes
	SharedMemory    int   // the most bytes that one thread block may have
	DoubleRatio     int   // how many times as fast single precision is as double
}

// Shape is the size of a one-dimensional launch.
type Shape struct {
	Blocks, Threads int
	Shared          int // bytes of dynamic shared memory
	// Cooperative has all the blocks run at once, so that they may wait for each other. The device must have room for them.
	Cooperative bool
}

// Driver is the part of the driver API that gpumat uses. Methods from Alloc on need a context that
// is current on the calling OS thread.
type Driver interface {
	// Version returns the newest CUDA version supported, as 1000·major + 10·minor.
	Version() (int, error)
	Devices() ([]Properties, error)
	// Retain returns the primary context of a device, until Release.
	Retain(device int) (Context, error)
	Release(device int) error
	// Push makes a context current on the calling OS thread, until Pop restores the one before.
	Push(Context) error
	Pop() error

	Alloc(bytes int) (Ptr, error)
	FreeMemory() (bytes int, err error)
	Free(Ptr) error
	// Locate returns the device whose memory has an address, or -1 if there is none.
	Locate(Ptr) (device int, err error)
	// AllocHost returns host memory that is locked for direct transfers.
	AllocHost(bytes int) ([]byte, error)
	FreeHost([]byte) error
	// Register locks host memory for direct transfers. The driver keeps its address until Unregister.
	Register(memory []byte) error
	Unregister(memory []byte) error

	// NewStream returns a stream that does not wait for the default one.
	NewStream() (Stream, error)
	DestroyStream(Stream) error
	ContextOf(Stream) (Context, error)
	Synchronize(Stream) error
	// Upload and Download are done with host memory when they return, unless that is locked.
	Upload(s Stream, dst Ptr, src []byte) error
	Download(s Stream, dst []byte, src Ptr) error
	Copy(s Stream, dst, src Ptr, bytes int) error
	Fill(s Stream, dst Ptr, value byte, bytes int) error

	// BeginCapture lets any thread end the capture, and restricts no other stream.
	BeginCapture(Stream) error
	IsCapturing(Stream) (bool, error)
	EndCapture(Stream) (Graph, error)
	LaunchGraph(Stream, Graph) error
	DestroyGraph(Graph) error

	Load(fatbin []byte) (Module, error)
	Unload(Module) error
	Function(m Module, name string) (Function, error)
	// AllowShared lets a function be launched with up to so many bytes of dynamic shared memory.
	AllowShared(f Function, bytes int) error
	// Occupancy returns how many blocks of a shape fit one multiprocessor.
	Occupancy(Function, Shape) (int, error)
	// Launch passes each argument from the low bytes of its element.
	Launch(s Stream, f Function, shape Shape, args []uint64) error

	NewEvent() (Event, error)
	DestroyEvent(Event) error
	Record(Stream, Event) error
	// Await waits until an event has passed, if it has been recorded.
	Await(Event) error
	// Elapsed returns the milliseconds between events that have passed.
	Elapsed(start, end Event) (float32, error)
}
