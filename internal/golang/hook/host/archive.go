//go:build mlpolicy_hook

package host

import (
	"encoding/json"
	"os"

	"cmd/compile/internal/base"
	"cmd/internal/archive"

	"github.com/mlpolicy/mlpolicy/internal/golang/wire"
)

// A Member is a file in a package's archive. Go caches the archive,
// so what is put there outlives the compiler's run.
type Member struct {
	Name string // at most 15 bytes, and no extension
	Data []byte
}

// OnFinish has finish called when every function is compiled, just before the export data is written.
// What it returns goes in the archive.
func (h *Host) OnFinish(finish func() []Member) { h.finishers = append(h.finishers, finish) }

func (h *Host) writeObject(write func()) {
	var members []Member
	for _, finish := range h.finishers {
		members = append(members, finish()...)
	}
	// A plan that names nothing here leaves no trace, so that the driver can reuse the archive.
	if matched := h.matchedIDs(); len(matched) > 0 {
		list, _ := json.Marshal(matched) // integers cannot fail
		members = append(members, Member{wire.MatchedMember, list})
	}
	write()
	if err := appendMembers(base.Flag.LowerO, members); err != nil {
		base.Errorf("mlpolicy: %v", err)
	}
}

func appendMembers(path string, members []Member) error {
	var data []byte
	for _, m := range members {
		var header [archive.HeaderSize]byte
		archive.FormatHeader(header[:], m.Name, int64(len(m.Data)))
		data = append(data, header[:]...)
		data = append(data, m.Data...)
		if len(data)%2 != 0 {
			data = append(data, 0)
		}
	}
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	if _, err := f.Write(data); err != nil {
		f.Close()
		return err
	}
	return f.Close()
}
