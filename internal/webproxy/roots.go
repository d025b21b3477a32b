package webproxy

import (
	"cmp"
	"crypto/x509"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/mcpbridge/mcpbridge/internal/stamp"
)

// authorities say where the certificates are that a caller trusts. Either may be "", for the system's.
type authorities struct{ file, folders string }

// systemFolders are where Linux distributions keep theirs.
const systemFolders = "/etc/ssl/certs:/etc/pki/tls/certs"

func authoritiesOf(variables map[string]string) authorities {
	if variables == nil {
		return authorities{file: os.Getenv("SSL_CERT_FILE"), folders: os.Getenv("SSL_CERT_DIR")}
	}
	return authorities{file: variables["SSL_CERT_FILE"], folders: variables["SSL_CERT_DIR"]}
}

// Roots returns the certificates that a Go program on Linux would trust if it had these variables:
// those of SSL_CERT_FILE and SSL_CERT_DIR, and the system's unless both are set. Nil stands for this process's.
func Roots(variables map[string]string) *x509.CertPool { return authoritiesOf(variables).roots() }

func (a authorities) roots() *x509.CertPool {
	roots := x509.NewCertPool()
	if a.file == "" || a.folders == "" {
		roots = systemRoots()
	}
	addCertificates(roots, a.files())
	return roots
}

func systemRoots() *x509.CertPool {
	// On Linux, the standard library mixes in those that this process's own variables name.
	if runtime.GOOS != "linux" || authoritiesOf(nil) == (authorities{}) {
		roots, _ := x509.SystemCertPool()
		return cmp.Or(roots, x509.NewCertPool())
	}
	roots := x509.NewCertPool()
	addCertificates(roots, authorities{folders: systemFolders}.files())
	return roots
}

func (a authorities) files() []string {
	files := []string{a.file}
	for _, folder := range filepath.SplitList(a.folders) {
		entries, _ := os.ReadDir(folder)
		for _, entry := range entries {
			files = append(files, filepath.Join(folder, entry.Name()))
		}
	}
	return files
}

func addCertificates(roots *x509.CertPool, files []string) {
	for _, path := range files {
		bundle, _ := os.ReadFile(path) // Go and OpenSSL pass over a missing one too
		roots.AppendCertsFromPEM(bundle)
	}
}

// stamp changes when one of the files does.
func (a authorities) stamp() string {
	var stamps strings.Builder
	for _, path := range a.files() {
		stamps.WriteString(stamp.File(path).String() + " ")
	}
	return stamps.String()
}
