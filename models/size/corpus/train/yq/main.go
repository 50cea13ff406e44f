// Yq filters and sorts the records of an XML document, and writes them as CSV.
package main

import (
	"fmt"

	"github.com/mikefarah/yq/v4/pkg/yqlib"
	logging "gopkg.in/op/go-logging.v1"

	"github.com/mlpolicy/mlpolicy/models/size/corpus/sample"
)

const query = `.shop.order | map(select(.total | to_number > 3)) | sort_by(.customer) | map({"who": .customer, "what": .item | join("+")})`

func main() {
	logging.SetLevel(logging.WARNING, "") // the library logs every step unless it is told not to

	const order = `<order id="%d"><customer>%s</customer><total>%.2f</total><item>tea</item><item>milk</item></order>`
	var orders []byte
	for _, r := range sample.Records(2500) {
		orders = fmt.Appendf(orders, order, r.ID, r.Name, r.Score)
	}
	encoder := yqlib.NewCsvEncoder(yqlib.NewDefaultCsvPreferences())
	decoder := yqlib.NewXMLDecoder(yqlib.NewDefaultXmlPreferences())
	sample.Must(yqlib.NewStringEvaluator().Evaluate(query, "<shop>"+string(orders)+"</shop>", encoder, decoder))
}
