package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

const heldOutModule = "models/size/heldout"

// Each timed workload takes about 0.3 s under stock.
var heldOutPrograms = []program{
	{
		name: "glua", pkg: "github.com/yuin/gopher-lua/cmd/glua",
		timed: func(*experiment) workload { return command(heldOutModule + "/inputs/routes.lua") },
		other: func(*experiment) workload { return command(heldOutModule + "/inputs/ledger.lua") },
	},
	{
		name: "gofakes3", pkg: "github.com/johannesboyne/gofakes3/cmd/gofakes3",
		timed: func(*experiment) workload {
			return s3Workload(720, 4, "photos/%d/%d.jpg", "list-type=2&prefix=photos/")
		},
		other: func(*experiment) workload { return s3Workload(1000, 10, "log-%x-%d", "max-keys=400") },
	},
	{
		name: "gxz", pkg: "github.com/ulikunitz/xz/cmd/gxz",
		timed: func(*experiment) workload {
			return workload{args: []string{"-c"}, stdin: goFile("src/internal/trace/traceviewer/static/trace_viewer_full.html")}
		},
		other: func(*experiment) workload {
			return workload{args: []string{"-c"}, stdin: goFile("src/testdata/Isaac.Newton-Opticks.txt")}
		},
	},
	{
		name: "inbucket", pkg: "github.com/inbucket/inbucket/v3/cmd/inbucket",
		timed: func(*experiment) workload { return mailWorkload(200, receipt) },
		other: func(*experiment) workload { return mailWorkload(300, newsletter) },
	},
	{
		name: "minify", pkg: "github.com/tdewolff/minify/v2/cmd/minify",
		timed: func(*experiment) workload { return minifyWorkload("sample_typescript.js") },
		other: func(*experiment) workload { return minifyWorkload("sample_antd.js") },
	},
	{
		name: "pdfcpu", pkg: "github.com/pdfcpu/pdfcpu/cmd/pdfcpu",
		timed: func(e *experiment) workload {
			const note = "/Annots [<< /Type /Annot /Subtype /Text /Rect [10 10 50 50] /Contents (A note) >>]"
			return command("--conf=disable", "--offline", "info", e.input("notes.pdf", pdf(3600, note)))
		},
		other: func(e *experiment) workload {
			const boxes = "/CropBox [5 5 590.5 830.5] /TrimBox [9 9 580 820] /Rotate 90"
			return command("--conf=disable", "--offline", "boxes", "list", e.input("boxes.pdf", pdf(2000, boxes)))
		},
	},
	{
		name: "wazero", pkg: "github.com/tetratelabs/wazero/cmd/wazero",
		timed: func(e *experiment) workload { return command("run", e.wasmGuest()) },
		other: func(*experiment) workload {
			return command("compile", moduleFile("github.com/tetratelabs/wazero", "examples/allocation/tinygo/testdata/greet.wasm"))
		},
	},
	{
		name: "yq", pkg: "github.com/mikefarah/yq/v4",
		timed: func(e *experiment) workload {
			const order = `<order id="%d"><customer>c%[2]d</customer><total>%[2]d</total><item>tea</item><item>milk</item></order>`
			const query = `.shop.order | map(select(.total | to_number > 100)) | sort_by(.customer) | map({"who": .customer, "what": .item | join("+")})`
			return command("-p=xml", "-o=csv", query, e.input("orders.xml", fmt.Appendf(nil, "<shop>%s</shop>", repeat(3000, order))))
		},
		other: func(e *experiment) workload {
			const entry = "<entry><!-- %d --><title lang=\"en\">Part %d &amp; more</title><draft>no</draft></entry>\n"
			const query = `.feed.entry[] |= (.draft |= upcase | .fields = (keys | length))`
			return command("-p=xml", "-o=xml", query, e.input("feed.xml", fmt.Appendf(nil, "<feed>%s</feed>", repeat(5000, entry))))
		},
	},
}

func command(args ...string) workload { return workload{args: args} }

func minifyWorkload(sample string) workload {
	return workload{args: []string{"--type=js"}, stdin: moduleFile("github.com/tdewolff/minify/v2", "_benchmarks/"+sample)}
}

// goFile returns the path of a file of the Go distribution.
func goFile(name string) string { return filepath.Join(output(".", "go", "env", "GOROOT"), name) }

// moduleFile returns the path of a file of a module that the held-out programs require.
func moduleFile(module, name string) string {
	return filepath.Join(output(heldOutModule, "go", "list", "-m", "-f", "{{.Dir}}", module), name)
}

// input writes a file, and returns its path.
func (e *experiment) input(name string, data []byte) string {
	path := e.path("inputs", name)
	exitOn(os.WriteFile(path, data, 0o666))
	return path
}

// wasmGuest builds the program that wazero compiles and runs, and returns its path.
func (e *experiment) wasmGuest() string {
	path := e.path("inputs", "guest.wasm")
	cmd := exec.Command("go", "build", "-trimpath", "-buildvcs=false", "-ldflags=-s -w", "-o", path, "./inputs/guest")
	cmd.Dir, cmd.Stderr = heldOutModule, os.Stderr
	cmd.Env = append(cmd.Environ(), "GOOS=wasip1", "GOARCH=wasm")
	exitOn(cmd.Run())
	return path
}

// repeat fills in a format n times, with a number that counts up and one that jumps about.
func repeat(n int, format string) []byte {
	var text []byte
	for i := range n {
		text = fmt.Appendf(text, format, i, scatter(i, n))
	}
	return text
}

// scatter permutes the numbers below n.
func scatter(i, n int) int {
	const prime = 7919
	return i * prime % n
}

// pdf returns a document with a line of text on each page. Each page's dictionary gets the extra entries.
func pdf(pages int, extra string) []byte {
	const firstPage = 3 // objects are numbered from 1, and the catalog and the list of pages come first
	var kids []byte
	var pageObjects []string
	for i := range pages {
		number := firstPage + len(pageObjects)
		kids = fmt.Appendf(kids, "%d 0 R ", number)
		text := fmt.Sprintf("BT /F1 12 Tf 72 720 Td (Page %d) Tj ET", i)
		const font = "/Resources << /Font << /F1 << /Type /Font /Subtype /Type1 /BaseFont /Helvetica >> >> >>"
		pageObjects = append(pageObjects,
			fmt.Sprintf("<< /Type /Page /Parent 2 0 R /MediaBox [0 0 595 842] /Contents %d 0 R %s %s >>", number+1, font, extra),
			fmt.Sprintf("<< /Length %d >>\nstream\n%s\nendstream", len(text), text))
	}
	objects := []string{"<< /Type /Catalog /Pages 2 0 R >>", fmt.Sprintf("<< /Type /Pages /Count %d /Kids [%s] >>", pages, kids)}
	objects = append(objects, pageObjects...)

	file := []byte("%PDF-1.7\n")
	index := fmt.Appendf(nil, "xref\n0 %d\n0000000000 65535 f \n", 1+len(objects))
	for i, object := range objects {
		index = fmt.Appendf(index, "%010d 00000 n \n", len(file))
		file = fmt.Appendf(file, "%d 0 obj\n%s\nendobj\n", 1+i, object)
	}
	return fmt.Appendf(file, "%strailer\n<< /Size %d /Root 1 0 R >>\nstartxref\n%d\n%%%%EOF\n", index, 1+len(objects), len(file))
}
