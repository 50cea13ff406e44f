//go:build mlpolicy_hook

package amd64

// ENTER sets up a frame just as the stock prologue does. It is several times slower, and saves 4 to 7 bytes
// and an entry in the table of the stack's depth.
//
//	PUSHQ BP                ENTER $n, $0
//	MOVQ  SP, BP
//	SUBQ  $n, SP

import (
	"internal/buildcfg"
	"math"

	"cmd/internal/obj"
	"cmd/internal/obj/x86"

	"github.com/mlpolicy/mlpolicy/internal/golang/hook/machine/form"
)

func enterFrame(s *obj.LSym) {
	// The assembler describes a prologue to Windows by its instructions, and Windows has no word for this one.
	if buildcfg.GOOS == "windows" {
		return
	}
	push := s.Func().Text
	for push != nil && push.Spadj == 0 {
		push = push.Link
	}
	prologue := form.Scan(push)
	prologue.Take(func(p *obj.Prog) bool { return p.As == x86.APUSHQ && p.From.Reg == x86.REG_BP })
	prologue.Take(func(p *obj.Prog) bool { return p.As == x86.AMOVQ && p.From.Reg == x86.REG_SP && p.To.Reg == x86.REG_BP })
	adjust := prologue.Take(form.Op(x86.AADJSP))
	if !prologue.Matched() || adjust.From.Offset <= 0 || adjust.From.Offset > math.MaxInt16 {
		return
	}

	// The assembler has no name for it, so it is written as its four bytes: the opcode, the size, and a level of zero.
	const opcode = 0xc8
	push.As = x86.ALONG
	push.From = obj.Addr{Type: obj.TYPE_CONST, Offset: opcode | adjust.From.Offset<<8}
	push.Spadj += adjust.Spadj
	push.Pos = adjust.Pos // which tells debuggers where the prologue ends
	push.Link = adjust.Link
}
