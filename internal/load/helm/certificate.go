package helm

import (
	"crypto/ed25519"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"math/big"
	"net"
	"reflect"
	"slices"
	"strings"
	"time"

	"podc.dev/podc/internal/base/lazy"
)

// certificate has the fields of what Helm's genCA gives.
type certificate struct{ Cert, Key string }

// certificate fills in what is lost with a stand-in. A draw whose stand-in shows in an object, or must sign, is made anew.
func (d *draw) certificate() certificate {
	c := certificate{d.Text, d.Key}
	if c.Key == "" {
		c.Key = standIn(d.Call).Key
	}
	if c.Cert == "" {
		c.Cert = standIn(d.Call).Cert
	}
	return c
}

const standInName = "podc stand-in"

// standIn returns a certificate that is well formed, costs little, and is never applied.
func standIn(label string) certificate {
	seed := sha256.Sum256([]byte(label))
	key := ed25519.NewKeyFromSeed(seed[:])
	template := &x509.Certificate{SerialNumber: big.NewInt(1), Subject: pkix.Name{CommonName: standInName}}
	// Neither fails for a key of this type, which signs with no randomness.
	signed, _ := x509.CreateCertificate(nil, template, template, key.Public(), key)
	private, _ := x509.MarshalPKCS8PrivateKey(key)
	return certificate{encodePEM("CERTIFICATE", signed), encodePEM("PRIVATE KEY", private)}
}

func encodePEM(kind string, content []byte) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: content}))
}

var pemBlock = lazy.Regexp(`-----BEGIN ([A-Z ]+)-----([^-]*)-----END`)

// pemBlocks finds the private keys in a text, or else the certificates, however they are indented or quoted.
func pemBlocks(text string, keys bool) (blocks []string) {
	for _, match := range pemBlock().FindAllStringSubmatch(text, -1) {
		content, err := base64.StdEncoding.DecodeString(strings.Join(strings.Fields(strings.ReplaceAll(match[2], `\n`, "")), ""))
		if err == nil && strings.HasSuffix(match[1], "KEY") == keys {
			blocks = append(blocks, encodePEM(match[1], content))
		}
	}
	return blocks
}

// parseCertificate returns nil for a text that holds none.
func parseCertificate(text string) *x509.Certificate {
	block, _ := pem.Decode([]byte(text))
	if block == nil {
		return nil
	}
	parsed, _ := x509.ParseCertificate(block.Bytes)
	return parsed
}

// renewalOf returns the time at which a third of a certificate's life is left, or zero for any other text.
func renewalOf(text string) time.Time {
	parsed := parseCertificate(text)
	if parsed == nil {
		return time.Time{}
	}
	return parsed.NotAfter.Add(-parsed.NotAfter.Sub(parsed.NotBefore) / 3)
}

func isDue(renewal, now time.Time) bool { return !renewal.IsZero() && !now.Before(renewal) }

// earlier takes zero for never.
func earlier(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

// authority returns the certificate with which a call signs, if it has one.
func (c call) authority() (certificate, bool) {
	if !strings.HasPrefix(c.name, "genSignedCert") {
		return certificate{}, false
	}
	return c.args[4].Convert(reflect.TypeFor[certificate]()).Interface().(certificate), true
}

// certifiedBy reports whether a draw has the names, the life, the key and the signature that a call asks for.
func (c call) certifiedBy(d *draw) bool {
	held := parseCertificate(d.Text)
	if held == nil {
		return d.Text == ""
	}
	days, names := c.args[1], []string(nil)
	if family(c.name) == "certificate" {
		days = c.args[3]
		for _, address := range c.args[1].Interface().([]any) {
			names = append(names, net.ParseIP(fmt.Sprint(address)).String())
		}
		for _, name := range c.args[2].Interface().([]any) {
			names = append(names, fmt.Sprint(name))
		}
	}
	heldNames := slices.Clone(held.DNSNames)
	for _, address := range held.IPAddresses {
		heldNames = append(heldNames, address.String())
	}
	slices.Sort(names)
	slices.Sort(heldNames)
	life := held.NotAfter.Sub(held.NotBefore).Round(time.Hour)
	sameLife := d.Inputs == "" || life == time.Duration(days.Int())*24*time.Hour
	return held.Subject.CommonName == c.args[0].String() && slices.Equal(names, heldNames) && sameLife && c.hasKeyOf(d) && c.signed(held)
}

func (c call) hasKeyOf(d *draw) bool {
	key := d.Key
	if strings.HasSuffix(c.name, "WithKey") {
		key = c.args[len(c.args)-1].String()
	}
	_, err := tls.X509KeyPair([]byte(d.Text), []byte(key))
	return key == "" || err == nil
}

// signed takes a lost authority's word for it, since nothing in the cluster holds that one.
func (c call) signed(held *x509.Certificate) bool {
	authority, signs := c.authority()
	if !signs {
		return true
	}
	signer := parseCertificate(authority.Cert)
	if signer == nil {
		return false
	}
	lost := signer.Subject.CommonName == standInName
	return lost || signer.CheckSignature(held.SignatureAlgorithm, held.RawTBSCertificate, held.Signature) == nil
}
