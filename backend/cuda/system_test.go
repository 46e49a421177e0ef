package cuda

import (
	"slices"
	"testing"

	"github.com/gpumat/gpumat/backend"
	"github.com/gpumat/gpumat/internal/numeric/gen"
	"github.com/gpumat/gpumat/krylov"
)

func TestPreconditionersTakeTilesOrBricks(t *testing.T) {
	for want, system := range map[string]gen.Diffusion{
		"ilu_sweep_d3": {Pattern: "7-point", Grid: [3]int{12, 12, 12}, BlockSize: 3},
		"bsrsv_one_d3": {Pattern: "mesh-rcm", Grid: [3]int{30, 30, 30}, BlockSize: 3},
		"bsrsv_wide_d": {Pattern: "7-point", Grid: [3]int{3, 3, 3}, BlockSize: 33},
	} {
		be, f := openFake(t)
		deviceOf(be).gpu.Multiprocessors = 132
		a, err := gen.DiffusionMatrix[float64](t.Context(), system)
		must(t, err)
		solver, _, err := krylov.New(t.Context(), be, a, backend.ILU)
		must(t, err)
		if !slices.Contains(f.functions, want) {
			t.Errorf("%+v takes %q, and not %s", system, f.functions, want)
		}
		if must(t, solver.Close()); f.leaksOfCalls() != nil {
			t.Errorf("%+v: %v outlive Close", system, f.leaksOfCalls())
		}
	}
}

func TestOnlyThinLevelsShareABand(t *testing.T) {
	narrow, wide := solveShape{room: 10, depth: 3, warps: 24}, solveShapeOf("d", nil)
	for tasks, want := range map[int]int{0: 8, 99: 8, 100: 4, 198: 4, 199: 1, 1 << 20: 1} {
		if got := narrow.bandLevels(tasks, 132); got != want || wide.bandLevels(tasks, 132) != 1 {
			t.Errorf("a band has %d levels of %d tasks, want %d; and %d of wide blocks", got, tasks, want, wide.bandLevels(tasks, 132))
		}
	}
}
