// Reflection copies, compares, encodes and prints values whose types it learns as it runs.
package main

import (
	"encoding/json"
	"encoding/xml"
	"fmt"
	"io"
	"log"
	"reflect"

	"github.com/mlpolicy/mlpolicy/models/size/corpus/sample"
)

type element struct {
	ID   int      `xml:"id,attr"`
	Tags []string `xml:"tag"`
}

func main() {
	for _, r := range sample.Records(15000) {
		if !reflect.DeepEqual(r, clone(reflect.ValueOf(r)).Interface()) {
			log.Fatal("the copy differs")
		}
		fmt.Fprintf(io.Discard, "%+v", r)
		sample.Check(json.Unmarshal(sample.Must(json.Marshal(r)), new(sample.Record)))
		if r.ID%4 == 0 {
			sample.Check(xml.Unmarshal(sample.Must(xml.Marshal(element{r.ID, r.Tags})), new(element)))
		}
	}
}

func clone(v reflect.Value) reflect.Value {
	c := reflect.New(v.Type()).Elem()
	switch v.Kind() {
	case reflect.Struct:
		for i := range v.NumField() {
			if v.Type().Field(i).Tag.Get("json") != "-" {
				c.Field(i).Set(clone(v.Field(i)))
			}
		}
	case reflect.Slice:
		for i := range v.Len() {
			c = reflect.Append(c, clone(v.Index(i)))
		}
	case reflect.Map:
		c = reflect.MakeMap(v.Type())
		for _, key := range v.MapKeys() {
			c.SetMapIndex(key, clone(v.MapIndex(key)))
		}
	default:
		c.Set(v)
	}
	return c
}
