package tombstone

import "errors"

func parseConnector([]byte) (*connector, error) { return nil, errors.ErrUnsupported }

type pattern struct{ source string }

func (*pattern) matches(string) bool { return true }
