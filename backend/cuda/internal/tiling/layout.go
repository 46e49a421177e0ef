package tiling

import (
	"context"
	"math"
	"slices"

	"github.com/gpumat/gpumat/internal/base/parallel"
)

// Layout is a triangle in solve order.
type Layout struct {
	Nodes        []Node  // by position
	Positions    []int32 // by node
	Tasks        []Task  // Width for each step
	TileStarts   []int32 // their first steps, and the end of the last
	IsDescending bool    // a node's links count down from its first; either way, they go from the diagonal outwards
	Lines        int     // of the packed copy

	Width, Groups int // a thread block has so many groups of so many warps
	Span          int // the steps of each level's busiest tile, summed
}

// A tile is some block rows, with their parts.
type tile struct {
	rows   []int32
	first  int // position
	tasks  []Task
	levels []tileLevel
	lines  int
}

type tileLevel struct {
	level int32
	tasks int
}

// A node's key sorts by level, and then by falling slices. Its low bits are its place in the tile.
const (
	placeBits = 27
	sliceBits = 6
	mostRows  = 1 << (placeBits - 1) // in a tile, which leaves room for their parts
)

// Lay cuts the triangle into tiles, and each of those into steps. Only ctx can make it fail.
func (t *Triangle) Lay(ctx context.Context, k Kernel) (*Layout, error) {
	count := len(t.splits) + len(t.parts)
	l := &Layout{Nodes: make([]Node, count), Positions: make([]int32, count), IsDescending: !t.isUpper}
	tiles, err := t.cut(ctx, k)
	if err != nil {
		return nil, err
	}
	err = parallel.For(ctx, 0, len(tiles), func(from, to int) {
		for i := from; i < to; i++ {
			t.fill(&tiles[i], l, k)
		}
	})
	if err != nil {
		return nil, err
	}
	l.Width, l.Groups = k.shapeFor(tiles)
	l.Span = t.span(tiles, l.Width)
	l.Tasks, l.TileStarts = make([]Task, 0, steps(tiles, l.Width)*l.Width), []int32{0}
	for _, tile := range tiles {
		l.add(tile)
	}
	return l, nil
}

// slicesFor returns the slices that take some links in one round of loads, if a warp has that many.
func (k Kernel) slicesFor(links uint16) int {
	return min(max(1, ceilDiv(int(links), k.Depth)), k.Room)
}

// sorted returns a tile's nodes in solve order.
func (t *Triangle) sorted(of *tile, k Kernel) []int32 {
	ids := make([]int32, 0, len(of.rows))
	for _, row := range of.rows {
		ids = append(ids, row)
		if node, _ := t.node(row); int(node.FirstLink) >= len(t.ColIdx) {
			for part := range int32(node.Links) {
				ids = append(ids, int32(len(t.splits)+t.firstPart[row])+part)
			}
		}
	}
	keys := make([]uint64, len(ids))
	for place, id := range ids {
		node, level := t.node(id)
		keys[place] = (uint64(level)<<sliceBits|uint64(k.Room-k.slicesFor(node.Links)))<<placeBits | uint64(place)
	}
	slices.Sort(keys)
	inOrder := make([]int32, len(ids))
	for i, key := range keys {
		inOrder[i] = ids[key%(1<<placeBits)]
	}
	return inOrder
}

// fill places a tile's nodes, and makes its tasks, whose lines count from the tile's first.
func (t *Triangle) fill(of *tile, l *Layout, k Kernel) {
	var task *Task
	for i, id := range t.sorted(of, k) {
		node, level := t.node(id)
		if l.IsDescending {
			node.FirstLink += int32(node.Links) - 1
		}
		position := int32(of.first + i)
		l.Nodes[position], l.Positions[id] = node, position
		if task == nil || of.levels[len(of.levels)-1].level != level {
			task, of.levels = nil, append(of.levels, tileLevel{level: level})
		}
		own := k.slicesFor(node.Links)
		if task == nil || int(task.Slices)+own > k.Room {
			of.tasks = append(of.tasks, Task{First: position, FirstLine: uint32(of.lines)})
			task = &of.tasks[len(of.tasks)-1]
			of.levels[len(of.levels)-1].tasks++
		}
		task.Starts |= 1 << task.Slices
		task.Slices += uint8(own)
		task.Lines = max(task.Lines, uint16(ceilDiv(int(node.Links), own)))
		of.lines = int(task.FirstLine) + int(task.Lines)
	}
}

func steps(tiles []tile, width int) (count int) {
	for _, tile := range tiles {
		for _, own := range tile.levels {
			count += ceilDiv(own.tasks, width)
		}
	}
	return count
}

func (t *Triangle) span(tiles []tile, width int) (sum int) {
	most := make([]int, t.LevelCount)
	for _, tile := range tiles {
		for _, own := range tile.levels {
			most[own.level] = max(most[own.level], ceilDiv(own.tasks, width))
		}
	}
	for _, count := range most {
		sum += count
	}
	return sum
}

// shapeFor returns the quickest groups. Wider ones need fewer steps, but fewer of them hide less of a turn's loads.
func (k Kernel) shapeFor(tiles []tile) (width, groups int) {
	width, groups, least := 1, 1, math.Inf(1)
	for w := 1; w <= k.Warps/2; w++ {
		g := min(k.Groups, k.Warps/w)
		if time := float64(steps(tiles, w)) * max(1, float64(k.TurnSteps)/float64(g)); time < least*worthWidening {
			width, groups, least = w, g, time
		}
	}
	return width, groups
}

// worthWidening is the factor by which wider groups must cut the time, since their idle warps cost a little.
const worthWidening = 0.97

// add appends a tile's steps, each filled up with idle tasks.
func (l *Layout) add(t tile) {
	tasks := t.tasks
	for _, own := range t.levels {
		for _, task := range tasks[:own.tasks] {
			task.FirstLine += uint32(l.Lines)
			l.Tasks = append(l.Tasks, task)
		}
		for len(l.Tasks)%l.Width != 0 {
			l.Tasks = append(l.Tasks, Task{})
		}
		tasks = tasks[own.tasks:]
	}
	l.Lines += t.lines
	l.TileStarts = append(l.TileStarts, int32(len(l.Tasks)/l.Width))
}
