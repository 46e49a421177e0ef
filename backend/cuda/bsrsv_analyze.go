package cuda

import (
	"math/bits"

	"github.com/gpumat/gpumat/backend/cuda/internal/driver"
	"github.com/gpumat/gpumat/backend/cuda/internal/gpu"
	"github.com/gpumat/gpumat/internal/base/scalar"
)

// The sizes of Node and Task in bsrsv.cuh.
const nodeBytes, taskBytes = 16, 16

// totals mirrors Totals in bsrsv_analyze.cu.
type totals struct {
	_, parts, levels int32
	links            uint32
}

// extent mirrors Extent in bsrsv_bricks.cu.
type extent struct {
	tasks int32
	lines uint32
}

// schedule is the solve order on the device.
type schedule struct {
	positions, taskCount, levels, lines int
	brickWarps                          int // it divides taskCount
	bandShift                           int // a band has 2 to this power of levels
	nodes, sources, tasks, gates        driver.Ptr
}

// solveShape is what a schedule must know of the kernel that will follow it.
type solveShape struct {
	room, depth int // a warp has room for so many slices, and each loads so many links at once
	warps       int // the most in a thread block, which then fills a multiprocessor
}

// solveShapeOf takes a row of BSRSV_NARROW, or nil for bsrsv_wide.cu.
func solveShapeOf(letter string, class []int) solveShape {
	if class == nil {
		return solveShape{1, 1, 1}
	}
	return solveShape{warpSize / class[0], class[1], sizeClass("BSRSV_WARPS", letter, class[0])[1]}
}

// longRow returns the most links of a row that is not split into parts.
func (k solveShape) longRow() int { return max(warpSize, constant("kLongRounds")*k.room*k.depth) }

// bandLevels returns how many levels of so many tasks make a band: a power of two. The GPU must hold a few
// bands at once, or it would take the levels of one in turn with few warps at work. Thick levels are a band each.
func (k solveShape) bandLevels(tasksInLevel, multiprocessors int) int {
	levels := min(multiprocessors*k.warps/(constant("kBandsAtOnce")*max(1, tasksInLevel)), k.warps, constant("kDeepestBand"))
	if levels < constant("kShallowestBand") {
		return 1
	}
	return 1 << (bits.Len(uint(levels)) - 1)
}

// newSchedule analyses a pattern.
func newSchedule(j *gpu.Job, p devicePattern, mode int, k solveShape, multiprocessors int) (s schedule) {
	mostNodes := p.rows + 3*p.blocks/k.longRow() // all parts of a row but one have at least half as many links
	nodes, levels, counters := j.Alloc(mostNodes*nodeBytes), j.Alloc(4*mostNodes), gpu.Put(j, []totals{{}})
	graph := gpu.Args{}.Ints(p.rows, p.blocks, mode, k.longRow()).Ptrs(p.rowPtr, p.colIdx, counters, nodes, levels)
	found := make([]totals, 1)
	j.Fill(levels, 0, 4*p.rows)
	launchThreads(j, "bsrsv_analyze", "bsrsv_levels", p.rows, graph)
	gpu.Download(j, found, counters)
	parts := int(found[0].parts)
	s.positions, s.levels = p.rows+parts, max(1, int(found[0].levels))

	tasksInLevel := max(s.positions, int(found[0].links)/k.depth) / k.room / s.levels
	s.brickWarps, s.bandShift = k.warps, bits.TrailingZeros(uint(k.bandLevels(tasksInLevel, multiprocessors)))
	if s.bandShift == 0 { // little passes within a brick, and small ones keep the memory busier
		s.brickWarps = min(k.warps, constant("kThickWarps"))
	}
	items := j.Alloc(s.positions * itemBytes)
	launchThreads(j, "bsrsv_analyze", "bsrsv_items", s.positions, graph.Ints(s.positions).Ptrs(items))
	positions := s.layBricks(j, sortItems(j, items, s.positions, s.bandShift, s.levels-1), nodes, mode, k)
	s.sources = p.sources(j, parts, positions)
	return s
}

// layBricks puts the nodes in solve order and makes their tasks, given their items by band. It returns each node's position.
func (s *schedule) layBricks(j *gpu.Job, items, nodes driver.Ptr, mode int, k solveShape) (positions driver.Ptr) {
	shift := s.bandShift
	each := min(max(constant("kRangeBricks")*s.brickWarps*k.room, constant("kFewestInRange")), constant("kMostInRange"))
	shape, bandBytes := driver.Shape{Blocks: ceilDiv(s.positions, each), Threads: warpSize}, 4*ceilDiv(s.levels, 1<<shift)
	ofRanges := make([]extent, shape.Blocks+1)
	bandStarts, extents := j.Alloc(bandBytes), j.Alloc(len(scalar.Reinterpret[byte](ofRanges)))
	places, loose := j.Alloc(4*s.positions), j.Alloc(shape.Blocks*2*(each+s.brickWarps)*taskBytes)
	bands := gpu.Args{}.Ints(s.positions, each, mode, shift, k.room, k.depth, s.brickWarps).Ptrs(items, nodes, bandStarts, places, loose, extents)
	j.Fill(bandStarts, 0xff, bandBytes)
	j.Launch(kernel(j, "bsrsv_bricks", "bsrsv_bricks_pack"), shape, bands)
	gpu.Download(j, ofRanges[:shape.Blocks], extents)

	for i, own := range ofRanges {
		ofRanges[i] = extent{int32(s.taskCount), uint32(s.lines)}
		s.taskCount, s.lines = s.taskCount+int(own.tasks), s.lines+int(own.lines)
	}
	gpu.Upload(j, extents, ofRanges)
	s.nodes, s.tasks, s.gates, positions = j.Alloc(s.positions*nodeBytes), j.Alloc(s.taskCount*taskBytes), j.Alloc(4*s.taskCount), j.Alloc(4*s.positions)
	shape.Threads = constant("kThreads")
	gateBands := 1 + ceilDiv(constant("kGateLevels"), 1<<shift)
	j.Launch(kernel(j, "bsrsv_bricks", "bsrsv_bricks_join"), shape, bands.Ints(gateBands).Ptrs(s.nodes, positions, s.tasks, s.gates))
	return positions
}

// sources returns the position that each link needs, given those of the block rows and of so many parts.
func (p devicePattern) sources(j *gpu.Job, parts int, positions driver.Ptr) driver.Ptr {
	links := p.blocks + parts
	sources := j.Alloc(4 * links)
	launchThreads(j, "bsrsv_analyze", "bsrsv_sources", links, gpu.Args{}.Ints(p.rows, p.blocks, links).Ptrs(p.colIdx, positions, sources))
	return sources
}
