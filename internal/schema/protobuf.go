package schema

import (
	"context"
	"encoding/base64"
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/bufbuild/protocompile"
	"github.com/bufbuild/protocompile/parser"
	"github.com/bufbuild/protocompile/reporter"
	"github.com/twmb/franz-go/pkg/sr"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/descriptorpb"
	"google.golang.org/protobuf/types/dynamicpb"
)

// protobufCodec writes a file's first message, as Confluent's tools do, and
// reads whichever one a record's indexes name.
type protobufCodec struct {
	file  protoreflect.FileDescriptor
	types *dynamicpb.Types
	// Indexes count the messages that the source spells out. One that says
	// map<K, V> does not spell out the map's entry.
	entriesCount bool
}

func compileProtobuf(text string, references []reference) (codec, error) {
	const root = "<schema>"
	sources := append([]reference{{root, text}}, references...)
	compiler := protocompile.Compiler{
		MaxParallelism: 1,
		Resolver: protocompile.WithStandardImports(protocompile.ResolverFunc(func(path string) (protocompile.SearchResult, error) {
			if i := slices.IndexFunc(sources, func(r reference) bool { return r.name == path }); i >= 0 {
				return protobufSource(path, sources[i].text)
			}
			return builtInImport(path)
		})),
	}
	compiled, err := compiler.Compile(context.Background(), root)
	if err != nil {
		return nil, err
	}
	// The runtime's own descriptors are faster than the compiler's, and hold no syntax trees.
	files := new(protoregistry.Files)
	file, err := relink(compiled[0], files)
	if err != nil {
		return nil, err
	}
	if file.Messages().Len() == 0 {
		return nil, errors.New("it defines no message")
	}
	source, _ := protobufSource(root, text)
	return protobufCodec{file, dynamicpb.NewTypes(files), source.Proto != nil}, nil
}

func relink(compiled protoreflect.FileDescriptor, files *protoregistry.Files) (protoreflect.FileDescriptor, error) {
	if file, err := files.FindFileByPath(compiled.Path()); err == nil {
		return file, nil
	}
	for i := range compiled.Imports().Len() {
		if _, err := relink(compiled.Imports().Get(i).FileDescriptor, files); err != nil {
			return nil, err
		}
	}
	file, err := protodesc.NewFile(protodesc.ToFileDescriptorProto(compiled), files)
	if err != nil {
		return nil, err
	}
	return file, files.RegisterFile(file)
}

var explicitMapEntry = regexp.MustCompile(`(?m)(^|[{;])\s*option\s+map_entry\s*=\s*true`)

// protobufSource takes the three forms in which registries hold a file.
func protobufSource(path, text string) (protocompile.SearchResult, error) {
	if serialized, err := base64.StdEncoding.DecodeString(text); err == nil {
		file := new(descriptorpb.FileDescriptorProto)
		err := proto.Unmarshal(serialized, file)
		file.Name = &path
		return protocompile.SearchResult{Proto: file}, err
	}
	if !explicitMapEntry.MatchString(text) {
		return protocompile.SearchResult{Source: strings.NewReader(text)}, nil
	}
	// A file printed from a descriptor may spell out its maps' entries, which
	// the compiler allows only in a descriptor.
	handler := reporter.NewHandler(nil)
	tree, err := parser.Parse(path, strings.NewReader(text), handler)
	if err != nil {
		return protocompile.SearchResult{}, err
	}
	parsed, err := parser.ResultFromAST(tree, false, handler)
	if err != nil {
		return protocompile.SearchResult{}, err
	}
	return protocompile.SearchResult{Proto: parsed.FileDescriptorProto()}, nil
}

func (c protobufCodec) encode(dst, json []byte, _ bool) ([]byte, error) {
	first := c.file.Messages().Get(0)
	message := dynamicpb.NewMessage(first)
	reading := protojson.UnmarshalOptions{Resolver: c.types, RecursionLimit: maxDepth, AllowPartial: true}
	if err := reading.Unmarshal(json, message); err != nil {
		return nil, protobufFault(json, err)
	}
	dst = append(dst, 0) // the indexes [0], in short
	out, err := proto.MarshalOptions{Deterministic: true}.MarshalAppend(dst, message)
	if err != nil {
		return nil, protobufFault(json, err)
	}
	sortFields(out[len(dst):], first)
	return out, nil
}

func (c protobufCodec) decode(dst, payload []byte) ([]byte, error) {
	descriptor, payload, err := c.message(payload)
	if err != nil {
		return nil, err
	}
	survey := protobufSurvey{types: c.types, room: growthLimit(len(payload))}
	if err := survey.message(payload, descriptor, 0); err != nil {
		return nil, err
	}
	// The library's errors are dropped, as some quote the record.
	message := dynamicpb.NewMessage(descriptor)
	if (proto.UnmarshalOptions{Resolver: c.types, Merge: true, AllowPartial: true}).Unmarshal(payload, message) != nil {
		return nil, errCorrupt
	}
	json, err := protojson.MarshalOptions{Resolver: c.types, UseProtoNames: true, EmitDefaultValues: true}.Marshal(message)
	if err != nil {
		return nil, errCorrupt
	}
	return appendCompact(dst, json) // protojson varies its spacing on purpose
}

var errNoSuchMessage = errors.New("its message indexes name no message of the schema")

func (c protobufCodec) message(payload []byte) (found protoreflect.MessageDescriptor, rest []byte, err error) {
	indexes, rest, err := new(sr.ConfluentHeader).DecodeIndex(payload, maxDepth)
	if err != nil {
		return nil, nil, errNoSuchMessage
	}
	messages := c.file.Messages()
	for _, index := range indexes {
		if found = c.nth(messages, index); found == nil {
			return nil, nil, errNoSuchMessage
		}
		messages = found.Messages()
	}
	return found, rest, nil
}

func (c protobufCodec) nth(messages protoreflect.MessageDescriptors, n int) protoreflect.MessageDescriptor {
	for i := range messages.Len() {
		if message := messages.Get(i); c.entriesCount || !message.IsMapEntry() {
			if n--; n == -1 {
				return message
			}
		}
	}
	return nil
}

// protojson tells where it stopped only in the text of its errors.
var protobufError = regexp.MustCompile(`(?s)^proto:.(?:.*?\(line (\d+):(\d+)\): )?(.*)`)

func protobufFault(json []byte, err error) error {
	parts := protobufError.FindStringSubmatch(err.Error())
	if parts == nil {
		return err
	}
	fault := errors.New(parts[3])
	line, _ := strconv.Atoi(parts[1])
	column, _ := strconv.Atoi(parts[2])
	return faultAt(fault, json, line, column)
}
