// Http2 serves a web application to itself over HTTP/2 and TLS, on loopback.
package main

import (
	"net/http/httptest"

	"github.com/mlpolicy/mlpolicy/models/size/corpus/sample"
	"github.com/mlpolicy/mlpolicy/models/size/corpus/site"
)

func main() {
	server := httptest.NewUnstartedServer(site.Handler())
	server.EnableHTTP2 = true
	server.StartTLS()
	defer server.Close()
	// The visitors share the connection that this opens.
	sample.Check(sample.Must(server.Client().Get(server.URL + "/page")).Body.Close())
	site.Visit(server)
}
