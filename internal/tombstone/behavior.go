// Package tombstone decides which records a read may deliver. Every read passes
// through one Chain: the operator's Kafka Connect transforms, then the request's
// filters, then the request's behaviour for tombstones.
package tombstone

import (
	"fmt"
	"slices"
	"strings"
)

// Behavior says what becomes of a tombstone.
type Behavior string

// The first three are those of Confluent's TombstoneHandler.
const (
	Warn   Behavior = "warn"   // drop it, and log at WARN
	Ignore Behavior = "ignore" // drop it, and log at DEBUG
	Fail   Behavior = "fail"   // end the read
	Pass   Behavior = "pass"   // deliver it
)

// Behaviors lists every behaviour.
var Behaviors = []Behavior{Warn, Ignore, Fail, Pass}

// UnmarshalText reads a behaviour's name, in any case.
func (b *Behavior) UnmarshalText(text []byte) error {
	named := Behavior(strings.ToLower(string(text)))
	if !slices.Contains(Behaviors, named) {
		return fmt.Errorf("%q is not a tombstone behaviour; use warn, ignore, fail or pass", text)
	}
	*b = named
	return nil
}
