package handlers

import (
	"cmp"
	"errors"

	"nullgate/internal/auth"
	"nullgate/internal/ingest"
	"nullgate/internal/problem"
	"nullgate/internal/restproxy"
	"nullgate/internal/schema"
)

// chooseSchemas has w encode its keys and values as a request describes them.
func (c *call) chooseSchemas(w *ingest.Write, key, value *restproxy.Part) (err error) {
	var keys, values bool
	for i := range w.Records {
		keys, values = keys || w.Records[i].Key != nil, values || w.Records[i].Value != nil
	}
	if keys {
		w.KeySchema, err = c.chooseSchema(&keyPart, key, w.KeySchema)
	}
	if values && err == nil {
		w.ValueSchema, err = c.chooseSchema(&valuePart, value, w.ValueSchema)
	}
	return err
}

func (c *call) chooseSchema(p *part, described *restproxy.Part, enforced *ingest.SchemaChoice) (_ *ingest.SchemaChoice, err error) {
	switch {
	case !described.Format.HasSchema() && enforced != nil:
		return nil, problem.SchemaMismatch.New("this topic's %ss must fit a schema; send them in the schema's format", p.name)
	case !described.Format.HasSchema():
		return nil, nil
	case c.server.Registry == nil:
		return nil, problem.InvalidSchema.New("the %s needs a schema, but the gateway has no --schema-registry; in v3, a missing type means a schema too", p.name)
	}
	spec := &described.Spec
	choice := &ingest.SchemaChoice{Ref: spec.Ref, Tagged: true}
	choice.Ref.Subject = cmp.Or(spec.Subject, c.topic+"-"+p.name)
	if enforced != nil {
		choice.Enforced, choice.Pinned, choice.Ref.Subject = true, enforced.Pinned, enforced.Ref.Subject
	}
	if choice.Pinned {
		choice.Ref = enforced.Ref
	} else if spec.Text != "" && spec.ID == 0 {
		if choice.Ref.ID, err = c.inlineSchema(choice.Ref.Subject, described); err != nil {
			return nil, err
		}
	}
	if described.Schema, err = choice.Resolve(c.r.Context(), c.server.Registry, 0); err == nil {
		spec.ID = described.Schema.ID
	}
	return choice, err
}

// inlineSchema returns the id of a schema sent as text, which only an admin may register.
func (c *call) inlineSchema(subject string, described *restproxy.Part) (int, error) {
	registry, schemaType, text := c.server.Registry, described.Format.SchemaType(), described.Spec.Text
	found, err := registry.Find(c.r.Context(), subject, schemaType, text)
	if errors.Is(err, problem.SchemaNotFound) {
		found, err = c.register(subject, schemaType, text)
	}
	if err != nil {
		return 0, err
	}
	return found.ID, nil
}

func (c *call) register(subject string, schemaType schema.Type, text string) (*schema.Schema, error) {
	err := c.caller.Require(auth.Admin, c.topic)
	if subject != c.topic+"-key" && subject != c.topic+"-value" { // it may be any topic's
		err = c.caller.RequireAdmin()
	}
	if err != nil {
		return nil, problem.Forbidden.New("the schema is not registered under %.255q, and registering it is not allowed: %v", subject, err)
	}
	return c.server.Registry.Register(c.r.Context(), subject, schemaType, text)
}
