//go:build kafka

package e2e

import "nullgate/test/rig"

const realKafka = true

func startCluster() (stop func(), _ error) {
	brokers = rig.FreeAddr()
	broker, err := rig.StartKafka(scratch, brokers)
	return func() { broker.Stop() }, err
}
