package schema

import (
	"context"
	"encoding/base64"
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/bufbuild/protocompile"
	"github.com/bufbuild/protocompile/parser"
	"github.com/bufbuild/protocompile/reporter"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/descriptorpb"
	"google.golang.org/protobuf/types/dynamicpb"
)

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
	c := protobufCodec{file: file, types: dynamicpb.NewTypes(files), entriesCount: source.Proto != nil}
	c.explore(file.Messages().Get(0), map[protoreflect.FullName]bool{})
	return c, nil
}

// explore notes what the messages that can be written have in them.
func (c *protobufCodec) explore(message protoreflect.MessageDescriptor, seen map[protoreflect.FullName]bool) {
	if seen[message.FullName()] {
		return
	}
	seen[message.FullName()] = true
	extensible := message.ExtensionRanges().Len() > 0 // and so may hold anything
	c.hasRequired = c.hasRequired || extensible || message.RequiredNumbers().Len() > 0
	c.hasOneof = c.hasOneof || extensible
	for i := range message.Fields().Len() {
		field := message.Fields().Get(i)
		if oneof := field.ContainingOneof(); oneof != nil && !oneof.IsSynthetic() {
			c.hasOneof = true
		}
		if field.Message() != nil {
			c.explore(field.Message(), seen)
		}
	}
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
		addJSONNames(file.MessageType)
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

var underscores = regexp.MustCompile(`_+.?`)

// addJSONNames supplies what the compiler needs, and generated code leaves out
// of the descriptors that it carries.
func addJSONNames(messages []*descriptorpb.DescriptorProto) {
	for _, message := range messages {
		for _, field := range message.Field {
			if field.JsonName == nil {
				field.JsonName = new(underscores.ReplaceAllStringFunc(field.GetName(), func(match string) string {
					return strings.ToUpper(strings.TrimLeft(match, "_"))
				}))
			}
		}
		addJSONNames(message.NestedType)
	}
}
