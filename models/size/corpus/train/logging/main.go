// Logging formats and parses values, with slog, fmt, strconv and time.
package main

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"net/url"
	"path"
	"strconv"
	"strings"
	"time"

	"github.com/mlpolicy/mlpolicy/models/size/corpus/sample"
)

func main() {
	asText := slog.New(slog.NewTextHandler(io.Discard, nil))
	asJSON := slog.New(slog.NewJSONHandler(io.Discard, nil)).With("service", "rows")
	for _, r := range sample.Records(25000) {
		err := fmt.Errorf("row %d (%q): %w", r.ID, r.Name, fs.ErrNotExist)
		asText.Info("read", "id", r.ID, "name", r.Name, "score", r.Score)
		asJSON.Warn("failed", "error", err, slog.Group("row", "id", r.ID, "missing", errors.Is(err, fs.ErrNotExist)))
		asJSON.Debug("skipped", "row", r.ID)

		line := fmt.Sprintf("%6d|%-12s|%.3f|%v", r.ID, r.Name, r.Score, r.Tags)
		fields := strings.Split(line, "|")
		sample.Must(strconv.ParseInt(strings.TrimSpace(fields[0]), 10, 64))
		sample.Must(strconv.ParseFloat(fields[2], 64))
		sample.Must(strconv.Unquote(strconv.Quote(strings.ToUpper(fields[1]))))
		sample.Must(time.Parse(time.DateTime, time.Unix(int64(r.ID)*7919, 0).Format(time.DateTime)))
		sample.Must(url.Parse(path.Join("/rows", strings.ReplaceAll(r.Name, " ", "-")) + "?tag=" + url.QueryEscape(fields[3])))
	}
}
