package node

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"podc.dev/podc/internal/test/node/rig"
)

// The parent has the data and the backup. One child is the server of its database, and two use both that and a generated value.
const family = `
needs: {database: provider: apps.postgres.db, secret: key: {}, backup: schedule: "0 3 1 1 *"}
apps: postgres: db: {}
apps: workload: [_]: {
	image: "postgres:18.6-trixie"
	command: ["sleep", "inf"]
	pod: terminationGracePeriodSeconds: 1
	env: {URL: own.database.url, DSN: concat: ["key=", own.secret.key.value]}
}
apps: workload: {main: {}, jobs: {}}
`

func TestARestoreOfAParentStopsItsChildrenButNotItsServer(t *testing.T) {
	long(t)
	tr := rig.NewTree(t, "cluster.cue", offsite)
	tr.Apply()
	if err := os.MkdirAll(filepath.Join(tr.Dir, "modules/service"), 0o755); err != nil {
		t.Fatal(err)
	}
	tr.Write("modules/service/module.cue", family)
	tr.Write("cluster.cue", resticOffsite+`
cluster: {name: "NAME", stateNamespace: "NAME-state"}
providers: backup: apps.restic.main
apps: service: shop: namespace: "NAME-shop"`)
	tr.Apply()

	const app, state = "--app=apps.service.shop", `psql "$URL" -Atc 'SELECT word FROM mark'; echo "$DSN"`
	namespace := "--namespace=" + tr.Name + "-shop"
	in := func(child, script string) string {
		t.Helper()
		return tr.Kubectl(namespace, "exec", readyPod(tr, "NAME-shop", child), "--", "sh", "-ec", script)
	}
	server := func() string {
		return tr.Kubectl(namespace, "get", "pod/shop-db-0", "--output=jsonpath={.metadata.uid}")
	}
	want, serving := in("shop", `psql "$URL" -qc "CREATE TABLE mark AS SELECT 'kept' AS word"; `+state), server()
	tr.Podc("backup", "run", app)
	in("shop-jobs", `psql "$URL" -qc "UPDATE mark SET word = 'spoilt'"`)
	tr.Kubectl(namespace, "patch", "secret/shop-key", `--patch={"stringData": {"value": "rotated"}}`)
	tr.Apply()
	if got := in("shop-jobs", state); !strings.Contains(got, "spoilt\nkey=rotated") {
		t.Fatalf("before the restore, a child has %q", got)
	}

	t.Log("no apply starts a child while the restore is unfinished")
	(&ledger{Tree: tr, t: t}).killCommandAt("loading snapshot", "backup", "restore", app, "--confirm")
	tr.Kubectl("--namespace="+tr.Name+"-state", "delete", "leases", "--all")
	said, _ := tr.Run("apply")
	if pods := tr.Kubectl(namespace, "get", "deployment", "shop", "shop-jobs", "--output=jsonpath={..spec.replicas}"); pods != "0 0" {
		t.Fatalf("the children have %s pods on half of the data:\n%s", pods, said)
	}

	tr.Podc("backup", "restore", app, "--confirm")
	for _, child := range []string{"shop", "shop-jobs"} {
		if got := in(child, state); got != want {
			t.Errorf("%s has %q, and had %q", child, got, want)
		}
	}
	if server() != serving {
		t.Error("the restore has stopped the server of its data")
	}
	tr.Podc("plan", "--exit-code")
}
