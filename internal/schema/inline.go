package schema

import (
	"context"
	"encoding/json"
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

// NameOf returns the Name of a schema that is not known to be registered. Any producer
// can send one, so it parses no more of it than it must.
func (r *Registry) NameOf(ctx context.Context, t Type, text string) (string, error) {
	const largest = 256 << 10
	source, err := sourceOf(t, text)
	if err != nil {
		return "", err
	} else if len(text) > largest {
		return "", invalid(source.Type, fmt.Errorf("it is over %d KiB, so give its subject or its id, and not a strategy", largest>>10))
	}
	return r.names.get(ctx, digestOf(source), aWhile, func(context.Context) (string, error) {
		name, err := nameOf(source)
		return fmt.Sprintf("%.*s", longestSubject+1, name), err
	})
}

func nameOf(source sr.Schema) (_ string, err error) {
	defer blameSchema(source.Type, &err)
	switch source.Type {
	case sr.TypeProtobuf:
		return firstMessageOf(source.Schema)
	case sr.TypeJSON:
		return titleOf(source.Schema), nil
	default:
		var top struct{ Type, Name, Namespace string }
		_ = json.Unmarshal([]byte(source.Schema), &top) // whatever is no object has no name
		if avroKinds[top.Type].kind != avroRecord {
			return "", nil
		}
		return fullName(top.Namespace, top.Name), nil
	}
}

func sourceOf(t Type, text string) (source sr.Schema, _ error) {
	if err := source.Type.UnmarshalText([]byte(t)); err != nil {
		return source, problem.InvalidSchema.New("%v", err)
	}
	source.Schema = text
	return source, nil
}

func (r *Registry) byText(ctx context.Context, subject string, t Type, text string, register bool) (*Schema, error) {
	source, err := sourceOf(t, text)
	if err != nil {
		return nil, err
	}
	if !(Ref{Subject: subject}).possible() {
		return nil, problem.InvalidSchema.New("%.80q cannot be the name of a subject", subject)
	}
	key := inlineKey{qualify("", subject), digestOf(source), register}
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
	s, err := r.compile(ctx, sr.SubjectSchema{Schema: source})
	if err == nil {
		err = s.Writable()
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
	return newSchema(found, s.source, s.codec), nil
}

// add registers a schema, and forgets the answers that this makes wrong.
func (r *Registry) add(ctx context.Context, key inlineKey, source sr.Schema) (sr.SubjectSchema, error) {
	const registryChooses = -1
	id, err := r.client.RegisterSchema(ctx, key.subject, source, registryChooses, registryChooses)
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
