package handlers

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"nullgate/internal/codec"
	"nullgate/internal/suggest"
)

// topicDefaults are the parameters that an operator may set for a topic.
var topicDefaults = slices.Concat(lineOptions, []string{
	"tombstones", "partitioner", "charset", "envelope", "key.field",
	keyPart.format, keyPart.subject, keyPart.version, keyPart.id,
	valuePart.format, valuePart.subject, valuePart.version, valuePart.id,
})

// checkTopicRules reads each rule as a request would, so that a mistake stops
// start-up and not the first caller.
func (s *Server) checkTopicRules() error {
	for _, rule := range s.Settings.Topics {
		if err := s.checkDefaults(rule.Defaults); err != nil {
			return fmt.Errorf("%s: topics: %s: %w", s.Settings.Config, rule.Name, err)
		}
	}
	return nil
}

func (s *Server) checkDefaults(defaults map[string]string) error {
	for _, name := range slices.Sorted(maps.Keys(defaults)) {
		if !slices.Contains(topicDefaults, name) {
			return fmt.Errorf("there is no topic setting %q%s", name, suggest.Nearest(name, topicDefaults))
		}
	}
	for _, p := range []part{keyPart, valuePart} {
		if format, ok := defaults[p.format]; ok {
			defaults[p.format] = strings.ToLower(format)
		}
		if defaults[p.subject]+defaults[p.version]+defaults[p.id] != "" && codec.Format(defaults[p.format]) != codec.Schema {
			return fmt.Errorf("a %s schema is named, but %s is not schema", p.name, p.format)
		}
	}
	c := &call{server: s, r: new(http.Request), query: query{defaults: []map[string]string{defaults}}}
	options := c.writeOptions()
	c.query.jsonFormat(&options)
	c.behavior(nil)
	if _, err := c.charset(""); err != nil {
		return err
	}
	lines := c.query.lineFormat()
	if err := lines.Validate(); err != nil {
		return err
	}
	return c.query.done()
}
