package publish

import (
	"fmt"
	"time"
)

// A Notice is one event that [Config.Notify] is told of.
type Notice struct {
	Kind NoticeKind
	// Text is a sentence for a person. It may quote what a host served.
	Text string
	// Wait is set for [NoticeWaiting].
	Wait time.Duration
	// Err is set for [NoticeReplaceRefused].
	Err error
}

// A NoticeKind sorts notices. Later versions may add more.
type NoticeKind int

// The kinds of [Notice].
const (
	// NoticeProgress reports a step.
	NoticeProgress NoticeKind = iota
	// NoticeWaiting announces a wait for a deploy, for caches, or for requests in flight.
	NoticeWaiting
	// NoticeWarning reports a failure that did not stop the call, or a change from elsewhere.
	NoticeWarning
	// NoticeNewRecoveryKey reports a recovery key that another machine has added.
	// If that was not the owner, [Publisher.SetRecoveryKey] ends the key.
	NoticeNewRecoveryKey
	// NoticeReplaceRefused reports that the daemon does not allow [Config.Replace] here.
	NoticeReplaceRefused
)

func (p *Publisher) notify(notice Notice) {
	if p.config.Notify != nil {
		p.config.Notify(notice)
	}
}

func (p *Publisher) progressf(format string, args ...any) {
	p.notify(Notice{Kind: NoticeProgress, Text: fmt.Sprintf(format, args...)})
}

func (p *Publisher) warnf(format string, args ...any) {
	p.notify(Notice{Kind: NoticeWarning, Text: fmt.Sprintf(format, args...)})
}
