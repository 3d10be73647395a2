package main

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"fmt"

	"github.com/twmb/franz-go/pkg/kgo"
)

var (
	// In cellBody one quoted cell holds the event's JSON. In rowBody each of its fields has a column.
	cellBody = bodyFormat{recordsPath + "key.column=key&value.column=value&", "text/csv", "key,value\n", "", "", recordCell}
	rowBody  = bodyFormat{recordsPath + "key.column=key&", "text/csv", "key,id,plan,amount,active,note\n", "", "", recordRow}
)

func recordCell(r kgo.Record) []byte { return csvRow(string(r.Key), string(r.Value)) }

func recordRow(r kgo.Record) []byte {
	var e event
	_ = json.Unmarshal(r.Value, &e) // it was written from one
	return csvRow(string(r.Key), fmt.Sprint(e.ID), e.Plan, fmt.Sprint(e.Amount), fmt.Sprint(e.Active), e.Note)
}

func csvRow(cells ...string) []byte {
	var out bytes.Buffer
	_ = csv.NewWriter(&out).WriteAll([][]string{cells}) // writing to memory cannot fail
	return out.Bytes()
}
