//go:build browser

package report

import (
	"encoding/json"
	"fmt"
	"html"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// harness shows the page in a frame of some width, clicks its headings, and leaves what it saw in its own text.
const harness = `<!doctype html><pre></pre><iframe style="border: 0" width="%d" height="800" srcdoc="%s" onload="
	const page = this.contentDocument, table = [...page.querySelectorAll('table')].at(-1);
	const click = column => {
		table.tHead.rows[0].cells[column].querySelector('button').click();
		return [...table.tBodies[0].rows].map(row => row.cells[0].textContent);
	};
	const boxes = [...page.querySelectorAll('svg text')].map(text => text.getBoundingClientRect());
	document.querySelector('pre').textContent = JSON.stringify({
		Title: page.title, Width: page.documentElement.scrollWidth,
		Left: Math.min(...boxes.map(box => box.left)), Right: Math.max(...boxes.map(box => box.right)),
		Points: page.querySelectorAll('circle').length, Fetched: this.contentWindow.performance.getEntriesByType('resource').length,
		Up: click(1), Down: click(1), ByName: click(0),
	})"></iframe>`

func TestInChromium(t *testing.T) {
	page, err := HTML(sample(), "mlpolicy compare")
	require.NoError(t, err)
	for _, width := range []int{1280, 360} {
		path := filepath.Join(t.TempDir(), "harness.html")
		require.NoError(t, os.WriteFile(path, fmt.Appendf(nil, harness, width, html.EscapeString(string(page))), 0o666))
		args := []string{"--headless", "--disable-gpu", "--no-first-run", "--disable-background-networking", "--disable-component-update",
			"--user-data-dir=" + t.TempDir(), "--dump-dom", "file://" + path}
		if os.Geteuid() == 0 {
			args = append(args, "--no-sandbox")
		}
		dom, err := exec.Command("chromium", args...).Output()
		require.NoError(t, err)

		var seen struct {
			Title              string
			Width, Left, Right float64
			Points, Fetched    int
			Up, Down, ByName   []string
		}
		result := regexp.MustCompile(`<pre>(.+?)</pre>`).FindSubmatch(dom)
		require.NotNil(t, result, "%s", dom)
		require.NoError(t, json.Unmarshal([]byte(html.UnescapeString(string(result[1]))), &seen))
		assert.Equal(t, "app: size against speed", seen.Title, "a symbol ran as a script")
		assert.LessOrEqual(t, seen.Width, float64(width), "the page scrolls sideways")
		assert.True(t, 0 <= seen.Left && seen.Right <= float64(width), "a label of the plot is cut off")
		assert.Equal(t, []int{3, 0}, []int{seen.Points, seen.Fetched})
		assert.Equal(t, []string{"app.helper", "app.parse\x1b[2J", markup}, seen.Up, "by number, and not as text")
		assert.Equal(t, []string{markup, "app.parse\x1b[2J", "app.helper"}, seen.Down)
		assert.Equal(t, seen.Up, seen.ByName)
	}
}
