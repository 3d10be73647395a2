package schema

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/sr"

	"nullgate/internal/problem"
)

// Limits on a schema together with all that it refers to.
const (
	maxSchemaBytes    = 2 << 20
	maxReferences     = 200
	maxReferenceDepth = 32
)

// A reference is a schema that another one uses, under the name it has there.
type reference struct{ name, text string }

// compile compiles a source once, by however many names it is asked for.
func (r *Registry) compile(ctx context.Context, found sr.SubjectSchema) (*Schema, error) {
	source := withQualifiedReferences(found)
	key := digestOf(source)
	codec, err := r.codecs.get(ctx, key, forGood, func(ctx context.Context) (codec, error) {
		g := gatherer{registry: r, seen: map[sr.SchemaReference]bool{}}
		if err := g.gather(ctx, source, nil); err != nil {
			return nil, err
		}
		return compile(source, g.references)
	})
	if err != nil {
		return nil, err
	}
	return newSchema(found, key, codec), nil
}

// withQualifiedReferences returns a source whose references say that they are in its own context.
func withQualifiedReferences(found sr.SubjectSchema) sr.Schema {
	found.References = slices.Clone(found.References)
	for i, link := range found.References {
		found.References[i].Subject = qualify(contextOf(found.Subject), link.Subject)
	}
	return found.Schema
}

func compile(source sr.Schema, references []reference) (_ codec, err error) {
	defer blameSchema(source.Type, &err)
	switch source.Type {
	case sr.TypeProtobuf:
		return compileProtobuf(source.Schema, references)
	case sr.TypeJSON:
		return compileJSONSchema(source.Schema, references), nil
	default:
		return compileAvro(source.Schema, references)
	}
}

// blameSchema, when deferred, makes an InvalidSchema of a parser's error or its panic.
// Parsers run on a cache's goroutine, where a panic would end the process.
func blameSchema(t sr.SchemaType, err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("%v", cause)
	}
	if *err != nil {
		*err = invalid(t, *err)
	}
}

func invalid(t sr.SchemaType, cause error) error {
	return problem.InvalidSchema.New("the %s schema cannot be used: %.1000v", t, cause)
}

// A gatherer fetches a schema's references, each after those that it needs itself.
type gatherer struct {
	registry   *Registry
	seen       map[sr.SchemaReference]bool
	references []reference
	bytes      int
}

func (g *gatherer) gather(ctx context.Context, source sr.Schema, path []sr.SchemaReference) error {
	if g.bytes += len(source.Schema); g.bytes > maxSchemaBytes {
		return invalid(source.Type, fmt.Errorf("with its references it is larger than %d MiB", maxSchemaBytes>>20))
	}
	for _, link := range source.References {
		switch {
		case slices.Contains(path, link) && source.Type != sr.TypeJSON: // only $ref may go round
			return invalid(source.Type, fmt.Errorf("its references form a cycle through %q", link.Name))
		case g.seen[link]:
			continue
		case len(path) == maxReferenceDepth, len(g.seen) == maxReferences:
			return invalid(source.Type, fmt.Errorf("it has more than %d references, or they are more than %d deep", maxReferences, maxReferenceDepth))
		}
		g.seen[link] = true
		// Old records still need a version that has since been deleted.
		ref := Ref{Subject: link.Subject, Version: max(link.Version, 0)}
		found, err := g.registry.fetch(sr.WithParams(ctx, sr.ShowDeleted), ref)
		if err != nil {
			if err = explain(err, ref.String()); errors.Is(err, problem.SchemaNotFound) {
				err = invalid(source.Type, fmt.Errorf("it refers to %q, but %w", link.Name, err))
			}
			return err
		}
		if err := g.gather(ctx, withQualifiedReferences(found), append(path, link)); err != nil {
			return err
		}
		g.references = append(g.references, reference{link.Name, found.Schema.Schema})
	}
	return nil
}
