package export

// This file writes CSV and JSON lines. Both build each line in one buffer, which they reuse.

import (
	"bufio"
	"bytes"
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/mlpolicy/mlpolicy/internal/logs/logfile"
	"github.com/mlpolicy/mlpolicy/spec"
)

// maxCSVColumns keeps a header that promises huge tensors from becoming gigabytes of column names.
const maxCSVColumns = 1 << 16

// writeCSV gives each element of a tensor a column of its own, such as "mask[7]".
func writeCSV(w *bufio.Writer, t table) error {
	total := 0
	for _, c := range t.columns {
		total += c.Len()
		if total > maxCSVColumns {
			return fmt.Errorf("tensor %v takes the table past the limit of %d columns for CSV: use another format", c.Spec, maxCSVColumns)
		}
	}
	// Each name is written at once, because a long one may be repeated for many elements.
	fmt.Fprintf(w, "%q,%q", contextColumn, observationColumn)
	for _, c := range t.columns {
		for i := range c.Len() {
			name := c.Name
			if !c.scalar {
				name = fmt.Sprintf("%s[%d]", name, i)
			}
			w.Write(appendCell([]byte{','}, name))
		}
	}
	w.WriteByte('\n')

	start := func(line []byte, context string) []byte { return append(appendCell(line, context), ',') }
	runs := joinRuns(t.columns)
	return writeLines(w, t, start, func(line []byte, row *logfile.Row) []byte {
		for i := range runs {
			c := &runs[i]
			if c.isScore && row.Score == nil {
				line = append(line, strings.Repeat(",", c.Len())...)
			} else {
				line = appendNumbers(line, c.Type, c.of(row), false)
			}
		}
		return line[:len(line)-len(",")]
	})
}

// joinRuns makes one column of adjacent features of one type. In CSV nothing stands between them.
func joinRuns(columns []column) []column {
	var runs []column
	for _, c := range columns {
		last := len(runs) - 1
		if last >= 0 && runs[last].Type == c.Type && !c.isScore {
			runs[last].end = c.end
		} else {
			runs = append(runs, c)
		}
	}
	return runs
}

// appendCell always quotes, which encoding/csv cannot: some spreadsheets split at semicolons too.
func appendCell(b []byte, text string) []byte {
	b = append(b, '"')
	if !staysText(text) {
		b = append(b, '\'')
	}
	b = append(b, strings.ReplaceAll(text, `"`, `""`)...)
	return append(b, '"')
}

// staysText reports whether a spreadsheet leaves text alone, and does not take it for a formula,
// a number, a date or a truth value. Text that starts with the apostrophe gets another, so that
// removing one always restores it.
func staysText(text string) bool {
	first, _ := utf8.DecodeRuneInString(text)
	if strings.ContainsRune("=+-@'＝＋－＠", first) || unicode.IsSpace(first) || unicode.IsControl(first) {
		return false
	}
	hasWord := strings.ContainsFunc(text, func(r rune) bool { return unicode.IsLetter(r) && r != 'e' && r != 'E' })
	isNumeric := !hasWord && strings.ContainsFunc(text, unicode.IsDigit)
	return !isNumeric && !strings.EqualFold(text, "true") && !strings.EqualFold(text, "false")
}

func writeJSONLines(w *bufio.Writer, t table) error {
	keys := make([][]byte, len(t.columns))
	for i, c := range t.columns {
		keys[i] = append(spec.AppendQuoted(nil, c.Name), ':')
	}
	start := func(line []byte, context string) []byte {
		line = append(line, `{"`+contextColumn+`":`...)
		line = spec.AppendQuoted(line, context)
		return append(line, `,"`+observationColumn+`":`...)
	}
	return writeLines(w, t, start, func(line []byte, row *logfile.Row) []byte {
		for i := range t.columns {
			c := &t.columns[i]
			line = append(line, keys[i]...)
			switch {
			case c.isScore && row.Score == nil:
				line = append(line, "null,"...)
			case c.scalar:
				line = appendNumbers(line, c.Type, c.of(row), true)
			default:
				line = appendNumbers(append(line, '['), c.Type, c.of(row), true)
				line = append(bytes.TrimSuffix(line, []byte(",")), "],"...)
			}
		}
		line[len(line)-1] = '}' // in place of the last comma
		return line
	})
}

// writeLines writes a line for each row: what start appends for its context, its id and a comma,
// and what rest appends. The start is made again only when the context changes.
func writeLines(w *bufio.Writer, t table, start func([]byte, string) []byte, rest func([]byte, *logfile.Row) []byte) error {
	context := ""
	line := start(nil, context)
	startLen := len(line)
	return t.logs.Rows(t.filter, func(row *logfile.Row) error {
		if row.Context != context {
			context = row.Context
			line = start(line[:0], context)
			startLen = len(line)
		}
		line = strconv.AppendInt(line[:startLen], int64(row.Observation), 10)
		line = rest(append(line, ','), row)
		line = append(line, '\n')
		_, err := w.Write(line)
		return err
	})
}
