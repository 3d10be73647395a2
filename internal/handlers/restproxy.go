package handlers

import (
	"cmp"
	"errors"
	"net/http"
	"strconv"
	"strings"

	"nullgate/internal/auth"
	"nullgate/internal/ingest"
	"nullgate/internal/problem"
	"nullgate/internal/record"
	"nullgate/internal/restproxy"
	"nullgate/internal/schema"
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
	params := c.query.params
	c.query.params = nil
	options := c.writeOptions()
	c.query.params = params
	return options
}

// chooseSchemas has w encode its keys and values as a request describes them.
func (c *call) chooseSchemas(w *ingest.Write, key, value *restproxy.Part) (err error) {
	var keys, values bool
	for i := range w.Records {
		keys, values = keys || w.Records[i].Key != nil, values || w.Records[i].Value != nil
	}
	if keys {
		w.KeySchema, err = c.chooseSchema(&keyPart, key, w.KeySchema)
	}
	if values && err == nil {
		w.ValueSchema, err = c.chooseSchema(&valuePart, value, w.ValueSchema)
	}
	return err
}

func (c *call) chooseSchema(p *part, described *restproxy.Part, enforced *ingest.SchemaChoice) (_ *ingest.SchemaChoice, err error) {
	switch {
	case !described.Format.HasSchema() && enforced != nil:
		return nil, problem.SchemaMismatch.New("this topic's %ss must fit a schema; send them in the schema's format", p.name)
	case !described.Format.HasSchema():
		return nil, nil
	case c.server.Registry == nil:
		return nil, problem.InvalidSchema.New("the %s needs a schema, but the gateway has no --schema-registry; in v3, a missing type means a schema too", p.name)
	}
	spec := &described.Spec
	choice := &ingest.SchemaChoice{Ref: spec.Ref, Tagged: true}
	choice.Ref.Subject = cmp.Or(spec.Subject, c.topic+"-"+p.name)
	if enforced != nil {
		choice.Enforced, choice.Pinned, choice.Ref.Subject = true, enforced.Pinned, enforced.Ref.Subject
	}
	if choice.Pinned {
		choice.Ref = enforced.Ref
	} else if spec.Text != "" && spec.ID == 0 {
		if choice.Ref.ID, err = c.inlineSchema(choice.Ref.Subject, described); err != nil {
			return nil, err
		}
	}
	if described.Schema, err = choice.Resolve(c.r.Context(), c.server.Registry, 0); err == nil {
		spec.ID = described.Schema.ID
	}
	return choice, err
}

// inlineSchema returns the id of a schema sent as text, which only an admin may register.
func (c *call) inlineSchema(subject string, described *restproxy.Part) (int, error) {
	registry, schemaType, text := c.server.Registry, described.Format.SchemaType(), described.Spec.Text
	found, err := registry.Find(c.r.Context(), subject, schemaType, text)
	if errors.Is(err, problem.SchemaNotFound) {
		found, err = c.register(subject, schemaType, text)
	}
	if err != nil {
		return 0, err
	}
	return found.ID, nil
}

func (c *call) register(subject string, schemaType schema.Type, text string) (*schema.Schema, error) {
	err := c.caller.Require(auth.Admin, c.topic)
	if subject != c.topic+"-key" && subject != c.topic+"-value" { // it may be any topic's
		err = c.caller.RequireAdmin()
	}
	if err != nil {
		return nil, problem.Forbidden.New("the schema is not registered under %.255q, and registering it is not allowed: %v", subject, err)
	}
	return c.server.Registry.Register(c.r.Context(), subject, schemaType, text)
}

func (s *Server) listClustersV3(c *call) error {
	cluster, err := c.clusterV3()
	if err != nil {
		return err
	}
	return c.replyJSON(http.StatusOK, map[string]any{
		"kind": "KafkaClusterList", "metadata": map[string]any{"self": "/v3/clusters", "next": nil}, "data": []any{cluster},
	})
}

func (s *Server) describeClusterV3(c *call) error {
	cluster, err := c.clusterV3()
	if err != nil {
		return err
	}
	return c.replyJSON(http.StatusOK, cluster)
}

func (c *call) clusterV3() (map[string]any, error) {
	if err := c.query.done(); err != nil {
		return nil, err
	}
	id, err := c.server.Cluster.ID()
	return map[string]any{
		"kind": "KafkaCluster", "cluster_id": id,
		"metadata": map[string]any{"self": "/v3/clusters/" + id, "resource_name": "crn:///kafka=" + id},
	}, err
}
