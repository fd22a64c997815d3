package report

// liveScripts are the parts of the page that follow the work.
var liveScripts = []string{"feed.js", "header.js", "timeline.js", "activity.js"}
