package hcl

import (
	"errors"
	"strconv"
	"strings"

	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"

	"podc.dev/podc/internal/base/lazy"
)

var errTooMuchWork = errors.New("the result would be too large")

// bounded keeps a function from starting on more than a run could pay for. The
// estimate gets known arguments, and counts units of work.
func bounded(f function.Function, estimate func(args []cty.Value) float64) function.Function {
	return function.New(&function.Spec{
		Params:   f.Params(),
		VarParam: f.VarParam(),
		Type:     function.StaticReturnType(cty.DynamicPseudoType),
		Impl: func(args []cty.Value, _ cty.Type) (cty.Value, error) {
			if !cty.TupleVal(args).IsWhollyKnown() {
				return cty.DynamicVal, nil
			}
			if bare, _ := cty.TupleVal(args).UnmarkDeep(); estimate(bare.AsValueSlice()) > maxWork {
				return cty.NilVal, errTooMuchWork
			}
			return f.Call(args)
		},
	})
}

func textWork(bytes ...int) float64 {
	work := 1.0 / textUnit
	for _, factor := range bytes {
		work *= float64(factor)
	}
	return work
}

func productWork(args []cty.Value) float64 {
	work := 1.0
	for _, arg := range args {
		work *= float64(ctySize(arg))
	}
	return work
}

func distinctWork(args []cty.Value) float64 { return textWork(ctySize(args[0]), args[0].LengthInt()) }

// piecesWork is for a function that may cut its last argument into single characters.
func piecesWork(args []cty.Value) float64 { return float64(len(args[len(args)-1].AsString())) }

func joinWork(args []cty.Value) float64 {
	return textWork(len(args[0].AsString()), ctySize(cty.TupleVal(args[1:])))
}

func indentWork(args []cty.Value) float64 {
	spaces, _ := args[0].AsBigFloat().Float64()
	return spaces * textWork(1+strings.Count(args[1].AsString(), "\n"))
}

func replaceWork(args []cty.Value) float64 {
	text, pattern := args[0].AsString(), args[1].AsString()
	if isRegexp(pattern) {
		return textWork(len(text), len(args[2].AsString())) / 4
	}
	return textWork(strings.Count(text, pattern), len(args[2].AsString()))
}

// formatWork allows for every verb printing the largest argument at its width.
func formatWork(args []cty.Value) (work float64) {
	largest := 1
	for _, arg := range args[1:] {
		largest = max(largest, ctySize(arg))
	}
	for _, verb := range formatVerb().FindAllStringSubmatch(args[0].AsString(), -1) {
		width, _ := strconv.ParseFloat(verb[1], 64)
		precision, _ := strconv.ParseFloat(verb[2], 64)
		work += float64(largest) + (width+precision)/textUnit
	}
	return work
}

func formatListWork(args []cty.Value) float64 {
	rows := 1
	for _, arg := range args[1:] {
		if !arg.IsNull() && arg.CanIterateElements() {
			rows = max(rows, arg.LengthInt())
		}
	}
	row := []cty.Value{args[0]}
	for _, arg := range args[1:] {
		if arg.Type() == cty.String {
			row = append(row, arg)
		}
	}
	return float64(rows) * (formatWork(row) + textWork(len(args[0].AsString())))
}

var formatVerb = lazy.Regexp(`%[-+ #0]*(\d*)\.?(\d*)`)
