package launcher

import (
	"path/filepath"
	"regexp"
	"sync"
)

// BundleFolder is where one version of a bundle is unpacked.
// It is not under "mcpbridge", which a sandbox hides if the state or the config has the same base.
func BundleFolder(base, name, digest string) string {
	return filepath.Join(base, "mcpbridge-bundles", name+"-"+digest[:16])
}

var bundleDigest = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(/mcpbridge-bundles/[^/]+)-[0-9a-f]{16}`)
})

// WithoutBundleDigest makes a path the same for all versions of a bundle.
func WithoutBundleDigest(path string) string { return bundleDigest().ReplaceAllString(path, "$1") }
