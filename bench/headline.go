package main

// bulkCallers is how many connections post batches at once.
const bulkCallers = 16

var (
	sink       = topicSpec{Use: written}
	tombstoned = topicSpec{Use: scanned, Shape: shape{Tombstones: true}}

	oneRecord = write{format: objectBody, batch: 1, callers: 64}
)

func bulk(format bodyFormat) write { return write{format: format, batch: 1000, callers: bulkCallers} }

// playing is the contender that this binary is in a role.
func playing(name string, t topicSpec, w work) contender {
	return contender{name, program{role: role{Name: name}}, t, w}
}

// nullgate is the gateway with default settings. A variant tells several apart.
func nullgate(variant string, t topicSpec, w work) contender {
	c := contender{name: "gateway", topic: t, work: w}
	if variant != "" {
		c.name += ", " + variant
	}
	return c
}

func (c contender) as(p program) contender {
	c.program = p
	return c
}

func nativeProducer(t topicSpec, like write) contender {
	return contender{"native", program{role: role{Name: producerRole, Batch: like.batch, Callers: like.callers}}, t, nativeWork{}}
}

func nativeConsumer(t topicSpec) contender {
	return contender{"native", program{role: role{Name: consumerRole}}, t, nativeWork{}}
}

// race sets the gateway between a limit and the baseline.
func race(name, about string, limit contender, w work) scenario {
	return scenario{
		name: "headline/" + name, about: about,
		contenders: []contender{limit, nullgate("", limit.topic, w), playing(baselineRole, limit.topic, w)},
		ratios: []ratio{
			{metric: rate, of: "gateway", against: limit.name},
			{metric: rate, of: "gateway", against: baselineRole},
		},
	}
}

func headline() []scenario {
	producer, consumer := nativeProducer(sink, bulk(lineBody)), nativeConsumer(tombstoned)
	alone := write{format: objectBody, batch: 1, callers: 1}
	lone := race("lone-record", "1 record a request, 1 connection", playing(emptyRole, sink, alone), alone)
	lone.ratios = []ratio{{metric: p50, of: "gateway", against: baselineRole}}
	return []scenario{
		race("lines", "1,000 lines a request", producer, bulk(lineBody)),
		race("json", "1,000 JSON records a request", producer, bulk(arrayBody)),
		race("ndjson", "1,000 NDJSON records a request", producer, bulk(ndjsonBody)),
		race("one-record", "1 record a request, 64 connections", playing(emptyRole, sink, oneRecord), oneRecord),
		lone,
		race("stream-ndjson", "One NDJSON stream, a tenth tombstones", consumer, read{}),
		race("stream-sse", "One SSE stream, with its ids", consumer, read{format: "sse"}),
		liveStreams(),
	}
}

func liveStreams() scenario {
	topic, crowd := topicSpec{Use: live}, fanOut{streams: 10_000}
	single := nullgate("1 stream", topic, fanOut{streams: 1})
	return scenario{
		name: "headline/live-streams", about: "Deliveries to 10,000 live SSE streams", fresh: true,
		contenders: []contender{playing(broadcasterRole, topic, crowd), nullgate("", topic, crowd), single},
		ratios: []ratio{
			{metric: rate, of: "gateway", against: broadcasterRole},
			{metric: brokerConnections, of: "gateway", against: single.name},
			{metric: fetches, of: "gateway", against: single.name},
			{metric: reconnection, of: "gateway", against: broadcasterRole},
		},
	}
}
