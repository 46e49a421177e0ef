// Package tiling lays out one triangle of a block pattern for the kernel in ilu_sweep.cu, which describes
// tiles, steps and tasks. A node is a block row, or a part of a very long one.
package tiling

import (
	"context"
	"math"
	"slices"

	"github.com/gpumat/gpumat/internal/base/parallel"
	"github.com/gpumat/gpumat/matrix"
)

// Node mirrors Node in bsrsv.cuh.
type Node struct {
	Row, Diagonal, FirstLink int32
	Links                    uint16
	Inverted                 bool
}

// Task mirrors Task in bsrsv.cuh.
type Task struct {
	First             int32
	FirstLine, Starts uint32
	Lines             uint16
	Slices            uint8
	_                 bool
}

// Kernel describes what will solve the triangle.
type Kernel struct {
	Room, Depth int // a warp has room for so many slices, and each loads so many links at once
	LongRow     int // more links than this are split into parts
	Warps       int // the most in a thread block
	Groups      int // the most groups that those form
	TurnSteps   int // a group's loads take as long as so many steps

	Tiles            int // as many as a large triangle should have
	Pieces           int // the most in a slab
	TileTasks        int // the fewest full tasks' worth of links in a tile
	TileTasksByLevel int // and the most, for each level of the triangle
}

// Triangle is what each block row depends on.
type Triangle struct {
	matrix.Pattern
	splits  []int32
	isUpper bool
	longRow int

	Levels     []int32 // by block row, from 0
	LevelCount int
	parts      []Node
	partLevels []int32
	firstPart  map[int32]int // by long block row
}

// Splits returns each block row's first block that is not left of the diagonal.
func Splits(ctx context.Context, p matrix.Pattern) ([]int32, error) {
	splits := make([]int32, p.BlockRows())
	return splits, parallel.For(ctx, 0, len(splits), func(from, to int) {
		for row := from; row < to; row++ {
			left, _ := slices.BinarySearch(p.ColIdx[p.RowPtr[row]:p.RowPtr[row+1]], int32(row))
			splits[row] = p.RowPtr[row] + int32(left)
		}
	})
}

// NewTriangle finds the levels. The lower triangle has identities on its diagonal, and the inverses of the
// upper one's diagonal blocks follow the pattern's blocks.
func NewTriangle(p matrix.Pattern, splits []int32, isUpper bool, longRow int) *Triangle {
	t := &Triangle{Pattern: p, splits: splits, isUpper: isUpper, longRow: longRow, Levels: make([]int32, len(splits)), firstPart: map[int32]int{}}
	for i := range splits {
		row := t.rowAt(i)
		from, to := t.links(row)
		if to-from > longRow {
			t.Levels[row] = t.split(row)
		} else {
			t.Levels[row] = t.levelAfter(from, to)
		}
		t.LevelCount = max(t.LevelCount, int(t.Levels[row])+1)
	}
	return t
}

// rowAt returns the ith block row of plain substitution.
func (t *Triangle) rowAt(i int) int32 {
	if t.isUpper {
		return int32(len(t.splits) - 1 - i)
	}
	return int32(i)
}

// links returns the range of a block row's blocks within the triangle and off the diagonal.
func (t *Triangle) links(row int32) (from, to int) {
	if !t.isUpper {
		return int(t.RowPtr[row]), int(t.splits[row])
	}
	from, to = int(t.splits[row]), int(t.RowPtr[row+1])
	if from < to && t.ColIdx[from] == row {
		from++
	}
	return from, to
}

func (t *Triangle) levelAfter(from, to int) (level int32) {
	for _, column := range t.ColIdx[from:to] {
		level = max(level, t.Levels[column]+1)
	}
	return level
}

// partLength returns the links in each part of a long row.
func (t *Triangle) partLength(links int) int {
	return max(t.longRow/2, int(math.Sqrt(float64(links)))+1)
}

// split makes a long row's parts, and returns its level.
func (t *Triangle) split(row int32) (level int32) {
	from, to := t.links(row)
	t.firstPart[row] = len(t.parts)
	for each := t.partLength(to - from); from < to; from += each {
		end := min(from+each, to)
		t.parts = append(t.parts, Node{Row: -1, Diagonal: -1, FirstLink: int32(from), Links: uint16(end - from)})
		t.partLevels = append(t.partLevels, t.levelAfter(from, end))
		level = max(level, t.partLevels[len(t.parts)-1]+1)
	}
	return level
}

// node returns a node and its level. The parts are numbered after the block rows, and the links
// to them after the pattern's blocks.
func (t *Triangle) node(id int32) (Node, int32) {
	if part := int(id) - len(t.splits); part >= 0 {
		return t.parts[part], t.partLevels[part]
	}
	from, to := t.links(id)
	if links := to - from; links > t.longRow {
		from = len(t.ColIdx) + t.firstPart[id]
		to = from + ceilDiv(links, t.partLength(links))
	}
	node := Node{Row: id, Diagonal: -1, FirstLink: int32(from), Links: uint16(to - from)}
	if t.isUpper {
		node.Diagonal, node.Inverted = int32(len(t.ColIdx))+id, true
	}
	return node, t.Levels[id]
}

// ByLevel returns the block rows by level, with -1 after each level up to a multiple of some rows.
func (t *Triangle) ByLevel(multiple int) []int32 {
	next := make([]int, t.LevelCount+1)
	for _, level := range t.Levels {
		next[level+1]++
	}
	for level := range t.LevelCount {
		next[level+1] = next[level] + ceilDiv(next[level+1], multiple)*multiple
	}
	rows := slices.Repeat([]int32{-1}, next[t.LevelCount])
	for row, level := range t.Levels {
		rows[next[level]] = int32(row)
		next[level]++
	}
	return rows
}

func ceilDiv(a, b int) int { return (a + b - 1) / b }
