package a2a

import "github.com/didwba/didwba/internal/a2awire"

// The protocol's objects, alike for every version and binding.
type (
	// A Card describes an agent: its Name, Skills, Interfaces and what it supports.
	Card = a2awire.Card
	// An Interface is an endpoint's URL, Binding, Version and Tenant.
	Interface = a2awire.Interface
	// A Skill is something that an agent says it can do.
	Skill = a2awire.Skill
	// An Extension has a URI, and may be ignored unless it is Required.
	Extension = a2awire.Extension
	// A Message has Parts. With a TaskID and a ContextID it continues a task.
	Message = a2awire.Message
	// A Part is a File, Data or Text.
	Part = a2awire.Part
	// A File has its Content, or else a URL that has not been fetched.
	File = a2awire.File
	// A Task has an ID, a Status and Artifacts. Its Apply method joins a stream's events.
	Task = a2awire.Task
	// A Status is a State, and the agent's Message about it.
	Status = a2awire.Status
	// An Artifact is one of a task's results.
	Artifact = a2awire.Artifact
	// An Event is a Message, a Task, or a task's new Status or Artifact.
	Event = a2awire.Event
	// A State is Final once a task has ended, and Settled also while it waits for a message.
	State = a2awire.State
	// A Push asks an agent to POST a task's changes to a URL.
	Push = a2awire.Push
)

// The states of a task.
const (
	Submitted     = a2awire.Submitted
	Working       = a2awire.Working
	InputRequired = a2awire.InputRequired
	AuthRequired  = a2awire.AuthRequired
	Completed     = a2awire.Completed
	Failed        = a2awire.Failed
	Canceled      = a2awire.Canceled
	Rejected      = a2awire.Rejected
	Unknown       = a2awire.Unknown
)
