package dial

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strconv"
	"sync"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// Check logs in to every seed, and then to every broker at the address that it
// advertises. The error has a line, already explained, for each that failed.
// Each of the two rounds takes at most ten seconds.
func Check(ctx context.Context, client *kgo.Client) error {
	addrs, _ := client.OptValue(kgo.SeedBrokers).([]string)
	var seeds []target
	for i, seed := range client.SeedBrokers() {
		seeds = append(seeds, target{seed, "cannot use the broker at " + addrs[i]})
	}
	cluster, err := reach(ctx, seeds)
	if err != nil {
		return err
	}
	var brokers []target
	for _, b := range cluster.Brokers {
		addr := net.JoinHostPort(b.Host, strconv.Itoa(int(b.Port)))
		brokers = append(brokers, target{client.Broker(int(b.NodeID)),
			fmt.Sprintf("broker %d advertises %s (its advertised.listeners), which is unreachable from here", b.NodeID, addr)})
	}
	_, err = reach(ctx, brokers)
	return err
}

type target struct {
	broker  *kgo.Broker
	failure string
}

// reach asks all the targets at once for the list of brokers, which, unlike
// ApiVersions, they give only after a login.
func reach(ctx context.Context, targets []target) (*kmsg.MetadataResponse, error) {
	if len(targets) == 0 {
		return nil, errors.New("the cluster lists no brokers; it may still be starting")
	}
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	answers, errs := make([]*kmsg.MetadataResponse, len(targets)), make([]error, len(targets))
	var asking sync.WaitGroup
	for i, t := range targets {
		asking.Go(func() {
			request := kmsg.NewPtrMetadataRequest()
			request.Topics = []kmsg.MetadataRequestTopic{} // Nil would mean all.
			var err error
			if answers[i], err = request.RequestWith(ctx, t.broker); err != nil {
				errs[i] = fmt.Errorf("%s: %s", t.failure, Explain(err))
			}
		})
	}
	asking.Wait()
	if err := errors.Join(errs...); err != nil {
		return nil, settingError{err}
	}
	return answers[0], nil
}
