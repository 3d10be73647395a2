package kafka

import (
	"cmp"
	"context"
	"math/rand/v2"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	// hedgeAfter is how long one broker has to answer what any could, before another is asked too.
	hedgeAfter = 150 * time.Millisecond
	mostHedges = 4
)

// askAny is detach for a question that any broker can answer. The client chooses the first, and
// so keeps its list of brokers fresh. If that one is slow or fails, others are asked one by one.
// If none answers, the error is the client's, which has had its retries.
func askAny[T any](ctx context.Context, c *Cluster, call func(context.Context, kmsg.Requestor) (T, error)) (none T, _ error) {
	type reply struct {
		from   kmsg.Requestor
		answer T
		err    error
	}
	ctx, cancel := context.WithTimeoutCause(ctx, requestTimeout, errNoBrokerAnswered)
	defer cancel()
	replies, asked, failures := make(chan reply, 1+mostHedges), 0, 0
	next := []kmsg.Requestor{c.client}
	hedge := time.NewTimer(0)
	defer hedge.Stop()
	var cause error
	for {
		select {
		case <-hedge.C:
		case r := <-replies:
			if r.err == nil {
				return r.answer, nil
			} else if failures++; r.from == c.client {
				cause = r.err
			}
		case <-ctx.Done():
			return none, cmp.Or(cause, context.Cause(ctx))
		}
		if asked == 1 {
			next = c.someBrokers(mostHedges)
		}
		if len(next) > 0 && ctx.Err() == nil {
			go func(broker kmsg.Requestor) {
				answer, err := detach(ctx, c, func(ctx context.Context) (T, error) { return call(ctx, broker) })
				replies <- reply{broker, answer, err}
			}(next[0])
			next, asked = next[1:], asked+1
			hedge.Reset(time.Duration(asked) * hedgeAfter)
		} else if failures == asked {
			return none, cmp.Or(cause, context.Cause(ctx))
		}
	}
}

var errNoBrokerAnswered = explain(context.DeadlineExceeded)

// someBrokers draws different brokers. The client would not: it has one turn for all
// its requests, so the attempts of one caller among many may all go to the same broker.
func (c *Cluster) someBrokers(most int) (some []kmsg.Requestor) {
	brokers := c.client.DiscoveredBrokers()
	if len(brokers) == 0 {
		brokers = c.client.SeedBrokers()
	}
	for _, i := range rand.Perm(len(brokers))[:min(most, len(brokers))] {
		some = append(some, brokers[i])
	}
	return some
}
