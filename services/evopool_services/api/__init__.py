"""The EvoStore: the HTTP API that clients and workers talk to."""
