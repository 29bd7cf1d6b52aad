package modules_test

import (
	"fmt"
	"io/fs"

	"podc.dev/podc/modules"
)

func ExampleFS() {
	fmt.Println(fs.Glob(modules.FS(), "contracts/http/*.cue"))
	// Output: [contracts/http/contract.cue] <nil>
}
