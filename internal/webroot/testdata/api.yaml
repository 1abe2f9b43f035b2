openapi: 3.0.3
info: {title: 'The "Notes" API', version: "1", description: "Notes, kept."}
paths:
  /notes/{id}:
    parameters: [{name: id, in: path, required: true, schema: {type: string}}]
    get: {operationId: note, summary: Read a note}
    delete: {operationId: withdrawn}
