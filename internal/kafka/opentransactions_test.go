package kafka

import (
	"context"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"
)

func TestMarkersAreAwaitedOnlyOfADecidedTransaction(t *testing.T) {
	for state, awaited := range map[string]bool{"PrepareCommit": true, "PrepareAbort": true, "Ongoing": false} {
		broker, cluster := openFake(t)
		if err := cluster.Ping(); err != nil {
			t.Fatal(err)
		}
		open := &OpenTransaction{transactionKey: transactionKey{producer: 7}}
		var asked atomic.Int32
		broker.ControlKey(kmsg.ListTransactions.Int16(), func(req kmsg.Request) (kmsg.Response, error, bool) {
			broker.KeepControl()
			asked.Add(1)
			resp := req.ResponseKind().(*kmsg.ListTransactionsResponse)
			resp.TransactionStates = []kmsg.ListTransactionsResponseTransactionState{{TransactionalID: "id", ProducerID: open.producer, TransactionState: state}}
			return resp, nil, true
		})
		err := cluster.AwaitMarkers(t.Context(), []*OpenTransaction{open}, func(context.Context) error {
			open.ended.Store(asked.Load() > 1) // so the marker comes too late for one who gives up at the first answer
			return nil
		})
		if err != nil || open.ended.Load() != awaited {
			t.Errorf("%s: awaited is %v (%v), want %v", state, open.ended.Load(), err, awaited)
		}
	}
}
