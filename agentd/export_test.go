package agentd

import "net/http"

// SignThroughNetHTTP has c sign through an [http.Transport], for comparison with its own pool.
func (c *Client) SignThroughNetHTTP() {
	transport := c.transport.(*http.Transport).Clone()
	transport.MaxIdleConnsPerHost = maxIdleSignConns

	c.signTransport = transport
}
