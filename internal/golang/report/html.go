package report

// This file fills in page.html, which has its own styles and script.

import (
	"bytes"
	_ "embed"
	"html/template"

	"github.com/mlpolicy/mlpolicy/internal/files"
	"github.com/mlpolicy/mlpolicy/internal/golang/compare"
)

//go:embed page.html
var page string

// Page is the kind of file that [HTML] gives.
var Page = files.StartsWith("a report of mlpolicy's", "<!doctype html>\n<meta name=\"generator\" content=\"mlpolicy\">")

// HTML returns a page that needs no other file. The command that made it is shown there.
func HTML(r *compare.Result, command string) ([]byte, error) {
	const rows = 500
	t, err := template.New("page").Funcs(template.FuncMap{"percent": Percent}).Parse(page)
	if err != nil {
		return nil, err
	}
	var out bytes.Buffer
	err = t.Execute(&out, map[string]any{
		"Result": r, "Policy": compare.Policy, "Command": command,
		"Plot": newPlot(r), "Summary": summary(r), "Tables": tables(r, rows), "Chains": chains(r),
	})
	return out.Bytes(), err
}
