package restproxy

import (
	"strings"
	"time"

	"nullgate/internal/codec"
	"nullgate/internal/record"
	"nullgate/internal/schema"
)

// V3 is one record of a v3 request.
type V3 struct {
	// Key and Value are nil if the request leaves them out.
	Key, Value *Part
	scan       codec.Scanner
}

// Part describes a key or a value.
type Part struct {
	Format Format
	Spec   SchemaSpec
	// Schema is the one that encodes it, once the caller has looked that up.
	Schema *schema.Schema
}

// Decode adds the record to a batch.
func (v *V3) Decode(text []byte, index int, batch *codec.Batch) error {
	s := &v.scan
	return batch.Scan(text, s, func() {
		batch.ScanRecord(s, index, func(r *record.Record) {
			s.Members("a record", func(name []byte) { v.field(string(name), r) })
		})
	})
}

func (v *V3) field(name string, r *record.Record) {
	switch s := &v.scan; name {
	case "key":
		v.Key, r.Key = v.part("key")
	case "value":
		v.Value, r.Value = v.part("value")
	case "partition_id":
		r.Partition = s.Partition(name)
	case "timestamp":
		r.Timestamp = s.Timestamp()
	case "headers":
		readHeaders(s, "name", r)
	default:
		s.Fail("the field %.60q is unknown: a record has key, value, partition_id, headers and timestamp", name)
	}
}

func (v *V3) part(what string) (*Part, []byte) {
	s := &v.scan
	if s.SkipNull() {
		return nil, nil
	}
	p, data := new(Part), []byte("null")
	s.Members(what, func(field []byte) {
		switch name := string(field); name {
		case "data":
			data = s.Text() // read below, since the type may come after it
		case "type":
			p.Format = Format(strings.ToUpper(optionalText(s, name)))
		case "subject":
			p.Spec.Subject = optionalText(s, name)
		case "schema_id":
			p.Spec.ID = optionalCount(s, name)
		case "schema_version":
			p.Spec.Version = optionalCount(s, name)
		case "schema":
			p.Spec.Text = optionalText(s, name)
		case "subject_name_strategy":
			if strategy := optionalText(s, name); strategy != "" && strategy != "TOPIC_NAME" {
				s.Fail(`subject_name_strategy %.40q is not supported; name the "subject" instead`, strategy)
			}
		default:
			s.Fail("the field %.60q is unknown: a %s has type, data and the fields that name a schema", name, what)
		}
	})
	if p.Format.HasSchema() && p.Format.SchemaType() == "" && (p.Format != AnySchema || p.Spec.Text != "") {
		s.Fail("the %s's type must be BINARY, STRING, JSON, AVRO, JSONSCHEMA or PROTOBUF", what)
	}
	if s.Fault != nil {
		return nil, nil
	}
	var inner codec.Scanner
	inner.Start(data)
	data, s.Fault = p.Format.read(&inner, what), inner.Fault
	return p, data
}

// Report is the reply to a v3 record that was stored.
type Report struct {
	Code      int         `json:"error_code"`
	ClusterID string      `json:"cluster_id"`
	Topic     string      `json:"topic_name"`
	Partition int32       `json:"partition_id"`
	Offset    int64       `json:"offset"`
	Timestamp time.Time   `json:"timestamp"`
	Key       *partReport `json:"key,omitempty"`
	Value     *partReport `json:"value,omitempty"`
}

type partReport struct {
	Type    Format `json:"type,omitempty"`
	Subject string `json:"subject,omitempty"`
	ID      int    `json:"schema_id,omitempty"`
	Version int    `json:"schema_version,omitempty"`
	Size    int    `json:"size"`
}

// Report describes the stored record.
func (v *V3) Report(cluster, topic string, r *record.Record) Report {
	return Report{200, cluster, topic, r.Partition, r.Offset, time.UnixMilli(min(r.Timestamp, codec.Year10000-1)).UTC(), v.Key.report(r.Key), v.Value.report(r.Value)}
}

func (p *Part) report(data []byte) *partReport {
	if p == nil {
		return nil
	}
	report := &partReport{Type: p.Format, Size: len(data)}
	if data == nil {
		report.Size = -1
	}
	if s := p.Schema; s != nil {
		report.Subject, report.ID, report.Version = s.Subject, s.ID, s.Version
		for format, schemaType := range schemaTypes {
			if schemaType == s.Type {
				report.Type = format
			}
		}
	}
	return report
}
