// Package suggest finds the name that someone probably meant.
package suggest

import (
	"fmt"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Nearest returns `; did you mean "name"?` for the known name nearest to typed,
// or a list of the known names if none is near.
func Nearest(typed string, known []string) string {
	typed = strings.ToLower(typed[:min(len(typed), 64)])
	best, least := "", len(typed)/2+1
	for _, name := range known {
		if distance := levenshtein.ComputeDistance(typed, name); distance < least {
			best, least = name, distance
		}
	}
	switch {
	case best != "":
		return fmt.Sprintf("; did you mean %q?", best)
	case len(known) == 0:
		return "; there are none here"
	}
	return "; the choices are " + strings.Join(known, ", ")
}
