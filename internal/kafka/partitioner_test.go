package kafka

import (
	"encoding/json"
	"os"
	"testing"

	"nullgate/internal/record"
)

func routeKey(p Partitioner, key string, partitions int) int32 {
	router := (&Topic{Partitions: make([]Partition, partitions)}).Router(p)
	return router.Route(&record.Record{Key: append([]byte{}, key...), Partition: record.AnyPartition})
}

// The keys of the vectors are ours, and the hashes Apache Kafka's.
func TestKeysGoWhereTheJavaClientPutsThem(t *testing.T) {
	file, err := os.Open("testdata/partitioner.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	count := 0
	for vectors := json.NewDecoder(file); vectors.More(); count++ {
		var v struct {
			Key     string
			Murmur2 int32
		}
		if err := vectors.Decode(&v); err != nil {
			t.Fatal(err)
		}
		for _, partitions := range []int32{1, 7, 12, 997} {
			if got := routeKey(Murmur2, v.Key, int(partitions)); got != v.Murmur2%partitions {
				t.Errorf("%q of %d: got %d, want %d", v.Key, partitions, got, v.Murmur2%partitions)
			}
		}
	}
	if count != 40 {
		t.Errorf("read %d vectors, want 40", count)
	}
}

func TestOtherClientsPartitioners(t *testing.T) {
	// The standard check values: CRC-32 of "123456789" is 0xCBF43926. FNV-1a of "a"
	// is 0xE40C292C, which Sarama takes as a negative number.
	if got, want := routeKey(CRC32, "123456789", 997), int32(0xCBF43926%997); got != want {
		t.Errorf("crc32: got %d, want %d", got, want)
	}
	if got, want := routeKey(FNV1a, "a", 997), int32((1<<32-0xE40C292C)%997); got != want {
		t.Errorf("fnv1a: got %d, want %d", got, want)
	}
}
