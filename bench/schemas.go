package main

import (
	"encoding/binary"
	"math"

	"github.com/twmb/franz-go/pkg/sr"
	"github.com/twmb/franz-go/pkg/sr/srfake"
	"google.golang.org/protobuf/encoding/protowire"
)

// eventSchema describes an event, and writes one without the gateway's help.
type eventSchema struct {
	id     int
	schema sr.Schema
	append func(e event, dst []byte) []byte
}

// schemas are registered with their names as subjects.
var schemas = map[string]eventSchema{
	"avro": {1, sr.Schema{Type: sr.TypeAvro, Schema: `{"type":"record","name":"Event","fields":[
		{"name":"id","type":"long"},{"name":"plan","type":"string"},{"name":"amount","type":"double"},
		{"name":"active","type":"boolean"},{"name":"note","type":"string"}]}`}, event.appendAvro},
	"protobuf": {2, sr.Schema{Type: sr.TypeProtobuf, Schema: `syntax = "proto3";
		message Event { int64 id = 1; string plan = 2; double amount = 3; bool active = 4; string note = 5; }`}, event.appendProtobuf},
	"json-schema": {3, sr.Schema{Type: sr.TypeJSON, Schema: `{"type":"object","required":["id","plan"],"properties":{
		"id":{"type":"integer"},"plan":{"type":"string"},"amount":{"type":"number"},
		"active":{"type":"boolean"},"note":{"type":"string"}}}`}, event.appendJSON},
}

func newRegistry() *srfake.Registry {
	registry := srfake.New()
	for subject, s := range schemas {
		registry.SeedSchema(subject, 1, s.id, s.schema)
	}
	return registry
}

// encode writes Confluent's wire format: a zero, the schema's id and the event.
func (s eventSchema) encode(e event) []byte {
	return s.append(e, binary.BigEndian.AppendUint32([]byte{0}, uint32(s.id)))
}

func (e event) appendAvro(dst []byte) []byte {
	text := func(dst []byte, s string) []byte { return append(binary.AppendVarint(dst, int64(len(s))), s...) }
	dst = text(binary.AppendVarint(dst, e.ID), e.Plan)
	dst = binary.LittleEndian.AppendUint64(dst, math.Float64bits(e.Amount))
	return text(append(dst, byte(protowire.EncodeBool(e.Active))), e.Note)
}

func (e event) appendProtobuf(dst []byte) []byte {
	dst = append(dst, 0) // the file's first message
	dst = protowire.AppendVarint(protowire.AppendTag(dst, 1, protowire.VarintType), uint64(e.ID))
	dst = protowire.AppendString(protowire.AppendTag(dst, 2, protowire.BytesType), e.Plan)
	dst = protowire.AppendFixed64(protowire.AppendTag(dst, 3, protowire.Fixed64Type), math.Float64bits(e.Amount))
	dst = protowire.AppendVarint(protowire.AppendTag(dst, 4, protowire.VarintType), protowire.EncodeBool(e.Active))
	return protowire.AppendString(protowire.AppendTag(dst, 5, protowire.BytesType), e.Note)
}
