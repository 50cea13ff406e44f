package plan

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func parseReflect(text string) (Plan, error) {
	return Grammar{ReflectForm}.Parse("plan", []byte(Header+"\n"+text))
}

func TestReflectLinesOfACommand(t *testing.T) {
	for text, want := range map[string]string{
		"":                                 "[]",
		"reflect none\r\nreflect  none # ": "[reflect none]",
		"reflect package b\nreflect func a.T[int].M":             "[reflect func a.T.M reflect package b]",
		"reflect package b\ncommand c\nreflect package a":        "[reflect package a reflect package b]",
		"reflect none\ncommand c\nreflect package a":             "[reflect package a]",
		"reflect package a\ncommand c\nreflect none":             "[reflect none]",
		"command other\nreflect none":                            "[]",
		"command c\nreflect none\ncommand all\nreflect func ...": "[reflect none]",
	} {
		p, err := parseReflect(text)
		require.NoError(t, err, text)
		assert.Equal(t, want, fmt.Sprint(p.For("c").Reflection()), text)
		assert.Empty(t, p.For("c").Table().Patterns, "the compiler must not see them")
	}
}

func TestReflectErrors(t *testing.T) {
	for text, want := range map[string]string{
		"reflect":                         `"reflect package|func NAME", "reflect none"`,
		"reflect none at all":             "want one of",
		"reflect call a.F > G":            "want one of",
		"reflect package ./views":         "is a folder",
		"reflect func a.T.hidden":         `plan:2: "a.T.hidden" is not an exported method`,
		"reflect none\nreflect package a": `plan:3: "reflect package a" contradicts "reflect none" on line 2`,
		"reflect package a\nreflect none": `plan:3: "reflect none" contradicts "reflect package a" on line 2`,
	} {
		_, err := parseReflect(text)
		assert.ErrorContains(t, err, want, text)
	}
	_, err := grammar.Parse("plan", []byte(Header+"\nreflect none"))
	assert.ErrorContains(t, err, "want one of")
}

func TestMatchMethod(t *testing.T) {
	p, err := parseReflect("reflect func a.T.M\nreflect func a.(*U).Get...\nreflect package b/...")
	require.NoError(t, err)
	patterns := p.Reflection().Patterns()
	for _, name := range []string{"T.M", "(*T).M", "U.GetAll", "(*U).Get"} {
		assert.NotEmpty(t, patterns.MatchMethod("a", name), name)
	}
	assert.Empty(t, patterns.MatchMethod("a", "T.More"))
	assert.NotEmpty(t, patterns.MatchMethod("b/c", "T.M"))
	assert.Empty(t, patterns.MatchMethod("b", "Function"))
	assert.Empty(t, patterns.MatchMethod("b", "T.hidden"))
}
