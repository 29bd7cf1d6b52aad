package sandbox

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// ContextName is the sandbox's context in its kubeconfig.
const ContextName = "podc-sandbox"

// The users, all of them administrators.
const (
	// Admin is the user of the sandbox's kubeconfig.
	Admin          = "sandbox-admin"
	simulatorUser  = "sandbox-simulator"
	controllerUser = "system:kube-controller-manager"
)

// credentials are made anew for each sandbox.
type credentials struct {
	certificate tls.Certificate
	authority   []byte
	tokens      map[string]string
}

// writeCredentials makes the serving certificate, the key that signs service
// account tokens, and the token file.
func writeCredentials(dir string) (*credentials, error) {
	key, keyPEM, err := newKey()
	if err != nil {
		return nil, err
	}
	_, accountPEM, err := newKey()
	if err != nil {
		return nil, err
	}
	template := &x509.Certificate{
		Subject:     pkix.Name{CommonName: ContextName},
		NotBefore:   time.Now().Add(-time.Hour),
		NotAfter:    time.Now().AddDate(1, 0, 0),
		KeyUsage:    x509.KeyUsageDigitalSignature | x509.KeyUsageCertSign,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		DNSNames:    []string{"localhost"},
		IsCA:        true, BasicConstraintsValid: true,
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return nil, err
	}
	c := &credentials{authority: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}), tokens: map[string]string{}}
	if c.certificate, err = tls.X509KeyPair(c.authority, keyPEM); err != nil {
		return nil, err
	}
	var tokens []byte
	for _, user := range []string{Admin, simulatorUser, controllerUser} {
		c.tokens[user] = rand.Text()
		tokens = fmt.Appendf(tokens, "%s,%s,%s,system:masters\n", c.tokens[user], user, user)
	}
	for name, content := range map[string][]byte{"server.crt": c.authority, "server.key": keyPEM, "account.key": accountPEM, "tokens.csv": tokens} {
		if err := os.WriteFile(filepath.Join(dir, name), content, 0o600); err != nil {
			return nil, err
		}
	}
	return c, nil
}

func newKey() (*ecdsa.PrivateKey, []byte, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, nil, err
	}
	der, err := x509.MarshalECPrivateKey(key)
	return key, pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: der}), err
}

func (c *credentials) config(address, user string) *rest.Config {
	return &rest.Config{
		Host:            "https://" + address,
		BearerToken:     c.tokens[user],
		TLSClientConfig: rest.TLSClientConfig{CAData: c.authority},
		QPS:             -1,
		WarningHandler:  rest.NoWarnings{},
	}
}

// WriteKubeconfig saves a config's host, authority and token under ContextName.
func WriteKubeconfig(file string, config *rest.Config) error {
	return clientcmd.WriteToFile(clientcmdapi.Config{
		CurrentContext: ContextName,
		Contexts:       map[string]*clientcmdapi.Context{ContextName: {Cluster: ContextName, AuthInfo: ContextName}},
		Clusters:       map[string]*clientcmdapi.Cluster{ContextName: {Server: config.Host, CertificateAuthorityData: config.CAData}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{ContextName: {Token: config.BearerToken}},
	}, file)
}
