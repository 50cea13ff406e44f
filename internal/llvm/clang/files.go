package clang

// Clang's arguments may come from files. A response file, written @FILE, stands for the words in it.
// A configuration file, which --config names or which lies beside the compiler, adds its words in front
// of all others. This file reads both kinds. Where one cannot be read we skip it, and clang reports the error.

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/mlpolicy/mlpolicy/internal/files"
)

// Resolve returns the file that a path names for a command that runs in dir.
func Resolve(dir, path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}

// An expander replaces the names of files by the words in them.
type expander struct {
	dir      string // what the names are relative to
	isConfig bool   // whether the files are configuration files, or included by one
	// within lists the files that are being expanded, since one may name itself.
	within []string
}

func (e expander) expand(words []string) (expanded []string) {
	for _, word := range words {
		name, isFile := strings.CutPrefix(word, "@")
		if !isFile && e.isConfig {
			name, isFile = strings.CutPrefix(word, "--config=")
		}
		if isFile {
			expanded = append(expanded, e.read(Resolve(e.dir, name))...)
		} else {
			expanded = append(expanded, word)
		}
	}
	return expanded
}

var (
	configComment = regexp.MustCompile(`(?m)^\s*#.*`)
	continuedLine = regexp.MustCompile(`\\\r?\n`)
)

// read returns the words of a file, expanded in their turn.
func (e expander) read(path string) []string {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() || slices.Contains(e.within, path) { // a pipe can be read only once, by clang
		return nil
	}
	e.within = append(e.within, path)
	text, _ := files.ReadText(path)
	if e.isConfig {
		e.dir = filepath.Dir(path)
		text = configComment.ReplaceAll(text, nil)
		text = continuedLine.ReplaceAll(text, nil)
	}
	words := splitQuoted(string(text), true)
	for i, word := range words {
		if e.isConfig {
			word = strings.TrimPrefix(word, "$") // this marks an option that is only for links
			words[i] = strings.ReplaceAll(word, "<CFGDIR>", e.dir)
		}
	}
	return e.expand(words)
}

// SplitWords splits a command line as a shell would, but expands nothing.
func SplitWords(line string) []string { return splitQuoted(line, false) }

// splitQuoted splits text at its spaces, and takes off quotes and backslashes.
// In clang's files a backslash escapes even between single quotes, where in a shell it does not.
func splitQuoted(text string, alwaysEscapes bool) (words []string) {
	var word []byte
	var quote byte // the one that is open, or 0
	inWord := false
	text += " " // so that the last word ends like any other
	for i := 0; i < len(text); i++ {
		letter := text[i]
		isSpace := quote == 0 && strings.IndexByte(" \t\r\n", letter) >= 0
		switch {
		case isSpace && inWord:
			words, word = append(words, string(word)), nil
		case isSpace:
		case letter == '\\' && i+2 < len(text) && (alwaysEscapes || quote != '\''):
			i++
			word = append(word, text[i])
		case letter == quote:
			quote = 0
		case quote == 0 && (letter == '"' || letter == '\''):
			quote = letter
		default:
			word = append(word, letter)
		}
		inWord = !isSpace
	}
	return words
}

// configWords returns the words that configuration files put in front of the command's own.
//
// Which files clang reads depends on its name, its target and how it was built, so we ask it.
// That takes a process, which is spared unless the command has an option for such files or some lie beside the compiler.
func (c *Command) configWords() (words []string) {
	beside, _ := filepath.Glob(filepath.Join(filepath.Dir(programPath(c.Compiler())), "*.cfg"))
	if len(beside) == 0 && !c.Has("--config", "--config-user-dir", "--config-system-dir") {
		return nil
	}
	version := exec.Command(c.Compiler(), slices.Concat([]string{"--version"}, c.expanded)...)
	version.Dir = c.Dir
	output, _ := version.Output()
	for line := range strings.Lines(string(output)) {
		path, found := strings.CutPrefix(strings.TrimSpace(line), "Configuration file: ")
		if found {
			words = append(words, expander{isConfig: true}.read(Resolve(c.Dir, path))...)
		}
	}
	return words
}
