package tiling

import (
	"context"
	"math"
	"slices"

	"github.com/gpumat/gpumat/internal/base/parallel"
)

// The block rows are cut into slabs of consecutive ones, and each slab across, into pieces: those are the tiles. On a grid
// in three dimensions a slab is some planes, and a piece has some lines of each. A chain of rows then crosses only as many
// tiles as there are slabs and pieces together, and not their product.

// cut returns the tiles, each of which needs only earlier ones.
func (t *Triangle) cut(ctx context.Context, k Kernel) ([]tile, error) {
	all := make([]int32, len(t.splits))
	for i := range all {
		all[i] = t.rowAt(i)
	}
	total := t.totalWeight(all, k)
	// Small triangles get fewer tiles, which are crossed less often. Those with few levels get more, or
	// only the tiles of one level would be at work.
	task := k.Room * k.Depth
	each := max(min(ceilDiv(total, k.Tiles), k.TileTasksByLevel*t.LevelCount*task), k.TileTasks*task)
	count, pieces := max(1, ceilDiv(total, each)), 1
	var offsets []int32
	if count > 1 && count <= k.Tiles {
		offsets, pieces = t.offsets(), min(k.Pieces, int(math.Sqrt(float64(count))))
	}

	slabs := t.divide(all, count/pieces, k)
	ofSlabs := make([][][]int32, len(slabs))
	err := parallel.For(ctx, 0, len(slabs), func(from, to int) {
		for i := from; i < to; i++ {
			ofSlabs[i] = t.cutAcross(slabs[i], offsets, pieces, k)
		}
	})
	var tiles []tile
	position := 0
	for _, rows := range slices.Concat(ofSlabs...) {
		tiles = append(tiles, tile{rows: rows, first: position})
		for _, row := range rows {
			if from, to := t.links(row); to-from > t.longRow {
				position += ceilDiv(to-from, t.partLength(to-from))
			}
		}
		position += len(rows)
	}
	return tiles, err
}

// weight returns the links that a block row costs as much as.
func (t *Triangle) weight(row int32, k Kernel) int {
	from, to := t.links(row)
	return max(k.Depth, to-from)
}

func (t *Triangle) totalWeight(rows []int32, k Kernel) (total int) {
	for _, row := range rows {
		total += t.weight(row, k)
	}
	return total
}

// divide cuts rows into runs of about equal weight. There are at most so many, unless they would be too long for a tile.
func (t *Triangle) divide(rows []int32, count int, k Kernel) (runs [][]int32) {
	total, from, filled := t.totalWeight(rows, k), 0, 0
	for i, row := range rows {
		if filled += t.weight(row, k); filled*count >= total || i+1-from == mostRows || i+1 == len(rows) {
			runs, from, filled = append(runs, rows[from:i+1]), i+1, 0
		}
	}
	return runs
}

// cutAcross sorts a slab by offset, and divides it. No row has a lower offset than one that it needs.
func (t *Triangle) cutAcross(slab, offsets []int32, pieces int, k Kernel) [][]int32 {
	if pieces == 1 {
		return [][]int32{slab}
	}
	keys, sorted := make([]uint64, len(slab)), make([]int32, len(slab))
	for place, row := range slab {
		keys[place] = uint64(offsets[row])<<32 | uint64(place)
	}
	slices.Sort(keys)
	for i, key := range keys {
		sorted[i] = slab[uint32(key)]
	}
	return t.divide(sorted, pieces, k)
}

// offsets returns each block row's place within its plane, as far as the pattern has planes. That is the longest chain
// that ends there, where a link counts as the rows that it spans, or as none if it comes from the plane before.
func (t *Triangle) offsets() []int32 {
	offsets, plane := make([]int32, len(t.splits)), t.usualSpan()
	for i := range offsets {
		row := t.rowAt(i)
		from, to := t.links(row)
		for _, column := range t.ColIdx[from:to] {
			span := max(row-column, column-row)
			if span > plane/2 {
				span = 0
			}
			offsets[row] = max(offsets[row], offsets[column]+span)
		}
	}
	return offsets
}

// usualSpan returns the median of how far the block rows reach.
func (t *Triangle) usualSpan() int32 {
	var spans []int32
	for _, place := range scattered(len(t.splits), 255) {
		row, span := int32(place), int32(0)
		if from, to := t.links(row); from < to {
			span = max(row-t.ColIdx[from], t.ColIdx[to-1]-row)
		}
		spans = append(spans, span)
	}
	slices.Sort(spans)
	return spans[len(spans)/2]
}

// scattered returns up to so many ascending places below n, which keep to no period of a grid.
func scattered(n, count int) []int {
	places := make([]int, min(n, count))
	for i := range places {
		from, to := i*n/len(places), (i+1)*n/len(places)
		_, fraction := math.Modf(float64(i) * math.Phi)
		places[i] = from + int(fraction*float64(to-from))
	}
	return places
}
