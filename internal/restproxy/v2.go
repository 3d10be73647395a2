package restproxy

import (
	"encoding/json"
	"slices"
	"strconv"

	"nullgate/internal/codec"
	"nullgate/internal/kafka"
	"nullgate/internal/problem"
	"nullgate/internal/record"
)

// V2Formats maps each content type of a v2 request to its format.
var V2Formats = map[string]Format{
	"application/vnd.kafka.binary.v2+json":     Binary,
	"application/vnd.kafka.json.v2+json":       JSON,
	"application/vnd.kafka.text.v2+json":       String,
	"application/vnd.kafka.avro.v2+json":       Avro,
	"application/vnd.kafka.jsonschema.v2+json": JSONSchema,
	"application/vnd.kafka.protobuf.v2+json":   Protobuf,
}

// V2 is a v2 request.
type V2 struct {
	Format Format
	// Partition is for records that name none.
	Partition int32

	// Key and Value are filled in by Decode.
	Key, Value SchemaSpec
	scan       codec.Scanner
}

// Decode adds the records of a body to a batch.
func (v *V2) Decode(text []byte, batch *codec.Batch) error {
	s := &v.scan
	err := batch.Scan(text, s, func() {
		s.Members("the body", func(name []byte) {
			switch string(name) {
			case "records":
				s.Elements("records", func(i int) { batch.ScanRecord(s, i, v.record) })
			case "key_schema":
				v.Key.Text = optionalText(s, "key_schema")
			case "value_schema":
				v.Value.Text = optionalText(s, "value_schema")
			case "key_schema_id":
				v.Key.ID = optionalCount(s, "key_schema_id")
			case "value_schema_id":
				v.Value.ID = optionalCount(s, "value_schema_id")
			default:
				s.Fail("the field %.60q is unknown: a body has records, and the schemas of their keys and values", name)
			}
		})
	})
	if err != nil {
		return err
	}
	return v.check(batch.Records)
}

func (v *V2) check(records []record.Record) error {
	switch {
	case len(records) == 0:
		return problem.RecordRejected.New(`the body needs "records", with at least one`)
	case !v.Format.HasSchema():
		return nil
	case v.Key == SchemaSpec{} && slices.ContainsFunc(records, func(r record.Record) bool { return r.Key != nil }):
		return problem.SchemaMismatch.New("the records have keys, so the body needs key_schema or key_schema_id").With("error_code", 42201)
	case v.Value == SchemaSpec{} && slices.ContainsFunc(records, func(r record.Record) bool { return r.Value != nil }):
		return problem.SchemaMismatch.New("the records have values, so the body needs value_schema or value_schema_id").With("error_code", 42202)
	}
	return nil
}

// record refuses unknown fields: a missing value is a tombstone here, so a
// misspelt one would delete its key.
func (v *V2) record(r *record.Record) {
	s := &v.scan
	s.Members("a record", func(name []byte) {
		switch string(name) {
		case "key":
			r.Key = v.Format.read(s, "key")
		case "value":
			r.Value = v.Format.read(s, "value")
		case "partition":
			r.Partition = s.Partition("partition")
		case "timestamp":
			r.Timestamp = s.Timestamp()
		case "headers":
			readHeaders(s, "key", r)
		default:
			s.Fail("the field %.60q is unknown: a record has key, value, partition, headers and timestamp", name)
		}
	})
	if r.Partition == record.AnyPartition {
		r.Partition = v.Partition
	}
}

// readHeaders reads a list of headers, whose values are base64.
func readHeaders(s *codec.Scanner, keyField string, r *record.Record) {
	if s.SkipNull() {
		return
	}
	s.Elements("headers", func(int) {
		var key, value []byte
		s.Members("a header", func(name []byte) {
			switch string(name) {
			case keyField:
				key = s.Unquoted("a header's " + keyField)
			case "value":
				value = s.Binary("a header's value")
			default:
				s.Fail("the field %.60q is unknown: a header has a %s and a value", name, keyField)
			}
		})
		if key == nil {
			s.Fail("a header needs a %s", keyField)
		}
		s.AddHeader(r, key, value)
	})
}

// Reply lists each record's offset or, if its outcome is set, the failure.
func (v *V2) Reply(records []record.Record, outcomes []kafka.Outcome, failure *problem.Problem) []byte {
	reply := append(make([]byte, 0, 72*len(records)+64), `{"offsets":[`...)
	for i := range records {
		if i > 0 {
			reply = append(reply, ',')
		}
		if outcomes != nil && outcomes[i] != "" {
			reply = strconv.AppendInt(append(reply, `{"partition":null,"offset":null,"error_code":`...), int64(ErrorOf(failure).Code), 10)
			reply = append(append(append(reply, `,"error":"outcome: `...), outcomes[i]...), `"}`...)
			continue
		}
		reply = strconv.AppendInt(append(reply, `{"partition":`...), int64(records[i].Partition), 10)
		reply = strconv.AppendInt(append(reply, `,"offset":`...), records[i].Offset, 10)
		reply = append(reply, `,"error_code":null,"error":null}`...)
	}
	rest := struct {
		KeySchemaID   *int `json:"key_schema_id"`
		ValueSchemaID *int `json:"value_schema_id"`
		*Error
	}{KeySchemaID: orNull(v.Key.ID), ValueSchemaID: orNull(v.Value.ID)}
	if failure != nil {
		rest.Error = new(ErrorOf(failure))
	}
	text, _ := json.Marshal(rest) // of plain values, which cannot fail
	return append(append(reply, "],"...), text[1:]...)
}

func orNull(id int) *int {
	if id == 0 {
		return nil
	}
	return &id
}
