package helm

import (
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"sync"
	"text/template"
	"time"

	"github.com/Masterminds/sprig/v3"
)

// standardFuncs are Sprig's. The map must not be changed.
var standardFuncs = sync.OnceValue(sprig.GenericFuncMap)

// before has each call of a function start with a look at its operands. The function is Sprig's, unless funcs has it.
func before(funcs template.FuncMap, name string, look func(args []reflect.Value)) {
	original := reflect.ValueOf(funcs[name])
	if !original.IsValid() {
		original = reflect.ValueOf(standardFuncs()[name])
	}
	funcs[name] = reflect.MakeFunc(original.Type(), func(args []reflect.Value) []reflect.Value {
		look(args)
		return callWith(original, args)
	}).Interface()
}

// callWith passes on the operands that a function made by reflection was given.
func callWith(function reflect.Value, args []reflect.Value) []reflect.Value {
	if function.Type().IsVariadic() {
		return function.CallSlice(args)
	}
	return function.Call(args)
}

// sortedFuncs replaces the functions that follow Go's map order.
func sortedFuncs() template.FuncMap {
	return template.FuncMap{
		"keys": func(dicts ...map[string]any) []string {
			keys := []string{}
			for _, dict := range dicts {
				keys = append(keys, slices.Sorted(maps.Keys(dict))...)
			}
			return keys
		},
		"values": func(dict map[string]any) []any {
			values := []any{}
			for _, key := range slices.Sorted(maps.Keys(dict)) {
				values = append(values, dict[key])
			}
			return values
		},
	}
}

// dateFuncs replaces the functions that follow the machine's time zone.
func dateFuncs() template.FuncMap {
	inZone := standardFuncs()["dateInZone"].(func(string, any, string) string)
	return template.FuncMap{
		"date":     func(layout string, date any) string { return inZone(layout, date, "UTC") },
		"htmlDate": func(date any) string { return inZone(time.DateOnly, date, "UTC") },
	}
}

// fixedFuncs replaces chance and the clock by fixed draws, for names. Objects in clusters have those names, so the draws must not change.
func fixedFuncs() template.FuncMap {
	source := rand.New(rand.NewPCG(1, 2))
	draw := source.IntN
	text := func(alphabet string) func(int) string {
		return func(length int) string {
			drawn := make([]byte, max(length, 0))
			for i := range drawn {
				drawn[i] = alphabet[draw(len(alphabet))]
			}
			return string(drawn)
		}
	}
	const letters, digits = "abcdefghijklmnopqrstuvwxyz", "0123456789"
	hex := text(digits + "abcdef")
	return template.FuncMap{
		"randAlphaNum": text(letters + digits),
		"randAlpha":    text(letters),
		"randAscii":    text(letters),
		"randNumeric":  text(digits),
		"randBytes":    func(length int) string { return base64.StdEncoding.EncodeToString([]byte(hex(length))) },
		"randInt": func(from, to int) (int, error) {
			if to <= from {
				return 0, errors.New("the range is empty")
			}
			return from + draw(to-from), nil
		},
		"uuidv4":  func() string { return fmt.Sprintf("%s-%s-4%s-a%s-%s", hex(8), hex(4), hex(3), hex(3), hex(12)) },
		"shuffle": func(text string) string { return text },
		"now":     func() time.Time { return time.Date(2020, time.January, 1, 0, 0, 0, 0, time.UTC) },
	}
}
