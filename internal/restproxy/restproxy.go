// Package restproxy speaks the produce API of Confluent REST Proxy, v2 and v3,
// and Strimzi Bridge's additions to it: its bodies, its replies and its codes.
package restproxy

import (
	"cmp"

	"nullgate/internal/codec"
	"nullgate/internal/problem"
	"nullgate/internal/schema"
)

// Format is how a key or a value is written in a request.
type Format string

// The formats, by their names in v3. Those of schemas are the others.
const (
	Binary Format = "BINARY"
	String Format = "STRING"
	JSON   Format = "JSON"

	Avro       Format = "AVRO"
	JSONSchema Format = "JSONSCHEMA"
	Protobuf   Format = "PROTOBUF"
	// AnySchema is a v3 part with no type: whatever is registered.
	AnySchema Format = ""
)

var schemaTypes = map[Format]schema.Type{Avro: schema.Avro, JSONSchema: schema.JSONSchema, Protobuf: schema.Protobuf}

// HasSchema reports whether data in this format is JSON for a schema to encode.
func (f Format) HasSchema() bool { return f != Binary && f != String && f != JSON }

// SchemaType is the registry's name for the format.
func (f Format) SchemaType() schema.Type { return schemaTypes[f] }

// read returns the bytes of the next value.
func (f Format) read(s *codec.Scanner, what string) []byte {
	switch {
	case s.SkipNull():
		return nil
	case f == Binary:
		return s.Binary(what)
	case f == String:
		return s.Unquoted(what)
	}
	raw := s.Text()
	if f == JSON && s.Fault == nil {
		return reserialize(raw)
	}
	return raw
}

// SchemaSpec is what a request says of a key's or a value's schema.
type SchemaSpec struct {
	schema.Ref
	// Text is a schema sent inline.
	Text string
}

func optionalCount(s *codec.Scanner, what string) int {
	if s.SkipNull() {
		return 0
	}
	return int(s.Count(what, 32))
}

func optionalText(s *codec.Scanner, what string) string {
	if s.SkipNull() {
		return ""
	}
	return string(s.Unquoted(what))
}

// Error is a failure in REST Proxy's shape.
type Error struct {
	Code    int    `json:"error_code"`
	Message string `json:"message"`
}

var errorCodes = map[problem.Kind]int{
	problem.Unauthenticated: 40101, problem.Forbidden: 40301, problem.KafkaDenied: 40301, problem.TopicNotFound: 40401,
	problem.SchemaMismatch: 42203, problem.InvalidSchema: 42205, problem.RecordRejected: 42206,
	problem.ProduceFailed: 50002, problem.ProduceTimeout: 50003, problem.KafkaUnavailable: 50003,
}

// ErrorOf returns p with REST Proxy's code for it, or else its status.
func ErrorOf(p *problem.Problem) Error {
	own, _ := p.Members["error_code"].(int)
	return Error{cmp.Or(own, errorCodes[p.Kind], p.Status), p.Detail}
}
