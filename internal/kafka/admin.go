package kafka

import (
	"cmp"
	"context"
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
	Name       string `json:"name"`
	Partitions int    `json:"partitions"`
	Internal   bool   `json:"-"`
}

// Topics lists the topics by name.
func (c *Cluster) Topics(ctx context.Context) ([]Listing, error) {
	resp, err := c.metadata(ctx, nil)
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
func (c *Cluster) ID(ctx context.Context) (string, error) {
	resp, err := c.metadata(ctx, []string{})
	if err != nil || resp.ClusterID == nil {
		return "", err
	}
	return *resp.ClusterID, nil
}

// BrokerCount returns how many brokers are up.
func (c *Cluster) BrokerCount(ctx context.Context) (int, error) {
	resp, err := c.metadata(ctx, []string{})
	if err != nil {
		return 0, err
	}
	return len(resp.Brokers), nil
}

// TopicSpec describes a topic to create. Zero numbers take the broker's defaults.
type TopicSpec struct {
	Partitions        int32
	ReplicationFactor int16
	Config            map[string]string
}

// CreateTopic creates a topic, unless it exists, and waits until it can be used.
func (c *Cluster) CreateTopic(ctx context.Context, name string, spec TopicSpec) (topic *Topic, created bool, err error) {
	if err := CheckName(name); err != nil {
		return nil, false, err
	}
	config := map[string]*string{}
	for setting, value := range spec.Config {
		config[setting] = &value
	}
	created, err = detach(ctx, c, func(ctx context.Context) (bool, error) {
		resp, err := c.admin.CreateTopic(ctx, cmp.Or(spec.Partitions, -1), cmp.Or(spec.ReplicationFactor, -1), config, name)
		switch {
		case errors.Is(err, kerr.TopicAlreadyExists):
			return false, nil
		case resp.Err == nil || kerr.IsRetriable(err) || isAny(err, denials):
			return err == nil, err
		}
		return false, problem.InvalidTopic.New("Kafka refused to create topic %s: %s", name, cmp.Or(resp.ErrMessage, err.Error()))
	})
	if err != nil {
		return nil, false, err
	}
	topic, err = c.awaitTopic(ctx, name)
	return topic, created, err
}

// EnsureTopic is CreateTopic that refuses a topic which exists with other settings.
func (c *Cluster) EnsureTopic(ctx context.Context, name string, spec TopicSpec) (created bool, _ error) {
	topic, created, err := c.CreateTopic(ctx, name, spec)
	if err != nil || created {
		return created, err
	}
	if n := len(topic.Partitions); spec.Partitions != 0 && int(spec.Partitions) != n {
		return false, problem.TopicExists.New("topic %s exists already, with %d partitions; the gateway does not alter topics", name, n)
	}
	settings, err := c.settings(ctx, name)
	for setting, value := range spec.Config {
		if err == nil && settings.all == nil {
			err = problem.TopicExists.New("topic %s exists already, and Kafka does not let the gateway see whether its settings are those asked for", name)
		} else if err == nil && settings.all[setting] != value {
			err = problem.TopicExists.New("topic %s exists already, and its %.100s is %q; the gateway does not alter topics", name, setting, settings.all[setting])
		}
	}
	return false, err
}

// creationTimeout is long enough for brokers to open the logs of thousands of partitions.
const creationTimeout = 30 * time.Second

// awaitTopic waits for the news of a topic to reach the brokers.
func (c *Cluster) awaitTopic(ctx context.Context, name string) (*Topic, error) {
	for deadline := time.Now().Add(creationTimeout); ; {
		topic, err := c.catalog.reload(ctx, name)
		led := err == nil && !slices.ContainsFunc(topic.Partitions, func(p Partition) bool { return p.Leader < 0 })
		if led { // a leader is named a moment before it serves
			_, starting := c.listOffsets(ctx, topic, topic.AllPartitions(), listLatest, uncommitted)
			led = !errors.Is(starting, problem.KafkaUnavailable)
		}
		if led || errors.Is(err, problem.KafkaDenied) || time.Now().After(deadline) || !wait.For(ctx, 25*time.Millisecond) {
			return topic, err
		}
	}
}

// topicSettings are a topic's settings by name: all, and those set on the topic itself.
type topicSettings struct{ all, own map[string]string }

// settings has none if the cluster does not tell them, or not to the gateway's
// user, who may be allowed to write all the same.
func (c *Cluster) settings(ctx context.Context, topic string) (topicSettings, error) {
	described, err := c.describeConfigs(ctx, topic)
	if err != nil || described.ErrorCode != 0 {
		return topicSettings{}, err
	}
	settings := topicSettings{map[string]string{}, map[string]string{}}
	for _, setting := range described.Configs {
		if setting.Value != nil {
			settings.all[setting.Name] = *setting.Value
			if setting.Source == kmsg.ConfigSourceDynamicTopicConfig {
				settings.own[setting.Name] = *setting.Value
			}
		}
	}
	return settings, nil
}

// describeConfigs leaves a refusal that lasts in the answer's error code.
func (c *Cluster) describeConfigs(ctx context.Context, topic string) (kmsg.DescribeConfigsResponseResource, error) {
	return askAny(ctx, c, func(ctx context.Context, broker kmsg.Requestor) (described kmsg.DescribeConfigsResponseResource, _ error) {
		req := kmsg.NewPtrDescribeConfigsRequest()
		req.Resources = []kmsg.DescribeConfigsRequestResource{{ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: topic}}
		resp, err := req.RequestWith(ctx, broker)
		if isTooOld(err) {
			described.ErrorCode = kerr.UnsupportedVersion.Code
			return described, nil
		} else if err != nil || len(resp.Resources) == 0 {
			return described, err
		}
		if err := kerr.ErrorForCode(resp.Resources[0].ErrorCode); kerr.IsRetriable(err) {
			return described, err
		}
		return resp.Resources[0], nil
	})
}
