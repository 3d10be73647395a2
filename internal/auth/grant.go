package auth

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
)

// Action is something done to a topic. None implies another.
type Action string

const (
	Produce Action = "produce" // write a value
	Delete  Action = "delete"  // write a tombstone
	Consume Action = "consume" // read records
	Admin   Action = "admin"   // create the topic, register its schemas, or reset its groups
)

var actions = []Action{Produce, Delete, Consume, Admin}

// Grant allows some actions on the topics that match any of its globs.
type Grant struct {
	Topics  []string `yaml:"topics"`
	Actions []Action `yaml:"actions"`
	// Groups are globs of the consumer groups allowed. Nil allows all.
	Groups []string `yaml:"groups"`
	// KeyPrefix confines the grant to some keys. It may name a token's claims.
	KeyPrefix *string `yaml:"key.prefix"`

	tenant string // the claims by which a token has KeyPrefix
}

// UnmarshalYAML keeps a prefix that is left blank, as by a template's unset variable, from passing for none.
func (g *Grant) UnmarshalYAML(decode func(any) error) error {
	type plain Grant
	var members map[string]any
	if err := cmp.Or(decode((*plain)(g)), decode(&members)); err != nil {
		return err
	}
	if prefix, named := members["key.prefix"]; named && prefix == nil {
		g.KeyPrefix = new("")
	}
	return nil
}

// topicGlob holds a topic name's characters and a glob's, which catches most
// regular expressions and lists written as one string.
var topicGlob = regexp.MustCompile(`^([\w.*?-]|\[\^?[\w.-]+\])+$`)

func (g Grant) validate(forTokens bool) error {
	switch {
	case len(g.Topics) == 0:
		return errors.New(`topics is missing; ["*"] means every topic`)
	case len(g.Actions) == 0:
		return fmt.Errorf("actions is missing; choose from %v", actions)
	case g.Groups != nil && !slices.Contains(g.Actions, Consume) && !slices.Contains(g.Actions, Admin):
		return errors.New("groups limits the actions consume and admin, which this grant does not have")
	case g.KeyPrefix != nil:
		if err := g.validatePrefix(forTokens); err != nil {
			return fmt.Errorf("key.prefix: %w", err)
		}
	}
	for _, action := range g.Actions {
		if !slices.Contains(actions, action) {
			return fmt.Errorf("%q is not an action; choose from %v", action, actions)
		}
	}
	for _, glob := range g.Topics {
		if !topicGlob.MatchString(glob) {
			return fmt.Errorf(`topics: %q can match no topic; write a name, or a glob such as "orders.*"`, glob)
		}
	}
	for _, glob := range slices.Concat(g.Topics, g.Groups) {
		if _, err := path.Match(glob, ""); err != nil {
			return fmt.Errorf("%q is not a glob: %w", glob, err)
		}
	}
	return nil
}

func (g Grant) allows(action Action, topic string) bool {
	return slices.Contains(g.Actions, action) && matchesAny(g.Topics, topic)
}

func (g Grant) allowsGroup(action Action, topic, group string) bool {
	return g.allows(action, topic) && g.KeyPrefix == nil && (g.Groups == nil || matchesAny(g.Groups, group))
}

func matchesAny(globs []string, name string) bool {
	return slices.ContainsFunc(globs, func(glob string) bool {
		matches, _ := path.Match(glob, name) // The globs have been validated.
		return matches || glob == "*"        // Match's star stops at a slash, which a group may have.
	})
}
