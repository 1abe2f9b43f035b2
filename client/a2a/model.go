package a2a

import "github.com/didwba/didwba/protocol/a2a"

// The protocol's objects, alike for every version and binding.
type (
	// A Card describes an agent: its Name, Skills, Interfaces and what it supports.
	Card = a2a.Card
	// An Interface is an endpoint's URL, Binding, Version and Tenant.
	Interface = a2a.Interface
	// A Skill is something that an agent says it can do.
	Skill = a2a.Skill
	// An Extension has a URI, and may be ignored unless it is Required.
	Extension = a2a.Extension
	// A Message has Parts. With a TaskID and a ContextID it continues a task.
	Message = a2a.Message
	// A Part is a File, Data or Text.
	Part = a2a.Part
	// A File has its Content, or else a URL that has not been fetched.
	File = a2a.File
	// A Task has an ID, a Status and Artifacts. Its Apply method joins a stream's events.
	Task = a2a.Task
	// A Status is a State, and the agent's Message about it.
	Status = a2a.Status
	// An Artifact is one of a task's results.
	Artifact = a2a.Artifact
	// An Event is a Message, a Task, or a task's new Status or Artifact.
	Event = a2a.Event
	// A State is Final once a task has ended, and Settled also while it waits for a message.
	State = a2a.State
	// A Push asks an agent to POST a task's changes to a URL.
	Push = a2a.Push
	// A Filter narrows a list of tasks.
	Filter = a2a.Filter
)

// The states of a task.
const (
	Submitted     = a2a.Submitted
	Working       = a2a.Working
	InputRequired = a2a.InputRequired
	AuthRequired  = a2a.AuthRequired
	Completed     = a2a.Completed
	Failed        = a2a.Failed
	Canceled      = a2a.Canceled
	Rejected      = a2a.Rejected
	Unknown       = a2a.Unknown
)
