// Chart draws the benchmark's JSON as an SVG: time against order, for gpumat, NVIDIA's best routine
// and the floor.
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
)

func main() {
	output := flag.String("o", "", "where to write the SVG (default: stdout)")
	flag.Parse()
	if err := run(flag.Args(), *output); err != nil {
		fmt.Fprintln(os.Stderr, "error:", err)
		os.Exit(1)
	}
}

func run(inputs []string, output string) error {
	if len(inputs) == 0 {
		return errors.New("name one or more of the benchmark's JSON files")
	}
	c, err := read(inputs)
	if err != nil {
		return err
	}
	if output == "" {
		_, err = os.Stdout.WriteString(c.svg())
		return err
	}
	return os.WriteFile(output, []byte(c.svg()), 0o666)
}
