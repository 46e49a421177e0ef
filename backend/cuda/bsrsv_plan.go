package cuda

import "github.com/gpumat/gpumat/backend/internal/triangle"

// task is one warp's work: consecutive positions of one level, each split into slices. It mirrors
// Task in bsrsv_solve.cu.
type task struct {
	first        int32
	rows, slices int16
}

// schedule is a triangle.Graph renumbered by position, which is a block row's place in the order
// of levels. It has the arrays that the kernels read.
type schedule struct {
	rowAt, diagonalAt []int32
	linkStart         []int32
	links             []triangle.Link // whose Row is a position
	tasks             []task
	levels            int
}

// newSchedule plans a solve for warps that have room for so many slices, where one slice takes
// depth blocks at a time.
func newSchedule(g *triangle.Graph, room, depth int) schedule {
	rowAt, levelStart := g.Levels()
	s := schedule{
		rowAt:      rowAt,
		diagonalAt: make([]int32, len(rowAt)),
		linkStart:  make([]int32, len(rowAt)+1),
		links:      make([]triangle.Link, 0, len(g.Links)),
		levels:     len(levelStart) - 1,
	}
	positionOf := make([]int32, len(rowAt))
	for position, row := range rowAt {
		positionOf[row], s.diagonalAt[position] = int32(position), g.Diagonal[row]
		for _, link := range g.LinksOf(int(row)) {
			s.links = append(s.links, triangle.Link{Row: positionOf[link.Row], Block: link.Block})
		}
		s.linkStart[position+1] = int32(len(s.links))
	}
	for level := range s.levels {
		s.addTasks(levelStart[level], levelStart[level+1], room, depth)
	}
	return s
}

// addTasks packs a level into warps. A row gets the slices that let it load all its blocks before
// it waits, as far as a warp has room. Rows of two levels never share a warp, since one would wait
// for the other.
func (s *schedule) addTasks(from, to int32, room, depth int) {
	open := task{first: from}
	for position := from; position < to; position++ {
		links := int(s.linkStart[position+1] - s.linkStart[position])
		slices := int16(min(max(1, ceilDiv(links, depth)), room))
		if int(open.rows+1)*int(max(open.slices, slices)) > room {
			s.tasks = append(s.tasks, open)
			open = task{first: position}
		}
		open.rows, open.slices = open.rows+1, max(open.slices, slices)
	}
	s.tasks = append(s.tasks, open)
}
