package main

import (
	"encoding/binary"
	"encoding/json"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/twmb/franz-go/pkg/sr"
	"github.com/twmb/franz-go/pkg/sr/srfake"
	"google.golang.org/protobuf/encoding/protowire"
)

// schemaScenarios compare each format with no schema, on the same records.
func schemaScenarios() (scenarios []scenario) {
	for _, records := range []struct {
		name, about string
		shape       shape
	}{
		{"small-flat", "five fields in 100 bytes", shape{}},
		{"large-flat", "five fields in 10 kB", shape{Size: 10_000}},
		{"small-nested", "three objects in another, in 300 bytes", shape{Kind: jsonOrder, Size: 300}},
		{"large-nested", "100 objects in another, in 10 kB", shape{Kind: jsonOrder, Size: 10_000}},
	} {
		plain, to := records.shape, topicSpec{Shape: records.shape}
		w := write{format: arrayBody, batch: plain.batch(), callers: bulk(arrayBody).callers}
		writers := []contender{nullgate("schemaless", to, w)}
		readers := []contender{nullgate("schemaless", topicSpec{Use: scanned, Shape: plain}, read{})}
		for _, format := range []string{"avro", "protobuf", "json-schema"} {
			encoded := plain
			encoded.Schema = format
			w.query = "value.format=schema&value.subject=" + encoded.subject()
			writers = append(writers, nullgate(format, to, w).as(program{registry: true}))
			readers = append(readers, nullgate(format, topicSpec{Use: scanned, Shape: encoded}, read{query: "value.format=schema"}).as(program{registry: true}))
		}
		scenarios = append(scenarios,
			compare("schema/write/"+records.name, "Batches of JSON records, checked and encoded: "+records.about, writers),
			compare("schema/read/"+records.name, "One NDJSON stream, decoded: "+records.about, readers))
	}
	return scenarios
}

const (
	eventAvro = `{"type":"record","name":"Event","fields":[
		{"name":"id","type":"long"},{"name":"plan","type":"string"},{"name":"amount","type":"double"},
		{"name":"active","type":"boolean"},{"name":"note","type":"string"}]}`
	eventProtobuf = `message Event { int64 id = 1; string plan = 2; double amount = 3; bool active = 4; string note = 5; }`
	eventJSON     = `{"type":"object","required":["id","plan"],"properties":{
		"id":{"type":"integer"},"plan":{"type":"string"},"amount":{"type":"number"},
		"active":{"type":"boolean"},"note":{"type":"string"}}}`
)

// schemas are registered with their names as subjects.
var schemas = map[string]sr.SubjectSchema{
	"avro":        {ID: 1, Schema: sr.Schema{Type: sr.TypeAvro, Schema: eventAvro}},
	"protobuf":    {ID: 2, Schema: sr.Schema{Type: sr.TypeProtobuf, Schema: `syntax = "proto3"; ` + eventProtobuf}},
	"json-schema": {ID: 3, Schema: sr.Schema{Type: sr.TypeJSON, Schema: eventJSON}},
	"avro-order": {ID: 4, Schema: sr.Schema{Type: sr.TypeAvro, Schema: `{"type":"record","name":"Order","fields":[
		{"name":"first","type":` + eventAvro + `},{"name":"later","type":{"type":"array","items":"Event"}}]}`}},
	"protobuf-order": {ID: 5, Schema: sr.Schema{Type: sr.TypeProtobuf, Schema: `syntax = "proto3";
		message Order { Event first = 1; repeated Event later = 2; } ` + eventProtobuf}},
	"json-schema-order": {ID: 6, Schema: sr.Schema{Type: sr.TypeJSON, Schema: `{"type":"object","definitions":{"event":` + eventJSON + `},
		"properties":{"first":{"$ref":"#/definitions/event"},"later":{"type":"array","items":{"$ref":"#/definitions/event"}}}}`}},
}

func newRegistry() *srfake.Registry {
	registry := srfake.New()
	for subject, s := range schemas {
		registry.SeedSchema(subject, 1, s.ID, s.Schema)
	}
	return registry
}

func (s shape) subject() string {
	if s.Kind == jsonOrder {
		return s.Schema + "-order"
	}
	return s.Schema
}

// encodable is a value that can write itself without the gateway's help.
type encodable interface {
	appendAvro(dst []byte) []byte
	appendProtobuf(dst []byte) []byte
	appendJSON(dst []byte) []byte
}

// encode writes JSON, or Confluent's wire format: a zero, the schema's id and the value.
func (s shape) encode(value encodable) []byte {
	if s.Schema == "" {
		return value.appendJSON(nil)
	}
	schema := schemas[s.subject()]
	prefix := binary.BigEndian.AppendUint32([]byte{0}, uint32(schema.ID))
	switch schema.Type {
	case sr.TypeAvro:
		return value.appendAvro(prefix)
	case sr.TypeProtobuf:
		return value.appendProtobuf(append(prefix, 0)) // the file's first message
	}
	return value.appendJSON(prefix)
}

func (e event) appendAvro(dst []byte) []byte {
	text := func(dst []byte, s string) []byte { return append(binary.AppendVarint(dst, int64(len(s))), s...) }
	dst = text(binary.AppendVarint(dst, e.ID), e.Plan)
	dst = binary.LittleEndian.AppendUint64(dst, math.Float64bits(e.Amount))
	return text(append(dst, byte(protowire.EncodeBool(e.Active))), e.Note)
}

func (e event) appendProtobuf(dst []byte) []byte {
	dst = protowire.AppendVarint(protowire.AppendTag(dst, 1, protowire.VarintType), uint64(e.ID))
	dst = protowire.AppendString(protowire.AppendTag(dst, 2, protowire.BytesType), e.Plan)
	if e.Amount != 0 { // proto3 leaves out a default
		dst = protowire.AppendFixed64(protowire.AppendTag(dst, 3, protowire.Fixed64Type), math.Float64bits(e.Amount))
	}
	if e.Active {
		dst = protowire.AppendVarint(protowire.AppendTag(dst, 4, protowire.VarintType), 1)
	}
	return protowire.AppendString(protowire.AppendTag(dst, 5, protowire.BytesType), e.Note)
}

// order is the nested value, with an event for each 100 bytes.
type order struct {
	First event   `json:"first"`
	Later []event `json:"later"`
}

func (s shape) orderValue(random *rand.Rand) []byte {
	events := make([]event, s.size()/100)
	for i := range events {
		events[i] = newEvent(random)
		events[i].Note = prose(random, plainWords, 28)
	}
	return s.encode(order{events[0], events[1:]})
}

func (o order) appendAvro(dst []byte) []byte {
	dst = binary.AppendVarint(o.First.appendAvro(dst), int64(len(o.Later)))
	for _, e := range o.Later {
		dst = e.appendAvro(dst)
	}
	return append(dst, 0)
}

func (o order) appendProtobuf(dst []byte) []byte {
	for i, e := range slices.Concat([]event{o.First}, o.Later) {
		dst = protowire.AppendBytes(protowire.AppendTag(dst, protowire.Number(min(i+1, 2)), protowire.BytesType), e.appendProtobuf(nil))
	}
	return dst
}

func (o order) appendJSON(dst []byte) []byte {
	text, _ := json.Marshal(o) // of plain values, which cannot fail
	return append(dst, text...)
}
