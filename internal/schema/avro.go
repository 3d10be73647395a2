package schema

import "errors"

func compileAvro(string, []reference) (codec, error) {
	return nil, errors.New("Avro is not supported yet")
}
