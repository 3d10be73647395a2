//go:build kafka

package restproxy

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"nullgate/test/rig"
)

func TestJacksonAgrees(t *testing.T) {
	random := rand.New(rand.NewPCG(8, 10))
	texts := slices.Collect(maps.Keys(jacksonForms))
	for range 2000 {
		runes := []rune{random.Int32N(0x80), random.Int32N(0xD800), 0x10000 + random.Int32N(0x10000)}
		quoted, _ := json.Marshal(string(runes[:random.IntN(4)]))
		texts = append(texts, fmt.Sprintf(`{%s: [%.*f, %d.%03de%d, %d]}`, quoted, 1+random.IntN(8), random.Float64()*math.Pow10(random.IntN(9)), random.IntN(2000)-1000, random.IntN(1000), random.IntN(20)-10, random.Int64()))
	}
	java := rig.Java("testdata/Reserialize.java")
	java.Stdin = strings.NewReader(strings.Join(texts, "\n"))
	out, err := java.Output()
	wants := strings.Split(strings.TrimSuffix(string(out), "\n"), "\n")
	if err != nil || len(wants) != len(texts) {
		t.Fatalf("Jackson wrote %d lines of %d: %v", len(wants), len(texts), err)
	}
	for i, text := range texts {
		if got := string(reserialize([]byte(text))); got != wants[i] {
			t.Errorf("%s: got %s, want %s", text, got, wants[i])
		}
	}
}
