package plan

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestPlanMatch(t *testing.T) {
	for _, test := range []struct {
		entry, pkg, name string
		want             bool
	}{
		{"package net", "net", "Dial", true},
		{"package net", "net_test", "TestDial", true},
		{"package net", "net/http", "Get", false},
		{"package net/...", "net", "Dial", true},
		{"package net/...", "net/http", "Get", true},
		{"package net/...", "network", "F", false},
		{"package .../internal/...", "a/internal/b", "F", true},
		{"func net.Dial", "net", "Dial", true},
		{"func net.Dial", "net", "DialTCP", false},
		{"func net.Dial...", "net", "DialTCP", true},
		{"func p.(*T)...", "p", "(*T).M", true},
		{"func ...Alloc...Test", "p", "AllocTest", true},
		{"func ...ab...b", "p", "ab", false},
		{"func slices.Sort", "slices", "Sort[go.shape.[]int,go.shape.int]", true},
		{"func p.(*T[...]).M", "p", "(*T[int]).M", true},
		{"func p.F[go.shape.struct { a int }]", "p", "F[string]", true},
		{"func gopkg.in/yaml%2ev3.Marshal", "gopkg.in/yaml.v3", "Marshal", true},
	} {
		plan, err := Parse("plan", []byte("mlpolicy plan 1\nstock "+test.entry))
		require.NoError(t, err)
		assert.Equal(t, test.want, len(plan.Match(test.pkg, test.name)) == 1, "%+v", test)
	}
}

func TestPlanAsPeopleTypeIt(t *testing.T) {
	plan, err := Parse("plan", []byte("# hot code\r\n\r\n  mlpolicy\tplan 1 \r\nstock  func\tp.F#why\r\n\r\nstock package q"))
	require.NoError(t, err)
	assert.Equal(t, Plan{{Verb: Stock, Kind: "func", Pattern: "p.F", Line: 4}, {Verb: Stock, Kind: "package", Pattern: "q", Line: 6}}, plan)
}

func TestPlanErrors(t *testing.T) {
	for text, want := range map[string]string{
		"# nothing\n":                                                  `plan is empty`,
		"stock func f":                                                 `plan:1: a plan starts with the line "mlpolicy plan 1"`,
		"mlpolicy plan 2":                                              `plan:1: the plan has version "2"`,
		"mlpolicy plan 1\n\nstock function f":                          `plan:3: found "stock function f", want`,
		"mlpolicy plan 1\nstock func":                                  `plan:2: found "stock func", want`,
		"mlpolicy plan 1\nstock func f g":                              `want one pattern on each line`,
		"mlpolicy plan 1\ninline func f":                               `want one of`,
		"mlpolicy plan 1\ninline call f":                               `CALLER > CALLEE`,
		"mlpolicy plan 1\ninline call f > > g":                         `want one pattern`,
		"mlpolicy plan 1\ninline call f>g\nnoinline call f[int] > g@1": `plan:3: line 2 has already decided that call`,
		"mlpolicy plan 1\nstock func f[int":                            `brackets`,
		"mlpolicy plan 1\nstock package ./...":                         `name packages by import path`,
	} {
		_, err := Parse("plan", []byte(text))
		assert.ErrorContains(t, err, want)
	}
}

func FuzzParse(f *testing.F) {
	f.Add([]byte("mlpolicy plan 1\nstock func p.(*T[...]).M... # hot\nstock package a/...\ninline call p.f > g@2 > q.H"))
	f.Fuzz(func(t *testing.T, text []byte) {
		plan, err := Parse("plan", text)
		if err != nil {
			return
		}
		for _, entry := range plan {
			if entry.Kind == "package" {
				assert.NotEmpty(t, Plan{entry}.Match(entry.Pattern, "F"), fmt.Sprint(entry))
			} else if again, err := Parse("plan", fmt.Appendf(nil, "%s\n%v", Header, entry)); err == nil {
				assert.Equal(t, entry.Kind, again[0].Kind)
			}
		}
	})
}
