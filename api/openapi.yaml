openapi: 3.1.0
info:
  title: Nullgate
  version: "1"
  summary: An HTTP gateway for Apache Kafka that gets nulls right.
  description: |
    Null, empty and the text `null` are three different things, in keys, values and header values.
    A tombstone is a record whose value is null. What a read returns, posted again, stores the same bytes.

    Errors are RFC 9457 problems with a stable `code`. An unknown query parameter is a 400.
    A parameter that an operator can set for a topic states no default here, since the topic may have its own.
  license: {name: Apache-2.0, identifier: Apache-2.0}
servers:
  - url: /
security:
  - {}
  - bearer: []
  - basic: []
  - url: []
tags:
  - {name: Write, description: A 200 means that all in-sync replicas have every record.}
  - {name: Read, description: "Committed records only, through the tombstone policy."}
  - {name: Keys, description: A topic as a table.}
  - {name: Groups, description: Ordinary Kafka consumer groups.}
  - {name: Topics, description: "List, describe and create."}
  - {name: REST Proxy, description: "Confluent REST Proxy's produce API, with Strimzi Bridge's additions."}
  - {name: Operations, description: Probes and metrics. `--ops-listen` moves them to their own port.}

paths:
  /v1/topics/{topic}/records:
    parameters:
      - $ref: "#/components/parameters/topic"
    post:
      tags: [Write]
      operationId: produce
      summary: Write records
      description: |
        The whole body is checked before the first record is sent, so a 4xx means that nothing was written.
        A 502 or 504 lists the `failed` records. `Content-Encoding` may be gzip or zstd.
        A body with no type, or with curl's default, is read as lines unless that is ambiguous.
        `text/csv` is a table with a header row, and so is `text/tab-separated-values` when a column is named.
        `envelope` takes a body as its sender sends it: plain JSON, raw bytes of any type, a form, or CloudEvents in binary mode,
        as `application/cloudevents+json` or as `application/cloudevents-batch+json`.
      parameters:
        - $ref: "#/components/parameters/parse.key"
        - $ref: "#/components/parameters/key.separator"
        - $ref: "#/components/parameters/null.marker"
        - $ref: "#/components/parameters/parse.headers"
        - $ref: "#/components/parameters/headers.delimiter"
        - $ref: "#/components/parameters/headers.separator"
        - $ref: "#/components/parameters/headers.key.separator"
        - $ref: "#/components/parameters/ignore.error"
        - $ref: "#/components/parameters/keep.empty.lines"
        - $ref: "#/components/parameters/charset"
        - $ref: "#/components/parameters/envelope"
        - $ref: "#/components/parameters/split"
        - $ref: "#/components/parameters/write.key"
        - $ref: "#/components/parameters/key.header"
        - $ref: "#/components/parameters/key.field"
        - $ref: "#/components/parameters/key.missing"
        - $ref: "#/components/parameters/empty"
        - $ref: "#/components/parameters/key.column"
        - $ref: "#/components/parameters/value.column"
        - $ref: "#/components/parameters/csv.separator"
        - $ref: "#/components/parameters/partition"
        - $ref: "#/components/parameters/partitioner"
        - $ref: "#/components/parameters/write.key.format"
        - $ref: "#/components/parameters/key.subject"
        - $ref: "#/components/parameters/key.version"
        - $ref: "#/components/parameters/key.schema.id"
        - $ref: "#/components/parameters/key.subject.name.strategy"
        - $ref: "#/components/parameters/key.message"
        - $ref: "#/components/parameters/key.schema.location"
        - $ref: "#/components/parameters/schema.context"
        - $ref: "#/components/parameters/write.value.format"
        - $ref: "#/components/parameters/value.subject"
        - $ref: "#/components/parameters/value.version"
        - $ref: "#/components/parameters/value.schema.id"
        - $ref: "#/components/parameters/value.subject.name.strategy"
        - $ref: "#/components/parameters/value.message"
        - $ref: "#/components/parameters/value.schema.location"
        - {name: atomic, in: query, description: "One transaction: committed reads see all of the records or none.", schema: {type: boolean, default: false}}
        - {name: dry_run, in: query, description: "Return the parsed `records` and write nothing, so `produced` is 0.", schema: {type: boolean, default: false}}
        - {name: results, in: query, description: "`each` adds every record's partition and offset, in input order.", schema: {type: string, enum: [summary, each], default: summary}}
        - $ref: "#/components/parameters/Idempotency-Key"
      requestBody:
        required: true
        content:
          application/json:
            schema:
              anyOf:
                - $ref: "#/components/schemas/NewRecord"
                - {type: array, items: {$ref: "#/components/schemas/NewRecord"}}
                - $ref: "#/components/schemas/NewRecords"
            example: [{key: user-1, value: {plan: pro}}, {key: user-2, value: null}]
          application/x-ndjson: &ndjsonBody
            schema: {type: string, format: binary, description: One record on each line.}
            example: "{\"key\":\"user-1\",\"value\":{\"plan\":\"pro\"}}\n{\"key\":\"user-2\",\"value\":null}\n"
          application/jsonl: *ndjsonBody
          text/plain: &linesBody
            schema: {type: string, format: binary, description: The lines of kafka-console-producer.}
            example: "user-1\t{\"plan\":\"pro\"}\nuser-2\tNULL\n"
          text/tab-separated-values: *linesBody
          text/csv: &tableBody
            schema: {type: string, format: binary, description: "A header row, then one record on each row (RFC 4180)."}
            example: "id,plan\nuser-1,pro\n"
      responses:
        "200": {$ref: "#/components/responses/Receipt"}
        4XX: {$ref: "#/components/responses/Problem"}
        5XX: {$ref: "#/components/responses/Problem"}
    get:
      tags: [Read]
      operationId: readPage
      summary: Read one page
      description: |
        Like any read that has an end, it is compressed if `Accept-Encoding` allows gzip or zstd.
        A page ends at `limit`, at about 8 MiB, after about 10 seconds, or at the topic's end.
        Under `tombstones=fail`, a tombstone gives a 422 that carries the records before it.
      parameters: &pageParameters
        - $ref: "#/components/parameters/from"
        - $ref: "#/components/parameters/last"
        - $ref: "#/components/parameters/until"
        - {name: limit, in: query, description: The most records to return., schema: {type: integer, minimum: 1, maximum: 100000, default: 1000}}
        - $ref: "#/components/parameters/partitions"
        - $ref: "#/components/parameters/tombstones"
        - $ref: "#/components/parameters/key"
        - $ref: "#/components/parameters/key.prefix"
        - $ref: "#/components/parameters/header"
        - $ref: "#/components/parameters/filter"
        - $ref: "#/components/parameters/text"
        - $ref: "#/components/parameters/key.format"
        - $ref: "#/components/parameters/value.format"
        - $ref: "#/components/parameters/schema.context"
      responses: &pageResponses
        "200":
          description: The page.
          headers:
            Stream-Cursor: {$ref: "#/components/headers/Stream-Cursor"}
            Tombstone-Behavior: {$ref: "#/components/headers/Tombstone-Behavior"}
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Page"}
        4XX: {$ref: "#/components/responses/Problem"}
        5XX: {$ref: "#/components/responses/Problem"}

  /v1/topics/{topic}/records/read:
    parameters:
      - $ref: "#/components/parameters/topic"
    post:
      tags: [Read]
      operationId: readPageFrom
      summary: Read one page, from a cursor in the body
      description: The same as `GET /v1/topics/{topic}/records`, for a cursor that is too long for a URL or a header.
      parameters: *pageParameters
      requestBody: {$ref: "#/components/requestBodies/From"}
      responses: *pageResponses

  /v1/topics/{topic}/stream:
    parameters:
      - $ref: "#/components/parameters/topic"
    post:
      tags: [Write]
      operationId: upload
      summary: Upload lines or a table of any length
      description: |
        Records are sent as they arrive. The upload stops at the first bad line, with the lines before it stored.
        The reply, success or problem, has `acked_line` and `acked_bytes`: a broken upload resumes there.
        With an `Idempotency-Key`, send the whole file again instead: what is stored is checked and skipped.
      parameters:
        - $ref: "#/components/parameters/parse.key"
        - $ref: "#/components/parameters/key.separator"
        - $ref: "#/components/parameters/null.marker"
        - $ref: "#/components/parameters/parse.headers"
        - $ref: "#/components/parameters/headers.delimiter"
        - $ref: "#/components/parameters/headers.separator"
        - $ref: "#/components/parameters/headers.key.separator"
        - $ref: "#/components/parameters/ignore.error"
        - $ref: "#/components/parameters/keep.empty.lines"
        - $ref: "#/components/parameters/charset"
        - $ref: "#/components/parameters/envelope"
        - $ref: "#/components/parameters/split"
        - $ref: "#/components/parameters/write.key"
        - $ref: "#/components/parameters/key.header"
        - $ref: "#/components/parameters/key.field"
        - $ref: "#/components/parameters/key.missing"
        - $ref: "#/components/parameters/empty"
        - $ref: "#/components/parameters/key.column"
        - $ref: "#/components/parameters/value.column"
        - $ref: "#/components/parameters/csv.separator"
        - $ref: "#/components/parameters/partition"
        - $ref: "#/components/parameters/partitioner"
        - $ref: "#/components/parameters/write.key.format"
        - $ref: "#/components/parameters/key.subject"
        - $ref: "#/components/parameters/key.version"
        - $ref: "#/components/parameters/key.schema.id"
        - $ref: "#/components/parameters/key.subject.name.strategy"
        - $ref: "#/components/parameters/key.message"
        - $ref: "#/components/parameters/key.schema.location"
        - $ref: "#/components/parameters/schema.context"
        - $ref: "#/components/parameters/write.value.format"
        - $ref: "#/components/parameters/value.subject"
        - $ref: "#/components/parameters/value.version"
        - $ref: "#/components/parameters/value.schema.id"
        - $ref: "#/components/parameters/value.subject.name.strategy"
        - $ref: "#/components/parameters/value.message"
        - $ref: "#/components/parameters/value.schema.location"
        - {name: dry_run, in: query, description: "Check every line and write nothing. The reply, success or problem, has `checked` and the first `records`.", schema: {type: boolean, default: false}}
        - $ref: "#/components/parameters/progress"
        - $ref: "#/components/parameters/Idempotency-Key"
      requestBody:
        content:
          text/plain: *linesBody
          application/octet-stream: *linesBody
          text/tab-separated-values: *linesBody
          text/csv: *tableBody
          application/x-ndjson: *ndjsonBody
          application/jsonl: *ndjsonBody
      responses:
        "200":
          description: Every line is stored or, with `progress=true`, the events follow.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/UploadReceipt"}
            application/x-ndjson:
              schema: {type: string, description: An `UploadEvent` on each line.}
        4XX: {$ref: "#/components/responses/Problem"}
        5XX: {$ref: "#/components/responses/Problem"}
    get:
      tags: [Read]
      operationId: stream
      summary: Stream records
      description: |
        The position is fixed before the headers go out. Every event has a cursor that resumes on any replica.
        A stream that fails writes a `failure` event; NDJSON and lines then abort the connection.
        With `group`, records and events carry an `ack` token in place of a cursor.
      parameters: &streamParameters
        - $ref: "#/components/parameters/from"
        - $ref: "#/components/parameters/last"
        - $ref: "#/components/parameters/until"
        - {name: follow, in: query, description: "`false` stops at the end that the topic had when the request came.", schema: {type: boolean, default: true}}
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/partitions"
        - {name: group, in: query, description: Join this consumer group while the connection lasts., schema: {type: string, minLength: 1, maxLength: 249}}
        - {name: max.unacked, in: query, description: "With `group`, the most records that are sent past the last ack.", schema: {type: integer, minimum: 1, maximum: 100000}}
        - $ref: "#/components/parameters/tombstones"
        - $ref: "#/components/parameters/key"
        - $ref: "#/components/parameters/key.prefix"
        - $ref: "#/components/parameters/header"
        - $ref: "#/components/parameters/filter"
        - $ref: "#/components/parameters/text"
        - $ref: "#/components/parameters/format"
        - $ref: "#/components/parameters/events"
        - $ref: "#/components/parameters/heartbeat.ms"
        - $ref: "#/components/parameters/key.format"
        - $ref: "#/components/parameters/value.format"
        - $ref: "#/components/parameters/schema.context"
        - $ref: "#/components/parameters/print.key"
        - $ref: "#/components/parameters/print.headers"
        - $ref: "#/components/parameters/print.partition"
        - $ref: "#/components/parameters/print.offset"
        - $ref: "#/components/parameters/print.timestamp"
        - $ref: "#/components/parameters/key.separator"
        - $ref: "#/components/parameters/line.separator"
        - $ref: "#/components/parameters/headers.delimiter"
        - $ref: "#/components/parameters/headers.separator"
        - $ref: "#/components/parameters/headers.key.separator"
        - $ref: "#/components/parameters/null.literal"
        - $ref: "#/components/parameters/null.marker"
        - $ref: "#/components/parameters/keep.empty.lines"
        - $ref: "#/components/parameters/Last-Event-ID"
      responses: &streamResponses
        "200": {$ref: "#/components/responses/Stream"}
        "204": {$ref: "#/components/responses/Over"}
        4XX: {$ref: "#/components/responses/Problem"}
        5XX: {$ref: "#/components/responses/Problem"}

  /v1/topics/{topic}/stream/read:
    parameters:
      - $ref: "#/components/parameters/topic"
    post:
      tags: [Read]
      operationId: streamFrom
      summary: Stream records, from a cursor in the body
      description: The same as `GET /v1/topics/{topic}/stream`, for a cursor that is too long for a URL or a header.
      parameters: *streamParameters
      requestBody: {$ref: "#/components/requestBodies/From"}
      responses: *streamResponses

  /v1/stream:
    get:
      tags: [Read]
      operationId: streamTopics
      summary: Stream several topics
      description: One stream with one cursor. Each topic keeps its own grant, policy and settings, and `limit` and the counts are of all together.
      parameters: &multiTopicParameters
        - {name: topics, in: query, required: true, description: "Up to 64 names, such as `orders,payments`.", schema: {type: string}, example: "users"}
        - {name: follow, in: query, description: "`false` stops at the ends that the topics had when the request came.", schema: {type: boolean, default: true}}
        - $ref: "#/components/parameters/from"
        - $ref: "#/components/parameters/last"
        - $ref: "#/components/parameters/until"
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/tombstones"
        - $ref: "#/components/parameters/key"
        - $ref: "#/components/parameters/key.prefix"
        - $ref: "#/components/parameters/header"
        - $ref: "#/components/parameters/filter"
        - $ref: "#/components/parameters/text"
        - $ref: "#/components/parameters/format"
        - $ref: "#/components/parameters/events"
        - $ref: "#/components/parameters/heartbeat.ms"
        - $ref: "#/components/parameters/key.format"
        - $ref: "#/components/parameters/value.format"
        - $ref: "#/components/parameters/schema.context"
        - $ref: "#/components/parameters/print.key"
        - $ref: "#/components/parameters/print.headers"
        - $ref: "#/components/parameters/print.partition"
        - $ref: "#/components/parameters/print.offset"
        - $ref: "#/components/parameters/print.timestamp"
        - $ref: "#/components/parameters/key.separator"
        - $ref: "#/components/parameters/line.separator"
        - $ref: "#/components/parameters/headers.delimiter"
        - $ref: "#/components/parameters/headers.separator"
        - $ref: "#/components/parameters/headers.key.separator"
        - $ref: "#/components/parameters/null.literal"
        - $ref: "#/components/parameters/null.marker"
        - $ref: "#/components/parameters/keep.empty.lines"
        - $ref: "#/components/parameters/Last-Event-ID"
      responses: *streamResponses

  /v1/stream/read:
    post:
      tags: [Read]
      operationId: streamTopicsFrom
      summary: Stream several topics, from a cursor in the body
      description: The same as `GET /v1/stream`, for a cursor that is too long for a URL or a header.
      parameters: *multiTopicParameters
      requestBody: {$ref: "#/components/requestBodies/From"}
      responses: *streamResponses

  /v1/hooks/{name}:
    parameters:
      - {name: name, in: path, required: true, description: One of the operator's hooks., schema: {type: string}, example: github}
    post:
      tags: [Write]
      operationId: receiveHook
      summary: Receive a webhook
      description: |
        The sender's signature is the only credential, and a bad one is a 401. The body is stored byte for byte.
        For four days, a delivery with the same id gets the first reply and stores nothing.
      security: []
      parameters:
        - {name: dry_run, in: query, description: "Check the signature, return the record and write nothing.", schema: {type: boolean, default: false}}
      requestBody:
        content:
          application/octet-stream:
            schema: {type: string, format: binary, description: The event in any type.}
      responses:
        "200": {$ref: "#/components/responses/Receipt"}
        4XX: {$ref: "#/components/responses/Problem"}
        5XX: {$ref: "#/components/responses/Problem"}

  /v1/topics/{topic}/columns:
    parameters:
      - $ref: "#/components/parameters/topic"
    post:
      tags: [Write]
      operationId: findColumns
      summary: Name a table's columns
      description: It looks for the header below any titles, and writes nothing. The start of the file is enough.
      parameters:
        - $ref: "#/components/parameters/csv.separator"
        - $ref: "#/components/parameters/charset"
      requestBody:
        required: true
        content:
          text/csv: *tableBody
      responses:
        "200":
          description: The names in the header, in order.
          content:
            application/json:
              schema: {type: object, required: [columns], properties: {columns: {type: array, items: {type: string}}}}
        4XX: {$ref: "#/components/responses/Problem"}
        5XX: {$ref: "#/components/responses/Problem"}

  /v1/topics/{topic}/receipts/{idempotency_key}:
    parameters:
      - $ref: "#/components/parameters/topic"
      - {name: idempotency_key, in: path, required: true, schema: {type: string}, example: big-1}
    get:
      tags: [Write]
      operationId: getReceipt
      summary: What is stored under one of your idempotency keys
      description: It tells how far a broken upload came. The counts of a key that is unused, or forgotten, are 0.
      responses:
        "200":
          description: What is stored so far.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/UploadReceipt"}
        4XX: {$ref: "#/components/responses/Problem"}
        5XX: {$ref: "#/components/responses/Problem"}

  /v1/topics/{topic}/offsets:
    parameters:
      - $ref: "#/components/parameters/topic"
    get:
      tags: [Read]
      operationId: findOffsets
      summary: Find the offsets that a read would cover
      parameters:
        - $ref: "#/components/parameters/from"
        - $ref: "#/components/parameters/last"
        - $ref: "#/components/parameters/until"
        - $ref: "#/components/parameters/partitions"
      responses:
        "200":
          description: Where each partition's part of the read starts, and the offset before which it ends.
          content:
            application/json:
              schema:
                type: object
                required: [topic, partitions]
                properties:
                  topic: {type: string}
                  partitions:
                    type: array
                    items:
                      type: object
                      required: [partition, start_offset, end_offset]
                      properties:
                        partition: {type: integer}
                        start_offset: {$ref: "#/components/schemas/Count"}
                        end_offset: {$ref: "#/components/schemas/Count"}
        4XX: {$ref: "#/components/responses/Problem"}
        5XX: {$ref: "#/components/responses/Problem"}

  /v1/topics/{topic}/erase:
    parameters:
      - $ref: "#/components/parameters/topic"
    post:
      tags: [Keys]
      operationId: erase
      summary: Erase a list of keys
      description: |
        Reads the topic once, and writes a tombstone to each partition in which a listed key is alive. It is safe to send again.
        It needs `delete` and `consume`, and also `admin` where the operator's policy hides records.
        From curl, or with a form's type, lines need at least one line break, since `curl -d @FILE` takes them out.
      parameters:
        - $ref: "#/components/parameters/key.column"
        - $ref: "#/components/parameters/csv.separator"
        - $ref: "#/components/parameters/charset"
        - {name: key.format, in: query, description: "`base64`: each listed key is base64. `schema`: it is encoded as a write encodes it.", schema: {type: string, enum: [base64, schema]}}
        - $ref: "#/components/parameters/key.subject"
        - $ref: "#/components/parameters/key.version"
        - $ref: "#/components/parameters/key.schema.id"
        - $ref: "#/components/parameters/key.subject.name.strategy"
        - $ref: "#/components/parameters/key.message"
        - $ref: "#/components/parameters/key.schema.location"
        - $ref: "#/components/parameters/schema.context"
        - {name: missing, in: query, description: "`tombstone` also writes one, by the hash, for each key that is not in the log.", schema: {type: string, enum: [skip, tombstone], default: skip}}
        - $ref: "#/components/parameters/partitioner"
        - {name: dry_run, in: query, description: Count and write nothing., schema: {type: boolean, default: false}}
        - $ref: "#/components/parameters/progress"
        - $ref: "#/components/parameters/Idempotency-Key"
      requestBody:
        required: true
        content:
          text/plain:
            schema: {type: string, format: binary, description: One key a line.}
            example: "user-1\nuser-2\n"
          application/json:
            schema: {type: array, items: {$ref: "#/components/schemas/Data"}}
            example: [user-1, user-2]
          text/csv: *tableBody
          text/tab-separated-values: *tableBody
      responses:
        "200":
          description: No listed key is alive or, with `progress=true`, the events follow.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Erasure"}
            application/x-ndjson:
              schema: {type: string, description: An `ErasureEvent` on each line.}
        4XX: {$ref: "#/components/responses/Problem"}
        5XX: {$ref: "#/components/responses/Problem"}

  /v1/topics/{topic}/snapshot:
    parameters:
      - $ref: "#/components/parameters/topic"
    get:
      tags: [Keys]
      operationId: snapshot
      summary: Read each live key's latest value
      description: |
        With `follow=true`: the snapshot, a `synced` event, then every change. A delete, and a value that stops
        matching the filters, both arrive with a null value. On a `reset` event, empty your table.
      parameters: &snapshotParameters
        - {name: follow, in: query, description: Keep the table up to date. NDJSON then always has events., schema: {type: boolean, default: false}}
        - {name: from, in: query, description: "With `follow=true`, the cursor of an earlier live snapshot.", schema: {type: string}}
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/partitions"
        - $ref: "#/components/parameters/key"
        - $ref: "#/components/parameters/key.prefix"
        - $ref: "#/components/parameters/header"
        - $ref: "#/components/parameters/filter"
        - $ref: "#/components/parameters/text"
        - $ref: "#/components/parameters/format"
        - $ref: "#/components/parameters/events"
        - $ref: "#/components/parameters/heartbeat.ms"
        - $ref: "#/components/parameters/key.format"
        - $ref: "#/components/parameters/value.format"
        - $ref: "#/components/parameters/schema.context"
        - $ref: "#/components/parameters/print.key"
        - $ref: "#/components/parameters/print.headers"
        - $ref: "#/components/parameters/print.partition"
        - $ref: "#/components/parameters/print.offset"
        - $ref: "#/components/parameters/print.timestamp"
        - $ref: "#/components/parameters/key.separator"
        - $ref: "#/components/parameters/line.separator"
        - $ref: "#/components/parameters/headers.delimiter"
        - $ref: "#/components/parameters/headers.separator"
        - $ref: "#/components/parameters/headers.key.separator"
        - $ref: "#/components/parameters/null.literal"
        - $ref: "#/components/parameters/null.marker"
        - $ref: "#/components/parameters/keep.empty.lines"
        - $ref: "#/components/parameters/Last-Event-ID"
      responses: &snapshotResponses
        "200": {$ref: "#/components/responses/Stream"}
        "204": {$ref: "#/components/responses/Over"}
        4XX: {$ref: "#/components/responses/Problem"}
        5XX: {$ref: "#/components/responses/Problem"}

  /v1/topics/{topic}/snapshot/read:
    parameters:
      - $ref: "#/components/parameters/topic"
    post:
      tags: [Keys]
      operationId: snapshotFrom
      summary: Resume a live table, from a cursor in the body
      description: The same as `GET /v1/topics/{topic}/snapshot`, for a cursor that is too long for a URL or a header.
      parameters: *snapshotParameters
      requestBody: {$ref: "#/components/requestBodies/From"}
      responses: *snapshotResponses

  /v1/topics/{topic}/keys/{key}:
    parameters:
      - $ref: "#/components/parameters/topic"
      - {name: key, in: path, required: true, description: "The key's bytes, percent-encoded.", schema: {type: string}, example: user-1}
      - {name: key.format, in: query, description: "`base64`: the key in the path is base64. `schema`: it is encoded as a write encodes it.", schema: {type: string, enum: [base64, schema]}}
      - $ref: "#/components/parameters/key.subject"
      - $ref: "#/components/parameters/key.version"
      - $ref: "#/components/parameters/key.schema.id"
      - $ref: "#/components/parameters/key.subject.name.strategy"
      - $ref: "#/components/parameters/key.message"
      - $ref: "#/components/parameters/key.schema.location"
      - $ref: "#/components/parameters/schema.context"
    get:
      tags: [Keys]
      operationId: getKey
      summary: Read a key's latest value
      description: It sees every write that was acknowledged before it, in every partition. A 404 has the code `key_deleted` or `key_not_found`.
      parameters:
        - $ref: "#/components/parameters/key.prefix"
        - $ref: "#/components/parameters/header"
        - $ref: "#/components/parameters/filter"
        - $ref: "#/components/parameters/text"
        - $ref: "#/components/parameters/write.value.format"
        - {name: If-None-Match, in: header, description: The ETag of a value that you have., schema: {type: string}}
      responses:
        "200":
          description: The value's bytes, or JSON if a schema decoded them.
          headers:
            ETag: {required: true, schema: {type: string}}
            Record-Partition: {required: true, schema: {type: integer}}
            Record-Offset: {required: true, schema: {type: integer, format: int64}}
            Record-Timestamp: {required: true, schema: {type: string}}
            Record-Message: {description: "The value's Protobuf message, where a write must name it in `value.message`.", schema: {type: string}}
          content:
            application/octet-stream:
              schema: {type: string, format: binary}
            application/json:
              schema: {}
        "304": {description: The value has not changed.}
        4XX: {$ref: "#/components/responses/Problem"}
        5XX: {$ref: "#/components/responses/Problem"}
    put:
      tags: [Keys]
      operationId: putKey
      summary: Write a key's value
      description: On a compacted topic it goes to the partition that a read answers from, so it makes no second row.
      parameters:
        - $ref: "#/components/parameters/partition"
        - $ref: "#/components/parameters/partitioner"
        - $ref: "#/components/parameters/write.value.format"
        - $ref: "#/components/parameters/value.subject"
        - $ref: "#/components/parameters/value.version"
        - $ref: "#/components/parameters/value.schema.id"
        - $ref: "#/components/parameters/value.subject.name.strategy"
        - $ref: "#/components/parameters/value.message"
        - $ref: "#/components/parameters/value.schema.location"
        - {name: keep.headers, in: query, description: "Give the record the headers of the value that it replaces. It needs `consume`.", schema: {type: boolean, default: false}}
        - $ref: "#/components/parameters/Idempotency-Key"
        - $ref: "#/components/parameters/If-Match"
        - $ref: "#/components/parameters/If-None-Match"
      requestBody:
        description: The value, byte for byte, whatever its type. An empty body is an empty value.
        content:
          application/octet-stream:
            schema: {type: string, format: binary}
      responses:
        "200": {$ref: "#/components/responses/Receipt"}
        4XX: {$ref: "#/components/responses/Problem"}
        5XX: {$ref: "#/components/responses/Problem"}
    delete:
      tags: [Keys]
      operationId: deleteKey
      summary: Write a tombstone
      description: It goes to each partition in which the key is alive, whoever wrote it, and to the hash's if that is none.
      parameters:
        - $ref: "#/components/parameters/partition"
        - $ref: "#/components/parameters/partitioner"
        - $ref: "#/components/parameters/Idempotency-Key"
        - $ref: "#/components/parameters/If-Match"
        - $ref: "#/components/parameters/If-None-Match"
      responses:
        "200": {$ref: "#/components/responses/Receipt"}
        4XX: {$ref: "#/components/responses/Problem"}
        5XX: {$ref: "#/components/responses/Problem"}

  /v1/topics/{topic}/groups:
    parameters:
      - $ref: "#/components/parameters/topic"
    get:
      tags: [Groups]
      operationId: listGroups
      summary: The groups that read a topic
      description: Those that have offsets in it or a member that subscribes to it, and that your grants allow.
      responses:
        "200":
          description: The groups, by name.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/GroupList"}
        4XX: {$ref: "#/components/responses/Problem"}
        5XX: {$ref: "#/components/responses/Problem"}

  /v1/topics/{topic}/groups/{group}/offsets:
    parameters:
      - $ref: "#/components/parameters/topic"
      - $ref: "#/components/parameters/group"
    put:
      tags: [Groups]
      operationId: resetGroup
      summary: Reset a group's offsets
      description: It needs `admin`. A group that has members is a 409.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [to]
              additionalProperties: false
              properties:
                to: {type: string, description: What the parameter `from` takes.}
            example: {to: earliest}
      responses:
        "200":
          description: The group as it is now.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Group"}
        4XX: {$ref: "#/components/responses/Problem"}
        5XX: {$ref: "#/components/responses/Problem"}

  /v1/topics/{topic}/groups/{group}:
    parameters:
      - $ref: "#/components/parameters/topic"
      - $ref: "#/components/parameters/group"
    get:
      tags: [Groups]
      operationId: describeGroup
      summary: A group's offsets and lag
      responses:
        "200":
          description: The group, in this topic.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Group"}
        4XX: {$ref: "#/components/responses/Problem"}
        5XX: {$ref: "#/components/responses/Problem"}

  /v1/topics/{topic}/groups/{group}/ack:
    parameters:
      - $ref: "#/components/parameters/topic"
      - $ref: "#/components/parameters/group"
    post:
      tags: [Groups]
      operationId: ack
      summary: Commit everything up to a token
      description: |
        Any replica takes it. A 409 means that a member joined or left, or that the group's offsets were reset or deleted, and the records will come again.
        On a stream with more than 256 partitions, a record's token commits only that record's partition.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [ack]
              additionalProperties: false
              properties:
                ack: {type: string}
            example: {ack: a1_AD7Ia8nQvRtAAdScDRNHJqQAAQABAQEBZwFt}
      responses:
        "200":
          description: The committed offsets of the token's partitions.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Acked"}
        4XX: {$ref: "#/components/responses/Problem"}
        5XX: {$ref: "#/components/responses/Problem"}

  /v1/caller:
    get:
      tags: [Topics]
      operationId: describeCaller
      summary: Who you are to the gateway
      responses:
        "200":
          description: The caller.
          content:
            application/json:
              schema:
                type: object
                required: [name, actions, idempotency_window_ms]
                properties:
                  name: {type: [string, "null"], description: As in the access log. Null on a gateway without authentication.}
                  actions: {$ref: "#/components/schemas/Actions"}
                  idempotency_window_ms: {type: integer, format: int64, description: "How long an `Idempotency-Key` is remembered. With 0 it is ignored."}
        4XX: {$ref: "#/components/responses/Problem"}
        5XX: {$ref: "#/components/responses/Problem"}

  /v1/topics:
    get:
      tags: [Topics]
      operationId: listTopics
      summary: List the topics that you may use
      responses:
        "200":
          description: The topics, by name.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/TopicList"}
        4XX: {$ref: "#/components/responses/Problem"}
        5XX: {$ref: "#/components/responses/Problem"}

  /v1/topics/{topic}:
    parameters:
      - $ref: "#/components/parameters/topic"
    get:
      tags: [Topics]
      operationId: describeTopic
      summary: A topic's partitions and policy
      parameters:
        - {name: placement, in: query, description: "`false` leaves `placement` out, and so reads no sample of the topic.", schema: {type: boolean, default: true}}
      responses:
        "200": {$ref: "#/components/responses/Topic"}
        4XX: {$ref: "#/components/responses/Problem"}
        5XX: {$ref: "#/components/responses/Problem"}
    put:
      tags: [Topics]
      operationId: createTopic
      summary: Create a topic
      description: 201 if it was created, 200 if it exists as described, and 409 if it exists otherwise.
      requestBody:
        content:
          application/json:
            schema: {$ref: "#/components/schemas/NewTopic"}
            example: {partitions: 6, config: {cleanup.policy: compact}}
      responses:
        "200": {$ref: "#/components/responses/Topic"}
        "201": {$ref: "#/components/responses/Topic"}
        4XX: {$ref: "#/components/responses/Problem"}
        5XX: {$ref: "#/components/responses/Problem"}

  /topics:
    get:
      tags: [REST Proxy]
      operationId: listTopicsV2
      summary: List topics, v2
      responses:
        "200":
          description: The names of those that the caller may see.
          content:
            application/vnd.kafka.v2+json:
              schema: {type: array, items: {type: string}}
        4XX: {$ref: "#/components/responses/V2"}
        5XX: {$ref: "#/components/responses/V2"}

  /topics/{topic}:
    parameters:
      - $ref: "#/components/parameters/topic"
    get:
      tags: [REST Proxy]
      operationId: describeTopicV2
      summary: Describe a topic, v2
      responses:
        "200":
          description: The topic.
          content:
            application/vnd.kafka.v2+json:
              schema: {$ref: "#/components/schemas/V2Topic"}
        4XX: {$ref: "#/components/responses/V2"}
        5XX: {$ref: "#/components/responses/V2"}
    post:
      tags: [REST Proxy]
      operationId: produceV2
      summary: Produce, v2
      description: Unlike REST Proxy, it never answers 200 when a record failed.
      parameters: &v2Parameters
        - {name: async, in: query, description: "Answer 204 without offsets, once the records are stored.", schema: {type: boolean, default: false}}
        - $ref: "#/components/parameters/Idempotency-Key"
      requestBody: {$ref: "#/components/requestBodies/V2"}
      responses: &v2Responses
        "200": {$ref: "#/components/responses/V2"}
        "204": {description: Every record is stored.}
        4XX: {$ref: "#/components/responses/V2"}
        5XX: {$ref: "#/components/responses/V2"}

  /topics/{topic}/partitions:
    parameters:
      - $ref: "#/components/parameters/topic"
    get:
      tags: [REST Proxy]
      operationId: listPartitionsV2
      summary: List partitions, v2
      responses:
        "200":
          description: The partitions.
          content:
            application/vnd.kafka.v2+json:
              schema: {type: array, items: {$ref: "#/components/schemas/V2Partition"}}
        4XX: {$ref: "#/components/responses/V2"}
        5XX: {$ref: "#/components/responses/V2"}

  /topics/{topic}/partitions/{partition}:
    parameters:
      - $ref: "#/components/parameters/topic"
      - {name: partition, in: path, required: true, schema: {type: integer, minimum: 0}}
    get:
      tags: [REST Proxy]
      operationId: describePartitionV2
      summary: Describe a partition, v2
      responses:
        "200":
          description: The partition.
          content:
            application/vnd.kafka.v2+json:
              schema: {$ref: "#/components/schemas/V2Partition"}
        4XX: {$ref: "#/components/responses/V2"}
        5XX: {$ref: "#/components/responses/V2"}
    post:
      tags: [REST Proxy]
      operationId: produceToPartitionV2
      summary: Produce to a partition, v2
      parameters: *v2Parameters
      requestBody: {$ref: "#/components/requestBodies/V2"}
      responses: *v2Responses

  /v3/clusters:
    get:
      tags: [REST Proxy]
      operationId: listClustersV3
      summary: Find the cluster's id
      description: Every v3 route is also served under `/kafka`.
      responses:
        "200":
          description: The one cluster.
          content:
            application/json:
              schema:
                type: object
                required: [kind, data]
                properties:
                  kind: {type: string}
                  data: {type: array, items: {$ref: "#/components/schemas/V3Cluster"}}
        4XX: {$ref: "#/components/responses/V3Error"}
        5XX: {$ref: "#/components/responses/V3Error"}

  /v3/clusters/{cluster}:
    parameters:
      - $ref: "#/components/parameters/cluster"
    get:
      tags: [REST Proxy]
      operationId: describeClusterV3
      summary: Describe the cluster
      responses:
        "200":
          description: The cluster.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/V3Cluster"}
        4XX: {$ref: "#/components/responses/V3Error"}
        5XX: {$ref: "#/components/responses/V3Error"}

  /v3/clusters/{cluster}/topics/{topic}/records:
    parameters:
      - $ref: "#/components/parameters/cluster"
      - $ref: "#/components/parameters/topic"
    post:
      tags: [REST Proxy]
      operationId: produceV3
      summary: Produce, v3
      description: |
        One record gets a true status. Several objects, one after another, get a 200 and a report each,
        separated by CRLF; read each `error_code`. Only one record can have an `Idempotency-Key`.
      parameters:
        - $ref: "#/components/parameters/Idempotency-Key"
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/V3Record"}
            example: {key: {type: STRING, data: user-1}, value: {type: JSON, data: {plan: pro}}}
      responses:
        "200":
          description: A report for each record.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/V3Report"}
        4XX: {$ref: "#/components/responses/V3Error"}
        5XX: {$ref: "#/components/responses/V3Error"}

  /healthy:
    get:
      tags: [REST Proxy]
      operationId: healthyBridge
      summary: Whether the gateway is alive, as Strimzi Bridge says it
      security: []
      responses:
        "204": {description: It is.}
        4XX: {$ref: "#/components/responses/Problem"}
        5XX: {$ref: "#/components/responses/Problem"}

  /ready:
    get:
      tags: [REST Proxy]
      operationId: readyBridge
      summary: Whether the gateway is ready, as Strimzi Bridge says it
      security: []
      responses:
        "204": {description: It is.}
        4XX: {$ref: "#/components/responses/Problem"}
        5XX: {$ref: "#/components/responses/Problem"}

  /healthz:
    get:
      tags: [Operations]
      operationId: health
      summary: Liveness, which never depends on Kafka
      security: []
      responses:
        "200": {$ref: "#/components/responses/Text"}
        4XX: {$ref: "#/components/responses/Problem"}

  /readyz:
    get:
      tags: [Operations]
      operationId: readiness
      summary: Whether a broker answers and the gateway is not stopping
      security: []
      responses:
        "200": {$ref: "#/components/responses/Text"}
        4XX: {$ref: "#/components/responses/Problem"}
        5XX: {$ref: "#/components/responses/Problem"}

  /metrics:
    get:
      tags: [Operations]
      operationId: metrics
      summary: Prometheus metrics
      description: On the API's port, it needs `admin` on every topic. The header `Replica` names the process that counted.
      responses:
        "200": {$ref: "#/components/responses/Text"}
        4XX: {$ref: "#/components/responses/Problem"}

  /openapi.yaml:
    get:
      tags: [Operations]
      operationId: openAPI
      summary: This document
      security: []
      responses:
        "200":
          description: The document.
          content:
            application/yaml:
              schema: {}
        4XX: {$ref: "#/components/responses/Problem"}

components:
  securitySchemes:
    bearer: {type: http, scheme: bearer, description: An API key or an OIDC token.}
    basic: {type: http, scheme: basic, description: An API key as the password.}
    url: {type: apiKey, in: query, name: access_token, description: "An OIDC token on reads, or a key marked `in_url`."}

  headers:
    Stream-Cursor: {description: "The cursor at which the read began. It is left out if it is longer than 3,000 bytes; the `ready` event has it.", schema: {type: string}}
    Idempotent-Replayed: {description: "`true` if this is the reply to an earlier request with the same key.", schema: {type: boolean}}
    Tombstone-Behavior: {description: "What becomes of tombstones, under the operator's policy too. It is a list if that depends on the record or its topic.", schema: {type: string}}

  parameters:
    topic: {name: topic, in: path, required: true, schema: {type: string, pattern: "^[A-Za-z0-9._-]{1,249}$"}, example: users}
    group: {name: group, in: path, required: true, schema: {type: string, minLength: 1, maxLength: 249}, example: mailer}
    cluster: {name: cluster, in: path, required: true, description: Any text will do., schema: {type: string}, example: nullgate-embedded}

    parse.key: {name: parse.key, in: query, description: "Lines: each has a key before its value.", schema: {type: boolean}}
    parse.headers: {name: parse.headers, in: query, description: "Lines: each starts with headers.", schema: {type: boolean}}
    key.separator: {name: key.separator, in: query, description: "Lines: the text after the key; a tab by default. In every separator, `\\t` is a tab.", schema: {type: string, minLength: 1}}
    headers.delimiter: {name: headers.delimiter, in: query, description: "Lines: the text after the headers; a tab by default.", schema: {type: string, minLength: 1}}
    headers.separator: {name: headers.separator, in: query, description: "Lines: the text between headers; a comma by default.", schema: {type: string, minLength: 1}}
    headers.key.separator: {name: headers.key.separator, in: query, description: "Lines: the text between a header's key and value; a colon by default.", schema: {type: string, minLength: 1}}
    ignore.error: {name: ignore.error, in: query, description: "Lines: take a line that lacks a separator, without that part.", schema: {type: boolean}}
    keep.empty.lines: {name: keep.empty.lines, in: query, description: "Lines: treat empty lines as records, as Kafka does.", schema: {type: boolean}}
    null.marker: {name: null.marker, in: query, description: "The text that stands for null (KIP-810). On a read, write only lines that read back exactly.", schema: {type: string}, example: "NULL"}
    charset: {name: charset, in: query, description: "The body's encoding, if it is not UTF-8 and has no byte-order mark.", schema: {type: string}}
    envelope: {name: envelope, in: query, description: "What is around a value. `true`: a record. `false`: nothing, so the JSON body, or each NDJSON line, is the value. `raw`: the body is one value, byte for byte. `form`: a posted form becomes a JSON object. `cloudevents`: an event in any mode, which its headers or its type also imply.", schema: {type: string, enum: ["true", "false", raw, form, cloudevents]}}
    split: {name: split, in: query, description: "With `envelope=false`: `true`, or a JSON Pointer such as `/alerts`, makes a record of each element of that array.", schema: {type: string, pattern: "^(true|false|/.*)$"}}
    write.key: {name: key, in: query, description: The key of a value that has no record around it., schema: {type: string}}
    key.header: {name: key.header, in: query, description: The request header that has such a key., schema: {type: string}}
    key.missing: {name: key.missing, in: query, description: "`null`: a value with nothing at `key.header` or `key.field` gets a null key, in place of a 400.", schema: {type: string, enum: [fail, "null"]}}
    empty: {name: empty, in: query, description: "`tombstone`: an empty raw body, or an event with no data, deletes its key.", schema: {type: string, enum: [value, tombstone]}}
    key.field: {name: key.field, in: query, description: "A JSON Pointer to such a key in the value, such as `/user/id`.", schema: {type: string, pattern: "^/"}}
    key.column: {name: key.column, in: query, description: "In a table, the column that holds the key. Without it, keys are null.", schema: {type: string}}
    value.column: {name: value.column, in: query, description: "In a table, the column that holds the value. Without it, the value is the row as a JSON object.", schema: {type: string}}
    csv.separator: {name: csv.separator, in: query, description: "The character between a table's cells. By default the header shows whether it is a comma, a semicolon, a tab or a bar.", schema: {type: string}}
    partition: {name: partition, in: query, description: "A number, or `auto` to ignore the records' own. For tombstones: `alive`, wherever the key is alive; `hash`, the hash's partition alone; or `all`, even if a tombstone names its own.", schema: {type: string, pattern: "^([0-9]+|auto|alive|hash|all)$"}}
    progress: {name: progress, in: query, description: "Answer with events: `progress` each second, then `end`, or `failure` and an aborted connection.", schema: {type: boolean, default: false}}
    partitioner: {name: partitioner, in: query, description: "As the Java client (the default), librdkafka or Sarama.", schema: {type: string, enum: [murmur2, crc32, fnv1a]}}

    write.key.format: {name: key.format, in: query, description: Keys are JSON for a registered schema., schema: {type: string, enum: [schema]}}
    write.value.format: {name: value.format, in: query, description: Values are JSON for a registered schema., schema: {type: string, enum: [schema]}}
    key.subject: {name: key.subject, in: query, description: The keys' subject; `TOPIC-key` by default., schema: {type: string}}
    key.version: {name: key.version, in: query, description: Its version; the latest by default., schema: {type: integer, minimum: 1}}
    key.schema.id: {name: key.schema.id, in: query, description: "The keys' schema, by id.", schema: {type: integer, minimum: 1}}
    key.subject.name.strategy: {name: key.subject.name.strategy, in: query, description: "How the keys' subject is named: `TOPIC-key`, `RECORD` or `TOPIC-RECORD`.", schema: {type: string, enum: [topic_name, record_name, topic_record_name]}}
    key.message: {name: key.message, in: query, description: "The Protobuf message of keys, or the record's name for a strategy.", schema: {type: string}}
    key.schema.location: {name: key.schema.location, in: query, description: "Where the id of the keys' schema is stored.", schema: {type: string, enum: [prefix, header]}}
    value.subject: {name: value.subject, in: query, description: The values' subject; `TOPIC-value` by default., schema: {type: string}}
    value.version: {name: value.version, in: query, description: Its version; the latest by default., schema: {type: integer, minimum: 1}}
    value.schema.id: {name: value.schema.id, in: query, description: "The values' schema, by id.", schema: {type: integer, minimum: 1}}
    value.subject.name.strategy: {name: value.subject.name.strategy, in: query, description: "How the values' subject is named: `TOPIC-value`, `RECORD` or `TOPIC-RECORD`.", schema: {type: string, enum: [topic_name, record_name, topic_record_name]}}
    value.message: {name: value.message, in: query, description: "The Protobuf message of values, or the record's name for a strategy.", schema: {type: string}}
    value.schema.location: {name: value.schema.location, in: query, description: "Where the id of the values' schema is stored.", schema: {type: string, enum: [prefix, header]}}
    schema.context: {name: schema.context, in: query, description: "The registry's context for subjects and ids, such as `.staging`.", schema: {type: string}}

    from: {name: from, in: query, description: "`earliest` (the default), `latest`, an RFC 3339 time, an age such as `15m`, a cursor, or pairs such as `0:41,1:7`.", schema: {type: string}}
    until: {name: until, in: query, description: "End before an RFC 3339 time, an age, a cursor, or pairs such as `0:41,1:7`.", schema: {type: string}}
    last: {name: last, in: query, description: "Start this many committed records before each partition's end, counted before filters.", schema: {type: integer, minimum: 0}}
    limit: {name: limit, in: query, description: Stop after this many delivered records., schema: {type: integer, minimum: 1}}
    partitions: {name: partitions, in: query, description: "A list such as `0,2`. By default all, later ones too.", schema: {type: string, pattern: "^[0-9]+(,[0-9]+)*$"}}
    tombstones: {name: tombstones, in: query, description: "What to do with a tombstone; by default the topic's setting, else the gateway's.", schema: {$ref: "#/components/schemas/Behavior"}}
    key: {name: key, in: query, description: Only records with one of these keys., schema: {type: array, items: {type: string}}}
    key.prefix: {name: key.prefix, in: query, description: Only records whose key starts so., schema: {type: string}}
    header: {name: header, in: query, description: "Only records with all of these headers, each `NAME` or `NAME:VALUE`.", schema: {type: array, items: {type: string}}}
    filter: {name: filter, in: query, description: "A CEL expression over `key`, `key_json`, `value`, `headers`, `partition`, `offset`, `timestamp` and `tombstone`, such as `value.plan == \"pro\"`.", schema: {type: string}}
    text: {name: text, in: query, description: "Only records with this text in their key or value, in any letter case.", schema: {type: string}}
    heartbeat.ms: {name: heartbeat.ms, in: query, description: "The time between checkpoints, if it is to be shorter than the gateway's.", schema: {type: integer, minimum: 1000, maximum: 15000}}
    format: {name: format, in: query, description: "By default `sse` if Accept asks for it, else `ndjson`.", schema: {type: string, enum: [ndjson, sse, lines]}}
    events: {name: events, in: query, description: Add the events to NDJSON., schema: {type: boolean, default: false}}
    key.format: {name: key.format, in: query, description: How keys are shown., schema: {$ref: "#/components/schemas/Format"}}
    value.format: {name: value.format, in: query, description: How values are shown., schema: {$ref: "#/components/schemas/Format"}}
    print.key: {name: print.key, in: query, description: "`format=lines` only, as are the other print options.", schema: {type: boolean, default: false}}
    print.headers: {name: print.headers, in: query, schema: {type: boolean, default: false}}
    print.partition: {name: print.partition, in: query, schema: {type: boolean, default: false}}
    print.offset: {name: print.offset, in: query, schema: {type: boolean, default: false}}
    print.timestamp: {name: print.timestamp, in: query, schema: {type: boolean, default: false}}
    line.separator: {name: line.separator, in: query, description: "Lines: the text after each record; a line break by default.", schema: {type: string}}
    null.literal: {name: null.literal, in: query, description: "Lines: what a null is printed as; `null` by default.", schema: {type: string}}
    Idempotency-Key: {name: Idempotency-Key, in: header, description: "Makes the write atomic, and safe to send again to any replica: it is stored once, and a repeat gets the first reply.", schema: {type: string, minLength: 1, maxLength: 255}}
    If-Match: {name: If-Match, in: header, description: "Write only if the key has one of these ETags or, with `*`, any value. Otherwise 412.", schema: {type: string}}
    If-None-Match: {name: If-None-Match, in: header, description: "With `*`, write only if the key has no value. Otherwise 412.", schema: {type: string}}
    Last-Event-ID: {name: Last-Event-ID, in: header, description: A cursor that overrides `from`. An EventSource sends it by itself., schema: {type: string}}

  requestBodies:
    From:
      content:
        application/json:
          schema:
            type: object
            additionalProperties: false
            properties:
              from: {type: [string, "null"], description: "What the parameter `from` takes, in its place."}
          example: {from: c1_AT7Ia8nQvRtAAdScDRNHJqQAAQEA}
    V2:
      required: true
      content:
        application/vnd.kafka.json.v2+json: &v2Body
          schema: {$ref: "#/components/schemas/V2Request"}
          example: {records: [{key: YQ==, value: MQ==}, {key: Yg==, value: null}]}
        application/vnd.kafka.binary.v2+json: *v2Body
        application/vnd.kafka.text.v2+json: *v2Body
        application/vnd.kafka.avro.v2+json: *v2Body
        application/vnd.kafka.jsonschema.v2+json: *v2Body
        application/vnd.kafka.protobuf.v2+json: *v2Body

  responses:
    Problem:
      description: What went wrong, and what to do about it.
      headers:
        Retry-After: {description: Seconds to wait. It is sent where the same request is safe to send again., schema: {type: integer}}
      content:
        application/problem+json:
          schema: {$ref: "#/components/schemas/Problem"}
          example: {status: 404, title: Not Found, code: topic_not_found, detail: "topic user does not exist; check the name, or create it with PUT /v1/topics/user"}
    Receipt:
      description: Every record is stored.
      headers:
        Idempotent-Replayed: {$ref: "#/components/headers/Idempotent-Replayed"}
        ETag: {description: "After a `PUT`, the key's new ETag.", schema: {type: string}}
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Receipt"}
          example: {topic: users, produced: 3, tombstones: 1, empty_lines: 0, partitions: [{partition: 0, count: 3, first_offset: 41, last_offset: 43}]}
    Stream:
      description: The records.
      headers:
        Stream-Cursor: {$ref: "#/components/headers/Stream-Cursor"}
        Tombstone-Behavior: {$ref: "#/components/headers/Tombstone-Behavior"}
      content:
        application/x-ndjson:
          schema: {type: string, description: "A `Record` on each line, and `Event`s if asked for. Without them, the heartbeat is one space."}
          example: "{\"key\":\"user-2\",\"value\":null,\"headers\":[],\"topic\":\"users\",\"partition\":0,\"offset\":42,\"timestamp\":\"2027-01-02T10:00:00.000Z\"}\n"
        text/event-stream:
          schema:
            type: object
            description: One event. On a reconnect, even a bad request is answered here, by a `failure`.
            required: [data]
            properties:
              id: {type: string, description: "A cursor. Above 64 partitions, not every record has one."}
              event: {type: string, description: The name of an `Event`. A `Record` has none.}
              data: {type: string, description: "The `Record` or the `Event`, as JSON."}
              retry: {type: integer}
        text/plain:
          schema: {type: string, description: The lines of kafka-console-consumer.}
    Over:
      description: The last event was an end, or a failure that no retry mends. This stops an EventSource.
    Topic:
      description: The topic.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Topic"}
          example:
            name: users
            cleanup_policy: compact
            max_record_bytes: 1048460
            config: {cleanup.policy: compact, max.message.bytes: "1048588"}
            key_format: auto
            value_format: auto
            placement: murmur2
            tombstones: {behavior: warn, steps: []}
            partitions: [{partition: 0, leader: 1, start_offset: 0, end_offset: 44}]
    Text:
      description: Plain text.
      content:
        text/plain:
          schema: {type: string}
    V2:
      description: The offsets, an error, or both if only some records were stored.
      content:
        application/vnd.kafka.v2+json:
          schema: {$ref: "#/components/schemas/V2Reply"}
    V3Error:
      description: An error.
      content:
        application/json:
          schema:
            type: object
            required: [error_code, message]
            properties:
              error_code: {type: integer}
              message: {type: string}

  schemas:
    Behavior: {type: string, enum: [warn, ignore, fail, pass]}
    Actions: {type: array, description: What your grants allow., items: {type: string, enum: [produce, delete, consume, admin]}}
    Format:
      type: string
      enum: [auto, string, base64, schema]
      description: "`auto` embeds JSON objects and arrays, shows other text as a string, and the rest as base64."
    Count: {type: integer, format: int64, minimum: 0}
    Data:
      description: Null is null, a string is its UTF-8 bytes, and any other JSON is its own text.
    Header:
      type: object
      additionalProperties: false
      properties:
        key: {type: string}
        key_base64: {type: string, contentEncoding: base64}
        value: {type: [string, "null"]}
        value_base64: {type: [string, "null"], contentEncoding: base64}
    NewRecord:
      type: object
      description: It must have `value` or `value_base64`. The fields that only reads write are ignored.
      properties:
        key: {$ref: "#/components/schemas/Data"}
        key_base64: {type: [string, "null"], contentEncoding: base64}
        value: {$ref: "#/components/schemas/Data"}
        value_base64: {type: [string, "null"], contentEncoding: base64}
        key_schema_id: {type: integer, description: "With `key.format=schema`, the record's own schema."}
        key_message: {type: string, description: "Its Protobuf message, or its name for a subject name strategy."}
        key_original: {type: string, contentEncoding: base64, description: "From a read. These bytes are stored, unless `key` has been changed."}
        value_schema_id: {type: integer, description: "With `value.format=schema`, the record's own schema."}
        value_message: {type: string, description: "Its Protobuf message, or its name for a subject name strategy."}
        value_original: {type: string, contentEncoding: base64, description: "From a read. These bytes are stored, unless `value` has been changed."}
        headers:
          anyOf:
            - {type: array, maxItems: 1000, items: {$ref: "#/components/schemas/Header"}}
            - {type: object, additionalProperties: true}
            - {type: "null"}
        partition: {type: [integer, "null"], minimum: 0}
        timestamp: {type: [string, integer, "null"], description: RFC 3339 or epoch milliseconds.}
    NewRecords:
      type: object
      required: [records]
      properties:
        records: {type: array, items: {$ref: "#/components/schemas/NewRecord"}}
    Record:
      type: object
      description: It has `key` or `key_base64`, and `value` or `value_base64`.
      required: [headers, topic, partition, offset, timestamp]
      additionalProperties: false
      properties:
        key: {$ref: "#/components/schemas/Data"}
        key_base64: {type: string, contentEncoding: base64}
        key_schema_id: {type: integer}
        key_message: {type: string, description: "The Protobuf message, where it is not the file's first."}
        key_original: {type: string, contentEncoding: base64, description: "The stored bytes, where encoding `key` would give others."}
        key_error: {type: string, description: Why the key could not be decoded.}
        value: {$ref: "#/components/schemas/Data"}
        value_base64: {type: string, contentEncoding: base64}
        value_schema_id: {type: integer}
        value_message: {type: string, description: "The Protobuf message, where it is not the file's first."}
        value_original: {type: string, contentEncoding: base64, description: "The stored bytes, where encoding `value` would give others."}
        value_error: {type: string, description: Why the value could not be decoded.}
        headers: {type: array, items: {$ref: "#/components/schemas/Header"}}
        topic: {type: string}
        partition: {type: [integer, "null"], description: Null only in a dry run.}
        offset: {type: [integer, "null"], format: int64, description: Null only in a dry run.}
        timestamp: {type: [string, integer, "null"], description: "RFC 3339; epoch milliseconds beyond the year 9999."}
        ack: {type: string, description: "On a group's stream. If the stream has more than 256 partitions, it covers only the record's own."}
      examples:
        - {key: user-1, value: {plan: pro}, headers: [{key: trace, value: a1}], topic: users, partition: 0, offset: 41, timestamp: "2027-01-02T10:00:00.000Z"}
    Counts:
      type: object
      required: [delivered, tombstones_dropped, filtered, filter_errors]
      properties:
        delivered: {$ref: "#/components/schemas/Count"}
        tombstones_dropped: {$ref: "#/components/schemas/Count"}
        filtered: {$ref: "#/components/schemas/Count"}
        filter_errors: {$ref: "#/components/schemas/Count"}
    Event:
      allOf:
        - $ref: "#/components/schemas/Counts"
        - type: object
          required: [event]
          properties:
            event: {type: string, enum: [ready, checkpoint, synced, reset, rebalanced, end, failure]}
            cursor: {type: string, description: "Absent on a group's stream, and until a snapshot is whole."}
            ack: {type: string}
            held_back: {$ref: "#/components/schemas/HeldBack"}
            stalled: {type: boolean, description: "On a checkpoint: for 5 seconds, Kafka has not confirmed where some partition ends, so records may be waiting."}
            problem: {$ref: "#/components/schemas/Problem"}
    Page:
      allOf:
        - $ref: "#/components/schemas/Counts"
        - type: object
          required: [records, cursor, more, held_back]
          properties:
            records: {type: array, items: {$ref: "#/components/schemas/Record"}}
            cursor: {type: string, description: Pass it as `from` for the next page.}
            more: {type: boolean}
            held_back: {$ref: "#/components/schemas/HeldBack"}
    HeldBack: {type: integer, format: int64, minimum: 0, description: "How many offsets waited behind an open transaction when the read began. Of the events, `end` has it."}
    Range:
      type: object
      required: [partition, count, first_offset, last_offset]
      properties:
        partition: {type: integer}
        count: {$ref: "#/components/schemas/Count"}
        first_offset: {type: integer, format: int64}
        last_offset: {type: integer, format: int64}
    Place:
      type: object
      required: [partition, offset]
      additionalProperties: false
      properties:
        partition: {type: integer}
        offset: {type: integer, format: int64}
    Receipt:
      type: object
      required: [topic, produced, tombstones, empty_lines, partitions]
      properties:
        topic: {type: string}
        produced: {$ref: "#/components/schemas/Count"}
        tombstones: {$ref: "#/components/schemas/Count"}
        empty_lines: {$ref: "#/components/schemas/Count"}
        partitions: {type: array, items: {$ref: "#/components/schemas/Range"}}
        records:
          type: array
          description: Places with `results=each`, and records with `dry_run=true`.
          items:
            anyOf:
              - $ref: "#/components/schemas/Place"
              - $ref: "#/components/schemas/Record"
    UploadReceipt:
      allOf:
        - $ref: "#/components/schemas/Receipt"
        - type: object
          required: [acked_line, acked_bytes]
          properties:
            acked_line: {$ref: "#/components/schemas/Count"}
            acked_bytes: {$ref: "#/components/schemas/Count"}
            skipped_lines: {type: integer, description: "With an `Idempotency-Key`, the lines that an earlier attempt had stored."}
            checked: {type: integer, description: "In a dry run, the records that would be written."}
    UploadEvent:
      allOf:
        - $ref: "#/components/schemas/UploadReceipt"
        - type: object
          required: [event]
          properties:
            event: {type: string, enum: [progress, end, failure]}
            problem: {$ref: "#/components/schemas/Problem"}
    Erasure:
      type: object
      required: [topic, listed, alive, produced, in_log, not_found, not_found_keys, cleanup_policy, max_compaction_lag_ms]
      properties:
        topic: {type: string}
        listed: {type: integer, description: Distinct keys in the list.}
        alive: {type: integer, description: Those that were alive somewhere when the request came.}
        produced: {type: integer, description: "Tombstones written: one for each partition in which a listed key was alive."}
        in_log: {type: integer, description: "Listed keys with a value still in the log, aborted ones too."}
        not_found: {type: integer, description: Listed keys of which the log has no record at all.}
        not_found_keys: {type: array, items: {type: string}, description: "The first 1,000 of those."}
        cleanup_policy: {type: string}
        max_compaction_lag_ms: {type: [integer, "null"], format: int64}
    ErasureEvent:
      allOf:
        - $ref: "#/components/schemas/Erasure"
        - type: object
          required: [event]
          properties:
            event: {type: string, enum: [progress, end, failure]}
            remaining: {type: integer, format: int64, description: Offsets that are still to be read.}
            problem: {$ref: "#/components/schemas/Problem"}
    Problem:
      type: object
      required: [status, title, code, detail]
      properties:
        status: {type: integer}
        title: {type: string}
        code: {type: string, description: "Stable, for programs."}
        detail: {type: string, description: "The cause and the fix, for people."}
        line: {type: integer, description: "The line of the body, from 1."}
        index: {type: integer, description: "The record of a JSON body, from 0."}
        parameter: {type: string}
        topic: {type: string}
        column: {type: integer, description: In a filter.}
        field: {type: string, description: That does not fit the schema.}
        produced: {$ref: "#/components/schemas/Count"}
        partitions: {type: array, items: {$ref: "#/components/schemas/Range"}}
        failed:
          type: array
          items:
            type: object
            required: [outcome]
            properties:
              line: {type: integer}
              index: {type: integer}
              outcome: {type: string, enum: [not_written, unknown]}
        acked_line: {$ref: "#/components/schemas/Count"}
        acked_bytes: {$ref: "#/components/schemas/Count"}
        partition: {type: integer}
        offset: {type: integer, format: int64}
        key: {type: [string, "null"]}
        key_base64: {type: string, contentEncoding: base64}
        checked: {type: integer, description: "In an upload's dry run, the records before the bad line."}
        skip_cursor: {type: string, description: Resumes just past the tombstone.}
        skip_ack: {type: string}
        records: {type: array, items: {$ref: "#/components/schemas/Record"}, description: "Of the page before the tombstone, or the first of an upload's dry run."}
        cursor: {type: string}
    TopicList:
      type: object
      required: [topics]
      properties:
        topics:
          type: array
          items:
            type: object
            required: [name, partitions]
            properties:
              name: {type: string}
              partitions: {type: integer}
    NewTopic:
      type: object
      additionalProperties: false
      properties:
        partitions: {type: integer, minimum: 1, maximum: 4096}
        replication_factor: {type: integer, minimum: 1, maximum: 32767}
        config: {type: [object, "null"], additionalProperties: {type: [string, number, boolean]}}
    Topic:
      type: object
      required: [name, cleanup_policy, max_record_bytes, config, key_format, value_format, tombstones, partitions]
      properties:
        name: {type: string}
        cleanup_policy: {type: string, description: Empty if Kafka does not let the gateway see it.}
        max_record_bytes: {type: [integer, "null"], description: Null if Kafka does not let the gateway see it.}
        config: {type: [object, "null"], additionalProperties: {type: string}, description: "The topic's own settings, with `cleanup.policy` and `max.message.bytes`, as `PUT` takes them. Null if Kafka does not let the gateway see them."}
        key_format: {$ref: "#/components/schemas/Format"}
        value_format: {$ref: "#/components/schemas/Format"}
        settings: {type: object, additionalProperties: {type: string}, description: "The operator's defaults for parameters on this topic."}
        actions: {$ref: "#/components/schemas/Actions"}
        placement: {type: [string, "null"], description: "The partitioner that explains a sample of the keys, or `mixed`; null if there are no keys. Absent if it cannot be learnt just now."}
        tombstones:
          type: object
          required: [behavior, steps]
          properties:
            behavior: {$ref: "#/components/schemas/Behavior"}
            steps:
              type: array
              description: The steps of the operator's policy that cover this topic.
              items:
                type: object
                required: [name, type, description]
                properties:
                  name: {type: string}
                  type: {type: string}
                  description: {type: string}
        partitions:
          type: array
          items:
            type: object
            required: [partition, leader, start_offset, end_offset]
            properties:
              partition: {type: integer}
              leader: {type: integer}
              start_offset: {$ref: "#/components/schemas/Count"}
              end_offset: {$ref: "#/components/schemas/Count"}
    Group:
      type: object
      required: [topic, group, state, members, lag, partitions]
      properties:
        topic: {type: string}
        group: {type: string}
        state: {type: string}
        members: {type: integer}
        lag: {$ref: "#/components/schemas/Count"}
        partitions:
          type: array
          items:
            type: object
            required: [partition, offset, end_offset, lag]
            properties:
              partition: {type: integer}
              offset: {type: [integer, "null"], format: int64}
              end_offset: {$ref: "#/components/schemas/Count"}
              lag: {$ref: "#/components/schemas/Count"}
    GroupList:
      type: object
      required: [topic, groups]
      properties:
        topic: {type: string}
        groups: {type: array, items: {$ref: "#/components/schemas/Group"}}
    Acked:
      type: object
      required: [topic, group, partitions]
      properties:
        topic: {type: string}
        group: {type: string}
        partitions: {type: array, items: {$ref: "#/components/schemas/Place"}}
    V2Request:
      type: object
      required: [records]
      properties:
        records:
          type: array
          minItems: 1
          items:
            type: object
            description: A missing key or value is null.
            properties:
              key: {}
              value: {}
              partition: {type: [integer, "null"], minimum: 0}
              timestamp: {type: [integer, "null"], minimum: 0}
              headers: {type: [array, "null"], items: {type: object, properties: {key: {type: string}, value: {type: [string, "null"], contentEncoding: base64}}}}
        key_schema: {type: [string, "null"]}
        key_schema_id: {type: [integer, "null"]}
        value_schema: {type: [string, "null"]}
        value_schema_id: {type: [integer, "null"]}
    V2Reply:
      type: object
      properties:
        offsets:
          type: array
          items:
            type: object
            required: [partition, offset, error_code, error]
            properties:
              partition: {type: [integer, "null"]}
              offset: {type: [integer, "null"], format: int64}
              error_code: {type: [integer, "null"]}
              error: {type: [string, "null"]}
        key_schema_id: {type: [integer, "null"]}
        value_schema_id: {type: [integer, "null"]}
        error_code: {type: integer}
        message: {type: string}
    V2Topic:
      type: object
      required: [name, configs, partitions]
      properties:
        name: {type: string}
        configs: {type: object, additionalProperties: {type: string}}
        partitions: {type: array, items: {$ref: "#/components/schemas/V2Partition"}}
    V2Partition:
      type: object
      required: [partition, leader, replicas]
      properties:
        partition: {type: integer}
        leader: {type: integer}
        replicas: {type: array, items: {type: object, properties: {broker: {type: integer}, leader: {type: boolean}, in_sync: {type: boolean}}}}
    V3Cluster:
      type: object
      required: [kind, cluster_id]
      properties:
        kind: {type: string}
        cluster_id: {type: string}
    V3Part:
      type: [object, "null"]
      properties:
        type: {type: string, enum: [BINARY, STRING, JSON, AVRO, JSONSCHEMA, PROTOBUF], description: "Left out, it means the subject's schema."}
        data: {}
        subject: {type: string}
        subject_name_strategy: {type: string, enum: [TOPIC_NAME, RECORD_NAME, TOPIC_RECORD_NAME]}
        schema_id: {type: integer}
        schema_version: {type: integer}
        schema: {type: string}
    V3Record:
      type: object
      description: A missing key or value is null.
      properties:
        partition_id: {type: [integer, "null"], minimum: 0}
        headers: {type: array, items: {type: object, properties: {name: {type: string}, value: {type: [string, "null"], contentEncoding: base64}}}}
        key: {$ref: "#/components/schemas/V3Part"}
        value: {$ref: "#/components/schemas/V3Part"}
        timestamp: {type: [string, "null"], format: date-time}
    V3Report:
      type: object
      required: [error_code]
      properties:
        error_code: {type: integer, description: 200 if the record is stored.}
        message: {type: string}
        cluster_id: {type: string}
        topic_name: {type: string}
        partition_id: {type: integer}
        offset: {type: integer, format: int64}
        timestamp: {type: string, format: date-time}
        key: {type: object}
        value: {type: object}
