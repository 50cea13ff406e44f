// Inbucket sanitizes the HTML of mail, as that server does before it shows a message.
package main

import (
	"fmt"

	"github.com/inbucket/inbucket/v3/pkg/webui/sanitize"

	"github.com/mlpolicy/mlpolicy/models/size/corpus/sample"
)

func main() {
	const item = `<li style="color: red; top: 0"><a href="/item/%d" onclick="buy()">%s</a> &amp; <b>%.2f</b></li>`
	var list []byte
	for _, r := range sample.Records(30) {
		list = fmt.Appendf(list, item, r.ID, r.Name, r.Score)
	}
	for order := range 400 {
		sample.Must(sanitize.HTML(fmt.Sprintf("<html><body><h1>Order %d</h1><ul>%s</ul></body></html>", order, list)))
	}
}
