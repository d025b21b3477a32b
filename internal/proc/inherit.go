package proc

// InheritedFrom returns those of a caller's variables that a child may inherit. It is never nil.
func InheritedFrom(variables map[string]string) map[string]string {
	inherited := make(map[string]string)
	for name, value := range variables {
		if inheritable(name) {
			inherited[name] = value
		}
	}
	return inherited
}

// SettingNames returns the names of all [Settings]. The caller must not change them.
func SettingNames() []string { return settings }
