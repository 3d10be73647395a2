package handlers

import (
	"context"
	"encoding/hex"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"nullgate/internal/auth"
	"nullgate/internal/codec"
	"nullgate/internal/ingest"
	"nullgate/internal/problem"
	"nullgate/internal/stream"
	"nullgate/internal/table"
)

func hasCondition(r *http.Request) bool {
	return r.Header["If-Match"] != nil || r.Header["If-None-Match"] != nil
}

// refuseCondition is for writes that cannot honour one.
func (c *call) refuseCondition() error {
	if hasCondition(c.r) && c.r.Method != http.MethodGet && c.r.Method != http.MethodHead && !c.route.is(conditional) {
		return problem.InvalidHeader.New("If-Match and If-None-Match work only on a PUT or DELETE of one key; nothing was written")
	}
	return nil
}

// mayWriteKey needs consume for a condition, whose outcome tells of the key's value, and to keep its headers.
func mayWriteKey(action auth.Action) permit {
	return func(caller *auth.Caller, c *call) error {
		err := caller.Require(action, c.topic)
		if err == nil && (hasCondition(c.r) || keepHeaders.Get(&c.query)) {
			return caller.Require(auth.Consume, c.topic)
		}
		return err
	}
}

const entityTagSyntax = `(W/)?"[^\x00- "\x7F]*"`

var (
	oneEntityTag = regexp.MustCompile(entityTagSyntax)
	// A list may have empty elements (RFC 9110, section 5.6.1.2). One of nothing else is taken for a slip.
	entityTagList = regexp.MustCompile(`^[ \t,]*` + entityTagSyntax + `([ \t]*,[ \t,]*` + entityTagSyntax + `)*[ \t,]*$`)
)

// parseEntityTags returns the tags of a conditional header, or just *. It is nil if the header is not valid.
func parseEntityTags(header string) []string {
	if header == "*" {
		return []string{header}
	} else if !entityTagList.MatchString(header) {
		return nil
	}
	return oneEntityTag.FindAllString(header, -1)
}

// entityTags is nil if the request lacks the header.
func (c *call) entityTags(name string) []string {
	tags := parseEntityTags(c.headerList(name))
	if tags == nil && c.r.Header[name] != nil {
		c.query.Fail(problem.InvalidHeader.New("%s takes * or ETags, each with its quotes, exactly as a read gave it", name))
	}
	return tags
}

// hasVersion reports whether a read's If-None-Match names an entity tag. A header that is not valid names none.
func (c *call) hasVersion(tag string) bool {
	return c.r.Header["If-None-Match"] != nil && slices.ContainsFunc(parseEntityTags(c.headerList("If-None-Match")), func(known string) bool {
		return known == "*" || strings.TrimPrefix(known, "W/") == tag
	})
}

// condition reads If-Match and If-None-Match, as RFC 9110 has them. It is nil without either.
func (c *call) condition() ingest.Condition {
	if !hasCondition(c.r) {
		return nil
	}
	q, ifMatch, ifNoneMatch := &c.query, c.entityTags("If-Match"), c.entityTags("If-None-Match")
	where, given := partition.In(q.Request)
	q.Refuse(given && where.Tombstones != ingest.Alive, "a conditional write goes to where its key is alive, so it takes no other partition")
	query := c.newQuery()
	query.Key.Format, query.Value.Format = enforcedFormat(query.Key), enforcedFormat(query.Value)
	return func(ctx context.Context, row table.Row) (bool, error) {
		exists, err := c.server.Tables.Visible(ctx, query, row)
		matches := func(tag string) bool {
			return exists && (tag == "*" || tag == entityTag(row.Topic.ID, row.Partition, row.Offset, false) || tag == entityTag(row.Topic.ID, row.Partition, row.Offset, true))
		}
		matchesWeakly := func(tag string) bool { return matches(strings.TrimPrefix(tag, "W/")) }
		return (ifMatch == nil || slices.ContainsFunc(ifMatch, matches)) && !slices.ContainsFunc(ifNoneMatch, matchesWeakly), err
	}
}

// enforcedFormat is the one in which the operator's policy sees a part, whatever a write encodes.
func enforcedFormat(f stream.Format) codec.Format {
	if f.Enforced {
		return f.Format
	}
	return codec.Auto
}

// entityTag names one version of a key, as its bytes or as the JSON that its schema makes of them.
func entityTag(topicID [16]byte, partition int32, offset int64, decoded bool) string {
	tag := strconv.AppendInt(append(hex.AppendEncode(append(make([]byte, 0, 48), '"'), topicID[:8]), '-'), int64(partition), 10)
	tag = strconv.AppendInt(append(tag, '-'), offset, 10)
	if decoded {
		tag = append(tag, "-json"...)
	}
	return string(append(tag, '"'))
}
