package data

import (
	"encoding/binary"
	"encoding/json"
	"math"
	"slices"
)

// A packed value starts with a tag and a number: the length of a text, a list or a map, or the bits of an int64 or a float64.
const (
	packedNull byte = iota
	packedFalse
	packedTrue
	packedString
	packedNumber
	packedFloat
	packedInt
	packedNilList
	packedList
	packedNilMap
	packedMap
)

// Pack writes plain data in a form that is quick to read back. Unlike JSON, it tells apart all values that
// differ: in the type of a number, in bytes that are not UTF-8, or in being nil and not empty. Equal values
// give equal bytes. It reports false if there is a value of another type. The form may change with any build.
func Pack(value any) ([]byte, bool) {
	var p packer
	p.value(value)
	return p.out, !p.failed
}

type packer struct {
	out    []byte
	keys   []string
	failed bool
}

func (p *packer) head(tag byte, n uint64) {
	// Left to append, a long slice grows by only a quarter, and is copied many times.
	if cap(p.out)-len(p.out) < len(p.out)/8 {
		p.out = slices.Grow(p.out, len(p.out))
	}
	p.out = binary.AppendUvarint(append(p.out, tag), n)
}

func (p *packer) text(tag byte, text string) {
	p.head(tag, uint64(len(text)))
	p.out = append(p.out, text...)
}

func (p *packer) value(value any) {
	switch value := value.(type) {
	case nil:
		p.head(packedNull, 0)
	case bool:
		if value {
			p.head(packedTrue, 0)
		} else {
			p.head(packedFalse, 0)
		}
	case string:
		p.text(packedString, value)
	case json.Number:
		p.text(packedNumber, string(value))
	case float64:
		p.head(packedFloat, math.Float64bits(value))
	case int64:
		p.head(packedInt, uint64(value))
	case []any:
		if value == nil {
			p.head(packedNilList, 0)
			return
		}
		p.head(packedList, uint64(len(value)))
		for _, item := range value {
			p.value(item)
		}
	case map[string]any:
		if value == nil {
			p.head(packedNilMap, 0)
			return
		}
		p.head(packedMap, uint64(len(value)))
		start := len(p.keys)
		for key := range value {
			p.keys = append(p.keys, key)
		}
		slices.Sort(p.keys[start:])
		for _, key := range p.keys[start:] {
			p.text(packedString, key)
			p.value(value[key])
		}
		p.keys = p.keys[:start]
	default:
		p.failed = true
	}
}

// Unpack reads what Pack has written, and reports false for anything that it cannot have.
func Unpack(packed []byte) (any, bool) {
	u := unpacker{bytes: packed, text: string(packed)}
	value := u.value()
	return value, !u.failed && u.at == len(packed)
}

// unpacker has its input twice, so that each string is a part of one.
type unpacker struct {
	bytes  []byte
	text   string
	at     int
	failed bool
}

func (u *unpacker) head() (tag byte, n uint64) {
	if !u.failed && u.at < len(u.bytes) {
		tag = u.bytes[u.at]
		n, size := binary.Uvarint(u.bytes[u.at+1:])
		u.at += 1 + max(size, 0)
		if size > 0 && (tag == packedFloat || tag == packedInt || n <= uint64(len(u.bytes)-u.at)) {
			return tag, n
		}
	}
	u.failed = true
	return packedNull, 0
}

func (u *unpacker) take(n uint64) string {
	u.at += int(n)
	return u.text[u.at-int(n) : u.at]
}

func (u *unpacker) value() any {
	switch tag, n := u.head(); tag {
	case packedNull:
		return nil
	case packedFalse, packedTrue:
		return tag == packedTrue
	case packedString:
		return u.take(n)
	case packedNumber:
		return json.Number(u.take(n))
	case packedFloat:
		return math.Float64frombits(n)
	case packedInt:
		return int64(n)
	case packedNilList:
		return []any(nil)
	case packedList:
		items := make([]any, n)
		for i := range items {
			items[i] = u.value()
		}
		return items
	case packedNilMap:
		return map[string]any(nil)
	case packedMap:
		fields := make(map[string]any, n)
		for range n {
			tag, length := u.head()
			if u.failed = tag != packedString; u.failed {
				return nil
			}
			key := u.take(length)
			fields[key] = u.value()
		}
		return fields
	}
	u.failed = true
	return nil
}
