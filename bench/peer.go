package main

import "fmt"

// peerScenarios post the same REST Proxy v2 bodies to the gateway and to another, which runs at addr.
func peerScenarios(addr string) (scenarios []scenario) {
	if addr == "" {
		return nil
	}
	for _, w := range []write{bulk(v2Body), {format: v2Body, batch: 1, callers: 64}, {format: v2Body, batch: 1, callers: 1}} {
		scenarios = append(scenarios, scenario{
			name:       fmt.Sprintf("peer/%d-by-%d", w.batch, w.callers),
			about:      fmt.Sprintf("REST Proxy v2 JSON. Records a request: %d. Connections: %d", w.batch, w.callers),
			contenders: []contender{nullgate("", sink, w), {"peer", program{runsAt: addr}, sink, w}},
			ratios:     []ratio{{metric: rate, of: "gateway", against: "peer"}},
		})
	}
	return scenarios
}
