package handlers

import (
	"net/http"
	"strconv"
	"strings"

	"nullgate/internal/ingest"
	"nullgate/internal/problem"
	"nullgate/internal/record"
	"nullgate/internal/restproxy"
)

var typeV2 = []string{"application/vnd.kafka.v2+json"}

// restProxyType is the type of a REST Proxy route's replies, and nil for our own routes.
func (c *call) restProxyType() []string {
	switch pattern := c.route.pattern; {
	case strings.HasPrefix(pattern, "/topics/"):
		return typeV2
	case strings.Contains(pattern, "/v3/"):
		return typeJSON
	}
	return nil
}

func (s *Server) produceV2(c *call) error {
	request, err := c.requestV2()
	if err != nil {
		return err
	}
	options := c.restProxyOptions()
	quiet := c.query.bool("async", false) // Strimzi's: no offsets. We wait for them all the same.
	_, charsetName := c.mediaType()
	charset, err := c.charset(charsetName)
	if err != nil {
		return err
	}
	w, err := c.beginWrite(options)
	if err != nil {
		return err
	}
	defer w.Close()
	text, err := c.readText(w, charset)
	if err != nil {
		return err
	}
	if err := request.Decode(text, &w.Batch); err != nil {
		return err
	}
	key, value := &restproxy.Part{Format: request.Format, Spec: request.Key}, &restproxy.Part{Format: request.Format, Spec: request.Value}
	if err := c.chooseSchemas(w, key, value); err != nil {
		return err
	}
	request.Key.ID, request.Value.ID = key.Spec.ID, value.Spec.ID

	err = w.Store(c.r.Context())
	switch outcomes, sent := ingest.Outcomes(err); {
	case !sent:
		return err
	case err != nil: // where REST Proxy would answer 200, and its clients would lose the records
		failure := c.note(err)
		c.reply(failure.Status, typeV2, request.Reply(w.Placed(), outcomes, failure))
	case quiet:
		c.WriteHeader(http.StatusNoContent)
	default:
		c.reply(http.StatusOK, typeV2, request.Reply(w.Placed(), nil, nil))
	}
	return nil
}

func (c *call) requestV2() (*restproxy.V2, error) {
	mediaType, _ := c.mediaType()
	format, ok := restproxy.V2Formats[mediaType]
	if !ok {
		return nil, problem.UnsupportedMediaType.New("Content-Type must be application/vnd.kafka.FORMAT.v2+json, where FORMAT is json, binary, text, avro, jsonschema or protobuf")
	}
	request := &restproxy.V2{Format: format, Partition: record.AnyPartition}
	if text := c.pathValue("partition"); text != "" {
		n, err := strconv.ParseUint(text, 10, 31)
		if err != nil {
			return nil, problem.InvalidParameter.New("%.20q is not a partition's number", text)
		}
		request.Partition = int32(n)
	}
	return request, nil
}

// restProxyOptions are the topic's own: these routes take no parameters for them.
func (c *call) restProxyOptions() ingest.Options {
	bare := call{server: c.server, r: c.r, topic: c.topic, caller: c.caller, query: query{defaults: c.query.defaults}}
	return bare.writeOptions()
}
