package main

import (
	"fmt"
	"io"
	"net/http"
	"strconv"
	"sync"
)

// broadcaster is the least that net/http needs to send each posted body to every
// SSE stream, and to resume one. There is no Kafka behind it.
type broadcaster struct {
	mu     sync.RWMutex
	events [][]byte
	posted chan struct{} // closed by the next post
}

func newBroadcaster() http.Handler {
	b := &broadcaster{posted: make(chan struct{})}
	mux := http.NewServeMux()
	mux.HandleFunc("POST /", b.post)
	mux.HandleFunc("GET /", b.stream)
	return mux
}

func (b *broadcaster) post(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.events = append(b.events, fmt.Appendf(nil, "id: %d\ndata: %s\n\n", len(b.events)+1, body))
	close(b.posted)
	b.posted = make(chan struct{})
}

func (b *broadcaster) now() ([][]byte, <-chan struct{}) {
	b.mu.RLock()
	defer b.mu.RUnlock()
	return b.events, b.posted
}

func (b *broadcaster) stream(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "text/event-stream")
	events, posted := b.now()
	sent, err := strconv.Atoi(r.Header.Get("Last-Event-ID"))
	if err != nil {
		sent = len(events)
	}
	for {
		for ; sent < len(events); sent++ {
			_, _ = w.Write(events[sent]) // a failure ends the request's context
		}
		w.(http.Flusher).Flush()
		select {
		case <-posted:
			events, posted = b.now()
		case <-r.Context().Done():
			return
		}
	}
}
