// Package choose decides which backend does each piece of a run.
package choose

import (
	"os"
	"time"

	"github.com/gpumat/gpumat/backend"
	"github.com/gpumat/gpumat/backend/cpu"
	"github.com/gpumat/gpumat/backend/cuda"
	"github.com/gpumat/gpumat/internal/console"
	"github.com/gpumat/gpumat/internal/fault"
	"github.com/gpumat/gpumat/internal/parallel"
)

// The values of --backend.
const (
	Auto = "auto"
	CPU  = "cpu"
	CUDA = "cuda"
)

// The cost model, in seconds. Kernels take too little time to count.
const (
	startCUDA      = 0.35    // starting and leaving the driver
	perByte        = 0.25e-9 // copying pageable memory to the GPU and back
	perMultiplyAdd = 0.8e-9  // a real one, on one core
)

// Work is the size of one piece of a run.
type Work struct {
	MultiplyAdds float64 // real ones; a complex one counts as four
	Bytes        int
	Width        int // the most threads that it can keep busy, or 0 for any number
}

// Chooser holds the backend in use.
type Chooser struct {
	// Init is the time spent starting CUDA.
	Init time.Duration

	current  backend.Backend
	threads  int
	openGPU  func() (backend.Backend, error) // nil once the choice is final
	hasGPU   func() bool
	forgone  float64 // seconds that the GPU would have saved so far
	warnings *console.Console
}

// New returns a chooser for a value of --backend. For CUDA it opens the device at once.
func New(name string, device, threads int, warnings *console.Console) (*Chooser, error) {
	c := &Chooser{current: cpu.New(threads), threads: parallel.Threads(threads), hasGPU: driverIsLoaded, warnings: warnings}
	if name != CPU {
		c.openGPU = func() (backend.Backend, error) { return cuda.Open(device) }
	}
	if name == CUDA {
		if err := c.moveToGPU(); err != nil {
			return nil, &fault.Error{Code: fault.ExitSystem, Err: err, Hint: "run 'gpumat devices' to see the GPUs, or use --backend cpu"}
		}
	}
	return c, nil
}

// driverIsLoaded reports whether the machine has NVIDIA's kernel driver.
func driverIsLoaded() bool {
	_, err := os.Stat("/dev/nvidiactl")
	return err == nil
}

func (c *Chooser) moveToGPU() error {
	start := time.Now()
	gpu, err := c.openGPU()
	c.Init, c.openGPU = time.Since(start), nil
	if err == nil {
		c.current = gpu
	}
	return err
}

// For returns the backend for the next piece. Auto starts on the CPU, and moves to the GPU for good
// once the time that would have saved, this piece included, covers starting it.
func (c *Chooser) For(w Work) backend.Backend {
	if c.openGPU == nil {
		return c.current
	}
	threads := c.threads
	if w.Width > 0 {
		threads = min(threads, w.Width)
	}
	c.forgone += max(0, w.MultiplyAdds*perMultiplyAdd/float64(threads)-float64(w.Bytes)*perByte)
	if c.forgone > startCUDA {
		if err := c.moveToGPU(); err != nil && c.hasGPU() {
			c.warnings.Warnf("using the CPU, because CUDA is unavailable: %v", err)
		}
	}
	return c.current
}

// Current returns the backend that did the latest piece.
func (c *Chooser) Current() backend.Backend { return c.current }
