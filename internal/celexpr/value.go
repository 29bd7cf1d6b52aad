package celexpr

import (
	"errors"
	"fmt"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"
)

// Value is a compiled expression of any type. It is safe for concurrent use.
type Value struct{ program cel.Program }

// CompileValue checks an expression. The error is one line.
func CompileValue(expression string) (*Value, error) {
	env, err := environment()
	if err != nil {
		return nil, err
	}
	checked, issues := env.Compile(expression)
	if issues.Err() != nil {
		return nil, errors.New(issues.Errors()[0].Message)
	}
	program, err := env.Program(checked, cel.CostLimit(maxCost))
	return &Value{program}, err
}

// Of evaluates the expression, to a value that can be written as JSON.
func (v *Value) Of(object map[string]any) (any, error) {
	value, _, err := v.program.Eval(map[string]any{"object": plainData{}.NativeToValue(object)})
	if err != nil && object["kind"] == "Secret" {
		return nil, errors.New("a field is absent or has another type")
	}
	if err != nil {
		return nil, err
	}
	return native(value), nil
}

func native(value ref.Val) any {
	switch value := value.(type) {
	case traits.Mapper:
		fields := map[string]any{}
		for keys := value.Iterator(); keys.HasNext().Value() == true; {
			key := keys.Next()
			fields[fmt.Sprint(key.Value())] = native(value.Get(key))
		}
		return fields
	case traits.Lister:
		items := []any{}
		for rest := value.Iterator(); rest.HasNext().Value() == true; {
			items = append(items, native(rest.Next()))
		}
		return items
	}
	if value.Type() == cel.NullType {
		return nil
	}
	return value.Value()
}
