// Package cuda runs the solvers of package [backend] on an NVIDIA GPU. [Open] returns the backend.
// Open one and keep it, since starting CUDA takes far longer than most calls.
//
// The kernels are embedded, and add about 8 MB to a program. Building needs Linux and cgo, but no
// CUDA toolkit. Running needs compute capability 7.0 or later, and NVIDIA's driver: 525 or later for
// 8.x and 9.0, 570 for 10.x and 12.x, and 575 for any other, for which it compiles the kernels.
// Any other build compiles without the kernels, and Open then says so. A program can fall back:
//
//	be, err := cuda.Open(0)
//	if err != nil {
//		be = cpu.New(0)
//	}
package cuda

import (
	"github.com/gpumat/gpumat/backend"
	"github.com/gpumat/gpumat/backend/cuda/internal/driver"
	"github.com/gpumat/gpumat/backend/cuda/internal/gpu"
	"github.com/gpumat/gpumat/backend/internal/front"
	"github.com/gpumat/gpumat/internal/base/scalar"
	"github.com/gpumat/gpumat/matrix"
)

const warpSize = 32

// kernel returns a function from the module that is built from MODULE.cu.
func kernel(j *gpu.Job, module, name string) driver.Function {
	return j.Kernel(module, name, func(target string) ([]byte, error) { return readFatbin(module, target) })
}

// device implements [front.Device].
type device struct {
	gpu *gpu.Device
}

// Pin locks memory in place, so that a backend from Open copies to and from it directly, which spares
// the processor's cores. That takes about as long as one copy, so it pays for a buffer that is used again
// and again. The memory stays allocated until unpin is called or the backend is closed. Pinned slices
// must not share a page of memory.
//
// The CPU's backend copies nothing, so for it Pin and unpin do nothing.
func Pin[T matrix.Scalar](b backend.Backend, memory []T) (unpin func() error, err error) {
	if d, isGPU := front.DeviceOf(b).(device); isGPU {
		return d.gpu.Pin(scalar.Reinterpret[byte](memory))
	}
	if b == nil || b.Name() != "cpu" {
		return nil, front.Invalid("Pin takes a backend from cuda.Open or cpu.New")
	}
	return func() error { return nil }, nil
}

// DoubleRatio returns how many times as fast a backend's GPU is in single precision as in double: 2 for
// an H100, and 64 for an L40 or a GeForce. It is 0 for a backend that is not from Open.
func DoubleRatio(b backend.Backend) int {
	if d, isGPU := front.DeviceOf(b).(device); isGPU {
		return d.gpu.DoubleRatio
	}
	return 0
}

func (device) Name() string { return "cuda" }

func (d device) Description() string { return d.gpu.Name }

func (d device) Close() error { return d.gpu.Close() }

// launchThreads queues a kernel that has a thread for each of so many things.
func launchThreads(j *gpu.Job, module, name string, count int, args gpu.Args) {
	threads := constant("kThreads")
	j.Launch(kernel(j, module, name), driver.Shape{Blocks: ceilDiv(count, threads), Threads: threads}, args)
}

func ceilDiv(a, b int) int { return (a + b - 1) / b }

func roundUp(a, multiple int) int { return ceilDiv(a, multiple) * multiple }

// flag returns a kernel's argument for a truth.
func flag(isSet bool) int {
	if isSet {
		return 1
	}
	return 0
}
