"""The verbs that users call. Each is composed from the layers below it."""
