package sarif

// The part of SARIF 2.1.0 that drover writes.

type log struct {
	Schema  string `json:"$schema"`
	Version string `json:"version"`
	Runs    []*run `json:"runs"`
}

type run struct {
	Tool struct {
		Driver driver `json:"driver"`
	} `json:"tool"`
	Automation struct {
		ID string `json:"id"`
	} `json:"automationDetails"`
	Sources []versionControl `json:"versionControlProvenance,omitempty"`
	Roots   map[string]root  `json:"originalUriBaseIds,omitempty"`
	Results []alert          `json:"results"`

	// ruleAt has each rule's position.
	ruleAt map[string]int
}

type driver struct {
	Name    string `json:"name"`
	Version string `json:"version"`
	Rules   []rule `json:"rules"`
}

type rule struct {
	ID               string  `json:"id"`
	Name             string  `json:"name"`
	ShortDescription message `json:"shortDescription"`
	FullDescription  message `json:"fullDescription"`
	Help             message `json:"help"`
}

type message struct {
	Text string `json:"text"`
}

type versionControl struct {
	Repository string    `json:"repositoryUri"`
	Revision   string    `json:"revisionId"`
	MappedTo   *artifact `json:"mappedTo,omitempty"`
}

type root struct {
	Description message `json:"description"`
}

type alert struct {
	RuleID       string     `json:"ruleId"`
	RuleIndex    int        `json:"ruleIndex"`
	Level        string     `json:"level"`
	Message      message    `json:"message"`
	Locations    []location `json:"locations"`
	Related      []location `json:"relatedLocations,omitempty"`
	Fingerprints struct {
		// GitHub reads no other.
		Primary string `json:"primaryLocationLineHash"`
	} `json:"partialFingerprints"`
	Baseline     string        `json:"baselineState"`
	Suppressions []suppression `json:"suppressions,omitempty"`
	Properties   properties    `json:"properties"`
}

type properties struct {
	Identity string            `json:"identity"`
	Severity string            `json:"severity,omitempty"`
	URL      string            `json:"url,omitempty"`
	Params   map[string]string `json:"params,omitempty"`
}

type suppression struct {
	Kind          string `json:"kind"`
	Status        string `json:"status"`
	Justification string `json:"justification,omitempty"`
}

type location struct {
	ID       int `json:"id,omitempty"`
	Physical struct {
		Artifact artifact `json:"artifactLocation"`
		Region   region   `json:"region"`
	} `json:"physicalLocation"`
}

type artifact struct {
	URI  string `json:"uri,omitempty"`
	Root string `json:"uriBaseId,omitempty"`
}

type region struct {
	StartLine   int `json:"startLine"`
	StartColumn int `json:"startColumn"`
	EndLine     int `json:"endLine"`
	EndColumn   int `json:"endColumn"`
}
