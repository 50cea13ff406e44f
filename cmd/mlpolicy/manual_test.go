package main

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// fenced returns the code that a page has in some language. Blocks of sh run anywhere, and testdata/manual.txtar
// runs them. Blocks of bash need a checkout, the network or a cluster.
func fenced(page, language string) (code string) {
	for _, block := range regexp.MustCompile("(?ms)^```"+language+"\n(.*?)^```").FindAllStringSubmatch(page, -1) {
		code += block[1]
	}
	return code
}

func eachPage(t *testing.T, test func(path, text string)) {
	top, err := filepath.Glob("../../*.md")
	require.NoError(t, err)
	docs, err := filepath.Glob("../../docs/*.md")
	require.NoError(t, err)
	require.NotEmpty(t, docs)
	for _, path := range append(top, docs...) {
		text, err := os.ReadFile(path)
		require.NoError(t, err)
		test(path, string(text))
	}
}

func TestManualUsesRealFlags(t *testing.T) {
	command := regexp.MustCompile(`mlpolicy (\w+)((?: --[\w-]+(?: '[^']*'| [^-\s]\S*)?)*)`)
	quoted := regexp.MustCompile(`'[^']*'`) // another program's command line
	eachPage(t, func(path, text string) {
		for _, use := range command.FindAllStringSubmatch(fenced(text, "(?:ba)?sh"), -1) {
			if use[1] == "plan" {
				continue // a plan's first line
			}
			cmd, _, err := root.Find(use[1:2])
			require.NoError(t, err, path)
			for word := range strings.FieldsSeq(quoted.ReplaceAllString(use[2], "")) {
				if name, ok := strings.CutPrefix(word, "--"); ok {
					assert.NotNil(t, cmd.Flag(name), "%s: %s", path, use[0])
				}
			}
		}
	})
}

func TestManualsLinksLeadSomewhere(t *testing.T) {
	link, heading := regexp.MustCompile(`\]\(([^:)# ]*)(#[^)]*)?\)`), regexp.MustCompile(`(?m)^#+ .*`)
	anchor := strings.NewReplacer("# ", "", "#", "", " ", "-", "`", "", "'", "", ",", "", ".", "")
	eachPage(t, func(path, text string) {
		for _, to := range link.FindAllStringSubmatch(text, -1) {
			target := path
			if to[1] != "" {
				target = filepath.Join(filepath.Dir(path), to[1])
			}
			_, err := os.Stat(target)
			if assert.NoError(t, err, path) && to[2] != "" {
				page, err := os.ReadFile(target)
				require.NoError(t, err)
				var anchors []string
				for _, h := range heading.FindAllString(string(page), -1) {
					anchors = append(anchors, "#"+strings.ToLower(anchor.Replace(h)))
				}
				assert.Contains(t, anchors, to[2], path)
			}
		}
	})
}
