package metrics

import (
	"fmt"
	"testing"

	"github.com/prometheus/client_golang/prometheus/testutil"
)

func TestTopicsPastTheCapShareOneSeriesAndLoseNoCount(t *testing.T) {
	m := New("")
	for i := range 3 * maxTopics {
		m.Topic(fmt.Sprint("topic-", i)).Produced.Inc()
	}
	if series, others := testutil.CollectAndCount(m.produced), testutil.ToFloat64(m.produced.WithLabelValues(otherTopics)); series != maxTopics+1 || others != 2*maxTopics {
		t.Errorf("got %d series, with %v in the shared one", series, others)
	}
}
