// This file lists the held-out programs and their workloads. Their versions are pinned in heldOutModule, and their
// inputs are files of that module or of the Go distribution, or are made from a format. So every run does the same work.

package main

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
)

const heldOutModule = "models/size/heldout"

// Each timed workload takes about 0.3 s under stock.
var heldOutPrograms = []program{
	{
		name: "benchstat", pkg: "golang.org/x/perf/cmd/benchstat",
		timed: func(e *experiment) workload {
			const results = "BenchmarkSort/size=%[1]d/way=old 100 %[2]d ns/op 64 B/op\nBenchmarkSort/size=%[1]d/way=new 100 9%[2]d ns/op 48 B/op\n"
			return command("-col=/way", "-row=/size", "sort="+e.input("sort.txt", strings.Repeat(repeat(4500, results), 10)))
		},
		other: func(e *experiment) workload {
			const results = "pkg: codec\nBenchmarkDecode%d-8 5000 1%d.5 ns/op 310.2 MB/s\n"
			before, after := strings.Repeat(repeat(2000, results), 6), strings.Repeat(repeat(2100, results), 6)
			return command("-format=csv", e.input("before.txt", before), e.input("after.txt", after))
		},
	},
	{
		name: "caddy", pkg: "github.com/caddyserver/caddy/v2/cmd/caddy",
		timed: func(e *experiment) workload {
			return e.caddy(1000, "GET /order.html?id=%d&shop=s%d", "GET /style.css?v=%d.%d")
		},
		other: func(e *experiment) workload { return e.caddy(2000, "GET /search.html?q=red+tea+%d+in+pot+%d") },
	},
	{
		name: "clickhouse-sql-parser", pkg: "github.com/AfterShip/clickhouse-sql-parser",
		timed: func(e *experiment) workload {
			const query = `SELECT u.name, sum(o.total * %d) AS spent, CASE WHEN count() > 3 THEN 'often' ELSE 'rarely' END
FROM orders AS o LEFT JOIN users AS u ON o.user = u.id WHERE o.shop IN (SELECT id FROM shops WHERE region = %d)
GROUP BY u.name ORDER BY spent DESC LIMIT 10;`
			return command("-beautify", "-f", e.input("queries.sql", repeat(8000, query)))
		},
		other: func(e *experiment) workload {
			const table = `CREATE TABLE events%d (id UInt64, at DateTime DEFAULT now(), tags Array(String), score Nullable(Float64))
ENGINE = MergeTree PARTITION BY toYYYYMM(at) ORDER BY (id, at) SETTINGS index_granularity = %d;`
			return command("-format", "-f", e.input("tables.sql", repeat(10000, table)))
		},
	},
	{
		name: "go-httpbin", pkg: "github.com/mccutchen/go-httpbin/v2/cmd/go-httpbin",
		timed: func(*experiment) workload {
			return httpbin(4500, "GET /get?page=%d&sort=%d", `POST /anything/orders {"id": %d, "items": ["tea", "milk"], "total": %d}`)
		},
		other: func(*experiment) workload {
			return httpbin(1500, "GET /response-headers?a=%d&b=%d", "GET /bytes/%d?seed=%d", `PUT /put [%d, {"n": %d}]`)
		},
	},
	{
		name: "gpython", pkg: "github.com/go-python/gpython",
		timed: func(*experiment) workload { return command(heldOutModule + "/inputs/queens.py") },
		other: func(*experiment) workload { return command(heldOutModule + "/inputs/words.py") },
	},
	{
		name: "mz", pkg: "github.com/minio/minlz/cmd/mz",
		timed: func(*experiment) workload { return mz("src/cmd/compile/internal/ssa/*.go") },
		other: func(*experiment) workload { return mz("api/*.txt") },
	},
	{
		name: "qrcode", pkg: "github.com/skip2/go-qrcode/qrcode",
		timed: func(*experiment) workload { return command("-s=6500", repeat(50, "Ticket %d, seat %d. ")) },
		other: func(*experiment) workload { return command("-s=5000", "-i", repeat(250, "%d %d ")) },
	},
	{
		name: "yamlfmt", pkg: "github.com/google/yamlfmt/cmd/yamlfmt",
		timed: func(e *experiment) workload {
			const service = "web%d:\n    image:   \"shop:%d\"  # pinned\n    ports: [80, 443]\n    env:\n    - {name: MODE, value: live}\n"
			return workload{args: []string{"-in"}, stdin: e.input("services.yaml", repeat(10000, service))}
		},
		other: func(e *experiment) workload {
			const job = "---\n# Job %d\nsteps:\n-   run: |\n        make\n        make check\n-   retries: %d\n    when: 'always'\n"
			return workload{args: []string{"-in"}, stdin: e.input("jobs.yaml", repeat(10000, job))}
		},
	},
}

func command(args ...string) workload { return workload{args: args} }

// caddy serves the files and templates of a small site. What it stores goes into the experiment's folder.
func (e *experiment) caddy(rounds int, requests ...string) workload {
	listen := func(address string) []string { return []string{"--listen", address} }
	args := []string{"file-server", "--templates", "--root", heldOutModule + "/inputs/site"}
	return workload{args: args, env: []string{"HOME=" + e.path("home")}, server: &server{listen, rounds, requests}}
}

func httpbin(rounds int, requests ...string) workload {
	listen := func(address string) []string {
		host, port, err := net.SplitHostPort(address)
		exitOn(err)
		return []string{"-host", host, "-port", port}
	}
	return workload{server: &server{listen, rounds, requests}}
}

// mz compresses the files of the Go distribution that match a pattern.
// It takes the highest level, since the lower ones are written in assembly, which no policy changes.
func mz(pattern string) workload {
	return command("c", "-3", "-c", "-q", filepath.Join(output(".", "go", "env", "GOROOT"), pattern))
}

// input writes a file, and returns its path.
func (e *experiment) input(name, text string) string {
	path := e.path("inputs", name)
	exitOn(os.WriteFile(path, []byte(text), 0o666))
	return path
}

// repeat fills in a format n times.
func repeat(n int, format string) string {
	var text strings.Builder
	for i := range n {
		text.WriteString(fill(format, i, n))
	}
	return text.String()
}

// fill gives a format two numbers below n: i, and one that jumps about as i counts up.
func fill(format string, i, n int) string {
	const prime = 7919
	return fmt.Sprintf(format, i, i*prime%n)
}
