package codec

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// Pointer is a JSON Pointer (RFC 6901), followed without building the document.
type Pointer struct {
	text  string
	steps []string
}

var unescapeStep = strings.NewReplacer("~1", "/", "~0", "~")

// ParsePointer reads a pointer such as /user/id.
func ParsePointer(text string) (*Pointer, error) {
	path, ok := strings.CutPrefix(text, "/")
	if !ok {
		return nil, errors.New("must be a JSON Pointer, which starts with a slash, such as /id or /user/id")
	}
	if strings.Count(text, "/") > MaxNesting {
		return nil, fmt.Errorf("may have %d steps, as JSON may be nested no deeper", MaxNesting)
	}
	p := &Pointer{text: text}
	for step := range strings.SplitSeq(path, "/") {
		p.steps = append(p.steps, unescapeStep.Replace(step))
	}
	return p, nil
}

// WholeDocument points at a document itself.
var WholeDocument = &Pointer{}

// visit consumes the next value, and has read consume the part that p points at, if there is one.
func (p *Pointer) visit(s *Scanner, read func()) (found bool) {
	if len(p.steps) == 0 {
		read()
		return true
	}
	seen := false
	step := func(name string) {
		switch {
		case name != p.steps[0]:
			s.Text()
		case seen: // RFC 6901 has no answer then, and either choice would lose the other's records
			s.Fail("an object on the way to the array has the field %q twice", excerpt(name))
		default:
			seen = true
			found = (&Pointer{steps: p.steps[1:]}).visit(s, read)
		}
	}
	switch s.peek() {
	case '{':
		s.Members("", func(name []byte) { step(string(name)) })
	case '[':
		s.Elements("", func(i int) { step(strconv.Itoa(i)) })
	default:
		s.Text()
	}
	return found
}

// seek moves s to the value that p points at, if there is one.
func (p *Pointer) seek(s *Scanner) bool {
	for _, step := range p.steps {
		seek := s.seekMember
		if s.peek() == '[' {
			seek = s.seekElement
		}
		if !seek(step) {
			return false
		}
	}
	return true
}

func (s *Scanner) seekMember(name string) bool {
	if s.peek() != '{' {
		return false
	}
	for first := true; s.more(first, '}'); first = false {
		if string(s.name()) == name {
			return true
		}
		s.Text()
	}
	return false
}

func (s *Scanner) seekElement(index string) bool {
	for i := 0; s.more(i == 0, ']'); i++ {
		if strconv.Itoa(i) == index {
			return true
		}
		s.Text()
	}
	return false
}
