package cuda

import (
	"cmp"
	"context"
	"slices"

	"github.com/gpumat/gpumat/backend"
	"github.com/gpumat/gpumat/backend/cuda/internal/driver"
	"github.com/gpumat/gpumat/backend/cuda/internal/gpu"
	"github.com/gpumat/gpumat/internal/scalar"
	"github.com/gpumat/gpumat/matrix"
)

// runAlignment is the boundary, in bytes, on which each order's matrices start on the device.
const runAlignment = 256

// run is the matrices of one order on the device. It mirrors Run in batch.cuh.
type run struct {
	matrix.Run
	letter       string // of the number type
	elementBytes int
	data         driver.Ptr
	failures     driver.Ptr
}

// args returns RUN_PARAMETERS.
func (r run) args() gpu.Args {
	return gpu.Args{}.Ptrs(r.data).Ints(r.Order, r.Count, r.First).Ptrs(r.failures)
}

// blocks returns the shape that gives each matrix so many full thread blocks.
func (r run) blocks(each int) driver.Shape {
	return driver.Shape{Blocks: r.Count * each, Threads: constant("kThreads")}
}

// warps returns the shape that gives each matrix so many thread blocks of one warp.
func (r run) warps(each int) driver.Shape {
	return driver.Shape{Blocks: r.Count * each, Threads: warpSize}
}

// elements allocates so many numbers for each matrix.
func (r run) elements(j *gpu.Job, each int) driver.Ptr {
	return j.Alloc(r.Count * each * r.elementBytes)
}

// integers allocates so many int32 values for each matrix, and returns a function that sets all
// their bytes.
func (r run) integers(j *gpu.Job, each int) (p driver.Ptr, fill func(byte)) {
	bytes := r.Count * each * 4
	p = j.Alloc(bytes)
	return p, func(value byte) { j.Fill(p, value, bytes) }
}

// A planner loads the kernels and allocates the workspace for a run. It returns the function that
// queues the work, so that only the work is timed.
type planner func(j *gpu.Job, r run) (queue func())

// layout brings the matrices of each order together, so that an order takes one set of launches.
type layout struct {
	pieces   []piece      // the batch's runs, by order
	merged   []matrix.Run // on the device
	elements int
}

type piece struct {
	host          matrix.Run
	first, offset int // on the device
}

func newLayout(runs []matrix.Run, elementBytes int) layout {
	var l layout
	align := func() {
		per := runAlignment / elementBytes
		l.elements = ceilDiv(l.elements, per) * per
	}
	first := 0
	for _, r := range slices.SortedStableFunc(slices.Values(runs), func(a, b matrix.Run) int { return cmp.Compare(a.Order, b.Order) }) {
		if r.Order == 0 {
			continue
		}
		if len(l.merged) == 0 || l.merged[len(l.merged)-1].Order != r.Order {
			align()
			l.merged = append(l.merged, matrix.Run{Order: r.Order, First: first, Offset: l.elements})
		}
		l.merged[len(l.merged)-1].Count += r.Count
		l.pieces = append(l.pieces, piece{r, first, l.elements})
		first += r.Count
		l.elements += r.Count * r.Order * r.Order
	}
	align()
	return l
}

// hostIndex returns the place in the batch of a matrix on the device.
func (l layout) hostIndex(index int) int {
	after, _ := slices.BinarySearchFunc(l.pieces, index+1, func(p piece, first int) int { return cmp.Compare(p.first, first) })
	p := l.pieces[after-1]
	return p.host.First + index - p.first
}

// failure mirrors an element of Failures.list in batch.cuh, which follows a count of the same size.
type failure struct {
	matrix uint32
	info   int32
}

const failureBytes = 8

// forEachOrder uploads a batch, runs plan's work on each order, and downloads the results.
func forEachOrder[T matrix.Scalar](ctx context.Context, d device, a *matrix.Batch[T], repeat int, plan planner) (backend.Result, error) {
	size := scalar.Size[T]()
	l := newLayout(a.Runs(), size)
	image, gathered := a.Data(), len(l.pieces) > 1
	eachPiece := func(visit func(host, device []T)) {
		for _, p := range l.pieces {
			visit(a.Data()[p.host.Offset:][:p.host.Count*p.host.Order*p.host.Order], image[p.offset:])
		}
	}
	if gathered {
		image = make([]T, l.elements)
		eachPiece(func(host, device []T) { copy(device, host) })
	}

	var failed []failure
	timings, err := d.gpu.Do(ctx, func(j *gpu.Job) {
		data, failures := j.Alloc(l.elements*size), j.Alloc((1+a.Len())*failureBytes)
		var work []func()
		for _, r := range l.merged {
			work = append(work, plan(j, run{r, scalar.Letter[T](), size, data + driver.Ptr(r.Offset*size), failures}))
		}
		gpu.Upload(j, data, image)
		j.Measure(data, len(image)*size, repeat, func() {
			j.Fill(failures, 0, failureBytes)
			for _, queue := range work {
				queue()
			}
		})
		gpu.Download(j, image, data)
		count := make([]uint64, 1)
		gpu.Download(j, count, failures)
		failed = make([]failure, count[0])
		gpu.Download(j, failed, failures+failureBytes)
	})
	if err != nil {
		return backend.Result{}, err
	}

	if gathered {
		eachPiece(func(host, device []T) { copy(host, device) })
	}
	info := make([]int32, a.Len())
	for _, f := range failed {
		info[l.hostIndex(int(f.matrix))] = f.info
	}
	return backend.Result{Info: info, Timings: timings}, nil
}
