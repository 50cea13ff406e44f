// Pdfcpu parses the dictionaries of a PDF's pages, and writes them again.
package main

import (
	"context"
	"fmt"

	"github.com/pdfcpu/pdfcpu/pkg/pdfcpu/model"

	"github.com/mlpolicy/mlpolicy/models/size/corpus/sample"
)

const page = `<< /Type /Page /Parent 2 0 R /MediaBox [0 0 595.3 841.9] /Contents %d 0 R
/Resources << /Font << /F1 << /Type /Font /Subtype /Type1 /BaseFont /Helvetica >> >> >>
/Annots [<< /Type /Annot /Subtype /Text /Rect [10 10 50 50] /Contents (%s) /NM <%[2]x> >>] >>`

func main() {
	for _, r := range sample.Records(8000) {
		text := fmt.Sprintf(page, r.ID, r.Name)
		object := sample.Must(model.ParseObject(context.Background(), &text, 0))
		_ = object.Clone().PDFString()
	}
}
