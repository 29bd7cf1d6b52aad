package live

import (
	"context"

	"podc.dev/podc/compile"
	"podc.dev/podc/internal/project"
)

func (b *Board) recompile(ctx context.Context, _ project.Options, _ chan<- *compile.Result) { <-ctx.Done() }
