// Package site is a small web application and its visitors, for the training programs that serve HTTP.
package site

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"html/template"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strconv"
	"sync"
	"time"

	"github.com/mlpolicy/mlpolicy/models/size/corpus/sample"
)

var page = template.Must(template.New("page").Parse(`<h1>{{len .}} rows</h1>
{{range .}}<a href="/rows/{{.ID}}?name={{.Name}}">{{.Name}}</a> {{if gt .Score 0.5}}{{printf "%.2f" .Score}}{{end}}
{{end}}`))

// Handler serves rows as JSON and as a page, and logs each request.
func Handler() http.Handler {
	var mu sync.RWMutex
	rows := sample.Records(8)
	mux := http.NewServeMux()
	mux.HandleFunc("GET /rows/{id}", func(w http.ResponseWriter, r *http.Request) {
		id := sample.Must(strconv.Atoi(r.PathValue("id")))
		w.Header().Set("Content-Type", "application/json")
		mu.RLock()
		defer mu.RUnlock()
		sample.Check(json.NewEncoder(w).Encode(rows[id%len(rows):]))
	})
	mux.HandleFunc("POST /rows", func(w http.ResponseWriter, r *http.Request) {
		var row sample.Record
		sample.Check(json.NewDecoder(r.Body).Decode(&row))
		mu.Lock()
		defer mu.Unlock()
		rows[row.ID] = row
		w.WriteHeader(http.StatusCreated)
	})
	mux.HandleFunc("GET /page", func(w http.ResponseWriter, r *http.Request) {
		http.SetCookie(w, &http.Cookie{Name: "user", Value: r.FormValue("user")})
		mu.RLock()
		defer mu.RUnlock()
		sample.Check(page.Execute(w, rows))
	})

	logger := slog.New(slog.NewJSONHandler(io.Discard, nil))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		start := time.Now()
		ctx, cancel := context.WithTimeout(r.Context(), time.Minute)
		defer cancel()
		mux.ServeHTTP(w, r.WithContext(ctx))
		logger.InfoContext(ctx, "served", "method", r.Method, "path", r.URL.Path, "took", time.Since(start))
	})
}

// Visit sends a server requests from several goroutines at once.
func Visit(server *httptest.Server) {
	client := server.Client()
	client.Transport.(*http.Transport).MaxIdleConnsPerHost = 8
	read := func(response *http.Response, err error) {
		sample.Check(err)
		sample.Must(io.ReadAll(response.Body))
		sample.Check(response.Body.Close())
	}
	var visitors sync.WaitGroup
	for _, row := range sample.Records(8) {
		visitors.Go(func() {
			for i := range 100 {
				read(client.Get(fmt.Sprintf("%s/rows/%d", server.URL, i)))
				read(client.Get(fmt.Sprintf("%s/page?user=u%d&lang=en", server.URL, i)))
				read(client.Post(server.URL+"/rows", "application/json", bytes.NewReader(sample.Must(json.Marshal(row)))))
			}
		})
	}
	visitors.Wait()
}
