package main

import (
	"fmt"
	"html"
	"maps"
	"math"
	"slices"
	"strings"
)

// The layout, in pixels.
const (
	plotWidth, plotHeight    = 400, 330
	left, right, top, bottom = 66, 24, 126, 56
	panelWidth               = left + plotWidth + right
	height                   = top + plotHeight + bottom
	leastWidth               = 640 // that the heading needs
)

// styles differ in more than hue.
var styles = [curves]struct {
	colour, stroke string
	dot            float64 // radius
}{
	floor: {"#555555", `stroke-width="1.5" stroke-dasharray="6 4"`, 0},
	rival: {"#d55e00", `stroke-width="1.2"`, 1.5},
	ours:  {"#0060a8", `stroke-width="2.2"`, 2},
}

type canvas struct{ strings.Builder }

func (c *canvas) printf(format string, args ...any) { fmt.Fprintf(&c.Builder, format+"\n", args...) }

func (c *canvas) text(x, y float64, attributes, s string) {
	c.printf(`<text x="%.1f" y="%.1f" %s>%s</text>`, x, y, attributes, html.EscapeString(s))
}

func (c *canvas) line(x1, y1, x2, y2 float64, colour, attributes string) {
	c.printf(`<line x1="%.1f" y1="%.1f" x2="%.1f" y2="%.1f" stroke="%s" %s/>`, x1, y1, x2, y2, colour, attributes)
}

// axis is a logarithmic scale between its first and last ticks.
type axis struct {
	ticks    []float64
	from, to float64 // pixels
}

// newAxis chooses the fewest of some ascending candidates, and at least two, that cover the values.
func newAxis(candidates, values []float64, from, to float64) axis {
	first, last := 0, len(candidates)-1
	for first+1 < last && candidates[first+1] <= slices.Min(values) {
		first++
	}
	for first < last-1 && candidates[last-1] >= slices.Max(values) {
		last--
	}
	return axis{candidates[first : last+1], from, to}
}

func (a axis) at(value float64) float64 {
	return a.from + (a.to-a.from)*math.Log(value/a.ticks[0])/math.Log(a.ticks[len(a.ticks)-1]/a.ticks[0])
}

func (ch *chart) svg() string {
	var c canvas
	width := max(leastWidth, len(ch.panels)*panelWidth)
	c.printf(`<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" viewBox="0 0 %[1]d %[2]d" font-family="Helvetica, Arial, sans-serif" font-size="13" fill="#222222">`, width, height)
	c.printf(`<rect width="%d" height="%d" fill="#ffffff"/>`, width, height)
	c.text(left, 28, `font-size="18" font-weight="bold"`, "Dense batches on "+strings.Join(ch.devices, " and "))
	c.text(left, 50, `fill="#555555"`, fmt.Sprintf("Batches of %s MiB. C is the time to copy one within the device. Lower is better.", strings.Join(ch.sizes, " or ")))
	for i, p := range ch.panels {
		p.draw(&c, float64(i*panelWidth+left))
	}
	c.printf("</svg>")
	return c.String()
}

// axes returns the scales of a plot whose left edge is at x.
func (p panel) axes(x float64) (across, up axis) {
	var orders, times, powers, steps []float64
	for _, curve := range p.curves {
		for n, time := range curve {
			orders, times = append(orders, float64(n)), append(times, time)
		}
	}
	for e := range 16 {
		powers = append(powers, math.Ldexp(1, e))
	}
	for e := -3; e < 6; e++ {
		steps = append(steps, math.Pow10(e), 2*math.Pow10(e), 5*math.Pow10(e))
	}
	return newAxis(powers, orders, x, x+plotWidth), newAxis(steps, times, top+plotHeight, top)
}

func (p panel) draw(c *canvas, x float64) {
	const middle, grid = `text-anchor="middle"`, "#e2e2e2"
	across, up := p.axes(x)
	c.text(x, top-38, `font-size="15" font-weight="bold"`, p.title)
	for _, n := range across.ticks {
		c.line(across.at(n), up.from, across.at(n), up.to, grid, "")
		c.text(across.at(n), up.from+18, middle, fmt.Sprint(n))
	}
	for _, time := range up.ticks {
		c.line(across.from, up.at(time), across.to, up.at(time), grid, "")
		c.text(x-7, up.at(time)+4, `text-anchor="end"`, fmt.Sprint(time))
	}
	c.text(x+plotWidth/2, up.from+40, middle, "Order")
	c.text(0, 0, fmt.Sprintf(`%s transform="translate(%g %d) rotate(-90)"`, middle, x-44, top+plotHeight/2), "Time, in copies C")

	for i, curve := range p.curves {
		if len(curve) == 0 {
			continue
		}
		style, points := styles[i], []string(nil)
		for _, n := range slices.Sorted(maps.Keys(curve)) {
			px, py := across.at(float64(n)), up.at(curve[n])
			points = append(points, fmt.Sprintf("%.1f,%.1f", px, py))
			if style.dot > 0 {
				c.printf(`<circle cx="%.1f" cy="%.1f" r="%g" fill="%s"/>`, px, py, style.dot, style.colour)
			}
		}
		c.printf(`<polyline points="%s" fill="none" stroke="%s" stroke-linejoin="round" %s/>`, strings.Join(points, " "), style.colour, style.stroke)

		key := x + [curves]float64{ours: 0, floor: 100, rival: 185}[i]
		c.line(key, top-18, key+24, top-18, style.colour, style.stroke)
		c.text(key+30, top-14, `fill="`+style.colour+`"`, [curves]string{ours: "gpumat", floor: "Floor", rival: p.rivalName}[i])
	}
}
