openapi: 3.1.0
info:
  title: Demo Weather
  version: 1.0.0
  description: Made-up forecasts for three cities, and alerts that are never sent.
paths:
  /forecast/{city}:
    get:
      operationId: forecast
      summary: The weather of the next days
      parameters:
        - {name: city, in: path, required: true, schema: {type: string, enum: [Oslo, Lagos, Lima]}}
        - {name: days, in: query, schema: {type: integer, minimum: 1, maximum: 3, default: 1}}
  /alerts:
    post:
      operationId: subscribe
      summary: Ask for storm alerts
      requestBody:
        content:
          application/json:
            schema:
              type: object
              required: [city]
              properties:
                city: {type: string}
