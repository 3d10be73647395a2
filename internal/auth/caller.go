package auth

import (
	"fmt"
	"slices"
	"time"

	"nullgate/internal/problem"
)

// Caller is who made a request, with the access that the settings then gave.
// It never changes, and requests with the same credential share it.
type Caller struct {
	name   string
	grants []Grant
	limits Limits
	// expires is zero for a credential that does not.
	expires time.Time
	// unusableClaim names one for whose sake a token lacks a grant.
	unusableClaim string

	auth     *Authenticator
	settings *settings // that gave it its access
	// renew looks the same credential up in other settings, without I/O.
	renew func(*settings) (*Caller, error)
}

// anonymous is every caller of a gateway without authentication.
var anonymous = &Caller{name: "anonymous", grants: []Grant{{Topics: []string{"*"}, Actions: actions}}}

// Name is "key:", "oidc:", "cert:" or "hook:" and a name or subject, or else
// "anonymous". It is never a secret.
func (c *Caller) Name() string { return c.name }

// IsAnonymous is true of every caller of a gateway without authentication.
func (c *Caller) IsAnonymous() bool { return c == anonymous }

// Current returns the caller with the access that the settings give now, or the
// problem of a credential that has been withdrawn.
func (c *Caller) Current() (*Caller, error) {
	if c == anonymous || c.settings == c.auth.current.Load() {
		return c, nil
	}
	return c.renew(c.auth.current.Load())
}

// Can reports whether the caller may do a to the topic.
func (c *Caller) Can(a Action, topic string) bool {
	return slices.ContainsFunc(c.grants, func(g Grant) bool { return g.allows(a, topic) })
}

// RequireWhole is Require of a grant that is not confined to some keys.
func (c *Caller) RequireWhole(a Action, topic string) error {
	if c.Can(a, topic) && c.Scope(topic, a) != nil {
		return c.forbidden("%s on all of topic %q", a, topic)
	}
	return c.Require(a, topic)
}

// Sees reports whether the caller may do anything to the topic.
func (c *Caller) Sees(topic string) bool {
	return slices.ContainsFunc(c.grants, func(g Grant) bool { return matchesAny(g.Topics, topic) })
}

// Require is Can, as a problem.Forbidden.
func (c *Caller) Require(a Action, topic string) error {
	if c.Can(a, topic) {
		return nil
	}
	needed := string(a)
	if a == Delete {
		needed += ", which writing a tombstone needs,"
	}
	return c.forbidden("%s on topic %q", needed, topic)
}

// RequireGroup demands one grant that allows both an action on the whole topic and the group.
func (c *Caller) RequireGroup(a Action, topic, group string) error {
	if slices.ContainsFunc(c.grants, func(g Grant) bool { return g.allowsGroup(a, topic, group) }) {
		return nil
	}
	return c.forbidden("%s on all of topic %q with group %q", a, topic, group)
}

// RequireAdmin demands admin on "*", for what shows every topic's name.
func (c *Caller) RequireAdmin() error {
	if slices.ContainsFunc(c.grants, func(g Grant) bool {
		return slices.Contains(g.Actions, Admin) && slices.Contains(g.Topics, "*")
	}) {
		return nil
	}
	return c.forbidden(`admin on every topic ("*")`)
}

func (c *Caller) forbidden(grant string, args ...any) error {
	advice := "ask the gateway's operator for one"
	if c.unusableClaim != "" {
		advice = fmt.Sprintf("one of its grants takes a key prefix from the token's claim %s, which is missing, empty, no string, or has the prefix's delimiter in it", c.unusableClaim)
	}
	return problem.Forbidden.New("%s has no grant of %s; %s", c.name, fmt.Sprintf(grant, args...), advice)
}

// expired is the problem of a credential whose time is up.
func (c *Caller) expired() error {
	return problem.Unauthenticated.New("the credential of %s expired at %s; get a new one", c.name, c.expires.UTC().Format(time.RFC3339))
}
