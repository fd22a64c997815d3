package main

import "strings"

func forgetAndListColumns(r *rig) {
	r.list("x")
	r.Write("teams.csv", "url,team\n"+r.locator("x")+",payments\n"+r.locator("typo")+",search\n")
	work(r.Sandbox, 2, "1 integrated, 1 stopped", "batch", r.Path("teams.csv"))
	table := func() string { return r.Run("report", "--csv").Exits(0).Stdout }
	r.wantIn(table(), "status,team,", "integrated,payments,", "stopped,search,")

	r.wantIn(r.Run("forget", "typo", "x").Exits(0).Stdout, "Its result stays in results/")
	r.Await("an empty table", func() bool { return strings.Count(table(), "\n") == 1 })
	work(r.Sandbox, 0, "1 current", "batch", r.list("x"))
	r.Await("the row to be back", func() bool { return strings.Contains(table(), "current,payments,") })
	r.wantStarts("x")
}

func spellingsArePaidForOnce(r *rig) {
	r.list("x")
	spellings := []string{"https://github.com/Acme/X", "https://www.github.com/acme/x"}
	for _, spelling := range spellings {
		r.Git("config", "--global", "--add", "url."+r.locator("x")+".insteadOf", spelling)
	}
	work(r.Sandbox, 0, "1 published", "analyse", spellings[0], "--no-integrate")
	r.Await("the target to be listed", func() bool {
		return strings.Contains(r.Run("status", "--json").Stdout, "Acme/X")
	})
	work(r.Sandbox, 0, "1 integrated", "analyse", spellings[1])
	r.want("the identity", r.inspect(spellings[1]).Identity, "github.com/Acme/X")
	r.wantStarts("X")
}
