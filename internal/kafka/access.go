package kafka

import (
	"cmp"
	"context"
	"errors"
	"math"

	"github.com/twmb/franz-go/pkg/kmsg"

	"nullgate/internal/problem"
)

// Access is what the cluster lets the gateway's user do with a topic. An error is
// nil if that is allowed, problem.KafkaDenied if an ACL is missing, and otherwise
// the reason why it could not be learnt.
type Access struct {
	Write, Read, DescribeConfigs error
	// Topic is the description that came on the way.
	Topic *Topic
}

var errDenied = problem.KafkaDenied.New("Kafka denies this to the gateway's own user")

// Access writes nothing. It fails if the topic is missing, or hidden from the gateway.
func (c *Cluster) Access(ctx context.Context, topic string) (Access, error) {
	bounds, err := c.Bounds(ctx, topic)
	if err != nil {
		return Access{}, err
	}
	return Access{c.askWrite(ctx, topic), c.tryRead(ctx, bounds), c.tryDescribeConfigs(ctx, topic), bounds.Topic}, nil
}

// askWrite takes the broker's word (KIP-430), since trying would store a record.
func (c *Cluster) askWrite(ctx context.Context, topic string) error {
	req := kmsg.NewPtrMetadataRequest()
	req.Topics = []kmsg.MetadataRequestTopic{{Topic: &topic}}
	req.AllowAutoTopicCreation, req.IncludeTopicAuthorizedOperations = false, true
	resp, err := askAny(ctx, c, func(ctx context.Context, broker kmsg.Requestor) (*kmsg.MetadataResponse, error) {
		return new(*req).RequestWith(ctx, broker)
	})
	switch {
	case err != nil:
		return err
	case len(resp.Topics) != 1 || resp.Topics[0].AuthorizedOperations == math.MinInt32:
		return errors.New("the cluster does not list the operations that it allows")
	case resp.Topics[0].AuthorizedOperations&(1<<kmsg.ACLOperationWrite) == 0:
		return errDenied
	}
	return nil
}

func (c *Cluster) tryRead(ctx context.Context, b *Bounds) error {
	var refusal error
	err := c.Fetch(ctx, FetchRequest{Topic: b.Topic, Leader: b.Topic.Leader(0), Positions: b.Ends[:1], MaxBytes: 1, MayBeAtEnd: true}, func(chunks []Chunk) {
		refusal = chunks[0].Err
	})
	return cmp.Or(err, refusal)
}

func (c *Cluster) tryDescribeConfigs(ctx context.Context, topic string) error {
	described, err := c.describeConfigs(ctx, topic)
	return cmp.Or(err, failed(described.ErrorCode))
}

// TryTransactions registers a transactional id, as a write would, and begins no
// transaction. It returns nil if the cluster allows that.
func (c *Cluster) TryTransactions() error {
	var id transactionalID
	defer id.discard()
	if err := c.connect(&id); err != nil {
		return noTransactions(err)
	}
	return nil
}
