package tiling

import (
	"math/bits"
	"testing"

	"github.com/gpumat/gpumat/internal/numeric/gen"
	"github.com/gpumat/gpumat/matrix"
)

var narrow = Kernel{
	Room: 10, Depth: 3, LongRow: 120, Warps: 24, Groups: 8, TurnSteps: 7,
	Tiles: 64, Pieces: 6, TileTasks: 16, TileTasksByLevel: 6,
}

// laid returns a triangle's layout, and the most tiles that a chain of its nodes crosses. It fails unless each node has one
// task, and needs only earlier tiles or earlier steps of its own.
func laid(t *testing.T, p matrix.Pattern, isUpper bool, k Kernel) (l *Layout, crossings int) {
	t.Helper()
	splits, err := Splits(t.Context(), p)
	if err == nil {
		l, err = NewTriangle(p, splits, isUpper, k.LongRow).Lay(t.Context(), k)
	}
	if err != nil {
		t.Fatal(err)
	}
	type place struct{ tile, step, crossings int }
	var places []place
	for tile, first := range l.TileStarts[:len(l.TileStarts)-1] {
		for index := int(first) * l.Width; index < int(l.TileStarts[tile+1])*l.Width; index++ {
			for member := range bits.OnesCount32(l.Tasks[index].Starts) {
				if position := int(l.Tasks[index].First) + member; position != len(places) {
					t.Fatalf("task %d has position %d, and not %d", index, position, len(places))
				}
				node, here := l.Nodes[len(places)], place{tile: tile, step: index / l.Width}
				for i := range int(node.Links) {
					if l.IsDescending {
						i = -i
					}
					link := int(node.FirstLink) + i
					needed := p.BlockRows() + link - len(p.ColIdx)
					if link < len(p.ColIdx) {
						needed = int(p.ColIdx[link])
					}
					if at := int(l.Positions[needed]); at >= len(places) || places[at].step >= here.step {
						t.Fatalf("node %+v comes before node %d, which it needs", node, needed)
					}
					before := places[l.Positions[needed]]
					here.crossings = max(here.crossings, before.crossings+min(1, tile-before.tile))
				}
				places, crossings = append(places, here), max(crossings, here.crossings)
			}
		}
	}
	if len(places) != len(l.Nodes) {
		t.Fatalf("the tasks have %d of %d nodes", len(places), len(l.Nodes))
	}
	return l, crossings
}

func patternOf(t *testing.T, name string, grid ...int) matrix.Pattern {
	t.Helper()
	a, err := gen.DiffusionMatrix[float32](t.Context(), gen.Diffusion{Pattern: name, Grid: [3]int(grid), BlockSize: 1, Seed: 1})
	if err != nil {
		t.Fatal(err)
	}
	return a.Pattern
}

// arrow has full first and last rows, beside the diagonal.
func arrow(rows int) matrix.Pattern {
	p := matrix.Pattern{Order: rows, BlockSize: 1, RowPtr: []int32{0}}
	for row := range rows {
		for column := range rows {
			if column == row || row == 0 || row == rows-1 {
				p.ColIdx = append(p.ColIdx, int32(column))
			}
		}
		p.RowPtr = append(p.RowPtr, int32(len(p.ColIdx)))
	}
	return p
}

func TestNodesFollowWhatTheyNeed(t *testing.T) {
	for name, p := range map[string]matrix.Pattern{
		"one cell": patternOf(t, "7-point", 1, 1, 1),
		"line":     patternOf(t, "7-point", 5000, 1, 1),
		"5-point":  patternOf(t, "5-point", 150, 130, 1),
		"7-point":  patternOf(t, "7-point", 31, 29, 37),
		"27-point": patternOf(t, "27-point", 17, 19, 23),
		"mesh":     patternOf(t, "mesh-rcm", 20, 20, 20),
		"arrow":    arrow(3000),
	} {
		t.Run(name, func(t *testing.T) {
			laid(t, p, false, narrow)
			laid(t, p, true, narrow)
		})
	}
}

func TestLongRowsAreSplit(t *testing.T) {
	l, _ := laid(t, arrow(3000), false, narrow)
	for _, node := range l.Nodes {
		if int(node.Links) > narrow.LongRow {
			t.Errorf("node %+v has more than %d links", node, narrow.LongRow)
		}
	}
}

func TestPiecesSpareCrossings(t *testing.T) {
	p, slabs := patternOf(t, "7-point", 36, 36, 40), narrow
	slabs.Pieces = 1
	for _, isUpper := range []bool{false, true} {
		_, with := laid(t, p, isUpper, narrow)
		if _, without := laid(t, p, isUpper, slabs); 2*with > without {
			t.Errorf("a chain crosses %d tiles with pieces, and %d without", with, without)
		}
	}
}
