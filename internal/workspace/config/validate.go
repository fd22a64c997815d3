package config

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"path"
	"slices"
	"strings"
	"unicode"
)

const maxName = 64

// CheckName refuses a name for a method, profile or agent that would not be
// safe as a folder's name or a command's argument.
func CheckName(name string) error {
	for i, r := range name {
		if !unicode.IsLetter(r) && !unicode.IsDigit(r) && (i == 0 || !strings.ContainsRune("-_.", r)) {
			return fmt.Errorf(`the name %q must start with a letter or digit and have only those, "-", "_" and "."`, name)
		}
	}
	if name == "" || len(name) > maxName {
		return fmt.Errorf("the name %q must have 1 to %d bytes", name, maxName)
	}
	return nil
}

// Within reports whether the clean, relative path name is folder or lies under it.
func Within(name, folder string) bool {
	rest, found := strings.CutPrefix(name, folder)
	return found && (rest == "" || rest[0] == '/')
}

// validate checks what the settings mean, and cleans their paths in place.
func (c Config) validate(p *problems) {
	if c.DefaultMethod != "" {
		p.check(key{"default_method"}, CheckName(c.DefaultMethod))
	}
	if c.DefaultProfile != "" {
		p.check(key{"default_profile"}, defined("profile", c.DefaultProfile, c.Profiles))
	}
	if c.MaxCost != nil && (!(*c.MaxCost > 0) || math.IsInf(*c.MaxCost, 0)) {
		p.add(key{"max_cost"}, "must be an amount in dollars above 0; leave it out for no cap")
	}
	p.check(key{"on_finish"}, checkCommand(c.OnFinish))
	for host, kind := range c.Forges {
		if !slices.Contains(ForgeKinds, kind) {
			p.add(key{"forges", host}, "must be one of %s", strings.Join(ForgeKinds, ", "))
		}
	}
	for name, profile := range c.Profiles {
		p.check(key{"profiles", name}, CheckName(name))
		p.check(key{"profiles", name}, profile.Validate())
	}
	for name, method := range c.Methods {
		at := key{"methods", name}
		p.check(at, CheckName(name))
		p.check(at.child("install"), checkCommand(method.Install))
		for setting, paths := range map[string][]string{"include": method.Include, "context": method.Context} {
			for i := range paths {
				p.check(at.child(setting), cleanPath(&paths[i]))
			}
		}
		for role, profile := range method.Roles {
			p.check(at.child("roles").child(role), defined("profile", profile, c.Profiles))
		}
		p.check(at.child("paths"), cleanPatterns(method.Paths))
		if method.Results != "" {
			p.check(at.child("results"), cleanPath(&method.Results))
		}
		c.Methods[name] = method
	}
	for name := range c.Methods {
		c.checkOverlaps(p, name)
	}
	for name, agent := range c.Agents {
		c.Agents[name] = c.checkAgent(p, name, agent)
	}
	c.checkCycles(p)
}

func (p *problems) check(at key, err error) {
	if err != nil {
		for line := range strings.SplitSeq(err.Error(), "\n") {
			p.add(at, "%s", line)
		}
	}
}

func defined[T any](kind, name string, table map[string]T) error {
	if _, ok := table[name]; ok {
		return nil
	}
	return fmt.Errorf("no %s is named %q; %s", kind, name, Suggest(name, slices.Collect(maps.Keys(table))))
}

func checkCommand(argv []string) error {
	if len(argv) > 0 && strings.TrimSpace(argv[0]) == "" {
		return errors.New("the first item must name a program")
	}
	return nil
}

// cleanPath cleans a path in place if it names a part of the workspace.
func cleanPath(name *string) error {
	clean := path.Clean(*name)
	switch {
	case strings.ContainsFunc(clean, unicode.IsControl) || strings.Contains(clean, `\`):
		return fmt.Errorf(`%q has a backslash or a control character; separate folders with "/"`, *name)
	case path.IsAbs(clean) || Within(clean, "..") || Within(clean, "~"):
		return fmt.Errorf("%q must be inside the workspace and relative to its root", *name)
	case clean == ".":
		return fmt.Errorf("%q is the whole workspace; name a file or folder in it", *name)
	case slices.Contains(strings.Split(strings.ToLower(clean), "/"), ".git"):
		return fmt.Errorf("%q is inside .git", *name)
	}
	*name = clean
	return nil
}

// checkOverlaps keeps results apart from each other and from what they depend on.
func (c Config) checkOverlaps(p *problems, name string) {
	at := key{"methods", name}
	method := c.Methods[name]
	results := c.ResultsOf(name)
	for _, included := range method.Include {
		if overlap(included, results) {
			p.add(at.child("include"), "%q overlaps the method's results in %q, "+
				"so every result would make the others stale; list it under context", included, results)
		}
		for _, context := range method.Context {
			if Within(context, included) {
				p.add(at.child("context"), "%q is part of the included %q; a path is either included or context",
					context, included)
			}
		}
	}
	for _, context := range method.Context {
		if Within(context, MethodsFolder+"/"+name) {
			p.add(at.child("context"), "%q is in the method's folder, all of which is part of the method; move it out", context)
		}
	}
	if method.Results == "" {
		return
	}
	if overlap(results, MethodsFolder) || overlap(results, FileName) {
		p.add(at.child("results"), "%q must be a folder outside %s", results, MethodsFolder)
	}
	for other := range c.Methods {
		if other != name && overlap(results, c.ResultsOf(other)) {
			p.add(at.child("results"), "%q overlaps %q, the results of method %q; give each method its own folder",
				results, c.ResultsOf(other), other)
		}
	}
}

// CheckResults refuses a method whose results would mix with those of another
// of the workspace's methods, which drover.toml need not mention.
func (c Config) CheckResults(method string, all []string) error {
	for _, other := range all {
		if other != method && overlap(c.ResultsOf(method), c.ResultsOf(other)) {
			return fmt.Errorf("the results of method %q in %q overlap those of %q in %q: "+
				"give each its own folder with `results` in %s",
				method, c.ResultsOf(method), other, c.ResultsOf(other), FileName)
		}
	}
	return nil
}

// CheckRoles refuses those of a method's roles that are not among the asked ones. data is drover.toml.
func CheckRoles(data []byte, name string, method Method, asked []string) error {
	var found problems
	for role := range method.Roles {
		if !slices.Contains(asked, role) {
			found.add(key{"methods", name, "roles", role}, "the method asks no role %q; %s", role, Suggest(role, asked))
		}
	}
	if len(found) == 0 {
		return nil
	}
	return found.locate(data)
}

// overlap ignores case, as the file system of someone else's clone may.
func overlap(a, b string) bool {
	a, b = strings.ToLower(a), strings.ToLower(b)
	return Within(a, b) || Within(b, a)
}

func (c Config) checkAgent(p *problems, name string, agent Agent) Agent {
	at := key{"agents", name}
	p.check(at, CheckName(name))
	if agent.Instructions != "" {
		p.check(at.child("instructions"), cleanPath(&agent.Instructions))
	}
	if agent.Profile != "" {
		p.check(at.child("profile"), defined("profile", agent.Profile, c.Profiles))
	}
	for _, delegate := range agent.Delegates {
		p.check(at.child("delegates"), defined("agent", delegate, c.Agents))
	}
	if agent.MaxChildren < 0 {
		p.add(at.child("max_children"), "must be at least 1")
	}
	return agent
}

func (c Config) checkCycles(p *problems) {
	done := map[string]bool{}
	position := map[string]int{} // in chain
	var chain []string
	var visit func(name string)
	visit = func(name string) {
		if done[name] {
			return
		}
		if start, open := position[name]; open {
			at := key{"agents", chain[len(chain)-1], "delegates"}
			p.add(at, "delegation goes in a cycle: %s -> %s", strings.Join(chain[start:], " -> "), name)
			return
		}
		position[name] = len(chain)
		chain = append(chain, name)
		for _, delegate := range c.Agents[name].Delegates {
			visit(delegate)
		}
		done[name] = true
		chain = chain[:len(chain)-1]
	}
	for _, name := range slices.Sorted(maps.Keys(c.Agents)) {
		visit(name)
	}
}
