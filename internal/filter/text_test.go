package filter

import (
	"bytes"
	"math/rand/v2"
	"testing"
)

func TestTextIsFoundAsInItsLowerCase(t *testing.T) {
	random, alphabet := rand.New(rand.NewPCG(1, 2)), []string{"@", "A", "Z", "[", "`", "a", "z", "{", "\x00", "\x7F", "İ", "É", "\xFF"}
	word := func(most, letters int) (text []byte) {
		for range random.IntN(most) {
			text = append(text, alphabet[random.IntN(letters)]...)
		}
		return text
	}
	for i := range 50_000 {
		letters := len(alphabet) - i%2*3 // half are ASCII
		text, part := word(30, letters), bytes.ToLower(word(4, letters))
		if got, want := containsInLowerCase(text, part), bytes.Contains(bytes.ToLower(text), part); got != want {
			t.Fatalf("%q in %q: got %v, want %v", part, text, got, want)
		}
	}
}
