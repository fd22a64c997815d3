package main

import (
	"reflect"
	"runtime"
	"strings"
	"sync"
	"testing"
)

// TestFleet runs the scenarios, each as a fleet of its own on one server. They
// mostly wait, so more run at once than there are processors.
func TestFleet(t *testing.T) {
	t.Parallel()
	server := newServer(t)
	var all sync.WaitGroup
	room := make(chan struct{}, 5)
	for _, scenario := range scenarios {
		name := runtime.FuncForPC(reflect.ValueOf(scenario).Pointer()).Name()
		room <- struct{}{}
		all.Go(func() {
			defer func() { <-room }()
			t.Run(name[strings.LastIndex(name, ".")+1:], func(t *testing.T) { scenario(t, server) })
		})
	}
	all.Wait()
}

var scenarios = []func(*testing.T, *server){
	silentHostKeepsItsTargetAndAdoptsIt,
	replacedHostCannotPublish,
	usageLimitHoldsEveryHostAndOneProbes,
	gitHostsLimitHoldsItsTargetsAlone,
	currencyFollowsAnUnpushedBranch,
	hostIsToldWhyItRunsAndWhatChanged,
	subdirAndItsHistoryWorkOnAHost,
	verdictHoldsThroughAnUpdateOnAHost,
	unpushedWorkStaysInItsClone,
	realAgentWorksOnAHost,
	capPausesTheBuiltInWorkerOnAHost,
	resultThatIsCurrentElsewhereStillReachesItsSubmitter,
	sameTargetFromTwoClonesRunsOnce,
	failurePausesEveryHostAndRetryStaysOnItsHost,
	attentionPausesUntilAcknowledged,
	keeperLostInOneBranchPausesTheFleetAtOnce,
	costCapIsFleetWide,
	cancelEndsWorkersAndNeedsNoHost,
	withheldAndRefusedResultsAreKept,
	unpushableResultWaitsOnItsHost,
	filteredResultNeverReachesOrigin,
	interruptsDrain,
	hostRunsInstallAndDelegations,
	listHalfSentIsFinishedByResume,
	anotherHostReusesAnswers,
	answerThatNoChildSawOutlivesItsCancelledRun,
	roleHasItsOwnProfileOnAHost,
	interruptedForceIsFinishedByTypingItAgain,
	stoppedForceIsFinishedByTypingItAgain,
	historiesStayShortAndARunOutlastsThem,
	intakeRefusesWhatHostsCannotReach,
}
