package tombstone

import (
	"io"
	"strconv"
	"strings"

	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"
	"github.com/go-faster/jx"
)

// projection is the part of a JSON value that an expression can see. The rest
// is checked but never built.
type projection struct {
	name    string
	whole   bool
	members []*projection // of an object, unless it is needed whole
}

var everything = &projection{whole: true}

// projectionOf follows each mention of value as far as it names members.
func projectionOf(tree *ast.AST) *projection {
	root := &projection{}
	for _, term := range ast.MatchDescendants(ast.NavigateAST(tree), ast.KindMatcher(ast.IdentKind)) {
		// A leading dot reaches past a loop variable of the same name.
		if name := term.AsIdent(); name == "value" || name == ".value" {
			root.follow(term)
		}
	}
	return root
}

func (p *projection) follow(term ast.NavigableExpr) {
	parent, name, ok := memberAccess(term)
	if !ok {
		p.whole = true
		return
	}
	member := p.member([]byte(name))
	if member == nil {
		member = &projection{name: name}
		p.members = append(p.members, member)
	}
	member.follow(parent)
}

// memberAccess finds term.name or term["name"] around term.
func memberAccess(term ast.NavigableExpr) (access ast.NavigableExpr, name string, ok bool) {
	access, ok = term.Parent()
	switch {
	case ok && access.Kind() == ast.SelectKind:
		return access, access.AsSelect().FieldName(), true
	case ok && access.Kind() == ast.CallKind && access.AsCall().FunctionName() == operators.Index:
		index, ok := access.AsCall().Args()[1].AsLiteral().(types.String)
		return access, string(index), ok
	}
	return nil, "", false
}

func (p *projection) member(name []byte) *projection {
	for _, member := range p.members {
		if member.name == string(name) {
			return member
		}
	}
	return nil
}

// valueParser turns records' values into what CEL reads.
type valueParser struct {
	decoder jx.Decoder
	// top saves a map for each record. It is never used for a whole object,
	// which could leave it large.
	top map[string]any
}

// parse returns what reads needs of data if that is JSON, else data as it is.
// The result is good until the next call.
func (p *valueParser) parse(data []byte, reads *projection) any {
	d := &p.decoder
	d.ResetBytes(data)
	defer d.ResetBytes(nil)

	var value any
	var err error
	switch kind := d.Next(); {
	case kind == jx.Invalid, kind == jx.Null: // The text null is not a tombstone.
		return plain(data)
	case kind == jx.Object && !reads.whole:
		if p.top == nil {
			p.top = map[string]any{}
		}
		clear(p.top)
		value, err = p.top, parseMembers(d, reads, p.top)
	default:
		value, err = parseJSON(d, reads)
	}
	if err != nil || d.Skip() != io.EOF { //nolint:errorlint // A wrapped EOF means that something was cut short.
		return plain(data)
	}
	return value
}

func parseJSON(d *jx.Decoder, reads *projection) (any, error) {
	switch d.Next() {
	case jx.Object:
		members := map[string]any{}
		return members, parseMembers(d, reads, members)
	case jx.Array:
		var items []any
		err := d.Arr(func(d *jx.Decoder) error {
			item, err := parseJSON(d, everything)
			items = append(items, item)
			return err
		})
		return items, err
	case jx.String:
		text, err := d.StrBytes()
		return types.String(text), err
	case jx.Number:
		digits, err := d.Raw()
		return number(string(digits)), err
	case jx.Bool:
		truth, err := d.Bool()
		return types.Bool(truth), err
	default:
		return types.NullValue, d.Null()
	}
}

func parseMembers(d *jx.Decoder, reads *projection, into map[string]any) error {
	return d.ObjBytes(func(d *jx.Decoder, name []byte) (err error) {
		if reads.whole {
			into[string(name)], err = parseJSON(d, everything)
		} else if member := reads.member(name); member != nil {
			into[member.name], err = parseJSON(d, member)
		} else {
			err = d.Skip()
		}
		return err
	})
}

// number keeps integers exact up to 64 bits; a double holds only 53.
func number(digits string) any {
	if !strings.ContainsAny(digits, ".eE") {
		if n, err := strconv.ParseInt(digits, 10, 64); err == nil {
			return types.Int(n)
		}
		if n, err := strconv.ParseUint(digits, 10, 64); err == nil {
			return types.Uint(n)
		}
	}
	n, _ := strconv.ParseFloat(digits, 64) // Out of range, it gives an infinity.
	return types.Double(n)
}
