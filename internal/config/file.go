package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path"

	"go.yaml.in/yaml/v3"

	"nullgate/internal/auth"
)

// File is the YAML file of --config.
type File struct {
	Topics []TopicRule          `yaml:"topics"`
	Auth   auth.Config          `yaml:"auth"`
	Flags  map[string]yaml.Node `yaml:",inline"`
}

// ReadFile parses a settings file.
func ReadFile(name string) (*File, error) {
	text, err := os.ReadFile(name)
	if err != nil {
		return nil, fmt.Errorf("--config: %w", err)
	}
	var file File
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	decoder.KnownFields(true)
	if err := decoder.Decode(&file); err != nil && !errors.Is(err, io.EOF) {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	var more any
	if err := decoder.Decode(&more); more != nil || err != nil && !errors.Is(err, io.EOF) {
		return nil, fmt.Errorf("%s: settings follow a --- line, where they would be ignored; keep them in one document", name)
	}
	return &file, nil
}

// TopicRule gives request parameters other defaults on some topics.
type TopicRule struct {
	// Name is a glob.
	Name     string
	Defaults map[string]string
}

// UnmarshalYAML takes each value as the text that was typed, so that
// `null.marker: NULL` is a marker and not YAML's null.
func (r *TopicRule) UnmarshalYAML(node *yaml.Node) error {
	var values map[string]yaml.Node
	if err := node.Decode(&values); err != nil {
		return err
	}
	r.Defaults = map[string]string{}
	for name, value := range values {
		if value.Kind != yaml.ScalarNode || value.Value == "" && value.Style == 0 {
			return fmt.Errorf(`line %d: %s needs one value; put punctuation or nothing in quotes, as in "|" or ""`, value.Line, name)
		}
		r.Defaults[name] = value.Value
	}
	r.Name = r.Defaults["name"]
	delete(r.Defaults, "name")
	if _, err := path.Match(r.Name, ""); err != nil || r.Name == "" {
		return fmt.Errorf(`line %d: each entry of topics needs a name, which is a glob such as "orders.*"`, node.Line)
	}
	return nil
}

// Matches reports whether the rule is for a topic.
func (r *TopicRule) Matches(topic string) bool {
	matches, _ := path.Match(r.Name, topic)
	return matches
}
