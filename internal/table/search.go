package table

import (
	"context"
	"slices"
	"unsafe"

	"nullgate/internal/kafka"
	"nullgate/internal/memory"
	"nullgate/internal/record"
)

// searchedKeyCost is what a search takes for a key, beyond its bytes.
const searchedKeyCost = 192

// search is one pass over a topic for a list of keys. It needs no index, and its
// memory follows the list.
type search struct {
	log     kafka.Follower[int, location]
	numbers map[string]int // of the keys, in the list
	states  []record.KeyState
	decided [][]location // for each key, its last record in each partition
	lease   memory.Lease
	charged int
	entries int
}

// Search returns what the log holds of each of some distinct keys, as of the call,
// and the topic as it was then. Progress, if set, is told how many offsets are left.
func (s *Service) Search(ctx context.Context, name string, keys [][]byte, progress func(remaining int64)) (*kafka.Topic, []record.KeyState, error) {
	pass, err := s.newSearch(name, keys, nil, progress)
	defer pass.lease.Release()
	if err == nil {
		err = pass.catchUp(ctx, true)
	}
	if err != nil {
		return nil, nil, err
	}
	for i := range pass.states {
		decided, open := pass.lookUp(i)
		pass.states[i].Alive = appendAlive(nil, decided, open)
	}
	return pass.log.Topic(), pass.states, nil
}

// newSearch returns a search from the given positions, or from the start. Its lease must be released.
func (s *Service) newSearch(name string, keys [][]byte, from []record.Position, progress func(int64)) (*search, error) {
	pass := &search{lease: s.Budget.Lease()}
	size := 0
	for _, key := range keys {
		size += searchedKeyCost + len(key)
	}
	if err := pass.lease.Take(size); err != nil {
		return pass, err
	}
	pass.numbers, pass.states, pass.decided = make(map[string]int, len(keys)), make([]record.KeyState, len(keys)), make([][]location, len(keys))
	for i, key := range keys {
		pass.numbers[string(key)] = i
	}
	pass.log.Cluster, pass.log.Name, pass.log.From = s.Cluster, name, from
	pass.log.Note, pass.log.Decide = pass.note, pass.decide
	pass.log.Applied = func(*kafka.Chunk) error {
		if progress != nil {
			progress(pass.log.Remaining())
		}
		return pass.charge()
	}
	return pass, nil
}

func (s *search) catchUp(ctx context.Context, awaitMarkers bool) error {
	if err := s.log.CatchUp(ctx); err != nil || !awaitMarkers {
		return err
	}
	var waiting []kafka.OpenRecord[location]
	for i := range s.states {
		_, open := s.lookUp(i)
		waiting = append(waiting, open...)
	}
	return s.log.Cluster.AwaitMarkers(ctx, transactionsOf(waiting), s.log.CatchUp)
}

func (s *search) note(r *record.Record) (int, location, bool) {
	i, listed := s.numbers[string(r.Key)]
	if !listed || r.Key == nil {
		return 0, location{}, false
	}
	s.states[i].Found = true
	s.states[i].HasValue = s.states[i].HasValue || !r.IsTombstone()
	return i, location{partition: r.Partition, offset: r.Offset, tombstone: r.IsTombstone()}, true
}

func (s *search) decide(i int, r location, committed bool) {
	if !committed || !supersedes(r, s.decided[i]) {
		return
	}
	if j := slices.IndexFunc(s.decided[i], func(at location) bool { return at.partition == r.partition }); j >= 0 {
		s.decided[i][j] = r
	} else {
		s.decided[i] = append(s.decided[i], r)
		s.entries++
	}
}

func (s *search) charge() error {
	size := 2*s.entries*int(unsafe.Sizeof(location{})) + s.log.OpenBytes()
	growth := size - s.charged
	s.charged = size
	return s.lease.Take(growth)
}

// lookUp is index.lookUp, for the key with a number.
func (s *search) lookUp(i int) (decided []location, open []kafka.OpenRecord[location]) {
	return current(s.log.Start, slices.Clone(s.decided[i]), s.log.Open(i))
}
