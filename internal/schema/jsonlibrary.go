package schema

import (
	"errors"
	"fmt"
	"regexp"
	"runtime"
	"time"

	"github.com/dlclark/regexp2"
	"github.com/santhosh-tekuri/jsonschema/v6"
)

// A jsonValidator is the library's validator, with limits. The library has none, and tries every
// alternative in full, so its time and its list of errors can double with each level of a value.
// Its hooks cannot tell one call from another, so each goroutine needs a validator of its own.
type jsonValidator struct {
	compiler *jsonschema.Compiler
	own      map[*jsonschema.Schema]*jsonschema.Schema // its copy of each part of the schema

	steps    int           // left for this call
	matching time.Duration // left for this conversion's backtracking patterns
}

// jsonValidators lends out one schema's validators, and compiles each when it is first needed.
type jsonValidators struct {
	source jsonSource
	idle   chan *jsonValidator // nil stands for one that is yet to be made
}

func newJSONValidators(source jsonSource) *jsonValidators {
	pool := &jsonValidators{source, make(chan *jsonValidator, runtime.GOMAXPROCS(0))}
	for range cap(pool.idle) {
		pool.idle <- nil
	}
	return pool
}

// take waits for a validator with which to check so many bytes. It must be put back in idle.
func (pool *jsonValidators) take(size int) *jsonValidator {
	v := <-pool.idle
	if v == nil {
		v = &jsonValidator{own: map[*jsonschema.Schema]*jsonschema.Schema{}}
		v.compiler = pool.source.compiler(&v.matching)
		v.compiler.AssertVocabs()
		v.compiler.RegisterVocabulary(&jsonschema.Vocabulary{URL: "urn:nullgate:steps", Compile: v.stepCounter})
	}
	v.matching = patternTimeout + time.Duration(size)*patternTimePerByte
	return v
}

// checkAborted is a panic that ends a check. Under "not", a mere failure would let the value in.
type checkAborted struct{ error }

var errTooManySteps = errors.New("too many of the schema's alternatives had to be tried; send a smaller value, or one that is less deeply nested")

// validate checks a value, whose text has the given size, against a part of the schema.
// It returns the steps that this took.
func (v *jsonValidator) validate(part *jsonschema.Schema, value any, size int) (steps int, err error) {
	own := v.own[part]
	if own == nil {
		if own, err = v.compiler.Compile(part.Location); err != nil {
			panic(checkAborted{err})
		}
		v.own[part] = own
	}
	allowed := 1<<18 + 4*size // each may leave an error in memory
	v.steps = allowed
	err = own.Validate(value)
	return allowed - v.steps, err
}

// stepCounter is called for each part of the schema as it is compiled.
func (v *jsonValidator) stepCounter(_ *jsonschema.CompilerContext, part map[string]any) (jsonschema.SchemaExt, error) {
	counter := stepCounter{v, 1}
	for _, keyword := range []string{"allOf", "anyOf", "oneOf"} {
		alternatives, _ := part[keyword].([]any)
		counter.steps += len(alternatives)
	}
	return counter, nil
}

// A stepCounter counts for a schema's alternatives and items too, as the library
// does not call it for one that has the wrong type or constant.
type stepCounter struct {
	validator *jsonValidator
	steps     int
}

func (c stepCounter) Validate(ctx *jsonschema.ValidatorContext, value any) {
	steps := c.steps
	switch value := value.(type) {
	case []any:
		steps += len(value)
	case map[string]any:
		steps += len(value)
	case string:
		steps += len(value) / 64 // for a pattern's time
	}
	c.validator.steps -= steps * (1 + len(ctx.ValueLocation())/16) // each error has a copy of its path
	if c.validator.steps < 0 {
		panic(checkAborted{errTooManySteps})
	}
}

// How long one value's backtracking patterns may take.
const (
	patternTimeout     = time.Second
	patternTimePerByte = 4 * time.Microsecond
)

// compilePattern prefers Go's engine, whose time is linear. Schemas are written for Java's
// and JavaScript's, which also have \u escapes, look-around and counts above 1,000.
func compilePattern(pattern string, timeLeft *time.Duration) (jsonschema.Regexp, error) {
	if linear, err := regexp.Compile(pattern); err == nil {
		return linear, nil
	}
	re, err := regexp2.Compile(pattern, regexp2.RE2)
	if err != nil {
		return nil, err
	}
	re.MatchTimeout = patternTimeout
	return backtracking{re, timeLeft}, nil
}

type backtracking struct {
	*regexp2.Regexp
	timeLeft *time.Duration // nil outside a jsonValidator
}

func (b backtracking) MatchString(text string) bool {
	start := time.Now()
	matches, err := b.Regexp.MatchString(text)
	if b.timeLeft != nil {
		*b.timeLeft -= time.Since(start)
	}
	if err != nil || b.timeLeft != nil && *b.timeLeft < 0 {
		panic(checkAborted{fmt.Errorf("the pattern %q took more than %v on its strings", b, patternTimeout)})
	}
	return matches
}
