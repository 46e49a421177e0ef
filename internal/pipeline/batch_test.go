package pipeline

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gpumat/gpumat/backend"
	"github.com/gpumat/gpumat/internal/choose"
	"github.com/gpumat/gpumat/internal/console"
	"github.com/gpumat/gpumat/internal/fault"
)

func TestChunkBoundariesChangeNothing(t *testing.T) {
	document := func(field, sizes, values string) string {
		return fmt.Sprintf("%%%%MatrixMarket matrix array %s general\n%s\n%s\n", field, sizes, strings.ReplaceAll(values, ",", "\n"))
	}
	input := document("real", "1 5", "1,4,9,-1,25") + document("real", "0 0", "") + document("complex", "1 1", "36 0") +
		document("real", "6 2", "1,0,4,2,9,3,0,1,2,2,3,5") + document("real", "3 0", "") + document("real", "1 1", "0")
	want := document("real", "1 5", "1,2,3,nan,5") + document("real", "0 0", "") + document("complex", "1 1", "6 0") +
		document("real", "6 2", "1,0,2,1,3,1,0,1,0,1,0,2") + document("real", "3 0", "") + document("real", "1 1", "nan") +
		document("integer", "11 1", "0,0,0,1,0,0,0,0,0,0,1")

	t.Chdir(t.TempDir())
	if err := os.WriteFile("in", []byte(input), 0o600); err != nil {
		t.Fatal(err)
	}
	defer func(bytes, matrices int) { chunkBytes, chunkMatrices = bytes, matrices }(chunkBytes, chunkMatrices)
	for _, limits := range [][2]int{{1 << 20, 1}, {1 << 20, 2}, {1 << 20, 3}, {1, 99}, {40, 99}, {1 << 20, 99}} {
		chunkBytes, chunkMatrices = limits[0], limits[1]
		var stderr strings.Builder
		cfg := Config{
			Inputs: []string{"in"}, Output: filepath.Join(t.TempDir(), "out"), Info: filepath.Join(t.TempDir(), "info"),
			Verify: true, Backend: choose.CPU, Console: console.New(&stderr),
		}
		if err := Cholesky(t.Context(), cfg, true, backend.Lower); !errors.Is(err, fault.ErrResult) {
			t.Fatalf("limits %v: %v", limits, err)
		}
		results, err1 := os.ReadFile(cfg.Output)
		info, err2 := os.ReadFile(cfg.Info)
		if got := string(results) + string(info); got != strings.ReplaceAll(want, "\n\n", "\n") {
			t.Errorf("limits %v: got\n%s\nerrors: %v, %v", limits, got, err1, err2)
		}
		for _, place := range []string{"in:1: matrix 4:", "in:31: matrix 11:"} {
			if !strings.Contains(stderr.String(), place) {
				t.Errorf("limits %v: %q is not in %q", limits, place, &stderr)
			}
		}
	}
}
