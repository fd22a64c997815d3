package host

import "runtime/debug"

// release is set by the linker in packaged builds.
var release string

// ProgramVersion names this build of drover: the release, the module's version, or "devel".
func ProgramVersion() string {
	if release != "" {
		return release
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "devel"
}
