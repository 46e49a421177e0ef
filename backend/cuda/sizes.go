package cuda

import (
	_ "embed"
	"strconv"
	"strings"
	"sync"
)

//go:embed kernels/sizes.def
var sizesDef string

// sizeRow is a row of kernels/sizes.def: MACRO(key, values...).
type sizeRow struct {
	macro, key string
	values     []int
}

var sizeRows = sync.OnceValue(func() (rows []sizeRow) {
	for line := range strings.Lines(sizesDef) {
		line, _, _ = strings.Cut(line, "//")
		macro, arguments, found := strings.Cut(line, "(")
		if !found {
			continue
		}
		words := strings.FieldsFunc(arguments, func(r rune) bool { return strings.ContainsRune(", )\r\n", r) })
		row := sizeRow{macro: macro, key: words[0]}
		for _, word := range words[1:] {
			value, err := strconv.Atoi(word)
			if err != nil {
				panic("kernels/sizes.def: " + err.Error())
			}
			row.values = append(row.values, value)
		}
		rows = append(rows, row)
	}
	return rows
})

// sizeClass returns the values of the first row for a type whose first value is at least size,
// or nil if size is beyond them all.
func sizeClass(macro, letter string, size int) []int {
	for _, row := range sizeRows() {
		if row.macro == macro && (row.key == letter || row.key == "*") && size <= row.values[0] {
			return row.values
		}
	}
	return nil
}

// constant returns the value of a CONSTANT row.
func constant(name string) int { return sizeClass("CONSTANT", name, 0)[0] }
