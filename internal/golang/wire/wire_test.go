package wire

import (
	"bytes"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func member(name, contents string) string {
	return fmt.Sprintf(headerFormat, name, len(contents)) + contents + "\x00"[:len(contents)%2]
}

func TestAttachments(t *testing.T) {
	for _, object := range []string{"odd", "even"} {
		archive := []byte(archiveMagic + member("__.PKGDEF", "odd") + member(objectName, object))
		want := map[string]string{"odd": "1", "even": "22", "empty": "", "sixteen-bytes-ok": member("even", "a decoy")}
		for _, name := range []string{"even", "odd", "empty", "sixteen-bytes-ok"} {
			var err error
			archive, err = Attach(archive, map[string][]byte{name: []byte(want[name])})
			require.NoError(t, err)
		}
		packed := append(bytes.Clone(archive), member("asm.o", "added by the go command")...)
		for name, data := range want {
			got, err := ReadAttachment(bytes.NewReader(packed), name)
			require.NoError(t, err)
			assert.Equal(t, data, string(got))
		}
		_, err := ReadAttachment(bytes.NewReader(packed), "__.PKGDEF")
		assert.ErrorIs(t, err, ErrNotAttached)
		_, err = Attach(packed, nil)
		assert.ErrorContains(t, err, "does not end with the compiler's object")

		// An archive that is cut short must not pass for one that has no attachment.
		for size := range len(archive) {
			_, err := ReadAttachment(bytes.NewReader(archive[:size]), "odd")
			require.Error(t, err)
			require.NotErrorIs(t, err, ErrNotAttached, size)
		}
	}
}

func TestRecordKeepsWhatIsAdded(t *testing.T) {
	want := &Record{
		Decisions: []Decision{
			{Func: "p.f", File: "p.go", Subject: "p.g", Step: "g", Parent: -1, Features: []int64{1, -2}, Outcome: true},
			{Func: "p.f", File: "p.go", Subject: "p.h", Step: "h", Parent: 0, Outputs: []byte{7}},
			{Func: "p.f", Parent: -1, Failure: "out of range"},
		},
		Shared: []SharedBody{{"p.F[int]", 3, "esc"}},
	}
	var r Recorder
	for i, d := range want.Decisions {
		assert.Equal(t, i, r.Add(d))
	}
	r.AddShared(want.Shared)
	got, err := DecodeRecord(r.Bytes())
	require.NoError(t, err)
	assert.Equal(t, want, got)
	assert.Equal(t, "p.f > g > h", got.Name(1))

	_, err = DecodeRecord(r.Bytes()[:len(r.Bytes())-1])
	assert.Error(t, err)
}
