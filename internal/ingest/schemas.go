package ingest

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"unicode/utf8"

	"nullgate/internal/codec"
	"nullgate/internal/problem"
	"nullgate/internal/record"
	"nullgate/internal/schema"
)

// SchemaChoice says which schema encodes a request's keys, or its values.
type SchemaChoice struct {
	Ref schema.Ref
	// Enforced says that the operator chose the subject: nothing else gets in.
	Enforced bool
	// Pinned says that the operator chose the version too.
	Pinned bool
	// Tagged says that Avro comes in Avro's own JSON encoding.
	Tagged bool

	schemas map[int]*schema.Schema // by the id that a record named, or 0
}

// encode replaces JSON keys and values with their wire form. A null never meets
// a schema, so a batch of tombstones needs no value schema at all.
func (w *Write) encode(ctx context.Context) error {
	if w.KeySchema == nil && w.ValueSchema == nil {
		return nil
	}
	var arena []byte
	for i := range w.Records {
		r := &w.Records[i]
		var stated record.Decoded
		if r.Decoded != nil {
			stated = *r.Decoded
		}
		err := w.encodePart(ctx, w.KeySchema, "key", &r.Key, stated.Key, &arena)
		if err == nil {
			err = w.encodePart(ctx, w.ValueSchema, "value", &r.Value, stated.Value, &arena)
		}
		if errors.Is(err, problem.SchemaMismatch) || errors.Is(err, problem.SchemaNotFound) {
			return problem.From(err).At(w.Unit, r.Place)
		} else if err != nil {
			return err
		}
	}
	return nil
}

func (w *Write) encodePart(ctx context.Context, choice *SchemaChoice, part string, data *[]byte, stated record.Decoding, arena *[]byte) error {
	switch {
	case choice == nil || *data == nil:
		return nil
	case stated.Error != "" && choice.Enforced:
		return problem.SchemaMismatch.New("this topic's %[1]ss must fit a schema, so %[1]s_base64 is not taken; send the %[1]s as JSON", part)
	case stated.Error != "": // it came as bytes
		return nil
	}
	const block = 64 << 10
	if need := len(*data) + 64; cap(*arena) < need {
		*arena = make([]byte, 0, max(need, min(block, need*len(w.Records))))
	}
	encode := choice.encode
	if part == "key" {
		encode = choice.EncodeKey
	}
	wire, err := encode(ctx, w.service.Registry, stated.SchemaID, *arena, *data)
	if errors.Is(err, problem.SchemaMismatch) {
		mismatch := *problem.From(err)
		mismatch.Detail = part + ": " + mismatch.Detail
		return &mismatch
	} else if err != nil {
		return err
	}
	*data, *arena = slices.Clip(wire), wire[len(wire):]
	return w.lease.Take(len(wire))
}

// EncodeKey is encode for keys, where text that does not fit as JSON is tried as
// a string: in a URL or a line, nobody would put quotes around one.
func (c *SchemaChoice) EncodeKey(ctx context.Context, registry *schema.Registry, id int, dst, key []byte) ([]byte, error) {
	wire, err := c.encode(ctx, registry, id, dst, key)
	if errors.Is(err, problem.SchemaMismatch) && !bytes.HasPrefix(key, []byte(`"`)) && utf8.Valid(key) {
		if wire, err := c.encode(ctx, registry, id, dst, codec.AppendString(nil, key)); err == nil {
			return wire, nil
		}
	}
	return wire, err
}

// encode appends the wire form of JSON data, in the schema with the given id
// or, if that is 0, in the one chosen.
func (c *SchemaChoice) encode(ctx context.Context, registry *schema.Registry, id int, dst, data []byte) ([]byte, error) {
	s, err := c.Resolve(ctx, registry, id)
	if err != nil {
		return nil, err
	}
	if c.Tagged {
		return s.EncodeTagged(dst, data)
	}
	return s.Encode(dst, data)
}

// Resolve looks each schema up once, so that "latest" is one version throughout a request.
func (c *SchemaChoice) Resolve(ctx context.Context, registry *schema.Registry, id int) (*schema.Schema, error) {
	if s := c.schemas[id]; s != nil {
		return s, nil
	}
	ref := c.Ref
	if id != 0 && !c.Pinned {
		ref.ID = id
	}
	s, err := registry.Lookup(ctx, ref)
	if err != nil {
		return nil, err
	}
	if c.Enforced && !c.Pinned && ref.ID != 0 {
		if held, err := registry.Holds(ctx, ref.Subject, ref.ID); err != nil {
			return nil, err
		} else if !held {
			return nil, problem.SchemaMismatch.New("schema %d is not a version of subject %q, which this topic is bound to", ref.ID, ref.Subject)
		}
	}
	if c.schemas == nil {
		c.schemas = map[int]*schema.Schema{}
	}
	c.schemas[id] = s
	return s, nil
}
