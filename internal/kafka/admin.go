package kafka

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"nullgate/internal/problem"
	"nullgate/internal/wait"
)

// Listing is a topic in the list of all topics.
type Listing struct {
	Name       string
	Partitions int
	Internal   bool
}

// Topics lists the topics by name.
func (c *Cluster) Topics() ([]Listing, error) {
	resp, err := request[*kmsg.MetadataResponse](c, kmsg.NewPtrMetadataRequest())
	if err != nil {
		return nil, err
	}
	topics := make([]Listing, 0, len(resp.Topics))
	for _, t := range resp.Topics {
		if t.Topic != nil {
			topics = append(topics, Listing{*t.Topic, len(t.Partitions), t.IsInternal})
		}
	}
	slices.SortFunc(topics, func(a, b Listing) int { return cmp.Compare(a.Name, b.Name) })
	return topics, nil
}

// ID returns the cluster's id.
func (c *Cluster) ID() (string, error) {
	req := kmsg.NewPtrMetadataRequest()
	req.Topics = []kmsg.MetadataRequestTopic{} // none, where nil is all
	resp, err := request[*kmsg.MetadataResponse](c, req)
	if err != nil || resp.ClusterID == nil {
		return "", err
	}
	return *resp.ClusterID, nil
}

// TopicSpec describes a topic to create. Zero numbers take the broker's defaults.
type TopicSpec struct {
	Partitions        int32
	ReplicationFactor int16
	Config            map[string]string
}

// CreateTopic creates a topic, unless it exists, and waits until it can be used.
func (c *Cluster) CreateTopic(name string, spec TopicSpec) (topic *Topic, created bool, err error) {
	if err := checkName(name); err != nil {
		return nil, false, err
	}
	wanted := kmsg.CreateTopicsRequestTopic{Topic: name, NumPartitions: cmp.Or(spec.Partitions, -1), ReplicationFactor: cmp.Or(spec.ReplicationFactor, -1)}
	for setting, value := range spec.Config {
		wanted.Configs = append(wanted.Configs, kmsg.CreateTopicsRequestTopicConfig{Name: setting, Value: &value})
	}
	req := kmsg.NewPtrCreateTopicsRequest()
	req.Topics = append(req.Topics, wanted)
	resp, err := request[*kmsg.CreateTopicsResponse](c, req)
	if err != nil {
		return nil, false, err
	}
	for _, t := range resp.Topics {
		if err := refusal(t); err != nil {
			return nil, false, err
		}
		created = t.ErrorCode == 0
	}
	topic, err = c.awaitTopic(name)
	return topic, created, err
}

func refusal(t kmsg.CreateTopicsResponseTopic) error {
	err := kerr.ErrorForCode(t.ErrorCode)
	switch {
	case err == nil || errors.Is(err, kerr.TopicAlreadyExists):
		return nil
	case kerr.IsRetriable(err) || isAny(err, denials):
		return explain(err)
	case t.ErrorMessage != nil:
		err = errors.New(*t.ErrorMessage)
	}
	return problem.InvalidTopic.New("Kafka refused to create topic %s: %v", t.Topic, err)
}

// awaitTopic waits for the news of a topic to reach the brokers.
func (c *Cluster) awaitTopic(name string) (*Topic, error) {
	for deadline := time.Now().Add(requestTimeout); ; {
		topic, err := c.catalog.reload(name)
		led := err == nil && !slices.ContainsFunc(topic.Partitions, func(p Partition) bool { return p.Leader < 0 })
		if led || time.Now().After(deadline) || !wait.For(c.ctx, 25*time.Millisecond) {
			return topic, err
		}
	}
}

// Settings returns a topic's settings by name. It is empty if the gateway's
// user, who may be allowed to write to the topic, is not allowed to see them.
func (c *Cluster) Settings(topic string) (map[string]string, error) {
	req := kmsg.NewPtrDescribeConfigsRequest()
	req.Resources = []kmsg.DescribeConfigsRequestResource{{ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: topic}}
	resp, err := request[*kmsg.DescribeConfigsResponse](c, req)
	if err != nil {
		return nil, err
	}
	settings := map[string]string{}
	for _, resource := range resp.Resources {
		if err := failed(resource.ErrorCode); err != nil && !errors.Is(err, problem.KafkaDenied) {
			return nil, err
		}
		for _, setting := range resource.Configs {
			if setting.Value != nil {
				settings[setting.Name] = *setting.Value
			}
		}
	}
	return settings, nil
}
