package proc

// Surroundings are what a process gets from its parent, and cannot change for each of its children.
type Surroundings struct{}

// OwnSurroundings returns those of this process.
func OwnSurroundings() Surroundings { return Surroundings{} }
