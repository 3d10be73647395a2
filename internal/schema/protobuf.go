package schema

import "errors"

func compileProtobuf(string, []reference) (codec, error) {
	return nil, errors.New("Protobuf is not supported yet")
}
