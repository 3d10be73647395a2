package problem

import "net/http"

// The kinds of problem. Their codes are part of the API: see docs/errors.md.
var (
	InvalidParameter = Kind{"invalid_parameter", http.StatusBadRequest}
	UnknownParameter = Kind{"unknown_parameter", http.StatusBadRequest}
	InvalidFilter    = Kind{"invalid_filter", http.StatusBadRequest}
	InvalidCursor    = Kind{"invalid_cursor", http.StatusBadRequest}
	InvalidAck       = Kind{"invalid_ack", http.StatusBadRequest}
	InvalidTopic     = Kind{"invalid_topic", http.StatusBadRequest}
	InvalidBody      = Kind{"invalid_body", http.StatusBadRequest}
	InvalidText      = Kind{"invalid_text", http.StatusBadRequest}
	InvalidRecord    = Kind{"invalid_record", http.StatusBadRequest}

	Unauthenticated = Kind{"unauthenticated", http.StatusUnauthorized}
	Forbidden       = Kind{"forbidden", http.StatusForbidden}
	ForeignOrigin   = Kind{"foreign_origin", http.StatusForbidden}
	ForeignHost     = Kind{"foreign_host", http.StatusForbidden}
	KafkaDenied     = Kind{"kafka_denied", http.StatusForbidden}

	RouteNotFound  = Kind{"route_not_found", http.StatusNotFound}
	TopicNotFound  = Kind{"topic_not_found", http.StatusNotFound}
	GroupNotFound  = Kind{"group_not_found", http.StatusNotFound}
	KeyNotFound    = Kind{"key_not_found", http.StatusNotFound}
	KeyDeleted     = Kind{"key_deleted", http.StatusNotFound}
	SchemaNotFound = Kind{"schema_not_found", http.StatusNotFound}

	MethodNotAllowed = Kind{"method_not_allowed", http.StatusMethodNotAllowed}
	BodyTimeout      = Kind{"body_timeout", http.StatusRequestTimeout}
	TopicExists      = Kind{"topic_exists", http.StatusConflict}
	StaleAck         = Kind{"stale_ack", http.StatusConflict}
	GroupConflict    = Kind{"group_conflict", http.StatusConflict}
	CursorGone       = Kind{"cursor_gone", http.StatusGone}

	BodyTooLarge   = Kind{"body_too_large", http.StatusRequestEntityTooLarge}
	RecordTooLarge = Kind{"record_too_large", http.StatusRequestEntityTooLarge}
	TooManyRecords = Kind{"too_many_records", http.StatusRequestEntityTooLarge}

	UnsupportedMediaType = Kind{"unsupported_media_type", http.StatusUnsupportedMediaType}
	AmbiguousBody        = Kind{"ambiguous_body", http.StatusUnsupportedMediaType}

	RecordRejected   = Kind{"record_rejected", http.StatusUnprocessableEntity}
	SchemaMismatch   = Kind{"schema_mismatch", http.StatusUnprocessableEntity}
	InvalidSchema    = Kind{"invalid_schema", http.StatusUnprocessableEntity}
	Tombstone        = Kind{"tombstone", http.StatusUnprocessableEntity}
	Unprintable      = Kind{"unprintable_record", http.StatusUnprocessableEntity}
	UnreadableBatch  = Kind{"unreadable_batch", http.StatusUnprocessableEntity}
	SnapshotTooLarge = Kind{"snapshot_too_large", http.StatusUnprocessableEntity}

	RateLimited = Kind{"rate_limited", http.StatusTooManyRequests}

	Internal            = Kind{"internal", http.StatusInternalServerError}
	ProduceFailed       = Kind{"produce_failed", http.StatusBadGateway}
	KafkaUnavailable    = Kind{"kafka_unavailable", http.StatusServiceUnavailable}
	RegistryUnavailable = Kind{"registry_unavailable", http.StatusServiceUnavailable}
	IssuerUnavailable   = Kind{"issuer_unavailable", http.StatusServiceUnavailable}
	Overloaded          = Kind{"overloaded", http.StatusServiceUnavailable}
	Draining            = Kind{"draining", http.StatusServiceUnavailable}
	ProduceTimeout      = Kind{"produce_timeout", http.StatusGatewayTimeout}
)
