package callsite

import (
	"slices"
	"strings"
)

// traced lists by package the functions on which OpenTelemetry's two eBPF agents for Go put probes.
var traced = map[string][]string{
	"crypto/tls":      {"(*Conn).Read", "(*Conn).Write"},
	"database/sql":    {"(*DB).execDC", "(*DB).queryDC"},
	"net":             {"(*netFD).Close", "(*netFD).Read", "(*netFD).Write"},
	"net/rpc/jsonrpc": {"(*serverCodec).ReadRequestHeader"},
	"net/textproto":   {"(*Reader).ReadMIMEHeader", "(*Reader).readContinuedLineSlice", "readMIMEHeader"},
	"net/http": {
		"(*ServeMux).findHandler", "(*serveMux121).findHandler", "(*Transport).roundTrip", "(*persistConn).roundTrip",
		"(*conn).readRequest", "(*conn).serve", "(*response).WriteHeader", "(*response).finishRequest",
		"Header.writeSubset", "serverHandler.ServeHTTP",
	},
	"runtime": {
		"(*scavengeIndex).nextGen", "casgstatus", "chanrecv1", "chanrecv2", "chansend1",
		"gcMarkDone", "gcPaceScavenger", "goexit1", "mexit", "mstart1", "newproc1",
	},
	http2: {
		"(*ClientConn).RoundTrip", "(*ClientConn).roundTrip", "(*ClientConn).writeHeaders", "(*Framer).WriteHeaders",
		"(*responseWriter).handlerDone", "(*responseWriterState).writeHeader",
		"(*serverConn).processHeaders", "(*serverConn).runHandler",
	},
	"vendor/golang.org/x/net/http2/hpack": {"(*Encoder).WriteField"},
}

const http2 = "net/http/internal/http2"

func isTraced(path, name string) bool {
	// Before Go 1.27 that package was part of net/http, with a prefix on each name.
	if rest, ok := strings.CutPrefix(name, "(*http2"); ok && path == "net/http" {
		path, name = http2, "(*"+rest
	}
	return slices.Contains(traced[path], name)
}
