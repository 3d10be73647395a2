package schema

import (
	"context"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/sr"

	"nullgate/internal/problem"
)

type inlineKey struct {
	subject  string
	source   digest
	register bool
}

// Find returns the version of the subject that has this text.
func (r *Registry) Find(ctx context.Context, subject string, t Type, text string) (*Schema, error) {
	return r.byText(ctx, subject, t, text, false)
}

// Register is Find, but adds the text as a new version if the subject lacks it.
func (r *Registry) Register(ctx context.Context, subject string, t Type, text string) (*Schema, error) {
	return r.byText(ctx, subject, t, text, true)
}

func (r *Registry) byText(ctx context.Context, subject string, t Type, text string, register bool) (*Schema, error) {
	source := sr.Schema{Schema: text}
	if err := source.Type.UnmarshalText([]byte(t)); err != nil {
		return nil, problem.InvalidSchema.New("%v", err)
	}
	if !(Ref{Subject: subject}).possible() {
		return nil, problem.InvalidSchema.New("%.80q cannot be the name of a subject", subject)
	}
	key := inlineKey{subject, digestOf(source), register}
	return r.inline.get(ctx, key, aWhile, func(ctx context.Context) (*Schema, error) { return r.loadInline(ctx, key, source) })
}

func (r *Registry) loadInline(ctx context.Context, key inlineKey, source sr.Schema) (*Schema, error) {
	what := fmt.Sprintf("such schema under subject %q", key.subject)
	found, err := complete(r.client.LookupSchema(ctx, key.subject, source))
	if err != nil {
		// Only text that the registry holds, or is about to, is worth compiling and keeping.
		if err = explain(err, what); !key.register || !errors.Is(err, problem.SchemaNotFound) {
			return nil, err
		}
	}
	missing := err != nil
	codec, err := r.codec(ctx, source)
	if err == nil {
		err = writable(codec)
	}
	if err != nil {
		return nil, err
	}
	if missing {
		if found, err = r.add(ctx, key, source); err != nil {
			return nil, explain(err, what)
		}
	}
	found.Type = source.Type // which Apicurio leaves out of this answer
	return newSchema(found, codec), nil
}

// add registers a schema, and forgets the answers that this makes wrong.
func (r *Registry) add(ctx context.Context, key inlineKey, source sr.Schema) (sr.SubjectSchema, error) {
	const registryChooses = -1
	id, err := r.client.RegisterSchema(ctx, key.subject, source, registryChooses, registryChooses)
	r.schemas.forget(Ref{ID: id})
	r.schemas.forget(Ref{Subject: key.subject})
	r.members.forget(Ref{Subject: key.subject, ID: id})
	r.inline.forget(inlineKey{subject: key.subject, source: key.source})
	if err != nil {
		return sr.SubjectSchema{}, err
	}
	// Only a look-up tells the version, and a lagging replica may not know it yet.
	if found, err := r.client.LookupSchema(ctx, key.subject, source); err == nil && found.ID == id {
		return found, nil
	}
	return complete(sr.SubjectSchema{Subject: key.subject, ID: id, Schema: source}, nil)
}
