package auth

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/go-jose/go-jose/v4/json"

	"nullgate/internal/problem"
	"nullgate/internal/record"
)

// claimInPrefix is a claim's name, and the character that follows it, if that can delimit it.
var claimInPrefix = regexp.MustCompile(`\$\{claims\.([^{}]+)\}([^\pL\pN$]?)`)

var misspeltClaim = regexp.MustCompile(`\$\{|[${]claims?\.`)

func (g Grant) validatePrefix(forTokens bool) error {
	prefix := *g.KeyPrefix
	switch {
	case prefix == "":
		return errors.New("it is empty; to allow every key, leave it out")
	case slices.Contains(g.Actions, Admin) || g.Groups != nil:
		return errors.New("admin and groups concern the whole topic, so a grant that is confined to some keys cannot have them")
	case strings.HasSuffix(prefix, "*"):
		return fmt.Errorf("%q is the start of a key and not a glob; leave the * out", prefix)
	case misspeltClaim.MatchString(claimInPrefix.ReplaceAllString(prefix, "")):
		return fmt.Errorf("%q names something that is not a claim; write ${claims.NAME}", prefix)
	}
	for _, claim := range claimInPrefix.FindAllStringSubmatch(prefix, -1) {
		if !forTokens {
			return errors.New("only a token has claims; here, write the prefix as plain text")
		} else if claim[2] == "" {
			return fmt.Errorf("a character such as / must follow ${claims.%s}, or the tenant ab would also have the keys of abc", claim[1])
		}
	}
	return nil
}

// forClaims fills a token's claims into the prefix of one of an entry's grants. It names a claim that cannot stand there.
func (g Grant) forClaims(entry Claim, claims map[string]json.RawMessage) (_ Grant, unusable string) {
	if g.KeyPrefix == nil {
		return g, ""
	}
	var tenant []string
	g.KeyPrefix = new(claimInPrefix.ReplaceAllStringFunc(*g.KeyPrefix, func(mention string) string {
		parts, value := claimInPrefix.FindStringSubmatch(mention), ""
		// The decoder makes the same character of all that is not Unicode.
		if json.Unmarshal(claimOf(claims, parts[1]), &value) != nil || value == "" || strings.ContainsAny(value, parts[2]+"\uFFFD") {
			unusable = parts[1]
		}
		tenant = append(tenant, parts[1], value)
		return value + parts[2]
	}))
	if tenant == nil { // the prefix is plain text, so it is the entry that tells tenants apart
		tenant = []string{entry.Claim, entry.Value}
	}
	g.tenant = fmt.Sprintf("%q", tenant)
	return g, unusable
}

// NameOn is Name, with the claims that confine a token on a topic, since one subject may act for several
// tenants. The prefixes themselves are left out, so that it stays the same when an operator changes them.
func (c *Caller) NameOn(topic string) string {
	var tenants []string
	for _, g := range c.grants {
		if g.tenant != "" && (g.allows(Produce, topic) || g.allows(Delete, topic)) {
			tenants = append(tenants, g.tenant)
		}
	}
	if tenants == nil {
		return c.name
	}
	slices.Sort(tenants)
	return fmt.Sprintf("%q%s", c.name, slices.Compact(tenants))
}

// Scope returns the keys of a topic to which the caller may do any of some actions.
func (c *Caller) Scope(topic string, some ...Action) record.KeyScope {
	scope := record.KeyScope{}
	for _, g := range c.grants {
		if !slices.ContainsFunc(some, func(a Action) bool { return g.allows(a, topic) }) {
			continue
		} else if g.KeyPrefix == nil {
			return nil
		}
		scope = append(scope, *g.KeyPrefix)
	}
	slices.Sort(scope)
	return slices.Compact(scope)
}

// OutOfScope is the problem of a key that Scope does not have.
func (c *Caller) OutOfScope(a Action, topic string) *problem.Problem {
	return problem.Forbidden.New("the grants of %s allow %s on topic %q only for keys that begin with one of %q", c.name, a, topic, c.Scope(topic, a))
}
