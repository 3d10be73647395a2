package schema

import (
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/bufbuild/protocompile/options"
	"github.com/bufbuild/protocompile/parser"
	"github.com/bufbuild/protocompile/reporter"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/descriptorpb"
)

// A protoCompiler checks only what the encoding depends on. Confluent's parser is not protoc: it
// passes over unknown options and imports, and over most of the language's rules for names and enums.
type protoCompiler struct {
	references []reference
	files      map[string]*protoFile // by path; nil for one that is nowhere
	missing    []string

	messages map[string]*protoMessage // by full name
	enums    map[string]*protoEnum
	// implied has the messages that a source's maps and groups stand for, which indexes do not count.
	implied            map[*descriptorpb.DescriptorProto]bool
	fields, extensions []declaredField
}

// A declaredField waits for all types to be known.
type declaredField struct {
	*descriptorpb.FieldDescriptorProto
	scope    string
	features *descriptorpb.FeatureSet
	of       *protoMessage // nil for an extension
}

// protoRoot is the path of the schema itself, as errors show it.
const protoRoot = "<schema>"

var errNoMessage = errors.New("it defines no message")

// firstMessageOf returns the name of a file's first message. It links nothing.
func firstMessageOf(text string) (string, error) {
	file, _, err := parseProto(protoRoot, text)
	if err != nil {
		return "", err
	}
	if len(file.MessageType) == 0 {
		return "", errNoMessage
	}
	return fullName(file.GetPackage(), file.MessageType[0].GetName()), nil
}

func compileProtobuf(text string, references []reference) (codec, error) {
	c := protoCompiler{
		references: append([]reference{{protoRoot, text}}, references...), files: map[string]*protoFile{},
		messages: map[string]*protoMessage{}, enums: map[string]*protoEnum{}, implied: map[*descriptorpb.DescriptorProto]bool{},
	}
	file, err := c.load(protoRoot)
	if err != nil {
		return nil, err
	}
	for _, field := range slices.Concat(c.fields, c.extensions) {
		if err := c.link(field); err != nil {
			return nil, fmt.Errorf("field %s: %w", fullName(field.scope, field.GetName()), err)
		}
	}
	for _, message := range c.messages {
		message.finish()
	}
	if len(file.messages) == 0 {
		return nil, errNoMessage
	}
	return protobufCodec{file, file.messages[0]}, nil
}

// load declares the types of a file and of its imports.
func (c *protoCompiler) load(path string) (*protoFile, error) {
	if file, seen := c.files[path]; seen {
		return file, nil
	}
	c.files[path] = nil
	source, err := c.find(path)
	if source == nil {
		c.missing = append(c.missing, path)
		return nil, err
	}
	var imported *protoFile
	for _, path := range source.Dependency {
		if imported, err = c.load(path); err != nil {
			return nil, err
		}
	}
	file := &protoFile{pkg: source.GetPackage(), types: c.messages}
	file.messages = c.declare(topLevel(source), file.pkg, nil, override(featuresOf(source), source.GetOptions().GetFeatures()))
	// A file that only passes another on stands for that one.
	if len(file.messages) == 0 && len(source.PublicDependency) == 1 && len(source.Dependency) == 1 && imported != nil {
		file = imported
	}
	c.files[path] = file
	return file, nil
}

// find returns nil for a file that is neither built in nor among the references.
func (c *protoCompiler) find(path string) (*descriptorpb.FileDescriptorProto, error) {
	if file := standardFile(path); file != nil {
		return file, nil
	}
	if i := slices.IndexFunc(c.references, func(r reference) bool { return r.name == path }); i >= 0 {
		return c.parse(path, c.references[i].text)
	}
	if text, ok := builtInSource(path); ok {
		return c.parse(path, text)
	}
	return nil, nil
}

// parseProto takes both forms in which registries hold a file: its source, and its
// descriptor in base64. Only a source has a parser's result, whose options are yet to be interpreted.
func parseProto(path, text string) (*descriptorpb.FileDescriptorProto, parser.Result, error) {
	if serialized, err := base64.StdEncoding.DecodeString(text); err == nil {
		file := new(descriptorpb.FileDescriptorProto)
		return file, nil, proto.Unmarshal(serialized, file)
	}
	handler := reporter.NewHandler(nil)
	tree, err := parser.Parse(path, strings.NewReader(text), handler)
	if err != nil {
		return nil, nil, err
	}
	parsed, err := parser.ResultFromAST(tree, false, handler)
	if err != nil {
		return nil, nil, err
	}
	return parsed.FileDescriptorProto(), parsed, nil
}

func (c *protoCompiler) parse(path, text string) (*descriptorpb.FileDescriptorProto, error) {
	file, parsed, err := parseProto(path, text)
	if err == nil && parsed != nil {
		c.noteImplied(topLevel(file))
		_, err = options.InterpretUnlinkedOptions(parsed) // it leaves those that it cannot resolve as they are
	}
	if err != nil {
		return nil, err
	}
	return file, nil
}

// topLevel returns what a file declares, as if it were a message.
func topLevel(file *descriptorpb.FileDescriptorProto) *descriptorpb.DescriptorProto {
	return &descriptorpb.DescriptorProto{NestedType: file.MessageType, EnumType: file.EnumType, Extension: file.Extension}
}

// noteImplied must come before options are interpreted, when only the parser's own entries have theirs.
func (c *protoCompiler) noteImplied(in *descriptorpb.DescriptorProto) {
	groups := map[string]bool{}
	for _, field := range slices.Concat(in.Field, in.Extension) {
		if field.GetType() == descriptorpb.FieldDescriptorProto_TYPE_GROUP {
			groups[field.GetTypeName()] = true
		}
	}
	for _, message := range in.NestedType {
		c.implied[message] = message.GetOptions().GetMapEntry() || groups[message.GetName()]
		c.noteImplied(message)
	}
}

// declare notes what a file or a message holds, and returns the messages that indexes count.
func (c *protoCompiler) declare(in *descriptorpb.DescriptorProto, scope string, indexes []int, features *descriptorpb.FeatureSet) (counted []*protoMessage) {
	for _, declared := range in.EnumType {
		name := fullName(scope, declared.GetName())
		enum := &protoEnum{names: map[int32]string{}, numbers: map[string]int32{}, isNull: name == "google.protobuf.NullValue"}
		enum.closed = override(features, declared.GetOptions().GetFeatures()).GetEnumType() == descriptorpb.FeatureSet_CLOSED
		for _, value := range declared.Value {
			if _, alias := enum.names[value.GetNumber()]; !alias {
				enum.names[value.GetNumber()] = value.GetName()
			}
			enum.numbers[value.GetName()] = value.GetNumber()
		}
		c.enums[name] = enum
	}
	for _, field := range in.Extension {
		c.extensions = append(c.extensions, declaredField{field, scope, features, nil})
	}
	for _, declared := range in.NestedType {
		message := newProtoMessage(fullName(scope, declared.GetName()), declared.GetOptions().GetMapEntry())
		if !c.implied[declared] {
			message.indexes, counted = append(slices.Clip(indexes), len(counted)), append(counted, message)
		}
		c.messages[message.name] = message
		inner := override(features, declared.GetOptions().GetFeatures())
		for _, field := range declared.Field {
			c.fields = append(c.fields, declaredField{field, message.name, inner, message})
		}
		message.nested = c.declare(declared, message.name, message.indexes, inner)
	}
	return counted
}

// featuresOf returns a file's defaults, in the terms that editions have for proto2's and proto3's too.
func featuresOf(file *descriptorpb.FileDescriptorProto) *descriptorpb.FeatureSet {
	features := &descriptorpb.FeatureSet{
		FieldPresence: descriptorpb.FeatureSet_EXPLICIT.Enum(), RepeatedFieldEncoding: descriptorpb.FeatureSet_PACKED.Enum(),
	}
	switch file.GetSyntax() {
	case "proto3":
		features.FieldPresence = descriptorpb.FeatureSet_IMPLICIT.Enum()
	case "proto2", "":
		features.RepeatedFieldEncoding = descriptorpb.FeatureSet_EXPANDED.Enum()
		features.EnumType = descriptorpb.FeatureSet_CLOSED.Enum()
	}
	return features
}

func override(outer, own *descriptorpb.FeatureSet) *descriptorpb.FeatureSet {
	if own == nil {
		return outer
	}
	merged := proto.CloneOf(outer)
	proto.Merge(merged, own)
	return merged
}
