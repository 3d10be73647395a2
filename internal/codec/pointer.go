package codec

import (
	"errors"
	"strconv"
	"strings"

	"github.com/go-faster/jx"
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
	p := &Pointer{text: text}
	for step := range strings.SplitSeq(path, "/") {
		p.steps = append(p.steps, unescapeStep.Replace(step))
	}
	return p, nil
}

// seek moves s to the value that p points at, if there is one.
func (p *Pointer) seek(s *Scanner) bool {
	for _, step := range p.steps {
		if !s.seekMember(step) && !s.seekElement(step) {
			return false
		}
	}
	return true
}

func (s *Scanner) hasMember(text []byte, name string) bool {
	s.Start(text)
	return s.seekMember(name)
}

func (s *Scanner) seekMember(name string) bool {
	if s.Next() != jx.Object {
		return false
	}
	members, err := s.ObjIter()
	for ; err == nil && members.Next(); err = s.Skip() {
		if string(members.Key()) == name {
			return true
		}
	}
	return false
}

func (s *Scanner) seekElement(index string) bool {
	if s.Next() != jx.Array {
		return false
	}
	elements, err := s.ArrIter()
	for i := 0; err == nil && elements.Next(); i, err = i+1, s.Skip() {
		if strconv.Itoa(i) == index {
			return true
		}
	}
	return false
}
