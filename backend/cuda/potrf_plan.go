package cuda

import (
	"slices"

	"github.com/gpumat/gpumat/backend"
	"github.com/gpumat/gpumat/backend/cuda/internal/driver"
	"github.com/gpumat/gpumat/backend/cuda/internal/gpu"
)

// tileTask mirrors Task in potrf_tiled.cu.
type tileTask struct {
	run, matrix int32
	progress    int32
	row, column int16
}

// tileTasks orders the work so that every tile comes after those that it needs, and returns it with
// the number of counters. It goes a column of tiles at a time, through all the matrices that are
// split. Whole matrices go between the diagonal tiles and those below, which wait for them.
func tileTasks(runs []run) (tasks []tileTask, counters int) {
	elements := 0
	for _, r := range runs {
		elements += r.elements()
	}
	var whole, divided []tileTask
	tiles := func(t tileTask) int { return ceilDiv(runs[t.run].order(), warpSize) }
	counters = 1 // the ticket
	for i, r := range runs {
		isWhole := r.order() <= constant("kWholeOrder") || elements >= constant("kWholeShare")*r.order()*r.order()
		for m := range r.count {
			if t := (tileTask{run: int32(i), matrix: m, progress: -1}); isWhole {
				whole = append(whole, t)
			} else {
				t.progress, counters = int32(counters), counters+tiles(t)
				divided = append(divided, t)
			}
		}
	}

	for column := 0; len(divided) > 0; column++ {
		add := func(t tileTask, row int) {
			t.row, t.column = int16(row), int16(column)
			tasks = append(tasks, t)
		}
		for _, t := range divided {
			add(t, column)
		}
		share := len(whole) / (tiles(divided[0]) - column)
		tasks, whole = append(tasks, whole[:share]...), whole[share:]
		for _, t := range divided {
			for row := column + 1; row < tiles(t); row++ {
				add(t, row)
			}
		}
		divided = slices.DeleteFunc(divided, func(t tileTask) bool { return tiles(t) == column+1 })
	}
	return append(tasks, whole...), counters
}

func (p *plan) potrfTiled(runs []run, uplo backend.Uplo) {
	if len(runs) == 0 {
		return
	}
	tasks, counters := tileTasks(runs)
	tileBytes := warpSize * (warpSize*p.elementBytes + packetBytes)
	shape := driver.Shape{Blocks: len(tasks), Threads: warpSize, Shared: tileBytes * min(2, ceilDiv(runs[0].order(), warpSize))}
	var onDevice driver.Ptr
	if counters > 1 {
		onDevice = p.counters(counters)
	}
	args, _ := p.table(runs, run.matrices)
	p.launch(p.kernel("potrf_tiled", "potrf_tiled", sizeClass("POTRF_TILED", p.letter, runs[0].order())[1]), shape, args.Ptrs(gpu.Put(p.Job, tasks), onDevice).Ints(int(uplo)))
}
