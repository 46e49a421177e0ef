package cuda

// These tests need no GPU.

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gpumat/gpumat/backend"
	"github.com/gpumat/gpumat/backend/internal/triangle"
	"github.com/gpumat/gpumat/internal/gen"
	"github.com/gpumat/gpumat/matrix"
)

func TestFatbinsMatchTheirSources(t *testing.T) {
	t.Chdir("kernels")
	sources, err := filepath.Glob("*.cu")
	if err != nil || len(sources) == 0 {
		t.Fatalf("no sources; error: %v", err)
	}
	total := 0
	for _, source := range sources {
		module := strings.TrimSuffix(source, ".cu")
		sums, err := os.ReadFile("fatbin/" + module + ".sha256")
		if err != nil || !strings.Contains(string(sums), " "+source+"\n") {
			t.Fatalf("%s has not been built: run scripts/build-kernels", source)
		}
		for line := range strings.Lines(string(sums)) {
			want, name, _ := strings.Cut(strings.TrimSpace(line), "  ")
			content, err := os.ReadFile(name)
			if err != nil || fmt.Sprintf("%x", sha256.Sum256(content)) != want {
				t.Errorf("%s has changed since %s was built: run scripts/build-kernels", name, module)
			}
			if filepath.Ext(name) == ".fatbin" {
				total += len(content)
			}
		}
	}
	if total > 10_000_000 {
		t.Errorf("the fatbins take %d bytes, more than 10 MB", total)
	}
}

// TestStaging follows every element through the address arithmetic of stage.cuh.
func TestStaging(t *testing.T) {
	for letter, size := range map[string]int{"s": 4, "d": 8, "c": 8, "z": 16} {
		for n := 1; n <= 32; n++ {
			lanes := []int{sizeClass("POTRF_SMALL", letter, n)[1]}
			if class := sizeClass("INVERSE_SMALL", letter, n); class != nil {
				lanes = append(lanes, class[1]*class[2])
			}
			for _, group := range lanes {
				s, perPacket := newStaging(n, size, group), packetBytes/size
				if s.matrices*n*n%perPacket != 0 || s.shape(1, n).Shared > 48<<10 {
					t.Fatalf("%s%d: %+v splits a packet or needs too much shared memory", letter, n, s)
				}
				for e := range s.matrices * n * n {
					p := e / perPacket
					got := (p+p*s.overColumn>>32+p*s.overMatrix>>32*s.matrixGap)*perPacket + e%perPacket
					if want := e/(n*n)*s.stride + e/n%n*s.lead + e%n; got != want || (got+1)*size > s.bytes {
						t.Fatalf("%s%d: element %d is staged at %d, want %d", letter, n, e, got, want)
					}
				}
			}
		}
	}
}

func TestLayoutMergesOrders(t *testing.T) {
	var b matrix.Batch[float32]
	for _, n := range []int{3, 3, 1, 0, 3, 1, 1} {
		b.Append(n)
	}
	l := newLayout(b.Runs(), 4)
	if want := []matrix.Run{{Order: 1, Count: 3}, {Order: 3, Count: 3, First: 3, Offset: 64}}; !slices.Equal(l.merged, want) || l.elements != 128 {
		t.Errorf("got %+v", l)
	}
	for onDevice, want := range []int{2, 5, 6, 0, 1, 4} {
		if got := l.hostIndex(onDevice); got != want {
			t.Errorf("matrix %d on the device is %d in the batch, want %d", onDevice, got, want)
		}
	}
}

// A task that waited for itself, or for a later one, would hang the GPU.
func TestTasksWaitOnlyForEarlierTasks(t *testing.T) {
	for pattern, levels := range map[string]int{"7-point": 3*6 - 2, "27-point": 7*6 - 6, "5-point": 2*6 - 1, "chain": 6, "scattered": 6} {
		a, err := gen.BSR[float32](t.Context(), gen.Sparse{Pattern: pattern, Size: 6, BlockSize: 1})
		if err != nil {
			t.Fatal(err)
		}
		for _, trans := range []backend.Trans{backend.NoTrans, backend.Transpose} {
			for _, room := range []int{1, 2, 10, 32} {
				s, next := newSchedule(triangle.NewGraph(a.Pattern, backend.TriangularOptions{Trans: trans}), room, 3), int32(0)
				for _, task := range s.tasks {
					if task.first != next || task.rows < 1 || task.slices < 1 || int(task.rows*task.slices) > room {
						t.Fatalf("%s, room %d: bad task %+v", pattern, room, task)
					}
					next += int32(task.rows)
					for _, link := range s.links[s.linkStart[task.first]:s.linkStart[next]] {
						if link.Row >= task.first {
							t.Fatalf("%s, room %d: task %+v waits for position %d", pattern, room, task, link.Row)
						}
					}
				}
				if int(next) != a.Order || s.levels != levels || len(s.links) != len(a.ColIdx)-a.Order {
					t.Errorf("%s, room %d: %d rows, %d levels, %d links", pattern, room, next, s.levels, len(s.links))
				}
			}
		}
	}
}
