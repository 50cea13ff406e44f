// Http1 serves a web application to itself over plain HTTP/1.1, on loopback.
package main

import (
	"net/http/httptest"

	"github.com/mlpolicy/mlpolicy/models/size/corpus/site"
)

func main() {
	server := httptest.NewServer(site.Handler())
	defer server.Close()
	site.Visit(server)
}
