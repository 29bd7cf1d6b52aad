import (
	"crypto/sha256"
	"encoding/hex"
	"regexp"
	"strings"
)

provides: database: {
	let engine = _engines[_server.engine]

	// The operator names the database and its user after the Database object, unless their Secret already exists.
	let derived = "\(consumer.namespace)-\(consumer.objectName)"
	let mysql = _server.engine == "mysql"
	let dbName = [if need.name != _|_ {need.name}, if mysql {(_mysqlName & {from: derived, limit: 63}).out}, derived][0]
	let owner = [if need.name != _|_ {need.name}, if mysql {(_mysqlName & {from: derived, limit: 32}).out}, derived][0]

	let operatorSecret = "\(consumer.objectName)-db-operator"
	let urlSecret = "\(consumer.objectName)-database"

	requires: {
		"the engine \(_server.engine)": need.engine == _server.engine
		"no extensions on MySQL":       !mysql || need.extensions == _|_
		// The operator puts names into SQL as they are.
		"a name of letters, digits, _ and -":             dbName =~ "^[A-Za-z0-9_][A-Za-z0-9_-]*$"
		"a name of at most \(engine.longest) characters": len(owner) <= engine.longest
		"a name that the server does not reserve":        dbName !~ engine.reserved
	}

	facts: {
		host: _server.host
		port: _server.port
		name: dbName
		user: owner
		password: secretRef: {name: operatorSecret, key: "\(engine.prefix)PASSWORD"}
		url: secretRef: {name: urlSecret, key: "url"}
	}

	objects: {
		database: {
			apiVersion: "kinda.rocks/v1beta1"
			kind:       "Database"
			metadata: annotations: "podc.dev/ready": "has(object.status) && object.status.status"
			spec: {
				instance:   app.name
				secretName: operatorSecret
				// Deleting the object leaves the data on the server.
				deletionProtected: true
				if need.extensions != _|_ {postgres: extensions: need.extensions}
			}
		}
		if need.name != _|_ {
			named: {
				apiVersion: "v1"
				kind:       "Secret"
				metadata: name: operatorSecret
				stringData: {
					"\(engine.prefix)DB":   dbName
					"\(engine.prefix)USER": owner
					"\(engine.prefix)PASSWORD": generate: {}
				}
			}
			database: metadata: annotations: "podc.dev/depends-on": "Secret/\(consumer.namespace)/\(operatorSecret)"
		}
		url: {
			apiVersion: "v1"
			kind:       "Secret"
			metadata: {
				name: urlSecret
				annotations: "podc.dev/depends-on": "Database.kinda.rocks/\(consumer.namespace)/\(consumer.objectName)"
			}
			stringData: url: concat: [
				"\(engine.scheme)://\(owner):",
				{secretRef: facts.password.secretRef, escape: "url"},
				"@\(facts.host):\(facts.port)/\(dbName)",
			]
		}
	}
}

_engines: {
	postgres: {scheme: "postgresql", prefix: "POSTGRES_", longest: 63, reserved: "^(postgres|template[01]|public|none|pg_.*)$"}
	mysql: {scheme: "mysql", prefix: "", longest: 32, reserved: "(?i)^(root|mysql|sys|(information|performance)_schema)$"}
}

// _mysqlName is what the operator makes of a name on MySQL.
_mysqlName: {
	from:  string
	limit: int

	let plain = regexp.ReplaceAll("[^a-z0-9_]", from, "_")
	out: [
		if len(plain) <= limit {plain},
		strings.SliceRunes(plain, 0, limit-9) + "_" + strings.SliceRunes(hex.Encode(sha256.Sum256(plain)), 0, 8),
	][0]
}
