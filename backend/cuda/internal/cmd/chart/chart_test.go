package main

import (
	"encoding/xml"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

func files(t *testing.T, texts ...string) (paths []string) {
	dir := t.TempDir()
	for i, text := range texts {
		paths = append(paths, filepath.Join(dir, fmt.Sprint(i, ".json")))
		if err := os.WriteFile(paths[i], []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	return paths
}

const (
	first = `{"device": "A<B & C", "batch_mib": 512, "copy": {"median_ms": 0.5}, "cases": [
		{"name": "inverse/z/4", "floor_ms": 0.5, "gpumat": {"median_ms": 0.5}, "rivals": [{"median_ms": 9}, {"median_ms": 5}]},
		{"name": "inverse/z/64", "floor_ms": 1, "gpumat": {"median_ms": 7}, "rivals": [{"median_ms": 50}]},
		{"name": "inverse/z/4096", "results": 1, "gpumat": {"median_ms": 70}},
		{"name": "mixed/inverse/z/1-64", "gpumat": {"median_ms": 3}},
		{"name": "potrf/d/upper/8", "gpumat": {"median_ms": 3}}]}`
	second = `{"device": "A<B & C", "batch_mib": 64, "copy": {"median_ms": 0.25}, "cases": [
		{"name": "inverse/z/64", "floor_ms": 0.5, "gpumat": {"median_ms": 2.5}, "rivals": []},
		{"name": "potrf/d/lower/8", "floor_ms": 0.25, "gpumat": {"median_ms": 0.25}, "rivals": []}]}`
)

func TestReportsMergeInTheirOwnUnits(t *testing.T) {
	c, err := read(files(t, first, second))
	if err != nil {
		t.Fatal(err)
	}
	for i, want := range [][curves]curve{
		{floor: {8: 1}, ours: {8: 1}},
		{floor: {4: 1, 64: 2}, rival: {4: 10, 64: 100}, ours: {4: 1, 64: 10}},
	} {
		if got := c.panels[i].curves; !slices.EqualFunc(got[:], want[:], maps.Equal) {
			t.Errorf("panel %d has %v, want %v", i, got, want)
		}
	}
}

func TestDrawing(t *testing.T) {
	output := filepath.Join(t.TempDir(), "chart.svg")
	if err := run(files(t, first, second), output); err != nil {
		t.Fatal(err)
	}
	text, err := os.ReadFile(output)
	if err != nil {
		t.Fatal(err)
	}
	var svg struct {
		Background struct {
			Fill string `xml:"fill,attr"`
		} `xml:"rect"`
		Texts []string `xml:"text"`
		Lines []struct {
			Points string `xml:"points,attr"`
		} `xml:"polyline"`
	}
	if err := xml.Unmarshal(text, &svg); err != nil || len(svg.Lines) != 5 {
		t.Fatalf("%d curves; error: %v", len(svg.Lines), err)
	}
	if svg.Background.Fill != "#ffffff" || svg.Texts[0] != "Dense batches on A<B & C" {
		t.Errorf("the background is %q and the title %q", svg.Background.Fill, svg.Texts[0])
	}
	// On a scale from 1 to 100, 10 is half way up.
	want := fmt.Sprintf("%d.0,%d.0 %d.0,%d.0", panelWidth+left, top+plotHeight, panelWidth+left+plotWidth, top+plotHeight/2)
	if got := svg.Lines[4].Points; got != want {
		t.Errorf("gpumat's inverse is at %s, want %s", got, want)
	}
}

func TestUselessInputsAreErrors(t *testing.T) {
	for _, inputs := range [][]string{nil, {"no such file"}, files(t, "{"), files(t, "{}"), files(t, `{"copy": {"median_ms": 1}}`)} {
		if err := run(inputs, filepath.Join(t.TempDir(), "chart.svg")); err == nil {
			t.Errorf("%q was drawn", inputs)
		}
	}
}
