package cuda

import (
	"cmp"
	"slices"

	"github.com/gpumat/gpumat/backend/cuda/internal/driver"
)

func (p *planner) Cholesky() {
	bins, large := p.bins("POTRF_SMALL", p.all)
	p.choleskyTiled(p.choleskyGrouped(large))
	for _, small := range bins {
		p.launchStaged(p.kernel("potrf_small", "potrf_small", small.class[0]), small.batch, stagedKernel{lanes: small.class[1]}, int(p.Uplo))
	}
}

// tileTask mirrors Task in potrf_task.cuh.
type tileTask struct {
	layout, matrix int32
	progress       int32
	row, column    int16
}

// tileTasks orders the work so that every tile comes after those that it needs, and returns it with
// the number of counters. It goes a column of tiles at a time, through all the matrices that are
// split. Whole matrices go between the diagonal tiles and those below, which wait for them. Whole
// matrices of a single layout need no list.
func tileTasks(layouts []layout) (tasks []tileTask, counters int) {
	elements := 0
	for i := range layouts {
		elements += layouts[i].elements()
	}
	isWhole := func(n int) bool { return n <= constant("kWholeOrder") || elements >= constant("kWholeShare")*n*n }
	if len(layouts) == 1 && isWhole(layouts[0].order()) {
		return nil, 1
	}
	var whole, divided []tileTask
	tiles := func(t tileTask) int { return ceilDiv(layouts[t.layout].order(), warpSize) }
	counters = 1 // the ticket
	for i := range layouts {
		isWhole := isWhole(layouts[i].order())
		for m := range layouts[i].count {
			if t := (tileTask{layout: int32(i), matrix: m, progress: -1}); isWhole {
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

func (p *planner) choleskyTiled(b batch) {
	if b.isEmpty() {
		return
	}
	args, matrices := p.table(b, (*layout).matrices)
	shape := driver.Shape{Blocks: matrices, Threads: warpSize, Shared: p.tileBytes() * min(2, ceilDiv(b.largest(), warpSize))}
	var list, progress argument
	tasks, counters := tileTasks(b.layouts)
	if tasks != nil {
		shape.Blocks, list = len(tasks), addToTable(p.program, tasks)
	}
	if counters > 1 {
		progress = p.counters(counters)
	}
	f := p.tileKernel("potrf_tiled", "potrf_tiled", sizeClass("POTRF_TILED", p.Letter(), b.largest())[1])
	p.launch(f, shape, args, []argument{list, progress}, integers(int(p.Uplo)))
}

// groupTasks is tileTasks for groups of tiles, of so many rows and columns.
func groupTasks(layouts []layout, rows, columns int) (tasks []tileTask, counters int) {
	counters = 1 // the ticket
	for i := range layouts {
		tiles := ceilDiv(layouts[i].order(), warpSize)
		for m := range layouts[i].count {
			for column := 0; column < tiles; column += columns {
				for row := column; row < tiles; row += rows {
					tasks = append(tasks, tileTask{int32(i), m, int32(counters), int16(row), int16(column)})
				}
			}
			counters += tiles
		}
	}
	slices.SortStableFunc(tasks, func(a, b tileTask) int { return cmp.Compare(a.column, b.column) })
	return tasks, counters
}

// choleskyGrouped deals with the largest matrices, if their type has such a kernel and its group fits shared memory. It returns the rest.
func (p *planner) choleskyGrouped(b batch) (rest batch) {
	class := sizeClass("POTRF_GROUPED", p.Letter(), 0)
	if class == nil {
		return b
	}
	large, rest := b.split(constant("kGroupsAbove"))
	rows, columns := class[0], class[1]
	shape := driver.Shape{Threads: rows * columns * warpSize, Shared: rows * columns * 2 * p.tileBytes()}
	if large.isEmpty() || shape.Shared+staticShared > p.sharedMemory {
		return b
	}
	args, _ := p.table(large, (*layout).matrices)
	tasks, counters := groupTasks(large.layouts, rows, columns)
	shape.Blocks = len(tasks)
	p.launch(p.kernel("potrf_grouped", "potrf_grouped"), shape, args, []argument{addToTable(p.program, tasks), p.counters(counters)}, integers(int(p.Uplo)))
	return rest
}

// tileBytes returns the shared memory for a tile of potrf_tiles.cuh.
func (p *planner) tileBytes() int { return warpSize * (warpSize*p.Size() + packetBytes) }
