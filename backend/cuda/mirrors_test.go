package cuda

import (
	"path"
	"strings"
	"testing"

	"github.com/gpumat/gpumat/backend/cuda/internal/mirror"
	"github.com/gpumat/gpumat/backend/cuda/internal/tiling"
)

// mirrors pairs each Go struct that crosses to the device with its CUDA struct. A template's name
// stands for all its instances, and the modules are a pattern for path.Match.
var mirrors = []struct {
	modules, name string
	layout        mirror.Struct
}{
	{"*", "Layout", mirror.Of[layout]()},
	{"potrf_tiled", "Task", mirror.Of[tileTask]()},
	{"exp_[st]*", "PhiFunction", mirror.Of[phiFunction]()},
	{"bsrsv_*", "Node", mirror.Of[tiling.Node]()},
	{"bsrsv_*", "Task", mirror.Of[tiling.Task]()},
	{"bsrsv_analyze", "Totals", mirror.Of[totals]()},
	{"bsrsv_bricks", "Extent", mirror.Of[extent]()},
}

// sizedStructs holds the CUDA structs of which Go knows only the size.
var sizedStructs = []struct {
	modules, name string
	bytes         int64
}{
	{"exp_tiled", "Team", teamBytes},
	{"sort", "Item", itemBytes},
	{"ilu_s*", "Slot", slotBytes},
	{"bsrsv_*", "Node", nodeBytes},
	{"bsrsv_*", "Task", taskBytes},
}

func layoutsPath(module string) string { return path.Join("kernels/fatbin", module, "layouts.txt") }

// cudaStructs returns the structs of a name in some modules, by module and full name.
func cudaStructs(t *testing.T, modules, name string) mirror.Structs {
	found := mirror.Structs{}
	for _, file := range glob(t, layoutsPath(modules)) {
		structs, err := mirror.Parse(string(readFile(t, file)))
		if err != nil {
			t.Fatal(err)
		}
		for instance, s := range structs {
			if instance == name || strings.HasPrefix(instance, name+"<") {
				found[path.Base(path.Dir(file))+": "+instance] = s
			}
		}
	}
	if len(found) == 0 {
		t.Errorf("no module %s has a struct %s; a template counts only where a kernel's parameter names it", modules, name)
	}
	return found
}

func TestMirrorsMatchTheirStructs(t *testing.T) {
	for _, m := range mirrors {
		for name, s := range cudaStructs(t, m.modules, m.name) {
			for _, difference := range s.Differences(m.layout) {
				t.Errorf("%s: %s", name, difference)
			}
		}
	}
	for _, want := range sizedStructs {
		for name, s := range cudaStructs(t, want.modules, want.name) {
			if s.Size != want.bytes {
				t.Errorf("%s: the size is %d bytes in CUDA and %d in Go", name, s.Size, want.bytes)
			}
		}
	}
}
