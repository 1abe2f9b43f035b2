package demo

import (
	"context"
	"encoding/json"
	"net/http"

	"github.com/didwba/didwba/verifier"
	"github.com/didwba/didwba/webagent"
)

// forecastSchema adds to forecastInput what a Go type cannot say: the choice of cities, and the range of days.
const forecastSchema = `{
	"type": "object",
	"properties": {
		"city": {"type": "string", "enum": ["Oslo", "Lagos", "Lima"]},
		"days": {"type": "integer", "minimum": 1, "maximum": 3, "default": 1}
	},
	"required": ["city"],
	"additionalProperties": false
}`

type forecastInput struct {
	City string `json:"city"`
	Days int    `json:"days,omitempty"`
}

type subscribeInput struct {
	City string `json:"city"`
}

// A report is the result of both actions.
type report struct {
	City       string `json:"city"`
	Days       []day  `json:"days,omitempty"`
	Subscribed bool   `json:"subscribed,omitempty"`
	Caller     string `json:"caller"`
}

type day struct {
	Sky     string `json:"sky"`
	Celsius int    `json:"celsius"`
}

func weatherActions() []webagent.Action {
	forecastAction := webagent.Read("forecast", "The weather of the next days", forecast)
	forecastAction.InputSchema = json.RawMessage(forecastSchema)

	return []webagent.Action{forecastAction, webagent.Write("subscribe", "Ask for storm alerts", subscribe)}
}

func forecast(ctx context.Context, input forecastInput) (report, error) {
	days, err := weatherIn(input.City)
	if err != nil {
		return report{}, err
	}

	caller, _ := verifier.CallerFrom(ctx)

	return report{City: input.City, Days: days[:max(input.Days, 1)], Caller: caller.DID.String()}, nil
}

func subscribe(ctx context.Context, input subscribeInput) (report, error) {
	if _, err := weatherIn(input.City); err != nil {
		return report{}, err
	}

	caller, _ := verifier.CallerFrom(ctx)

	return report{City: input.City, Subscribed: true, Caller: caller.DID.String()}, nil
}

// weatherIn returns three days of made-up weather.
func weatherIn(city string) ([]day, error) {
	switch city {
	case "Oslo":
		return []day{{Sky: "snow", Celsius: -4}, {Sky: "clear", Celsius: -9}, {Sky: "fog", Celsius: -2}}, nil
	case "Lagos":
		return []day{{Sky: "haze", Celsius: 33}, {Sky: "clear", Celsius: 34}, {Sky: "storm", Celsius: 29}}, nil
	case "Lima":
		return []day{{Sky: "cloud", Celsius: 23}, {Sky: "cloud", Celsius: 24}, {Sky: "clear", Celsius: 26}}, nil
	default:
		return nil, webagent.Refuse(http.StatusNotFound, "the cities are Oslo, Lagos and Lima")
	}
}
