package toolchain

// This file reads and writes lists of words as the go command has them in GOFLAGS, -toolexec and GOCACHEPROG.

import (
	"fmt"
	"regexp"
	"strings"
)

const spaces = " \t\r\n"

// quotedWord matches a word as the go command reads it: it may be wholly in single or double quotes, and nothing is escaped.
var quotedWord = regexp.MustCompile(`'([^']*)'|"([^"]*)"|([^` + spaces + `]+)`)

// SplitWords splits the value of GOFLAGS or of -toolexec.
func SplitWords(s string) (words []string, err error) {
	for _, match := range quotedWord.FindAllStringSubmatch(s, -1) {
		inSingle, inDouble, bare := match[1], match[2], match[3]
		if strings.IndexAny(bare, `'"`) == 0 {
			return nil, fmt.Errorf("no closing quote in %s", bare)
		}
		words = append(words, inSingle+inDouble+bare)
	}
	return words, nil
}

// JoinWords is the inverse of SplitWords.
func JoinWords(words []string) (string, error) {
	quoted := make([]string, len(words))
	for i, word := range words {
		switch {
		case word != "" && !strings.ContainsAny(word, spaces) && word[0] != '\'' && word[0] != '"':
			quoted[i] = word
		case !strings.Contains(word, `'`):
			quoted[i] = `'` + word + `'`
		case !strings.Contains(word, `"`):
			quoted[i] = `"` + word + `"`
		default:
			return "", fmt.Errorf("the go command cannot be given %s, which has a space and both kinds of quote", word)
		}
	}
	return strings.Join(quoted, " "), nil
}
