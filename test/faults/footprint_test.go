//go:build kafka

package faults

// footprint is what an idle gateway holds.
type footprint struct {
	Goroutines, BrokerConnections, OtherFiles, BudgetBytes, HeapMiB int
}

func (r *run) footprint(addr string) footprint {
	// A scrape pings a broker, so it may open a connection between its counts.
	const gauge = "nullgate_kafka_connections"
	var s series
	await(r.t, "the connections stand still", func() error {
		before := scrape(r.t, addr)
		s = scrape(r.t, addr)
		return unless(before[gauge] == s[gauge] && scrape(r.t, addr)[gauge] == s[gauge], "they change")
	})
	connections := s.sum(r.t, gauge)
	return footprint{
		Goroutines: s.sum(r.t, "go_goroutines"), BrokerConnections: connections, OtherFiles: s.sum(r.t, "process_open_fds") - connections,
		BudgetBytes: s.sum(r.t, "nullgate_memory_used_bytes"), HeapMiB: s.sum(r.t, "go_memstats_heap_alloc_bytes") >> 20,
	}
}

// footprints returns the larger of the gateways' footprints, once their callers
// have left and they have no more files open than at their start.
func (r *run) footprints(cold footprint) (most footprint) {
	for _, addr := range r.network.addrs {
		var f footprint
		await(r.t, "the gateway is idle", func() error {
			f = r.footprint(addr)
			return unless(f.BudgetBytes == 0 && f.OtherFiles <= cold.OtherFiles, "it holds %+v, and started with %+v", f, cold)
		})
		most.Goroutines, most.BrokerConnections = max(most.Goroutines, f.Goroutines), max(most.BrokerConnections, f.BrokerConnections)
		most.OtherFiles, most.HeapMiB = max(most.OtherFiles, f.OtherFiles), max(most.HeapMiB, f.HeapMiB)
	}
	return most
}

// awaitFootprints waits until no gateway holds more than before. The scrapes
// make the garbage that has the heap collected.
func (r *run) awaitFootprints(before footprint) {
	const heapSlackMiB = 16
	for i, addr := range r.network.addrs {
		var f footprint
		await(r.t, "the gateway has let go of everything", func() error {
			f = r.footprint(addr)
			return unless(f.Goroutines <= before.Goroutines && f.BrokerConnections <= before.BrokerConnections && f.OtherFiles <= before.OtherFiles &&
				f.BudgetBytes == 0 && f.HeapMiB <= before.HeapMiB+heapSlackMiB, "it holds %+v, and began with %+v", f, before)
		})
		r.t.Logf("gateway %d began with %+v and ends with %+v", i, before, f)
	}
}
