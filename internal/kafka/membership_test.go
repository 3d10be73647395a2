package kafka

import (
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
)

func TestLeavingDoesNotWaitForARebalance(t *testing.T) {
	broker, cluster := openFake(t)
	joining, left := make(chan struct{}, 1), make(chan struct{})
	broker.ControlKey(int16(kmsg.JoinGroup), func(kmsg.Request) (kmsg.Response, error, bool) {
		joining <- struct{}{}
		broker.DropControl()
		broker.SleepControl(func() { <-t.Context().Done() }) // as while it waits for a dead member
		return nil, nil, false
	})
	member := cluster.Join("workers", "log", func() {})
	<-joining
	go func() {
		member.Leave()
		close(left)
	}()
	select {
	case <-left:
	case <-time.After(sessionTimeout + requestTimeout): // soon after, the client gives the join up by itself
		t.Error("Leave waits for the coordinator")
	}
}
