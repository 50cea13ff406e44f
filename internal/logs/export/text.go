package export

import (
	"bufio"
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
	line := appendCell(append(appendCell(nil, contextColumn), ','), observationColumn)
	total := 0
	for _, c := range t.columns {
		if total += c.Len(); total > maxCSVColumns {
			return fmt.Errorf("tensor %v takes the table past the limit of %d columns for CSV: use another format", c.Spec, maxCSVColumns)
		}
	}
	for _, c := range t.columns {
		for i := range c.Len() {
			name := c.Name
			if c.Len() != 1 {
				name = fmt.Sprintf("%s[%d]", name, i)
			}
			w.Write(line)
			line = appendCell(append(line[:0], ','), name)
		}
	}
	w.Write(append(line, '\n'))

	return writeLines(w, t, appendCell, func(line []byte, row *logfile.Row) []byte {
		line = strconv.AppendInt(append(line, ','), int64(row.Observation), 10)
		for j := range t.columns {
			c := &t.columns[j]
			data := c.of(row)
			for i := range c.Len() {
				if line = append(line, ','); data != nil {
					line = appendNumber(c.Type, line, data, i)
				}
			}
		}
		return line
	})
}

// appendCell always quotes, which encoding/csv cannot: some spreadsheets split at semicolons too.
func appendCell(b []byte, text string) []byte {
	b = append(b, '"')
	if !staysText(text) {
		b = append(b, '\'')
	}
	return append(append(b, strings.ReplaceAll(text, `"`, `""`)...), '"')
}

// staysText reports whether a spreadsheet leaves text alone, and does not take it for a formula,
// a number, a date or a truth value. Text that starts with the apostrophe gets another, so that
// removing one always restores it.
func staysText(text string) bool {
	if first, _ := utf8.DecodeRuneInString(text); strings.ContainsRune("=+-@'＝＋－＠", first) || unicode.IsSpace(first) || unicode.IsControl(first) {
		return false
	}
	hasWord := strings.ContainsFunc(text, func(r rune) bool { return unicode.IsLetter(r) && r != 'e' && r != 'E' })
	isNumeric := !hasWord && strings.ContainsFunc(text, unicode.IsDigit)
	return !isNumeric && !strings.EqualFold(text, "true") && !strings.EqualFold(text, "false")
}

func writeJSONLines(w *bufio.Writer, t table) error {
	keys := make([][]byte, len(t.columns))
	for i, c := range t.columns {
		keys[i] = append(spec.AppendQuoted([]byte{','}, c.Name), ':')
	}
	start := func(line []byte, context string) []byte {
		return spec.AppendQuoted(append(line, `{"`+contextColumn+`":`...), context)
	}
	return writeLines(w, t, start, func(line []byte, row *logfile.Row) []byte {
		line = strconv.AppendInt(append(line, `,"`+observationColumn+`":`...), int64(row.Observation), 10)
		for i := range t.columns {
			c := &t.columns[i]
			line = append(line, keys[i]...)
			if data := c.of(row); data != nil {
				line = logfile.AppendJSON(line, c.Spec, data, appendNumber)
			} else {
				line = append(line, "null"...)
			}
		}
		return append(line, '}')
	})
}

// writeLines writes a line for each row. The start of the line changes only with the context.
func writeLines(w *bufio.Writer, t table, start func([]byte, string) []byte, rest func([]byte, *logfile.Row) []byte) error {
	context := ""
	line := start(nil, context)
	startLen := len(line)
	for row, err := range t.rows {
		if err != nil {
			w.Flush() // a pipe's reader gets whole lines
			return err
		}
		if row.Context != context {
			context, line = row.Context, start(line[:0], row.Context)
			startLen = len(line)
		}
		line = append(rest(line[:startLen], row), '\n')
		if _, err := w.Write(line); err != nil {
			return err
		}
	}
	return nil
}
