// Gofakes3 serves S3 to itself on loopback: it stores objects, reads them back and lists them.
package main

import (
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"

	"github.com/johannesboyne/gofakes3"
	"github.com/johannesboyne/gofakes3/backend/s3mem"

	"github.com/mlpolicy/mlpolicy/models/size/corpus/sample"
)

func main() {
	server := httptest.NewServer(gofakes3.New(s3mem.New()).Server())
	defer server.Close()
	send := func(method, path, body string) {
		request := sample.Must(http.NewRequest(method, server.URL+path, strings.NewReader(body)))
		response := sample.Must(server.Client().Do(request))
		defer response.Body.Close()
		if response.StatusCode != http.StatusOK {
			log.Fatal(method, path, response.Status)
		}
		sample.Must(io.Copy(io.Discard, response.Body))
	}
	send(http.MethodPut, "/files", "")
	for _, r := range sample.Records(600) {
		send(http.MethodPut, "/files/"+r.Name, strings.Repeat(r.Name, 1+r.ID%40))
		send(http.MethodGet, "/files/"+r.Name, "")
		if r.ID%4 == 0 {
			send(http.MethodGet, "/files?list-type=2&prefix=item", "")
		}
	}
}
