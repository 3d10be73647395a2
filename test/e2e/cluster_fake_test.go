//go:build !kafka

package e2e

import (
	"strings"

	"github.com/twmb/franz-go/pkg/kfake"
)

const realKafka = false

func startCluster() (stop func(), _ error) {
	cluster, err := kfake.NewCluster(kfake.DefaultNumPartitions(1))
	if err != nil {
		return nil, err
	}
	brokers = strings.Join(cluster.ListenAddrs(), ",")
	return cluster.Close, nil
}
