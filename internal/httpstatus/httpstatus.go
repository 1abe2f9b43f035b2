// Package httpstatus names the classes of HTTP status codes.
package httpstatus

// IsSuccess reports whether a status is 2xx.
func IsSuccess(status int) bool { return 200 <= status && status <= 299 }

// IsRedirection reports whether a status is 3xx.
func IsRedirection(status int) bool { return 300 <= status && status <= 399 }

// IsClientError reports whether a status is 4xx.
func IsClientError(status int) bool { return 400 <= status && status <= 499 }
