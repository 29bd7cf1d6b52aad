package report

import (
	"strings"

	"podc.dev/podc/internal/insight"
)

// Diagnosis writes each check, with the details and remedy of those that do not pass.
func (p Printer) Diagnosis(d insight.Diagnosis) error {
	out := p.page()
	colors := map[insight.Grade]color{insight.Pass: green, insight.Warning: caution, insight.Fail: alarm}
	counts, width := map[insight.Grade]int{}, 0
	for _, check := range d.Checks {
		width = max(width, len(check.Name))
	}
	indent := strings.Repeat(" ", len("PASS  "))
	for _, check := range d.Checks {
		counts[check.Status]++
		name, message := bold, plain
		if check.Status == insight.Pass {
			name, message = plain, faint
		}
		out.line(colors[check.Status].f("%s  ", check.Status), name.f("%-*s  ", width, check.Name), message.of(check.Message))
		for _, detail := range check.Details {
			out.hanging(faint.of(indent+"- "), detail)
		}
		out.hanging(cyan.of(indent+"remedy: "), check.Remedy)
	}
	out.gap()
	var totals tally
	totals.add(counts[insight.Pass], green, "passed")
	totals.add(counts[insight.Warning], yellow, "warned")
	totals.add(counts[insight.Fail], red, "failed")
	out.line(totals.sentence(bold.of("Checks:"))...)
	return out.flush()
}
