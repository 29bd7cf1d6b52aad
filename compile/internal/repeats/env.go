package repeats

import (
	"strconv"

	"podc.dev/podc/internal/base/data"
	"podc.dev/podc/internal/base/lazy"
)

// reference matches $(NAME), and the $$ that keeps one from being expanded.
var reference = lazy.Regexp(`\$\$|\$\([^)]*\)`)

// mergeVariables lets the later variable win. The kubelet expands $(NAME) in order, so
// the earlier one stays, under another name, if the variables up to the later one read it.
func mergeVariables(variables []any, earlier, later int) string {
	name := data.String(variables[earlier], "name")
	renamed := "PODC_EARLIER_" + name + "_" + strconv.Itoa(earlier)
	for _, variable := range variables[earlier+1 : later+1] {
		value := data.String(variable, "value")
		changed := reference().ReplaceAllStringFunc(value, func(found string) string {
			if found == "$("+name+")" {
				return "$(" + renamed + ")"
			}
			return found
		})
		if changed != value {
			data.Map(variable)["value"], data.Map(variables[earlier])["name"] = changed, renamed
		}
	}
	return "the variable %s is repeated, and its last value is used"
}
