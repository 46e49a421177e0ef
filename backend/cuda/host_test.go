package cuda

// These tests need no GPU.

import (
	"slices"
	"testing"

	"github.com/gpumat/gpumat/backend"
	"github.com/gpumat/gpumat/backend/internal/front"
)

// TestStaging follows every element through the address arithmetic of stage.cuh.
func TestStaging(t *testing.T) {
	for letter, size := range map[string]int{"s": 4, "d": 8, "c": 8, "z": 16} {
		for n := 1; n <= 40; n++ {
			var lanes []int
			if class := sizeClass("POTRF_SMALL", letter, n); class != nil {
				lanes = append(lanes, class[1])
			}
			if class := sizeClass("INVERSE_SMALL", letter, n); class != nil {
				lanes = append(lanes, class[1]*class[2])
			}
			for i, group := range slices.Concat(lanes, lanes) {
				s, perPacket := newStaging(n, size, group, i >= len(lanes)), packetBytes/size
				elements, bytes := int(s.matrices)*n*n, int(s.matrices*s.stride)*size
				if elements%perPacket != 0 || bytes+int(s.matrices)*n > 48<<10 {
					t.Fatalf("%s%d: %+v splits a packet or needs too much shared memory", letter, n, s)
				}
				for e := range elements {
					p := e / perPacket
					got := (p+p*int(s.overLine)>>32+p*int(s.overMatrix)>>32*int(s.matrixGap))*perPacket + e%perPacket
					if want := e/(n*n)*int(s.stride) + e/n%n*int(s.lead) + e%n; got != want || (got+1)*size > bytes {
						t.Fatalf("%s%d: element %d is staged at %d, want %d", letter, n, e, got, want)
					}
				}
			}
		}
	}
}

func TestMixedOrdersShareLaunches(t *testing.T) {
	var few, many batch
	for n := int32(48); n > 0; n-- {
		few.layouts, many.layouts = append(few.layouts, layout{n: n, count: 10}), append(many.layouts, layout{n: n, count: 1 << 20})
	}
	p := planner{Call: &front.Call{Number: front.NumberOf(backend.Float64)}}
	if bins, beyond := p.bins("POTRF_SMALL", few); len(bins) != 1 || len(bins[0].layouts) != 40 || len(beyond.layouts) != 8 {
		t.Errorf("a few matrices take %d launches, with %d orders left", len(bins), len(beyond.layouts))
	}
	bins, _ := p.bins("POTRF_SMALL", many)
	for _, b := range bins {
		for _, l := range b.layouts {
			if !slices.Equal(b.class, sizeClass("POTRF_SMALL", "d", l.order())) {
				t.Errorf("many matrices of order %d are in class %v", l.n, b.class)
			}
		}
	}
}

func TestGroupsCoverEveryTileInOrder(t *testing.T) {
	const rows, columns = 4, 3
	layouts := []layout{{n: 700, count: 2}, {n: 257, count: 3}}
	tasks, counters := groupTasks(layouts, rows, columns)
	finished, tiles := make([]int, counters), 0
	for _, task := range tasks {
		progress, count := finished[task.progress:], ceilDiv(layouts[task.layout].order(), warpSize)
		for j := int(task.column); j < int(task.column)+columns; j++ {
			for i := max(j, int(task.row)); i < min(count, int(task.row)+rows); i++ {
				if progress[i] != j || i > j && progress[j] <= j {
					t.Fatalf("tile %d, %d of %+v comes too early", i, j, task)
				}
				progress[i]++
				tiles++
			}
		}
	}
	if want := 2*(22*23/2) + 3*(9*10/2); tiles != want {
		t.Errorf("the groups have %d tiles, want %d", tiles, want)
	}
}

// A tile that waited for a later one could hang the GPU.
func TestTilesWaitOnlyForEarlierTiles(t *testing.T) {
	tasks, counters := tileTasks([]layout{{n: 700, count: 2}, {n: 257, count: 3}, {n: 40, count: 50}})
	finished, whole := make([]int16, counters), map[tileTask]bool{}
	for _, task := range tasks {
		if task.progress < 0 {
			whole[task] = true
			continue
		}
		rows := finished[task.progress:]
		if rows[task.row] != task.column || task.row > task.column && rows[task.column] <= task.column {
			t.Fatalf("%+v comes too early", task)
		}
		rows[task.row]++
	}
	if want := 2*(22*23/2) + 3*(9*10/2) + 50; len(tasks) != want || len(whole) != 50 {
		t.Errorf("%d tasks, of which %d are whole matrices; want %d and 50", len(tasks), len(whole), want)
	}
}
